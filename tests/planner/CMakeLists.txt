# The planners on described devices. The tests replace the backends, and the list of architectures in the build.
if(NOT TWINQ_WITH_CUDA)
    return()
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c ../idle_backend/*.c)
add_executable(planner_tests ${sources} $<TARGET_OBJECTS:test_support>)
target_link_libraries(planner_tests PRIVATE test_support twinq_objects)
target_link_options(planner_tests PRIVATE LINKER:--wrap=backend_get,--wrap=cubin_built_architectures)
