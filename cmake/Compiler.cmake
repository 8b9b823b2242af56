# Compiler settings for everything that twinq builds.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow $<$<BOOL:${TWINQ_WARNINGS_AS_ERRORS}>:-Werror>)
# With no build type: optimised, with line tables for backtraces.
add_compile_options("$<$<CONFIG:>:-O2;-g1>")

if(TWINQ_SANITIZE)
    add_compile_options(-O1 -fsanitize=${TWINQ_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${TWINQ_SANITIZE})
endif()

# Adds every folder that matches one of the patterns and has a CMakeLists.txt.
function(twinq_add_subdirectories)
    list(TRANSFORM ARGN APPEND /CMakeLists.txt OUTPUT_VARIABLE patterns)
    file(GLOB lists CONFIGURE_DEPENDS ${patterns})
    foreach(list IN LISTS lists)
        cmake_path(GET list PARENT_PATH folder)
        add_subdirectory(${folder})
    endforeach()
endfunction()
