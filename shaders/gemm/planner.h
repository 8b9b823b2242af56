/* GEMM on Vulkan: what its planner, its kernels and its launches share. shaders/gemm/task.glsl is the other
 * side of the task and the constants. */
#ifndef TWINQ_SHADERS_GEMM_PLANNER_H
#define TWINQ_SHADERS_GEMM_PLANNER_H

#include "ops/gemm/plan.h"

typedef enum gemm_family {
    GEMM_KHR,   /* VK_KHR_cooperative_matrix */
    GEMM_NV2,   /* VK_NV_cooperative_matrix2 */
    GEMM_TILED, /* ordinary cores */
    GEMM_BOUND, /* the same, with bindings in place of addresses: for a bare Vulkan 1.2 device */
} gemm_family;

/* A kernel, described for any device. Its cells are fragments of the device's shape, held by subgroups; on
 * ordinary cores they are single elements, held by invocations. */
typedef struct gemm_variant {
    const char *name;
    gemm_family family;
    uint32_t holders_m, holders_n; /* in a workgroup */
    uint32_t cells_m, cells_n;     /* of each holder */
    uint32_t cells_k;              /* in a step, if shared memory allows */
    bool packs;                    /* it is fast enough to repay repacking */
    bool on_cpus;                  /* on a CPU it differs enough from the others to be worth compiling */
    /* For the cost estimate: the workgroups that an SM holds, and its multiply-adds a clock when it is full.
     * On the matrix units, that is for 16-bit inputs. */
    uint32_t resident;
    uint32_t rate;
} gemm_variant;

/* A variant, sized for one device and problem. */
typedef struct gemm_geometry {
    const gemm_variant *variant;
    const twq_matrix_shape *fragment; /* NULL on ordinary cores */
    twq_shape tile;
    uint32_t invocations;
    uint32_t alignment; /* that the kernel assumes of the inputs' rows: 16, 8 or 1 */
} gemm_geometry;

/* The device's best shape for these inputs, or NULL. */
const twq_matrix_shape *gemm_vulkan_fragment(const twq_device *device, const gemm_problem *problem);

/* The least of gemm_geometry.alignment over the problems. */
uint32_t gemm_vulkan_alignment(const gemm_problem *problems, size_t count);

/* Completes a geometry whose variant, fragment and alignment are set. False if the device cannot run it. */
bool gemm_vulkan_size(const twq_device *device, const gemm_problem *problem, gemm_geometry *geometry);

typedef enum gemm_role { GEMM_A, GEMM_B, GEMM_C, GEMM_OUT, GEMM_BIAS, GEMM_ROLES } gemm_role;

/* gemm_task.options holds the activation and these. */
enum {
    GEMM_ADDS_C = 1 << 2,
    GEMM_ADDS_BIAS = 1 << 3,
    GEMM_NARROW_OUT = 1 << 4,
    GEMM_NARROW_BIAS = 1 << 5,
    GEMM_EXACT = 1 << 6,
};

typedef struct gemm_task {
    uint64_t starts[GEMM_ROLES];
    uint32_t strides[GEMM_ROLES][GEMM_LEVELS];
    uint32_t leading[GEMM_BIAS];
    uint32_t m, n, k;
    uint32_t split_depth;
    uint32_t alpha, beta;
    uint16_t options;
    uint16_t inner_batches;
    uint32_t first_workgroup; /* of this launch, where one product or group takes several */
} gemm_task;

_Static_assert(sizeof(gemm_task) == 128, "all the push constants that Vulkan promises");

enum { GEMM_SUM_INVOCATIONS = 64, GEMM_PACK_INVOCATIONS = 128 };

/* These find or build a kernel. `options` are the task's. */
twq_status gemm_vulkan_multiplier(twq_device *device, const gemm_problem *problem,
                                  const gemm_geometry *geometry, uint32_t options, bool grouped,
                                  twq_kernel **kernel);
twq_status gemm_vulkan_summer(twq_device *device, twq_type input_type, bool bound, twq_kernel **kernel);
twq_status gemm_vulkan_packer(twq_device *device, twq_type input_type, twq_kernel **kernel);

/* The bytes of a group's tables. */
static inline uint64_t gemm_vulkan_table_bytes(size_t count) {
    return count * (sizeof(gemm_task) + sizeof(uint32_t));
}

/* The SMs that the device has, or is assumed to have. */
uint64_t gemm_vulkan_sm_count(const twq_device *device);

/* The arithmetic of a workgroup that sums `depth` of k. Never 0. */
static inline uint64_t gemm_vulkan_tile_flops(twq_shape tile, uint64_t depth) {
    return 2 * tile.m * tile.n * max_u64(depth, 1);
}

/* The launches that multiply in a whole pass of a plan that has been offered. */
uint32_t gemm_vulkan_multiply_launches(const twq_device *device, const gemm_problem *problem,
                                       const gemm_plan *plan);

/* Whether C must first be copied to the output, because there is no binding for both it and the bias. */
bool gemm_vulkan_copies_c(const gemm_problem *problem, const gemm_plan *plan);

/* The slots of gemm_vulkan_planner that launch. */
twq_status gemm_vulkan_describe(twq_device *device, const gemm_pass *pass, const gemm_plan *plan,
                                twq_kernel **kernel, twq_size3 *groups);
twq_status gemm_vulkan_lower(operation *work, const gemm_pass *pass, const gemm_plan *plan);
twq_status gemm_vulkan_lower_group(operation *work, const gemm_problem *problems, size_t count,
                                   const gemm_plan *plan, twq_range scratch);

#endif
