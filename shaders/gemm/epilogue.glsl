// The epilogue: applies alpha, beta, the bias and the activation to the sums, rounds them and stores them.
//
// An invocation finishes a block at a time: BLOCK_ROWS quads, one below the other. The options are only known
// at run time, so each is tested once for a whole block.
#include "activation.glsl"
#include "elements.glsl"

#ifndef BLOCK_ROWS
#define BLOCK_ROWS 4
#endif
#define FOR_EACH_ROW(index) [[unroll]] for (uint index = 0; index < BLOCK_ROWS; index++)

struct Block {
    uint row, column;   // where its first element lies in the output
    uint row_step;      // rows of the output from one of its quads to the next
    uint rows, columns; // how many of its quads, and of each quad's elements, lie within the output
};

Address block_start(uint matrix, Block block, uint size) {
    return address_of(matrix, block.row, block.column, size);
}

Address block_pitch(uint matrix, Block block, uint size) {
    return matrix == BIAS ? 0 : Address(task.leading[matrix % 4]) * (block.row_step * size);
}

bool has_whole_quads(Block block, Address start, Address pitch, uint size) {
    return block.columns == 4 && uint(start | pitch) % (4 * size) == 0;
}

// Loads the block's part of C or of the bias. Past the output's edges it repeats the last row or column.
void load_block(uint matrix, Block block, uint type, out uvec4 values[BLOCK_ROWS]) {
    uint size = size_of(type);
    Address start = block_start(matrix, block, size);
    Address pitch = block_pitch(matrix, block, size);
    if (has_whole_quads(block, start, pitch, size)) {
        FOR_EACH_ROW(index) {
            values[index] = load_whole_quad(matrix, start + min(index, block.rows - 1) * pitch, type);
        }
    } else {
        FOR_EACH_ROW(index) {
            values[index] = load_elements(matrix, start + min(index, block.rows - 1) * pitch, block.columns, type);
        }
    }
}

void store_block(Block block, uint type, uvec4 values[BLOCK_ROWS]) {
    uint size = size_of(type);
    Address start = block_start(OUT, block, size);
    Address pitch = block_pitch(OUT, block, size);
    bool whole = has_whole_quads(block, start, pitch, size);
    FOR_EACH_ROW(index) {
        uvec4 words = type == SUM_TYPE ? values[index] : pack_quad(values[index]);
        if (whole && index < block.rows) {
            store_whole_quad(start + index * pitch, words, size);
        }
        values[index] = words;
    }
    if (!whole) {
        FOR_EACH_ROW(index) {
            store_elements(start + index * pitch, index < block.rows ? block.columns : 0, values[index], size);
        }
    }
}

// Returns values + factor * terms. `terms` have the sums' type. `values` and `factor` are the bits of integers if
// the task is exact, and otherwise of floats.
uvec4 add_scaled(uvec4 values, uint factor, uvec4 terms) {
    if (SUM_TYPE == I32 && has(EXACT)) {
        return values + factor * terms;
    }
    vec4 reals = SUM_TYPE == I32 ? vec4(ivec4(terms)) : uintBitsToFloat(terms);
    return floatBitsToUint(uintBitsToFloat(values) + uintBitsToFloat(factor) * reals);
}

void add_matrix(uint matrix, Block block, uint factor, inout uvec4 values[BLOCK_ROWS]) {
    uvec4 terms[BLOCK_ROWS];
    if (INPUT_TYPE != SUM_TYPE && has(matrix == C ? NARROW_OUT : NARROW_BIAS)) {
        load_block(matrix, block, INPUT_TYPE, terms);
    } else {
        load_block(matrix, block, SUM_TYPE, terms);
    }
    FOR_EACH_ROW(index) {
        values[index] = add_scaled(values[index], factor, terms[index]);
    }
}

// Linking replaces this function with the program's epilogue. core/shader/epilogue.h explains both names.
uvec4 twinq_exchange;
void twinq_run_epilogue() {}

// Past the output's edges it repeats the last row or column, so the program's function sees only real elements.
void apply_own_epilogue(Block block, inout uvec4 values[BLOCK_ROWS]) {
    FOR_EACH_ROW(index) {
        uint row = FIRST_ROW + block.row + min(index, block.rows - 1) * block.row_step;
        [[unroll]] for (uint element = 0; element < 4; element++) {
            uint column = block.column + min(element, block.columns - 1);
#ifdef PRODUCT_COLUMNS
            // The task's columns are those of several products, side by side.
            uvec2 place = uvec2(column % PRODUCT_COLUMNS, column / PRODUCT_COLUMNS);
#else
            uvec2 place = uvec2(column, batch.x);
#endif
            twinq_exchange = uvec4(values[index][element], row, place.x, FIRST_PRODUCT + place.y);
            twinq_run_epilogue();
            values[index][element] = twinq_exchange.x;
        }
    }
}

// Rounds to nearest even and saturates. A NaN gives 0.
uvec4 round_to_i32(vec4 x) {
    const float LIMIT = 2147483648.0, BELOW_LIMIT = 2147483520.0;
    ivec4 rounded = ivec4(clamp(roundEven(x), -LIMIT, BELOW_LIMIT));
    rounded = mix(rounded, ivec4(0x7fffffff), greaterThanEqual(x, vec4(LIMIT)));
    return uvec4(mix(rounded, ivec4(0), is_nan(floatBitsToUint(x))));
}

// Applies the epilogue to a block of sums, and stores the part of it that lies within the output.
void finish_block(uint row, uint row_step, uint column, uvec4 values[BLOCK_ROWS]) {
    if (row >= task.m || column >= task.n) {
        return;
    }
    Block block = {row, column, row_step, divide_up(task.m - row, row_step), min(task.n - column, 4)};
    bool exact = SUM_TYPE == I32 && has(EXACT);
    FOR_EACH_ROW(index) {
        values[index] = add_scaled(uvec4(0), task.alpha, values[index]);
    }
    if (has(ADDS_C)) {
        add_matrix(C, block, task.beta, values);
    }
    if (has(ADDS_BIAS)) {
        add_matrix(BIAS, block, exact ? 1 : floatBitsToUint(1.0), values);
    }
    if (has(ACTIVATION_MASK)) {
        FOR_EACH_ROW(index) {
            values[index] = exact ? uvec4(max(ivec4(values[index]), 0))
                                  : floatBitsToUint(activate(uintBitsToFloat(values[index]), task.options));
        }
    }
    if (FUSED) {
        apply_own_epilogue(block, values);
    }
    if (SUM_TYPE == I32 && !exact) {
        FOR_EACH_ROW(index) {
            values[index] = round_to_i32(uintBitsToFloat(values[index]));
        }
    }
    if (INPUT_TYPE != SUM_TYPE && has(NARROW_OUT)) {
        store_block(block, INPUT_TYPE, values);
    } else {
        store_block(block, SUM_TYPE, values);
    }
}
