/* The hybrid scenario runs subgroups that use the tensor cores beside "partner" subgroups in the same kernel.
 * It measures how much of the partner's time is hidden, for several kinds of partner and divisions of the
 * subgroups. It then times a real GEMM whose rows are divided between tensor and ordinary cores. */
#include "commands/bench/overlap.h"
#include "commands/bench/scenarios.h"
#include "commands/bench/work/products.h"
#include "commands/bench/work/roles.h"

#include <math.h>
#include <stdio.h>

DECLARE_SHADER(bench_block_k);
DECLARE_SHADER(bench_hybrid_gemm);

/* These must agree with shaders/hybrid_gemm.comp. */
enum {
    GEMM_SUBGROUPS = 12,
    ORDINARY_SUBGROUPS = 4,
    TILE_FRAGMENTS = 8,
    MAX_STRIP_ROWS = 2,
    VECTOR_HALVES = 8
};

/* The partner runs for less time than the tensor role, so that all of it could be hidden. */
static const double TENSOR_SECONDS = 2e-3;
static const double PARTNER_SECONDS = 1.6e-3;
static const double CLEAR_WIN = 1.02;

/* clang-format off */
static const char *const PARTNER_NAMES[PARTNER_COUNT] = {
    [PARTNER_FMA_1] = "FMA, 1 chain",
    [PARTNER_FMA_2] = "FMA, 2 chains",
    [PARTNER_FMA_4] = "FMA, 4 chains",
    [PARTNER_INTEGER] = "integer",
    [PARTNER_SPECIAL] = "special functions",
    [PARTNER_MEMORY] = "memory",
};
/* clang-format on */

enum { QUICK_DIVISIONS = 3 };

/* The kind of partner, the tensor subgroups and the partner subgroups. */
static const division DIVISIONS[] = {
    {PARTNER_MEMORY, 8, 8},
    {PARTNER_SPECIAL, 8, 8},
    {PARTNER_FMA_4, 8, 8},
    /* --quick runs only the QUICK_DIVISIONS above. */
    {PARTNER_FMA_1, 8, 4},
    {PARTNER_FMA_2, 8, 4},
    {PARTNER_FMA_4, 8, 4},
    {PARTNER_INTEGER, 8, 8},
    {PARTNER_MEMORY, 12, 4},
    {PARTNER_MEMORY, 4, 12},
    {PARTNER_SPECIAL, 12, 4},
    {PARTNER_SPECIAL, 4, 12},
};

/* The two roles share each warp scheduler's issue slots and register file. So the partner delays the tensor
 * subgroups by the time for which it issues instructions, which follows from its instruction count. */
static prediction predict_roles(bench *b, const overlap_desc *desc, const double *alone) {
    if (bench_on_cpu(b)) {
        return (prediction){
            .known = true, .speedup = 1, .cause = "throughput", .reason = "a CPU runs the subgroups in turn"};
    }
    double peak_rate = *(const double *)desc->state;
    double issuing = fmin(alone[1], roles_partner_instructions(&desc->jobs[1]) / peak_rate);
    double together = fmax(alone[0] + issuing, alone[1]);
    prediction result = {.known = true,
                         .can_share = true,
                         .speedup = (alone[0] + alone[1]) / together,
                         .cause = "issue-slots"};
    snprintf(result.reason, sizeof result.reason, "the partner issues in %.0f%% of its cycles",
             100 * issuing / alone[1]);
    return result;
}

/* Returns a job in which only one role works, for about `seconds`. */
static job calibrated_role(bench *b, roles *kernel, const char *label, division split, size_t steps_param,
                           double seconds) {
    job work = roles_job(b, kernel, label, split, 0, 0);
    bench_calibrate(b, &work, steps_param, ROLES_MAX_STEPS, seconds);
    return work;
}

/* Measures the instructions per second that one SM issues when FMAs fill every cycle. */
static double peak_issue_rate(bench *b, roles *kernel) {
    division saturating = {PARTNER_FMA_4, 4, ROLES_SUBGROUPS - 4};
    job work = calibrated_role(b, kernel, "calibration", saturating, ROLES_PARTNER_STEPS, TENSOR_SECONDS);
    return roles_partner_instructions(&work) / bench_rough_seconds(b, &work);
}

static overlap run_division(bench *b, roles *kernel, division split, double peak_rate) {
    job jobs[] = {calibrated_role(b, kernel, "tensor", split, ROLES_TENSOR_STEPS, TENSOR_SECONDS),
                  calibrated_role(b, kernel, "partner", split, ROLES_PARTNER_STEPS, PARTNER_SECONDS)};
    job fused = roles_job(b, kernel, "both roles", split, jobs[0].params[ROLES_TENSOR_STEPS].integer,
                          jobs[1].params[ROLES_PARTNER_STEPS].integer);
    overlap_desc desc = {
        .jobs = jobs, .count = 2, .fused = &fused, .predict = predict_roles, .state = &peak_rate};
    if (split.kind == PARTNER_MEMORY || split.kind == PARTNER_SPECIAL) {
        desc.sweep =
            (sweep_point){PARTNER_NAMES[split.kind], "partner subgroups, of 16", split.partner_subgroups};
    }
    return bench_overlap(b, &desc);
}

static void check_divided(bench *b, const job *work, twq_queue *queue) {
    products_check(b, work, queue, work->state);
}

/* Copies a matrix to the layout that the divided GEMM reads. The copy is not timed. */
static twq_range blocked_copy(bench *b, twq_range plain, uint64_t rows, uint32_t k, uint32_t block) {
    twq_range blocked = twq_whole(bench_buffer(b, plain.size));
    job reorder = {.kernel = bench_kernel(b, SHADER(bench_block_k), NULL, 0),
                   .groups = twq_groups((uint32_t)rows, 1, 1),
                   .bindings = {blocked, plain},
                   .binding_count = 2,
                   .params = {{k / VECTOR_HALVES}, {block / VECTOR_HALVES}},
                   .param_count = 2};
    job_enqueue(b, &reorder, b->queues[0]);
    return blocked;
}

/* Returns a GEMM in which the tensor subgroups compute a cube of `size`. For each row of tiles, each ordinary
 * subgroup adds `strip_rows` rows below that cube. */
static job divided_gemm(bench *b, shader code, uint32_t size, uint32_t strip_rows) {
    twq_matrix_shape fragment = roles_matrix_shape(b);
    twq_size3 groups =
        twq_groups(size / (TILE_FRAGMENTS * fragment.n), size / (TILE_FRAGMENTS * fragment.m), 1);
    twq_shape *shape = bench_allocate(b, 1, sizeof *shape);
    *shape = twq_mnk(size + groups.y * ORDINARY_SUBGROUPS * strip_rows, size, size);
    products *set = products_create(
        b,
        &(products_desc){
            .type = TWQ_TYPE_F16, .layout = TRANSPOSED_B, .shapes = shape, .count = 1, .stores_sums = true});
    const twq_gemm_desc *matrices = set->problems->desc;
    uint32_t constants[] = {GEMM_SUBGROUPS * b->info.subgroup_size, fragment.m, fragment.n, fragment.k,
                            strip_rows};
    return (job){.label = "divided gemm",
                 .check = check_divided,
                 .output = twq_whole(set->out),
                 .state = set,
                 .kernel = bench_kernel(b, code, constants, COUNT_OF(constants)),
                 .groups = groups,
                 .bindings = {matrices->out.range,
                              blocked_copy(b, matrices->a.range, shape->m, size, fragment.k),
                              blocked_copy(b, matrices->b.range, shape->n, size, fragment.k)},
                 .binding_count = 3,
                 .params = {{(uint32_t)shape->m}, {size}, {size / fragment.k}},
                 .param_count = 3};
}

/* Returns a clause for the verdict. The divided GEMM wins only if it beats both its own tensor subgroups
 * alone and twq_gemm. */
static const char *run_divided_gemm(bench *b) {
    enum { LIBRARY = MAX_STRIP_ROWS + 1, CHECKED, VARIANT_COUNT };
    uint32_t size = (uint32_t)products_fitted_size(b);
    job jobs[VARIANT_COUNT];
    variant variants[VARIANT_COUNT];
    for (uint32_t i = 0; i <= MAX_STRIP_ROWS; i++) {
        jobs[i] = divided_gemm(b, UNCHECKED_SHADER(bench_hybrid_gemm), size, i);
        const products *set = jobs[i].state;
        double share = 1 - (double)size / (double)set->problems->shape.m;
        variants[i] = (variant){.name = i ? bench_text(b, "%.0f%% ordinary", 100 * share) : "tensor only",
                                .jobs = &jobs[i],
                                .amount = set->operations,
                                .ratio_to = i ? "tensor only" : NULL};
    }
    jobs[LIBRARY] = products_job(b, jobs[0].state, PRODUCTS_ONE_BY_ONE, NULL);
    variants[LIBRARY] = (variant){.name = "twq_gemm", .jobs = &jobs[LIBRARY], .amount = variants[0].amount};
    variants[LIBRARY].detail = products_default_choice_text(b, jobs[0].state, PRODUCTS_ONE_BY_ONE);
    /* Matrices that are loaded straight from buffers pay the most for bounds checks. This shows how much. */
    jobs[CHECKED] = divided_gemm(b, SHADER(bench_hybrid_gemm), size, 0);
    variants[CHECKED] = variants[0];
    variants[CHECKED].name = "with bounds checks";
    variants[CHECKED].jobs = &jobs[CHECKED];
    variants[CHECKED].ratio_to = "tensor only";
    bench_compare(b, variants, VARIANT_COUNT, UNIT_TFLOPS);
    double best = 0;
    for (size_t i = 0; i < VARIANT_COUNT; i++) {
        if (!was_measured(&variants[i])) {
            return "";
        }
        if (i > 0 && i < LIBRARY) {
            best = fmax(best, variant_value(&variants[i], UNIT_TFLOPS));
        }
    }
    double over_own = best / variant_value(&variants[0], UNIT_TFLOPS);
    double over_library = best / variant_value(&variants[LIBRARY], UNIT_TFLOPS);
    return bench_text(b,
                      "; a GEMM divided between both kinds of core %s, at %.2f times the rate of its tensor "
                      "subgroups alone and %.2f times twq_gemm's",
                      fmin(over_own, over_library) > CLEAR_WIN ? "wins" : "does not win", over_own,
                      over_library);
}

static void give_verdict(bench *b, const double *hidden, const char *gemm) {
    bench_verdict(b,
                  "Beside tensor subgroups, up to %ld%% of a memory-bound partner's time is hidden, %ld%% of "
                  "special functions and %ld%% of saturating FMA%s.",
                  lround(100 * hidden[PARTNER_MEMORY]), lround(100 * hidden[PARTNER_SPECIAL]),
                  lround(100 * hidden[PARTNER_FMA_4]), gemm);
}

void scenario_hybrid(bench *b) {
    bool quick = b->options->quick;
    roles *kernel = roles_create(b);
    double peak_rate = peak_issue_rate(b, kernel);
    /* The most that any division has hidden of each kind of partner. */
    double hidden[PARTNER_COUNT] = {NAN, NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < (quick ? QUICK_DIVISIONS : COUNT_OF(DIVISIONS)); i++) {
        division split = DIVISIONS[i];
        if (bench_case(b, "%u tensor + %u %s", split.tensor_subgroups, split.partner_subgroups,
                       PARTNER_NAMES[split.kind])) {
            overlap pair = run_division(b, kernel, split, peak_rate);
            hidden[split.kind] = fmax(hidden[split.kind], pair.measured ? pair.gained.hidden : NAN);
        }
    }
    const char *gemm = "";
    if (!quick && bench_case(b, "a divided GEMM")) {
        gemm = run_divided_gemm(b);
    }
    if (!isnan(hidden[PARTNER_MEMORY] + hidden[PARTNER_SPECIAL] + hidden[PARTNER_FMA_4])) {
        give_verdict(b, hidden, gemm);
    }
}
