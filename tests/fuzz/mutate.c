/* Mutations that understand SPIR-V's structure. Changing bytes at random seldom gets past the validator. */
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/spirv.h"

enum { ATTEMPTS = 64, OPCODE_REACH = 8 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

typedef struct mutation {
    const spirv_module *module;
    uint32_t *words; /* a copy of the module's, to change */
    size_t word_count;
    size_t capacity;
    unsigned random;
} mutation;

static uint32_t pick(mutation *m, size_t bound) {
    return (uint32_t)((size_t)rand_r(&m->random) % bound);
}

static const spirv_instruction *any_instruction(mutation *m) {
    return &m->module->instructions.items[pick(m, m->module->instructions.count)];
}

static uint32_t *copy_of(const mutation *m, const spirv_instruction *instruction) {
    return m->words + (instruction->words - m->module->words);
}

/* Replaces an operand with another value of the same type, another label, or another type. */
static bool swap_operand(mutation *m, const spirv_instruction *target) {
    uint32_t *operand = copy_of(m, target) + pick(m, target->word_count);
    const spirv_instruction *old = spirv_definition(m->module, *operand);
    for (int i = 0; i < ATTEMPTS && old->result && old != target; i++) {
        const spirv_instruction *other = any_instruction(m);
        bool is_alike =
            other->type == old->type && (other->opcode == SpvOpLabel) == (old->opcode == SpvOpLabel);
        if (other->result && other != old && is_alike && (other < target || other->opcode == SpvOpLabel)) {
            *operand = other->result;
            return true;
        }
    }
    return false;
}

/* Changes the opcode to a nearby one, because related opcodes have neighbouring numbers. */
static bool shift_opcode(mutation *m, const spirv_instruction *target) {
    *copy_of(m, target) += pick(m, 2 * OPCODE_REACH + 1) - OPCODE_REACH;
    return target->in_function && target->opcode != SpvOpLine;
}

static bool change_literal(mutation *m, const spirv_instruction *target) {
    uint32_t *word = copy_of(m, target) + target->word_count - 1 - pick(m, min_u64(target->word_count, 2));
    const uint32_t values[] = {0,         *word + 1, *word - 1, *word * 2, 1U << pick(m, 32), pick(m, 100),
                               UINT32_MAX};
    *word = values[pick(m, COUNT_OF(values))];
    uint32_t id_count = target->use_count + (target->type != 0) + (target->result != 0);
    return target->opcode != SpvOpLine && target->word_count > 1 + id_count;
}

static bool remove_instruction(mutation *m, const spirv_instruction *target) {
    uint32_t *start = copy_of(m, target);
    m->word_count -= target->word_count;
    memmove(start, start + target->word_count, (size_t)(m->words + m->word_count - start) * sizeof *start);
    return !target->result && target->opcode != SpvOpLine;
}

/* Puts a copy of another instruction, with a new result, before the target. */
static bool insert_instruction(mutation *m, const spirv_instruction *target) {
    const spirv_instruction *source = any_instruction(m);
    uint32_t *start = copy_of(m, target);
    if (source->in_function != target->in_function || m->word_count + source->word_count > m->capacity) {
        return false;
    }
    memmove(start + source->word_count, start, (size_t)(m->words + m->word_count - start) * sizeof *start);
    memcpy(start, source->words, source->word_count * sizeof *start);
    m->word_count += source->word_count;
    if (source->result) {
        start[source->type ? 2 : 1] = m->words[SPIRV_BOUND_WORD]++;
    }
    return source->opcode != SpvOpLine;
}

/* Tries mutations until one succeeds. One that fails may have damaged the words, so each starts
 * from a fresh copy. */
static bool mutate(mutation *m, size_t word_count) {
    static bool (*const mutations[])(mutation *, const spirv_instruction *) = {
        swap_operand,   swap_operand,       shift_opcode,      change_literal,
        change_literal, remove_instruction, insert_instruction};
    for (int i = 0; i < ATTEMPTS; i++) {
        m->word_count = word_count;
        memcpy(m->words, m->module->words, word_count * sizeof(uint32_t));
        if (mutations[pick(m, COUNT_OF(mutations))](m, any_instruction(m))) {
            return true;
        }
    }
    return false;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    bytes original = {0};
    spirv_module module = {0};
    mutation m = {&module, malloc(capacity + size), .capacity = capacity / sizeof(uint32_t), .random = seed};
    if (pick(&m, 16) != 0 && spirv_copy(data, size, &original) == TWQ_OK &&
        spirv_parse(original, &module) == TWQ_OK && mutate(&m, size / sizeof(uint32_t))) {
        size = min_u64(m.word_count, m.capacity) * sizeof(uint32_t);
        memcpy(data, m.words, size);
    } else {
        size = LLVMFuzzerMutate(data, size, capacity);
    }
    free(m.words);
    spirv_free(&module);
    free(original.data);
    return size;
}
