/* The scenarios, a file each in scenarios/. main.c lists them with their questions. */
#ifndef TWINQ_BENCH_SCENARIOS_H
#define TWINQ_BENCH_SCENARIOS_H

#include "bench/harness.h"

void scenario_gemm(bench *b);
void scenario_copy(bench *b);

#endif
