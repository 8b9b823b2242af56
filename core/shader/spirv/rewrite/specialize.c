/* The rewrite that picks the entry point and sets the specialization constants. The optimiser has a pass for
 * the constants, but it takes their values as text, and silently keeps the default for some of them. */
#include <inttypes.h>

#include "base/numbers.h"
#include "shader/spirv/notes.h"
#include "shader/spirv/rewrite/edit.h"
#include "shader/spirv/rewrite/float_bits.h"
#include "shader/spirv/rewrite/rewrite.h"

/* Gives the bits of the caller's value in a constant's type. TWQ_TYPE_NONE stands for bool. Narrow signed
 * values are sign-extended, as SPIR-V demands. */
static twq_status encode_constant(const twq_constant *given, twq_type type, uint64_t *bits) {
    const char *type_name = type ? twq_type_name(type) : "bool";
    uint64_t top_bit = type ? UINT64_C(1) << (spirv_type_width(type) - 1) : 1;
    uint64_t all_bits = top_bit | (top_bit - 1);
    int64_t integer = given->value.integer;
    if (given->kind == TWQ_CONSTANT_BITS) {
        *bits = given->value.bits;
        if (type && *bits > all_bits) {
            return FAIL(TWQ_ERROR_INVALID, "0x%" PRIx64 " has more bits than its type, %s", *bits, type_name);
        }
        *bits |= spirv_type_is_signed(type) && (*bits & top_bit) ? ~all_bits : 0;
    } else if (spirv_type_is_float(type)) {
        *bits = float_encode(given->kind == TWQ_CONSTANT_REAL ? given->value.real : (double)integer, type);
    } else if (given->kind == TWQ_CONSTANT_REAL) {
        return FAIL(TWQ_ERROR_INVALID, "%g is a real number, but its type is %s", given->value.real,
                    type_name);
    } else {
        *bits = (uint64_t)integer;
        if (spirv_type_is_signed(type) ? *bits + top_bit > all_bits : integer < 0 || *bits > all_bits) {
            return FAIL(TWQ_ERROR_INVALID, "%" PRId64 " does not fit its type, %s", integer, type_name);
        }
    }
    return TWQ_OK;
}

static int compare_with_id(const void *id, const void *constant) {
    return compare_u64(*(const uint32_t *)id, ((const twq_constant *)constant)->id);
}

/* The constant's name. glslang gives none to one that only sets a side of the workgroup. */
static const char *name_of(const spirv_module *module, const spirv_instruction *sides, uint32_t constant) {
    static const char *const side_names[] = {"local_size_x", "local_size_y", "local_size_z"};
    const char *name = spirv_lookup(module, constant)->name;
    for (uint32_t i = 0;
         !name && sides && sides->use_count >= COUNT_OF(side_names) && i < COUNT_OF(side_names); i++) {
        name = sides->uses[sides->use_count - COUNT_OF(side_names) + i] == constant ? side_names[i] : NULL;
    }
    return name ? name : "";
}

typedef struct specializer {
    const twq_kernel_desc *desc;
    spirv_entry_point entry;
    const spirv_instruction *sides; /* its last three ids give the size of the workgroup; it may be NULL */
    bool had_other_entry_points;
    twq_status status;
} specializer;

/* Emits a specialization constant as a plain one, with the caller's value or else its default. */
static twq_status freeze_constant(const specializer *state, spirv_editor *editor,
                                  const spirv_instruction *constant) {
    const twq_kernel_desc *desc = state->desc;
    const spirv_id *id = spirv_lookup(editor->module, constant->result);
    bool is_number = constant->opcode == SpvOpSpecConstant;
    constant_note note = {
        .id = id->constant_id,
        .type = is_number ? spirv_scalar_type(editor->module, constant->type) : TWQ_TYPE_NONE,
        .name = name_of(editor->module, state->sides, constant->result),
    };
    /* A type that twinq does not know is refused by name later. */
    if (is_number && !note.type) {
        spirv_emit(&editor->out, SpvOpConstant, constant->words + 1, constant->word_count - 1);
        return TWQ_OK;
    }
    note.default_bits = is_number ? constant->operands[0] : constant->opcode == SpvOpSpecConstantTrue;
    if (constant->operand_count > 1) {
        note.default_bits |= (uint64_t)constant->operands[1] << 32;
    }
    note.bits = note.default_bits;
    const twq_constant *given = id->has_constant_id && desc->constant_count > 0
                                    ? bsearch(&note.id, desc->constants, desc->constant_count,
                                              sizeof *desc->constants, compare_with_id)
                                    : NULL;
    if (given) {
        TRY(error_prefix(encode_constant(given, note.type, &note.bits), "constant %" PRIu32 "%s%s", given->id,
                         id->name ? ", " : "", id->name ? id->name : ""));
    }
    if (id->has_constant_id) {
        note_constant(&editor->added[EDIT_SOURCES], &note);
    }
    const uint32_t operands[] = {constant->type, constant->result, (uint32_t)note.bits,
                                 (uint32_t)(note.bits >> 32)};
    if (is_number) {
        spirv_emit(&editor->out, SpvOpConstant, operands,
                   twq_type_size(note.type) > sizeof(uint32_t) ? 4 : 3);
    } else {
        spirv_emit(&editor->out, note.bits ? SpvOpConstantTrue : SpvOpConstantFalse, operands, 2);
    }
    return TWQ_OK;
}

static bool is_dropped(const spirv_instruction *instruction, const spirv_entry_point *entry) {
    switch (instruction->opcode) {
    case SpvOpEntryPoint:
        return instruction != entry->declaration;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        /* Slang sets the quad mode for its quad votes. It is only about derivatives, and Vulkan forbids it in
         * a compute shader. */
        return !spirv_is_mode_of(instruction, entry) ||
               instruction->operands[1] == SpvExecutionModeQuadDerivativesKHR ||
               instruction->operands[1] == SpvExecutionModeRequireFullQuadsKHR;
    case SpvOpDecorate:
        return instruction->words[2] == SpvDecorationSpecId;
    default:
        return false;
    }
}

static bool specialize(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    specializer *state = user;
    SpvOp opcode = instruction->opcode;
    if (opcode == SpvOpSpecConstant || opcode == SpvOpSpecConstantTrue || opcode == SpvOpSpecConstantFalse) {
        if (state->status == TWQ_OK) {
            state->status = freeze_constant(state, editor, instruction);
        }
        return true;
    }
    bool drops = is_dropped(instruction, &state->entry);
    state->had_other_entry_points |= drops && opcode == SpvOpEntryPoint;
    return drops;
}

twq_status rewrite_specialize(const spirv_module *module, const twq_kernel_desc *desc, bytes *words,
                              bool *had_other_entry_points) {
    specializer state = {.desc = desc};
    TRY(spirv_find_entry_point(module, desc->entry, &state.entry));
    FOR_EACH_INSTRUCTION(instruction, module) {
        const spirv_id *id = spirv_lookup(module, instruction->result);
        if ((id->is_built_in && id->built_in == SpvBuiltInWorkgroupSize) ||
            (spirv_is_mode_of(instruction, &state.entry) &&
             instruction->operands[1] == SpvExecutionModeLocalSizeId)) {
            state.sides = instruction;
        }
    }
    TRY(spirv_edit(module, specialize, &state, words));
    *had_other_entry_points = state.had_other_entry_points;
    return state.status;
}
