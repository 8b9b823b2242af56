// The fragments of matrix.comp, and how values get into and out of them.
//
// Nothing says which invocation holds which element of a fragment. So a value that belongs to a whole row, such as
// its reference, is kept as a fragment in which every column is the same. Whatever depends on an element's place
// passes through a strip of shared memory, of which each subgroup has its own.
//
// One of ELEMENT_F16 and ELEMENT_BF16 is defined, and TYPE agrees with it. With CONVERTS defined, the device can
// turn an accumulator into a factor, through VK_NV_cooperative_matrix2.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_vote : require
#ifdef CONVERTS
#extension GL_NV_cooperative_matrix2 : require
#endif
#ifdef ELEMENT_BF16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Element float16_t
#endif
#include "tile.glsl"

layout(constant_id = ATTENTION_ID_SUBGROUP_SIZE) const uint SUBGROUP_SIZE = 32;
layout(constant_id = ATTENTION_ID_FRAGMENT_M) const uint FRAGMENT_M = 16;
layout(constant_id = ATTENTION_ID_FRAGMENT_N) const uint FRAGMENT_N = 16;
layout(constant_id = ATTENTION_ID_FRAGMENT_K) const uint FRAGMENT_K = 16;

#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define NarrowSums coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>
#define FragmentOfA coopmat<Element, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define FragmentOfB coopmat<Element, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define FOR_EACH_ELEMENT(index, fragment) [[unroll]] for (int index = 0; index < fragment.length(); index++)

// These repeat a statement with no loop, at most two and eight times. NVIDIA's compiler may unroll a loop too late
// if it holds a loop over elements. The arrays that it indexes then stay in memory, at a quarter of the speed.
// The index stays in range even in the copies that never run, since Mesa's compiler for AMD crashes otherwise.
#define IF_BELOW(value, index, count, statement) if (count > value) { uint index = value % count; statement; }
#define REPEAT_2(index, count, statement) IF_BELOW(0, index, count, statement) IF_BELOW(1, index, count, statement)
#define REPEAT_8(index, count, statement)                                     \
    REPEAT_2(index, count, statement)                                         \
    IF_BELOW(2, index, count, statement) IF_BELOW(3, index, count, statement) \
    IF_BELOW(4, index, count, statement) IF_BELOW(5, index, count, statement) \
    IF_BELOW(6, index, count, statement) IF_BELOW(7, index, count, statement)

const int BY_ROWS = gl_CooperativeMatrixLayoutRowMajor;
const int BY_COLUMNS = gl_CooperativeMatrixLayoutColumnMajor;

// A slice is FRAGMENT_K columns of FRAGMENT_M rows. It is one fragment of A, or this many accumulators.
const uint SLICE_SUMS = FRAGMENT_K / FRAGMENT_N;
const uint SLICE_CHUNKS = FRAGMENT_K / CHUNK_ELEMENTS; // in each row

// Shared memory is an array of 16-byte cells. A row of K or V ends with a spare cell, against bank conflicts. A strip
// holds a slice in f32, and then a line, which has a value for each row.
//
//     | STEP_KEYS rows of K | STEP_KEYS rows of V | strip, line | strip, line | ...
//
// Barriers cost a lone subgroup nothing. So there K and V take turns in one stage, and an SM holds more workgroups.
const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;
const uint PITCH = ROW_CHUNKS + 1;
const uint KEY_CELLS = 0;
const bool HAS_ONE_STAGE = SUBGROUPS == 1;
const uint VALUE_CELLS = HAS_ONE_STAGE ? 0 : STEP_KEYS * PITCH;
const uint FIRST_STRIP = VALUE_CELLS + STEP_KEYS * PITCH;
const uint CELL_FLOATS = 4;
const uint STRIP_PITCH = FRAGMENT_K / CELL_FLOATS;
const uint NARROW_PITCH = SLICE_CHUNKS + 1; // of a slice of 16-bit elements in the strip
const uint LINE = FRAGMENT_M * STRIP_PITCH;
const uint STRIP_CELLS = LINE + FRAGMENT_M / CELL_FLOATS;

shared uvec4 cells[FIRST_STRIP + SUBGROUPS * STRIP_CELLS];

// True on a CPU, where a subgroup's lanes always run together. lavapipe takes a subgroup's barrier for one of the
// whole workgroup, so there the subgroups would fall out of step if only some of them met it.
layout(constant_id = ATTENTION_ID_LOCKSTEP) const bool LOCKSTEP = false;

void sync_subgroup() {
    if (LOCKSTEP) {
        subgroupMemoryBarrierShared();
    } else {
        subgroupBarrier();
    }
}

uint strip() {
    return FIRST_STRIP + gl_SubgroupID * STRIP_CELLS;
}

// The lanes of a subgroup divide a slice into chunks. Each takes this many, of which the last may not exist.
const uint LANE_CHUNKS = (FRAGMENT_M * SLICE_CHUNKS + SUBGROUP_SIZE - 1) / SUBGROUP_SIZE;

// The row and the chunk within a slice.
uvec2 lane_place(uint slot) {
    uint index = slot * SUBGROUP_SIZE + gl_SubgroupInvocationID;
    return uvec2(index / SLICE_CHUNKS, index % SLICE_CHUNKS);
}

bool lane_has(uint slot) {
    return (slot + 1) * SUBGROUP_SIZE <= FRAGMENT_M * SLICE_CHUNKS || lane_place(slot).x < FRAGMENT_M;
}

// Takes the 16-bit slice that has just been written to the strip.
FragmentOfA take_slice() {
    FragmentOfA slice;
    sync_subgroup();
    coopMatLoad(slice, cells, strip(), NARROW_PITCH, BY_ROWS);
    sync_subgroup();
    return slice;
}

// Rounds a slice to the elements' type, to be multiplied.
FragmentOfA to_factor(Sums slice[SLICE_SUMS]) {
#ifdef CONVERTS
    return FragmentOfA(slice[0]);
#else
    FOR_EACH(part, SLICE_SUMS) {
        uint cell = strip() + part * FRAGMENT_N / CHUNK_ELEMENTS;
        coopMatStore(NarrowSums(slice[part]), cells, cell, NARROW_PITCH, BY_ROWS);
    }
    return take_slice();
#endif
}

void set_line(uint index, float value) {
    cells[strip() + LINE + index / CELL_FLOATS][index % CELL_FLOATS] = floatBitsToUint(value);
}

// Takes the line that has just been written. A stride of 0 repeats it in every column.
Sums take_line() {
    Sums repeated;
    sync_subgroup();
    coopMatLoad(repeated, cells, strip() + LINE, 0, BY_COLUMNS);
    sync_subgroup();
    return repeated;
}

// A fragment in which each element is the number of its column.
Sums column_numbers() {
    uint cell = gl_SubgroupInvocationID;
    if (cell < FRAGMENT_N / CELL_FLOATS) {
        cells[strip() + cell] = floatBitsToUint(vec4(cell * CELL_FLOATS + uvec4(0, 1, 2, 3)));
    }
    Sums numbers;
    sync_subgroup();
    coopMatLoad(numbers, cells, strip(), 0, BY_ROWS);
    sync_subgroup();
    return numbers;
}

vec4 strip_floats(uint row, uint cell) {
    return uintBitsToFloat(cells[strip() + row * STRIP_PITCH + cell]);
}

// Replaces each element by the highest of its row.
Sums row_maxima(Sums values) {
    coopMatStore(values, cells, strip(), STRIP_PITCH, BY_ROWS);
    sync_subgroup();
    uint row = gl_SubgroupInvocationID;
    if (row < FRAGMENT_M) {
        vec4 highest = strip_floats(row, 0);
        [[unroll]] for (uint cell = 1; cell < FRAGMENT_N / CELL_FLOATS; cell++) {
            highest = max(highest, strip_floats(row, cell));
        }
        set_line(row, max(max(highest.x, highest.y), max(highest.z, highest.w)));
    }
    return take_line();
}

// Reads a fragment whose columns are all the same, at the row of each of the lane's chunks.
void read_rows(Sums repeated, out float values[LANE_CHUNKS]) {
    coopMatStore(repeated, cells, strip(), STRIP_PITCH, BY_ROWS);
    sync_subgroup();
    FOR_EACH(slot, LANE_CHUNKS) {
        values[slot] = strip_floats(lane_place(slot).x % FRAGMENT_M, 0).x;
    }
    sync_subgroup();
}

Sums maxima(Sums a, Sums b) {
    FOR_EACH_ELEMENT(index, a) {
        a[index] = max(a[index], b[index]);
    }
    return a;
}

// Whether any element in the whole subgroup exceeds the limit.
bool any_exceeds(Sums values, float limit) {
    float highest = limit;
    FOR_EACH_ELEMENT(index, values) {
        highest = max(highest, values[index]);
    }
    return subgroupAny(highest > limit);
}
