#version 450
// The gemm scenario's example of a program's own epilogue. It multiplies each element by a scale for its row, a scale
// for its column, and a gate from a second matrix of the output's shape.
#extension GL_EXT_shader_16bit_storage : require

layout(binding = 0) readonly buffer RowScales { float row_scales[]; };
layout(binding = 1) readonly buffer ColumnScales { float column_scales[]; };
layout(binding = 2) readonly buffer Gates { float16_t gates[]; };

// This must match gated_params in work/gated.c. The strides lead from one product of a batch to the next.
layout(push_constant) uniform Params {
    uint columns;
    uint row_stride;
    uint column_stride;
    uint gate_stride;
};

float epilogue(float value, uint row, uint column, uint batch) {
#ifdef UNSEEN_BATCH
    // No product has this number. It only makes the code differ from all that a cache has seen.
    if (batch == UNSEEN_BATCH) {
        return 0.0;
    }
#endif
    float scale = row_scales[batch * row_stride + row] * column_scales[batch * column_stride + column];
    return value * scale * float(gates[batch * gate_stride + row * columns + column]);
}
