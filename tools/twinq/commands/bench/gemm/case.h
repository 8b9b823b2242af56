/* Measures one case of the gemm scenario: twq_gemm beside its yardstick. */
#ifndef TWINQ_COMMAND_BENCH_GEMM_CASE_H
#define TWINQ_COMMAND_BENCH_GEMM_CASE_H

#include "commands/bench/work/products.h"

typedef struct gemm_case {
    products_desc products;
    products_method method;
    bool is_gated;       /* the products have the epilogue of work/gated.h, and a bias is their yardstick */
    bool times_creation; /* of that epilogue */
} gemm_case;

/* What the library's own choice achieved. A figure is 0 if it was not measured. */
typedef struct gemm_outcome {
    double rate;            /* in TFLOP/s */
    double ratio;           /* to the yardstick */
    twq_gemm_choice choice; /* all zeros for a grouped case, about which the library does not tell */
} gemm_outcome;

/* Measures and reports the current case. */
gemm_outcome gemm_measure_case(bench *b, const gemm_case *wanted);

#endif
