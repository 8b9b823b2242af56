/* The sizes of the sort shaders, and the figures of their cost model. */
#ifndef TWINQ_SHADERS_SORT_TUNING_H
#define TWINQ_SHADERS_SORT_TUNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sort_variant {
    const char *name;
    bool is_single;
    bool is_bound;
    /* The workgroup has this many subgroups of 32. With smaller ones it has as many, and with larger ones
     * fewer. With bindings, the subgroups' real size does not matter. */
    uint32_t subgroups;
    /* The elements that each invocation holds. It holds half as many if the keys or the values have 8 bytes.
     */
    uint32_t items;
    uint32_t least_subgroup_size; /* a device with smaller subgroups has too few registers */
    /* One pass over one tile takes this long, and each further tile on the same SM adds this much. They are
     * for keys alone and for pairs. */
    double first_microseconds[2];
    double further_microseconds[2];
} sort_variant;

extern const sort_variant sort_variants[];
extern const size_t sort_variant_count;

typedef struct sort_tuning {
    double launch_microseconds;
    double band_row_microseconds; /* for a workgroup of scatter.comp to add up the row of one band */
    uint32_t summed_bands;        /* the most bands that scatter.comp adds up by itself */
    uint32_t bands_per_sm;        /* where starts.comp does that */
    uint32_t count_threads;       /* the most invocations in a workgroup of count.comp */
    /* If a count in device memory gives at most `few_tiles_per_sm` tiles of `few_items`, a pass takes those
     * instead of its variant's. It then takes about `few_microseconds`, without its launches. */
    uint32_t few_items;
    uint32_t few_tiles_per_sm;
    double few_microseconds;
} sort_tuning;

extern const sort_tuning sort_shader_tuning;

#endif
