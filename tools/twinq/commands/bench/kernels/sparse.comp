#version 450
// Multiplies a matrix in compressed sparse row form by a vector. LANES neighbouring invocations of a subgroup
// share a row, so that they read its entries together. The rows fill a whole number of workgroups.
#extension GL_EXT_control_flow_attributes : require
#extension GL_KHR_shader_subgroup_shuffle : require

const uint LANES = 4;

layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer Starts { uint row_starts[]; };
layout(binding = 1) readonly restrict buffer Columns { uint columns[]; };
layout(binding = 2) readonly restrict buffer Entries { float entries[]; };
layout(binding = 3) readonly restrict buffer Vector { float vector[]; };
layout(binding = 4) writeonly restrict buffer Result { float result[]; };

void main() {
    uint in_workgroup = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint position = gl_WorkGroupID.x * gl_WorkGroupSize.x + in_workgroup;
    uint row = position / LANES;
    uint end = row_starts[row + 1];
    float sum = 0;
    for (uint i = row_starts[row] + position % LANES; i < end; i += LANES) {
        sum += entries[i] * vector[columns[i]];
    }
    [[unroll]] for (uint distance = 1; distance < LANES; distance *= 2) {
        sum += subgroupShuffleXor(sum, distance);
    }
    if (position % LANES == 0) {
        result[row] = sum;
    }
}
