/* What a case needs of its device. A scenario declares its needs before it does the work, and a device that
 * cannot meet them skips the case with the reason. Without such a declaration, the library's refusal of the
 * work is a failure. */
#ifndef TWINQ_COMMAND_BENCH_REQUIREMENTS_H
#define TWINQ_COMMAND_BENCH_REQUIREMENTS_H

#include "commands/bench/harness.h"

/* A field that is zero requires nothing. */
typedef struct requirements {
    twq_features features;
    uint32_t invocations;  /* in one workgroup */
    uint32_t shared_bytes; /* in one workgroup */
    uint32_t bindings;
    uint32_t groups;     /* in the grid's x dimension */
    uint64_t free_bytes; /* device memory that the library will allocate by itself, such as scratch */
    double buffer_bytes; /* in its largest buffer; a real, so that a product of sizes cannot overflow */
} requirements;

/* Skips the case unless the bench's device meets every requirement. Returns bench_is_ok. */
bool bench_require(bench *b, requirements needed);

#endif
