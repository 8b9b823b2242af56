# Only `run` makes the program; every other build just compiles its code.
add_library(fuzz_objects OBJECT target.c mutate.c)
target_link_libraries(fuzz_objects PUBLIC twinq_objects)
if(TWINQ_SANITIZE MATCHES fuzzer)
    add_executable(shader_fuzzer)
    target_link_libraries(shader_fuzzer PRIVATE fuzz_objects twinq_objects)
    target_link_options(shader_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
