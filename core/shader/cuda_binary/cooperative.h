/* Kernels that synchronise their whole grid, with grid.sync() of cooperative groups. Such a kernel faults
 * unless it gets a cooperative launch, which the driver gives only to a grid whose groups all run at once. */
#ifndef TWINQ_SHADER_CUDA_BINARY_COOPERATIVE_H
#define TWINQ_SHADER_CUDA_BINARY_COOPERATIVE_H

#include <stdbool.h>

#include "base/memory.h"

/* Tells whether a kernel needs a cooperative launch. `architecture` is that of a GPU which runs the cubin. */
twq_status cubin_is_cooperative(bytes cubin, uint32_t architecture, const char *symbol, bool *cooperative);

/* Fails with TWQ_ERROR_LIMIT unless all groups of a cooperative kernel's grid fit on this many SMs. */
twq_status cooperative_check_grid(twq_size3 groups, uint64_t groups_per_sm, uint64_t sm_count);

#endif
