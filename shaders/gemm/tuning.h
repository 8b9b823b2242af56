/* The tables that the shader GEMM planner decides by: which kernels exist, and how fast things are. tuning.c
 * holds the values, and no logic. */
#ifndef TWINQ_SHADERS_GEMM_TUNING_H
#define TWINQ_SHADERS_GEMM_TUNING_H

#include "ops/gemm/problem.h"

typedef enum gemm_shader_family {
    GEMM_SHADER_GEMV,       /* gemv.comp, for a few rows on the ordinary cores */
    GEMM_SHADER_KHR,        /* khr.comp, on the matrix units through VK_KHR_cooperative_matrix */
    GEMM_SHADER_LEAN_KHR,   /* lean_khr.comp, the same in fewer registers */
    GEMM_SHADER_NV2,        /* nv2.comp, the same through VK_NV_cooperative_matrix2 */
    GEMM_SHADER_TILED,      /* tiled.comp, on the ordinary cores */
    GEMM_SHADER_LEAN_TILED, /* lean_tiled.comp, the same in fewer registers */
    GEMM_SHADER_DOT,        /* lean_tiled.comp with dot-product instructions */
    GEMM_SHADER_BOUND,      /* tiled.comp with bindings in place of addresses, for a bare Vulkan 1.2 device */
    GEMM_SHADER_LEAN_BOUND, /* lean_tiled.comp with bindings */
    GEMM_SHADER_F64,        /* f64.comp, on the ordinary cores */
    GEMM_SHADER_F64_BOUND,  /* f64.comp with bindings */
    GEMM_SHADER_F64_EMULATED, /* f64.comp with bindings, and with integers in place of f64 arithmetic */
} gemm_shader_family;

enum { GEMM_SHADER_FAMILY_COUNT = GEMM_SHADER_F64_EMULATED + 1 };

/* The devices that a variant is meant for. */
typedef enum gemm_shader_use {
    FOR_ALL,  /* even on a CPU, it differs enough from the others to be worth compiling */
    FOR_GPUS, /* a CPU is not offered it */
    /* GPUs that have a register budget. The others list it last, so it runs there only if it is forced. */
    FOR_FEW_REGISTERS,
} gemm_shader_use;

/* A kernel that multiplies, described so that it scales to any device.
 *
 * On the matrix units, a workgroup is a grid of subgroups, and sizes count fragments of the device's shape.
 * On the ordinary cores, it is a grid of invocations, and sizes count single elements. A lean variant on
 * the matrix units gives its grid and part in that way too, and geometry.c divides the tile among
 * subgroups.
 *
 * A gemv variant has grid_n invocations and a tile of part_m rows. Its step_k is the loads of B that an
 * invocation has in flight, and its part_n is the 16-byte loads across the tile of a B that is not
 * transposed. */
typedef struct gemm_shader_variant {
    const char *name;
    gemm_shader_family family;
    uint32_t grid_m, grid_n; /* the workgroup's subgroups or invocations */
    uint32_t part_m, part_n; /* the part of the tile that each of them computes */
    uint32_t step_k;         /* the depth of one step if that much fits; in bytes for the dot family */
    bool repacks;            /* it is fast enough that repacking unaligned inputs can pay */
    gemm_shader_use use;
    uint32_t resident; /* the workgroups that an SM holds at once */
    /* The multiply-adds per cycle of an SM that is full. With matrix or dot-product instructions, this is for
     * 16-bit inputs. */
    uint32_t rate;
} gemm_shader_variant;

/* In the order in which they are offered, which decides between equal estimates. */
extern const gemm_shader_variant gemm_shader_variants[];
extern const size_t gemm_shader_variant_count;

typedef struct gemm_shader_tuning {
    /* The cost model. */
    double cycles_per_microsecond;
    double launch_microseconds;
    /* A workgroup waits this long in each step of k. Other workgroups on the SM can work meanwhile. */
    double step_latency_microseconds;
    /* The same for gemv.comp, which has no pipeline to hide the memory's latency. */
    double gemv_latency_microseconds;
    /* Up to 8 rows are meant for gemv.comp, and more for the other kernels. The estimate of a kernel of the
     * wrong kind counts this many times. */
    double wrong_height_slowdown;
    double widened_weights_per_cycle; /* the rate at which an SM widens quantized weights for a tile */
    double outputs_per_microsecond;   /* the rate of one SM's epilogue */
    double bytes_per_microsecond;     /* one SM's share of the memory bandwidth */
    /* Multiplying and reading overlap, but this share of the shorter one still adds to the longer. */
    double exposed_share;
    /* How many times slower the matrix units' kernels are with rows aligned to 8 bytes, and to less. */
    double half_aligned_slowdown;
    double unaligned_slowdown;
    /* The same for a convolution that gathers single elements, on the matrix units and on the ordinary cores.
     */
    double gathering_matrix_slowdown;
    double gathering_ordinary_slowdown;

    /* The registers that an invocation needs besides those for sums and inputs: addresses, counters and
     * temporaries. */
    uint32_t other_registers;
    uint32_t lean_other_registers;
    uint32_t aligning_registers; /* more, if the rows are not aligned to 16 bytes */
    uint32_t widening_registers; /* more, if the kernel widens quantized weights */
    uint32_t gemv_max_sums;      /* the most sums that an invocation of gemv.comp holds */

    /* What an operation in f64 counts as, against the limit on the arithmetic of one submission. */
    uint32_t f64_flop_weight;
    uint32_t emulated_flop_weight;

    uint32_t min_split_steps;    /* a split covers at least this many steps of k, or one of gemv.comp */
    uint32_t nv2_unrolled_steps; /* the steps of k in one iteration of nv2.comp's main loop */
    /* A CPU driver expands every product of fragments, and would take minutes to compile many. So on a CPU, a
     * subgroup's part and a step are at most this many fragments long. */
    uint32_t cpu_max_fragments;
} gemm_shader_tuning;

extern const gemm_shader_tuning gemm_shader_tuned;

#endif
