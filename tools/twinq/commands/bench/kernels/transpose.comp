#version 450
// A workgroup moves one tile through shared memory, so that both its reads and its writes run along rows.
// The tile's spare column keeps a column's elements in different banks. Sizes are multiples of the tile.
#extension GL_EXT_control_flow_attributes : require

const uint TILE = 32;

layout(local_size_x = TILE, local_size_y = 8) in;
layout(binding = 0) readonly restrict buffer Matrix { float matrix[]; };
layout(binding = 1) writeonly restrict buffer Result { float result[]; };
layout(push_constant) uniform Params {
    uint width, height;
};

shared float tile[TILE][TILE + 1];

void main() {
    uvec2 corner = gl_WorkGroupID.xy * TILE;
    uvec2 own = gl_LocalInvocationID.xy;
    [[unroll]] for (uint row = 0; row < TILE; row += gl_WorkGroupSize.y) {
        tile[own.y + row][own.x] = matrix[(corner.y + own.y + row) * width + corner.x + own.x];
    }
    barrier();
    [[unroll]] for (uint row = 0; row < TILE; row += gl_WorkGroupSize.y) {
        result[(corner.x + own.y + row) * height + corner.y + own.x] = tile[own.x][own.y + row];
    }
}
