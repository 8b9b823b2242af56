/* What the cases of the gemm scenario have shown so far, and the verdict that follows from it. */
#ifndef TWINQ_COMMAND_BENCH_GEMM_TALLY_H
#define TWINQ_COMMAND_BENCH_GEMM_TALLY_H

#include "commands/bench/gemm/case.h"

/* The case that the verdict names for one kernel set. */
typedef struct gemm_best {
    short_text name;
    double rate; /* 0 if no case ran in that set */
    bool on_matrix_units;
    bool is_real;
} gemm_best;

typedef struct gemm_tally {
    double *ratios; /* to cuBLAS on the same problem; release with free */
    size_t ratio_count;
    gemm_best cuda_kernels, shaders;
} gemm_tally;

/* Counts the current case. */
void gemm_tally_add(const bench *b, gemm_tally *seen, const gemm_case *measured, const gemm_outcome *outcome);

/* Reports the summary of all the cases, and the verdict. */
void gemm_tally_report(bench *b, const gemm_tally *seen);

#endif
