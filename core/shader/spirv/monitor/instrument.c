/* Rewrites a module by its monitor's plan. The entry point's function gets a new id, and a function that
 * calls it between the monitor's beginning and end takes the old one. */
#include "shader/spirv/monitor/instrument.h"

#include <string.h>

#include "base/numbers.h"
#include "shader/spirv/rewrite/extensions.h"

#define ADDRESS_EXTENSION "SPV_KHR_physical_storage_buffer"

static bool uses_addresses(const instrumenter *state) {
    return spirv_has_capability(&state->library.module, SpvCapabilityPhysicalStorageBufferAddresses,
                                SpvCapabilityPhysicalStorageBufferAddresses);
}

static uint32_t emit_built_in(instrumenter *state, const spirv_instruction *entry, SpvBuiltIn which,
                              uint32_t components, text *inputs) {
    uint32_t type = words_type(state, components);
    edit_built_in found = edit_find_built_in(state->editor, entry, which, type, inputs);
    return EDIT_VALUE(state->editor, SpvOpBitcast, type,
                      EDIT_VALUE(state->editor, SpvOpLoad, found.type, found.variable));
}

/* Writes the new entry function at the end of the module. */
static void add_entry_function(instrumenter *state, const spirv_instruction *entry, text *inputs) {
    spirv_editor *editor = state->editor;
    const spirv_instruction *old = spirv_definition(editor->module, entry->uses[0]);
    text copy_so_far = editor->out;
    editor->out = editor->added[EDIT_FUNCTIONS];
    state->entry = old->result;
    state->renamed_entry = edit_new_id(editor);
    spirv_emit_copy(&editor->out, old);
    spirv_emit(&editor->out, SpvOpLabel, WORDS(edit_new_id(editor)));
    uint32_t group = emit_built_in(state, entry, SpvBuiltInWorkgroupId, 3, inputs);
    uint32_t groups = emit_built_in(state, entry, SpvBuiltInNumWorkgroups, 3, inputs);
    uint32_t index = emit_built_in(state, entry, SpvBuiltInLocalInvocationIndex, 1, inputs);
    uint32_t lanes = word(state, 1);
    /* A driver may run a shader differently once that asks for the size of its subgroups. */
    if (state->plan->has_phases || state->plan->has_matrices) {
        edit_require_capability(editor, SpvCapabilityGroupNonUniform);
        lanes = emit_built_in(state, entry, SpvBuiltInSubgroupSize, 1, inputs);
    }
    CALL(state, "monitor_begin", group, groups, index, lanes);
    EDIT_VALUE(editor, SpvOpFunctionCall, old->type, state->renamed_entry);
    library_call(&state->library, editor, "monitor_end", NULL, 0);
    spirv_emit(&editor->out, SpvOpReturn, NULL, 0);
    spirv_emit(&editor->out, SpvOpFunctionEnd, NULL, 0);
    editor->added[EDIT_FUNCTIONS] = editor->out;
    editor->out = copy_so_far;
}

static void rewrite_entry_point(instrumenter *state, const spirv_instruction *entry) {
    spirv_editor *editor = state->editor;
    text inputs = {0};
    text others = {0};
    if (state->plan->has_texels) {
        edit_require_capability(editor, SpvCapabilityImageQuery);
    }
    library_link(&state->library, editor, &others);
    add_entry_function(state, entry, &inputs);
    edit_emit_entry_point(editor, entry, &inputs, &others);
}

static void rewrite_memory_model(instrumenter *state, const spirv_instruction *model) {
    bool has_extension = state->editor->module->words[SPIRV_VERSION_WORD] >= SPIRV_VERSION_1_5;
    for (const spirv_instruction *in = state->editor->module->instructions.items; in < model; in++) {
        has_extension |= spirv_is_extension(in, ADDRESS_EXTENSION);
    }
    if (!has_extension) {
        spirv_emit_extension(&state->editor->added[EDIT_EXTENSIONS], ADDRESS_EXTENSION);
    }
    state->words[1] = SpvAddressingModelPhysicalStorageBuffer64;
}

static bool orders_memory(const spirv_module *module, const spirv_instruction *in) {
    const uint32_t orders = SpvMemorySemanticsAcquireMask | SpvMemorySemanticsReleaseMask |
                            SpvMemorySemanticsAcquireReleaseMask |
                            SpvMemorySemanticsSequentiallyConsistentMask;
    uint64_t semantics = 0;
    return in->opcode == SpvOpMemoryBarrier ||
           (spirv_is_atomic(in->opcode) && spirv_constant(module, in->operands[2], &semantics) &&
            (semantics & orders));
}

/* Emits what tells the monitor of synchronisation other than workgroup barriers. */
static void emit_ordering(instrumenter *state, const spirv_instruction *in) {
    const monitor_plan *plan = state->plan;
    if (plan->cell_count > 0 && monitor_is_barrier(plan->module, in, SpvScopeSubgroup)) {
        library_call(&state->library, state->editor, "monitor_subgroup_barrier", NULL, 0);
    } else if (plan->cell_count > 0 && plan->has_shared_atomics && orders_memory(plan->module, in)) {
        library_call(&state->library, state->editor, "monitor_fence", NULL, 0);
    }
}

/* Emits an instruction with the calls for its sites around it. A barrier's or a call's own site is its last.
 */
static void emit_with_sites(instrumenter *state, const spirv_instruction *in) {
    const planned_site *end = state->plan->sites.items + state->plan->sites.count;
    const planned_site *barrier = NULL;
    emit_ordering(state, in);
    for (; state->next_site < end && state->next_site->instruction == in; state->next_site++) {
        if (state->next_site->site.kind == SITE_PRINT) {
            emit_print(state, state->next_site++);
            return;
        }
        if (state->next_site->site.kind == SITE_TEXEL) {
            emit_texel_check(state, state->next_site);
        } else if (state->next_site->at) {
            emit_access_check(state, state->next_site);
        } else {
            barrier = state->next_site;
        }
    }
    bool is_call = barrier && barrier->site.kind == SITE_CALL;
    uint32_t before =
        is_call ? library_call(&state->library, state->editor, "monitor_barriers_passed", NULL, 0) : 0;
    text_append(&state->editor->out, state->words, in->word_count * sizeof(uint32_t));
    if (is_call) {
        CALL(state, "monitor_call_returned", word(state, barrier->number), before);
    } else if (barrier) {
        CALL(state, "monitor_barrier", word(state, barrier->number));
    }
}

/* Whether the instruction served only printf. */
static bool is_obsolete(const spirv_module *module, const spirv_instruction *in) {
    bool annotates = in->opcode == SpvOpName || in->opcode == SpvOpDecorate;
    const spirv_instruction *subject = annotates ? spirv_definition(module, in->uses[0]) : in;
    return spirv_imports_printf(subject) || (annotates && spirv_is_printf(module, subject)) ||
           spirv_is_extension(in, "SPV_KHR_non_semantic_info");
}

static bool rewrite(spirv_editor *editor, const spirv_instruction *in, void *user) {
    instrumenter *state = user;
    state->editor = editor;
    memcpy(state->words, in->words, in->word_count * sizeof(uint32_t));
    if (is_obsolete(editor->module, in)) {
        return true;
    }
    if (in->opcode == SpvOpEntryPoint) {
        rewrite_entry_point(state, in);
        return true;
    }
    if (in->opcode == SpvOpLoopMerge && state->plan->stays_rolled[in->operands[0]]) {
        spirv_emit(&editor->out, SpvOpLoopMerge,
                   WORDS(in->operands[0], in->operands[1], SpvLoopControlDontUnrollMask));
        return true;
    }
    if (in->opcode == SpvOpMemoryModel && uses_addresses(state)) {
        rewrite_memory_model(state, in);
    } else if (in->opcode == SpvOpFunction && in->result == state->entry) {
        state->words[2] = state->renamed_entry;
    } else if (state->plan->result->checks && path_is_extended_by(in)) {
        clamp_chain(state, in);
    }
    emit_with_sites(state, in);
    return true;
}

static twq_status run(instrumenter *state, const shader *library, bytes *words) {
    spirv_module *parsed = &state->library.module;
    TRY(spirv_parse_semantic(shader_words(library), parsed));
    state->library.ids = ARENA_NEW(&parsed->memory, uint32_t, parsed->id_count);
    state->words = ARENA_NEW(&parsed->memory, uint32_t, UINT16_MAX);
    if (!state->library.ids || !state->words) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(spirv_edit(state->plan->module, rewrite, state, words));
    /* The library uses the StorageBuffer storage class, which came with SPIR-V 1.3. */
    uint32_t *version = (uint32_t *)words->data + SPIRV_VERSION_WORD;
    *version = (uint32_t)max_u64(*version, SPIRV_VERSION_1_3);
    return TWQ_OK;
}

twq_status monitor_instrument(const monitor_plan *plan, const shader *library, bytes *words) {
    instrumenter state = {.plan = plan, .next_site = plan->sites.items};
    twq_status status = run(&state, library, words);
    spirv_free(&state.library.module);
    return status;
}
