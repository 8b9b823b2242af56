/* Grouped GEMM. One launch repacks the inputs that need it, and one multiplies all the products. Each finds
 * its work in a table.
 *
 * The host writes the tables to upload memory. Every workgroup searches them, which is slow across the bus,
 * so they are first copied to scratch memory if the caller allows any. Scratch memory then holds:
 *
 *     | table of products | table of repacking jobs | repacked inputs |
 */
#include <stdlib.h>

#include "cuda/gemm/cost.h"
#include "cuda/gemm/kernels.h"
#include "cuda/gemm/planner.h"

static const uint64_t UNBATCHED[GEMM_LEVELS] = {1, 1};

/* The size of both tables, in whole rows of the repacking kernel, which is what copies them. */
static uint64_t table_bytes(size_t count, const gemm_plan *plan) {
    uint64_t jobs = gemm_repacks(plan) ? 2 * count : 0;
    return round_up(count * sizeof(cuda_product) + jobs * sizeof(cuda_repack), CUDA_REPACK_ROW_BYTES);
}

/* The repacked copy that the plan makes of an input, with no buffer yet. It is unused if the
 * plan makes none. */
static gemm_matrix repacked_copy(const gemm_problem *problem, const gemm_matrix *input,
                                 const gemm_plan *plan) {
    if (gemm_repacks(plan) &&
        (gemm_row_alignment(input) < plan->alignment || gemm_cuda_must_transpose(problem, input))) {
        return gemm_repacked_input(problem, input, plan, UNBATCHED);
    }
    return (gemm_matrix){0};
}

static uint64_t count_repacked_bytes(const gemm_problem *problems, size_t count, const gemm_plan *plan) {
    uint64_t total = 0;
    for (const gemm_problem *problem = problems; problem < problems + count; problem++) {
        total += repacked_copy(problem, &problem->a, plan).range.size;
        total += repacked_copy(problem, &problem->b, plan).range.size;
        total = min_u64(total, INT64_MAX); /* so that the sum cannot wrap around */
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

static void offer(plan_list *plans, const gemm_problem *problems, size_t count, gemm_plan *plan,
                  uint64_t repacked_bytes) {
    bool uses_scratch = repacked_bytes > 0 || gemm_allows_scratch(problems);
    plan->common.scratch_bytes = uses_scratch ? table_bytes(count, plan) + repacked_bytes : 0;
    plan->common.microseconds = gemm_cuda_group_cost(plans->device, problems, count, plan, repacked_bytes);
    gemm_offer_for_group(plans, problems, plan);
}

/* Whether wgmma can take the inputs without a transpose. All products of a group have the same layout. */
static bool layout_suits_wgmma(const gemm_problem *problem) {
    return !gemm_cuda_needs_rows_along_k(problem->a.type) ||
           (gemm_rows_run_along_k(problem, &problem->a) && gemm_rows_run_along_k(problem, &problem->b));
}

/* The TMA kernels have room for the tensor maps of only one product. */
static bool reads_tables(const gemm_cuda_variant *variant) {
    return !gemm_cuda_is_gemv(variant) &&
           (!gemm_cuda_is_wgmma(variant) || variant->family == GEMM_CUDA_WGMMA_COPY);
}

void gemm_cuda_list_group(plan_list *plans, const gemm_problem *problems, size_t count) {
    uint32_t architecture = cubin_architecture(plans->device);
    /* Counting visits every product, so the count is kept for as long as the alignment stays the same. */
    uint32_t counted_alignment = 0;
    uint64_t repacked_bytes = 0;
    for (size_t index = 0; index < gemm_cuda_variant_count; index++) {
        const gemm_cuda_variant *variant = &gemm_cuda_variants[index];
        if (!reads_tables(variant) ||
            !gemm_cuda_is_available(plans->device, architecture, problems, variant) ||
            !tiles_fit(problems, count, variant)) {
            continue;
        }
        gemm_plan plan = gemm_cuda_plain_plan(problems, variant);
        if (!gemm_cuda_is_wgmma(variant) || layout_suits_wgmma(problems)) {
            offer(plans, problems, count, &plan, 0);
        }
        if (variant->family != GEMM_CUDA_MMA && variant->family != GEMM_CUDA_WGMMA_COPY) {
            continue;
        }
        plan.repack_a = true;
        plan.repack_b = true;
        plan.alignment =
            gemm_cuda_is_wgmma(variant) ? gemm_cuda_tuned.group_copy_alignment : GEMM_VECTOR_BYTES;
        if (plan.alignment != counted_alignment) {
            counted_alignment = plan.alignment;
            repacked_bytes = count_repacked_bytes(problems, count, &plan);
        }
        if (repacked_bytes > 0) {
            offer(plans, problems, count, &plan, repacked_bytes);
        }
    }
}

/* A group's tables while the host writes them. */
typedef struct group_tables {
    cuda_product *products;
    cuda_repack *jobs;
    uint32_t job_count;
    uint32_t repack_groups;
    uint32_t tile_count;
    twq_range free_scratch; /* starts where the next repacked input goes */
} group_tables;

/* Returns the input as the multiplying kernel will find it. If that is a copy, adds the job that makes it. */
static gemm_matrix place_input(group_tables *tables, const gemm_problem *problem, const gemm_matrix *input,
                               const gemm_plan *plan) {
    gemm_matrix copy = repacked_copy(problem, input, plan);
    if (!gemm_is_used(&copy)) {
        return *input;
    }
    copy.range = (twq_range){tables->free_scratch.buffer, tables->free_scratch.offset, copy.range.size};
    tables->free_scratch.offset += copy.range.size;
    tables->jobs[tables->job_count++] = gemm_cuda_repack_job(input, &copy, UNBATCHED, &tables->repack_groups);
    return copy;
}

/* Orders products by falling k. Ties go by the outputs' addresses, which all differ, so the
 * order is fixed. */
static int deepest_first(const void *left, const void *right) {
    const cuda_product *first = left;
    const cuda_product *second = right;
    if (first->k != second->k) {
        return compare_u64(second->k, first->k);
    }
    return compare_u64(first->out.address, second->out.address);
}

/* The tiles that take longest come first, so that the short ones even out the SMs' loads at the end. */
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
        product->first_index = tables->tile_count;
        uint64_t tiles = divide_up(product->m, plan->tile.m) * divide_up(product->n, plan->tile.n);
        tables->tile_count += (uint32_t)tiles;
    }
}

/* Copies with the repacking kernel, since a copy step between two launches would keep
 * them from overlapping. */
static twq_status copy_tables(operation *work, twq_range from, twq_range to) {
    gemm_matrix source = {
        .range = from,
        .element_bytes = 1,
        .rows = from.size / CUDA_REPACK_ROW_BYTES,
        .columns = CUDA_REPACK_ROW_BYTES,
        .leading = CUDA_REPACK_ROW_BYTES,
    };
    gemm_matrix copy = source;
    copy.range = to;
    uint32_t groups = 0;
    cuda_repack_launch params = {.count = 1};
    params.jobs[0] = gemm_cuda_repack_job(&source, &copy, UNBATCHED, &groups);
    return gemm_cuda_launch_repack(work, &params, groups);
}

twq_status gemm_cuda_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                 const gemm_plan *plan, twq_range scratch) {
    uint64_t size = table_bytes(count, plan);
    cuda_product *products = arena_allocate(&work->memory, 1, size);
    if (!products) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    group_tables tables = {
        .products = products,
        .jobs = (cuda_repack *)(products + count),
        .free_scratch = {scratch.buffer, scratch.offset + size, 0},
    };
    write_tables(&tables, problems, count, plan);
    twq_range uploaded;
    TRY(operation_upload(work, products, size, &uploaded));
    if (scratch.size > 0) {
        TRY(copy_tables(work, uploaded, scratch));
    }
    uint64_t address = range_address(scratch.size > 0 ? scratch : uploaded);
    cuda_repack_launch repack = {.table = address + count * sizeof(cuda_product), .count = tables.job_count};
    TRY(gemm_cuda_launch_repack(work, &repack, tables.repack_groups));

    cuda_wgmma_launch params = {.gemm = gemm_cuda_params(queue_device(work->queue), problems, plan)};
    params.gemm.table = address;
    params.gemm.table_count = (uint32_t)count;
    params.gemm.end_tile = tables.tile_count;
    if (gemm_repacks(plan) && plan->repacks_along_k) {
        params.gemm.a_along_k = true;
        params.gemm.b_along_k = true;
    }
    return gemm_cuda_launch_multiply(work, problems, plan, products[0].k, &params);
}
