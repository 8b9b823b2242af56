/* Jobs of shaders/stream.comp, which streams through memory with any amount of arithmetic per element. */
#ifndef TWINQ_COMMAND_BENCH_WORK_STREAM_H
#define TWINQ_COMMAND_BENCH_WORK_STREAM_H

#include "commands/bench/work/data.h"

/* The buffer `from` holds `source`, which is f32 data and must outlive the job. Both buffers have the same
 * size, which is a multiple of 4 KiB. */
job stream_job(bench *b, data *source, twq_buffer *to, twq_buffer *from, uint32_t fmas_per_element);

#endif
