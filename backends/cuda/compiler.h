/* Compiling CUDA C++ to a cubin or to PTX, with NVRTC. This needs no driver and no GPU. For an architecture
 * that NVRTC does not know, the result is PTX for the nearest older one, even if a cubin was asked for. */
#ifndef TWINQ_CUDA_COMPILER_H
#define TWINQ_CUDA_COMPILER_H

#include "backend.h"

/* Loads NVRTC unless it is loaded already, and gives its version as 1000 * major + 10 * minor. If NVRTC is
 * missing, this fails with TWQ_ERROR_UNSUPPORTED and says what to install. */
twq_status cuda_compiler_load(int *version);

/* Translates a shader to CUDA source and, unless the request asks only for that, compiles it. The caller
 * frees the code. */
twq_status cuda_compile_shader(const compile_request *request, bytes *code);

/* Compiles a native kernel's source, which may have host code. *symbol receives the mangled name of its entry
 * function. The caller frees the code and the symbol. */
twq_status cuda_compile_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code, char **symbol);

/* Whether that result depends on no file but the toolkit's headers. It is false if that cannot be told. */
bool cuda_source_stands_alone(const twq_cuda_desc *desc);

/* Compiles one of the library's own kernels, in source that may hold the translation of an epilogue. */
twq_status cuda_compile_plain_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code);

#endif
