#version 450
// Multiplies a banded sparse matrix by a vector, with one invocation per row. The matrix is in ELLPACK form:
// the j-th entries of all rows are stored together.
layout(local_size_x_id = 0) in;

layout(binding = 0) writeonly buffer Results { float results[]; };
layout(binding = 1) readonly buffer Values { float values[]; };
layout(binding = 2) readonly buffer Columns { uint columns[]; }; // & band_mask: offset from the diagonal
layout(binding = 3) readonly buffer Vector { float vector[]; };
layout(push_constant) uniform Params {
    uint row_entries;
    uint band_mask;
};

void main() {
    uint rows = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
    uint row = gl_GlobalInvocationID.x;
    float sum = 0;
    for (uint j = 0; j < row_entries; j++) {
        uint entry = j * rows + row;
        sum += values[entry] * vector[row + (columns[entry] & band_mask)];
    }
    results[row] = sum;
}
