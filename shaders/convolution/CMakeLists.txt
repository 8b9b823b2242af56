# The kernels of the implicit GEMM are GEMM's own, and ../gemm lists them.
twinq_embed_spirv(twinq_objects convolution_direct direct.comp)
twinq_embed_spirv(twinq_objects convolution_direct_bound direct.comp DEFINES BOUND)
twinq_embed_spirv(twinq_objects convolution_pad pad.comp)
