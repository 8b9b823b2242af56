#include "cuda/attention/lower.h"

#include <math.h>

#include "base/embedded.h"
#include "cuda/attention/launch.h"
#include "cuda/attention/tiling.h"
#include "cuda/common/launches.h"
#include "ops/common/scratch.h"

EMBEDDED(attention_cuda_merge);
EMBEDDED(attention_cuda_mma);
EMBEDDED(attention_cuda_wgmma);

/* A weight may be up to 2 to this power, which f16 holds with room to spare. */
static const double SLACK_EXPONENT = 4;

enum { MAX_TEAM_SHIFT = 3 };

twq_status attention_cuda_build(twq_device *device, const attention_problem *problem,
                                const attention_plan *plan, twq_kernel **kernel) {
    static const char *const depths[] = {NULL, "_64", "_128", "_192", "_256"};
    const attention_cuda_variant *variant = plan->variant;
    char entry[32];
    BUILTIN_LABEL(entry, variant->is_wgmma ? "wgmma_" : "mma_", twq_type_name(problem->type),
                  depths[variant->depth / CUDA_PANEL_ROWS]);
    cubin_kernel wanted = {
        .operation = "attention",
        .fatbin = variant->is_wgmma ? (builtin_code)BUILTIN_CODE(attention_cuda_wgmma)
                                    : (builtin_code)BUILTIN_CODE(attention_cuda_mma),
        .entry = entry,
        .threads =
            variant->is_wgmma ? CUDA_ATTENTION_WGMMA_THREADS(variant->depth) : CUDA_ATTENTION_MMA_THREADS,
        .shared_bytes = attention_cuda_shared_bytes(device, variant),
    };
    return cubin_load(device, &wanted, kernel);
}

static cuda_attention_operand kernel_operand(const attention_operand *operand) {
    return (cuda_attention_operand){
        .address = range_address(operand->range),
        .batch_stride = operand->batch_stride * ATTENTION_ELEMENT_BYTES,
        .head_stride = operand->head_stride * ATTENTION_ELEMENT_BYTES,
        .row_stride = operand->row_stride * ATTENTION_ELEMENT_BYTES,
    };
}

static uint32_t alignment(const attention_problem *problem, const attention_operand *operand) {
    uint32_t bits = problem->depth * ATTENTION_ELEMENT_BYTES | attention_row_alignment(operand);
    return bits & -bits;
}

/* Tiles of one length need no sorting, so each of their stacks is a section. */
static uint64_t section_stacks(const attention_problem *problem, const attention_cuda_tiling *tiling,
                               uint64_t wave) {
    if (problem->after >= problem->queries || problem->before < problem->keys / 4) {
        return 1;
    }
    double key_bytes =
        2.0 * problem->batch * problem->key_heads * problem->keys * problem->depth * ATTENTION_ELEMENT_BYTES;
    uint64_t most = max_u64(tiling->count / (attention_cuda_tuned.least_section_waves * wave), 1);
    double sections = fmin(ceil(key_bytes / (double)attention_cuda_tuned.section_bytes), (double)most);
    return divide_up(tiling->stacks, max_u64((uint64_t)sections, 1));
}

static cuda_attention_order tile_order(const attention_problem *problem, const attention_cuda_tiling *tiling,
                                       uint32_t splits, uint64_t wave) {
    uint64_t stacks = section_stacks(problem, tiling, wave);
    uint64_t last_stacks = (tiling->stacks - 1) % stacks + 1;
    return (cuda_attention_order){
        .query_tiles = tiling->query_tiles,
        .last_section = (uint32_t)((tiling->stacks - 1) / stacks),
        .section_stacks = (uint32_t)stacks,
        .last_section_stacks = (uint32_t)last_stacks,
        .head_tiles = tiling->head_tiles,
        .by_section_tiles = cuda_divisor_of(stacks * tiling->query_tiles),
        .by_section_stacks = cuda_divisor_of(stacks),
        .by_last_section_stacks = cuda_divisor_of(last_stacks),
        .by_splits = cuda_divisor_of(splits),
        .by_head_tiles = cuda_divisor_of(tiling->head_tiles),
        .by_key_heads = cuda_divisor_of(problem->key_heads),
    };
}

static cuda_attention_launch kernel_params(const attention_problem *problem,
                                           const attention_cuda_tiling *tiling, uint32_t splits,
                                           uint64_t wave, twq_range scratch) {
    double scale = problem->scale * M_LOG2E;
    cuda_attention_launch params = {
        .q = kernel_operand(&problem->q),
        .k = kernel_operand(&problem->k),
        .v = kernel_operand(&problem->v),
        .out = kernel_operand(&problem->out),
        .key_lengths = range_address(problem->key_lengths),
        .splits = splits,
        .heads = problem->heads,
        .key_heads = problem->key_heads,
        .group = attention_group(problem),
        .queries = problem->queries,
        .keys = problem->keys,
        .depth = problem->depth,
        .before = problem->before,
        .after = problem->after,
        .scale = (float)scale,
        .slack = (float)(SLACK_EXPONENT / scale),
        .input_alignment =
            (uint32_t)min_u64(alignment(problem, &problem->q),
                              min_u64(alignment(problem, &problem->k), alignment(problem, &problem->v))),
        .out_alignment = alignment(problem, &problem->out),
        .tile_queries = tiling->queries,
        .tile_heads = tiling->heads,
        .by_tile_queries = cuda_divisor_of(tiling->queries),
        .order = tile_order(problem, tiling, splits, wave),
    };
    if (splits > 1) {
        attention_cuda_parts parts = attention_cuda_parts_of(problem, splits);
        params.part_columns = parts.columns;
        params.parts = range_address(scratch_take(&scratch, parts.bytes));
        params.part_totals = range_address(scratch_take(&scratch, parts.total_bytes));
    }
    return params;
}

/* The rows and the heads of an input, or of one load from it. */
typedef struct input_extent {
    uint32_t rows, heads;
} input_extent;

/* A dimension along which the input is shared has one entry. Its stride is unused, but must be valid. */
static twq_status encode_tensor_map(const twq_device *device, const attention_problem *problem,
                                    const cuda_attention_operand *input, input_extent whole, input_extent box,
                                    void *map) {
    tensor_view view = {
        .address = input->address,
        .type = problem->type,
        .rank = 4,
        .sizes = {problem->depth, whole.rows, input->head_stride ? whole.heads : 1,
                  input->batch_stride ? problem->batch : 1},
        .strides = {0, input->row_stride, input->head_stride ? input->head_stride : input->row_stride,
                    input->batch_stride ? input->batch_stride : input->row_stride},
        .box = {CUDA_PANEL_ROW_BYTES / ATTENTION_ELEMENT_BYTES, box.rows, box.heads, 1},
        .swizzle_bytes = CUDA_PANEL_ROW_BYTES,
    };
    return device->backend->tensor_map_encode(device->backend_object, &view, map);
}

static twq_status prepare_wgmma(const twq_device *device, const attention_problem *problem,
                                const attention_cuda_variant *variant, const attention_cuda_tiling *tiling,
                                cuda_attention_wgmma_launch *params) {
    const cuda_attention_launch *launch = &params->attention;
    params->stages = attention_cuda_stages(device, variant);
    params->consumers = (uint32_t)divide_up((uint64_t)tiling->queries * tiling->heads, CUDA_PANEL_ROWS);
    input_extent keys = {problem->keys, problem->key_heads};
    input_extent step_box = {tiling->step_keys, 1};
    TRY(encode_tensor_map(device, problem, &launch->k, keys, step_box, params->k_map));
    TRY(encode_tensor_map(device, problem, &launch->v, keys, step_box, params->v_map));
    return encode_tensor_map(device, problem, &launch->q, (input_extent){problem->queries, problem->heads},
                             (input_extent){tiling->queries, tiling->heads}, params->q_map);
}

static twq_status launch_tiles(operation *work, const attention_problem *problem, const attention_plan *plan,
                               const attention_cuda_tiling *tiling, cuda_attention_wgmma_launch *params) {
    twq_device *device = queue_device(work->queue);
    const attention_cuda_variant *variant = plan->variant;
    cuda_attention_launch *launch = &params->attention;
    twq_kernel *kernel = NULL;
    TRY(attention_cuda_build(device, problem, plan, &kernel));
    uint64_t wave = attention_cuda_wave_tiles(device, variant);
    uint64_t tile_flops =
        UINT64_C(4) * variant->rows * variant->depth * tiling->step_keys * max_u64(tiling->most_steps, 1);
    uint64_t most = cubin_max_launch_tiles(device, wave, tile_flops);
    for (; launch->first_tile < tiling->count; launch->first_tile = launch->end_tile) {
        uint64_t tiles = min_u64(tiling->count - launch->first_tile, most);
        launch->end_tile = (uint32_t)(launch->first_tile + tiles);
        /* The wgmma kernels are persistent: one wave of workgroups loops over the tiles. */
        twq_size3 groups = twq_groups((uint32_t)(variant->is_wgmma ? min_u64(tiles, wave) : tiles), 1, 1);
        TRY(operation_launch(work, kernel, groups, NULL, variant->is_wgmma ? (const void *)params : launch));
        operation_state_flops(work, tiles * tile_flops);
    }
    return TWQ_OK;
}

static twq_status launch_merge(operation *work, const attention_problem *problem,
                               const cuda_attention_launch *launch) {
    static const cubin_kernel wanted = {.operation = "attention",
                                        .fatbin = BUILTIN_CODE(attention_cuda_merge),
                                        .entry = "merge",
                                        .threads = CUDA_MERGE_THREADS};
    twq_kernel *kernel = NULL;
    TRY(cubin_load(queue_device(work->queue), &wanted, &kernel));
    cuda_merge_launch params = {*launch, problem->type, (uint32_t)attention_output_rows(problem), 0};
    while (params.team_shift < MAX_TEAM_SHIFT &&
           launch->splits >> params.team_shift > CUDA_MERGE_PARTS_AT_ONCE) {
        params.team_shift++;
    }
    uint64_t threads = (uint64_t)params.rows * (launch->part_columns / CUDA_MERGE_COLUMNS)
                       << params.team_shift;
    return operation_launch(work, kernel, twq_groups((uint32_t)divide_up(threads, CUDA_MERGE_THREADS), 1, 1),
                            NULL, &params);
}

twq_status attention_cuda_lower(operation *work, const attention_problem *problem, const attention_plan *plan,
                                twq_range scratch) {
    const twq_device *device = queue_device(work->queue);
    const attention_cuda_variant *variant = plan->variant;
    attention_cuda_tiling tiling = attention_cuda_tile(problem, variant, plan->splits);
    uint64_t wave = attention_cuda_wave_tiles(device, variant);
    cuda_attention_wgmma_launch params = {.attention =
                                              kernel_params(problem, &tiling, plan->splits, wave, scratch)};
    if (variant->is_wgmma) {
        TRY(prepare_wgmma(device, problem, variant, &tiling, &params));
    }
    TRY(launch_tiles(work, problem, plan, &tiling, &params));
    return plan->splits > 1 ? launch_merge(work, problem, &params.attention) : TWQ_OK;
}
