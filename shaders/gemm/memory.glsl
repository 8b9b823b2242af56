// Aligned loads and stores of 1 to 16 bytes, through bindings or through addresses. Loads name the matrix that
// they read. Stores always go to the output.

#ifdef BOUND

layout(binding = GEMM_BINDING_A) readonly buffer WordsOfA { uint words_a[]; };
layout(binding = GEMM_BINDING_A) readonly buffer ChunksOfA { uvec4 chunks_a[]; };
layout(binding = GEMM_BINDING_B) readonly buffer WordsOfB { uint words_b[]; };
layout(binding = GEMM_BINDING_B) readonly buffer ChunksOfB { uvec4 chunks_b[]; };
layout(binding = GEMM_BINDING_OUT) buffer WordsOfOut { uint words_out[]; };
layout(binding = GEMM_BINDING_ADDEND) readonly buffer WordsOfAddend { uint words_addend[]; };

// The binding of an input may end in the middle of a chunk. So the index is clamped, and the value that is read
// in place of the missing words is never used.
uint load4(uint matrix, Address address) {
    uint word = address / 4;
    if (matrix == A) {
        return words_a[min(word, words_a.length() - 1)];
    }
    if (matrix == B) {
        return words_b[min(word, words_b.length() - 1)];
    }
    return matrix == C && has(ADDS_BIAS) ? words_out[word] : words_addend[word];
}

uint load1(uint matrix, Address address) {
    return load4(matrix, address & ~3u) >> address % 4 * 8 & 0xff;
}

uint load2(uint matrix, Address address) {
    return load4(matrix, address & ~3u) >> address % 4 * 8 & 0xffff;
}

uvec2 load8(uint matrix, Address address) {
    return uvec2(load4(matrix, address), load4(matrix, address + 4));
}

uvec4 load16(uint matrix, Address address) {
    if (matrix == A && address / 16 < chunks_a.length()) {
        return chunks_a[address / 16];
    }
    if (matrix == B && address / 16 < chunks_b.length()) {
        return chunks_b[address / 16];
    }
    return uvec4(load8(matrix, address), load8(matrix, address + 8));
}

// Stores part of a word. It uses atomics, since the rest may belong to another invocation or another matrix.
void store_within_word(Address address, uint value, uint mask) {
    uint shift = address % 4 * 8;
    atomicAnd(words_out[address / 4], ~(mask << shift));
    atomicOr(words_out[address / 4], (value & mask) << shift);
}

void store1(Address address, uint value) {
    store_within_word(address, value, 0xff);
}

void store2(Address address, uint value) {
    store_within_word(address, value, 0xffff);
}

void store4(Address address, uint value) {
    words_out[address / 4] = value;
}

void store8(Address address, uvec2 value) {
    store4(address, value.x);
    store4(address + 4, value.y);
}

void store16(Address address, uvec4 value) {
    store8(address, value.xy);
    store8(address + 8, value.zw);
}

#else

layout(buffer_reference, std430, buffer_reference_align = 1) buffer Bytes1 { uint8_t value; };
layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Bytes8 { uvec2 value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

uint load1(uint matrix, Address address) {
    return uint(Bytes1(address).value);
}

uint load2(uint matrix, Address address) {
    return uint(Bytes2(address).value);
}

uint load4(uint matrix, Address address) {
    return Bytes4(address).value;
}

uvec2 load8(uint matrix, Address address) {
    return Bytes8(address).value;
}

uvec4 load16(uint matrix, Address address) {
    return Bytes16(address).value;
}

void store1(Address address, uint value) {
    Bytes1(address).value = uint8_t(value);
}

void store2(Address address, uint value) {
    Bytes2(address).value = uint16_t(value);
}

void store4(Address address, uint value) {
    Bytes4(address).value = value;
}

void store8(Address address, uvec2 value) {
    Bytes8(address).value = value;
}

void store16(Address address, uvec4 value) {
    Bytes16(address).value = value;
}

#endif

uint load_element(uint matrix, Address address, uint size) {
    return size == 1 ? load1(matrix, address) : size == 2 ? load2(matrix, address) : load4(matrix, address);
}

// Loads an aligned piece of 4, 8 or 16 bytes into the start of the result.
uvec4 load_piece(uint matrix, Address address, uint size) {
    return size == 4 ? load4(matrix, address).xxxx : size == 8 ? load8(matrix, address).xyxy : load16(matrix, address);
}

// The same for a piece within which the matrix may end, at `end`. What lies past that has no defined value.
uvec4 load_piece_before(uint matrix, Address address, uint size, Address end) {
    if (!STOPS_AT_ENDS || address + size <= end) {
        return load_piece(matrix, address, size);
    }
    uvec4 piece = uvec4(0);
    [[dont_unroll]] for (Address next = end; next > address; next--) {
        piece = piece << 8 | uvec4(load1(matrix, next - 1), piece.xyz >> 24);
    }
    return piece;
}

// The 16 bytes that start `skip` bytes into a pair of chunks.
uvec4 realign(uvec4 low, uvec4 high, uint skip) {
    if ((skip & 8) != 0) {
        low = uvec4(low.zw, high.xy);
        high.xy = high.zw;
    }
    if ((skip & 4) != 0) {
        low = uvec4(low.yzw, high.x);
        high.x = high.y;
    }
    if (INPUT_BYTES <= 2 && (skip & 2) != 0) {
        low = low >> 16 | uvec4(low.yzw, high.x) << 16;
        high.x >>= 16;
    }
    if (INPUT_BYTES == 1 && (skip & 1) != 0) {
        low = low >> 8 | uvec4(low.yzw, high.x) << 24;
    }
    return low;
}

// Zeroes all but the first `count` bytes.
uvec4 keep_bytes(uvec4 chunk, uint count) {
    uvec4 bits = uvec4(clamp(int(count) - ivec4(0, 4, 8, 12), 0, 4)) * 8;
    return chunk & mix((uvec4(1) << (bits & 31)) - 1, uvec4(~0u), equal(bits, uvec4(32)));
}
