#version 450
// One step of heat diffusion with a five-point stencil, clamped at the edges. Each invocation walks down ROWS
// cells of a column, and keeps the cells above and below in registers. The grid of cells is a whole number of
// workgroups' tiles.
#extension GL_EXT_control_flow_attributes : require

const uint ROWS = 8;

layout(local_size_x = 256) in;
layout(binding = 0) readonly restrict buffer Cells { float cells[]; };
layout(binding = 1) writeonly restrict buffer Result { float result[]; };
layout(push_constant) uniform Params {
    uint width, height;
    float rate;
};

void main() {
    uint x = gl_GlobalInvocationID.x;
    uint left = max(x, 1) - 1;
    uint right = min(x + 1, width - 1);
    uint top = gl_WorkGroupID.y * ROWS;
    float above = cells[(max(top, 1) - 1) * width + x];
    float center = cells[top * width + x];
    [[unroll]] for (uint i = 0; i < ROWS; i++) {
        uint row = (top + i) * width;
        float below = cells[min(top + i + 1, height - 1) * width + x];
        float around = above + below + cells[row + left] + cells[row + right];
        result[row + x] = center + rate * (around - 4 * center);
        above = center;
        center = below;
    }
}
