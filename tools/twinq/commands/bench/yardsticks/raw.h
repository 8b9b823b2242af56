/* A chain of launches of the tick kernel through a backend's own API, with no twinq call between them. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_RAW_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_RAW_H

#include "commands/bench/job.h"

/* Each sets the enqueue and state of two jobs for the bench's first queue, whose output is the counter. One
 * makes its `count` launches call by call, and one replays them as a CUDA graph or a recorded command buffer.
 */
void raw_cuda_jobs(bench *b, uint32_t count, job *plain, job *replayed);
void raw_vulkan_jobs(bench *b, uint32_t count, job *plain, job *replayed);

#endif
