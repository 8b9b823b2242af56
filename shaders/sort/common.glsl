// What all the sort shaders share: their constants, their access to memory, and the digits of a key.
//
// With BOUND, a module needs nothing beyond Vulkan 1.2. Otherwise it uses addresses and subgroup operations.

#extension GL_EXT_control_flow_attributes : require
#ifndef BOUND
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#endif

#include "shaders/sort/params.h"

layout(local_size_x_id = SORT_CONSTANT_THREADS) in;
layout(constant_id = SORT_CONSTANT_THREADS) const uint THREADS = 128;
layout(constant_id = SORT_CONSTANT_ITEMS) const uint ITEMS = 8;
layout(constant_id = SORT_CONSTANT_SUBGROUP) const uint SUBGROUP = 32;
layout(constant_id = SORT_CONSTANT_KEY_BYTES) const uint KEY_BYTES = 4;
layout(constant_id = SORT_CONSTANT_IS_FLOAT) const uint IS_FLOAT = 0;
layout(constant_id = SORT_CONSTANT_VALUE_BYTES) const uint VALUE_BYTES = 0;
layout(constant_id = SORT_CONSTANT_IS_WIDE) const uint IS_WIDE = 0;
layout(constant_id = SORT_CONSTANT_MULTIPLIES_FAST) const uint MULTIPLIES_FAST = 0;
layout(constant_id = SORT_CONSTANT_FEW_ITEMS) const uint FEW_ITEMS = 0;

layout(push_constant, std430) uniform Params { sort_params params; };

const uint TILE = THREADS * ITEMS;

// A loop over an array of registers. A CPU's driver takes seconds to compile the unrolled code, and gains little by it.
#ifdef ROLLED
#define FOR_EACH(i, count) [[dont_unroll]] for (uint i = 0; i < (count); i++)
#else
#define FOR_EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)
#endif

// The arrays that can be read. A key or a value is held as a uvec2, whose unused bits are 0.
const uint KEYS = 0;
const uint VALUES = 1;
const uint TABLES = 2;

#ifdef BOUND
#include "shaders/sort/bindings.glsl"
#else
#include "shaders/sort/addresses.glsl"
#endif

// ---- Counts and tiles ----

// Adds numbers of 64 bits. With uaddCarry, lavapipe crashes on it at subgroup size 16.
uvec2 add(uvec2 a, uvec2 b) {
    uint low = a.x + b.x;
    return uvec2(low, a.y + b.y + uint(low < a.x));
}

Size element_count() {
    Size count = size_of(params.count);
    if (params.device_count_bytes == 0) {
        return count;
    }
    Size address = size_of(params.device_count);
    uvec2 given = uvec2(load_word(address), params.device_count_bytes == 8 ? load_word(address + 4) : 0);
    return given.y > params.count.y ? count : min(size_of(given), count);
}

// The elements of a tile that each invocation holds. It is ITEMS, unless a count in device memory turns out to be small.
// A shader sets it to a constant on each of two paths, so that a compiler makes each as lean as a shader of its own.
uint tile_rounds = ITEMS;

bool has_few(Size count) {
    return FEW_ITEMS != 0 && count <= params.few_count;
}

uint tile_size() {
    return THREADS * tile_rounds;
}

uint tile_count(Size count) {
    return uint((count + (tile_size() - 1)) / tile_size());
}

// The last bands may have fewer tiles than this, or none.
uint tiles_per_band(uint tiles) {
    return max((tiles + params.bands - 1) / params.bands, 1);
}

// The bands that have any tiles.
uint band_count(uint tiles) {
    return FEW_ITEMS != 0 ? (tiles + tiles_per_band(tiles) - 1) / tiles_per_band(tiles) : params.bands;
}

uint elements_in_tile(Size count, uint tile) {
    return uint(min(count - Size(tile) * tile_size(), Size(tile_size())));
}

Size tile_row(uint tile) {
    return size_of(params.tile_rows) + Size(tile) * SORT_ROW_BYTES;
}

// `which` is 0 for the band's first row, and 1 for its second.
Size band_row(uint band, uint which) {
    return size_of(params.band_rows) + (2 * band + which) * SORT_ROW_BYTES;
}

// ---- Digits ----

// Inverts all but the sign of a negative float, which then compares like a signed integer. This is its own inverse.
uvec2 as_integer(uvec2 key) {
    if (IS_FLOAT == 0) {
        return key;
    }
    if (KEY_BYTES == 8) {
        uint negative = uint(int(key.y) >> 31);
        return key ^ uvec2(negative, negative >> 1);
    }
    uint spare_bits = 32 - 8 * KEY_BYTES;
    return uvec2(key.x ^ uint(int(key.x << spare_bits) >> 31) >> (spare_bits + 1), 0);
}

// Where one pass's digit lies in a key, and which of its bits are inverted.
struct Pass {
    uint shift;
    uint mask;
    uint inverted;
};

uint bits_from(uvec2 key, uint shift) {
    if (KEY_BYTES < 8) {
        return key.x >> shift;
    }
    uvec2 words = shift < 32 ? key : uvec2(key.y, 0);
    return words.x >> shift % 32 | words.y << 1 << (31 - shift % 32);
}

Pass pass_from(uint first_bit) {
    uint bits = min(params.end_bit - first_bit, SORT_DIGIT_BITS);
    return Pass(first_bit, (1u << bits) - 1, bits_from(params.inverted_bits, first_bit));
}

uint digit_of(uvec2 key, Pass pass) {
    return (bits_from(as_integer(key), pass.shift) ^ pass.inverted) & pass.mask;
}

// The key that fills up the last tile. It has the greatest digit in every pass, and the sort is stable, so it stays
// behind all the real keys and changes none of their places.
uvec2 padding_key() {
    uvec2 used = uvec2(KEY_BYTES == 2 ? 0xffffu : ~0u, KEY_BYTES == 8 ? ~0u : 0u);
    return as_integer(~params.inverted_bits & used);
}

// Loads the elements `first`, `first + step` and so on of a tile that has `valid` elements.
void load_tile(uint array, uint tile, uint valid, uint first, uint step, out uvec2 elements[ITEMS]) {
    uint bytes = array == KEYS ? KEY_BYTES : VALUE_BYTES;
    Size start = size_of(array == KEYS ? params.keys : params.values) + (Size(tile) * tile_size() + first) * bytes;
    if (valid == tile_size()) {
        FOR_EACH(i, ITEMS) {
            elements[i] = uvec2(0);
            if (i < tile_rounds) {
                elements[i] = load_element(array, start + i * step * bytes, bytes);
            }
        }
        return;
    }
    FOR_EACH(i, ITEMS) {
        elements[i] = padding_key();
        if (i < tile_rounds && first + i * step < valid) {
            elements[i] = load_element(array, start + i * step * bytes, bytes);
        }
    }
}
