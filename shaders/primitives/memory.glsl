// Aligned loads and stores of 1 to 16 bytes, through bindings or through addresses. Bits travel in the start of a
// uvec4. Every `array` and `bytes` below is a constant once the functions are inlined.

#ifdef BOUND

layout(binding = PRIMITIVE_IN) readonly buffer WordsOfIn { uint words_in[]; };
layout(binding = PRIMITIVE_IN) readonly buffer ChunksOfIn { uvec4 chunks_in[]; };
layout(binding = PRIMITIVE_SECOND) readonly buffer WordsOfSecond { uint words_second[]; };
layout(binding = PRIMITIVE_OUT) buffer WordsOfOut { uint words_out[]; };
layout(binding = PRIMITIVE_SCRATCH) buffer WordsOfScratch { uint words_scratch[]; };

#define SCRATCH_WORD(address) words_scratch[(address) / 4]

uint load_word(uint array, Address address) {
    if (array == IN) {
        return words_in[address / 4];
    }
    if (array == SECOND) {
        return words_second[address / 4];
    }
    return SCRATCH_WORD(address);
}

uvec4 load(uint array, Address address, uint bytes) {
    if (array == IN && bytes == 16) {
        return chunks_in[address / 16];
    }
    uvec4 bits = uvec4(0);
    [[unroll]] for (uint word = 0; word < 4; word++) {
        if (word * 4 < bytes) {
            bits[word] = load_word(array, address + word * 4);
        }
    }
    if (bytes < 4) {
        bits.x = bitfieldExtract(bits.x, int(address % 4 * 8), int(bytes * 8));
    }
    return bits;
}

void store(uint array, Address address, uint bytes, uvec4 bits) {
    if (bytes == 2) {
        // The other half of the word may belong to another invocation, or to another array.
        uint shift = address % 4 * 8;
        uint kept = ~(0xffffu << shift), added = (bits.x & 0xffffu) << shift;
        if (array == OUT) {
            atomicAnd(words_out[address / 4], kept);
            atomicOr(words_out[address / 4], added);
        } else {
            atomicAnd(SCRATCH_WORD(address), kept);
            atomicOr(SCRATCH_WORD(address), added);
        }
        return;
    }
    [[unroll]] for (uint word = 0; word < 4; word++) {
        if (word * 4 < bytes && array == OUT) {
            words_out[address / 4 + word] = bits[word];
        } else if (word * 4 < bytes) {
            SCRATCH_WORD(address + word * 4) = bits[word];
        }
    }
}

#else

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes1 { uint8_t value; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Bytes8 { uvec2 value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Floats4 { vec4 value; };

#define SCRATCH_WORD(address) Bytes4(address).value

uvec4 load(uint array, Address address, uint bytes) {
    uvec4 bits = uvec4(0);
    if (bytes == 1) {
        bits.x = uint(Bytes1(address).value);
    } else if (bytes == 2) {
        bits.x = uint(Bytes2(address).value);
    } else if (bytes == 4) {
        bits.x = Bytes4(address).value;
    } else if (bytes == 8) {
        bits.xy = Bytes8(address).value;
    } else {
        bits = Bytes16(address).value;
    }
    return bits;
}

void store(uint array, Address address, uint bytes, uvec4 bits) {
    if (bytes == 2) {
        Bytes2(address).value = uint16_t(bits.x);
    } else if (bytes == 4) {
        Bytes4(address).value = bits.x;
    } else if (bytes == 8) {
        Bytes8(address).value = bits.xy;
    } else if (array == OUT && ARITHMETIC == PRIMITIVE_FLOAT_SUM && RESULT_BYTES == 4) {
        // NVRTC would split a store of integers that were floats into four.
        Floats4(address).value = uintBitsToFloat(bits);
    } else {
        Bytes16(address).value = bits;
    }
}

#endif

// The address of an element of an array.
Address locate(uvec2 start, Index element, uint bytes) {
    return to_index(start) + element * bytes;
}

// Element `position` of a run whose elements have this size.
uvec2 element_of(uvec4 run, uint position, uint bytes) {
    if (bytes == 8) {
        return position == 0 ? run.xy : run.zw;
    }
    uint word = run[position * bytes / 4];
    return uvec2(bytes == 4 ? word : word >> position * bytes % 4 * 8 & (1u << bytes * 8) - 1, 0);
}

// Puts an element into a place of a run that is still zero.
void set_element(inout uvec4 run, uint position, uint bytes, uvec2 element) {
    if (bytes == 8) {
        run |= position == 0 ? uvec4(element, 0, 0) : uvec4(0, 0, element);
    } else {
        run[position * bytes / 4] |= element.x << position * bytes % 4 * 8;
    }
}

// Loads a u32 or a u64 that the program has put in device memory.
Index load_number(Address address, bool is_wide) {
    if (is_wide) {
        return to_index(load(SCRATCH, address, 8).xy);
    }
    return load(SCRATCH, address, 4).x;
}

// The number of elements to work on.
Index element_count() {
    Index count = to_index(params.count);
    if (params.device_count_bytes != 0) {
        count = min(count, load_number(to_index(params.device_count), params.device_count_bytes == 8));
    }
    return count;
}
