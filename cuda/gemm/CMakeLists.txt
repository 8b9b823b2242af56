foreach(family double fma gemv_fma gemv_mma mma repack sum widen)
    twinq_embed_cuda(twinq_objects gemm_cuda_${family} ${family}.cu)
endforeach()
twinq_embed_cuda(twinq_objects gemm_cuda_wgmma wgmma.cu ONLY_FOR 90)

# These are compiled again at run time, to fuse them with the program's epilogue.
foreach(family fma gemv_fma gemv_mma mma sum wgmma)
    twinq_embed_source(twinq_objects gemm_cuda_${family}_source ${family}.cu)
endforeach()
