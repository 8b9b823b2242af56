// Memory that is reached through bindings, as whole words.

// An offset within a binding, or a number of elements.
#define Size uint

layout(binding = SORT_BINDING_KEYS) readonly buffer Keys { uint key_words[]; };
layout(binding = SORT_BINDING_VALUES) readonly buffer Values { uint value_words[]; };
layout(binding = SORT_BINDING_OUT) buffer Out { uint out_words[]; };
layout(binding = SORT_BINDING_TABLES) buffer Tables { uint table_words[]; };

// There is one slot for output. So a launch with values writes only those, and another writes the keys.
const bool WRITES_KEYS = VALUE_BYTES == 0;

Size size_of(uvec2 words) {
    return words.x;
}

uint load_word(Size address) {
    return table_words[address / 4];
}

uvec4 load_words(Size address) {
    return uvec4(load_word(address), load_word(address + 4), load_word(address + 8), load_word(address + 12));
}

void store_word(Size address, uint value) {
    table_words[address / 4] = value;
}

uint load_array_word(uint array, uint index) {
    return array == KEYS ? key_words[index] : value_words[index];
}

uvec2 load_element(uint array, Size address, uint bytes) {
    uint word = load_array_word(array, address / 4);
    if (bytes == 2) {
        return uvec2(word >> address % 4 * 8 & 0xffff, 0);
    }
    return uvec2(word, bytes == 8 ? load_array_word(array, address / 4 + 1) : 0);
}

void store_element(Size address, uint bytes, uvec2 element) {
    if (bytes == 2) {
        // The other half of the word may belong to another invocation, or lie outside the array.
        uint shift = address % 4 * 8;
        atomicAnd(out_words[address / 4], ~(0xffffu << shift));
        atomicOr(out_words[address / 4], element.x << shift);
        return;
    }
    out_words[address / 4] = element.x;
    if (bytes == 8) {
        out_words[address / 4 + 1] = element.y;
    }
}
