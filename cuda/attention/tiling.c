#include "cuda/attention/tiling.h"

#include "cuda/attention/launch.h"
#include "cuda/common/cubin.h"
#include "ops/common/scratch.h"

static uint32_t step_keys(const attention_cuda_variant *variant) {
    return variant->is_wgmma ? CUDA_ATTENTION_WGMMA_KEYS(variant->depth) : CUDA_ATTENTION_MMA_ROWS;
}

attention_cuda_tiling attention_cuda_tile(const attention_problem *problem,
                                          const attention_cuda_variant *variant, uint32_t splits) {
    attention_cuda_tiling tiling = {
        .queries = (uint32_t)min_u64(problem->queries, variant->rows),
        .step_keys = step_keys(variant),
    };
    /* TMA cannot repeat a row, so heads that share their queries take a tile each. */
    bool packs_heads = problem->q.head_stride != 0;
    tiling.heads =
        packs_heads ? (uint32_t)min_u64(attention_group(problem), variant->rows / tiling.queries) : 1;
    tiling.query_tiles = (uint32_t)divide_up(problem->queries, tiling.queries);
    tiling.head_tiles = (uint32_t)divide_up(attention_group(problem), tiling.heads);
    tiling.most_steps =
        divide_up(divide_up(attention_band_keys(problem, tiling.queries), tiling.step_keys), splits);
    tiling.stacks = (uint64_t)problem->batch * problem->key_heads * tiling.head_tiles * splits;
    tiling.count = tiling.stacks * tiling.query_tiles;
    return tiling;
}

static uint32_t row_bytes(const attention_cuda_variant *variant) {
    return variant->depth * CUDA_ATTENTION_ELEMENT_BYTES;
}

/* What a wgmma kernel keeps in shared memory beside its stages. */
static uint32_t wgmma_fixed_bytes(const attention_cuda_variant *variant) {
    return CUDA_ATTENTION_WGMMA_ROWS(variant->depth) * row_bytes(variant) + CUDA_ATTENTION_BARRIER_BYTES;
}

uint32_t attention_cuda_stages(const twq_device *device, const attention_cuda_variant *variant) {
    uint32_t room = cubin_max_shared_bytes(device) - wgmma_fixed_bytes(variant);
    return (uint32_t)min_u64(room / (step_keys(variant) * row_bytes(variant)), CUDA_ATTENTION_MAX_STAGES);
}

uint32_t attention_cuda_shared_bytes(const twq_device *device, const attention_cuda_variant *variant) {
    uint32_t step_bytes = step_keys(variant) * row_bytes(variant);
    if (variant->is_wgmma) {
        return wgmma_fixed_bytes(variant) + attention_cuda_stages(device, variant) * step_bytes;
    }
    return 3 * step_bytes; /* Q, K and V */
}

/* Under Vulkan, the mma.sync kernels run as fast as they would with one workgroup on each SM. */
uint32_t attention_cuda_resident(const twq_device *device, const attention_cuda_variant *variant) {
    uint32_t fitting = cubin_max_shared_bytes(device) / attention_cuda_shared_bytes(device, variant);
    return (uint32_t)min_u64(cubin_is_imported(device) ? 1 : variant->resident, fitting);
}

uint64_t attention_cuda_wave_tiles(const twq_device *device, const attention_cuda_variant *variant) {
    return max_u64(device->info.sm_count.value, 1) * attention_cuda_resident(device, variant);
}

attention_cuda_parts attention_cuda_parts_of(const attention_problem *problem, uint32_t splits) {
    uint32_t columns = (uint32_t)round_up(problem->depth, CUDA_MERGE_COLUMNS);
    uint64_t rows = scratch_multiply(attention_output_rows(problem), splits);
    return (attention_cuda_parts){columns, scratch_multiply(rows, columns * sizeof(float)),
                                  rows * 2 * sizeof(float)};
}
