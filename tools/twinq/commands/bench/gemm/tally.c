#include "commands/bench/gemm/tally.h"

#include "commands/bench/results.h"
#include "common/elements.h"

#include <math.h>

/* The verdict names the fastest case, but prefers one on the matrix units, and then one of real numbers. */
static bool is_better(const gemm_best *candidate, const gemm_best *best) {
    if (candidate->on_matrix_units != best->on_matrix_units) {
        return candidate->on_matrix_units;
    }
    return candidate->is_real != best->is_real ? candidate->is_real : candidate->rate > best->rate;
}

void gemm_tally_add(const bench *b, gemm_tally *seen, const gemm_case *measured,
                    const gemm_outcome *outcome) {
    const products_desc *desc = &measured->products;
    /* The yardstick of quantized weights and of a gated product solves another problem. */
    if (outcome->ratio > 0 && !desc->weights && !measured->is_gated) {
        APPEND(seen->ratios, seen->ratio_count, outcome->ratio);
    }
    gemm_best candidate = {.name = format_short("%s", b->case_name),
                           .rate = outcome->rate,
                           .on_matrix_units = outcome->choice.units == TWQ_UNITS_MATRIX,
                           .is_real = type_is_real(desc->type)};
    gemm_best *best =
        outcome->choice.kernel_set == TWQ_KERNEL_SET_CUDA ? &seen->cuda_kernels : &seen->shaders;
    if (outcome->rate > 0 && outcome->choice.name[0] && is_better(&candidate, best)) {
        *best = candidate;
    }
}

static const char *describe_best(bench *b, const gemm_best *best, const char *kernels) {
    if (best->rate == 0) {
        return "";
    }
    return bench_text(b, "%s TFLOP/s at %s, through %s in %s", number_text(best->rate).text, best->name.text,
                      best->on_matrix_units ? "matrix instructions" : "ordinary arithmetic", kernels);
}

void gemm_tally_report(bench *b, const gemm_tally *seen) {
    double mean = bench_report_summary(b, "all cases", seen->ratios, seen->ratio_count);
    short_text beside = isnan(mean) ? format_short("%s", "")
                                    : format_short(", and averages %.2f times cuBLAS over %s", mean,
                                                   count_text(seen->ratio_count, "case").text);
    bool on_vulkan = b->info.backend == TWQ_BACKEND_VULKAN;
    const char *cubins = describe_best(
        b, &seen->cuda_kernels, on_vulkan ? "its CUDA kernels, which Vulkan launches" : "its CUDA kernels");
    const char *shaders = describe_best(b, &seen->shaders, "its shaders");
    if (cubins[0] || shaders[0]) {
        bench_verdict(b, "twq_gemm reaches %s%s%s%s.", cubins, cubins[0] && shaders[0] ? "; it reaches " : "",
                      shaders, beside.text);
    }
}
