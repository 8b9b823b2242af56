# This program only measures, so tests/run does not run it.
add_executable(shader_times shader_times.c)
target_link_libraries(shader_times PRIVATE twinq)
