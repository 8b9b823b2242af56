/* The part of CUDA's driver API that the yardsticks call. Handles are pointers, and 0 is success. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUDA_DRIVER_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUDA_DRIVER_H

#include "commands/bench/harness.h"

typedef struct cuda_driver {
    void *context;
    void *stream; /* the stream behind the bench's cuda_queue */
    int version;  /* of CUDA, as 1000 * major + 10 * minor */
    int (*get_version)(int *version);
    int (*get_error_name)(int result, const char **name);
    int (*get_context)(void *stream, void **context);
    int (*set_context)(void *context);
    int (*copy)(void *to, const void *from, size_t size, void *stream);
    int (*load_module)(void **module, const void *image);
    int (*unload_module)(void *module);
    int (*get_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned groups_x, unsigned groups_y, unsigned groups_z, unsigned threads_x,
                  unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream,
                  void **arguments, void **extra);
    int (*begin_capture)(void *stream, int mode);
    int (*end_capture)(void *stream, void **graph);
    int (*instantiate)(void **executable, void *graph, unsigned long long flags);
    int (*launch_graph)(void *executable, void *stream);
    int (*destroy_graph)(void *graph);
    int (*destroy_executable)(void *executable);
} cuda_driver;

/* Loads the driver if necessary, and makes the GPU's context current. If CUDA does not see the device, it
 * skips the case and returns NULL. */
const cuda_driver *cuda_driver_open(bench *b);

/* Fails the case unless `result` is success. Returns bench_is_ok. */
bool cuda_driver_try(bench *b, const cuda_driver *driver, int result);

/* Returns the device pointer to the start of a range on the CUDA device. */
void *cuda_address(bench *b, twq_range range);

#endif
