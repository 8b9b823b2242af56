/* Taking one image out of a fatbin, the container in which nvcc puts cubins and PTX for several GPUs. */
#ifndef TWINQ_SHADER_CUDA_BINARY_FATBIN_H
#define TWINQ_SHADER_CUDA_BINARY_FATBIN_H

#include "base/memory.h"

/* Gives a copy of the cubin or the PTX that a GPU of this architecture runs. The caller frees it. */
twq_status fatbin_extract(bytes fatbin, uint32_t architecture, bytes *code);

#endif
