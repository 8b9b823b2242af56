twinq_embed_cuda(twinq_objects cuda_self_check self_check.cu ONLY_FOR 90)
