foreach(family fma mma pad)
    twinq_embed_cuda(twinq_objects convolution_cuda_${family} ${family}.cu)
endforeach()
twinq_embed_cuda(twinq_objects convolution_cuda_wgmma wgmma.cu ONLY_FOR 90)

# These are compiled again at run time, to fuse them with the program's epilogue.
foreach(family fma mma wgmma)
    twinq_embed_source(twinq_objects convolution_cuda_${family}_source ${family}.cu)
endforeach()
