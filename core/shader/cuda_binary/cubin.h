/* Reading from a cubin how a kernel's arguments are laid out, and what resources it uses. Vulkan has no call
 * that says either. CUDA's call for the arguments tells their count only by failing, which debugging tools
 * report as an error of the program. */
#ifndef TWINQ_SHADER_CUDA_BINARY_CUBIN_H
#define TWINQ_SHADER_CUDA_BINARY_CUBIN_H

#include <stdbool.h>

#include "base/array.h"

/* The offset and the size of each of a kernel's arguments, in order. */
typedef ARRAY(twq_param_info) argument_layout;

/* Whether the code is a cubin, and not a fatbin or PTX. */
bool is_cubin(const void *code, size_t size);

/* Fills an empty layout. The caller frees its items, even if this fails. */
twq_status cubin_read_layout(bytes cubin, const char *symbol, argument_layout *layout);

typedef struct cubin_resources {
    uint32_t registers;    /* of one thread */
    uint32_t local_bytes;  /* likewise */
    uint32_t shared_bytes; /* the static shared memory, without the driver's share */
    uint32_t code_bytes;
} cubin_resources;

/* From sm_90 on, the driver's share of each workgroup's shared memory. */
enum { CUBIN_RESERVED_SHARED_BYTES = 1024 };

/* The cubin must be for sm_90 or later. */
twq_status cubin_read_resources(bytes cubin, const char *symbol, cubin_resources *resources);

#endif
