/* Writes functions and calls, and passes each other instruction to its opcode family.
 *
 * The entry point becomes the kernel. The other functions become lambdas inside it. So they can see the
 * kernel's arguments, and Private variables can be the kernel's locals, which live in registers. */
#include "backends/cuda/translate/flow.h"

static void emit_call(translator *t, const spirv_instruction *in) {
    uint32_t callee_id = operand_word(t, in, 0);
    const char **arguments = TRANSLATOR_NEW(t, const char *, in->operand_count);
    size_t count = 0;
    if (function_of(t, callee_id)->root->needs_lanes) {
        arguments[count++] = "lanes";
    }
    for (uint32_t i = 1; i < in->operand_count; i++) {
        if (value_of(t, in->operands[i])->pointer.is_buffer_array) {
            refuse_feature(t, "a whole array of buffers as an argument");
        }
        arguments[count++] = use_operand(t, in, i);
    }
    const char *call =
        phrase(t, "%s(%s)", identifier_of(t, callee_id, "function"), phrase_join(t, arguments, count, ", "));
    if (type_of_id(t, in->type)->kind == TYPE_VOID) {
        emit_line(t, "%s;", call);
    } else {
        define_variable(t, in, call);
    }
}

void emit_instruction(translator *t, const spirv_instruction *in) {
    static bool (*const families[])(translator *, const spirv_instruction *) = {
        emit_image,    emit_memory,      emit_pointer,  emit_composite, emit_arithmetic,
        emit_extended, emit_integer_dot, emit_subgroup, emit_atomic,    emit_cooperative,
    };
    if (in->opcode == SpvOpFunctionCall) {
        emit_call(t, in);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (families[i](t, in)) {
            return;
        }
    }
    refuse_instruction(t, in);
}

static const char *declare_parameter(translator *t, const spirv_instruction *in) {
    type *of = type_of_id(t, in->type);
    const char *name = identifier_of(t, in->result, "parameter");
    value_declare(t, in->result, of, name);
    if (of->kind == TYPE_POINTER && pointer_is_local(of)) {
        return phrase(t, "%s &%s", type_name(t, type_pointee(t, of)), name);
    }
    return phrase(t, "%s %s", type_name(t, of), name);
}

static void emit_lambda(translator *t, function *written) {
    const spirv_instruction *definition = written->definition;
    const char **parameters = TRANSLATOR_NEW(t, const char *, written->first_block->label - definition);
    size_t count = 0;
    t->current = definition;
    if (written->root->needs_lanes) {
        parameters[count++] = "u32 lanes";
    }
    for (const spirv_instruction *in = definition + 1; in->opcode == SpvOpFunctionParameter; in++) {
        parameters[count++] = declare_parameter(t, in);
    }
    emit_open(t, "auto %s = [&](%s) INLINED -> %s {", identifier_of(t, definition->result, "function"),
              phrase_join(t, parameters, count, ", "), type_name(t, type_of_id(t, definition->type)));
    t->function_top = t->body.last;
    emit_function_body(t, written);
    emit_close(t, "};");
}

static void emit_entry_point(translator *t, function *written) {
    t->current = written->definition;
    emit_open(t, "{");
    t->function_top = t->body.last;
    if (written->root->needs_lanes) {
        need_helper(t, HELPER_SUBGROUP);
        emit_line(t, "u32 lanes = launched_lanes();");
    }
    emit_function_body(t, written);
    emit_close(t, "}");
}

/* If a constant could not be folded, writes it as the ordinary instruction that computes it. */
static void emit_specialization(translator *t, const spirv_instruction *in) {
    spirv_instruction plain = *in;
    bool computed = in->opcode == SpvOpSpecConstantOp;
    if (computed) {
        plain.opcode = operand_word(t, in, 0);
        plain.operands++;
        plain.operand_count--;
    } else {
        plain.opcode = SpvOpCompositeConstruct;
        for (uint32_t i = 0; i < in->use_count; i++) {
            computed |= state_of(t, in->uses[i])->is_computed;
        }
    }
    if (computed) {
        state_of(t, in->result)->is_computed = true;
        emit_instruction(t, &plain);
    }
}

void emit_functions(translator *t) {
    t->section = &t->prologue;
    FOR_EACH_INSTRUCTION(in, &t->module) {
        t->current = in;
        if (in->opcode == SpvOpSpecConstantOp || in->opcode == SpvOpSpecConstantComposite ||
            in->opcode == SpvOpSpecConstantCompositeReplicateEXT || in->opcode == SpvOpConstantComposite) {
            emit_specialization(t, in);
        }
    }
    t->section = &t->body;
    for (function *next = t->first_function; next; next = next->next) {
        if (next->next) {
            emit_lambda(t, next);
        } else {
            emit_entry_point(t, next);
        }
    }
}
