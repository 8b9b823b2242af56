# Usage: cmake -DROOT=FOLDER -DSOURCE=FILE -DOUTPUT=FILE -P InlineIncludes.cmake
# Copies a source file, with the first quoted #include of each header replaced by that header, and the later ones
# left out. The headers' paths count from ROOT. It lists them in OUTPUT.d.

file(READ ${SOURCE} code)
set(seen "")
while(code MATCHES "\n#include \"([^\"]+)\"")
    set(directive "${CMAKE_MATCH_0}")
    set(path ${ROOT}/${CMAKE_MATCH_1})
    set(header "")
    list(FIND seen ${path} index)
    if(index EQUAL -1)
        list(APPEND seen ${path})
        file(READ ${path} header)
        string(REPLACE "#pragma once" "" header "${header}")
    endif()
    string(FIND "${code}" "${directive}" start)
    string(LENGTH "${directive}" length)
    math(EXPR end "${start} + ${length}")
    string(SUBSTRING "${code}" 0 ${start} before)
    string(SUBSTRING "${code}" ${end} -1 after)
    set(code "${before}\n${header}${after}")
endwhile()
file(WRITE ${OUTPUT} "${code}")

list(PREPEND seen ${OUTPUT}:)
list(TRANSFORM seen REPLACE " " "\\\\ ")
list(JOIN seen " " rule)
file(WRITE ${OUTPUT}.d "${rule}\n")
