// What every GEMM shader is told: its constants, its task, and which tile of it a workgroup computes.
// shaders/gemm/planner.h holds the host's side of all this.
//
// Matrices are reached by address. With BOUND defined they are bindings instead, and the shader needs nothing
// beyond Vulkan 1.2.
#extension GL_EXT_control_flow_attributes : require
#ifndef BOUND
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

// Values of twq_type and twq_activation.
const uint I8 = 2, I32 = 6, F16 = 9, BF16 = 10, F32 = 11;
const uint RELU = 1, GELU = 2, SILU = 3;

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint INPUT_TYPE = F16;
layout(constant_id = 2) const uint TILE_M = 64;
layout(constant_id = 3) const uint TILE_N = 64;
layout(constant_id = 4) const uint TILE_K = 32;
layout(constant_id = 5) const bool TRANSPOSED_A = false;
layout(constant_id = 6) const bool TRANSPOSED_B = false;
layout(constant_id = 7) const uint ALIGNMENT = 16;     // in bytes, of the rows of A and B: 16, 8, or less
layout(constant_id = 8) const bool GROUPED = false;    // the tasks are in a table
layout(constant_id = 9) const bool PACKS_EVEN = false; // packHalf2x16 is known to round to nearest even

const uint THREADS = gl_WorkGroupSize.x;
const uint SUM_TYPE = INPUT_TYPE == I8 ? I32 : F32;
const uint INPUT_BYTES = INPUT_TYPE == I8 ? 1 : INPUT_TYPE == F32 ? 4 : 2;

// The inputs are read in aligned chunks.
const uint CHUNK_BYTES = 16;
const uint CHUNK_ELEMENTS = CHUNK_BYTES / INPUT_BYTES;

// Tiles are numbered down bands of this many rows, so that those in flight share their inputs in cache.
const uint BAND_TILES = 8;

// The matrices.
const uint A = 0, B = 1, C = 2, OUT = 3, BIAS = 4;

// Task.options: an activation, and these bits.
const uint ACTIVATION_MASK = 3;
const uint ADDS_C = 4, ADDS_BIAS = 8;
const uint NARROW_OUT = 16, NARROW_BIAS = 32; // of the inputs' type, not the sums'
const uint EXACT = 64;                        // alpha and beta are integers, as is all the arithmetic

struct Task {
    uvec2 starts[5];  // each matrix's address, or its offset in its binding
    uvec2 strides[5]; // in elements, between the batches of the inner and of the outer level
    uint leading[4];
    uint m, n, k;
    uint split_depth; // a workgroup sums this much of k; never 0
    uint alpha, beta; // as bits
    uint options;     // its high 16 bits count the batches of the inner level
    uint first_workgroup; // of this launch, where one product or group takes several
};

layout(push_constant, std430) uniform Params {
    Task params;
};

#ifdef BOUND
#define Address uint
#define START(matrix) task.starts[matrix].x
#else
#define Address uint64_t
#define START(matrix) packUint2x32(task.starts[matrix])

// For a group, `params` holds only these tables, as A and B, the count of tasks as m, and first_workgroup.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer TaskTable {
    Task tasks[];
};
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer FirstTiles {
    uint first_tiles[];
};
#endif

Task task;
uvec2 batch;  // inner and outer
uint split;   // which part of k
uvec2 corner; // the tile's first row and column

bool has(uint option) {
    return (task.options & option) != 0;
}

uint divide_up(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}

uint size_of(uint type) {
    return type == I8 ? 1 : type == F16 || type == BF16 ? 2 : 4;
}

// Where an element of this workgroup's batch lies.
Address address_of(uint matrix, uint row, uint column, uint element_bytes) {
    Address element = Address(batch.x) * task.strides[matrix].x + Address(batch.y) * task.strides[matrix].y;
    if (matrix != BIAS) {
        element += Address(row) * task.leading[matrix % 4];
    }
    return START(matrix) + (element + column) * element_bytes;
}

// Sets `task` and `batch`, and gives the workgroup's number within its product. The grid's y counts products.
// Its x and z count workgroups, which may be too many for x alone.
uint begin_task() {
    uint number = params.first_workgroup + gl_WorkGroupID.z * gl_NumWorkGroups.x + gl_WorkGroupID.x;
#ifndef BOUND
    if (GROUPED) {
        FirstTiles table = FirstTiles(packUint2x32(params.starts[B]));
        uint index = 0;
        for (uint count = params.m; count > 1; count -= count / 2) {
            index += table.first_tiles[index + count / 2] <= number ? count / 2 : 0;
        }
        task = TaskTable(packUint2x32(params.starts[A])).tasks[index];
        batch = uvec2(0);
        return number - table.first_tiles[index];
    }
#endif
    task = params;
    uint inner_batches = task.options >> 16;
    batch = uvec2(gl_WorkGroupID.y % inner_batches, gl_WorkGroupID.y / inner_batches);
    return number;
}

// Also sets `split` and `corner`. False for a workgroup past the last tile.
bool begin_tile() {
    uint number = begin_task();
    uvec2 tiles = uvec2(divide_up(task.m, TILE_M), divide_up(task.n, TILE_N));
    split = number / (tiles.x * tiles.y);
    number -= split * tiles.x * tiles.y;

    uint band = number / (BAND_TILES * tiles.y);
    uint band_height = min(BAND_TILES, tiles.x - band * BAND_TILES);
    number -= band * BAND_TILES * tiles.y;
    corner = uvec2((band * BAND_TILES + number % band_height) * TILE_M, number / band_height * TILE_N);

    // Each split writes a batch of its own, after those of the splits before it.
    uint earlier_bytes = split * gl_NumWorkGroups.y * task.m * task.leading[OUT] * 4;
    uint carry;
    task.starts[OUT].x = uaddCarry(task.starts[OUT].x, earlier_bytes, carry);
    task.starts[OUT].y += carry;
    return split == 0 || split * task.split_depth < task.k;
}

// How much of k this workgroup sums.
uint tile_depth() {
    return min(task.split_depth, task.k - split * task.split_depth);
}

// The rows and columns of the tile that lie within the output.
uvec2 tile_size() {
    return min(uvec2(task.m, task.n) - corner, uvec2(TILE_M, TILE_N));
}

// `operand` is A or B.
uint tile_width(uint operand) {
    return operand == A ? TILE_M : TILE_N;
}

bool rows_run_along_k(uint operand) {
    return operand == A ? !TRANSPOSED_A : TRANSPOSED_B;
}

// The first element of an input that this workgroup reads.
Address tile_start(uint operand) {
    uvec2 first = uvec2(operand == A ? corner.x : corner.y, split * task.split_depth);
    first = rows_run_along_k(operand) ? first : first.yx;
    return address_of(operand, first.x, first.y, INPUT_BYTES);
}
