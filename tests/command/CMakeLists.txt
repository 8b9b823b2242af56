# Besides running the built command, the tests call its parts directly: the reports, the comparison of buffers,
# the .npy format, the prediction, the benchmark's harness and the tuner's race.
target_link_libraries(command_tests PRIVATE twinq_command_objects)
twinq_embed_file(command_tests stored_benchmark benchmark-0.1.json)

# The benchmark is also run on the bare device that the test layer makes of lavapipe.
add_dependencies(command_tests test_layer)

twinq_embed_file(command_tests debugging_page ${PROJECT_SOURCE_DIR}/docs/debugging.md)
twinq_embed_file(command_tests debugging_example ${PROJECT_SOURCE_DIR}/examples/debugging.c)
add_dependencies(command_tests debugging)
