#include "commands/bench/gemm/case.h"

#include "commands/bench/gemm/creation.h"
#include "commands/bench/requirements.h"
#include "commands/bench/results.h"
#include "commands/bench/work/gated.h"
#include "commands/bench/yardsticks/cublas.h"
#include "commands/bench/yardsticks/cublas_lt.h"

enum { TWINQ, YARDSTICK, FIRST_FORCED };

static const job *keep(bench *b, job work) {
    job *kept = bench_allocate(b, 1, sizeof *kept);
    *kept = work;
    return kept;
}

static bool has_epilogue(const products_desc *desc) {
    return desc->addends || desc->activation;
}

/* cuBLAS has no quantized weights, so in their place it multiplies f16 operands of the same shape. */
static products *yardstick_operands(bench *b, products *set) {
    products_desc desc = set->desc;
    if (desc.weights) {
        desc.type = TWQ_TYPE_F16;
        desc.weights = TWQ_TYPE_NONE;
    } else if (b->cuda_device == b->device) {
        return set;
    }
    return products_create_for_yardstick(b, &desc);
}

static variant cublas_variant(bench *b, products *set, products_method method) {
    variant yardstick = {
        .name = "cublas", .queues = &b->cuda_queue, .amount = set->operations, .is_reference = true};
    products *operands = cublas_open(b) ? yardstick_operands(b, set) : NULL;
    if (operands && has_epilogue(&set->desc)) {
        size_t compared = 0;
        yardstick.jobs = keep(b, cublas_lt_job(b, operands, method, &compared));
        yardstick.detail = bench_text(b, "cuBLASLt, best of %s%s", count_text(compared, "algorithm").text,
                                      set->desc.weights ? ", on f16 weights" : "");
    } else if (operands) {
        yardstick.jobs = keep(b, cublas_job(b, operands, method));
        yardstick.detail = set->desc.weights ? "f16 weights" : NULL;
    }
    yardstick.problem = bench_take_problem(b);
    return yardstick;
}

/* The queue keeps its scratch memory from call to call, so only a larger need has to be allocated. */
static void require_scratch(bench *b, uint64_t bytes) {
    twq_queue_info queue = {.struct_size = sizeof queue};
    bench_try(b, twq_queue_get_info(b->queues[0], &queue));
    bench_require(b, (requirements){.free_bytes = bytes > queue.scratch_bytes ? bytes : 0});
}

static twq_gemm_choice default_choice(bench *b, const products *set, products_method method) {
    twq_gemm_choice choice = {0};
    if (method != PRODUCTS_GROUPED) {
        products_get_choice(b, set, method, 0, &choice, NULL);
    }
    return choice;
}

/* `kernel` forces the choice by its name, or is NULL if it is the library's own. */
static variant twinq_variant(bench *b, products *set, products_method method, const twq_gemm_choice *choice,
                             const char *kernel) {
    require_scratch(b, choice->scratch_bytes);
    variant own = {.name = kernel ? kernel : "twinq",
                   .jobs = keep(b, products_job(b, set, method, kernel)),
                   .amount = set->operations};
    if (choice->name[0]) {
        bool is_tuned = !kernel && choice->tuning == TWQ_TUNING_APPLIED;
        own.detail = bench_text(b, "%s%s", products_choice_text(b, choice), is_tuned ? ", tuned" : "");
    }
    own.problem = bench_take_problem(b);
    return own;
}

/* No other library fuses a program's own epilogue, so it is compared with twinq's built-in bias. */
static variant bias_variant(bench *b, const gemm_case *wanted) {
    products_desc desc = wanted->products;
    desc.addends = ADDS_BIAS;
    products *set = products_create(b, &desc);
    twq_gemm_choice choice = default_choice(b, set, wanted->method);
    variant yardstick = twinq_variant(b, set, wanted->method, &choice, NULL);
    yardstick.name = "bias";
    return yardstick;
}

static products *create_products(bench *b, const gemm_case *wanted) {
    if (!wanted->is_gated) {
        return products_create(b, &wanted->products);
    }
    products *set = gated_create(b, &wanted->products);
    if (wanted->times_creation && bench_is_ok(b)) {
        gemm_measure_creation(b, set, wanted->method);
    }
    gated_use(b, set, 0);
    return set;
}

/* For a grouped case, cuBLAS is represented by the faster of its grouped call and a loop of single calls. */
static void keep_better_yardstick(variant *grouped, const variant *loop) {
    grouped->detail = "one grouped call";
    if (was_measured(loop) && (!was_measured(grouped) || loop->seconds < grouped->seconds)) {
        *grouped = *loop;
        grouped->detail = "a loop";
    }
}

static gemm_outcome outcome_of(const variant *twinq, const variant *yardstick,
                               const twq_gemm_choice *choice) {
    gemm_outcome outcome = {.choice = *choice};
    if (was_measured(twinq)) {
        outcome.rate = variant_value(twinq, UNIT_TFLOPS);
        outcome.ratio = was_measured(yardstick) ? yardstick->seconds / twinq->seconds : 0;
    }
    return outcome;
}

gemm_outcome gemm_measure_case(bench *b, const gemm_case *wanted) {
    products_method method = wanted->method;
    products *set = create_products(b, wanted);
    twq_gemm_choice choice = default_choice(b, set, method);
    if (!bench_is_ok(b)) {
        bench_report_problem(b, "twinq", bench_take_problem(b));
        return (gemm_outcome){0};
    }
    size_t forced = b->options->gemm.every_kernel ? choice.choice_count : 0;
    variant *variants = bench_allocate(b, FIRST_FORCED + forced + 1, sizeof *variants);
    variants[TWINQ] = twinq_variant(b, set, method, &choice, NULL);
    variants[YARDSTICK] = wanted->is_gated ? bias_variant(b, wanted) : cublas_variant(b, set, method);
    size_t count = FIRST_FORCED;
    twq_gemm_choice other;
    for (size_t i = 0; i < forced && products_get_choice(b, set, method, i, &other, NULL); i++) {
        variants[count++] = twinq_variant(b, set, method, &other, bench_text(b, "%s", other.name));
    }
    if (method == PRODUCTS_GROUPED && !wanted->is_gated && !has_epilogue(&set->desc)) {
        variants[count] = cublas_variant(b, set, PRODUCTS_ONE_BY_ONE);
        bench_measure(b, variants, count + 1);
        keep_better_yardstick(&variants[YARDSTICK], &variants[count]);
    } else {
        bench_measure(b, variants, count);
    }
    for (size_t i = 0; i < count; i++) {
        variants[i].ratio_to = i == YARDSTICK ? NULL : variants[YARDSTICK].name;
    }
    bench_report(b, variants, count, UNIT_TFLOPS);
    return outcome_of(&variants[TWINQ], &variants[YARDSTICK], &choice);
}
