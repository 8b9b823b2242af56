/* The kernels of the tests of work that the GPU steers. */
#ifndef TWINQ_TESTS_STEERING_KERNELS_H
#define TWINQ_TESTS_STEERING_KERNELS_H

#include "support/kernels.h"

enum { CENSUS_GROUP_SIZE = 8, GRID_BYTES = sizeof(twq_size3) };

/* What launches of the shader `census` have added up. It is the shader's only binding, and its one param is a
 * weight. The shader can also overwrite `grid`, which is a place for its own grid. */
typedef struct census {
    uint32_t invocations; /* each adds the weight */
    uint32_t group_ids;   /* each group adds 1 + x + 100 y + 10,000 z */
    twq_size3 sizes;      /* the first group adds gl_NumWorkGroups */
    twq_size3 grid;       /* with a weight of CENSUS_SPOILS_GRID, every invocation writes 1, 1, 1 here */
} census;

enum { CENSUS_SPOILS_GRID = 77 };

extern const char census_source[];

twq_kernel *make_census(fixture *f);
twq_status launch_census(twq_queue *queue, twq_kernel *kernel, twq_range grid, twq_range counts,
                         uint32_t weight);

/* Adds to `counts` what one launch should. */
void census_add(census *counts, twq_size3 grid, uint32_t weight);

/* Waits for the queue, and compares all but `grid`. */
void expect_census(twq_queue *queue, twq_range counts, census expected, const char *what);

#endif
