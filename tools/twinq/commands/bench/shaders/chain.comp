#version 450
// Each invocation runs one chain of dependent FMAs that count upwards, so its result proves that every step was
// taken. One warp stalls for most of its cycles, and it takes several to keep an SM's scheduler busy.
// Specialization constants make the workgroup occupy shared memory or registers. With PROBE, each workgroup
// also records on which SM and when it ran.
#extension GL_EXT_control_flow_attributes : require
#ifdef PROBE
#extension GL_EXT_shader_realtime_clock : require
#extension GL_NV_shader_sm_builtins : require
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint SHARED_WORDS = 1;
layout(constant_id = 2) const uint HELD_VALUES = 1;
layout(constant_id = 3) const uint STEP_LENGTH = 64; // FMAs in one step; a multiple of HELD_VALUES
const uint START_PERIOD = 1024;

layout(binding = 0) writeonly buffer Results { float results[]; };
// If this were readonly, the compiler would load the values again instead of holding them in registers.
layout(binding = 1) buffer Ones { float ones[]; };
#ifdef PROBE
layout(binding = 2) writeonly buffer Probes { uvec4 probes[]; }; // SM, start, end
#endif
layout(push_constant) uniform Params {
    uint steps;
    float one;
};

shared float exchange[SHARED_WORDS];

float start_of(uint invocation) {
    return float((gl_WorkGroupID.x * gl_WorkGroupSize.x + invocation) % START_PERIOD);
}

void main() {
#ifdef PROBE
    uint start_time = clockRealtime2x32EXT().x;
#endif
    uint self = gl_LocalInvocationIndex;
    float x = start_of(self);
    if (SHARED_WORDS > 1) {
        uint spacing = SHARED_WORDS / gl_WorkGroupSize.x;
        exchange[(self ^ 1) * spacing] = start_of(self ^ 1);
        barrier();
        x = exchange[self * spacing];
    }
    float held[HELD_VALUES];
    [[unroll]] for (uint i = 0; i < HELD_VALUES; i++) {
        held[i] = ones[self + i];
    }
    [[dont_unroll]] for (uint step = 0; step < steps; step++) {
        [[unroll]] for (uint i = 0; i < STEP_LENGTH; i++) {
            x = fma(x, one, held[i % HELD_VALUES]);
        }
    }
    results[gl_GlobalInvocationID.x] = x;
#ifdef PROBE
    barrier();
    if (self == 0) {
        probes[gl_WorkGroupID.x] = uvec4(gl_SMIDNV, start_time, clockRealtime2x32EXT().x, 0);
    }
#endif
}
