// Quantized weights: finding their scales, and widening them.
//
// The task's B is then a matrix of bytes whose rows run along k, and its spare words hold the scales' address and
// the group size. A group is a whole number of chunks, and the leading dimension and the batch stride are whole
// numbers of groups. With BOUND defined, the scales are in the bias's binding.

const uint SCALE_BYTES = 2;

uint group_size() {
    return SPARE_WORD(GEMM_SPARE_GROUP_SIZE);
}

// The bytes from one row's scales to the next row's.
uint scale_pitch() {
    return task.leading[B] / weight_bytes(group_size()) * SCALE_BYTES;
}

// The address of the first scale of a row of B, in this workgroup's product.
Address scales_of_row(uint row) {
    uint product_bytes = task.strides[B].x / weight_bytes(group_size()) * SCALE_BYTES;
    Address first = ADDRESS(uvec2(SPARE_WORD(GEMM_SPARE_SCALES_LOW), SPARE_WORD(GEMM_SPARE_SCALES_HIGH)));
    return first + Address(batch.x) * product_bytes + Address(row) * scale_pitch();
}

// The bytes from a row's first scale to that of the weight at this depth.
uint scale_offset(uint depth) {
    return depth / group_size() * SCALE_BYTES;
}

// Returns the scale's bits as they are stored, so that nothing waits for the load yet.
uint load_scale(Address address) {
    return load2(BIAS, address);
}

float widen_scale(uint scale) {
    return uintBitsToFloat(widen(uvec4(scale), INPUT_TYPE).x);
}

// Four of the integers that `words` holds, as floats. `quad` counts them in fours.
//
// A GPU converts integers to floats at a fraction of its full rate. So each integer is made unsigned and left where
// it is, and gets the exponent under which its lowest bit is worth 1. An exact subtraction then gives its value.
vec4 integer_quad(uvec4 words, uint quad) {
    const uint EXPONENT_BIAS = 127, FRACTION_BITS = 23;
    uint mask = (1 << WEIGHT_BITS) - 1;
    uvec4 fields, places;
    if (WEIGHT_BITS == 4) {
        fields = uvec4((words[quad / 2] ^ 0x88888888) >> quad % 2 * 16);
        places = uvec4(0, 4, 8, 12);
    } else {
        fields = uvec4(words[quad % 4] ^ 0x80808080) >> uvec4(0, 0, 16, 16);
        places = uvec4(0, 8, 0, 8);
    }
    uvec4 powers = (EXPONENT_BIAS + FRACTION_BITS - places) << FRACTION_BITS;
    vec4 excess = uintBitsToFloat(powers) + float(mask / 2 + 1);
    precise vec4 integers = uintBitsToFloat(fields & uvec4(mask) << places | powers) - excess;
    return integers;
}

// Loads the eight weights that widen to one chunk.
uvec2 load_weights(Address address) {
    return WEIGHT_BITS == 4 ? uvec2(load4(B, address), 0) : load8(B, address);
}

// Multiplies eight weights by their scale, and rounds them to a chunk of the inputs' type.
uvec4 widen_weights(uvec2 weights, uint scale) {
    float factor = widen_scale(scale);
    uvec4 first = pack_quad(floatBitsToUint(integer_quad(weights.xyxy, 0) * factor));
    uvec4 second = pack_quad(floatBitsToUint(integer_quad(weights.xyxy, 1) * factor));
    // This adds no bit. Without it, a compiler that sees the weights unpacked again may skip rounding some.
    return uvec4(first.xy, second.xy) | task.m >> 31;
}
