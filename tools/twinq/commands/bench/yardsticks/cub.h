/* CUB, the yardstick for reduce, scan, select and sort. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUB_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUB_H

#include "commands/bench/primitives/primitive.h"

/* Skips the case unless CUDA sees the device, and the build has CUB for it. Returns bench_is_ok. */
bool cub_open(bench *b);

/* Returns a job for the bench's cuda_queue, and CUB's name and version in *detail. The arrays must be on the
 * bench's CUDA device, and cub_open must have succeeded. */
job cub_job(bench *b, const primitive *kind, const primitive_arrays *arrays, const char **detail);

#endif
