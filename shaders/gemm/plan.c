/* The Vulkan planner: which shaders fit a problem, and what each would cost. */
#include "shaders/gemm/planner.h"

#define ADDRESS_FEATURES \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16)

/* clang-format off */
static const gemm_variant variants[] = {
    /* name          family      holders  cells     packs  on CPUs  resident  rate */
    {"khr_huge",     GEMM_KHR,    2,  4,  4, 4,  2, true,  false,   1,        1150},
    {"khr_large",    GEMM_KHR,    2,  2,  4, 4,  2, true,  true,    2,        735},
    {"khr_long",     GEMM_KHR,    2,  4,  4, 2,  4, false, false,   1,        900},
    {"khr_medium",   GEMM_KHR,    2,  2,  2, 2,  4, false, false,   2,        420},
    {"khr_deep",     GEMM_KHR,    2,  2,  2, 2,  8, false, false,   1,        480},
    {"khr_small",    GEMM_KHR,    2,  2,  1, 1,  8, false, true,    2,        205},
    {"khr_wide",     GEMM_KHR,    1,  4,  1, 1, 16, false, false,   1,        245},
    {"khr_tall",     GEMM_KHR,    4,  1,  1, 1, 16, false, false,   1,        245},
    {"nv2_large",    GEMM_NV2,    2,  4,  4, 2,  4, true,  false,   1,        680},
    {"tiled_large",  GEMM_TILED, 16, 16,  8, 8,  8, false, false,   2,        110},
    {"tiled_medium", GEMM_TILED,  8, 16,  8, 4, 16, false, true,    3,        80},
    {"tiled_wide",   GEMM_TILED,  4, 16,  4, 4, 32, false, true,    2,        45},
    {"bound",        GEMM_BOUND,  8, 16,  8, 4, 16, false, true,    3,        40},
};
/* clang-format on */

/* The cost model. Only the order of the estimates matters, so figures fitted on an H100 stand for all.
 * Its driver gives an SM 48 KiB of shared memory in all, which is why so few workgroups are resident. */
static const double CLOCKS_PER_MICROSECOND = 1750;
static const double LAUNCH_MICROSECONDS = 3;
static const double STEP_LATENCY_MICROSECONDS = 0.23; /* that other workgroups on the SM can hide */
static const double OUTPUTS_PER_MICROSECOND = 10e3;   /* that an SM finishes */
static const double BYTES_PER_MICROSECOND = 20e3;     /* an SM's share of the memory bandwidth */
static const double HALF_ALIGNED_SLOWDOWN = 1.25;
static const double UNALIGNED_SLOWDOWN = 1.7;

enum {
    ASSUMED_GPU_SMS = 32,
    ASSUMED_CPU_CORES = 8,
    MIN_SPLIT_STEPS = 4,
    /* Older lavapipe silently ends an invocation's loops after 65,535 iterations in all. */
    CPU_MAX_STEPS = 16384,
    TILE_ROW_SLACK_BYTES = 4096, /* more than a tile's row and its misalignment */
};

/* What is the same for every variant. */
typedef struct survey {
    const twq_device *device;
    const gemm_problem *problems;
    size_t count;
    const twq_matrix_shape *fragment;
    uint32_t alignment;
    bool addressed; /* the device and every buffer can use addresses */
    uint64_t sms;
} survey;

static bool has_addresses(const gemm_problem *problem) {
    const gemm_matrix *matrices[] = {&problem->a, &problem->b, &problem->c, &problem->out, &problem->bias};
    for (size_t index = 0; index < COUNT_OF(matrices); index++) {
        if (matrices[index]->range.size > 0 && range_address(matrices[index]->range) == 0) {
            return false;
        }
    }
    return true;
}

uint64_t gemm_vulkan_sm_count(const twq_device *device) {
    const twq_device_info *info = &device->info;
    if (info->sm_count.origin != TWQ_ORIGIN_UNAVAILABLE) {
        return info->sm_count.value;
    }
    return info->type == TWQ_DEVICE_CPU ? ASSUMED_CPU_CORES : ASSUMED_GPU_SMS;
}

static survey take_survey(const twq_device *device, const gemm_problem *problems, size_t count) {
    const twq_device_info *info = &device->info;
    survey facts = {
        .device = device,
        .problems = problems,
        .count = count,
        .fragment = gemm_vulkan_fragment(device, &problems[0]),
        .alignment = gemm_vulkan_alignment(problems, count),
        .addressed = (info->features & ADDRESS_FEATURES) == ADDRESS_FEATURES,
        .sms = gemm_vulkan_sm_count(device),
    };
    for (size_t index = 0; index < count && facts.addressed; index++) {
        facts.addressed = has_addresses(&problems[index]);
    }
    return facts;
}

static twq_features needed_features(gemm_family family, twq_type type) {
    twq_features matrices = TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL;
    if (type == TWQ_TYPE_I8) {
        matrices |= TWQ_FEATURE_INT8;
    } else {
        matrices |= type == TWQ_TYPE_F16 ? TWQ_FEATURE_FLOAT16 : TWQ_FEATURE_BFLOAT16;
    }
    /* The NV2 shader declares f16 for bf16 inputs too. */
    return family == GEMM_NV2 ? matrices | TWQ_FEATURE_COOPERATIVE_MATRIX2 | TWQ_FEATURE_FLOAT16 : matrices;
}

/* Starts a plan, if the variant runs on the device with rows of this alignment and the caller allows it. */
static bool begin_plan(const survey *facts, const gemm_variant *variant, uint32_t alignment,
                       gemm_plan *plan) {
    const gemm_problem *problem = &facts->problems[0];
    gemm_family family = variant->family;
    bool on_matrices = family == GEMM_KHR || family == GEMM_NV2;
    twq_units units = on_matrices ? TWQ_UNITS_MATRIX : TWQ_UNITS_ORDINARY;
    twq_features needed = needed_features(family, problem->a.type);
    if ((facts->device->info.type == TWQ_DEVICE_CPU && !variant->on_cpus) ||
        !gemm_allows(problem, units, family != GEMM_NV2) || (family != GEMM_BOUND && !facts->addressed) ||
        (on_matrices && (!facts->fragment || (facts->device->info.features & needed) != needed)) ||
        (family == GEMM_NV2 && (problem->a.type == TWQ_TYPE_I8 || alignment < GEMM_VECTOR_BYTES))) {
        return false;
    }
    gemm_geometry geometry = {
        .variant = variant, .fragment = on_matrices ? facts->fragment : NULL, .alignment = alignment};
    if (!gemm_vulkan_size(facts->device, problem, &geometry)) {
        return false;
    }
    *plan = (gemm_plan){.name = variant->name,
                        .variant = variant,
                        .units = units,
                        .portable = family != GEMM_NV2,
                        .tile = geometry.tile,
                        .alignment = alignment,
                        .split_k = 1};
    return true;
}

/* Offsets within a step of a tile have 32 bits. */
static bool step_is_reachable(const gemm_matrix *input, uint64_t tile_rows) {
    return input->range.size <= UINT32_MAX - TILE_ROW_SLACK_BYTES ||
           (min_u64(input->rows, tile_rows) - 1) * input->leading * input->element_bytes <=
               UINT32_MAX - TILE_ROW_SLACK_BYTES;
}

static bool is_reachable(const gemm_problem *problem, twq_shape tile, gemm_plans *plans) {
    if (!step_is_reachable(&problem->a, problem->a.transposed ? tile.k : tile.m) ||
        !step_is_reachable(&problem->b, problem->b.transposed ? tile.n : tile.k)) {
        gemm_note_limit(plans, UINT32_MAX - TILE_ROW_SLACK_BYTES,
                        "bytes between the rows of an input's tile");
        return false;
    }
    if ((problem->a.leading | problem->b.leading | problem->c.leading | problem->out.leading) > UINT32_MAX) {
        gemm_note_limit(plans, UINT32_MAX, "elements in a leading dimension");
        return false;
    }
    return true;
}

/* The most of k that one workgroup can sum. */
static uint64_t max_depth(const survey *facts, twq_shape tile) {
    return facts->device->info.type == TWQ_DEVICE_CPU ? CPU_MAX_STEPS * tile.k : GEMM_MAX_DIMENSION;
}

static void bound_passes(const survey *facts, gemm_plan *plan) {
    const twq_device_info *info = &facts->device->info;
    const gemm_problem *problem = &facts->problems[0];
    uint64_t strides = 0;
    for (int level = 0; level < GEMM_LEVELS; level++) {
        strides |= problem->a.strides[level] | problem->b.strides[level] | problem->c.strides[level] |
                   problem->out.strides[level] | problem->bias.strides[level];
    }
    /* A pass takes no more products than one submission may hold, and the task counts them in 16 bits. */
    uint64_t tiles = divide_up(problem->m, plan->tile.m) * divide_up(problem->n, plan->tile.n);
    uint64_t fitting = max_submission_flops(info) / gemm_vulkan_tile_flops(plan->tile, problem->k) / tiles;
    uint64_t most = min_u64(min_u64(info->max_groups.y, UINT16_MAX), max_u64(fitting, 1));
    plan->max_products = strides > UINT32_MAX ? 1 : most;

    gemm_family family = ((const gemm_variant *)plan->variant)->family;
    if (family == GEMM_NV2) {
        plan->max_span = INT32_MAX;
    } else if (family == GEMM_BOUND) {
        /* A binding is widened at both ends. */
        uint64_t binding_bytes = min_u64(info->max_binding_bytes, UINT32_MAX - TILE_ROW_SLACK_BYTES);
        plan->max_span = binding_bytes - info->binding_alignment - GEMM_VECTOR_BYTES;
        plan->extra_launches = gemm_vulkan_copies_c(problem, plan);
    }
}

/* The time for some workgroups of `steps` each. An SM runs `resident` of them at once, and they share its
 * rate. */
static double multiply_time(const survey *facts, const gemm_plan *plan, uint64_t workgroups, double steps) {
    const gemm_variant *variant = plan->variant;
    double outputs = (double)(plan->tile.m * plan->tile.n);
    double busy = outputs * (double)plan->tile.k / (variant->rate * CLOCKS_PER_MICROSECOND);
    if (plan->units == TWQ_UNITS_MATRIX) {
        busy *= facts->problems[0].a.element_bytes / 2.0;
    }
    if (plan->units == TWQ_UNITS_MATRIX && plan->alignment < GEMM_VECTOR_BYTES) {
        busy *= plan->alignment == 1 ? UNALIGNED_SLOWDOWN : HALF_ALIGNED_SLOWDOWN;
    }
    uint64_t each = divide_up(workgroups, facts->sms);
    uint64_t rounds = (each - 1) / variant->resident;
    double alone = busy + STEP_LATENCY_MICROSECONDS;
    double full = variant->resident * busy;
    double last = (double)(each - rounds * variant->resident) * busy;
    return steps * ((double)rounds * (full > alone ? full : alone) + (last > alone ? last : alone)) +
           (double)each * outputs / OUTPUTS_PER_MICROSECOND;
}

static void offer_priced(const survey *facts, gemm_plan *plan, gemm_plans *plans) {
    const gemm_problem *problem = &facts->problems[0];
    uint64_t depth = divide_up(problem->k, plan->split_k);
    if (depth > max_depth(facts, plan->tile)) {
        gemm_note_limit(plans, max_depth(facts, plan->tile), "of k without scratch memory to split it");
        return;
    }
    double bandwidth = (double)facts->sms * BYTES_PER_MICROSECOND;
    double reading =
        (double)((problem->m + problem->n) * problem->a.element_bytes) * (double)problem->k / bandwidth;
    double multiplying = multiply_time(facts, plan, gemm_tile_count(problem, plan->tile) * plan->split_k,
                                       (double)divide_up(depth, plan->tile.k));
    int helpers = plan->pack_a + plan->pack_b + (plan->split_k > 1);
    /* The two overlap, but never fully. */
    plan->microseconds = multiplying > reading ? multiplying + reading / 8 : reading + multiplying / 8;
    plan->microseconds += (1 + helpers) * LAUNCH_MICROSECONDS;
    plan->microseconds += helpers > 0 ? gemm_extra_traffic(problem, plan) / bandwidth : 0;
    size_t index = plans->count;
    gemm_offer(plans, plan);
    if (plans->count > index) { /* offering has settled the split and the pass, on which the count depends */
        gemm_plan *kept = &plans->items[index];
        kept->extra_launches += (int32_t)gemm_vulkan_multiply_launches(facts->device, problem, kept) - 1;
    }
}

static void offer_whole_and_split(const survey *facts, gemm_plan *plan, gemm_plans *plans) {
    const gemm_problem *problem = &facts->problems[0];
    bound_passes(facts, plan);
    offer_priced(facts, plan, plans);
    if (!gemm_could_keep(plans, 2 * LAUNCH_MICROSECONDS + MIN_SPLIT_STEPS * STEP_LATENCY_MICROSECONDS)) {
        return;
    }
    uint64_t slots = facts->sms * ((const gemm_variant *)plan->variant)->resident;
    plan->split_k = (uint32_t)max_u64(gemm_split_count(problem, plan->tile, slots, MIN_SPLIT_STEPS),
                                      divide_up(problem->k, max_depth(facts, plan->tile)));
    if (plan->split_k > 1) {
        offer_priced(facts, plan, plans);
    }
}

static void list(const twq_device *device, const gemm_problem *problem, gemm_plans *plans) {
    survey facts = take_survey(device, problem, 1);
    for (const gemm_variant *variant = variants; variant < variants + COUNT_OF(variants); variant++) {
        gemm_plan plan;
        if (begin_plan(&facts, variant, facts.alignment, &plan) && is_reachable(problem, plan.tile, plans)) {
            offer_whole_and_split(&facts, &plan, plans);
        }
        if (variant->packs && facts.alignment < GEMM_VECTOR_BYTES &&
            begin_plan(&facts, variant, GEMM_VECTOR_BYTES, &plan) &&
            is_reachable(problem, plan.tile, plans)) {
            gemm_pack_unaligned(problem, &plan);
            offer_whole_and_split(&facts, &plan, plans);
        }
    }
}

static void offer_for_group(const survey *facts, gemm_plan *plan, gemm_plans *plans) {
    /* Tiles are powers of two, and this runs for every product and variant. */
    int shift_m = __builtin_ctzll(plan->tile.m);
    int shift_n = __builtin_ctzll(plan->tile.n);
    uint64_t workgroups = 0;
    uint64_t deepest = 0;
    double total_depth = 0;
    for (size_t index = 0; index < facts->count; index++) {
        const gemm_problem *problem = &facts->problems[index];
        if (!is_reachable(problem, plan->tile, plans)) {
            return;
        }
        uint64_t tiles = (((problem->m - 1) >> shift_m) + 1) * (((problem->n - 1) >> shift_n) + 1);
        workgroups += tiles;
        total_depth += (double)tiles * (double)problem->k;
        deepest = max_u64(deepest, problem->k);
    }
    if (deepest > max_depth(facts, plan->tile) || workgroups > INT32_MAX) {
        return;
    }
    double mean =
        multiply_time(facts, plan, workgroups, total_depth / (double)(workgroups * plan->tile.k) + 0.5);
    double longest = multiply_time(facts, plan, 1, (double)divide_up(deepest, plan->tile.k));
    plan->microseconds = mean > longest ? mean : longest;
    plan->own_bytes =
        facts->problems[0].flags & TWQ_GEMM_NO_SCRATCH ? 0 : gemm_vulkan_table_bytes(facts->count);
    gemm_offer(plans, plan);
}

static void list_group(const twq_device *device, const gemm_problem *problems, size_t count,
                       gemm_plans *plans) {
    if (count == 1) {
        return; /* alone, it can also be repacked or split */
    }
    survey facts = take_survey(device, problems, count);
    for (const gemm_variant *variant = variants; variant < variants + COUNT_OF(variants); variant++) {
        gemm_plan plan;
        bool reads_tables = variant->family == GEMM_KHR || variant->family == GEMM_TILED;
        if (reads_tables && begin_plan(&facts, variant, facts.alignment, &plan)) {
            offer_for_group(&facts, &plan, plans);
        }
    }
}

const gemm_planner gemm_vulkan_planner = {
    .list = list,
    .describe = gemm_vulkan_describe,
    .lower = gemm_vulkan_lower,
    .list_group = list_group,
    .lower_group = gemm_vulkan_lower_group,
};
