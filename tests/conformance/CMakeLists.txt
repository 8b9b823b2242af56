# The test shaders are embedded, so that the suite runs with no source tree.
file(GLOB texts CONFIGURE_DEPENDS debug/*.comp shaders/*.comp shaders/*.spvasm)
foreach(text IN LISTS texts)
    cmake_path(GET text STEM name)
    twinq_embed_file(conformance_tests ${name}_text ${text})
endforeach()

foreach(minor RANGE 6)
    set(environments vulkan1.0 vulkan1.1 vulkan1.1 vulkan1.1 vulkan1.1 vulkan1.2 vulkan1.3)
    list(GET environments ${minor} environment)
    twinq_embed_spirv(conformance_tests versions_1_${minor} shaders/versions.comp
        TARGET_ENV ${environment} spirv1.${minor})
endforeach()

target_link_libraries(conformance_tests PRIVATE ${TWINQ_COMPILER_LIBRARIES} ${TWINQ_CXX_RUNTIME})
