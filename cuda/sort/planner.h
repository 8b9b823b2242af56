/* The planner of the sort cubins. plan.c offers the plans, and lower.c loads and launches their kernels. */
#ifndef TWINQ_CUDA_SORT_PLANNER_H
#define TWINQ_CUDA_SORT_PLANNER_H

#include "cuda/sort/launch.h"
#include "ops/primitives/sort.h"

/* A kernel that scatters. It is a plan's `variant`. */
typedef struct cuda_sort_kernel {
    const char *entry;
    uint32_t key_bytes, value_bytes;
    uint32_t tile; /* its elements */
} cuda_sort_kernel;

enum { CUDA_SORT_ROW_BYTES = CUDA_SORT_DIGITS * sizeof(uint32_t) };

/* The tables hold the bands' rows, and then the tiles'. */
static inline uint64_t cuda_sort_tile_rows_offset(const sort_plan *plan) {
    return (uint64_t)plan->bands * 2 * CUDA_SORT_ROW_BYTES;
}

static inline uint32_t cuda_sort_shared_bytes(const cuda_sort_kernel *kernel) {
    uint64_t staged_bytes = max_u64(sizeof(uint32_t), max_u64(kernel->key_bytes, kernel->value_bytes));
    return CUDA_SORT_TABLES_SHARED_BYTES + kernel->tile * (uint32_t)staged_bytes;
}

twq_status cuda_sort_build(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                           twq_kernel **kernel);
twq_status cuda_sort_lower(operation *work, const sort_problem *problem, const sort_plan *plan,
                           const sort_passes *passes);

#endif
