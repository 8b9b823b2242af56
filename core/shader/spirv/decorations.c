#include "shader/spirv/decorations.h"

typedef struct decoration {
    SpvDecoration kind;
    uint32_t value; /* its first operand, or 0 if it has none */
} decoration;

/* One decoration in a group. A group lists each kind once, which bounds the work of applying it. */
typedef struct spirv_group_item {
    struct spirv_group_item *next;
    decoration decoration;
} group_item;

static twq_access forbidden_by(SpvDecoration kind) {
    if (kind == SpvDecorationNonWritable) {
        return TWQ_ACCESS_WRITE;
    }
    return kind == SpvDecorationNonReadable ? TWQ_ACCESS_READ : 0;
}

static void decorate_id(spirv_id *id, decoration applied) {
    switch (applied.kind) {
    case SpvDecorationDescriptorSet:
        id->set = applied.value;
        break;
    case SpvDecorationBinding:
        id->binding = applied.value;
        break;
    case SpvDecorationArrayStride:
        id->array_stride = applied.value;
        break;
    case SpvDecorationSpecId:
        id->has_constant_id = true;
        id->constant_id = applied.value;
        break;
    case SpvDecorationBuiltIn:
        id->is_built_in = true;
        id->built_in = applied.value;
        break;
    case SpvDecorationFPRoundingMode:
        id->has_rounding_mode = true;
        id->rounding_mode = applied.value;
        break;
    case SpvDecorationFPFastMathMode:
        id->has_fast_math_mode = true;
        id->fast_math_mode = applied.value;
        break;
    default:
        id->forbidden |= forbidden_by(applied.kind);
        id->is_block |= applied.kind == SpvDecorationBlock;
        id->is_buffer_block |= applied.kind == SpvDecorationBufferBlock;
        id->is_coherent |= applied.kind == SpvDecorationCoherent || applied.kind == SpvDecorationVolatile;
        id->is_restrict |= applied.kind == SpvDecorationRestrict;
        id->no_contraction |= applied.kind == SpvDecorationNoContraction;
    }
}

static void decorate_member(spirv_member *member, decoration applied) {
    switch (applied.kind) {
    case SpvDecorationOffset:
        member->has_offset = true;
        member->offset = applied.value;
        break;
    case SpvDecorationMatrixStride:
        member->matrix_stride = applied.value;
        break;
    default:
        member->forbidden |= forbidden_by(applied.kind);
        member->row_major |= applied.kind == SpvDecorationRowMajor;
        member->is_coherent |= applied.kind == SpvDecorationCoherent || applied.kind == SpvDecorationVolatile;
        member->is_restrict |= applied.kind == SpvDecorationRestrict;
    }
}

/* Takes a pair of operands: a struct's id and a member's index. Returns NULL if there is no such member. That
 * is left for the validator to report. */
static spirv_member *find_member(spirv_module *module, const uint32_t *pair) {
    const spirv_id *owner = &module->ids[pair[0]];
    return owner->members && pair[1] < owner->definition->use_count ? &owner->members[pair[1]] : NULL;
}

/* Reads the decoration that starts at an operand, and lists its kind in the module. */
static twq_status read_decoration(spirv_module *module, const spirv_instruction *instruction, uint32_t first,
                                  decoration *read) {
    read->kind = instruction->operands[first];
    read->value = first + 1 < instruction->operand_count ? instruction->operands[first + 1] : 0;
    for (size_t i = 0; i < module->decorations.count; i++) {
        if (module->decorations.items[i] == read->kind) {
            return TWQ_OK;
        }
    }
    return ARRAY_PUSH(&module->decorations, read->kind);
}

static twq_status add_to_group(spirv_module *module, spirv_id *group, decoration added) {
    for (group_item *item = group->collected; item; item = item->next) {
        if (item->decoration.kind == added.kind) {
            item->decoration = added;
            return TWQ_OK;
        }
    }
    group_item *item = ARENA_NEW(&module->memory, group_item, 1);
    if (!item) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *item = (group_item){.next = group->collected, .decoration = added};
    group->collected = item;
    return TWQ_OK;
}

static twq_status read_id_decoration(spirv_module *module, const spirv_instruction *instruction) {
    uint32_t target = instruction->operands[0];
    decoration read;
    TRY(read_decoration(module, instruction, 1, &read));
    if (spirv_definition(module, target)->opcode == SpvOpDecorationGroup) {
        return add_to_group(module, &module->ids[target], read);
    }
    decorate_id(&module->ids[target], read);
    return TWQ_OK;
}

static twq_status read_member_decoration(spirv_module *module, const spirv_instruction *instruction) {
    spirv_member *member = find_member(module, instruction->operands);
    decoration read;
    TRY(read_decoration(module, instruction, 2, &read));
    if (member) {
        decorate_member(member, read);
    }
    return TWQ_OK;
}

static void read_member_name(spirv_module *module, const spirv_instruction *instruction) {
    spirv_member *member = find_member(module, instruction->operands);
    if (member) {
        member->name = spirv_string(instruction, 3);
    }
}

static void apply_group_to_ids(spirv_module *module, const spirv_instruction *instruction) {
    const group_item *first = module->ids[instruction->operands[0]].collected;
    for (uint32_t i = 1; i < instruction->operand_count; i++) {
        for (const group_item *item = first; item; item = item->next) {
            decorate_id(&module->ids[instruction->operands[i]], item->decoration);
        }
    }
}

static void apply_group_to_members(spirv_module *module, const spirv_instruction *instruction) {
    const group_item *first = module->ids[instruction->operands[0]].collected;
    for (uint32_t i = 1; i + 1 < instruction->operand_count; i += 2) {
        spirv_member *member = find_member(module, &instruction->operands[i]);
        for (const group_item *item = first; member && item; item = item->next) {
            decorate_member(member, item->decoration);
        }
    }
}

twq_status spirv_read_decorations(spirv_module *module) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        switch (instruction->opcode) {
        case SpvOpName:
            module->ids[instruction->operands[0]].name = spirv_string(instruction, 2);
            break;
        case SpvOpMemberName:
            read_member_name(module, instruction);
            break;
        case SpvOpDecorate:
        case SpvOpDecorateId:
        case SpvOpDecorateString:
            TRY(read_id_decoration(module, instruction));
            break;
        case SpvOpMemberDecorate:
        case SpvOpMemberDecorateString:
            TRY(read_member_decoration(module, instruction));
            break;
        case SpvOpGroupDecorate:
            apply_group_to_ids(module, instruction);
            break;
        case SpvOpGroupMemberDecorate:
            apply_group_to_members(module, instruction);
            break;
        default:
            break;
        }
    }
    return TWQ_OK;
}
