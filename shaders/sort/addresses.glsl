// Memory that is reached through addresses.

// An address, or a number of elements.
#define Size uint64_t

layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 8) buffer Bytes8 { uvec2 value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

const bool WRITES_KEYS = true;

Size size_of(uvec2 words) {
    return packUint2x32(words);
}

uint load_word(Size address) {
    return Bytes4(address).value;
}

uvec4 load_words(Size address) {
    return Bytes16(address).value;
}

void store_word(Size address, uint value) {
    Bytes4(address).value = value;
}

uvec2 load_element(uint array, Size address, uint bytes) {
    if (bytes == 8) {
        return Bytes8(address).value;
    }
    return uvec2(bytes == 4 ? Bytes4(address).value : uint(Bytes2(address).value), 0);
}

void store_element(Size address, uint bytes, uvec2 element) {
    if (bytes == 8) {
        Bytes8(address).value = element;
    } else if (bytes == 4) {
        Bytes4(address).value = element.x;
    } else {
        Bytes2(address).value = uint16_t(element.x);
    }
}
