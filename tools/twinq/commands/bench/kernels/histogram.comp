#version 450
// Counts bytes. A workgroup counts its segment in shared memory, then adds its bins to the zeroed result.
#extension GL_EXT_control_flow_attributes : require

const uint BINS = 256;

layout(local_size_x = BINS) in;
layout(binding = 0) readonly restrict buffer Bytes { uvec4 chunks[]; };
layout(binding = 1) restrict buffer Result { uint counts[BINS]; };
layout(push_constant) uniform Params {
    uint segment; // in chunks
};

shared uint bins[BINS];

void main() {
    uint own = gl_LocalInvocationID.x;
    bins[own] = 0;
    barrier();
    for (uint i = own; i < segment; i += BINS) {
        uvec4 chunk = chunks[gl_WorkGroupID.x * segment + i];
        [[unroll]] for (int byte = 0; byte < 16; byte++) {
            atomicAdd(bins[bitfieldExtract(chunk[byte / 4], byte % 4 * 8, 8)], 1);
        }
    }
    barrier();
    atomicAdd(counts[own], bins[own]);
}
