/* The rewrite that does without extensions which a Vulkan device lacks, by code that gives the same results.
 */
#ifndef TWINQ_SHADER_SPIRV_EMULATE_EMULATE_H
#define TWINQ_SHADER_SPIRV_EMULATE_EMULATE_H

#include "shader/spirv/spirv.h"

/* How a device comes by a fused multiply-add that rounds once. */
typedef enum fma_method {
    FMA_NONE,
    FMA_NATIVE,  /* it has OpFmaKHR */
    FMA_OF_GLSL, /* its driver is known to fuse the Fma of GLSL.std.450 */
    FMA_WIDENED, /* it is computed in the float type of twice the width */
} fma_method;

/* Which instructions to replace. Each comment says what the device must have instead. */
typedef struct emulations {
    bool partitions;       /* SPV_NV_shader_subgroup_partitioned: ballots and subgroup arithmetic */
    bool float_partitions; /* its partition by floats, which `partitions` implies: ballots */
    bool quad_votes;       /* SPV_KHR_quad_control: ballots */
    bool old_ballots;      /* SPV_KHR_shader_ballot: ballots and shuffles */
    bool old_votes;        /* SPV_KHR_subgroup_vote: votes */
    /* SPV_KHR_subgroup_uniform_control_flow: maximal reconvergence, which promises more. It has rules for
     * control flow that a valid module may break. */
    bool uniform_control_flow;
    bool bf16_accumulators; /* cooperative matrices of that use and type: those of f16 in the same shape */
    fma_method fma16, fma32, fma64;
} emulations;

fma_method emulate_fma_method(const emulations *wanted, twq_type type);

/* Gives no words if the module, which must be valid, declares none of what is to be replaced. */
twq_status emulate_extensions(const spirv_module *module, const emulations *wanted, bytes *words);

#endif
