foreach(name block_k chain hybrid hybrid_gemm sparse steer stream tick)
    twinq_embed_spirv(twinq_command_objects bench_${name} shaders/${name}.comp)
endforeach()
twinq_embed_spirv(twinq_command_objects bench_chain_probe shaders/chain.comp DEFINES PROBE=1)
twinq_embed_file(twinq_command_objects bench_gated_text shaders/gated.glsl)

add_subdirectory(kernels)
add_subdirectory(report)
add_subdirectory(yardsticks)
