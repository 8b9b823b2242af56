# The unit tests compile these programs, and the conformance tests run them.
twinq_embed_file(conformance_tests cuda_programs programs.txt)
target_sources(unit_tests PRIVATE $<TARGET_OBJECTS:embedded_cuda_programs>)
