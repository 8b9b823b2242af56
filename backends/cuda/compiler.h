/* CUDA C++ to machine code, through NVRTC. Needs no driver and no GPU. */
#ifndef TWINQ_CUDA_COMPILER_H
#define TWINQ_CUDA_COMPILER_H

#include "backend.h"

/* Opens NVRTC if need be. Without it, fails with TWQ_ERROR_UNSUPPORTED and says what to install. */
twq_status cuda_compiler_load(int *version);

/* Both give PTX in place of a cubin for a GPU that is newer than NVRTC. */
twq_status cuda_compile_shader(const compile_request *request, bytes *code);

/* *symbol receives the entry's mangled name. The caller frees both results, whatever the outcome. */
twq_status cuda_compile_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code, char **symbol);

#endif
