# Tests of how twinq treats the process around it. The tests of exit and fork start the program ending.c,
# which is linked once with each form of the library, and check how it ends.
add_executable(process_tests ending_test.c caller_test.c $<TARGET_OBJECTS:test_support>)
target_link_libraries(process_tests PRIVATE test_support twinq)

foreach(library twinq twinq_static)
    add_executable(ending_with_${library} ending.c ../stress/common.c)
    target_include_directories(ending_with_${library} PRIVATE ..)
    target_link_libraries(ending_with_${library} PRIVATE ${library} pthread)
    add_dependencies(process_tests ending_with_${library})
endforeach()

add_executable(compiler_memory_test compiler_memory.cpp ../stress/common.c)
target_include_directories(compiler_memory_test PRIVATE ..)
target_link_libraries(compiler_memory_test PRIVATE twinq)
