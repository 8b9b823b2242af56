// What every attention shader starts from: its task, the softmax's arithmetic, and access to the operands.
// params.h lays out what the host passes.
//
// Operands are reached through buffer addresses. With BOUND defined they are bindings instead, and the shader
// needs nothing beyond Vulkan 1.2.
//
// The heads of Q that share a key head are treated as one matrix, so that they also share the loads of K and V.
// Its row r is query r / group of head r % group.
#extension GL_EXT_control_flow_attributes : require
#ifndef BOUND
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#endif

#include "shaders/attention/params.h"
#include "shaders/common/narrow_floats.glsl"

const uint Q = ATTENTION_Q, K = ATTENTION_K, V = ATTENTION_V, OUT = ATTENTION_OUT;
const uint CHUNK_ELEMENTS = ATTENTION_CHUNK_ELEMENTS;
const uint ELEMENT_BYTES = 2;

layout(local_size_x_id = ATTENTION_ID_INVOCATIONS) in;
const uint THREADS = gl_WorkGroupSize.x;

layout(constant_id = ATTENTION_ID_TYPE) const uint TYPE = SHADER_TYPE_F16;
const bool IS_F16 = TYPE == SHADER_TYPE_F16;

// Every row of every operand starts and ends at a multiple of this many bytes: 16, 4 or 2.
layout(constant_id = ATTENTION_ID_ALIGNMENT) const uint ALIGNMENT = 16;

// True if the device's packHalf2x16 is known to round to nearest even.
layout(constant_id = ATTENTION_ID_F16_ROUNDS_EVEN) const bool F16_ROUNDS_EVEN = false;

layout(push_constant, std430) uniform Params {
    attention_task task;
};

// A loop that is unrolled, so that the arrays which it indexes stay in registers.
#define FOR_EACH(index, count) [[unroll]] for (uint index = 0; index < count; index++)

uint divide_up(uint value, uint divisor) {
    return (value + divisor - 1) / divisor;
}

uint depth() {
    return task.options & ATTENTION_OPTION_DEPTH;
}

uint row_count() {
    return task.queries * task.group;
}

// ---- The softmax ----
//
// A row is summed key by key. Each key has the weight exp(scale * (score - reference)), where the row's reference
// is the highest score so far, or near it. The row keeps the total of its weights, and the sums of the rows of V
// times their weights. When the reference rises, both are scaled down. In the end the sums are divided by the total.
//
// Vulkan does not promise infinities, so these stand in for them. A hidden key has weight 0 against any reference.
const float FIRST_REFERENCE = -1e38;
const float HIDDEN_SCORE = -2e38;

// The difference comes first, because it is exact where it matters, however large the scores are.
float exponent_of(float score, float reference) {
    precise float difference = score - reference;
    return difference * uintBitsToFloat(task.scale);
}

float weight_of(float score, float reference) {
    return exp2(exponent_of(score, reference));
}

// ---- Memory ----

#ifdef BOUND

#define Address uint
#define ADDRESS(words) (words).x

layout(binding = ATTENTION_Q) readonly buffer WordsOfQ { uint words_q[]; };
layout(binding = ATTENTION_Q) readonly buffer ChunksOfQ { uvec4 chunks_q[]; };
layout(binding = ATTENTION_K) readonly buffer WordsOfK { uint words_k[]; };
layout(binding = ATTENTION_K) readonly buffer ChunksOfK { uvec4 chunks_k[]; };
layout(binding = ATTENTION_V) readonly buffer WordsOfV { uint words_v[]; };
layout(binding = ATTENTION_V) readonly buffer ChunksOfV { uvec4 chunks_v[]; };
layout(binding = ATTENTION_OUT) buffer WordsOfOut { uint words_out[]; };
layout(binding = ATTENTION_OUT) buffer ChunksOfOut { uvec4 chunks_out[]; };

uint load4(uint operand, Address address) {
    uint word = address / 4;
    return operand == Q ? words_q[word] : operand == K ? words_k[word] : operand == V ? words_v[word] : words_out[word];
}

uint load2(uint operand, Address address) {
    return load4(operand, address) >> address % 4 * 8 & 0xffff;
}

uvec4 load16(uint operand, Address address) {
    uint chunk = address / 16;
    return operand == Q ? chunks_q[chunk] : operand == K ? chunks_k[chunk] : chunks_v[chunk];
}

// It uses atomics, since the rest of the word may belong to another invocation or another operand.
void store2(Address address, uint value) {
    uint shift = address % 4 * 8;
    atomicAnd(words_out[address / 4], ~(0xffffu << shift));
    atomicOr(words_out[address / 4], (value & 0xffff) << shift);
}

void store4(Address address, uint value) {
    words_out[address / 4] = value;
}

void store16(Address address, uvec4 value) {
    chunks_out[address / 16] = value;
}

#else

#define Address uint64_t
#define ADDRESS(words) packUint2x32(words)

layout(buffer_reference, std430, buffer_reference_align = 2) buffer Bytes2 { uint16_t value; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Bytes4 { uint value; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Bytes16 { uvec4 value; };

uint load2(uint operand, Address address) {
    return uint(Bytes2(address).value);
}

uint load4(uint operand, Address address) {
    return Bytes4(address).value;
}

uvec4 load16(uint operand, Address address) {
    return Bytes16(address).value;
}

void store2(Address address, uint value) {
    Bytes2(address).value = uint16_t(value);
}

void store4(Address address, uint value) {
    Bytes4(address).value = value;
}

void store16(Address address, uvec4 value) {
    Bytes16(address).value = value;
}

#endif

// `key_head` counts the key heads of all sequences. For Q and the output, `head` picks one of its group.
Address head_address(uint operand, uint key_head, uint head) {
    head += key_head % task.key_heads * (operand == K || operand == V ? 1 : task.group);
    Address elements = Address(key_head / task.key_heads) * task.batch_strides[operand] +
                       Address(head) * task.head_strides[operand];
    return ADDRESS(task.starts[operand]) + elements * ELEMENT_BYTES;
}

// A row of Q or of the output.
Address row_address(uint operand, uint key_head, uint row) {
    return head_address(operand, key_head, row % task.group) + Address(row / task.group) * task.row_bytes[operand];
}

// Loads a chunk of the row at `row`. In place of what lies past the depth, it repeats some of the row's elements.
uvec4 load_chunk(uint operand, Address row, uint chunk) {
    uint last = depth() * ELEMENT_BYTES - ALIGNMENT;
    if (ALIGNMENT == 16) {
        return load16(operand, row + min(chunk * 16, last));
    }
    uvec4 words;
    FOR_EACH(word, 4) {
        uint offset = chunk * 16 + word * 4;
        if (ALIGNMENT == 4) {
            words[word] = load4(operand, row + min(offset, last));
        } else {
            words[word] = load2(operand, row + min(offset, last)) | load2(operand, row + min(offset + 2, last)) << 16;
        }
    }
    return words;
}

// Loads a chunk of Q, with zeros past the depth. Those cancel whatever load_chunk gives for K there.
uvec4 load_query_chunk(uint key_head, uint row, uint chunk) {
    uvec4 words = load_chunk(Q, row_address(Q, key_head, min(row, row_count() - 1)), chunk);
    uvec4 columns = chunk * CHUNK_ELEMENTS + uvec4(0, 2, 4, 6);
    uvec4 low = mix(uvec4(0), uvec4(0xffff), lessThan(columns, uvec4(depth())));
    return words & mix(low, uvec4(~0u), lessThan(columns + 1, uvec4(depth())));
}

// ---- Chunks in f32 ----

struct Wide {
    vec4 low, high;
};

const Wide ZEROS = Wide(vec4(0), vec4(0));

vec4 widen_words(uvec2 words) {
    if (IS_F16) {
        return vec4(unpackHalf2x16(words.x), unpackHalf2x16(words.y));
    }
    return uintBitsToFloat(uvec4(words.x << 16, words.x & 0xffff0000, words.y << 16, words.y & 0xffff0000));
}

Wide widen(uvec4 chunk) {
    return Wide(widen_words(chunk.xy), widen_words(chunk.zw));
}

uvec2 narrow(vec4 values) {
    if (IS_F16 && F16_ROUNDS_EVEN) {
        return uvec2(packHalf2x16(values.xy), packHalf2x16(values.zw));
    }
    uvec4 halves = IS_F16 ? round_to_f16(floatBitsToUint(values)) : round_to_bf16(floatBitsToUint(values));
    return halves.xz | halves.yw << 16;
}

Wide scaled(Wide chunk, float factor) {
    return Wide(chunk.low * factor, chunk.high * factor);
}

Wide add_scaled(Wide sums, Wide chunk, float factor) {
    return Wide(fma(chunk.low, vec4(factor), sums.low), fma(chunk.high, vec4(factor), sums.high));
}

float add_dot(float sum, Wide a, Wide b) {
    FOR_EACH(index, 4) {
        sum = fma(a.low[index], b.low[index], sum);
        sum = fma(a.high[index], b.high[index], sum);
    }
    return sum;
}

// ---- Results ----

// What some of the keys give for one chunk of a row.
struct Result {
    float reference, total;
    Wide sums;
};

// Joins the results for two sets of keys.
Result merge(Result a, Result b) {
    float reference = max(a.reference, b.reference);
    float factor_a = weight_of(a.reference, reference);
    float factor_b = weight_of(b.reference, reference);
    return Result(reference, a.total * factor_a + b.total * factor_b,
                  add_scaled(scaled(a.sums, factor_a), b.sums, factor_b));
}

const uint PARTIAL_CHUNK_BYTES = CHUNK_ELEMENTS * 4;

Address partial_address(uint operand, uint key_head, uint row, uint split) {
    uint size = ATTENTION_PARTIAL_HEADER_BYTES + divide_up(depth(), CHUNK_ELEMENTS) * PARTIAL_CHUNK_BYTES;
    return ADDRESS(task.starts[operand]) + ((key_head * row_count() + row) * task.splits + split) * size;
}

// Stores a chunk of the output, which must start within the depth.
void store_output(uint key_head, uint row, uint chunk, Result result) {
    Wide values = result.total == 0 ? ZEROS : scaled(result.sums, 1 / result.total);
    uvec4 words = uvec4(narrow(values.low), narrow(values.high));
    Address address = row_address(OUT, key_head, row) + chunk * 16;
    if (ALIGNMENT == 16) {
        store16(address, words);
        return;
    }
    [[unroll]] for (uint column = 0; column < CHUNK_ELEMENTS; column += ALIGNMENT / ELEMENT_BYTES) {
        if (chunk * CHUNK_ELEMENTS + column < depth()) {
            if (ALIGNMENT == 4) {
                store4(address + column * ELEMENT_BYTES, words[column / 2]);
            } else {
                store2(address + column * ELEMENT_BYTES, words[column / 2] >> column % 2 * 16);
            }
        }
    }
}
