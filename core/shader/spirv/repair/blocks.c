/* The repair of blocks whose arrays are longer than the compiler took them to be.
 *
 * SPIR-V has only the offsets and strides, and does not say which packing rule gave them. So each type is
 * laid out by every rule, both with the lengths that the compiler assumed and with the real ones. A block
 * follows the rule whose first layout is the module's, and gets that rule's second layout. A member that lies
 * further on than the rule would put it has an explicit offset, and stays where it is. */
#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/repair/repair.h"
#include "shader/spirv/rewrite/edit.h"

typedef enum packing { STD430, STD140, SCALAR, PACKING_COUNT } packing;
enum { ASSUMED, REAL, VERSION_COUNT };
enum { VECTOR_BYTES = 16 };

/* Sizes stop growing here. An offset that large overlaps its neighbours, which the validator reports. */
#define SIZE_CEILING UINT64_C(0xffff0000)

/* A type as one rule lays it out. */
typedef struct layout {
    uint64_t size[VERSION_COUNT];
    uint64_t alignment;
    uint64_t explicit_offsets; /* how many members, at any depth, do not lie where the rule puts them */
    uint64_t moves;            /* a hash of the offsets and strides that change; 0 if none does */
    bool is_impossible;        /* the module's layout breaks the rule */
} layout;

typedef struct type_state {
    layout by_rule[PACKING_COUNT];   /* of a struct */
    uint32_t *offsets;               /* of a struct: the real ones of its members, for each rule in turn */
    uint32_t strides[PACKING_COUNT]; /* of an array: the real one */
    const sized_array *sized;
    bool changes; /* it is part of a block that is laid out again, by `chosen` */
    packing chosen;
} type_state;

typedef struct repairer {
    const spirv_module *module;
    type_state **types; /* by id, for arrays and structs */
    bool may_be_scalar;
    arena memory;
} repairer;

twq_status repair_find_sized_arrays(const spirv_module *module, sized_array_list *arrays) {
    FOR_EACH_INSTRUCTION(type, module) {
        if (type->opcode != SpvOpTypeArray || !spirv_lookup(module, type->result)->array_stride) {
            continue;
        }
        const spirv_instruction *length = spirv_definition(module, type->operands[1]);
        if (length->opcode == SpvOpSpecConstant) {
            TRY(ARRAY_PUSH(arrays,
                           (sized_array){type->result, length->operands[0], length->operands[0], false}));
        } else if (length->opcode == SpvOpSpecConstantOp) {
            TRY(ARRAY_PUSH(arrays, (sized_array){type->result, 1, 1, true}));
        }
    }
    return TWQ_OK;
}

void repair_reserve_lengths(const spirv_module *folded, sized_array_list *arrays) {
    for (size_t i = 0; i < arrays->count; i++) {
        const spirv_instruction *type = spirv_definition(folded, arrays->items[i].type);
        uint64_t length = 0;
        if (type->opcode == SpvOpTypeArray && spirv_constant(folded, type->operands[1], &length) &&
            length <= INT32_MAX) {
            arrays->items[i].reserved = length;
        }
    }
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    return (hash ^ value) * UINT64_C(0x100000001b3);
}

static layout vector_layout(packing rule, uint64_t scalar_size, uint64_t count) {
    uint64_t size = scalar_size * count;
    uint64_t alignment = rule == SCALAR ? scalar_size : scalar_size * (count == 3 ? 4 : count);
    return (layout){{size, size}, .alignment = max_u64(alignment, 1)};
}

/* Turns the layout of an element into that of an array of them, and gives the real stride. */
static uint32_t repeat(layout *laid, packing rule, const uint64_t lengths[VERSION_COUNT], uint32_t stride) {
    laid->alignment = rule == STD140 ? round_up(laid->alignment, VECTOR_BYTES) : laid->alignment;
    laid->is_impossible |= round_up(laid->size[ASSUMED], laid->alignment) != stride;
    uint64_t step = 0;
    for (int version = ASSUMED; version <= REAL; version++) {
        step = round_up(laid->size[version], laid->alignment);
        uint64_t last = rule == SCALAR ? laid->size[version] : step;
        uint64_t before_last = min_u64(max_u64(lengths[version], 1) - 1, SIZE_CEILING);
        laid->size[version] = min_u64(step * before_last + last, SIZE_CEILING);
    }
    laid->moves = step == stride ? laid->moves : mix(laid->moves, step);
    return (uint32_t)step;
}

static layout array_layout(const repairer *state, const spirv_instruction *array, layout laid, packing rule) {
    type_state *own = state->types[array->result];
    uint64_t lengths[VERSION_COUNT] = {0};
    if (array->opcode == SpvOpTypeArray) {
        spirv_constant(state->module, array->operands[1], &lengths[REAL]);
    }
    lengths[ASSUMED] = own->sized ? own->sized->assumed : lengths[REAL];
    lengths[REAL] = max_u64(lengths[REAL], own->sized ? own->sized->reserved : 0);
    own->strides[rule] =
        repeat(&laid, rule, lengths, spirv_lookup(state->module, array->result)->array_stride);
    return laid;
}

/* An array is laid out anew for each member that it is, since the member says how its matrices lie. */
static layout member_layout(const repairer *state, uint32_t type_id, const spirv_member *member, packing rule,
                            int depth) {
    enum { MAX_DIMENSIONS = 32 };
    const spirv_instruction *type = spirv_definition(state->module, type_id);
    uint64_t scalar_size = twq_type_size(spirv_scalar_type(state->module, type_id));
    switch (type->opcode) {
    case SpvOpTypeStruct:
        return state->types[type_id]->by_rule[rule];
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return depth > MAX_DIMENSIONS
                   ? (layout){.alignment = 1, .is_impossible = true}
                   : array_layout(state, type,
                                  member_layout(state, type->operands[0], member, rule, depth + 1), rule);
    case SpvOpTypeMatrix: {
        uint64_t columns = type->operands[1];
        uint64_t rows = spirv_definition(state->module, type->operands[0])->operands[1];
        uint64_t lines = member->row_major ? rows : columns;
        layout laid = vector_layout(rule, scalar_size, member->row_major ? columns : rows);
        repeat(&laid, rule, (const uint64_t[]){lines, lines}, member->matrix_stride);
        return laid;
    }
    case SpvOpTypePointer:
        return vector_layout(rule, sizeof(uint64_t), 1);
    default:
        return vector_layout(rule, scalar_size, type->opcode == SpvOpTypeVector ? type->operands[1] : 1);
    }
}

static void lay_out_struct(const repairer *state, const spirv_instruction *type, packing rule) {
    type_state *own = state->types[type->result];
    layout whole = {.alignment = rule == STD140 ? VECTOR_BYTES : 1};
    for (uint32_t i = 0; i < type->use_count; i++) {
        const spirv_member *member = &spirv_lookup(state->module, type->result)->members[i];
        layout part = member_layout(state, type->uses[i], member, rule, 0);
        uint64_t natural = round_up(whole.size[ASSUMED], part.alignment);
        uint64_t offset =
            member->offset == natural ? round_up(whole.size[REAL], part.alignment) : member->offset;
        own->offsets[rule * type->use_count + i] = (uint32_t)offset;
        whole.size[ASSUMED] = min_u64(member->offset + part.size[ASSUMED], SIZE_CEILING);
        whole.size[REAL] = min_u64(offset + part.size[REAL], SIZE_CEILING);
        whole.alignment = max_u64(whole.alignment, part.alignment);
        whole.explicit_offsets += part.explicit_offsets + (member->offset != natural);
        whole.is_impossible |= part.is_impossible || member->offset < natural;
        if (offset != member->offset || part.moves) {
            whole.moves = mix(mix(mix(whole.moves, i + 1), offset), part.moves);
        }
    }
    for (int version = ASSUMED; version <= REAL && rule != SCALAR; version++) {
        whole.size[version] = round_up(whole.size[version], whole.alignment);
    }
    own->by_rule[rule] = whole;
}

static twq_status lay_out_types(repairer *state, const sized_array_list *arrays) {
    FOR_EACH_INSTRUCTION(type, state->module) {
        state->may_be_scalar |= type->opcode == SpvOpSourceExtension &&
                                strcmp(spirv_string(type, 1), "GL_EXT_scalar_block_layout") == 0;
        if (type->opcode >= SpvOpTypeArray && type->opcode <= SpvOpTypeStruct) {
            type_state *added = ARENA_NEW(&state->memory, type_state, 1);
            uint32_t *offsets = ARENA_NEW(&state->memory, uint32_t, (size_t)PACKING_COUNT * type->use_count);
            if (!added || !offsets) {
                return TWQ_ERROR_OUT_OF_HOST_MEMORY;
            }
            added->offsets = offsets;
            state->types[type->result] = added;
        }
    }
    for (const sized_array *array = arrays->items; array < arrays->items + arrays->count; array++) {
        if (array->type < state->module->id_count && state->types[array->type]) {
            state->types[array->type]->sized = array;
        }
    }
    FOR_EACH_INSTRUCTION(type, state->module) {
        for (packing rule = 0; rule < PACKING_COUNT && type->opcode == SpvOpTypeStruct; rule++) {
            lay_out_struct(state, type, rule);
        }
    }
    return TWQ_OK;
}

/* Chooses the rule that explains the block with the fewest explicit offsets. */
static twq_status choose_rule(const repairer *state, uint32_t block) {
    type_state *own = state->types[block];
    const layout *best = NULL;
    bool is_ambiguous = false;
    for (packing rule = 0; rule < (state->may_be_scalar ? PACKING_COUNT : SCALAR); rule++) {
        const layout *tried = &own->by_rule[rule];
        if (tried->is_impossible) {
            continue;
        }
        if (!best || tried->explicit_offsets < best->explicit_offsets) {
            best = tried;
            own->chosen = rule;
            is_ambiguous = false;
        }
        is_ambiguous |= tried->explicit_offsets == best->explicit_offsets && tried->moves != best->moves;
    }
    own->changes = best && best->moves;
    const char *name = spirv_lookup(state->module, block)->name;
    return is_ambiguous
               ? FAIL(TWQ_ERROR_UNSUPPORTED,
                      "the block \"%s\" has an array that specialization constants size, and its "
                      "offsets do not show whether its layout is scalar: put the array last, or give "
                      "the member after it a layout(offset = N)",
                      name ? name : "")
               : TWQ_OK;
}

/* A type is declared after its parts, so going backwards passes a block's rule down to all of them. */
static twq_status choose_rules(const repairer *state) {
    for (size_t left = state->module->instructions.count; left > 0; left--) {
        const spirv_instruction *type = &state->module->instructions.items[left - 1];
        const spirv_id *id = spirv_lookup(state->module, type->result);
        const type_state *own = state->types[type->result];
        if (type->opcode == SpvOpTypeStruct && (id->is_block || id->is_buffer_block)) {
            TRY(choose_rule(state, type->result));
        }
        for (uint32_t i = 0; own && own->changes && i < type->use_count; i++) {
            type_state *part = state->types[type->uses[i]];
            if (part) {
                part->changes = true;
                part->chosen = own->chosen;
            }
        }
    }
    return TWQ_OK;
}

static bool redecorate(spirv_editor *editor, const spirv_instruction *decoration, void *user) {
    const repairer *state = user;
    const uint32_t *operands = decoration->operands;
    bool is_stride = decoration->opcode == SpvOpDecorate && operands[1] == SpvDecorationArrayStride;
    bool is_offset = decoration->opcode == SpvOpMemberDecorate && operands[2] == SpvDecorationOffset;
    const type_state *own = is_stride || is_offset ? state->types[operands[0]] : NULL;
    if (!own || !own->changes) {
        return false;
    }
    if (is_stride) {
        spirv_emit(&editor->out, SpvOpDecorate, WORDS(operands[0], operands[1], own->strides[own->chosen]));
    } else {
        uint32_t count = spirv_definition(state->module, operands[0])->use_count;
        spirv_emit(
            &editor->out, SpvOpMemberDecorate,
            WORDS(operands[0], operands[1], operands[2], own->offsets[own->chosen * count + operands[1]]));
    }
    return true;
}

twq_status repair_blocks(const spirv_module *module, const sized_array_list *arrays, bytes *words) {
    repairer state = {.module = module};
    state.types = ARENA_NEW(&state.memory, type_state *, module->id_count);
    twq_status status = state.types ? lay_out_types(&state, arrays) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status == TWQ_OK) {
        status = choose_rules(&state);
    }
    if (status == TWQ_OK) {
        status = spirv_edit(module, redecorate, &state, words);
    }
    arena_free(&state.memory);
    return status;
}
