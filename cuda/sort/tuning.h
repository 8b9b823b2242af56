/* The figures by which the planner of the sort cubins chooses. */
#ifndef TWINQ_CUDA_SORT_TUNING_H
#define TWINQ_CUDA_SORT_TUNING_H

#include <stdint.h>

typedef struct cuda_sort_tile_size {
    const char *name;
    /* One pass over one tile takes this long, and each further tile on the same SM adds this much. They are
     * for keys alone and for pairs. */
    double first_microseconds[2];
    double further_microseconds[2];
} cuda_sort_tile_size;

/* The figures that depend on the API, since a launch of an imported cubin costs more. */
typedef struct cuda_sort_launch_costs {
    double starts_microseconds;
    uint64_t least_count; /* smaller sorts are faster with the shaders, which have smaller tiles */
} cuda_sort_launch_costs;

typedef struct cuda_sort_tuning {
    cuda_sort_tile_size small, large;
    cuda_sort_launch_costs native, imported;
    double counted_key_microseconds; /* for each key of one band */
    double band_row_microseconds;    /* for a workgroup that scatters to add up the row of one band */
    uint32_t summed_bands;           /* the most bands that it adds up by itself */
    uint32_t bands_per_sm;           /* where starts.cuh does that */
} cuda_sort_tuning;

extern const cuda_sort_tuning sort_cuda_tuning;

#endif
