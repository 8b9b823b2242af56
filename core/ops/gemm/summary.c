#include "ops/gemm/summary.h"

#include <inttypes.h>

#include "runtime/trace/details.h"

typedef struct problem_summary {
    uint64_t m, n, k;
    const char *kernel;
    const char *suffix;
} problem_summary;

/* Every GEMM keeps one, traced or not, so it holds only numbers and static strings. */
typedef struct gemm_summary {
    twq_type type, weight_type, out_type;
    bool transposed_a, transposed_b;
    uint64_t batch;
    size_t count;
    size_t plan_count;
    problem_summary problems[];
} gemm_summary;

twq_status gemm_keep_summary(operation *work, const gemm_problem *problems, size_t count,
                             const gemm_plan *plans, size_t plan_count) {
    gemm_summary *summary =
        arena_allocate(&work->memory, 1, sizeof *summary + count * sizeof(problem_summary));
    if (!summary) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *summary = (gemm_summary){
        .type = problems->a.type,
        .weight_type = gemm_is_quantized(problems) ? problems->b.type : TWQ_TYPE_NONE,
        .out_type = problems->out.type,
        .transposed_a = problems->a.transposed,
        .transposed_b = problems->b.transposed,
        .batch = gemm_product_count(problems),
        .count = count,
        .plan_count = plan_count,
    };
    for (size_t i = 0; i < count; i++) {
        const plan_header *plan = &plans[i < plan_count ? i : 0].common;
        summary->problems[i] =
            (problem_summary){problems[i].m, problems[i].n, problems[i].k, plan->name, plan->suffix};
    }
    work->summary = summary;
    return TWQ_OK;
}

void gemm_describe_summary(const void *summary, text *details) {
    const gemm_summary *gemm = summary;
    text shapes = {0};
    text kernels = {0};
    for (size_t i = 0; i < gemm->count; i++) {
        const problem_summary *problem = &gemm->problems[i];
        const char *separator = i > 0 ? ", " : "";
        text_format(&shapes, "%s%" PRIu64 "x%" PRIu64 "x%" PRIu64, separator, problem->m, problem->n,
                    problem->k);
        if (i < gemm->plan_count) {
            text_format(&kernels, "%s%s%s", separator, problem->kernel, problem->suffix);
        }
    }
    details_add_text(details, "shape", &shapes);
    details_add_text(details, "kernel", &kernels);
    const char layout[] = {gemm->transposed_a ? 't' : 'n', gemm->transposed_b ? 't' : 'n', '\0'};
    details_add_string(details, "layout", layout);
    details_add_string(details, "type", twq_type_name(gemm->type));
    if (gemm->weight_type != TWQ_TYPE_NONE) {
        details_add_string(details, "weights", twq_type_name(gemm->weight_type));
    }
    details_add_string(details, "out", twq_type_name(gemm->out_type));
    if (gemm->batch > 1) {
        details_add_number(details, "batch", gemm->batch);
    }
}
