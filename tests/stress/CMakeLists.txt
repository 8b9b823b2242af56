# Plain programs: Criterion does not run under ThreadSanitizer, and the validation layer would spoil the memory figures.
foreach(program threads_test million_test scaling)
    string(REPLACE _test "" source ${program})
    add_executable(${program} ${source}.c common.c)
    target_link_libraries(${program} PRIVATE twinq pthread)
endforeach()
