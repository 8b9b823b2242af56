/* The stages that turn source into a finished shader. `build` lists them in order. */
#include <glslang/Include/glslang_c_interface.h>
#include <spirv-tools/libspirv.h>
#include <stdio.h>

#include "base/numbers.h"
#include "shader/build.h"
#include "shader/reflect/reflect.h"
#include "shader/spirv/images.h"
#include "shader/spirv/repair/repair.h"
#include "shader/spirv/rewrite/rewrite.h"

/* What the stages of one build share. */
typedef struct builder {
    const shader_source *source;
    bytes words;
    bool had_other_entry_points;
    bool has_images;
    sized_array_list sized_arrays;
} builder;

/* Replaces the words with those that a stage has made, if it made any, and passes its status on. */
static twq_status replace_words(twq_status status, bytes *words, const bytes *next) {
    if (next->data) {
        free(words->data);
        *words = *next;
    }
    return status;
}

static twq_status apply_rewrite(twq_status (*rewrite)(const spirv_module *, bytes *), bytes *words) {
    spirv_module module;
    bytes next = {0};
    twq_status status = spirv_parse(*words, &module);
    if (status == TWQ_OK) {
        status = rewrite(&module, &next);
    }
    spirv_free(&module);
    return replace_words(status, words, &next);
}

/* The same, for a rewrite that needs more than the module. */
static twq_status apply_stage(twq_status (*stage)(builder *, const spirv_module *, bytes *), builder *state) {
    spirv_module module;
    bytes next = {0};
    twq_status status = spirv_parse(state->words, &module);
    if (status == TWQ_OK) {
        status = stage(state, &module, &next);
    }
    spirv_free(&module);
    return replace_words(status, &state->words, &next);
}

static twq_status specialize(builder *state, const spirv_module *module, bytes *words) {
    TRY(spirv_check_before_validating(module));
    state->has_images = spirv_has_images(module);
    TRY(repair_find_sized_arrays(module, &state->sized_arrays));
    return rewrite_specialize(module, &state->source->desc, words, &state->had_other_entry_points);
}

static twq_status size_buffer_arrays(builder *state, const spirv_module *module, bytes *words) {
    return rewrite_size_buffer_arrays(module, state->source, words);
}

static twq_status lay_out_blocks(builder *state, const spirv_module *module, bytes *words) {
    return repair_blocks(module, &state->sized_arrays, words);
}

/* Runs the optimiser for the few passes that twinq needs. The driver or NVRTC does the real optimising. */
static twq_status fold_constants(bytes *words, bool had_other_entry_points) {
    enum { PASSES_FOR_OTHER_ENTRY_POINTS = 2 };
    const char *passes[] = {
        "--flatten-decorations",
        "--fold-spec-const-op-composite",
        "--eliminate-dead-functions",
        "--remove-unused-interface-variables",
        /* These two run only if there were other entry points. What only those needed must not count against
         * this one. */
        "--eliminate-dead-code-aggressive",
        "--trim-capabilities",
    };
    bytes next = {0};
    size_t count = COUNT_OF(passes) - (had_other_entry_points ? 0 : PASSES_FOR_OTHER_ENTRY_POINTS);
    return replace_words(spirv_optimize(*words, passes, count, &next), words, &next);
}

/* Validates the finished module. No capability declares scalar layout, so a module needs that feature if it
 * is valid only with it. */
static twq_status validate_result(bytes words, twq_features *features) {
    if (spirv_validate(words, false) == TWQ_OK) {
        return TWQ_OK;
    }
    *features |= TWQ_FEATURE_SCALAR_LAYOUT;
    return error_prefix(spirv_validate(words, true), "with its constants applied");
}

static twq_status keep_and_reflect(bytes words, bool trusted, shader *module) {
    module->words = arena_copy(&module->memory, words.data, words.size);
    module->word_count = words.size / sizeof(uint32_t);
    return module->words ? reflect_shader(module, trusted) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

/* The first stages, which leave a module without specialization constants. */
static twq_status apply_constants(builder *state) {
    bytes *words = &state->words;
    TRY(apply_stage(specialize, state));
    if (!state->source->trusted) {
        TRY(apply_rewrite(rewrite_strip_non_semantic, words));
        TRY(apply_rewrite(repair_semantics, words));
        TRY(apply_rewrite(repair_matrix_strides, words));
        TRY(apply_rewrite(repair_variable_types, words));
        /* A block that may yet be laid out again is checked only in the finished module. */
        TRY(spirv_validate_layouts(*words, (spirv_layouts){true, true, true, state->sized_arrays.count > 0}));
        TRY(apply_rewrite(rewrite_zero_shared_blocks, words));
        TRY(apply_rewrite(rewrite_define_constants, words));
    }
    return fold_constants(words, state->had_other_entry_points);
}

/* GLSL lays a block out by the defaults of the constants. To learn the lengths that those give, this applies
 * them to the original words. Defaults that make no valid shader reserve nothing. */
static twq_status reserve_default_lengths(builder *state, bytes original) {
    bool needs_folding = false;
    for (size_t i = 0; i < state->sized_arrays.count; i++) {
        needs_folding |= state->sized_arrays.items[i].is_expression && state->source->desc.constant_count > 0;
    }
    if (!needs_folding) {
        return TWQ_OK;
    }
    shader_source source = *state->source;
    source.desc.constant_count = 0;
    builder defaults = {.source = &source};
    spirv_module folded = {0};
    TRY(spirv_copy(original.data, original.size, &defaults.words));
    twq_status status = apply_constants(&defaults);
    if (status == TWQ_OK) {
        status = spirv_parse(defaults.words, &folded);
    }
    if (status == TWQ_OK) {
        repair_reserve_lengths(&folded, &state->sized_arrays);
    }
    spirv_free(&folded);
    free(defaults.words.data);
    free(defaults.sized_arrays.items);
    return status == TWQ_ERROR_COMPILE ? TWQ_OK : status;
}

static twq_status drop_dead_branches(bytes *words) {
    const char *passes[] = {"--eliminate-dead-branches", "--eliminate-dead-functions"};
    bytes next = {0};
    return replace_words(spirv_optimize(*words, passes, COUNT_OF(passes), &next), words, &next);
}

/* Images that are outside the profile stay as they are, for reflection to refuse. */
static twq_status lower_images(const spirv_module *module, bytes *words) {
    return spirv_has_images(module) && profile_check_images(module) == TWQ_OK
               ? rewrite_lower_images(module, words)
               : TWQ_OK;
}

/* What is outside the profile, such as a cube image, may be only declared, or used only where the constants
 * rule it out. */
static twq_status reflect_without_unused(bytes *words, shader *module) {
    shader_free(module);
    *module = (shader){.interface.features = module->interface.features & TWQ_FEATURE_SCALAR_LAYOUT};
    TRY(drop_dead_branches(words));
    TRY(apply_rewrite(rewrite_drop_unused_ids_but_interface, words));
    TRY(apply_rewrite(lower_images, words));
    TRY(apply_rewrite(rewrite_drop_unused_capabilities, words));
    return keep_and_reflect(*words, false, module);
}

/* What decides whether a shader's images are idle. */
typedef struct image_survey {
    bool declares_images;
    bool uses_images;
    bool has_constant_branch;
} image_survey;

static twq_status survey_images(bytes words, image_survey *found) {
    spirv_module module;
    twq_status status = spirv_parse(words, &module);
    *found = (image_survey){0};
    for (size_t i = 0; status == TWQ_OK && i < module.instructions.count; i++) {
        const spirv_instruction *in = &module.instructions.items[i];
        uint64_t value = 0;
        found->declares_images |= spirv_is_variable_in(in, SpvStorageClassUniformConstant);
        found->uses_images |= spirv_uses_image(in->opcode);
        found->has_constant_branch |= (in->opcode == SpvOpBranchConditional || in->opcode == SpvOpSwitch) &&
                                      spirv_constant(&module, in->uses[0], &value);
    }
    spirv_free(&module);
    return status;
}

/* If no code that can run uses an image or a sampler, they take no slots, and the shader is one of buffers
 * alone. Programs that were written for twinq 0.1 count on that. */
static twq_status drop_idle_images(bytes *words, shader *module) {
    image_survey found;
    TRY(survey_images(*words, &found));
    if (found.uses_images && found.has_constant_branch) {
        TRY(drop_dead_branches(words));
        TRY(survey_images(*words, &found));
    }
    return found.declares_images && !found.uses_images ? reflect_without_unused(words, module) : TWQ_OK;
}

static twq_status build(builder *state, bytes original, shader *module) {
    bytes *words = &state->words;
    TRY(spirv_copy(original.data, original.size, words));
    TRY(apply_constants(state));
    TRY(state->source->is_pruned ? drop_dead_branches(words) : TWQ_OK);
    TRY(apply_rewrite(rewrite_normalize, words));
    if (state->source->trusted) {
        return keep_and_reflect(*words, true, module);
    }
    if (state->sized_arrays.count > 0) {
        TRY(reserve_default_lengths(state, original));
        TRY(apply_stage(lay_out_blocks, state));
    }
    TRY(apply_stage(size_buffer_arrays, state));
    TRY(apply_rewrite(rewrite_define_values, words));
    if (state->has_images) {
        TRY(apply_rewrite(rewrite_inline_images, words));
        TRY(apply_rewrite(lower_images, words));
    }
    TRY(validate_result(*words, &module->interface.features));
    twq_status status = keep_and_reflect(*words, false, module);
    if (status == TWQ_ERROR_UNSUPPORTED) {
        return reflect_without_unused(words, module);
    }
    return status == TWQ_OK && state->has_images ? drop_idle_images(words, module) : status;
}

twq_status shader_build(const shader_source *source, include_list *included, shader *module) {
    *module = (shader){0};
    builder state = {.source = source};
    bytes compiled = {0};
    twq_status status = source->kind == SOURCE_GLSL ? glsl_compile(source, included, &compiled) : TWQ_OK;
    if (status == TWQ_OK) {
        status =
            build(&state, compiled.data ? compiled : (bytes){(void *)source->data, source->size}, module);
    }
    free(compiled.data);
    free(state.words.data);
    free(state.sized_arrays.items);
    return status;
}

twq_status shader_restore(const void *words, size_t size, twq_features features, shader *module) {
    *module = (shader){.interface.features = features};
    return keep_and_reflect((bytes){(void *)words, size}, true, module);
}

static twq_status trim(const shader *module, bytes *words, shader *trimmed) {
    TRY(spirv_copy(module->words, shader_words(module).size, words));
    TRY(drop_dead_branches(words));
    TRY(apply_rewrite(rewrite_drop_unused_ids, words));
    TRY(apply_rewrite(rewrite_drop_unused_capabilities, words));
    TRY(apply_rewrite(rewrite_normalize, words));
    TRY(validate_result(*words, &trimmed->interface.features));
    return keep_and_reflect(*words, false, trimmed);
}

twq_status shader_trim(const shader *module, shader *trimmed) {
    *trimmed = (shader){0};
    bytes words = {0};
    twq_status status = trim(module, &words, trimmed);
    free(words.data);
    shader_interface reflected = trimmed->interface;
    trimmed->interface = module->interface;
    trimmed->interface.features = reflected.features;
    trimmed->interface.shared_bytes = reflected.shared_bytes;
    return status;
}

void shader_describe_compilers(char *description, size_t size) {
    glslang_version_t glslang;
    glslang_get_version(&glslang);
    snprintf(description, size, "glslang %d.%d.%d%s, %s", glslang.major, glslang.minor, glslang.patch,
             glslang.flavor, spvSoftwareVersionDetailsString());
}

twq_status shader_locate_features(twq_status status, const shader *module, twq_features features) {
    spirv_module parsed;
    twq_status outcome = spirv_parse(shader_words(module), &parsed);
    if (outcome == TWQ_OK) {
        const spirv_instruction *use = profile_first_use(&parsed, features);
        outcome = use ? spirv_locate(status, &parsed, use) : status;
    }
    spirv_free(&parsed);
    return outcome;
}

void shader_free(shader *module) {
    arena_free(&module->memory);
}
