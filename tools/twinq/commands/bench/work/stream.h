/* Work that streams through memory with any amount of arithmetic: the kernel shaders/stream.comp. */
#ifndef TWINQ_COMMAND_BENCH_WORK_STREAM_H
#define TWINQ_COMMAND_BENCH_WORK_STREAM_H

#include "commands/bench/work/data.h"

/* `from` holds `source`, f32 data that must outlive the job. The buffers have one size, a multiple of 4 KiB.
 */
job stream_job(bench *b, data *source, twq_buffer *to, twq_buffer *from, uint32_t fmas_per_element);

#endif
