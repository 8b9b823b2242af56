/* The sizes of the shaders of reduce, scan and select, for each kind of device. */
#ifndef TWINQ_SHADERS_PRIMITIVES_TUNING_H
#define TWINQ_SHADERS_PRIMITIVES_TUNING_H

#include <stdbool.h>
#include <twinq.h>

/* A workgroup, and the loads of up to 16 bytes that each of its invocations has in flight. */
typedef struct primitive_size {
    uint32_t invocations;
    uint32_t runs;
    uint32_t resident_groups; /* how many should fit on an SM, or 0 to leave that to the compiler */
} primitive_size;

typedef struct primitive_tuning {
    primitive_size long_segments, short_segments, offset_segments, scan, select;
    /* If they are set, these replace `scan` where shaders are translated to CUDA, and otherwise for 64 bits.
     */
    primitive_size translated_scan, wide_scan;
    uint32_t select_parts;  /* the most parts of a subgroup: see tile.glsl */
    uint32_t select_groups; /* a selection takes fewer parts until it has this many tiles for each SM */
    /* The invocations of a shader with bindings, in which they all act as one subgroup. */
    uint32_t bound_invocations;

    /* A segment of `long_bytes` gets a whole workgroup. Among `many_segments`, it must be longer. */
    uint32_t long_bytes, many_segments, long_bytes_among_many;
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
