# The linker redirects the allocation functions to the wrappers in allocations.c, which make them fail.
add_executable(faults_tests allocations.c $<TARGET_OBJECTS:test_support>)
target_link_libraries(faults_tests PRIVATE test_support twinq_objects)
foreach(function memory_allocate memory_resize memory_copy string_copy free)
    target_link_options(faults_tests PRIVATE LINKER:--wrap=${function})
endforeach()
