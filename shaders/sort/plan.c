/* Offers each variant of the sort shaders that fits the device and the problem. A variant with several tiles
 * is offered twice: as it is, and as "+starts", which runs starts.comp and can therefore have many more
 * bands. */
#include <math.h>

#include "shaders/common/binding.h"
#include "shaders/common/registers.h"
#include "shaders/common/sm_count.h"
#include "shaders/sort/planner.h"

#define ADDRESS_FEATURES                                                                               \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_SUBGROUP_BALLOT | \
     TWQ_FEATURE_SUBGROUP_ARITHMETIC)

enum {
    WORD_BYTES = 4,
    TUNED_SUBGROUP = 32,
    /* Old lavapipe ends an invocation's loops after 65,535 iterations in all. */
    MAX_BAND_TILES = 512,
    /* At most this much shared memory goes to anything but the counters and the staged elements. */
    OTHER_SHARED_BYTES = 2 * SORT_ROW_BYTES + 640,
};

static uint32_t widest_element(const sort_problem *problem) {
    return (uint32_t)max_u64(WORD_BYTES, max_u64(problem->arrays[SORT_KEYS].element_bytes,
                                                 problem->arrays[SORT_VALUES].element_bytes));
}

sort_shape sort_shape_of(const twq_device *device, const sort_problem *problem, const sort_variant *variant) {
    uint32_t subgroup = variant->is_bound ? TUNED_SUBGROUP : shader_subgroup_size(device);
    sort_shape shape = {.threads = variant->subgroups * (uint32_t)min_u64(subgroup, TUNED_SUBGROUP),
                        .items = variant->items * WORD_BYTES / widest_element(problem)};
    shape.tile = shape.threads * shape.items;
    /* Counting needs few registers, so on a GPU it pays to spread a tile over more invocations. */
    uint32_t most = (uint32_t)min_u64(sort_shader_tuning.count_threads, device->info.max_workgroup_size.x);
    bool spreads = subgroup >= TUNED_SUBGROUP && !variant->is_bound && shape.items % 2 == 0;
    shape.count_threads = spreads && 2 * shape.threads <= most ? 2 * shape.threads : shape.threads;
    uint32_t few_items = sort_shader_tuning.few_items;
    if (problem->device_count.size > 0 && !variant->is_single && variant->items > few_items) {
        shape.few_tile = shape.threads * few_items * WORD_BYTES / widest_element(problem);
    }
    return shape;
}

static bool fits_device(const twq_device *device, const sort_problem *problem, const sort_variant *variant,
                        sort_shape shape) {
    const twq_device_info *info = &device->info;
    uint32_t subgroup = shader_subgroup_size(device);
    if (!variant->is_bound && ((info->features & ADDRESS_FEATURES) != ADDRESS_FEATURES ||
                               subgroup < variant->least_subgroup_size)) {
        return false;
    }
    uint32_t teams = shape.threads / (variant->is_bound ? SORT_MASK_LANES : subgroup);
    uint64_t shared =
        max_u64((uint64_t)teams * SORT_ROW_BYTES, (uint64_t)shape.tile * widest_element(problem));
    return shape.threads <= min_u64(info->max_invocations, info->max_workgroup_size.x) &&
           shared + OTHER_SHARED_BYTES <= info->max_shared_bytes;
}

static bool can_bind(plan_list *plans, twq_range range) {
    const twq_device *device = plans->device;
    /* An offset must stay within 32 bits, also where it lies a little past the end. */
    uint64_t most = min_u64(device->info.max_binding_bytes, 2 * GIB);
    if (shader_binding(range, sort_binding_slack(device, range)).size > most) {
        plan_list_note_limit(plans, most, "bytes in an array that shaders reach through a binding");
        return false;
    }
    return true;
}

static bool can_reach(plan_list *plans, const sort_variant *variant, twq_range range) {
    return !range.buffer || (variant->is_bound ? can_bind(plans, range) : range_address(range) != 0);
}

static bool fits_arrays(plan_list *plans, const sort_problem *problem, const sort_variant *variant) {
    /* Bindings are accessed as whole words, so they could reach past the end of an allocation. */
    if (variant->is_bound && problem->arrays[SORT_KEYS].element_bytes < WORD_BYTES &&
        plans->device->backend->capabilities.allocates_exact_sizes) {
        return false;
    }
    for (size_t index = 0; index < SORT_ARRAYS; index++) {
        const sort_array *array = &problem->arrays[index];
        if (!can_reach(plans, variant, array->in) || !can_reach(plans, variant, array->out)) {
            return false;
        }
    }
    return can_reach(plans, variant, problem->device_count);
}

static void offer_single(plan_list *plans, const sort_problem *problem, const sort_variant *variant) {
    double pass = variant->first_microseconds[sort_has_values(problem)];
    sort_plan plan = {.common = {.name = variant->name, .suffix = ""}, .is_single = true, .variant = variant};
    plan.common.microseconds = sort_shader_tuning.launch_microseconds + sort_digit_count(problem) * pass;
    plan_list_add(plans, &plan.common);
}

static void offer_tiles(plan_list *plans, const sort_problem *problem, const sort_variant *variant,
                        uint64_t tiles, bool sums_bands) {
    const sort_tuning *tuning = &sort_shader_tuning;
    uint64_t sms = shader_sm_count(plans->device);
    uint64_t band_tiles = divide_up(tiles, sums_bands ? tuning->summed_bands : sms * tuning->bands_per_sm);
    if (sums_bands && (band_tiles > MAX_BAND_TILES || problem->count > UINT32_MAX)) {
        return;
    }
    sort_plan plan = {.common = {.name = variant->name, .suffix = sums_bands ? "" : "+starts"},
                      .variant = variant,
                      .bands = (uint32_t)divide_up(tiles, min_u64(band_tiles, MAX_BAND_TILES)),
                      .sums_bands = sums_bands};
    plan.table_bytes = sort_tile_rows_offset(&plan) + tiles * SORT_ROW_BYTES;
    if (variant->is_bound && !can_bind(plans, (twq_range){.size = plan.table_bytes})) {
        return;
    }
    plan.common.scratch_bytes = sort_scratch_bytes(problem, &plan);

    size_t kind = sort_has_values(problem);
    double per_sm = (double)divide_up(tiles, sms);
    double pass = 2 * tuning->launch_microseconds + variant->first_microseconds[kind] +
                  (per_sm - 1) * variant->further_microseconds[kind];
    pass += sums_bands ? per_sm * plan.bands * tuning->band_row_microseconds : tuning->launch_microseconds;
    if (sort_may_have_few(problem)) {
        double launches = (sums_bands ? 2 : 3) * tuning->launch_microseconds;
        pass = sqrt(pass * (launches + tuning->few_microseconds));
    }
    plan.common.microseconds = sort_pass_count(problem) * pass;
    plan_list_add(plans, &plan.common);
}

static void list(plan_list *plans, const sort_problem *problem) {
    for (const sort_variant *variant = sort_variants; variant < sort_variants + sort_variant_count;
         variant++) {
        sort_shape shape = sort_shape_of(plans->device, problem, variant);
        if (!fits_device(plans->device, problem, variant, shape) || !fits_arrays(plans, problem, variant)) {
            continue;
        }
        uint64_t tiles = divide_up(problem->count, shape.tile);
        if (!variant->is_single) {
            offer_tiles(plans, problem, variant, tiles, true);
            offer_tiles(plans, problem, variant, tiles, false);
        } else if (tiles == 1) {
            offer_single(plans, problem, variant);
        }
    }
}

const struct sort_planner sort_shader_planner = {list, sort_shader_build, sort_shader_lower};
