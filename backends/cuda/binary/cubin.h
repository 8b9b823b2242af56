/* Reading from a cubin how a kernel's arguments are laid out. A driver before CUDA 12.4 has no call that
 * says. */
#ifndef TWINQ_CUDA_BINARY_CUBIN_H
#define TWINQ_CUDA_BINARY_CUBIN_H

#include <stdbool.h>

#include "base/array.h"

/* The offset and the size of each of a kernel's arguments, in order. */
typedef ARRAY(twq_param_info) argument_layout;

/* Whether the code is a cubin, and not a fatbin or PTX. */
bool is_cubin(const void *code, size_t size);

/* Fills an empty layout. The caller frees its items, even if this fails. */
twq_status cubin_read_layout(bytes cubin, const char *symbol, argument_layout *layout);

#endif
