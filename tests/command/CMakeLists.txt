# The reports, the comparison of buffers and the .npy format are also tested directly, with no device.
set(command ${PROJECT_SOURCE_DIR}/tools/twinq)
file(GLOB command_parts CONFIGURE_DEPENDS ${command}/common/*.c ${command}/report/*.c ${command}/run/compare.c
    ${command}/run/npy.c)
target_sources(command_tests PRIVATE ${command_parts} ${PROJECT_SOURCE_DIR}/core/base/os/result_file.c
    $<TARGET_OBJECTS:embedded_report_style>)
target_include_directories(command_tests PRIVATE ${command} ${PROJECT_SOURCE_DIR}/core)
twinq_embed_file(command_tests stored_benchmark benchmark-0.1.json)

# So are the prediction, on a described GPU, and the benchmark's harness, on work that is wrong on purpose.
target_sources(command_tests PRIVATE ${command}/predict.c)
foreach(part harness job measure print results statistics work/data work/products
        yardsticks/cublas yardsticks/cuda_driver yardsticks/library)
    target_sources(command_tests PRIVATE ${command}/bench/${part}.c)
endforeach()
