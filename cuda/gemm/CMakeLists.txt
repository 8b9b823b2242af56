foreach(family fma mma repack sum)
    twinq_embed_cuda(twinq_objects gemm_cuda_${family} ${family}.cu)
endforeach()
twinq_embed_cuda(twinq_objects gemm_cuda_wgmma wgmma.cu ARCHITECTURES 90a)

# What a kernel can do follows the architecture that it was compiled for, which may be older than the card.
list(JOIN TWINQ_CUDA_ARCHITECTURES "," architectures)
set_source_files_properties(${PROJECT_SOURCE_DIR}/cuda/gemm/kernels.c TARGET_DIRECTORY twinq_objects
    PROPERTIES COMPILE_DEFINITIONS "TWINQ_CUDA_ARCHITECTURES=${architectures}")
