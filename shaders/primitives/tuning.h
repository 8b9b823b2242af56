/* The sizes of the shaders of reduce, scan and select, for each kind of device. */
#ifndef TWINQ_SHADERS_PRIMITIVES_TUNING_H
#define TWINQ_SHADERS_PRIMITIVES_TUNING_H

#include <stdbool.h>
#include <twinq.h>

/* A workgroup, and the loads of up to 16 bytes that each of its invocations has in flight. */
typedef struct primitive_size {
    uint32_t invocations;
    uint32_t runs;
} primitive_size;

typedef struct primitive_tuning {
    primitive_size reduce, scan, select;
    /* The most invocations of a shader with bindings, in which they all act as one subgroup. */
    uint32_t bound_invocations;

    /* A reduction aims for this many workgroups on each SM: for a whole array, for several long segments, and
     * with offsets. */
    uint32_t whole_groups, segment_groups, offset_groups;
    /* A workgroup reduces up to this many rounds alone, since a second launch would take longer. */
    uint32_t unshared_rounds;
    /* The most rounds that a subgroup is given, to keep its loops short. */
    uint32_t most_rounds;

    /* How often a look-back polls before it recomputes. */
    uint32_t patience;
    /* The device is known to start workgroups in the order of their ids. */
    bool starts_in_order;
} primitive_tuning;

const primitive_tuning *primitive_tuning_for(const twq_device_info *device);

#endif
