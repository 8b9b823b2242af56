/* Which of a cubin's `__device__` variables its code can reach. NVRTC makes a variable of every constant,
 * even one that is only ever used by value, and the toolkit's headers have thousands. */
#ifndef TWINQ_SHADER_CUDA_BINARY_USAGE_H
#define TWINQ_SHADER_CUDA_BINARY_USAGE_H

#include <stdbool.h>

#include "base/arena.h"

/* Allocates a flag for each of `symbol_count` symbols, which is set if code may take the symbol's address. */
twq_status cubin_find_used_symbols(bytes cubin, size_t symbol_count, arena *memory, const bool **used);

#endif
