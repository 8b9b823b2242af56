/* The scenarios. Each has a file in scenarios/, and bench.c lists them with their questions. */
#ifndef TWINQ_COMMAND_BENCH_SCENARIOS_H
#define TWINQ_COMMAND_BENCH_SCENARIOS_H

#include "commands/bench/harness.h"

void scenario_gemm(bench *b);
void scenario_primitives(bench *b);
void scenario_attention(bench *b);
void scenario_convolution(bench *b);
void scenario_copy(bench *b);
void scenario_kernels(bench *b);
void scenario_launch(bench *b);
void scenario_steering(bench *b);
void scenario_queues(bench *b);
void scenario_saturation(bench *b);
void scenario_resources(bench *b);
void scenario_mixed(bench *b);
void scenario_hybrid(bench *b);
void scenario_small_gemm(bench *b);
void scenario_latency(bench *b);
void scenario_transfer(bench *b);
void scenario_roofline(bench *b);

#endif
