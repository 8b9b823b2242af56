/* Runs the translator's passes in order, and puts the pieces of the generated source together. */
#include "backends/cuda/translate/flow.h"
#include "shader/sdk.h"

static twq_status read_module(translator *t) {
    TRY(spirv_parse_semantic(shader_words(t->shader), &t->module));
    TRY(image_plan_make(&t->shader->interface, &t->memory, &t->images));
    return spirv_find_entry_point(&t->module, t->shader->entry, &t->entry);
}

static void analyse(translator *t) {
    t->states = TRANSLATOR_NEW(t, id_state *, t->module.id_count);
    decorations_check(t);
    types_build(t);
    modes_apply(t);
    uses_count(t);
    blocks_find(t);
    structure_build(t);
    divergence_find(t);
    if (t->options->is_epilogue) {
        runs_find(t);
        need_helper(t, HELPER_RUNS);
    }
}

static void output_settings(const translator *t, text *out) {
    twq_size3 size = t->shader->interface.workgroup_size;
    text_format(out, "// Translated from SPIR-V by twinq. The shader's own code comes last.\n");
    text_format(out, "constexpr unsigned size_x = %u, size_y = %u, size_z = %u;\n", size.x, size.y, size.z);
    text_format(out, "%s", t->options->is_epilogue ? "#define IS_EPILOGUE\n" : "");
    text_format(out, "%s", t->options->overlaps_launch ? "#define OVERLAPS_LAUNCH\n" : "");
    text_format(out, "constexpr bool checks_buffers = %s;\n",
                t->options->checks >= CHECK_BUFFERS ? "true" : "false");
    text_format(out, "#define FTZ \"%s\"\n\n", t->float_modes.preserve_denormals & 32 ? "" : ".ftz");
}

static void output_image_arguments(const image_plan *plan, text *out) {
    text_format(out, "    struct texel_locks *locks;\n    image_slot images[%zu];\n", plan->slot_count);
    if (plan->column_count > 0) {
        text_format(out, "    u64 pairs[%u][%u];\n", plan->row_count, plan->column_count);
    }
}

static void output_signature(const translator *t, text *out) {
    const shader_interface *interface = &t->shader->interface;
    bool has_arguments = interface->slot_count > 0 || interface->params_size > 0;
    if (has_arguments || t->options->is_epilogue) {
        text_format(out, "struct shader_arguments {\n");
        if (interface->slot_count > 0) {
            text_format(out, "    binding bindings[%zu];\n", interface->slot_count);
        }
        if (interface->params_size > 0) {
            text_format(out, "    __align__(16) char params[%zu];\n",
                        (size_t)round_up(interface->params_size, WIDEST_ACCESS_BYTES));
        }
        if (t->images.slot_count > 0) {
            output_image_arguments(&t->images, out);
        }
        text_format(out, "};\n\n");
    }
    if (t->options->is_epilogue) {
        text_format(out, "constexpr bool is_short = %s;\n", t->is_short_epilogue ? "true" : "false");
        text_format(out, "using shader_runs = row_runs<%u>;\n\n", t->run_count);
        text_format(
            out,
            "DEVICE void %s(const shader_arguments &arguments, vec<u32, 4> &exchange, shader_runs &runs) {\n",
            TRANSLATED_ENTRY);
        return;
    }
    text_format(out, "extern \"C\" __global__ void __launch_bounds__(size_x * size_y * size_z");
    if (t->options->resident_groups > 0) {
        text_format(out, ", %u", t->options->resident_groups);
    }
    text_format(out, ")\n%s(%s) {\n", TRANSLATED_ENTRY,
                has_arguments ? "const __grid_constant__ shader_arguments arguments" : "");
    if (t->options->overlaps_launch) {
        text_format(out, "    follow_previous_launch();\n");
    }
}

/* Every failure inside returns here through translator_fail. */
static twq_status run(translator *t, bytes *source) {
    if (setjmp(t->failure)) {
        return t->status;
    }
    analyse(t);
    need_helper(t, HELPER_CORE);
    need_helper(t, HELPER_MEMORY);
    need_helper(t, HELPER_BOUNDS);
    if (t->images.slot_count > 0) {
        need_helper(t, HELPER_TEXEL);
    }
    emit_functions(t);
    section opening = {0};
    section ending = {0};
    t->current = NULL;
    variables_declare_shared(t, &opening);
    if (t->widest_loads) {
        ragged_emit_choice(t, &opening, &ending);
    }

    text out = {0};
    output_settings(t, &out);
    output_helpers(t, &out);
    output_section(t, &t->declarations, 0, &out);
    output_signature(t, &out);
    output_section(t, &opening, 1, &out);
    int indent = t->widest_loads ? 2 : 1;
    output_section(t, &t->prologue, indent, &out);
    output_section(t, &t->body, indent, &out);
    output_section(t, &ending, 1, &out);
    text_format(&out, "}\n");
    return text_finish(&out, source);
}

twq_status translate_shader(const shader *module, const translate_options *options, bytes *source) {
    if (module->interface.features & TWQ_FEATURE_COOPERATIVE_MATRIX2) {
        error_set("the CUDA backend does not support cooperative_matrix2 or matrices of workgroup scope");
        return shader_locate_features(TWQ_ERROR_UNSUPPORTED, module, TWQ_FEATURE_COOPERATIVE_MATRIX2);
    }
    translator t = {.shader = module, .options = options};
    twq_status status = read_module(&t);
    if (status == TWQ_OK) {
        status = run(&t, source);
    }
    spirv_free(&t.module);
    arena_free(&t.memory);
    return status;
}

twq_features translate_features(uint32_t architecture) {
    twq_features features =
        TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_FLOAT64 | TWQ_FEATURE_INT8 | TWQ_FEATURE_INT16 | TWQ_FEATURE_INT64 |
        TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_SCALAR_LAYOUT | TWQ_FEATURE_ADDRESSES |
        TWQ_FEATURE_MEMORY_MODEL | TWQ_FEATURE_INTEGER_DOT | TWQ_FEATURE_ATOMIC_INT64 |
        TWQ_FEATURE_ATOMIC_FLOAT32_ADD | TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX | TWQ_FEATURE_ATOMIC_FLOAT64_ADD |
        TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX | TWQ_FEATURE_ATOMIC_FLOAT16_ADD |
        TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX | TWQ_FEATURE_SUBGROUP_VOTE | TWQ_FEATURE_SUBGROUP_ARITHMETIC |
        TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_SHUFFLE | TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE |
        TWQ_FEATURE_SUBGROUP_CLUSTERED | TWQ_FEATURE_SUBGROUP_QUAD | TWQ_FEATURE_SUBGROUP_ROTATE |
        TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES | TWQ_FEATURE_MAXIMAL_RECONVERGENCE |
        TWQ_FEATURE_ZEROED_SHARED_MEMORY | TWQ_FEATURE_ALIASED_SHARED_MEMORY |
        TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_CLOCK | TWQ_FEATURE_SM_IDS |
        TWQ_FEATURE_SUBGROUP_PARTITIONED;
    features |= sdk_has_fma() ? TWQ_FEATURE_FMA : 0;
    return features | (translates_bf16(architecture) ? TWQ_FEATURE_BFLOAT16 : 0);
}
