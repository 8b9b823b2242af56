// Copies one tile of f16 to another, with no regard for the sizes of the buffers. Every subgroup makes the same
// copy, so that they all meet the end of a buffer at once.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(binding = 0) writeonly buffer Target { UNIT target[]; };
layout(binding = 1) readonly buffer Source { UNIT source[]; };
layout(push_constant) uniform Params { uint to_and_from; };

void main() {
    const uint tile_units = M * N / UNIT_LENGTH;
    const uint stride = (LAYOUT == gl_CooperativeMatrixLayoutRowMajor ? N : M) / UNIT_LENGTH;
    coopmat<float16_t, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> tile;
    coopMatLoad(tile, source, to_and_from % 256 * tile_units, stride, LAYOUT);
    coopMatStore(tile, target, to_and_from / 256 * tile_units, stride, LAYOUT);
}
