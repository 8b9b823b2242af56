/* What the host passes to the attention shaders: specialization constants, bindings and push constants. Both
 * C and GLSL include this file. */
#ifndef TWINQ_SHADERS_ATTENTION_PARAMS_H
#define TWINQ_SHADERS_ATTENTION_PARAMS_H

#include "shaders/common/host_types.h"

/* The ids of the specialization constants. The shaders that declare them explain them. */
#define ATTENTION_ID_INVOCATIONS 0
#define ATTENTION_ID_TYPE 1
#define ATTENTION_ID_ALIGNMENT 2
#define ATTENTION_ID_F16_ROUNDS_EVEN 3
#define ATTENTION_ID_DEPTH 4
#define ATTENTION_ID_TILE_ROWS 5
#define ATTENTION_ID_STEP_KEYS 6
#define ATTENTION_ID_SUBGROUP_SIZE 7
#define ATTENTION_ID_COLUMN_PARTS 8
#define ATTENTION_ID_FRAGMENT_M 9
#define ATTENTION_ID_FRAGMENT_N 10
#define ATTENTION_ID_FRAGMENT_K 11
#define ATTENTION_ID_LOCKSTEP 12
#define ATTENTION_ID_LEAN 13
#define ATTENTION_ID_FETCHES_FAR 14
#define ATTENTION_ID_COUNT 15

/* Indices into the arrays of a task. The first four are also the bindings of the shaders that use no buffer
 * addresses. Vulkan promises only four, so those shaders find the lengths in the output's binding, which must
 * then be scratch memory. */
#define ATTENTION_Q 0
#define ATTENTION_K 1
#define ATTENTION_V 2
#define ATTENTION_OUT 3
#define ATTENTION_LENGTHS 4
#define ATTENTION_OPERANDS 4

/* The fields of a task's options. */
#define ATTENTION_OPTION_DEPTH 0x1ff
#define ATTENTION_OPTION_HAS_LENGTHS 0x200
#define ATTENTION_OPTION_PARTIAL 0x400 /* the output is partial results, for combine.comp to finish */
/* The bits from this one up hold the key heads whose tiles are interleaved: see tile.glsl. In combine.comp,
 * they hold the invocations that share a chunk of the output. */
#define ATTENTION_OPTION_BUNCH_SHIFT 16

/* A chunk is the part of a row that an invocation loads or stores at a time. */
#define ATTENTION_CHUNK_ELEMENTS 8

/* A partial result is what one split of the keys gives for one row. All of it is f32:
 *
 *     | reference, total, 2 unused | the weighted sums, in whole chunks |
 *
 * They are ordered by sequence, key head, row and split. */
#define ATTENTION_PARTIAL_HEADER_BYTES 16

/* The push constants of a launch. combine.comp finds the partial results in Q, and the number of key heads in
 * all sequences in `keys`. */
struct attention_task {
    /* Each operand's address, or its offset in bytes within its binding. */
    shader_address starts[ATTENTION_OPERANDS + 1];
    shader_uint batch_strides[ATTENTION_OPERANDS]; /* in elements */
    shader_uint head_strides[ATTENTION_OPERANDS];  /* in elements */
    shader_uint row_bytes[ATTENTION_OPERANDS];
    shader_uint key_heads;
    shader_uint group; /* the heads of Q for each key head */
    shader_uint queries, keys;
    shader_uint before, after; /* the band, as in ops/attention/problem.h */
    shader_uint scale;         /* the bits of an f32: the scale times log2(e) */
    shader_uint splits;
    shader_uint options;
    /* Where the work takes several launches, the number of this launch's first workgroup. */
    shader_uint first_workgroup;
};

#ifndef GL_core_profile
typedef struct attention_task attention_task;

_Static_assert(sizeof(attention_task) == 128, "Vulkan promises no more push constants than this");
#endif

#endif
