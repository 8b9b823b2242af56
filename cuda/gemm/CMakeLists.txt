foreach(family fma mma repack sum)
    twinq_embed_cuda(twinq_objects gemm_cuda_${family} ${family}.cu)
endforeach()
twinq_embed_cuda(twinq_objects gemm_cuda_wgmma wgmma.cu ONLY_FOR 90)
