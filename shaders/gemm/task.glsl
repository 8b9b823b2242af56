// What every GEMM shader starts from: its constants, its task, and which tile of the task a workgroup computes.
// params.h lays out what the host passes.
//
// Matrices are reached through buffer addresses. With BOUND defined they are bindings instead, and the shader
// needs nothing beyond Vulkan 1.2. With GATHERED defined the task is a convolution, whose A holds images.
#extension GL_EXT_control_flow_attributes : require
#ifndef BOUND
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

#include "shaders/gemm/params.h"

// Short names for what params.h defines.
const uint I8 = SHADER_TYPE_I8, I32 = SHADER_TYPE_I32;
const uint F16 = SHADER_TYPE_F16, BF16 = SHADER_TYPE_BF16, F32 = SHADER_TYPE_F32, F64 = SHADER_TYPE_F64;
const uint A = GEMM_TASK_A, B = GEMM_TASK_B, C = GEMM_TASK_C, OUT = GEMM_TASK_OUT, BIAS = GEMM_TASK_BIAS;
const uint RELU = GEMM_ACTIVATION_RELU, GELU = GEMM_ACTIVATION_GELU, SILU = GEMM_ACTIVATION_SILU;
const uint ACTIVATION_MASK = GEMM_OPTION_ACTIVATION, EXACT = GEMM_OPTION_EXACT;
const uint ADDS_C = GEMM_OPTION_ADDS_C, ADDS_BIAS = GEMM_OPTION_ADDS_BIAS;
const uint NARROW_OUT = GEMM_OPTION_NARROW_OUT, NARROW_BIAS = GEMM_OPTION_NARROW_BIAS;

layout(local_size_x_id = GEMM_ID_INVOCATIONS) in;
layout(constant_id = GEMM_ID_INPUT_TYPE) const uint INPUT_TYPE = F16;

// A workgroup computes TILE_M x TILE_N outputs, and goes through k in steps of TILE_K.
layout(constant_id = GEMM_ID_TILE_M) const uint TILE_M = 64;
layout(constant_id = GEMM_ID_TILE_N) const uint TILE_N = 64;
layout(constant_id = GEMM_ID_TILE_K) const uint TILE_K = 32;
layout(constant_id = GEMM_ID_TRANSPOSED_A) const bool TRANSPOSED_A = false;
layout(constant_id = GEMM_ID_TRANSPOSED_B) const bool TRANSPOSED_B = false;

// The bytes to which the rows of A and B are aligned: 16, 8, or 1 for anything less.
layout(constant_id = GEMM_ID_ALIGNMENT) const uint ALIGNMENT = 16;

// True if the tasks are in a table, one for each product of a group.
layout(constant_id = GEMM_ID_GROUPED) const bool GROUPED = false;

// True if the device's packHalf2x16 is known to round to nearest even.
layout(constant_id = GEMM_ID_F16_ROUNDS_EVEN) const bool F16_ROUNDS_EVEN = false;

// The size of a quantized weight, 8 or 4. It is 0 if B has the inputs' type.
layout(constant_id = GEMM_ID_WEIGHT_BITS) const uint WEIGHT_BITS = 0;
const bool QUANTIZED = WEIGHT_BITS != 0;

// True if the shader is linked with an epilogue of the program's own.
layout(constant_id = GEMM_ID_FUSED) const bool FUSED = false;

// True if no load may pass the last byte of a matrix, even within an aligned piece.
layout(constant_id = GEMM_ID_STOPS_AT_ENDS) const bool STOPS_AT_ENDS = false;

const uint THREADS = gl_WorkGroupSize.x;
const uint SUM_TYPE = INPUT_TYPE == I8 ? I32 : INPUT_TYPE == F64 ? F64 : F32;
const uint SUM_BYTES = INPUT_TYPE == F64 ? 8 : 4;
const uint INPUT_BYTES = INPUT_TYPE == I8 ? 1 : INPUT_TYPE == SUM_TYPE ? SUM_BYTES : 2;

// A chunk is 16 bytes of an input's row: what an invocation reads with one load.
const uint CHUNK_BYTES = 16;
const uint CHUNK_ELEMENTS = CHUNK_BYTES / INPUT_BYTES;

// The output is cut into bands that are this many tiles high, and tiles are numbered column by column within a
// band. The tiles that run at the same time then share their inputs in the cache.
const uint BAND_TILES = 8;

layout(push_constant, std430) uniform Params {
#ifdef GATHERED
    gemm_gathered_task params;
#else
    gemm_task params;
#endif
};

#ifdef BOUND
#define Address uint
#define ADDRESS(words) (words).x
#else
#define Address uint64_t
#define ADDRESS(words) packUint2x32(words)

// A group's tables: a task for each product, and the number of each task's first tile. `params` then holds their
// addresses as A and B, their length as m, and first_workgroup. Its other fields are not used.
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer TaskTable {
    gemm_task tasks[];
};
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer FirstTiles {
    uint first_tiles[];
};
#endif

// This workgroup's share of the work. begin_task and begin_tile set these.
gemm_task task;
uvec2 batch;  // the product's index in the inner and in the outer level of the batch
uint split;   // which part of k it sums
uvec2 corner; // the tile's first row and column

#define SPARE_WORD(index) task.strides[index].y

bool has(uint option) {
    return (task.options & option) != 0;
}

uint divide_up(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}

uint size_of(uint type) {
    return type == I8 ? 1 : type == F16 || type == BF16 ? 2 : 4;
}

// The address of an element of a matrix, in this workgroup's product.
Address address_of(uint matrix, uint row, uint column, uint element_bytes) {
    Address element = Address(batch.x) * task.strides[matrix].x + Address(batch.y) * task.strides[matrix].y;
    if (matrix != BIAS) {
        element += Address(row) * task.leading[matrix % 4];
    }
    return ADDRESS(task.starts[matrix]) + (element + column) * element_bytes;
}

#ifdef GATHERED
gemm_task given_task() {
    // With split-K the output is the partial sums, in which each group has a matrix of its own.
    uint out_stride = params.split_depth < params.k ? params.m * params.leading_out : params.n;
    uvec2 strides[] = {uvec2(params.channels, 0), uvec2(params.n * params.k, 0), uvec2(params.n, 0),
                       uvec2(out_stride, 0), uvec2(params.n, 0)};
    return gemm_task(params.starts, strides, uint[](params.leading_a, params.k, params.leading_c, params.leading_out),
                     params.m, params.n, params.k, params.split_depth, params.alpha, params.beta, params.options,
                     params.first_workgroup);
}

// The values for x and for y in one of the window's packed words.
uvec2 both_axes(uint word) {
    return uvec2(word & 0xffff, word >> 16);
}

// No tap brings a window with this y into the image.
const uint NOWHERE = 0x80000000;

#define FIRST_ROW params.first_row
#define FIRST_PRODUCT params.first_product
#else
#define given_task() params
#define FIRST_ROW SPARE_WORD(GEMM_SPARE_FIRST_ROW)
#define FIRST_PRODUCT SPARE_WORD(GEMM_SPARE_FIRST_PRODUCT)
#endif

// Sets `task` and `batch`, and returns the workgroup's number within its product. The grid's y counts products.
// Its x and z together count workgroups, which may be too many for x alone.
uint begin_task() {
    uint number = params.first_workgroup + gl_WorkGroupID.z * gl_NumWorkGroups.x + gl_WorkGroupID.x;
#if !defined(BOUND) && !defined(GATHERED)
    if (GROUPED) {
        FirstTiles table = FirstTiles(packUint2x32(params.starts[B]));
        // A binary search for the last task that starts at or before this workgroup.
        uint index = 0;
        for (uint count = params.m; count > 1; count -= count / 2) {
            index += table.first_tiles[index + count / 2] <= number ? count / 2 : 0;
        }
        task = TaskTable(packUint2x32(params.starts[A])).tasks[index];
        batch = uvec2(0);
        return number - table.first_tiles[index];
    }
#endif
    task = given_task();
    uint inner_batches = task.options >> GEMM_OPTION_INNER_BATCHES_SHIFT;
    batch = uvec2(gl_WorkGroupID.y % inner_batches, gl_WorkGroupID.y / inner_batches);
    return number;
}

// Calls begin_task, and also sets `split` and `corner`. Returns false for a workgroup past the last tile.
bool begin_tile() {
    uint number = begin_task();
    uvec2 tiles = uvec2(divide_up(task.m, TILE_M), divide_up(task.n, TILE_N));
    split = number / (tiles.x * tiles.y);
    number -= split * tiles.x * tiles.y;

    uint band = number / (BAND_TILES * tiles.y);
    uint band_height = min(BAND_TILES, tiles.x - band * BAND_TILES);
    number -= band * BAND_TILES * tiles.y;
    corner = uvec2((band * BAND_TILES + number % band_height) * TILE_M, number / band_height * TILE_N);

    // With split-K the output is the partial sums, and each split's lie after those of the splits before it.
    uint earlier_bytes = split * gl_NumWorkGroups.y * task.m * task.leading[OUT] * SUM_BYTES;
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

// The tile's size in the dimension that is not k. Here and below, `operand` is A or B.
uint tile_width(uint operand) {
    return operand == A ? TILE_M : TILE_N;
}

bool rows_run_along_k(uint operand) {
    return operand == A ? !TRANSPOSED_A : TRANSPOSED_B;
}

bool is_quantized(uint operand) {
    return operand == B && QUANTIZED;
}

// Whether the input's rows all start at a chunk. Those of quantized weights always do.
bool is_aligned(uint operand) {
    return ALIGNMENT == CHUNK_BYTES || is_quantized(operand);
}

// The bytes that an even number of quantized weights take.
uint weight_bytes(uint count) {
    return WEIGHT_BITS == 4 ? count / 2 : count;
}

uint row_bytes(uint operand) {
    return task.leading[operand] * (is_quantized(operand) ? 1 : INPUT_BYTES);
}

// The bytes from one step of k to the next.
Address step_bytes(uint operand) {
    if (is_quantized(operand)) {
        return weight_bytes(TILE_K);
    }
    return Address(rows_run_along_k(operand) ? 1 : task.leading[operand]) * (TILE_K * INPUT_BYTES);
}

// The address of an input's element. `across` is its row of A or its column of B.
Address input_address(uint operand, uint across, uint depth) {
    if (is_quantized(operand)) {
        return address_of(B, across, weight_bytes(depth), 1);
    }
    uvec2 stored = rows_run_along_k(operand) ? uvec2(across, depth) : uvec2(depth, across);
    return address_of(operand, stored.x, stored.y, INPUT_BYTES);
}

// The address after the last element of an input that is not quantized.
Address input_end(uint operand) {
    return input_address(operand, (operand == A ? task.m : task.n) - 1, task.k - 1) + INPUT_BYTES;
}

// The address of the first element of an input that this workgroup reads.
Address tile_start(uint operand) {
    return input_address(operand, operand == A ? corner.x : corner.y, split * task.split_depth);
}
