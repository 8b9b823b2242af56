/* Lists the plans for an attention: each kernel that fits, with the keys whole or split. */
#include <math.h>

#include "cuda/attention/lower.h"
#include "cuda/attention/tiling.h"
#include "cuda/common/launches.h"
#include "cuda/common/self_check.h"
#include "ops/common/scratch.h"

static bool has_tma_strides(const attention_operand *input) {
    uint64_t largest = max_u64(max_u64(input->batch_stride, input->head_stride), input->row_stride);
    return largest < TMA_MAX_STRIDE_BYTES / ATTENTION_ELEMENT_BYTES;
}

static bool fits(const twq_device *device, const attention_problem *problem,
                 const attention_cuda_variant *variant) {
    if (problem->depth < variant->least_depth || problem->depth > variant->depth) {
        return false;
    }
    uint32_t architecture = cubin_architecture(device);
    if (variant->is_wgmma) {
        return cubin_has_wgmma(device) && attention_is_aligned(problem) && problem->keys > 0 &&
               has_tma_strides(&problem->q) && has_tma_strides(&problem->k) && has_tma_strides(&problem->v);
    }
    return (problem->type == TWQ_TYPE_F16 || architecture >= ARCHITECTURE_AMPERE) &&
           attention_cuda_resident(device, variant) > 0;
}

/* The time of the tiles if their loads keep up. Tiles of one length run in whole waves, while those of a
 * triangle are sorted so that they end together. */
static double compute_microseconds(const twq_device *device, const attention_problem *problem,
                                   const attention_cuda_variant *variant, const attention_cuda_tiling *tiling,
                                   uint32_t splits) {
    const attention_cuda_tuning *tuned = &attention_cuda_tuned;
    double waves = (double)tiling->count / (double)attention_cuda_wave_tiles(device, variant);
    double most_steps = (double)tiling->most_steps;
    double wasted_keys = (double)max_u64(tiling->queries, tiling->step_keys) / 2;
    double mean_steps = (attention_mean_visible_keys(problem) + wasted_keys) / tiling->step_keys / splits;
    bool is_triangle = tiling->query_tiles > 1 && mean_steps < 0.8 * most_steps;
    uint32_t resident = attention_cuda_resident(device, variant);
    if (!is_triangle) {
        mean_steps = most_steps;
        waves = ceil(waves * resident) / resident;
    }
    double alone = variant->lone_step_microseconds;
    double crowding = plan_longer(variant->step_microseconds / alone * resident / variant->resident, 1);
    double all = waves * crowding * (mean_steps * alone + variant->tile_microseconds);
    double longest = most_steps * alone + variant->tile_microseconds;
    return plan_longer(all, longest) * (attention_is_aligned(problem) ? 1 : tuned->unaligned_slowdown);
}

static double estimate(const twq_device *device, const attention_problem *problem,
                       const attention_cuda_variant *variant, uint32_t splits) {
    const attention_cuda_tuning *tuned = &attention_cuda_tuned;
    attention_cuda_tiling tiling = attention_cuda_tile(problem, variant, splits);
    double key_rows =
        2.0 * problem->batch * problem->key_heads * (double)attention_band_keys(problem, problem->queries);
    double loading =
        key_rows * problem->depth * ATTENTION_ELEMENT_BYTES / tuned->memory_bytes_per_microsecond;
    double computing = compute_microseconds(device, problem, variant, &tiling, splits);
    /* The shorter of the two is not wholly hidden, which also ranks the plans that memory limits. */
    double microseconds = plan_longer(loading, computing) + tuned->exposed_share * fmin(loading, computing);
    if (attention_has_lengths(problem) && problem->batch > 1) {
        microseconds += tuned->straggler_share * (double)tiling.most_steps * variant->lone_step_microseconds;
    }
    if (splits > 1) {
        microseconds +=
            cubin_is_imported(device) ? tuned->imported_merge_microseconds : tuned->merge_microseconds;
        microseconds += 2.0 * (double)attention_cuda_parts_of(problem, splits).bytes /
                        tuned->memory_bytes_per_microsecond;
    }
    return microseconds;
}

static attention_plan make_plan(const twq_device *device, const attention_problem *problem,
                                const attention_cuda_variant *variant, uint32_t splits) {
    attention_plan plan = {
        .common = {.name = variant->name,
                   .suffix = "",
                   .microseconds = estimate(device, problem, variant, splits)},
        .splits = splits,
        .variant = variant,
    };
    if (splits > 1) {
        attention_cuda_parts parts = attention_cuda_parts_of(problem, splits);
        plan.common.suffix = "+split";
        plan.common.scratch_bytes = scratch_part_bytes(parts.bytes) + scratch_part_bytes(parts.total_bytes);
    }
    return plan;
}

/* Offers the fastest of the splits that fill the device once, twice and so on. The scratch limit keeps their
 * tiles below ATTENTION_CUDA_MAX_TILES. */
static void offer_split(plan_list *plans, const attention_problem *problem,
                        const attention_cuda_variant *variant, const attention_cuda_tiling *whole) {
    uint64_t wave = attention_cuda_wave_tiles(plans->device, variant);
    attention_plan best = {.splits = 1};
    for (uint64_t waves = 1; waves <= attention_cuda_tuned.max_split_waves; waves++) {
        uint32_t splits = (uint32_t)min_u64(waves * wave / whole->count, whole->most_steps);
        if (splits <= best.splits) {
            continue;
        }
        attention_plan plan = make_plan(plans->device, problem, variant, splits);
        if (plan.common.scratch_bytes <= scratch_limit(plans->device) &&
            (best.splits == 1 || plan.common.microseconds < best.common.microseconds)) {
            best = plan;
        }
    }
    if (best.splits > 1) {
        plan_list_add(plans, &best.common);
    }
}

static void list(plan_list *plans, const attention_problem *problem) {
    const twq_device *device = plans->device;
    if (cubin_is_imported(device) &&
        !(attention_has_addresses(problem) && cubin_self_check((twq_device *)device))) {
        return;
    }
    for (size_t index = 0; index < attention_cuda_variant_count; index++) {
        const attention_cuda_variant *variant = &attention_cuda_variants[index];
        if (!fits(device, problem, variant)) {
            continue;
        }
        attention_cuda_tiling whole = attention_cuda_tile(problem, variant, 1);
        if (whole.count > ATTENTION_CUDA_MAX_TILES) {
            plan_list_note_limit(plans, ATTENTION_CUDA_MAX_TILES, "tiles");
            continue;
        }
        attention_plan plan = make_plan(device, problem, variant, 1);
        plan_list_add(plans, &plan.common);
        offer_split(plans, problem, variant, &whole);
    }
}

const attention_planner attention_cuda_planner = {
    .list = list,
    .lower = attention_cuda_lower,
    .build = attention_cuda_build,
};
