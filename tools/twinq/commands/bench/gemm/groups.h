/* The standard cases of the gemm scenario, in their groups. */
#ifndef TWINQ_COMMAND_BENCH_GEMM_GROUPS_H
#define TWINQ_COMMAND_BENCH_GEMM_GROUPS_H

#include "commands/bench/work/products.h"

/* A group has a case for each combination of its shapes, types, layouts, weights and epilogues. */
typedef struct gemm_group {
    const char *name; /* of its summary, or NULL if it has none */
    const twq_shape *shapes;
    size_t shape_count;
    unsigned types, layouts;     /* sets, with a bit for each member */
    unsigned weights, epilogues; /* the same, but empty means none */
    products_method method;
    /* How many times as long as other products of as many operations these may take. The default is 1. */
    double slowness;
    bool portable;
    bool ordinary;
    bool prefers_matrix_units; /* use them even where they are slower, as on a CPU */
} gemm_group;

extern const gemm_group GEMM_STANDARD_GROUPS[];
extern const size_t GEMM_STANDARD_GROUP_COUNT;

/* Returns the group of the shapes that --shape names. */
gemm_group gemm_group_of_shapes(const twq_shape *shapes, size_t count);

/* Returns the group that --quick runs, and that a slow device gets besides the standard ones. */
gemm_group gemm_group_of_fitted_cube(const twq_shape *cube);

#endif
