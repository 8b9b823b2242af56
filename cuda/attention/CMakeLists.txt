twinq_embed_cuda(twinq_objects attention_cuda_merge merge.cu)
twinq_embed_cuda(twinq_objects attention_cuda_mma mma.cu)
twinq_embed_cuda(twinq_objects attention_cuda_wgmma wgmma.cu ONLY_FOR 90)
