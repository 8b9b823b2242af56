twinq_embed_cuda(twinq_objects sort_cuda sort.cu)
