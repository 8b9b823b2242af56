/* Checks the module's decorations and execution modes, and notes those that apply to the whole translation.
 * One that the translator neither follows nor knows to be harmless is refused, so none
 * is silently ignored. */
#include "backends/cuda/translate/translator.h"

/* The other files follow these, through the fields of spirv_id and spirv_member. */
static const SpvDecoration followed[] = {
    SpvDecorationArrayStride,   SpvDecorationBinding,        SpvDecorationBlock,
    SpvDecorationBufferBlock,   SpvDecorationBuiltIn,        SpvDecorationCoherent,
    SpvDecorationDescriptorSet, SpvDecorationFPFastMathMode, SpvDecorationFPRoundingMode,
    SpvDecorationMatrixStride,  SpvDecorationNoContraction,  SpvDecorationNonWritable,
    SpvDecorationOffset,        SpvDecorationRestrict,       SpvDecorationRowMajor,
    SpvDecorationVolatile,
};

/* These are hints, defaults, or what other stages of the same module say about their inputs and outputs. */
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

static bool is_listed(const SpvDecoration *list, size_t count, SpvDecoration decoration) {
    for (size_t i = 0; i < count; i++) {
        if (list[i] == decoration) {
            return true;
        }
    }
    return false;
}

void decorations_check(translator *t) {
    for (size_t i = 0; i < t->module.decorations.count; i++) {
        SpvDecoration decoration = t->module.decorations.items[i];
        if (!is_listed(followed, COUNT_OF(followed), decoration) &&
            !is_listed(harmless, COUNT_OF(harmless), decoration)) {
            refuse_feature(t, phrase(t, "the decoration %s", spirv_decoration_name(decoration)));
        }
        t->has_coherent_memory |= decoration == SpvDecorationCoherent || decoration == SpvDecorationVolatile;
    }
}

static void apply_mode(translator *t, const spirv_instruction *in) {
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
    /* The workgroup size comes from the shader's interface, and every translation does what
     * the others ask. */
    case SpvExecutionModeLocalSize:
    case SpvExecutionModeLocalSizeId:
    case SpvExecutionModeRoundingModeRTE:
    case SpvExecutionModeSignedZeroInfNanPreserve:
    case SpvExecutionModeSubgroupUniformControlFlowKHR:
    case SpvExecutionModeMaximallyReconvergesKHR:
        break;
    default:
        refuse_feature(t, phrase(t, "the execution mode %s", spirv_mode_name(mode)));
    }
}

void modes_apply(translator *t) {
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (spirv_is_mode_of(in, &t->entry)) {
            apply_mode(t, in);
        }
    }
}
