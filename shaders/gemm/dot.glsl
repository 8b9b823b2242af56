// Multiplies with dot-product instructions, which take as many elements of k as fill a word. The inputs stay packed
// in shared memory, so it holds one such word wherever it would hold one widened element. One of ELEMENT_I8 and
// ELEMENT_F16 is defined.

const uint WORD_ELEMENTS = 4 / INPUT_BYTES;

// Stores the fetched step to shared memory. If an input's rows run along k, its words are already what the
// instructions take. Otherwise each quad gets four columns of WORD_ELEMENTS rows, for interleave_rows to sort out.
void share_packed(bool of_last_step) {
    FOR_EACH_CHUNK(slot) {
        if (!chunk_exists(slot)) {
            continue;
        }
        uint operand = operand_of(slot);
        uvec4 chunk = fetched_chunk(slot, of_last_step);
        uint row = chunk_row(slot);
        [[unroll]] for (uint word = 0; word < 4; word++) {
            uint in_row = chunk_column(operand) * 4 + word;
            if (rows_run_along_k(operand)) {
                quads[quad_at(operand, in_row, row / 4)][row % 4] = chunk[word];
            } else {
                uint quad = quad_at(operand, row / WORD_ELEMENTS, in_row / INPUT_BYTES);
                quads[quad][row % WORD_ELEMENTS * INPUT_BYTES + word % INPUT_BYTES] = chunk[word];
            }
        }
    }
}

// Transposes a quad that holds one row after the other, so that each word holds one column.
uvec4 interleave(uvec4 rows) {
    if (INPUT_BYTES == 1) {
        // Pairs of rows are interleaved byte by byte. The halves that result are interleaved below.
        const uint EVEN = 0x00ff00ff;
        uvec2 even = rows.xz & EVEN | (rows.yw & EVEN) << 8;
        uvec2 odd = rows.xz >> 8 & EVEN | rows.yw & ~EVEN;
        rows = uvec4(even.x, odd.x, even.y, odd.y);
    }
    uvec2 low = rows.xy & 0xffff | rows.zw << 16;
    uvec2 high = rows.xy >> 16 | rows.zw & 0xffff0000;
    return INPUT_BYTES == 1 ? uvec4(low, high) : uvec4(low.x, high.x, low.y, high.y);
}

void interleave_rows() {
    const uint FIRST = TRANSPOSED_A ? 0 : QUADS_OF_A;
    const uint END = TRANSPOSED_B ? QUADS_OF_A : STAGE_QUADS;
    if (FIRST < END) {
        barrier();
        [[dont_unroll]] for (uint quad = FIRST + gl_LocalInvocationID.x; quad < END; quad += THREADS) {
            quads[quad] = interleave(quads[quad]);
        }
    }
}

void share_step(bool of_last_step) {
    share_packed(of_last_step);
    interleave_rows();
}

#ifdef ELEMENT_I8
// OpSDot, with the capabilities DotProductInput4x8BitPacked and DotProduct. Format 0 is four packed bytes.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int dot_of_bytes(uint a, uint b, spirv_literal int format);

uint multiply_add(uint a, uint b, uint sum) {
    return sum + dot_of_bytes(a, b, 0);
}
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require

// OpFDot2MixAcc32VALVE, with the capability DotProductFloat16AccFloat32VALVE. No CPU driver has it, so the tests
// define it as a macro.
#ifndef add_dot_of_halves
spirv_instruction(extensions = ["SPV_VALVE_mixed_float_dot_product"], capabilities = [6912], id = 6916)
float add_dot_of_halves(f16vec2 a, f16vec2 b, float sum);
#endif

uint multiply_add(uint a, uint b, uint sum) {
    return floatBitsToUint(add_dot_of_halves(unpackFloat2x16(a), unpackFloat2x16(b), uintBitsToFloat(sum)));
}
#endif
