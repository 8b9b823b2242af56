// Loading, converting, adding and storing quads. A quad is four neighbouring elements of a row. In registers it
// is a uvec4 that holds their bits, each widened to the sums' type.
#include "shaders/common/narrow_floats.glsl"

// Widens four elements that are in the low bits of one word each.
uvec4 widen(uvec4 elements, uint type) {
    if (type == F16) {
        return floatBitsToUint(vec4(unpackHalf2x16(elements.x).x, unpackHalf2x16(elements.y).x,
                                    unpackHalf2x16(elements.z).x, unpackHalf2x16(elements.w).x));
    }
    if (type == BF16) {
        return elements << 16;
    }
    return type == I8 ? uvec4(bitfieldExtract(ivec4(elements), 0, 8)) : elements;
}

// Widens four elements that are packed at the start of `words`, as they are in memory.
uvec4 unpack_quad(uvec4 words, uint type) {
    if (size_of(type) == 1) {
        return widen(words.xxxx >> uvec4(0, 8, 16, 24), type);
    }
    return size_of(type) == 2 ? widen(words.xxyy >> uvec4(0, 16, 0, 16), type) : words;
}

// Widens one of the quads in a chunk of the inputs' type.
uvec4 quad_of_chunk(uvec4 chunk, uint quad) {
    uint word = quad * INPUT_BYTES;
    return unpack_quad(uvec4(chunk[word % 4], chunk[(word + 1) % 4], chunk.zw), INPUT_TYPE);
}

uvec4 add_quads(uvec4 a, uvec4 b) {
    return SUM_TYPE == I32 ? a + b : floatBitsToUint(uintBitsToFloat(a) + uintBitsToFloat(b));
}

uvec4 multiply_add_quad(uint a, uvec4 b, uvec4 sum) {
    if (SUM_TYPE == I32) {
        return a * b + sum;
    }
    return floatBitsToUint(fma(vec4(uintBitsToFloat(a)), uintBitsToFloat(b), uintBitsToFloat(sum)));
}

// Rounds or saturates a quad to the inputs' type, and packs it at the start of the result.
uvec4 pack_quad(uvec4 values) {
    if (INPUT_TYPE == I8) {
        uvec4 bytes = uvec4(clamp(ivec4(values), -128, 127)) & 0xff;
        return uvec4(bytes.x | bytes.y << 8 | bytes.z << 16 | bytes.w << 24, 0, 0, 0);
    }
    if (INPUT_TYPE == F32) {
        return values;
    }
    if (INPUT_TYPE == F16 && F16_ROUNDS_EVEN) {
        return uvec4(packHalf2x16(uintBitsToFloat(values.xy)), packHalf2x16(uintBitsToFloat(values.zw)), 0, 0);
    }
    uvec4 halves = INPUT_TYPE == F16 ? round_to_f16(values) : round_to_bf16(values);
    return uvec4(halves.xz | halves.yw << 16, 0, 0);
}

// Loads a quad whose address is a multiple of the quad's size.
uvec4 load_whole_quad(uint matrix, Address address, uint type) {
    if (size_of(type) == 4) {
        return load16(matrix, address);
    }
    return unpack_quad(size_of(type) == 2 ? load8(matrix, address).xyxy : load4(matrix, address).xxxx, type);
}

// Loads `count` elements one by one, at any alignment. The rest of the quad repeats the last of them.
uvec4 load_elements(uint matrix, Address address, uint count, uint type) {
    uvec4 elements;
    [[unroll]] for (uint index = 0; index < 4; index++) {
        elements[index] = load_element(matrix, address + min(index, count - 1) * size_of(type), size_of(type));
    }
    return widen(elements, type);
}

// The two stores take elements of `size` bytes that are packed at the start of `words`. This one needs an address
// that is a multiple of the quad's size.
void store_whole_quad(Address address, uvec4 words, uint size) {
    if (size == 4) {
        store16(address, words);
    } else if (size == 2) {
        store8(address, words.xy);
    } else {
        store4(address, words.x);
    }
}

// Stores the first `count` elements one by one.
void store_elements(Address address, uint count, uvec4 words, uint size) {
    [[unroll]] for (uint index = 0; index < 4; index++) {
        if (index < count) {
            if (size == 4) {
                store4(address + index * 4, words[index]);
            } else if (size == 2) {
                store2(address + index * 2, words[index / 2] >> index % 2 * 16);
            } else {
                store1(address + index, words.x >> index * 8);
            }
        }
    }
}
