/* What the stress programs share. */
#ifndef TWINQ_TESTS_STRESS_COMMON_H
#define TWINQ_TESTS_STRESS_COMMON_H

#include <stdbool.h>
#include <twinq.h>

/* Both end the program if they fail. */
#define MUST(call) expect((call) == TWQ_OK, #call, __FILE__, __LINE__)
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

void expect(bool holds, const char *text, const char *file, int line);

/* Runs the function on the best device of each backend. Returns the program's exit status. */
int on_each_backend(uint64_t context_flags,
                    void (*run)(twq_context *context, twq_device *device, const twq_device_info *info));

/* A kernel that adds its param and its constant 0 to the first word of its binding, and a launch of it. */
twq_kernel *create_adder(twq_device *device, uint32_t constant);
void launch_adder(twq_queue *queue, twq_kernel *adder, twq_buffer *buffer, uint64_t offset, uint32_t amount);

twq_buffer *create_buffer(twq_device *device, uint64_t size, twq_memory memory);

double seconds_now(void);

/* What malloc has handed out, the driver's share included. */
double heap_mebibytes(void);

#endif
