/* Lists the plans for a problem or a group: each shader that fits the device, with the inputs as they are or
 * repacked, and with k whole or split. */
#include "ops/common/scratch.h"
#include "shaders/common/registers.h"
#include "shaders/gemm/cost.h"
#include "shaders/gemm/kernels.h"
#include "shaders/gemm/planner.h"

/* Older versions of lavapipe silently end an invocation's loops after 65,535 iterations in all. So on a CPU,
 * a workgroup takes at most this many steps of k. In f64.comp, each element of k is an iteration too. */
enum { CPU_MAX_STEPS = 16384, CPU_MAX_F64_DEPTH = 32768 };

/* gemv.comp is listed only for the rows that its tile holds. With quantized weights, the variant of this
 * height takes any number. */
enum { TALLEST_GEMV = 8 };

/* What is worked out once for all the variants. */
typedef struct problem_facts {
    const twq_device *device;
    const gemm_problem *problem; /* for a group, its first product */
    const twq_matrix_shape *fragment;
    uint32_t alignment;                 /* of the rows of all inputs: 16, 8, or 1 for anything less */
    bool has_addresses;                 /* every buffer has a device address */
    const gemm_shader_listing *listing; /* NULL for GEMM's own plans */
} problem_facts;

/* The shaders are built for three alignments only. */
static uint32_t shader_alignment(uint64_t alignment) {
    return alignment >= GEMM_VECTOR_BYTES / 2 ? (uint32_t)alignment : 1;
}

static problem_facts gather_facts(const twq_device *device, const gemm_problem *problems, size_t count) {
    uint64_t alignment = GEMM_VECTOR_BYTES;
    bool addressed = true;
    for (const gemm_problem *problem = problems; problem < problems + count; problem++) {
        alignment =
            min_u64(alignment, min_u64(gemm_row_alignment(&problem->a), gemm_row_alignment(&problem->b)));
        addressed = addressed && gemm_has_addresses(problem);
    }
    return (problem_facts){
        .device = device,
        .problem = problems,
        .fragment = gemm_shader_fragment(device, problems),
        .alignment = shader_alignment(alignment),
        .has_addresses = addressed,
    };
}

static twq_units units_of(const gemm_shader_variant *variant) {
    return gemm_shader_uses_matrix_units(variant) ? TWQ_UNITS_MATRIX : TWQ_UNITS_ORDINARY;
}

/* What a variant's estimates start from. A kernel that does not suit the device's registers is still listed,
 * so that it can be forced or tuned. */
static double handicap(const twq_device *device, const gemm_shader_variant *variant, bool would_spill) {
    bool needless = variant->use == FOR_FEW_REGISTERS && !shader_has_register_budget(device);
    return needless || would_spill ? PLAN_LAST_RESORT_MICROSECONDS : 0;
}

static inline bool suits_problem(const gemm_problem *problem, const gemm_shader_variant *variant) {
    if (gemm_shader_is_f64(variant) != (problem->a.type == TWQ_TYPE_F64)) {
        return false;
    }
    return variant->family != GEMM_SHADER_GEMV || problem->m <= variant->part_m ||
           (gemm_is_quantized(problem) && variant->part_m == TALLEST_GEMV);
}

/* Whether the variant is meant for this kind of problem and device, and its handicap alone does not make it
 * lose. */
static inline bool is_candidate(const plan_list *plans, const gemm_problem *problem,
                                const gemm_shader_variant *variant) {
    return suits_problem(problem, variant) &&
           (plans->device->info.type != TWQ_DEVICE_CPU || variant->use == FOR_ALL) &&
           plan_list_wants(plans, handicap(plans->device, variant, false));
}

/* Whether the device can run the variant on rows with this alignment, and the caller's options allow it. */
static bool is_usable(const problem_facts *facts, const gemm_shader_variant *variant, uint32_t alignment) {
    if (!gemm_allows(facts->problem, units_of(variant), variant->family != GEMM_SHADER_NV2) ||
        !gemm_shader_is_available(facts->device, variant->family, facts->problem->a.type)) {
        return false;
    }
    switch (variant->family) {
    case GEMM_SHADER_KHR:
    case GEMM_SHADER_LEAN_KHR:
        return facts->has_addresses && facts->fragment;
    case GEMM_SHADER_NV2:
        return facts->has_addresses && facts->fragment && alignment == GEMM_VECTOR_BYTES &&
               !facts->problem->epilogue.function;
    case GEMM_SHADER_TILED:
    case GEMM_SHADER_LEAN_TILED:
    case GEMM_SHADER_DOT:
    case GEMM_SHADER_GEMV:
    case GEMM_SHADER_F64:
        return facts->has_addresses;
    case GEMM_SHADER_F64_BOUND:
    case GEMM_SHADER_F64_EMULATED:
        return true;
    case GEMM_SHADER_BOUND:
    case GEMM_SHADER_LEAN_BOUND:
        /* These load and store whole words, whatever the type. */
        return !facts->device->backend->capabilities.allocates_exact_sizes;
    }
    return false;
}

/* The alignment that a variant is built for, if the inputs stay where they are. Where a shader treats two
 * alignments alike, they get one kernel. */
static uint32_t alignment_for(const problem_facts *facts, const gemm_shader_variant *variant) {
    const gemm_problem *problem = facts->problem;
    if (variant->family == GEMM_SHADER_GEMV) {
        uint32_t alignment = problem->a.transposed ? gemm_row_alignment(&problem->b) : facts->alignment;
        return alignment == GEMM_VECTOR_BYTES ? alignment : 1;
    }
    return gemm_shader_is_f64(variant) ? sizeof(double) : facts->alignment;
}

/* Makes a plan that neither repacks nor splits, and whose estimate is only its handicap. `weight_bits` is not
 * 0 if the kernel is to widen quantized weights itself. Returns false if the variant is not usable, or does
 * not fit the device. */
static bool begin_plan(const problem_facts *facts, const gemm_shader_variant *variant, uint32_t alignment,
                       uint32_t weight_bits, gemm_plan *plan) {
    gemm_shader_geometry geometry = {
        .variant = variant,
        .fragment = gemm_shader_uses_matrix_units(variant) ? facts->fragment : NULL,
        .alignment = alignment,
        .weight_bits = weight_bits,
    };
    if (!is_usable(facts, variant, alignment) ||
        !gemm_shader_size(facts->device, facts->problem, &geometry)) {
        return false;
    }
    *plan = (gemm_plan){
        .common.name = variant->name,
        .common.microseconds = handicap(facts->device, variant, geometry.would_spill),
        .variant = variant,
        .units = units_of(variant),
        .tile = geometry.tile,
        .alignment = alignment,
        .split_k = 1,
        /* These need the spare words of params.h. */
        .one_level = gemm_is_quantized(facts->problem) || gemm_shader_is_f64(variant) ||
                     facts->problem->epilogue.function,
    };
    return true;
}

static bool step_offsets_fit(const gemm_matrix *input, uint64_t step_rows) {
    return input->range.size <= GEMM_SHADER_MAX_OFFSET ||
           (min_u64(input->rows, step_rows) - 1) * input->leading * input->element_bytes <=
               GEMM_SHADER_MAX_OFFSET;
}

/* Whether the shaders' 32-bit offsets and leading dimensions suffice. If not, it notes the limit. */
static bool offsets_fit(plan_list *plans, const gemm_problem *problem, twq_shape tile) {
    if (!step_offsets_fit(&problem->a, problem->a.transposed ? tile.k : tile.m) ||
        !step_offsets_fit(&problem->b, problem->b.transposed ? tile.n : tile.k)) {
        plan_list_note_limit(plans, GEMM_SHADER_MAX_OFFSET, "bytes between the rows of an input's tile");
        return false;
    }
    if ((problem->a.leading | problem->b.leading | problem->c.leading | problem->out.leading) > UINT32_MAX) {
        plan_list_note_limit(plans, UINT32_MAX, "elements in a leading dimension");
        return false;
    }
    return true;
}

/* The most of k that one workgroup can sum. */
static uint64_t max_depth(const twq_device *device, const gemm_plan *plan) {
    if (device->info.type != TWQ_DEVICE_CPU) {
        return GEMM_MAX_DIMENSION;
    }
    return gemm_shader_is_f64(plan->variant) ? CPU_MAX_F64_DEPTH : CPU_MAX_STEPS * plan->tile.k;
}

/* The most products that one pass can take. */
static uint64_t max_products(const twq_device_info *info, const gemm_problem *problem,
                             const gemm_plan *plan) {
    /* A task's batch strides have 32 bits. With a wider one, each product is a pass of its own. */
    for (gemm_operand operand = 0; operand <= GEMM_OPERAND_OUT; operand++) {
        const uint64_t *strides = gemm_operand_matrix(problem, operand)->strides;
        if ((strides[0] | strides[1]) > UINT32_MAX) {
            return 1;
        }
    }
    /* A pass must fit in one submission. The grid's y counts its products, and so do 16 bits of the task. */
    uint64_t submission_tiles = max_submission_flops(info) / gemm_shader_tile_flops(plan, problem->k);
    uint64_t submission_products = max_u64(submission_tiles / gemm_product_tiles(problem, plan->tile), 1);
    return min_u64(min_u64(info->max_groups.y, UINT16_MAX), submission_products);
}

/* The most bytes of one matrix that a pass can reach, or 0 if there is no limit. */
static uint64_t max_span(const twq_device_info *info, const gemm_shader_variant *variant) {
    switch (variant->family) {
    case GEMM_SHADER_KHR:
    case GEMM_SHADER_LEAN_KHR:
    case GEMM_SHADER_TILED:
    case GEMM_SHADER_LEAN_TILED:
    case GEMM_SHADER_DOT:
    case GEMM_SHADER_GEMV:
    case GEMM_SHADER_F64:
        return 0;
    case GEMM_SHADER_NV2:
        return INT32_MAX;
    case GEMM_SHADER_BOUND:
    case GEMM_SHADER_LEAN_BOUND:
    case GEMM_SHADER_F64_BOUND:
    case GEMM_SHADER_F64_EMULATED:
        return gemm_shader_bound_span(info);
    }
    return 0;
}

/* The number of splits with which the tiles just fill the device, none of them empty or very short. It is 1
 * if the tiles fill it already. */
static uint64_t splits_that_fill(const problem_facts *facts, const gemm_plan *plan) {
    const gemm_shader_variant *variant = plan->variant;
    uint64_t wave_tiles = shader_sm_count(facts->device) * variant->resident;
    uint64_t tiles = gemm_product_tiles(facts->problem, plan->tile) * gemm_product_count(facts->problem);
    uint64_t steps = divide_up(facts->problem->k, plan->tile.k);
    uint64_t least_steps = variant->family == GEMM_SHADER_GEMV ? 1 : gemm_shader_tuned.min_split_steps;
    uint64_t most = min_u64(steps / least_steps, GEMM_MAX_SPLITS);
    uint64_t splits = min_u64(wave_tiles / tiles, most);
    return splits > 1 ? divide_up(steps, divide_up(steps, splits)) : 1;
}

/* What a variant's estimates are multiplied by, so that few rows go to gemv.comp and many do not. */
static double slowdown(const gemm_problem *problem, const gemm_shader_variant *variant) {
    bool is_meant = (problem->m <= TALLEST_GEMV) == (variant->family == GEMM_SHADER_GEMV);
    return is_meant ? 1 : gemm_shader_tuned.wrong_height_slowdown;
}

static void offer(plan_list *plans, const problem_facts *facts, gemm_plan *plan) {
    uint64_t depth_limit = max_depth(facts->device, plan);
    if (divide_up(facts->problem->k, plan->split_k) > depth_limit) {
        plan_list_note_limit(plans, depth_limit, "of k without scratch memory to split it");
        return;
    }
    double factor = slowdown(facts->problem, plan->variant);
    double start = plan->common.microseconds;
    plan->common.microseconds += factor * gemm_shader_cost(facts->device, facts->problem, plan);
    if (plan_list_wants(plans, plan->common.microseconds)) {
        if (gemm_repacks(plan) || gemm_splits(plan)) {
            plan->common.microseconds +=
                factor * gemm_shader_scratch_cost(facts->device, facts->problem, plan);
        }
        if (facts->listing) {
            facts->listing->offer(plans, facts->listing, plan);
        } else {
            gemm_offer(plans, facts->problem, plan);
        }
    }
    plan->common.microseconds = start;
}

static void offer_whole_and_split(plan_list *plans, const problem_facts *facts, gemm_plan *plan) {
    const gemm_problem *problem = facts->problem;
    if (!offsets_fit(plans, problem, plan->tile)) {
        return;
    }
    plan->max_products = max_products(&facts->device->info, problem, plan);
    plan->max_span = max_span(&facts->device->info, plan->variant);
    offer(plans, facts, plan);
    if (!plan_list_wants(plans, gemm_shader_least_split_cost(plan->variant))) {
        return;
    }
    uint64_t splits_needed = divide_up(problem->k, max_depth(facts->device, plan));
    plan->split_k = (uint32_t)max_u64(splits_that_fill(facts, plan), splits_needed);
    if (gemm_splits(plan)) {
        offer(plans, facts, plan);
    }
}

/* Offers a variant on copies of the inputs: weights that are widened, and rows that are aligned. */
static void offer_repacked(plan_list *plans, const problem_facts *facts, const gemm_shader_variant *variant,
                           double least) {
    const gemm_problem *problem = facts->problem;
    bool aligns = !gemm_shader_is_bound(variant); /* repack.comp needs addresses */
    bool repack_a = aligns && gemm_row_alignment(&problem->a) < GEMM_VECTOR_BYTES;
    bool repack_b = gemm_is_quantized(problem) || gemm_row_alignment(&problem->b) < GEMM_VECTOR_BYTES;
    gemm_plan plan;
    if (plan_list_wants(plans, least + (repack_a + repack_b) * gemm_shader_tuned.launch_microseconds) &&
        begin_plan(facts, variant, aligns ? GEMM_VECTOR_BYTES : facts->alignment, 0, &plan)) {
        plan.repack_a = repack_a;
        plan.repack_b = repack_b;
        offer_whole_and_split(plans, facts, &plan);
    }
}

/* Sizing a tile and pricing it are most of the cost of a call, so plans that cannot win are passed over. */
static void offer_variant(plan_list *plans, const problem_facts *facts, const gemm_shader_variant *variant) {
    double least =
        slowdown(facts->problem, variant) * gemm_shader_least_cost(facts->device, facts->problem, variant);
    uint32_t weight_bits = gemm_shader_weight_bits(facts->problem);
    bool must_repack = weight_bits > 0 && !gemm_shader_widens(variant);
    gemm_plan plan;
    if (!must_repack && plan_list_wants(plans, least) &&
        begin_plan(facts, variant, alignment_for(facts, variant), weight_bits, &plan)) {
        offer_whole_and_split(plans, facts, &plan);
    }
    if (must_repack || (variant->repacks && (weight_bits > 0 || facts->alignment < GEMM_VECTOR_BYTES))) {
        offer_repacked(plans, facts, variant, least);
    }
}

static void list(plan_list *plans, const gemm_problem *problem) {
    problem_facts facts = gather_facts(plans->device, problem, 1);
    if (gemm_is_quantized(problem) && !facts.has_addresses) {
        plan_list_note_limit(
            plans, gemm_allows_scratch(problem) ? scratch_limit(plans->device) : 0,
            "bytes of scratch memory, in which weights must be widened if a buffer has no address");
    }
    for (size_t index = 0; index < gemm_shader_variant_count; index++) {
        if (is_candidate(plans, problem, &gemm_shader_variants[index])) {
            offer_variant(plans, &facts, &gemm_shader_variants[index]);
        }
    }
}

void gemm_shader_list(plan_list *plans, const gemm_shader_listing *listing) {
    problem_facts facts = gather_facts(plans->device, listing->problem, 1);
    facts.alignment = shader_alignment(listing->alignment);
    facts.has_addresses = listing->has_addresses;
    facts.listing = listing;
    for (size_t index = 0; index < listing->variant_count; index++) {
        if (is_candidate(plans, listing->problem, &listing->variants[index])) {
            offer_variant(plans, &facts, &listing->variants[index]);
        }
    }
}

static void offer_for_group(plan_list *plans, const gemm_problem *problems, size_t count, gemm_plan *plan) {
    /* This runs for every product and variant, so it shifts instead of dividing. Tiles are powers of two. */
    int shift_m = __builtin_ctzll(plan->tile.m);
    int shift_n = __builtin_ctzll(plan->tile.n);
    gemm_shader_group_work work = {0};
    for (const gemm_problem *problem = problems; problem < problems + count; problem++) {
        if (!offsets_fit(plans, problem, plan->tile)) {
            return;
        }
        uint64_t tiles = (((problem->m - 1) >> shift_m) + 1) * (((problem->n - 1) >> shift_n) + 1);
        work.workgroups += tiles;
        work.total_depth += (double)tiles * (double)problem->k;
        work.max_depth = max_u64(work.max_depth, problem->k);
    }
    if (work.max_depth > max_depth(plans->device, plan) || work.workgroups > INT32_MAX) {
        return;
    }
    plan->common.microseconds += gemm_shader_group_cost(plans->device, problems, plan, &work);
    plan->common.scratch_bytes = gemm_allows_scratch(problems) ? gemm_shader_table_bytes(count) : 0;
    gemm_offer_for_group(plans, problems, plan);
}

static bool reads_tables(const gemm_shader_variant *variant) {
    return variant->family != GEMM_SHADER_NV2 && variant->family != GEMM_SHADER_GEMV &&
           !gemm_shader_is_f64(variant) && !gemm_shader_is_bound(variant);
}

static void list_group(plan_list *plans, const gemm_problem *problems, size_t count) {
    if (count == 1) {
        return; /* planned by itself, the product can also be repacked or split */
    }
    problem_facts facts = gather_facts(plans->device, problems, count);
    for (size_t index = 0; index < gemm_shader_variant_count; index++) {
        const gemm_shader_variant *variant = &gemm_shader_variants[index];
        gemm_plan plan;
        if (reads_tables(variant) && is_candidate(plans, problems, variant) &&
            begin_plan(&facts, variant, facts.alignment, 0, &plan)) {
            offer_for_group(plans, problems, count, &plan);
        }
    }
}

const gemm_planner gemm_shader_planner = {
    .list = list,
    .describe = gemm_shader_describe,
    .repack = gemm_shader_lower_repack,
    .multiply = gemm_shader_lower_multiply,
    .sum = gemm_shader_lower_sum,
    .list_group = list_group,
    .lower_group = gemm_shader_lower_group,
};
