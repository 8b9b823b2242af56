/* Names, decorations and execution modes. One that is neither followed nor known to be harmless is refused.
 */
#include "backends/cuda/translate/translator.h"

static const struct {
    SpvDecoration spirv;
    decoration ours;
} followed[] = {
    {SpvDecorationArrayStride, DECORATION_ARRAY_STRIDE},
    {SpvDecorationBinding, DECORATION_BINDING},
    {SpvDecorationBlock, DECORATION_BLOCK},
    {SpvDecorationBufferBlock, DECORATION_BUFFER_BLOCK},
    {SpvDecorationBuiltIn, DECORATION_BUILT_IN},
    {SpvDecorationCoherent, DECORATION_COHERENT},
    {SpvDecorationVolatile, DECORATION_COHERENT},
    {SpvDecorationFPFastMathMode, DECORATION_FAST_MATH},
    {SpvDecorationMatrixStride, DECORATION_MATRIX_STRIDE},
    {SpvDecorationNoContraction, DECORATION_NO_CONTRACTION},
    {SpvDecorationOffset, DECORATION_OFFSET},
    {SpvDecorationNonWritable, DECORATION_READ_ONLY},
    {SpvDecorationRestrict, DECORATION_RESTRICT},
    {SpvDecorationFPRoundingMode, DECORATION_ROUNDING},
    {SpvDecorationRowMajor, DECORATION_ROW_MAJOR},
    {SpvDecorationDescriptorSet, DECORATION_SET},
};

/* Hints, defaults, and what other stages of the same module say about their inputs and outputs. */
static const SpvDecoration harmless[] = {
    SpvDecorationRelaxedPrecision,
    SpvDecorationSpecId,
    SpvDecorationColMajor,
    SpvDecorationAliased,
    SpvDecorationNonReadable,
    SpvDecorationUniform,
    SpvDecorationUniformId,
    SpvDecorationNonUniform,
    SpvDecorationRestrictPointer,
    SpvDecorationAliasedPointer,
    SpvDecorationNoSignedWrap,
    SpvDecorationNoUnsignedWrap,
    SpvDecorationAlignment,
    SpvDecorationAlignmentId,
    SpvDecorationCounterBuffer,
    SpvDecorationUserSemantic,
    SpvDecorationUserTypeGOOGLE,
    SpvDecorationLocation,
    SpvDecorationComponent,
    SpvDecorationIndex,
    SpvDecorationFlat,
    SpvDecorationNoPerspective,
    SpvDecorationCentroid,
    SpvDecorationSample,
    SpvDecorationPatch,
    SpvDecorationInvariant,
    SpvDecorationInputAttachmentIndex,
};

/* `index` is that of the decoration among the operands. */
static void add_decoration(translator *t, decorations *set, const instruction *in, uint32_t index) {
    SpvDecoration which = operand_word(t, in, index);
    for (size_t i = 0; i < COUNT_OF(followed); i++) {
        if (followed[i].spirv == which) {
            set->present |= 1U << followed[i].ours;
            set->values[followed[i].ours] = index + 1 < in->operand_count ? in->operands[index + 1] : 0;
            t->has_coherent_memory |= followed[i].ours == DECORATION_COHERENT;
            return;
        }
    }
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        if (harmless[i] == which) {
            return;
        }
    }
    refuse_feature(t, phrase(t, "the decoration %s", name_of_decoration(which)));
}

void decorations_merge(decorations *into, const decorations *from) {
    for (decoration which = 0; which < DECORATION_COUNT; which++) {
        if (is_decorated(from, which)) {
            into->values[which] = from->values[which];
        }
    }
    into->present |= from->present;
}

/* The operands at `index` are a struct and one of its members. */
static member_note *add_member_note(translator *t, const instruction *in, uint32_t index) {
    entry *owner = entry_of(t, operand_word(t, in, index));
    member_note *note = TRANSLATOR_NEW(t, member_note, 1);
    *note = (member_note){.next = owner->member_notes, .index = operand_word(t, in, index + 1)};
    owner->member_notes = note;
    return note;
}

static void apply_group(translator *t, const instruction *in) {
    const decorations *group = &entry_of(t, operand_word(t, in, 0))->decorations;
    bool to_members = in->opcode == SpvOpGroupMemberDecorate;
    for (uint32_t i = 1; i < in->operand_count; i += to_members ? 2 : 1) {
        decorations_merge(to_members ? &add_member_note(t, in, i)->decorations
                                     : &entry_of(t, in->operands[i])->decorations,
                          group);
    }
}

void decorations_read(translator *t, const instruction *in) {
    switch (in->opcode) {
    case SpvOpString:
        entry_of(t, in->result_id)->name = operand_string(t, in, 0);
        break;
    case SpvOpName:
        entry_of(t, operand_word(t, in, 0))->name = operand_string(t, in, 1);
        break;
    case SpvOpMemberName:
        add_member_note(t, in, 0)->name = operand_string(t, in, 2);
        break;
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
        add_decoration(t, &entry_of(t, operand_word(t, in, 0))->decorations, in, 1);
        break;
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
        add_decoration(t, &add_member_note(t, in, 0)->decorations, in, 2);
        break;
    case SpvOpGroupDecorate:
    case SpvOpGroupMemberDecorate:
        apply_group(t, in);
        break;
    default:
        break;
    }
}

void execution_mode_read(translator *t, const instruction *in) {
    if (operand_word(t, in, 0) != t->entry_point_id) {
        return;
    }
    SpvExecutionMode mode = operand_word(t, in, 1);
    switch (mode) {
    case SpvExecutionModeDenormPreserve:
        t->float_modes.preserve_denormals |= operand_word(t, in, 2);
        break;
    case SpvExecutionModeDenormFlushToZero:
        t->float_modes.flush_denormals |= operand_word(t, in, 2);
        break;
    case SpvExecutionModeRoundingModeRTZ:
        t->float_modes.toward_zero |= operand_word(t, in, 2);
        break;
    case SpvExecutionModeFPFastMathDefault:
        if (!(constant_required(t, operand_word(t, in, 3), "a fast-math mode") &
              SpvFPFastMathModeAllowContractMask)) {
            t->float_modes.no_contraction |= type_of_id(t, operand_word(t, in, 2))->width;
        }
        break;
    /* The interface has the workgroup size, and every translation keeps the other promises. */
    case SpvExecutionModeLocalSize:
    case SpvExecutionModeLocalSizeId:
    case SpvExecutionModeRoundingModeRTE:
    case SpvExecutionModeSignedZeroInfNanPreserve:
    case SpvExecutionModeSubgroupUniformControlFlowKHR:
    case SpvExecutionModeMaximallyReconvergesKHR:
        break;
    default:
        refuse_feature(t, phrase(t, "the execution mode %s", name_of_execution_mode(mode)));
    }
}
