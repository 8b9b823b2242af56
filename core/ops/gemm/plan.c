/* What both backends' planners share: split sizing, repacking, the layout of scratch memory, and passes. */
#include "ops/gemm/plan.h"

#define MAX_SCRATCH_BYTES (512 * MIB)

enum {
    SCRATCH_MEMORY_SHARE = 16, /* scratch takes at most one part in this many of the device's memory */
    MAX_SPLITS = 256,
};

uint64_t gemm_scratch_bound(const twq_device *device) {
    uint64_t share = device->info.device_local_bytes / SCRATCH_MEMORY_SHARE;
    return min_u64(min_u64(MAX_SCRATCH_BYTES, share), device->info.max_buffer_bytes);
}

uint32_t gemm_split_count(const gemm_problem *problem, twq_shape tile, uint64_t slots, uint64_t min_steps) {
    uint64_t steps = divide_up(problem->k, tile.k);
    uint64_t splits = min_u64(min_u64(slots / gemm_tile_count(problem, tile), steps / min_steps), MAX_SPLITS);
    return splits > 1 ? (uint32_t)divide_up(steps, divide_up(steps, splits)) : 1;
}

bool gemm_is_aligned(const gemm_matrix *matrix, uint64_t alignment) {
    if (matrix->range.size == 0) {
        return true;
    }
    uint64_t start = matrix->range.offset + (matrix->range.buffer ? matrix->range.buffer->report.address : 0);
    uint64_t steps = matrix->leading | matrix->strides[0] | matrix->strides[1];
    return ((start | steps * matrix->element_bytes) & (alignment - 1)) == 0;
}

uint64_t gemm_span(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]) {
    if (matrix->range.size == 0) {
        return 0;
    }
    uint64_t last_batch = (batches[0] - 1) * matrix->strides[0] + (batches[1] - 1) * matrix->strides[1];
    return (last_batch + (matrix->rows - 1) * matrix->leading + matrix->columns) * matrix->element_bytes;
}

void gemm_pack_unaligned(const gemm_problem *problem, gemm_plan *plan) {
    plan->pack_a = !gemm_is_aligned(&problem->a, GEMM_VECTOR_BYTES);
    plan->pack_b = !gemm_is_aligned(&problem->b, GEMM_VECTOR_BYTES);
}

/* Stops at a size that is past every bound, yet can still be added to others. */
static uint64_t multiply_capped(uint64_t a, uint64_t b) {
    const uint64_t cap = UINT64_C(1) << 56;
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? cap : min_u64(product, cap);
}

gemm_matrix gemm_packed(const gemm_matrix *matrix, const uint64_t batches[GEMM_LEVELS]) {
    gemm_matrix packed = *matrix;
    uint64_t row_bytes = round_up(matrix->columns * matrix->element_bytes, GEMM_PACKED_ROW_BYTES);
    packed.leading = row_bytes >> __builtin_ctz(matrix->element_bytes);
    uint64_t elements = multiply_capped(packed.rows, packed.leading);
    for (int level = 0; level < GEMM_LEVELS; level++) {
        bool distinct = matrix->strides[level] != 0 && batches[level] > 1;
        packed.strides[level] = distinct ? elements : 0;
        elements = multiply_capped(elements, distinct ? batches[level] : 1);
    }
    packed.range = (twq_range){.size = elements * matrix->element_bytes};
    return packed;
}

gemm_matrix gemm_packed_input(const gemm_problem *problem, const gemm_matrix *input, const gemm_plan *plan,
                              const uint64_t batches[GEMM_LEVELS]) {
    gemm_matrix copy = *input;
    if (plan->packs_along_k && input->transposed != (input == &problem->b)) {
        copy.transposed = !input->transposed;
        copy.rows = input->columns;
        copy.columns = input->rows;
    }
    return gemm_packed(&copy, batches);
}

/* The sums of one split. */
static gemm_matrix partial_sums(const gemm_problem *problem, const uint64_t batches[GEMM_LEVELS]) {
    gemm_matrix sums = problem->out;
    sums.type = problem->sum_type;
    sums.element_bytes = sizeof(float);
    return gemm_packed(&sums, batches);
}

/* The bytes of each part of scratch memory. */
typedef struct scratch_layout {
    uint64_t a, b, partials;
} scratch_layout;

static scratch_layout lay_out(const gemm_problem *problem, const gemm_plan *plan,
                              const uint64_t batches[GEMM_LEVELS]) {
    scratch_layout layout = {0};
    if (plan->pack_a) {
        layout.a = round_up(gemm_packed_input(problem, &problem->a, plan, batches).range.size,
                            GEMM_SCRATCH_ALIGNMENT);
    }
    if (plan->pack_b) {
        layout.b = round_up(gemm_packed_input(problem, &problem->b, plan, batches).range.size,
                            GEMM_SCRATCH_ALIGNMENT);
    }
    if (plan->split_k > 1) {
        uint64_t size = multiply_capped(partial_sums(problem, batches).range.size, plan->split_k);
        layout.partials = round_up(size, GEMM_SCRATCH_ALIGNMENT);
    }
    return layout;
}

double gemm_extra_traffic(const gemm_problem *problem, const gemm_plan *plan) {
    scratch_layout layout = lay_out(problem, plan, problem->batches);
    return 2 * (double)(layout.a + layout.b + layout.partials);
}

static uint64_t widest_span(const gemm_problem *problem, const uint64_t batches[GEMM_LEVELS]) {
    uint64_t inputs = max_u64(gemm_span(&problem->a, batches), gemm_span(&problem->b, batches));
    uint64_t addends = max_u64(gemm_span(&problem->c, batches), gemm_span(&problem->bias, batches));
    return max_u64(max_u64(inputs, addends), gemm_span(&problem->out, batches));
}

/* Sets the plan's scratch bytes for its pass, and says whether the pass is within every bound. */
static bool pass_fits(gemm_plans *plans, gemm_plan *plan) {
    scratch_layout layout = lay_out(plans->problem, plan, plan->pass);
    uint64_t shared = layout.a + layout.b + layout.partials;
    plan->scratch_bytes = shared + round_up(plan->own_bytes, GEMM_SCRATCH_ALIGNMENT);
    if (plan->scratch_bytes > 0 && plan->scratch_bytes > gemm_scratch_bound(plans->device)) {
        return false;
    }
    if (plan->max_products > 0 && plan->pass[0] * plan->pass[1] > plan->max_products) {
        return false;
    }
    if (plan->max_span > 0 && max_u64(shared, widest_span(plans->problem, plan->pass)) > plan->max_span) {
        gemm_note_limit(plans, plan->max_span, "bytes from a matrix's first element to its last");
        return false;
    }
    return true;
}

/* Halves the pass, outer level first, until it fits. */
static bool fit_pass(gemm_plans *plans, gemm_plan *plan) {
    plan->pass[0] = plans->problem->batches[0];
    plan->pass[1] = plans->problem->batches[1];
    while (!pass_fits(plans, plan)) {
        int level = plan->pass[1] > 1 ? 1 : 0;
        if (plan->pass[level] == 1) {
            return false;
        }
        plan->pass[level] = divide_up(plan->pass[level], 2);
    }
    return true;
}

static void settle_split(const gemm_problem *problem, gemm_plan *plan) {
    if (plan->split_k > 1 && problem->k > 0) {
        plan->split_depth = round_up(divide_up(problem->k, plan->split_k), plan->tile.k);
        plan->split_k = (uint32_t)divide_up(problem->k, plan->split_depth);
    } else {
        plan->split_depth = round_up(problem->k, plan->tile.k);
        plan->split_k = 1;
    }
}

void gemm_offer(gemm_plans *plans, const gemm_plan *plan) {
    const gemm_problem *problem = plans->problem;
    if (!gemm_could_keep(plans, plan->microseconds) || !gemm_allows(problem, plan->units, plan->portable) ||
        plans->count == GEMM_MAX_PLANS) {
        return;
    }
    gemm_plan *kept = &plans->items[plans->count];
    *kept = *plan;
    settle_split(problem, kept);
    kept->scratch_bytes = kept->own_bytes;
    bool fits = plans->grouped ? kept->own_bytes <= gemm_scratch_bound(plans->device) : fit_pass(plans, kept);
    if (fits && !((problem->flags & TWQ_GEMM_NO_SCRATCH) && kept->scratch_bytes > 0)) {
        plans->count++;
    }
}

/* Narrows a matrix to the batches of a pass. */
static void narrow(gemm_matrix *matrix, const uint64_t first[GEMM_LEVELS],
                   const uint64_t batches[GEMM_LEVELS]) {
    if (matrix->range.size == 0) {
        return;
    }
    for (int level = 0; level < GEMM_LEVELS; level++) {
        matrix->range.offset += first[level] * matrix->strides[level] * matrix->element_bytes;
        matrix->strides[level] = batches[level] > 1 ? matrix->strides[level] : 0;
    }
    matrix->range.size = gemm_span(matrix, batches);
}

/* Takes the next `size` bytes of scratch memory. */
static twq_range carve(twq_range *scratch, uint64_t size) {
    twq_range part = {scratch->buffer, scratch->offset, size};
    scratch->offset += round_up(size, GEMM_SCRATCH_ALIGNMENT);
    return part;
}

static void move_to_scratch(const gemm_problem *part, gemm_matrix *matrix, const gemm_plan *plan,
                            twq_range *scratch) {
    *matrix = gemm_packed_input(part, matrix, plan, part->batches);
    matrix->range = carve(scratch, matrix->range.size);
}

void gemm_make_pass(const gemm_problem *problem, const gemm_plan *plan, const uint64_t first[GEMM_LEVELS],
                    twq_range scratch, gemm_pass *pass) {
    *pass = (gemm_pass){.problem = *problem};
    gemm_problem *part = &pass->problem;
    for (int level = 0; level < GEMM_LEVELS; level++) {
        part->batches[level] = min_u64(plan->pass[level], problem->batches[level] - first[level]);
    }
    gemm_matrix *matrices[] = {&part->a, &part->b, &part->c, &part->out, &part->bias};
    for (size_t index = 0; index < COUNT_OF(matrices); index++) {
        narrow(matrices[index], first, part->batches);
    }
    pass->unpacked_a = part->a;
    pass->unpacked_b = part->b;

    /* First, so that it stays in one place when the last pass is smaller. */
    pass->own = carve(&scratch, plan->own_bytes);
    if (plan->pack_a) {
        move_to_scratch(part, &part->a, plan, &scratch);
    }
    if (plan->pack_b) {
        move_to_scratch(part, &part->b, plan, &scratch);
    }
    if (plan->split_k > 1) {
        pass->partials = partial_sums(part, part->batches);
        pass->split_stride = pass->partials.range.size / sizeof(float);
        pass->partials.range = carve(&scratch, pass->partials.range.size * plan->split_k);
    }
}
