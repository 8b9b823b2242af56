/* Offers each size of tile that has a kernel for the problem's types. It is offered twice: as it is, and as
 * "+starts", which runs the kernel of starts.cuh and can therefore have many more bands. */
#include "cuda/common/cubin.h"
#include "cuda/common/self_check.h"
#include "cuda/sort/planner.h"
#include "cuda/sort/tuning.h"

#define SCATTER_KERNEL(key_bytes, value_bytes, items) \
    {"scatter_" #key_bytes "_" #value_bytes "_" #items, key_bytes, value_bytes, (items)*CUDA_SORT_THREADS},

static const cuda_sort_kernel KERNELS[] = {CUDA_SORT_SCATTER_KERNELS(SCATTER_KERNEL)};

enum { SMALL_TILE = CUDA_SORT_ITEMS * CUDA_SORT_THREADS };

/* Places have 32 bits, and must not overflow in the last tile. */
#define MAX_COUNT (UINT32_MAX - 2 * SMALL_TILE)

static const cuda_sort_launch_costs *launch_costs(const twq_device *device) {
    return cubin_is_imported(device) ? &sort_cuda_tuning.imported : &sort_cuda_tuning.native;
}

static bool has_address(twq_range range) {
    return !range.buffer || range_address(range) != 0;
}

static bool has_addresses(const sort_problem *problem) {
    for (size_t index = 0; index < SORT_ARRAYS; index++) {
        if (!has_address(problem->arrays[index].in) || !has_address(problem->arrays[index].out)) {
            return false;
        }
    }
    return has_address(problem->device_count);
}

/* A plan of this set comes before any shader. So where those are faster, none is offered unless the desc or
 * the device leaves no other. */
static bool is_wanted(const plan_list *plans, const sort_problem *problem) {
    const twq_device *device = plans->device;
    uint64_t least = launch_costs(device)->least_count;
    return (problem->count >= least && !sort_may_have_few(problem)) || plans->forced || plans->only_set ||
           !(device->info.features & TWQ_FEATURE_SHADERS);
}

static void offer(plan_list *plans, const sort_problem *problem, const cuda_sort_kernel *kernel,
                  bool sums_bands) {
    const cuda_sort_tuning *tuning = &sort_cuda_tuning;
    const cuda_sort_tile_size *size = kernel->tile == SMALL_TILE ? &tuning->small : &tuning->large;
    uint64_t sms = max_u64(plans->device->info.sm_count.value, 1);
    uint64_t tiles = divide_up(problem->count, kernel->tile);
    uint64_t bands =
        sums_bands ? tuning->summed_bands : min_u64(sms * tuning->bands_per_sm, CUDA_SORT_MAX_BANDS);
    sort_plan plan = {.common = {.name = size->name, .suffix = sums_bands ? "" : "+starts"},
                      .variant = kernel,
                      .bands = (uint32_t)divide_up(tiles, divide_up(tiles, bands)),
                      .sums_bands = sums_bands};
    plan.table_bytes = cuda_sort_tile_rows_offset(&plan) + tiles * CUDA_SORT_ROW_BYTES;
    plan.common.scratch_bytes = sort_scratch_bytes(problem, &plan);

    size_t kind = sort_has_values(problem);
    /* Behind the launch for the starts, even one tile for each SM takes about as long as two. */
    double per_sm = (double)max_u64(divide_up(tiles, sms), sums_bands ? 1 : 2);
    double pass = size->first_microseconds[kind] + (per_sm - 1) * size->further_microseconds[kind];
    pass += sums_bands ? per_sm * plan.bands * tuning->band_row_microseconds
                       : launch_costs(plans->device)->starts_microseconds;
    pass += (double)problem->count / plan.bands * tuning->counted_key_microseconds;
    plan.common.microseconds = sort_pass_count(problem) * pass;
    plan_list_add(plans, &plan.common);
}

static void list(plan_list *plans, const sort_problem *problem) {
    const twq_device *device = plans->device;
    if (problem->count > MAX_COUNT) {
        plan_list_note_limit(plans, MAX_COUNT, "elements for the CUDA kernels");
        return;
    }
    if (!is_wanted(plans, problem) || !has_addresses(problem) ||
        (cubin_is_imported(device) && !cubin_self_check((twq_device *)device))) {
        return;
    }
    for (const cuda_sort_kernel *kernel = KERNELS; kernel < KERNELS + COUNT_OF(KERNELS); kernel++) {
        if (kernel->key_bytes == problem->arrays[SORT_KEYS].element_bytes &&
            kernel->value_bytes == problem->arrays[SORT_VALUES].element_bytes &&
            cuda_sort_shared_bytes(kernel) <= cubin_max_shared_bytes(device)) {
            offer(plans, problem, kernel, true);
            offer(plans, problem, kernel, false);
        }
    }
}

const struct sort_planner sort_cuda_planner = {list, cuda_sort_build, cuda_sort_lower};
