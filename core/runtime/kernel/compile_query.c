#include "runtime/kernel/compile_query.h"

#include <inttypes.h>
#include <string.h>

#include "shader/glsl/glsl.h"
#include "shader/spirv/spirv.h"

twq_status query_includes(const shader_source *source, text *out) {
    include_list tried = {0};
    bytes words = {0};
    twq_status status = source->kind == SOURCE_GLSL ? glsl_compile(source, &tried, &words) : TWQ_OK;
    for (size_t i = 0; i < tried.count; i++) {
        if (tried.items[i].contents.data) {
            text_append(out, tried.items[i].path, strlen(tried.items[i].path) + 1);
        }
    }
    free(words.data);
    include_list_free(&tried);
    return status;
}

static void append_constant(const spirv_module *module, const spirv_instruction *instruction, text *out) {
    const spirv_id *id = spirv_lookup(module, instruction->result);
    bool is_bool =
        instruction->opcode == SpvOpSpecConstantTrue || instruction->opcode == SpvOpSpecConstantFalse;
    if (id->has_constant_id && (is_bool || instruction->opcode == SpvOpSpecConstant)) {
        const char *type = is_bool ? "bool" : twq_type_name(spirv_scalar_type(module, instruction->type));
        text_format(out, "%" PRIu32 " %s %s", id->constant_id, type ? type : "unknown",
                    id->name ? id->name : "");
        text_append(out, "", 1);
    }
}

static twq_status append_constants(bytes words, text *out) {
    spirv_module module;
    twq_status status = spirv_parse(words, &module);
    if (status == TWQ_OK) {
        FOR_EACH_INSTRUCTION(instruction, &module) {
            append_constant(&module, instruction, out);
        }
    }
    spirv_free(&module);
    return status;
}

twq_status query_constants(const shader_source *source, text *out) {
    if (source->kind == SOURCE_PACKAGE) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "a package declares no constants: they were applied when it was made");
    }
    include_list tried = {0};
    bytes words = {0};
    twq_status status = source->kind == SOURCE_GLSL ? glsl_compile(source, &tried, &words)
                                                    : spirv_copy(source->data, source->size, &words);
    if (status == TWQ_OK) {
        status = append_constants(words, out);
    }
    free(words.data);
    include_list_free(&tried);
    return status;
}
