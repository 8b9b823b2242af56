#version 450
// GEMM with a few rows, on the ordinary cores. It takes as long as reading B does, so B goes straight from memory
// to the registers that multiply it. A is small, and comes from the cache.
//
// Tiling: a workgroup computes TILE_M x TILE_N outputs, and its invocations are spread along k. In each step, an
// invocation loads LOADS chunks of B, one below the other, and multiplies them by PART_M rows of A.
//
//     B is transposed                        B is not transposed
//            k ->                                 n ->
//     n | 0 | 1 | 2 | 3 | ... | 127 |        k | 0 | 1 | 2 | 3 |      A box is LOADS stored rows high and one chunk
//                                              | 4 | 5 | 6 | 7 |      wide, and shows the invocation that loads it.
//                                              |      ...      |
//
// If PART_M is less than TILE_M, several neighbouring invocations load each box, for different rows of A.
//
// Pipeline: none. A step's loads are all in flight together, and other workgroups hide the wait. At the end, the
// invocations' sums are added up in shared memory, in an order that depends on no subgroup.
//
// Limits: all sizes are powers of two, and LOADS is at least 4. ALIGNMENT is 16 or 1, and says nothing of a
// transposed A, which is read element by element.
#extension GL_GOOGLE_include_directive : require
#define BLOCK_ROWS 1
#include "task.glsl"
#include "memory.glsl"
#include "epilogue.glsl"
#include "weights.glsl"

layout(constant_id = GEMM_ID_GEMV_PART_M) const uint PART_M = 1;
layout(constant_id = GEMM_ID_GEMV_LOADS) const uint LOADS = 8;

// An invocation multiplies PART_M x PART_N x PART_K in each step.
const uint CHUNK_OF_B = WEIGHT_BITS == 4 ? 32 : WEIGHT_BITS == 8 ? 16 : CHUNK_ELEMENTS;
const uint PART_N = TRANSPOSED_B ? LOADS : CHUNK_OF_B;
const uint PART_K = TRANSPOSED_B ? CHUNK_OF_B : LOADS;
const uint QUADS_N = PART_N / 4;
const uint QUADS = PART_M * QUADS_N;

// A place is one part of the tile's outputs. Invocation i works for place i % PLACES.
const uint PLACES_N = TILE_N / PART_N;
const uint PLACES = TILE_M / PART_M * PLACES_N;

// A piece is as much of a row of A as one load takes.
const uint PIECE_ELEMENTS = PART_K < CHUNK_ELEMENTS ? PART_K : CHUNK_ELEMENTS;
const uint PIECE_BYTES = PIECE_ELEMENTS * INPUT_BYTES;

const uint HALF = (THREADS + 1) / 2;
shared uvec4 shared_sums[QUADS * HALF];

#define FOR_EACH(index, count) [[unroll]] for (uint index = 0; index < (count); index++)

uvec4 sums[QUADS];

// This invocation's first element of each input in the current step.
Address cursor_a, cursor_b;

// The last row and column of its part that lie within the output. Those past them read the same inputs again,
// which only affects sums that are never stored.
uint last_row, last_column;

// What the current step has loaded of B.
uvec4 chunks[LOADS];
float scales[LOADS];

uvec2 corner_of_place(uint place) {
    return corner + uvec2(place / PLACES_N * PART_M, place % PLACES_N * PART_N);
}

uvec4 load_aligned(uint operand, Address address, uint size) {
    return is_quantized(operand) ? load16(B, address) : load_piece_before(operand, address, size, input_end(operand));
}

// The first and the second of the two aligned chunks that hold `count` bytes. The second is the first again if that
// has them all.
uvec4 load_low(uint operand, Address address) {
    return load_aligned(operand, address & -int64_t(CHUNK_BYTES), CHUNK_BYTES);
}

uvec4 load_high(uint operand, Address address, uint count) {
    return load_low(operand, address + count - 1);
}

// Here and below, `left` is how much of this invocation's PART_K lies within k. What lies past k is zero in both
// inputs, since either could otherwise make a NaN.
void load_b(uint left) {
    uint last = TRANSPOSED_B ? last_column : left - 1;
    uint count = (TRANSPOSED_B ? left : last_column + 1) * INPUT_BYTES;
    uvec4 high[LOADS];
    FOR_EACH(index, LOADS) {
        Address address = cursor_b + min(index, last) * row_bytes(B);
        chunks[index] = is_aligned(B) ? load_aligned(B, address, CHUNK_BYTES) : load_low(B, address);
        high[index] = is_aligned(B) ? uvec4(0) : load_high(B, address, count);
    }
    FOR_EACH(index, LOADS) {
        if (!is_aligned(B)) {
            chunks[index] = realign(chunks[index], high[index], uint(cursor_b) + min(index, last) * row_bytes(B));
        }
        if (!QUANTIZED && SUM_TYPE != I32) {
            chunks[index] &= TRANSPOSED_B ? keep_bytes(uvec4(~0u), count) : uvec4(index < left ? ~0u : 0);
        }
    }
}

void load_scales(Address first) {
    FOR_EACH(index, LOADS) {
        scales[index] = widen_scale(load_scale(first + min(index, last_column) * scale_pitch()));
    }
}

// Loads a piece of an A that is not transposed. `depth` is where it starts within the part.
uvec4 load_piece_of_a(uint row, uint depth, uint left) {
    uint count = min(left - min(depth, left), PIECE_ELEMENTS) * INPUT_BYTES;
    Address address = cursor_a + min(row, last_row) * row_bytes(A) + (count > 0 ? depth * INPUT_BYTES : 0);
    uvec4 piece = is_aligned(A) ? load_aligned(A, address, PIECE_BYTES)
                                : realign(load_low(A, address), load_high(A, address, max(count, 1)), uint(address));
    return QUANTIZED ? piece : keep_bytes(piece, count);
}

// Loads four elements along k of a transposed A, and widens them.
uvec4 gather_quad(uint row, uint depth, uint left) {
    uvec4 elements;
    FOR_EACH(index, 4) {
        Address address = cursor_a + min(depth + index, left - 1) * row_bytes(A) + min(row, last_row) * INPUT_BYTES;
        uint element = load_element(A, address, INPUT_BYTES);
        elements[index] = depth + index < left ? element : 0;
    }
    return widen(elements, INPUT_TYPE);
}

// Returns sum + dot(a, b). For quantized weights, `b` holds their integers and `scale` their scale.
uint add_dot(uvec4 a, uvec4 b, float scale, uint sum) {
    if (SUM_TYPE == I32) {
        return a.w * b.w + (a.z * b.z + (a.y * b.y + (a.x * b.x + sum)));
    }
    vec4 x = uintBitsToFloat(a), y = uintBitsToFloat(b);
    float first = QUANTIZED ? x.x * y.x : fma(x.x, y.x, uintBitsToFloat(sum));
    float total = fma(x.w, y.w, fma(x.z, y.z, fma(x.y, y.y, first)));
    return floatBitsToUint(QUANTIZED ? fma(total, scale, uintBitsToFloat(sum)) : total);
}

// These two multiply four elements along k, from `depth` on, of each row of A.
void multiply_transposed(uvec4 a[PART_M], uint depth) {
    FOR_EACH(column, PART_N) {
        uvec4 b = QUANTIZED ? floatBitsToUint(integer_quad(chunks[column], depth / 4))
                            : quad_of_chunk(chunks[column], depth / 4);
        FOR_EACH(row, PART_M) {
            uint quad = row * QUADS_N + column / 4;
            sums[quad][column % 4] = add_dot(a[row], b, scales[column], sums[quad][column % 4]);
        }
    }
}

void multiply_plain(uvec4 a[PART_M], uint depth) {
    FOR_EACH(index, 4) {
        FOR_EACH(quad, QUADS_N) {
            uvec4 b = quad_of_chunk(chunks[depth + index], quad);
            FOR_EACH(row, PART_M) {
                sums[row * QUADS_N + quad] = multiply_add_quad(a[row][index], b, sums[row * QUADS_N + quad]);
            }
        }
    }
}

void multiply_step(uint left) {
    FOR_EACH(piece, PART_K / PIECE_ELEMENTS) {
        uvec4 pieces[PART_M];
        FOR_EACH(row, PART_M) {
            pieces[row] = TRANSPOSED_A ? uvec4(0) : load_piece_of_a(row, piece * PIECE_ELEMENTS, left);
        }
        FOR_EACH(quad, PIECE_ELEMENTS / 4) {
            uint depth = piece * PIECE_ELEMENTS + quad * 4;
            uvec4 a[PART_M];
            FOR_EACH(row, PART_M) {
                a[row] = TRANSPOSED_A ? gather_quad(row, depth, left) : quad_of_chunk(pieces[row], quad);
            }
            if (TRANSPOSED_B) {
                multiply_transposed(a, depth);
            } else {
                multiply_plain(a, depth);
            }
        }
    }
}

void multiply_tile() {
    uvec2 first = corner_of_place(gl_LocalInvocationID.x % PLACES);
    if (first.x >= task.m || first.y >= task.n) {
        return;
    }
    last_row = min(task.m - first.x, PART_M) - 1;
    last_column = min(task.n - first.y, PART_N) - 1;
    uint depth = split * task.split_depth + gl_LocalInvocationID.x / PLACES * PART_K;
    uint end = split * task.split_depth + tile_depth();
    cursor_a = input_address(A, first.x, depth);
    cursor_b = input_address(B, first.y, depth);
    Address row_scales = QUANTIZED ? scales_of_row(first.y) : 0;
    [[dont_unroll]] for (; depth < end; depth += TILE_K) {
        uint left = QUANTIZED ? PART_K : min(end - depth, PART_K);
        load_b(left);
        if (QUANTIZED) {
            load_scales(row_scales + scale_offset(depth));
        }
        multiply_step(left);
        cursor_a += step_bytes(A);
        cursor_b += step_bytes(B);
    }
}

// Adds up the sums of each place's invocations, by halving their number until one is left. Quad q of place p is
// then at shared_sums[q * HALF + p]. The first halving starts from registers, which halves the shared memory.
void add_invocations() {
    uint invocation = gl_LocalInvocationID.x;
    if (invocation >= HALF) {
        FOR_EACH(quad, QUADS) {
            shared_sums[quad * HALF + invocation - HALF] = sums[quad];
        }
    }
    barrier();
    if (invocation < HALF) {
        FOR_EACH(quad, QUADS) {
            shared_sums[quad * HALF + invocation] = add_quads(sums[quad], shared_sums[quad * HALF + invocation]);
        }
    }
    barrier();
    [[dont_unroll]] for (uint width = HALF / 2; width >= PLACES; width /= 2) {
        [[dont_unroll]] for (uint pair = invocation; pair < QUADS * width; pair += THREADS) {
            uint at = (pair >> findMSB(width)) * HALF + (pair & width - 1);
            shared_sums[at] = add_quads(shared_sums[at], shared_sums[at + width]);
        }
        barrier();
    }
}

void main() {
    if (!begin_tile()) {
        return;
    }
    FOR_EACH(quad, QUADS) {
        sums[quad] = uvec4(0);
    }
    multiply_tile();
    add_invocations();
    uint quad = gl_LocalInvocationID.x / PLACES;
    uint place = gl_LocalInvocationID.x % PLACES;
    if (quad < QUADS) {
        uvec2 first = corner_of_place(place) + uvec2(quad / QUADS_N, quad % QUADS_N * 4);
        finish_block(first.x, 1, first.y, uvec4[](shared_sums[quad * HALF + place]));
    }
}
