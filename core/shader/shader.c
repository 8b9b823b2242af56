/* The stages that turn source into a finished shader. `build` lists them in order. */
#include <glslang/Include/glslang_c_interface.h>
#include <spirv-tools/libspirv.h>
#include <stdio.h>

#include "base/numbers.h"
#include "shader/build.h"
#include "shader/reflect/reflect.h"
#include "shader/spirv/rewrite/rewrite.h"

/* Replaces the words with those that a stage has made, and passes its status on. */
static twq_status replace_words(twq_status status, bytes *words, const bytes *next) {
    free(words->data);
    *words = *next;
    return status;
}

static twq_status specialize(const shader_source *source, bytes *words, bool *had_other_entry_points) {
    spirv_module module;
    bytes next = {0};
    twq_status status = spirv_parse(*words, &module);
    if (status == TWQ_OK) {
        status = spirv_check_before_validating(&module);
    }
    if (status == TWQ_OK) {
        status = rewrite_specialize(&module, &source->desc, &next, had_other_entry_points);
    }
    spirv_free(&module);
    return replace_words(status, words, &next);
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

static twq_status build(const shader_source *source, bytes *words, shader *module) {
    bool had_other_entry_points = false;
    TRY(specialize(source, words, &had_other_entry_points));
    if (!source->trusted) {
        TRY(apply_rewrite(rewrite_strip_non_semantic, words));
        TRY(spirv_validate(*words, true));
        TRY(apply_rewrite(rewrite_zero_shared_blocks, words));
        TRY(apply_rewrite(rewrite_define_constants, words));
    }
    TRY(fold_constants(words, had_other_entry_points));
    TRY(apply_rewrite(rewrite_normalize, words));
    if (!source->trusted) {
        TRY(apply_rewrite(rewrite_define_values, words));
        TRY(validate_result(*words, &module->interface.features));
    }
    twq_status status = keep_and_reflect(*words, source->trusted, module);
    if (status != TWQ_ERROR_UNSUPPORTED || source->trusted) {
        return status;
    }
    /* What is outside the profile may be only declared. */
    shader_free(module);
    *module = (shader){.interface.features = module->interface.features & TWQ_FEATURE_SCALAR_LAYOUT};
    TRY(apply_rewrite(rewrite_drop_unused_capabilities, words));
    return keep_and_reflect(*words, false, module);
}

twq_status shader_build(const shader_source *source, include_list *included, shader *module) {
    *module = (shader){0};
    bytes words = {0};
    twq_status status = source->kind == SOURCE_GLSL ? glsl_compile(source, included, &words)
                                                    : spirv_copy(source->data, source->size, &words);
    if (status == TWQ_OK) {
        status = build(source, &words, module);
    }
    free(words.data);
    return status;
}

twq_status shader_restore(const void *words, size_t size, twq_features features, shader *module) {
    *module = (shader){.interface.features = features};
    return keep_and_reflect((bytes){(void *)words, size}, true, module);
}

static twq_status trim(const shader *module, bytes *words, shader *trimmed) {
    const char *passes[] = {"--eliminate-dead-branches", "--eliminate-dead-functions"};
    TRY(spirv_optimize(shader_words(module), passes, COUNT_OF(passes), words));
    TRY(apply_rewrite(rewrite_drop_unused_ids, words));
    TRY(apply_rewrite(rewrite_drop_unused_capabilities, words));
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
