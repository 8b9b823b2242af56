/* Swaps a module's capabilities and extensions for those of the replacements, and finds the instructions to
 * replace. */
#include "base/numbers.h"
#include "shader/spirv/emulate/instructions.h"
#include "shader/spirv/rewrite/extensions.h"

typedef struct swap {
    bool is_wanted;
    const char *extension;
    uint32_t capability;
    SpvCapability instead[2];
} swap;

typedef struct emulator {
    const emulations *wanted;
    const swap *swaps;
    size_t swap_count;
    bool reconverges; /* the module has maximal reconvergence already */
} emulator;

fma_method emulate_fma_method(const emulations *wanted, twq_type type) {
    if (type == TWQ_TYPE_F16 || type == TWQ_TYPE_F32) {
        return type == TWQ_TYPE_F16 ? wanted->fma16 : wanted->fma32;
    }
    return type == TWQ_TYPE_F64 ? wanted->fma64 : FMA_NONE;
}

static const swap *find_swap(const emulator *state, const spirv_instruction *declaration) {
    for (const swap *next = state->swaps; next < state->swaps + state->swap_count; next++) {
        if (next->is_wanted &&
            (spirv_is_extension(declaration, next->extension) ||
             (declaration->opcode == SpvOpCapability && declaration->operands[0] == next->capability))) {
            return next;
        }
    }
    return NULL;
}

static bool has_mode(const spirv_instruction *instruction, SpvExecutionMode mode) {
    return spirv_is_mode(instruction) && instruction->operands[1] == mode;
}

static fma_method replacement_for_fma(const emulations *wanted, const spirv_module *module,
                                      const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpFmaKHR
               ? emulate_fma_method(wanted, spirv_scalar_type(module, instruction->type))
               : FMA_NONE;
}

static bool replaces_partitioned(const emulations *wanted, const spirv_module *module,
                                 const spirv_instruction *instruction) {
    if (wanted->float_partitions && instruction->opcode == SpvOpGroupNonUniformPartitionNV &&
        spirv_type_is_float(
            spirv_scalar_type(module, spirv_definition(module, instruction->uses[0])->type))) {
        return true;
    }
    return wanted->partitions &&
           spirv_uses_capability(module, instruction, SpvCapabilityGroupNonUniformPartitionedNV);
}

static bool replace(spirv_editor *editor, const spirv_instruction *instruction, void *user) {
    const emulator *state = user;
    const emulations *wanted = state->wanted;
    const spirv_module *module = editor->module;
    const swap *swapped = find_swap(state, instruction);
    fma_method fma = replacement_for_fma(wanted, module, instruction);
    if (swapped) {
        for (size_t i = 0; i < COUNT_OF(swapped->instead) && instruction->opcode == SpvOpCapability; i++) {
            spirv_emit(&editor->out, SpvOpCapability, WORDS(swapped->instead[i]));
        }
    } else if (wanted->uniform_control_flow &&
               has_mode(instruction, SpvExecutionModeSubgroupUniformControlFlowKHR)) {
        if (!state->reconverges) {
            spirv_emit_extension(&editor->added[EDIT_EXTENSIONS], "SPV_KHR_maximal_reconvergence");
            spirv_emit(&editor->out, SpvOpExecutionMode,
                       WORDS(instruction->operands[0], SpvExecutionModeMaximallyReconvergesKHR));
        }
    } else if (fma > FMA_NATIVE) {
        emulate_fma(editor, instruction, fma);
    } else if (replaces_partitioned(wanted, module, instruction)) {
        emulate_partitioned(editor, instruction);
    } else if (wanted->quad_votes &&
               spirv_uses_capability(module, instruction, SpvCapabilityQuadControlKHR)) {
        emulate_quad_vote(editor, instruction);
    } else if ((wanted->old_ballots &&
                spirv_uses_capability(module, instruction, SpvCapabilitySubgroupBallotKHR)) ||
               (wanted->old_votes &&
                spirv_uses_capability(module, instruction, SpvCapabilitySubgroupVoteKHR))) {
        emulate_old_subgroup_operation(editor, instruction);
    } else {
        return wanted->bf16_accumulators && emulate_bf16_accumulator(editor, instruction);
    }
    return true;
}

twq_status emulate_extensions(const spirv_module *module, const emulations *wanted, bytes *words) {
    const SpvCapability none = SpvCapabilityShader;
    const SpvCapability ballot = SpvCapabilityGroupNonUniformBallot;
    /* These two extensions may be replaced in part, and then stay declared. */
    bool keeps_fma = false;
    bool keeps_partitions = false;
    bool has_partitions = spirv_has_capability(module, SpvCapabilityGroupNonUniformPartitionedNV,
                                               SpvCapabilityGroupNonUniformPartitionedNV);
    FOR_EACH_INSTRUCTION(instruction, module) {
        keeps_partitions |=
            has_partitions &&
            spirv_uses_capability(module, instruction, SpvCapabilityGroupNonUniformPartitionedNV) &&
            !replaces_partitioned(wanted, module, instruction);
        keeps_fma |= instruction->opcode == SpvOpFmaKHR &&
                     replacement_for_fma(wanted, module, instruction) <= FMA_NATIVE;
    }
    const swap swaps[] = {
        {wanted->float_partitions && !keeps_partitions,
         "SPV_NV_shader_subgroup_partitioned",
         SpvCapabilityGroupNonUniformPartitionedNV,
         {ballot, wanted->partitions ? SpvCapabilityGroupNonUniformArithmetic : none}},
        {wanted->quad_votes, "SPV_KHR_quad_control", SpvCapabilityQuadControlKHR, {ballot, none}},
        {wanted->old_ballots,
         "SPV_KHR_shader_ballot",
         SpvCapabilitySubgroupBallotKHR,
         {ballot, SpvCapabilityGroupNonUniformShuffle}},
        {wanted->old_votes,
         "SPV_KHR_subgroup_vote",
         SpvCapabilitySubgroupVoteKHR,
         {SpvCapabilityGroupNonUniformVote, none}},
        {wanted->uniform_control_flow,
         "SPV_KHR_subgroup_uniform_control_flow",
         SpvCapabilityMax,
         {none, none}},
        {!keeps_fma, "SPV_KHR_fma", SpvCapabilityFMAKHR, {none, none}},
    };
    emulator state = {wanted, swaps, COUNT_OF(swaps), false};
    bool changes = false;
    FOR_EACH_INSTRUCTION(instruction, module) {
        changes |=
            find_swap(&state, instruction) || replacement_for_fma(wanted, module, instruction) > FMA_NATIVE;
        changes |= wanted->bf16_accumulators && is_bf16_accumulator(module, instruction->result);
        changes |= instruction->opcode == SpvOpGroupNonUniformPartitionNV &&
                   replaces_partitioned(wanted, module, instruction);
        state.reconverges |= has_mode(instruction, SpvExecutionModeMaximallyReconvergesKHR);
    }
    *words = (bytes){0};
    if (changes) {
        TRY(spirv_edit(module, replace, &state, words));
        /* The subgroup operations of the replacements came with SPIR-V 1.3. */
        uint32_t *version = (uint32_t *)words->data + SPIRV_VERSION_WORD;
        *version = (uint32_t)max_u64(*version, SPIRV_VERSION_1_3);
    }
    return TWQ_OK;
}
