/* What the host passes to the shaders of reduce, scan and select. Both C and GLSL include this. */
#ifndef TWINQ_SHADERS_PRIMITIVES_PARAMS_H
#define TWINQ_SHADERS_PRIMITIVES_PARAMS_H

#include "shaders/common/host_types.h"

/* The ids of the specialization constants, which the shaders explain. */
#define PRIMITIVE_ID_INVOCATIONS 0
#define PRIMITIVE_ID_LANES 1
#define PRIMITIVE_ID_RUNS 2
#define PRIMITIVE_ID_RUN_ELEMENTS 3
#define PRIMITIVE_ID_ARITHMETIC 4
#define PRIMITIVE_ID_IN_BYTES 5
#define PRIMITIVE_ID_SECOND_BYTES 6
#define PRIMITIVE_ID_RESULT_BYTES 7
#define PRIMITIVE_ID_MOST_PARTS 8
#define PRIMITIVE_ID_IS_LONG 9
#define PRIMITIVE_ID_COUNT 10

/* How values are combined. A maximum is the least of keys that are in the opposite order. */
#define PRIMITIVE_INTEGER_SUM 0
#define PRIMITIVE_FLOAT_SUM 1
#define PRIMITIVE_LEAST 2
#define PRIMITIVE_INDEX_OF_LEAST 3

/* The arrays, which are also the bindings of a shader that has any. The second holds a dot product's factors
 * or a selection's flags. */
#define PRIMITIVE_IN 0
#define PRIMITIVE_SECOND 1
#define PRIMITIVE_OUT 2
#define PRIMITIVE_SCRATCH 3
#define PRIMITIVE_BINDING_COUNT 4

/* The bits of primitive_params.options. What is decided here needs no kernel of its own. */
#define PRIMITIVE_SIGNED 0x1          /* the elements are signed integers or floats */
#define PRIMITIVE_FLOAT 0x2           /* they are floats */
#define PRIMITIVE_BF16 0x4            /* they are bf16 */
#define PRIMITIVE_GREATEST 0x8        /* the greatest element has the least key */
#define PRIMITIVE_WIDE_OFFSETS 0x10   /* the offsets are u64 */
#define PRIMITIVE_SECOND_PASS 0x20    /* the launch combines the partial results of the one before */
#define PRIMITIVE_EXCLUSIVE 0x40      /* the scan is exclusive */
#define PRIMITIVE_IN_PLACE 0x80       /* the scan overwrites its input */
#define PRIMITIVE_INDICES 0x100       /* the selection has no input, and writes indices */
#define PRIMITIVE_TAKES_TICKETS 0x200 /* workgroups take tiles in the order in which they start */
#define PRIMITIVE_OUT_OF_ORDER 0x400  /* they take later tiles first, so that they must recompute */
#define PRIMITIVE_CLEARS 0x800 /* the launch only zeroes the look-back's scratch memory, for the next one */

/* A partial result of a reduction takes this much scratch memory, whatever its type. */
#define PRIMITIVE_PARTIAL_BYTES 16

/* reduce_offsets.comp keeps three records of that size for each worker, and counts a segment as this many
 * elements when it shares out the work. */
#define PRIMITIVE_WORKER_RECORDS 3
#define PRIMITIVE_SEGMENT_WEIGHT 8

/* The look-back's scratch memory has the ticket counter in its first bytes, and then the tree. A node takes
 * twice the bytes of its value. */
#define PRIMITIVE_TICKET_BYTES 128
#define PRIMITIVE_NODE_FACTOR 2

/* A shader with bindings takes byte offsets in them in place of addresses. It finds `offsets`, `device_count`
 * and `total` in the scratch memory's binding. */
struct primitive_params {
    shader_address in_start, second_start, out_start, scratch_start;
    shader_address offsets, device_count, total;
    /* These are 64-bit numbers. */
    shader_address count, segment_length, segment_count;
    shader_address identity; /* the bits of the result for no elements */
    shader_uint options;
    shader_uint device_count_bytes, total_bytes; /* 0 if there is none */
    shader_uint groups; /* the workgroups that have work if `count` holds, or the tiles */

    /* For a reduction. */
    shader_uint team;   /* the lanes that share a short segment */
    shader_uint pieces; /* the workgroups that share a long one, or the workers if there are offsets */

    /* For a scan or a selection. */
    shader_uint skew;     /* the first tile begins this many elements before the array */
    shader_uint parts;    /* those of each subgroup, which is a power of two */
    shader_uint patience; /* how often a missing node is polled before it is recomputed */
};

#endif
