#version 450
// The functions that a monitored shader calls. monitor.c defines the macros, and link.c copies all but `main`
// into the shader. That may be SPIR-V 1.3, so nothing here selects between vectors with one condition.
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_memory_scope_semantics : require

#if VULKAN_MODEL
#pragma use_vulkan_memory_model
#define WHOLE_DEVICE gl_ScopeQueueFamily
#else
#define WHOLE_DEVICE gl_ScopeDevice
#endif

#if KEEPS_SHADOWS
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#endif

// These end the arguments of an atomic that orders nothing.
#define ACROSS_DEVICE WHOLE_DEVICE, 0, 0
#define ACROSS_GROUP gl_ScopeWorkgroup, 0, 0

#include "core/shader/spirv/monitor/protocol.h"

layout(set = SET, binding = BINDING) buffer State { uint state[]; };
layout(set = SET, binding = BINDING + 1) writeonly buffer Output { uint outputs[]; };

uint group;
uint invocation;
uint subgroup_size;

#if PRINTS
#include "core/shader/spirv/monitor/device/print.glsl"
#endif
#if CHECKS
#include "core/shader/spirv/monitor/device/report.glsl"
#include "core/shader/spirv/monitor/device/indices.glsl"
#include "core/shader/spirv/monitor/device/buffers.glsl"
#endif
#if HAS_TEXELS
#include "core/shader/spirv/monitor/device/texels.glsl"
#endif
#if CHECKS && FOLLOWS_ADDRESSES
#include "core/shader/spirv/monitor/device/addresses.glsl"
#endif
#if WATCHES_GROUP
#include "core/shader/spirv/monitor/device/region.glsl"
#include "core/shader/spirv/monitor/device/shared.glsl"
#include "core/shader/spirv/monitor/device/barriers.glsl"
#endif

void monitor_begin(const uvec3 id, const uvec3 groups, const uint index, const uint lanes) {
    group = (id.z * groups.y + id.y) * groups.x + id.x;
    invocation = index;
    subgroup_size = lanes;
#if CHECKS
    begin_indices();
#endif
#if CHECKS && FOLLOWS_ADDRESSES
    begin_addresses();
#endif
#if WATCHES_GROUP
    begin_shared();
    begin_barriers();
    begin_region();
#endif
}

void monitor_end() {
#if CHECKS
    end_indices();
#endif
#if WATCHES_GROUP
    end_barriers();
#endif
}

// The compiler keeps only the functions that are called.
void main() {
    monitor_begin(uvec3(0), uvec3(0), 0, 0);
    monitor_end();
#if PRINTS
    monitor_print_word(monitor_print(0, 0), 0, 0);
#endif
#if CHECKS
    monitor_indices(0, true, uvec4(0));
    monitor_unrolled_indices(0, true, uvec4(0));
    monitor_buffer_matrix(0, true, uvec4(0), 0, 0, 0, 0, 0, 0, 0, 0, 0);
#endif
#if HAS_TEXELS
    monitor_texel(0, true, uvec4(0), 0, 0, true, 0, 0, 0);
#endif
#if CHECKS && FOLLOWS_ADDRESSES
    monitor_address(0, true, uvec4(0), 0, uvec2(0), uvec2(0), 0, 0, 0, 0);
#endif
#if WATCHES_GROUP
    monitor_shared_matrix(0, true, uvec4(0), 0, 0, 0, 0, 0, 0, 0);
    monitor_shared(0, true, uvec4(0), 0, 0, 0, 0, uvec4(0));
    monitor_fence();
    monitor_subgroup_barrier();
    monitor_barrier(0);
    monitor_call_returned(0, monitor_barriers_passed());
#endif
}
