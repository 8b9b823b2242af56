/* Times how long a program waits for a GEMM with an epilogue of its own to be ready. */
#ifndef TWINQ_COMMAND_BENCH_GEMM_CREATION_H
#define TWINQ_COMMAND_BENCH_GEMM_CREATION_H

#include "commands/bench/work/products.h"

/* Reports the variants "first use" and "cached" of the current case. The set is from gated_create. */
void gemm_measure_creation(bench *b, products *set, products_method method);

#endif
