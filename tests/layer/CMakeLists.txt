# A Vulkan layer that makes lavapipe pose as other devices and fail on demand, and the tests that use it.
file(GLOB layer_sources CONFIGURE_DEPENDS layer/*.c)
add_library(test_layer SHARED ${layer_sources})
set_target_properties(test_layer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_include_directories(test_layer PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(test_layer PUBLIC Vulkan::Headers)
twinq_embed_spirv(test_layer empty_shader layer/empty.comp)
configure_file(layer/test_layer.json ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/layers/test_layer.json COPYONLY)

file(GLOB sources CONFIGURE_DEPENDS *.c ../conformance/*_trial/*.c ../idle_backend/*.c)
add_executable(layer_tests ${sources})
target_link_libraries(layer_tests PRIVATE test_support test_layer twinq_objects)
# fake_cuda.c replaces the CUDA backend and its driver library through these wrappers.
target_link_options(layer_tests PRIVATE LINKER:--wrap=backend_get,--wrap=library_open,--wrap=library_function)

# The f16 dot-product kernels of GEMM and of convolution run with the instruction spelled out.
function(twinq_spell_out_dot name)
    twinq_embed_spirv(layer_tests spelled_${name} ${PROJECT_SOURCE_DIR}/shaders/gemm/lean_tiled.comp
        DEFINES ${ARGN} DOT ELEMENT_F16 "add_dot_of_halves(a,b,sum)=(dot(vec2(a),vec2(b))+sum)")
    target_link_options(layer_tests PRIVATE LINKER:--wrap=${name},--wrap=${name}_size
        LINKER:--defsym=__wrap_${name}=spelled_${name},--defsym=__wrap_${name}_size=spelled_${name}_size)
endfunction()
twinq_spell_out_dot(gemm_dot_f16)
twinq_spell_out_dot(gemm_gathered_dot_f16 GATHERED)
