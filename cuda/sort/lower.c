/* Loads a sort plan's kernels, and turns its passes into launches. */
#include <limits.h>

#include "base/embedded.h"
#include "cuda/common/cubin.h"
#include "cuda/sort/planner.h"

EMBEDDED(sort_cuda);

_Static_assert((int)SORT_PASS_BITS == CUDA_SORT_DIGIT_BITS, "core and the kernels must agree on the passes");

typedef struct sort_kernels {
    twq_kernel *count, *scatter;
    twq_kernel *starts; /* NULL if the plan does without it */
} sort_kernels;

static twq_status load(twq_device *device, const char *entry, uint32_t threads, uint32_t shared_bytes,
                       twq_kernel **kernel) {
    const cubin_kernel wanted = {.operation = "sort",
                                 .fatbin = BUILTIN_CODE(sort_cuda),
                                 .entry = entry,
                                 .threads = threads,
                                 .shared_bytes = shared_bytes};
    return cubin_load(device, &wanted, kernel);
}

static twq_status load_kernels(twq_device *device, const sort_plan *plan, sort_kernels *kernels) {
    static const char *const counters[] = {[2] = "count_2", [4] = "count_4", [8] = "count_8"};
    const cuda_sort_kernel *scatter = plan->variant;
    *kernels = (sort_kernels){0};
    TRY(load(device, counters[scatter->key_bytes], CUDA_SORT_THREADS, 0, &kernels->count));
    TRY(load(device, scatter->entry, CUDA_SORT_THREADS, cuda_sort_shared_bytes(scatter), &kernels->scatter));
    return plan->sums_bands ? TWQ_OK : load(device, "starts", CUDA_SORT_STARTS_THREADS, 0, &kernels->starts);
}

twq_status cuda_sort_build(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                           twq_kernel **kernel) {
    (void)problem; /* the plan's kernel was chosen for its types */
    sort_kernels kernels;
    TRY(load_kernels(device, plan, &kernels));
    *kernel = kernels.scatter;
    return TWQ_OK;
}

/* Fills in what all the passes have in common. */
static cuda_sort_launch begin_launches(const sort_problem *problem, const sort_plan *plan, twq_range tables) {
    const cuda_sort_kernel *scatter = plan->variant;
    uint64_t sign = UINT64_C(1) << (scatter->key_bytes * CHAR_BIT - 1);
    uint64_t float_bits = problem->is_float ? sign - 1 : 0;
    uint64_t last_integer = ~problem->inverted_bits & (sign | (sign - 1));
    return (cuda_sort_launch){.band_rows = range_address(tables),
                              .tile_rows = range_address(tables) + cuda_sort_tile_rows_offset(plan),
                              .device_count = range_address(problem->device_count),
                              .float_bits = float_bits,
                              .padding_key = last_integer & sign ? last_integer ^ float_bits : last_integer,
                              .count = (uint32_t)problem->count,
                              .device_count_bytes = (uint32_t)problem->device_count.size,
                              .tile_elements = scatter->tile,
                              .bands = plan->bands,
                              .sums_bands = plan->sums_bands,
                              .minus_one = UINT32_MAX};
}

static twq_status add_launch(operation *work, const twq_kernel *kernel, uint64_t groups,
                             const cuda_sort_launch *launch) {
    return operation_launch(work, kernel, twq_groups((uint32_t)groups, 1, 1), NULL, launch);
}

twq_status cuda_sort_lower(operation *work, const sort_problem *problem, const sort_plan *plan,
                           const sort_passes *passes) {
    sort_kernels kernels;
    TRY(load_kernels(queue_device(work->queue), plan, &kernels));
    cuda_sort_launch launch = begin_launches(problem, plan, passes->tables);
    for (const sort_pass *pass = passes->items; pass < passes->items + passes->count; pass++) {
        launch.keys = range_address(pass->from[SORT_KEYS]);
        launch.values = range_address(pass->from[SORT_VALUES]);
        launch.out_keys = range_address(pass->to[SORT_KEYS]);
        launch.out_values = range_address(pass->to[SORT_VALUES]);
        launch.shift = pass->first_bit;
        launch.mask = (1U << (pass->end_bit - pass->first_bit)) - 1;
        launch.inverted = (uint32_t)(problem->inverted_bits >> launch.shift) & launch.mask;
        TRY(add_launch(work, kernels.count, plan->bands, &launch));
        if (kernels.starts) {
            TRY(add_launch(work, kernels.starts, CUDA_SORT_DIGITS / CUDA_SORT_STARTS_DIGITS, &launch));
        }
        TRY(add_launch(work, kernels.scatter, divide_up(problem->count, launch.tile_elements), &launch));
    }
    return TWQ_OK;
}
