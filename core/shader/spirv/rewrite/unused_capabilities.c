/* The rewrite that drops the capabilities and extensions that a module declares and does not use.
 *
 * The validator is the judge: a declaration goes if the module is valid without it. The validator misses some
 * uses of capabilities, so spirv_first_use is asked first. */
#include "base/numbers.h"
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/rewrite.h"

/* Each declaration costs a validation, so any beyond this number are kept untried. */
enum { MAX_DECLARATIONS = 128 };

enum { DROPPED, KEPT };

typedef struct trimming {
    const spirv_module *module;
    /* What becomes of each of the first instructions. For a capability, it is the one to declare in its
     * place. For an extension, it is DROPPED or KEPT. */
    uint32_t declared[MAX_DECLARATIONS];
    size_t count;
} trimming;

/* Declaring the first of a pair declares the second too, so the second takes its place. */
static uint32_t implied_capability(uint32_t capability) {
    static const uint32_t pairs[][2] = {
        {SpvCapabilityInt64Atomics, SpvCapabilityInt64},
        {SpvCapabilityImage1D, SpvCapabilitySampled1D},
        {SpvCapabilityImageBuffer, SpvCapabilitySampledBuffer},
        {SpvCapabilityDotProductInput4x8Bit, SpvCapabilityInt8},
        {SpvCapabilityUniformAndStorageBuffer8BitAccess, SpvCapabilityStorageBuffer8BitAccess},
        {SpvCapabilityUniformAndStorageBuffer16BitAccess, SpvCapabilityStorageBuffer16BitAccess},
        {SpvCapabilityVariablePointers, SpvCapabilityVariablePointersStorageBuffer},
        {SpvCapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR,
         SpvCapabilityWorkgroupMemoryExplicitLayoutKHR},
        {SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR,
         SpvCapabilityWorkgroupMemoryExplicitLayoutKHR},
        {SpvCapabilityGroupNonUniformPartitionedNV, SpvCapabilityGroupNonUniform},
        {SpvCapabilityGroupNonUniformRotateKHR, SpvCapabilityGroupNonUniform},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][0] == capability) {
            return pairs[i][1];
        }
    }
    if (capability > SpvCapabilityGroupNonUniform && capability <= SpvCapabilityGroupNonUniformQuad) {
        return SpvCapabilityGroupNonUniform;
    }
    /* Many others imply Shader, which may be declared twice. */
    return SpvCapabilityShader;
}

static bool has_addresses(const trimming *state) {
    bool found = state->count == MAX_DECLARATIONS;
    for (size_t i = 0; i < state->count; i++) {
        found |= state->declared[i] == SpvCapabilityPhysicalStorageBufferAddresses;
    }
    return found;
}

static twq_status write_module(const trimming *state, bytes *words) {
    const spirv_module *module = state->module;
    text out = {0};
    text_append(&out, module->words, SPIRV_HEADER_WORDS * sizeof(uint32_t));
    FOR_EACH_INSTRUCTION(instruction, module) {
        size_t index = (size_t)(instruction - module->instructions.items);
        if (instruction->opcode == SpvOpMemoryModel && !has_addresses(state)) {
            spirv_emit(&out, SpvOpMemoryModel, WORDS(SpvAddressingModelLogical, instruction->operands[1]));
        } else if (index < state->count && instruction->opcode == SpvOpCapability) {
            spirv_emit(&out, SpvOpCapability, WORDS(state->declared[index]));
        } else if (index >= state->count || state->declared[index] != DROPPED) {
            spirv_emit_copy(&out, instruction);
        }
    }
    return text_finish(&out, words);
}

/* Changes a declaration, unless that makes the module invalid. */
static twq_status try_change(trimming *state, size_t index, uint32_t value) {
    uint32_t before = state->declared[index];
    state->declared[index] = value;
    bytes words = {0};
    TRY(write_module(state, &words));
    twq_status status = spirv_validate(words, true);
    free(words.data);
    if (status == TWQ_ERROR_COMPILE) {
        state->declared[index] = before;
        return TWQ_OK;
    }
    return status;
}

static twq_status trim_capability(trimming *state, size_t index) {
    uint32_t capability = SpvCapabilityShader;
    while (state->declared[index] != capability && state->declared[index] != SpvCapabilityShader) {
        capability = state->declared[index];
        if (!spirv_first_use(state->module, capability)) {
            TRY(try_change(state, index, implied_capability(capability)));
        }
    }
    return TWQ_OK;
}

twq_status rewrite_drop_unused_capabilities(const spirv_module *module, bytes *words) {
    /* A module opens with its capabilities and then its extensions, and they are tried in that order. */
    const spirv_instruction *first = module->instructions.items;
    trimming state = {.module = module};
    for (; state.count < MAX_DECLARATIONS; state.count++) {
        const spirv_instruction *next = &first[state.count];
        if (next->opcode != SpvOpCapability && next->opcode != SpvOpExtension) {
            break;
        }
        state.declared[state.count] = next->opcode == SpvOpCapability ? next->operands[0] : KEPT;
    }
    for (size_t i = 0; i < state.count; i++) {
        TRY(first[i].opcode == SpvOpCapability ? trim_capability(&state, i) : try_change(&state, i, DROPPED));
    }
    return write_module(&state, words);
}
