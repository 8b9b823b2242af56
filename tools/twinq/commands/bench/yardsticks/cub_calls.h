/* The calls of CUB that the benchmark times. cub_calls.cu defines them, in a build whose toolkit has CUB.
 * Both C and CUDA C++ include this header. */
#ifndef TWINQ_COMMAND_BENCH_YARDSTICKS_CUB_CALLS_H
#define TWINQ_COMMAND_BENCH_YARDSTICKS_CUB_CALLS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum cub_call {
    CUB_REDUCE, /* the sum of f32 */
    CUB_SCAN,   /* the exclusive sums of u32 */
    CUB_SELECT, /* u32 by flags of u8, with a count of u32 */
    CUB_SORT_KEYS,
    CUB_SORT_PAIRS,
} cub_call;

/* The device pointers are those of primitive_arrays. */
typedef struct cub_arguments {
    const void *in, *second_in;
    void *out, *second_out;
    int count;
    void *workspace; /* if it is NULL, the call only sets `workspace_bytes` */
    size_t workspace_bytes;
    void *stream;
} cub_arguments;

/* Returns NULL, or the name of CUDA's error. */
const char *cub_enqueue(cub_call call, cub_arguments *arguments);

/* Returns whether the build has code that the current CUDA context's GPU can run. */
int cub_runs_here(void);

/* CUB's version, as 100000 * major + 100 * minor + patch. */
int cub_version(void);

#ifdef __cplusplus
}
#endif

#endif
