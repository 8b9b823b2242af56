/* What the host passes to the GEMM shaders: specialization constants, bindings and push constants. Both C and
 * GLSL include this file. */
#ifndef TWINQ_SHADERS_GEMM_PARAMS_H
#define TWINQ_SHADERS_GEMM_PARAMS_H

#include "shaders/common/host_types.h"

/* The ids of the specialization constants that every shader has. task.glsl explains them. */
#define GEMM_ID_INVOCATIONS 0
#define GEMM_ID_INPUT_TYPE 1
#define GEMM_ID_TILE_M 2
#define GEMM_ID_TILE_N 3
#define GEMM_ID_TILE_K 4
#define GEMM_ID_TRANSPOSED_A 5
#define GEMM_ID_TRANSPOSED_B 6
#define GEMM_ID_ALIGNMENT 7
#define GEMM_ID_GROUPED 8
#define GEMM_ID_F16_ROUNDS_EVEN 9
#define GEMM_ID_WEIGHT_BITS 10
#define GEMM_ID_FUSED 11
#define GEMM_ID_STOPS_AT_ENDS 12

/* From here on, each shader has its own. */
#define GEMM_ID_KHR_SUBGROUPS_M 13
#define GEMM_ID_KHR_SUBGROUP_SIZE 14
#define GEMM_ID_KHR_FRAGMENT_M 15
#define GEMM_ID_KHR_FRAGMENT_N 16
#define GEMM_ID_KHR_FRAGMENT_K 17

#define GEMM_ID_NV2_UNROLLED_STEPS 13
#define GEMM_ID_NV2_OPTIONS 14

#define GEMM_ID_TILED_PART_M 13

#define GEMM_ID_GEMV_PART_M 13
#define GEMM_ID_GEMV_LOADS 14

#define GEMM_ID_COUNT 18

/* The bindings of the shaders that use no buffer addresses. Vulkan promises only four, so the last one holds
 * the bias if there is one, and otherwise C. With a bias, C must be the output itself. For widen.comp, it
 * holds the scales. */
#define GEMM_BINDING_A 0
#define GEMM_BINDING_B 1
#define GEMM_BINDING_OUT 2
#define GEMM_BINDING_ADDEND 3
#define GEMM_BINDING_COUNT 4

/* Indices into the arrays of a task. The bias is last because it has no leading dimension. */
#define GEMM_TASK_A 0
#define GEMM_TASK_B 1
#define GEMM_TASK_C 2
#define GEMM_TASK_OUT 3
#define GEMM_TASK_BIAS 4
#define GEMM_TASK_MATRICES 5

/* A task has no room left. So a plan that needs more takes only one index of the batch's outer level in each
 * pass, and the outer strides become spare words. These are their indices in `strides`. */
#define GEMM_SPARE_SCALES_LOW 0 /* with quantized weights: the scales' start, as in `starts` */
#define GEMM_SPARE_SCALES_HIGH 1
#define GEMM_SPARE_GROUP_SIZE 2
#define GEMM_SPARE_ALPHA_HIGH 0 /* in f64: the high words of alpha and beta */
#define GEMM_SPARE_BETA_HIGH 1
#define GEMM_SPARE_FIRST_ROW 3 /* with the program's epilogue: the numbers of the first row and product */
#define GEMM_SPARE_FIRST_PRODUCT 4

/* The bits of a task's options. The lowest two hold a twq_activation. */
#define GEMM_OPTION_ACTIVATION 3
#define GEMM_OPTION_ADDS_C 4
#define GEMM_OPTION_ADDS_BIAS 8
#define GEMM_OPTION_NARROW_OUT 16  /* C and the output have the inputs' type, and not the sums' */
#define GEMM_OPTION_NARROW_BIAS 32 /* the bias has the inputs' type */
#define GEMM_OPTION_EXACT 64       /* alpha and beta are integers, and so is all the arithmetic */
/* The bits from this one up hold the count of the batch's inner level. */
#define GEMM_OPTION_INNER_BATCHES_SHIFT 16

#define GEMM_ACTIVATION_RELU 1
#define GEMM_ACTIVATION_GELU 2
#define GEMM_ACTIVATION_SILU 3

/* One product, or one batch of them. It is the push constants of a launch, or an entry in a group's table. */
struct gemm_task {
    /* Each matrix's address, or its offset in bytes within its binding. */
    shader_address starts[GEMM_TASK_MATRICES];
    /* Elements from one product's matrix to the next: x for the inner level of the batch, y for the outer. */
    shader_uvec2 strides[GEMM_TASK_MATRICES];
    shader_uint leading[GEMM_TASK_BIAS]; /* elements from one row to the next */
    shader_uint m, n, k;
    shader_uint split_depth; /* a workgroup sums this much of k; never 0 */
    shader_uint alpha, beta; /* the bits of an f32, of an i32 if the task is exact, or an f64's low word */
    shader_uint options;
    /* Where the work takes several launches, the number of this launch's first workgroup. */
    shader_uint first_workgroup;
};

/* The push constants of a convolution. Its groups lie side by side and its filter has no gaps, so it needs no
 * batch strides, which makes room for its window. task.glsl expands it into a gemm_task. */
struct gemm_gathered_task {
    shader_address starts[GEMM_TASK_MATRICES];
    shader_uint leading_a, leading_c, leading_out;
    shader_uint m, n, k, split_depth, alpha, beta, options, first_workgroup; /* as in a gemm_task */
    shader_uint first_row, first_product;                                    /* its spare words */
    shader_uint channels;                                                    /* of one group */
    /* The rest is a gemm_window. The last four have the value for x in their low half, and for y above it. */
    shader_uint height, width, out_height, out_width;
    shader_uint taps, strides, dilations, paddings;
};

#ifndef GL_core_profile
typedef struct gemm_task gemm_task;
typedef struct gemm_gathered_task gemm_gathered_task;

_Static_assert(sizeof(gemm_task) == 128 && sizeof(gemm_gathered_task) == 128,
               "Vulkan promises no more push constants than this");
_Static_assert(GEMM_ACTIVATION_RELU == TWQ_ACTIVATION_RELU && GEMM_ACTIVATION_GELU == TWQ_ACTIVATION_GELU &&
                   GEMM_ACTIVATION_SILU == TWQ_ACTIVATION_SILU,
               "shaders and the public header must agree on the activations");
#endif

#endif
