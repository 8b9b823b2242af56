# A measurement, not a test.
add_executable(shader_times shader_times.c)
target_link_libraries(shader_times PRIVATE twinq)
