/* The checks of launches.c that hold for every kernel which runs one of GEMM's main loops. */
#ifndef TWINQ_TESTS_PLANNER_LAUNCHES_H
#define TWINQ_TESTS_PLANNER_LAUNCHES_H

#include "cuda/gemm/launch.h"
#include "planner/trial.h"

/* Criterion's own assertion reports every success to its runner, which is too slow for this many. */
#define HOLDS(condition)                                                                       \
    do {                                                                                       \
        if (!(condition)) {                                                                    \
            cr_assert_fail("%s: %s: not true: %s", context->what, context->entry, #condition); \
        }                                                                                      \
    } while (0)

typedef struct launch_context {
    const twq_device_info *info;
    const char *what;
    const char *entry;
} launch_context;

/* The architecture of the code that the driver would pick from the fatbin. */
uint32_t code_architecture(const twq_device_info *info);

/* The tile in an entry's name, such as mma_64x128_f16. */
twq_shape tile_in_name(const char *entry);

/* That the device can launch the kernel with this grid. */
void check_launchable(const launch_context *context, const recorded_launch *launch);

/* That the device's code has the entry, and that it multiplies this type. */
void check_kernel_exists(const launch_context *context, twq_type type);

/* That a matrix of `rows` rows is allocated, in each product of a batch that has one level. */
void check_matrix(const launch_context *context, const cuda_matrix *matrix, uint64_t rows, uint64_t row_bytes,
                  uint64_t products);

/* The same for the output, C and the bias. */
void check_epilogue(const launch_context *context, const cuda_gemm_launch *gemm, const cuda_product *product);

/* That the splits cover k, and have room for their partial sums. */
void check_splits(const launch_context *context, const cuda_gemm_launch *gemm);

void check_divisor(const launch_context *context, cuda_divisor given, uint64_t divisor);
void check_order(const launch_context *context, const cuda_gemm_launch *gemm, twq_shape tile);

/* The limits of cuTensorMapEncodeTiled. */
void check_tensor_view(const launch_context *context, const tensor_view *view);

#endif
