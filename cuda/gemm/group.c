/* Grouped GEMM: one launch multiplies every product of a table, after one that repacks the inputs that need
 * it.
 *
 * The tables are written to upload memory. Every workgroup searches them, so unless scratch memory is ruled
 * out they are first copied there. Scratch memory holds the products, then the repacking jobs, then the
 * copies. */
#include <stdlib.h>

#include "cuda/gemm/planner.h"

enum {
    COPY_ALIGNMENT = 8
}; /* from which the threads of a wgmma kernel load rows faster than repacking would */

static const uint64_t UNBATCHED[GEMM_LEVELS] = {1, 1};

static uint64_t table_bytes(size_t count, const gemm_plan *plan) {
    uint64_t jobs = plan->pack_a ? 2 * count : 0;
    return round_up(count * sizeof(cuda_product) + jobs * sizeof(cuda_repack), CUDA_REPACK_ROW_BYTES);
}

/* The copy that the plan makes of an input, with no buffer yet; its range is empty if it makes none. */
static gemm_matrix copy_of(const gemm_problem *problem, const gemm_matrix *input, const gemm_plan *plan) {
    if (!plan->pack_a || (gemm_is_aligned(input, plan->alignment) && !gemm_cuda_must_turn(problem, input))) {
        return (gemm_matrix){0};
    }
    return gemm_packed_input(problem, input, plan, UNBATCHED);
}

static uint64_t repacked_bytes(const gemm_problem *problems, size_t count, const gemm_plan *plan) {
    uint64_t total = 0;
    for (const gemm_problem *problem = problems; problem < problems + count; problem++) {
        total +=
            copy_of(problem, &problem->a, plan).range.size + copy_of(problem, &problem->b, plan).range.size;
        total = min_u64(total, INT64_MAX);
    }
    return total;
}

static bool tiles_fit(const gemm_problem *problems, size_t count, const gemm_cuda_variant *variant) {
    uint64_t tiles = 0;
    for (size_t index = 0; index < count && tiles <= GEMM_CUDA_MAX_TILES; index++) {
        tiles += gemm_cuda_tile(&problems[index], variant).count;
    }
    return tiles <= GEMM_CUDA_MAX_TILES;
}

static void offer(gemm_plans *plans, size_t count, gemm_plan *plan, uint64_t copied_bytes) {
    bool stages_table = copied_bytes > 0 || !(plans->problem->flags & TWQ_GEMM_NO_SCRATCH);
    plan->own_bytes = stages_table ? table_bytes(count, plan) + copied_bytes : 0;
    plan->microseconds = gemm_cuda_group_cost(plans->device, plans->problem, count, plan, copied_bytes);
    gemm_offer(plans, plan);
}

/* Whether the inputs' layout, which the products have in common, is one that wgmma takes. */
static bool suits_wgmma(const gemm_problem *problem) {
    return problem->a.element_bytes == 2 ||
           (gemm_cuda_along_k(problem, &problem->a) && gemm_cuda_along_k(problem, &problem->b));
}

void gemm_cuda_list_group(const twq_device *device, const gemm_problem *problems, size_t count,
                          gemm_plans *plans) {
    uint32_t counted_alignment = 0;
    uint64_t copied_bytes = 0;
    for (size_t index = 0; index < gemm_cuda_variant_count; index++) {
        const gemm_cuda_variant *variant = &gemm_cuda_variants[index];
        if (gemm_cuda_uses_maps(variant) || !gemm_cuda_is_available(device, problems, variant) ||
            !tiles_fit(problems, count, variant)) {
            continue;
        }
        gemm_plan plan = gemm_cuda_plain_plan(problems, variant);
        if (!gemm_cuda_is_wgmma(variant) || suits_wgmma(problems)) {
            offer(plans, count, &plan, 0);
        }
        if (variant->family == GEMM_CUDA_FMA) {
            continue;
        }
        plan.pack_a = plan.pack_b = true;
        plan.alignment = gemm_cuda_is_wgmma(variant) ? COPY_ALIGNMENT : GEMM_VECTOR_BYTES;
        if (plan.alignment != counted_alignment) {
            counted_alignment = plan.alignment;
            copied_bytes = repacked_bytes(problems, count, &plan);
        }
        if (copied_bytes > 0) {
            offer(plans, count, &plan, copied_bytes);
        }
    }
}

/* A group's tables while they are written. */
typedef struct group_tables {
    cuda_product *products;
    cuda_repack *jobs;
    uint32_t job_count, repack_groups, tiles;
    twq_range unused; /* of scratch memory */
} group_tables;

/* The input as the kernel will find it, with a job added if that is a copy. */
static gemm_matrix place_input(group_tables *tables, const gemm_problem *problem, const gemm_matrix *input,
                               const gemm_plan *plan) {
    gemm_matrix copy = copy_of(problem, input, plan);
    if (copy.range.size == 0) {
        return *input;
    }
    copy.range = (twq_range){tables->unused.buffer, tables->unused.offset, copy.range.size};
    tables->unused.offset += copy.range.size;
    tables->jobs[tables->job_count++] = gemm_cuda_repack_job(input, &copy, UNBATCHED, &tables->repack_groups);
    return copy;
}

/* No two products have one output, so the order is the same on every run. */
static int deepest_first(const void *left, const void *right) {
    const cuda_product *first = left;
    const cuda_product *second = right;
    if (first->k != second->k) {
        return first->k > second->k ? -1 : 1;
    }
    return (first->out.address > second->out.address) - (first->out.address < second->out.address);
}

/* The longest tiles go first, so that the short ones even out the SMs at the end. */
static void write_tables(group_tables *tables, const gemm_problem *problems, size_t count,
                         const gemm_plan *plan) {
    for (size_t index = 0; index < count; index++) {
        gemm_problem placed = problems[index];
        placed.a = place_input(tables, &problems[index], &problems[index].a, plan);
        placed.b = place_input(tables, &problems[index], &problems[index].b, plan);
        tables->products[index] = gemm_cuda_product(&placed);
    }
    qsort(tables->products, count, sizeof(cuda_product), deepest_first);
    for (cuda_product *product = tables->products; product < tables->products + count; product++) {
        product->first_group = tables->tiles;
        tables->tiles +=
            (uint32_t)(divide_up(product->m, plan->tile.m) * divide_up(product->n, plan->tile.n));
    }
}

/* With a kernel, since a copy between launches would keep them from overlapping. */
static twq_status copy_tables(operation *work, twq_range from, twq_range to) {
    gemm_matrix source = {.range = from,
                          .element_bytes = 1,
                          .rows = from.size / CUDA_REPACK_ROW_BYTES,
                          .columns = CUDA_REPACK_ROW_BYTES,
                          .leading = CUDA_REPACK_ROW_BYTES};
    gemm_matrix copy = source;
    copy.range = to;
    uint32_t groups = 0;
    cuda_repack_launch launch = {.pair = {gemm_cuda_repack_job(&source, &copy, UNBATCHED, &groups)},
                                 .count = 1};
    return gemm_cuda_run_repack(work, &launch, groups);
}

twq_status gemm_cuda_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                 const gemm_plan *plan, twq_range scratch) {
    uint64_t size = table_bytes(count, plan);
    cuda_product *products = arena_allocate(&work->memory, 1, size);
    if (!products) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    group_tables tables = {products, (cuda_repack *)(products + count),
                           .unused = {scratch.buffer, scratch.offset + size, 0}};
    write_tables(&tables, problems, count, plan);
    twq_range uploaded;
    TRY(operation_upload(work, products, size, &uploaded));
    if (scratch.size > 0) {
        TRY(copy_tables(work, uploaded, scratch));
    }
    uint64_t table = range_address(scratch.size > 0 ? scratch : uploaded);
    cuda_repack_launch repack = {.table = table + count * sizeof(cuda_product), .count = tables.job_count};
    TRY(gemm_cuda_run_repack(work, &repack, tables.repack_groups));

    cuda_wgmma_launch launch = {.gemm = gemm_cuda_launch(queue_device(work->queue), problems, plan)};
    launch.gemm.table = table;
    launch.gemm.table_count = (uint32_t)count;
    launch.gemm.tile_count = tables.tiles;
    if (plan->pack_a && plan->packs_along_k) {
        launch.gemm.a_along_k = launch.gemm.b_along_k = true;
    }
    return gemm_cuda_multiply(work, plan, &launch);
}
