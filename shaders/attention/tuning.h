/* The tables that the shader attention planner decides by: which kernels exist, and how fast things are.
 * tuning.c holds the values, and no logic. */
#ifndef TWINQ_SHADERS_ATTENTION_TUNING_H
#define TWINQ_SHADERS_ATTENTION_TUNING_H

#include "ops/attention/problem.h"

typedef enum attention_shader_family {
    ATTENTION_SHADER_DECODE, /* decode.comp, for a few rows on the ordinary cores */
    ATTENTION_SHADER_MATRIX, /* matrix.comp, on the matrix units */
    ATTENTION_SHADER_TILED,  /* tiled.comp, on the ordinary cores */
    ATTENTION_SHADER_BOUND, /* tiled.comp with bindings in place of addresses, for a bare Vulkan 1.2 device */
} attention_shader_family;

/* A kernel, described so that it scales to any device and depth. The sizes are the most that it takes, and
 * geometry.c reduces them until the kernel fits. */
typedef struct attention_shader_variant {
    const char *name;
    attention_shader_family family;
    uint32_t width;    /* the workgroup's subgroups, or for tiled.comp its invocations */
    uint32_t rows;     /* of the tile; for matrix.comp, the fragments that each subgroup's rows fill */
    uint32_t keys;     /* of a step; for decode.comp, those that one team has in flight */
    bool for_cpus;     /* even on a CPU, it differs enough from the others to be worth compiling */
    uint32_t resident; /* the workgroups that an SM holds at once, if shared memory allows */
    uint32_t rate;     /* the multiply-adds per cycle of an SM that is full */
} attention_shader_variant;

/* In the order in which they are offered, which decides between equal estimates. */
extern const attention_shader_variant attention_shader_variants[];
extern const size_t attention_shader_variant_count;

/* The depths that kernels are built for, in rising order. A problem gets the first that holds its own. */
extern const uint32_t attention_shader_depths[];

typedef struct attention_shader_tuning {
    /* The cost model. */
    double cycles_per_microsecond;
    double launch_microseconds;
    double tile_microseconds;     /* a workgroup takes this long to load Q and to store its results */
    double step_microseconds;     /* the least time of a step, however little it computes */
    double bytes_per_microsecond; /* one SM's share of the memory bandwidth */
    double
        exposed_share; /* computing and reading overlap, but this share of the shorter adds to the longer */
    double softmax_products;   /* the softmax of one score takes as long as this many multiply-adds */
    double unaligned_slowdown; /* of a step, if the rows are not aligned to 16 bytes */

    /* Splitting the keys. */
    uint32_t min_split_steps;
    uint32_t max_splits; /* for the sake of speed */
    uint32_t max_waves;  /* it tries splits that fill the device once, twice, and up to this many times */

    /* The key heads whose tiles are interleaved, and the bytes of K and V that they may have in all. */
    uint32_t max_bunch;
    uint64_t max_bunch_bytes;

    /* The registers that a kernel may want where the device does not say. NVIDIA's GPUs have 255, but a few
     * spills cost them less than a smaller form of the kernel does. */
    uint32_t assumed_registers;
    /* The registers that each kernel needs besides its arrays. */
    uint32_t decode_other_registers;
    uint32_t matrix_other_registers;
    uint32_t tiled_other_registers;
    uint32_t uniform_registers;  /* more, on a device where uniform values take vector registers */
    uint32_t max_lean_registers; /* a device with no more than this gets the lean form of each kernel */

    uint32_t
        max_far_depth; /* up to this, matrix.comp has the registers to fetch K and V a whole step ahead */
    uint32_t min_crowded_keys; /* it shortens its steps to this, if the SM then holds more workgroups */

    uint32_t combine_invocations;
    uint32_t max_sharers; /* the most invocations of combine.comp that share a chunk */

    /* A CPU driver expands every product of fragments, and would take minutes to compile many. So it is
     * offered only small kernels on the matrix units, and those come last. */
    uint32_t cpu_max_matrix_depth;
    uint32_t cpu_max_step_keys;
    uint32_t cpu_max_decode_rows;
    /* Older versions of lavapipe silently end an invocation's loops after 65,535 iterations in all. */
    uint32_t cpu_max_steps;
} attention_shader_tuning;

extern const attention_shader_tuning attention_shader_tuned;

#endif
