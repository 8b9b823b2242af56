#version 450
// A kernel whose subgroups are specialized, launched with one workgroup per SM. The first subgroups multiply
// matrices, the next ones do other work (the "partner"), and the rest exit. An SM deals subgroups out to its
// four schedulers round-robin, so a role with a multiple of four subgroups is spread evenly. There is no
// barrier. Each subgroup writes its own slot of M x N results.
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;

const uint ACCUMULATORS = 4;
const uint STEP_LENGTH = 32;    // operations in one step of an arithmetic partner
const uint LOADS_IN_FLIGHT = 8; // in one step of the memory partner
const uint CHAINS = 4;
const uint EXACT_MASK = 0xffffff; // the 24 bits of an integer that a float holds exactly
const uint FMA_1 = 0, FMA_2 = 1, FMA_4 = 2, INTEGER = 3, SPECIAL = 4;

layout(binding = 0) writeonly buffer Results { float results[]; };
layout(binding = 1) readonly buffer Operands { float16_t operands[]; }; // A by rows, then B by columns
layout(binding = 2) readonly buffer Stream { uvec4 stream[]; };
layout(push_constant) uniform Params {
    uint tensor_steps;
    uint partner_steps;
    uint tensor_subgroups;
    uint partner_subgroups;
    uint partner;
    uint stream_mask;
    float one;
};

#define Sums coopmat<float, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>

void multiply(uint slot) {
    coopmat<float16_t, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
    coopmat<float16_t, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b;
    coopMatLoad(a, operands, 0, K, gl_CooperativeMatrixLayoutRowMajor);
    coopMatLoad(b, operands, M * K, K, gl_CooperativeMatrixLayoutColumnMajor);
    // Different starts keep the compiler from merging the accumulators.
    Sums sums[ACCUMULATORS];
    [[unroll]] for (uint i = 0; i < ACCUMULATORS; i++) {
        sums[i] = Sums(float(i));
    }
    for (uint step = 0; step < tensor_steps; step++) {
        [[unroll]] for (uint i = 0; i < ACCUMULATORS; i++) {
            sums[i] = coopMatMulAdd(a, b, sums[i]);
        }
    }
    coopMatStore(sums[0] + sums[1] + sums[2] + sums[3], results, slot, N, gl_CooperativeMatrixLayoutRowMajor);
}

float total(float x[CHAINS]) {
    return x[0] + x[1] + x[2] + x[3];
}

// Fewer chains leave more of the cycles idle.
float count_by_fma(const uint chains) {
    float x[CHAINS] = {0, 1, 2, 3};
    for (uint step = 0; step < partner_steps; step++) {
        [[unroll]] for (uint i = 0; i < STEP_LENGTH; i++) {
            x[i % chains] = fma(x[i % chains], one, one);
        }
    }
    return total(x);
}

float scramble_integers() {
    uint lane = gl_SubgroupInvocationID;
    uint x[CHAINS] = {lane, lane + 1, lane + 2, lane + 3};
    for (uint step = 0; step < partner_steps; step++) {
        [[unroll]] for (uint i = 0; i < STEP_LENGTH; i++) {
            x[i % CHAINS] = (x[i % CHAINS] ^ (x[i % CHAINS] >> 7)) + stream_mask;
        }
    }
    return float((x[0] ^ x[1] ^ x[2] ^ x[3]) & EXACT_MASK);
}

// Iterating x = 2^-x soon reaches a fixed point, so each step adds a known value.
float sum_exponentials() {
    float x[CHAINS] = {0.6 * one, 0.62 * one, 0.64 * one, 0.66 * one};
    float sum = 0;
    for (uint step = 0; step < partner_steps; step++) {
        [[unroll]] for (uint i = 0; i < STEP_LENGTH; i++) {
            x[i % CHAINS] = exp2(-x[i % CHAINS]);
        }
        sum += total(x);
    }
    return sum;
}

float read_memory(uint subgroup) {
    uint readers = gl_NumWorkGroups.x * partner_subgroups * gl_SubgroupSize;
    uint next = (gl_WorkGroupID.x * partner_subgroups + subgroup) * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint sum = 0;
    for (uint step = 0; step < partner_steps; step++) {
        uvec4 loaded[LOADS_IN_FLIGHT];
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            loaded[i] = stream[next & stream_mask];
            next += readers;
        }
        [[unroll]] for (uint i = 0; i < LOADS_IN_FLIGHT; i++) {
            sum += loaded[i].x + loaded[i].y + loaded[i].z + loaded[i].w;
        }
    }
    return float(sum & EXACT_MASK);
}

float run_partner(uint subgroup) {
    switch (partner) {
    case FMA_1:
        return count_by_fma(1);
    case FMA_2:
        return count_by_fma(2);
    case FMA_4:
        return count_by_fma(4);
    case INTEGER:
        return scramble_integers();
    case SPECIAL:
        return sum_exponentials();
    default:
        return read_memory(subgroup);
    }
}

void main() {
    uint slot = (gl_WorkGroupID.x * gl_NumSubgroups + gl_SubgroupID) * M * N;
    if (gl_SubgroupID < tensor_subgroups) {
        multiply(slot);
    } else if (gl_SubgroupID < tensor_subgroups + partner_subgroups) {
        results[slot + gl_SubgroupInvocationID] = run_partner(gl_SubgroupID - tensor_subgroups);
    }
}
