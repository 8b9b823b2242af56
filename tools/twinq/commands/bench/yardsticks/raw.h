/* The yardstick of the launch scenario: its chain of launches, made through the raw CUDA or Vulkan API. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_RAW_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_RAW_H

#include "commands/bench/job.h"

/* These take two jobs whose output is the counter, and set their `enqueue` and `state`. `plain` then makes
 * its `count` launches call by call, and `replayed` as a CUDA graph or a recorded command buffer. Both run on
 * the bench's first queue. */
void raw_cuda_jobs(bench *b, uint32_t count, job *plain, job *replayed);
void raw_vulkan_jobs(bench *b, uint32_t count, job *plain, job *replayed);

#endif
