/* Attention's planner for the shaders in this folder. It offers each shader that fits the device, with the
 * keys whole and split. */
#include "shaders/attention/kernels.h"
#include "shaders/attention/lower.h"
#include "shaders/attention/passes.h"
#include "shaders/common/sm_count.h"

static const attention_shader_tuning *const tuned = &attention_shader_tuned;

static bool is_usable(const twq_device *device, const attention_problem *problem,
                      const attention_shader_variant *variant) {
    if (device->info.type == TWQ_DEVICE_CPU && !variant->for_cpus) {
        return false;
    }
    /* A bound shader loads and stores whole words, so it may pass an operand's last byte. */
    return variant->family == ATTENTION_SHADER_BOUND ? !device->backend->capabilities.allocates_exact_sizes
                                                     : attention_has_addresses(problem);
}

static uint64_t all_tiles(const attention_problem *problem, const attention_shader_geometry *geometry) {
    return attention_shader_tiles(problem, geometry) * problem->batch * problem->key_heads;
}

/* The time that one step of one workgroup keeps an SM busy. */
static double step_time(const attention_shader_geometry *geometry) {
    double per_score = geometry->depth * (geometry->column_parts + 1) + tuned->softmax_products;
    double products = per_score * geometry->tile_rows * geometry->step_keys;
    double time = products / (geometry->variant->rate * tuned->cycles_per_microsecond);
    return geometry->alignment < ATTENTION_VECTOR_BYTES ? time * tuned->unaligned_slowdown : time;
}

/* The busiest SM runs its workgroups in rounds, of which the last may be partly empty. The launch also lasts
 * at least as long as its longest workgroup. */
static double computing_time(const twq_device *device, const attention_problem *problem,
                             const attention_shader_geometry *geometry, uint64_t splits) {
    double mean_keys = attention_mean_visible_keys(problem) +
                       (double)(attention_shader_tile_queries(problem, geometry) + geometry->step_keys) / 2;
    double most_steps = (double)divide_up(attention_shader_most_steps(problem, geometry), splits);
    double mean_steps = mean_keys / (double)(geometry->step_keys * splits);
    mean_steps = mean_steps < most_steps ? mean_steps : most_steps;

    uint64_t resident = attention_shader_resident(device, geometry);
    uint64_t per_sm = divide_up(all_tiles(problem, geometry) * splits, shader_sm_count(device));
    uint64_t full_rounds = (per_sm - 1) / resident;
    double busy = step_time(geometry);
    double alone = plan_longer(busy, tuned->step_microseconds);
    double one_step = (double)full_rounds * plan_longer((double)resident * busy, alone) +
                      plan_longer((double)(per_sm - full_rounds * resident) * busy, alone);
    return plan_longer(mean_steps * one_step, most_steps * alone) +
           (double)(full_rounds + 1) * tuned->tile_microseconds;
}

static double estimate(const twq_device *device, const attention_problem *problem,
                       const attention_shader_geometry *geometry, const attention_plan *plan) {
    double bandwidth = (double)shader_sm_count(device) * tuned->bytes_per_microsecond;
    double rows =
        (double)attention_output_rows(problem) +
        (double)attention_band_keys(problem, problem->queries) * problem->batch * problem->key_heads;
    double reading = 2 * rows * problem->depth * ATTENTION_ELEMENT_BYTES / bandwidth;
    double computing = computing_time(device, problem, geometry, plan->splits);
    double time =
        tuned->launch_microseconds + (computing > reading ? computing + reading * tuned->exposed_share
                                                          : reading + computing * tuned->exposed_share);
    if (attention_shader_combines(problem, plan)) {
        /* The partial results are written once and read once. */
        time += tuned->launch_microseconds +
                2 * (double)attention_shader_partial_bytes(problem, plan) / bandwidth;
    }
    bool is_last_resort =
        geometry->would_spill || (geometry->fragment && device->info.type == TWQ_DEVICE_CPU);
    return is_last_resort ? time + PLAN_LAST_RESORT_MICROSECONDS : time;
}

static attention_plan make_plan(const twq_device *device, const attention_problem *problem,
                                const attention_shader_geometry *geometry, uint64_t splits) {
    attention_plan plan = {
        .common = {.name = geometry->variant->name, .suffix = splits > 1 ? "+split" : ""},
        .splits = (uint32_t)splits,
        .variant = geometry->variant,
    };
    plan.common.microseconds = estimate(device, problem, geometry, &plan);
    return plan;
}

static void offer(plan_list *plans, const attention_problem *problem, attention_plan plan) {
    if (plan_list_wants(plans, plan.common.microseconds) &&
        attention_shader_fit_passes(plans, problem, &plan)) {
        plan_list_add(plans, &plan.common);
    }
}

/* Offers the best of the splits that just fill the device a whole number of times, none of them very short.
 */
static void offer_split(plan_list *plans, const attention_problem *problem,
                        const attention_shader_geometry *geometry, uint64_t fewest) {
    const twq_device *device = plans->device;
    uint64_t steps = attention_shader_most_steps(problem, geometry);
    uint64_t most = min_u64(steps / tuned->min_split_steps, tuned->max_splits);
    uint64_t wave = shader_sm_count(device) * attention_shader_resident(device, geometry);
    attention_plan best = {0};
    for (uint64_t waves = 1; waves <= tuned->max_waves; waves++) {
        uint64_t splits = max_u64(min_u64(waves * wave / all_tiles(problem, geometry), most), fewest);
        if (splits > 1) {
            attention_plan plan =
                make_plan(device, problem, geometry, divide_up(steps, divide_up(steps, splits)));
            if (!best.variant || plan.common.microseconds < best.common.microseconds) {
                best = plan;
            }
        }
    }
    if (best.variant) {
        offer(plans, problem, best);
    }
}

static void list(plan_list *plans, const attention_problem *problem) {
    const twq_device *device = plans->device;
    for (size_t index = 0; index < attention_shader_variant_count; index++) {
        const attention_shader_variant *variant = &attention_shader_variants[index];
        attention_shader_geometry geometry;
        if (!is_usable(device, problem, variant) ||
            !attention_shader_size(device, problem, variant, &geometry) ||
            !attention_shader_is_available(device, problem->type, &geometry)) {
            continue;
        }
        uint64_t fewest_splits =
            device->info.type == TWQ_DEVICE_CPU
                ? divide_up(attention_shader_most_steps(problem, &geometry), tuned->cpu_max_steps)
                : 1;
        if (fewest_splits <= 1) {
            offer(plans, problem, make_plan(device, problem, &geometry, 1));
        }
        offer_split(plans, problem, &geometry, fewest_splits);
    }
}

static twq_status build(twq_device *device, const attention_problem *problem, const attention_plan *plan,
                        twq_kernel **kernel) {
    attention_shader_geometry geometry;
    attention_shader_size(device, problem, plan->variant, &geometry); /* it has fitted */
    return attention_shader_main_kernel(device, problem->type, &geometry, kernel);
}

const attention_planner attention_shader_planner = {
    .list = list,
    .lower = attention_shader_lower,
    .build = build,
};
