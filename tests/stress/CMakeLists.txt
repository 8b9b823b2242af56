# These are plain programs, because Criterion does not run under ThreadSanitizer and the fixture's validation layer
# would spoil the memory figures.
foreach(program threads_test million_test scaling)
    string(REPLACE _test "" source ${program})
    add_executable(${program} ${source}.c common.c)
    target_link_libraries(${program} PRIVATE twinq pthread m)
endforeach()
target_sources(million_test PRIVATE library_heap.c)
