# How a plan is chosen, given spills and tuning files. The tests replace the backends and the list of kernel sets.
file(GLOB sources CONFIGURE_DEPENDS *.c ../idle_backend/*.c)
add_executable(choice_tests ${sources} $<TARGET_OBJECTS:test_support>)
target_link_libraries(choice_tests PRIVATE test_support twinq_objects)
target_link_options(choice_tests PRIVATE LINKER:--wrap=backend_get,--wrap=kernel_sets)
twinq_embed_file(choice_tests stored_tuning version-1.tuning)
