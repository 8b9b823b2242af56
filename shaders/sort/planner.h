/* The planner of the sort shaders. plan.c offers the plans, and lower.c builds and launches their kernels. */
#ifndef TWINQ_SHADERS_SORT_PLANNER_H
#define TWINQ_SHADERS_SORT_PLANNER_H

#include "ops/primitives/sort.h"
#include "shaders/sort/params.h"
#include "shaders/sort/tuning.h"

/* A variant's sizes on one device, for one problem's types. */
typedef struct sort_shape {
    uint32_t threads, items;
    uint32_t tile;          /* their product */
    uint32_t count_threads; /* in a workgroup of count.comp */
    uint32_t few_tile;      /* the tile for a count in device memory that turns out to be small, or 0 */
} sort_shape;

sort_shape sort_shape_of(const twq_device *device, const sort_problem *problem, const sort_variant *variant);

/* The tables begin with room for a copy of the device's count. The bands' rows and the tiles' follow. */
enum { SORT_BAND_ROWS_OFFSET = SORT_ROW_BYTES };

static inline uint64_t sort_tile_rows_offset(const sort_plan *plan) {
    return SORT_BAND_ROWS_OFFSET + (uint64_t)plan->bands * 2 * SORT_ROW_BYTES;
}

/* How far a range lies past the last offset that can be bound. */
uint64_t sort_binding_slack(const twq_device *device, twq_range range);

twq_status sort_shader_build(twq_device *device, const sort_problem *problem, const sort_plan *plan,
                             twq_kernel **kernel);
twq_status sort_shader_lower(operation *work, const sort_problem *problem, const sort_plan *plan,
                             const sort_passes *passes);

#endif
