/* The repair of variables whose types have an explicit layout, although their memory has none. naga gives
 * every array a stride and every struct offsets, and uses one type for a buffer and a shared variable alike.
 *
 * Each such type gets a bare twin, which has no decorations. Pointers into that memory then point to the
 * twin. Values keep their types, so a load or a store of a whole array or struct converts between the two. */
#include <string.h>

#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/spirv/repair/repair.h"
#include "shader/spirv/rewrite/edit.h"

/* Before SPIR-V 1.4 a conversion takes instructions for each part. These bound the parts of one value, which
 * must fit an instruction, and those of the whole module. */
enum { MAX_PARTS = UINT16_MAX - 3, MAX_TOTAL_PARTS = 1 << 20 };

typedef struct twin {
    bool has_layout;   /* of a type: it, or a part of it, has an explicit layout */
    bool is_wanted;    /* of a type, or of a constant that initialises a variable */
    bool needs_stride; /* of a pointer type: an OpPtrAccessChain steps from such a pointer */
    uint32_t id;
} twin;

typedef struct repairer {
    const spirv_module *module;
    twin *twins; /* by the id of the original */
    bool has_ids;
    bool has_shared_blocks;
    uint64_t total_parts;
} repairer;

static bool is_aggregate(const spirv_instruction *type) {
    return type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeStruct;
}

static bool is_bare_pointer(const repairer *state, uint32_t type) {
    const spirv_instruction *pointer = spirv_definition(state->module, type);
    if (pointer->opcode != SpvOpTypePointer) {
        return false;
    }
    if (pointer->operands[0] == SpvStorageClassWorkgroup) {
        return !state->has_shared_blocks;
    }
    return (pointer->operands[0] == SpvStorageClassPrivate ||
            pointer->operands[0] == SpvStorageClassFunction) &&
           state->module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_5;
}

static bool has_layout(const repairer *state, const spirv_instruction *type) {
    const spirv_id *id = spirv_lookup(state->module, type->result);
    bool found = id->array_stride || id->is_block || id->is_buffer_block;
    for (uint32_t i = 0; i < type->use_count; i++) {
        found |= state->twins[type->uses[i]].has_layout;
        if (type == id->definition && id->members) {
            found |= id->members[i].has_offset || id->members[i].matrix_stride;
        }
    }
    return found;
}

static void want(repairer *state, uint32_t id) {
    const spirv_instruction *wanted = spirv_definition(state->module, id);
    bool is_constant = wanted->opcode == SpvOpConstantNull || wanted->opcode == SpvOpConstantComposite ||
                       wanted->opcode == SpvOpSpecConstantComposite;
    state->twins[id].is_wanted |= state->twins[is_constant ? wanted->type : id].has_layout;
}

/* A type or a constant is declared after its parts, so one pass in each direction is enough. */
static void find_wanted(repairer *state) {
    const spirv_module *module = state->module;
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (is_aggregate(instruction)) {
            state->twins[instruction->result].has_layout = has_layout(state, instruction);
        } else if (instruction->opcode == SpvOpPtrAccessChain) {
            state->twins[spirv_definition(module, instruction->uses[0])->type].needs_stride = true;
        }
    }
    for (size_t left = module->instructions.count; left > 0; left--) {
        const spirv_instruction *next = &module->instructions.items[left - 1];
        bool is_bare = (next->opcode == SpvOpTypePointer && is_bare_pointer(state, next->result)) ||
                       (next->opcode == SpvOpVariable && is_bare_pointer(state, next->type));
        for (uint32_t i = 0; i < next->use_count && (is_bare || state->twins[next->result].is_wanted); i++) {
            want(state, next->uses[i]);
        }
    }
}

static uint32_t bare(const repairer *state, uint32_t id) {
    return state->twins[id].id ? state->twins[id].id : id;
}

/* Copies an instruction, with the twin in place of each id that has one. */
static void emit_bare(const repairer *state, const spirv_instruction *instruction, text *out) {
    size_t start = out->size;
    spirv_emit_copy(out, instruction);
    uint32_t leading = (instruction->type != 0) + (instruction->result != 0);
    for (uint32_t i = 0; i < leading + instruction->use_count && !out->failed; i++) {
        uint32_t position = i < leading ? 1 + i : instruction->use_positions[i - leading];
        uint32_t id = bare(state, instruction->words[position]);
        memcpy(out->data + start + position * sizeof id, &id, sizeof id);
    }
}

/* Converts a value of a type to that type's twin, or back. The result gets the id `result`, unless that is 0.
 * A value that is too large is only copied, which the validator then reports. */
static uint32_t convert(repairer *state, spirv_editor *editor, uint32_t type, bool to_twin, uint32_t value,
                        uint32_t result, int depth) {
    const spirv_instruction *whole = spirv_definition(state->module, type);
    uint32_t target = to_twin ? bare(state, type) : type;
    uint64_t count = whole->use_count;
    bool is_array = whole->opcode == SpvOpTypeArray;
    if (state->module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_4 || depth > SHADER_MAX_NESTING ||
        !is_aggregate(whole) || (is_array && !spirv_constant(state->module, whole->uses[1], &count)) ||
        count > MAX_PARTS || state->total_parts > MAX_TOTAL_PARTS) {
        return edit_emit(editor, SpvOpCopyLogical, target, result, WORDS(value));
    }
    state->total_parts += count;
    uint32_t *parts = ARENA_NEW(&editor->memory, uint32_t, count);
    editor->out.failed |= !parts;
    for (uint32_t i = 0; parts && i < count; i++) {
        uint32_t part = whole->uses[is_array ? 0 : i];
        parts[i] = EDIT_VALUE(editor, SpvOpCompositeExtract, to_twin ? part : bare(state, part), value, i);
        if (state->twins[part].id) {
            parts[i] = convert(state, editor, part, to_twin, parts[i], 0, depth + 1);
        }
    }
    return edit_emit(editor, SpvOpCompositeConstruct, target, result, parts, parts ? (uint32_t)count : 0);
}

/* If a pointer now points to a twin, gives the type that it pointed to before. Otherwise gives 0. */
static uint32_t former_pointee(const repairer *state, uint32_t pointer) {
    uint32_t type = spirv_definition(state->module, pointer)->type;
    uint32_t pointee = is_bare_pointer(state, type) ? spirv_definition(state->module, type)->operands[1] : 0;
    return state->twins[pointee].id ? pointee : 0;
}

/* The memory operands of one access: a mask, and the words that its bits call for. */
typedef struct memory_operands {
    const uint32_t *words;
    uint32_t count;
} memory_operands;

enum { MAX_MEMORY_OPERANDS = 4 };

static memory_operands read_memory_operands(const spirv_instruction *instruction, uint32_t first) {
    const uint32_t with_words = SpvMemoryAccessAlignedMask | SpvMemoryAccessMakePointerAvailableMask |
                                SpvMemoryAccessMakePointerVisibleMask;
    if (first >= instruction->operand_count) {
        return (memory_operands){instruction->operands, 0};
    }
    uint32_t count = 1 + (uint32_t)__builtin_popcount(instruction->operands[first] & with_words);
    return (memory_operands){instruction->operands + first,
                             (uint32_t)min_u64(count, instruction->operand_count - first)};
}

static uint32_t emit_load(spirv_editor *editor, uint32_t type, uint32_t pointer, memory_operands memory) {
    uint32_t words[1 + MAX_MEMORY_OPERANDS] = {pointer};
    memcpy(words + 1, memory.words, memory.count * sizeof *words);
    return edit_emit(editor, SpvOpLoad, type, 0, words, 1 + memory.count);
}

static void emit_store(spirv_editor *editor, uint32_t pointer, uint32_t value, memory_operands memory) {
    uint32_t words[2 + MAX_MEMORY_OPERANDS] = {pointer, value};
    memcpy(words + 2, memory.words, memory.count * sizeof *words);
    spirv_emit(&editor->out, SpvOpStore, words, 2 + memory.count);
}

static bool repair_load(repairer *state, spirv_editor *editor, const spirv_instruction *load) {
    uint32_t type = former_pointee(state, load->operands[0]);
    if (type) {
        uint32_t loaded =
            emit_load(editor, bare(state, type), load->operands[0], read_memory_operands(load, 1));
        convert(state, editor, type, false, loaded, load->result, 0);
    }
    return type;
}

static bool repair_store(repairer *state, spirv_editor *editor, const spirv_instruction *store) {
    uint32_t type = former_pointee(state, store->operands[0]);
    if (!type) {
        return false;
    }
    /* This is how naga zeroes shared memory. */
    uint32_t value = spirv_definition(state->module, store->operands[1])->opcode == SpvOpConstantNull
                         ? edit_declare(editor, SpvOpConstantNull, bare(state, type), NULL, 0)
                         : convert(state, editor, type, true, store->operands[1], 0, 0);
    emit_store(editor, store->operands[0], value, read_memory_operands(store, 2));
    return true;
}

static bool repair_copy(repairer *state, spirv_editor *editor, const spirv_instruction *copy) {
    uint32_t to = former_pointee(state, copy->operands[0]);
    uint32_t from = former_pointee(state, copy->operands[1]);
    if (!to == !from) {
        return false;
    }
    /* If there is only one set of memory operands, it applies to both the target and the source. */
    memory_operands target = read_memory_operands(copy, 2);
    memory_operands source = read_memory_operands(copy, 2 + target.count);
    uint32_t loaded =
        emit_load(editor, to ? to : bare(state, from), copy->operands[1], source.count ? source : target);
    emit_store(editor, copy->operands[0], convert(state, editor, to | from, to, loaded, 0, 0), target);
    return true;
}

static bool repair(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    repairer *state = user;
    for (uint32_t id = 1; !state->has_ids && id < state->module->id_count; id++) {
        state->twins[id].id = state->twins[id].is_wanted ? edit_new_id(editor) : 0;
    }
    state->has_ids = true;
    SpvOp opcode = instruction->opcode;
    switch (opcode) {
    case SpvOpLoad:
        return repair_load(state, editor, instruction);
    case SpvOpStore:
        return repair_store(state, editor, instruction);
    case SpvOpCopyMemory:
        return repair_copy(state, editor, instruction);
    case SpvOpDecorate:
        return instruction->operands[1] == SpvDecorationArrayStride &&
               is_bare_pointer(state, instruction->operands[0]) &&
               !state->twins[instruction->operands[0]].needs_stride;
    case SpvOpTypePointer:
    case SpvOpVariable:
        if (!is_bare_pointer(state, opcode == SpvOpVariable ? instruction->type : instruction->result)) {
            return false;
        }
        emit_bare(state, instruction, &editor->out);
        return true;
    default: {
        bool is_name = opcode == SpvOpName || opcode == SpvOpMemberName;
        if (state->twins[is_name ? instruction->operands[0] : instruction->result].id) {
            emit_bare(state, instruction, &editor->out);
        }
        return false;
    }
    }
}

twq_status repair_variable_types(const spirv_module *module, bytes *words) {
    repairer state = {module, .twins = NEW_ARRAY(twin, module->id_count)};
    if (!state.twins) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        const spirv_instruction *pointer = spirv_definition(module, instruction->type);
        state.has_shared_blocks |= spirv_is_variable_in(instruction, SpvStorageClassWorkgroup) &&
                                   pointer->opcode == SpvOpTypePointer &&
                                   spirv_lookup(module, pointer->operands[1])->is_block;
    }
    state.has_shared_blocks &= spirv_has_capability(module, SpvCapabilityWorkgroupMemoryExplicitLayoutKHR,
                                                    SpvCapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR);
    find_wanted(&state);
    twq_status status = spirv_edit(module, repair, &state, words);
    free(state.twins);
    return status;
}
