/* Small kernels that tests of the runtime share, and calls that launch them. */
#ifndef TWINQ_TESTS_KERNELS_H
#define TWINQ_TESTS_KERNELS_H

#include "support/fixture.h"

enum { MIX_WORKGROUP_SIZE = 64 };

/* The shader `mix` computes to[i] = to[i] * factor + from[i] + addend for each word of `to`, so its result
 * shows the order in which launches ran. Binding 0 is `to`, and binding 1 is `from`. */
extern const char mix_source[];

typedef struct mix_params {
    uint32_t factor;
    uint32_t addend;
} mix_params;

twq_kernel *make_mix(fixture *f);
twq_status launch_mix(twq_queue *queue, twq_kernel *mix, twq_range to, twq_range from, mix_params params);

/* Enqueues some tens of milliseconds of work that ends by setting the buffer's first word to `value`. */
void launch_slow_store(fixture *f, twq_queue *queue, twq_buffer *buffer, uint32_t value);

/* Waits for the queue, and returns the word at this byte offset. */
uint32_t read_word(twq_queue *queue, twq_buffer *buffer, uint64_t offset);

#endif
