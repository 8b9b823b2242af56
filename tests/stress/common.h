/* Helpers for the test programs that run without Criterion. */
#ifndef TWINQ_TESTS_STRESS_COMMON_H
#define TWINQ_TESTS_STRESS_COMMON_H

#include <stdbool.h>
#include <twinq.h>

/* MUST checks that a call gives TWQ_OK, and EXPECT that a condition holds. Both end the program if not. */
#define MUST(call) expect((call) == TWQ_OK, #call, __FILE__, __LINE__)
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

void expect(bool holds, const char *text, const char *file, int line);

/* Runs the function on the best device of each backend. Returns the program's exit status. */
int on_each_backend(uint64_t context_flags,
                    void (*run)(twq_context *context, twq_device *device, const twq_device_info *info));

/* Creates a kernel that atomically adds `constant` and the `amount` of each launch to one word. */
twq_kernel *create_adder(twq_device *device, uint32_t constant);
void launch_adder(twq_queue *queue, twq_kernel *adder, twq_buffer *buffer, uint64_t offset, uint32_t amount);

twq_buffer *create_buffer(twq_device *device, uint64_t size, twq_memory memory);

double seconds_now(void);

/* The size of all the blocks that malloc has handed out and not got back, the drivers' included. */
double heap_mebibytes(void);

#endif
