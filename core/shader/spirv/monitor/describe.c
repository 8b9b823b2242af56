/* Gives each site the texts that its messages are made of: its place, and its access as the source spells it
 * or the format that it prints. */
#include <inttypes.h>
#include <string.h>

#include "shader/spirv/images.h"
#include "shader/spirv/monitor/plan.h"

/* The operands of a call of printf. */
enum { FORMAT_OPERAND = 2, FIRST_ARGUMENT_OPERAND };

static arena *lasting(const monitor_plan *plan) {
    return &plan->result->module.memory;
}

/* Moves the text so far to the result. Returns NULL if memory has run out. */
static const char *take_text(const monitor_plan *plan, text *source) {
    const char *copy = source->failed ? NULL : arena_copy(lasting(plan), source->data, source->size);
    source->size = 0;
    return copy;
}

/* A block with no instance name has members that the source names by themselves. An address has no name, so
 * its type's stands for it. */
static void append_root(text *source, const spirv_module *module, const path *at) {
    const spirv_id *root = spirv_lookup(module, at->root);
    const spirv_id *block = spirv_lookup(module, at->step_count > 0 ? at->steps[0].whole : at->type);
    if (root->name && root->name[0]) {
        text_format(source, "%s", root->name);
    } else if (at->storage == SpvStorageClassPhysicalStorageBuffer) {
        text_format(source, "%s", block->name ? block->name : "address");
    } else if (at->step_count > 0 && block->members && block->members[at->steps[0].constant].name) {
        return;
    } else if (at->storage == SpvStorageClassStorageBuffer || at->storage == SpvStorageClassUniform ||
               at->storage == SpvStorageClassUniformConstant) {
        text_format(source, "binding_%" PRIu32, root->binding);
    } else if (root->definition->opcode != SpvOpVariable &&
               root->definition->opcode != SpvOpFunctionParameter) {
        text_format(source, "value");
    } else {
        text_format(source, "%s_%" PRIu32, at->storage == SpvStorageClassWorkgroup ? "shared" : "variable",
                    at->root);
    }
}

static void append_constant_step(text *source, const spirv_module *module, const path_step *step,
                                 bool is_first) {
    const spirv_member *members = spirv_lookup(module, step->whole)->members;
    const char *dot = is_first ? "" : ".";
    if (members && members[step->constant].name && members[step->constant].name[0] == '@' && !is_first) {
        return; /* glslang's name for the elements of an HLSL buffer */
    }
    if (members && members[step->constant].name) {
        text_format(source, "%s%s", dot, members[step->constant].name);
    } else if (members) {
        text_format(source, "%smember_%" PRIu32, dot, step->constant);
    } else if (spirv_definition(module, step->whole)->opcode == SpvOpTypeVector) {
        text_format(source, ".%c", "xyzw"[step->constant]);
    } else {
        text_format(source, "[%" PRIu32 "]", step->constant);
    }
}

static twq_status describe_access(const monitor_plan *plan, planned_site *access, text *source) {
    monitor_site *site = &access->site;
    const path *at = access->at;
    site_index *indices = ARENA_NEW(lasting(plan), site_index, at->step_count);
    if (!indices) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    site->indices = indices;
    append_root(source, plan->module, at);
    for (const path_step *step = at->steps; step < at->steps + at->step_count; step++) {
        if (!step->is_variable) {
            append_constant_step(source, plan->module, step, step == at->steps && source->size == 0);
            site->slot += step->picks_buffer ? step->constant : 0;
            continue;
        }
        indices[site->index_count] = (site_index){take_text(plan, source), step->length};
        if (!indices[site->index_count++].before) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
        site->picks_slot |= step->picks_buffer;
        if (step->length == 0 && step > at->steps && spirv_lookup(plan->module, step[-1].whole)->members) {
            site->array_offset =
                spirv_lookup(plan->module, step[-1].whole)->members[step[-1].constant].offset;
            site->array_stride = step->stride;
        }
    }
    site->after = take_text(plan, source);
    return site->after ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status describe_argument(const spirv_module *module, uint32_t id, print_argument *argument) {
    const spirv_instruction *type = spirv_definition(module, spirv_definition(module, id)->type);
    argument->components = type->opcode == SpvOpTypeVector ? type->words[3] : 1;
    type = type->opcode == SpvOpTypeVector ? spirv_definition(module, type->words[2]) : type;
    twq_type scalar = spirv_scalar_type(module, type->result);
    if (type->opcode == SpvOpTypePointer && type->words[2] == SpvStorageClassPhysicalStorageBuffer) {
        argument->type = TWQ_TYPE_U64;
    } else if (type->opcode == SpvOpTypeBool) {
        argument->type = TWQ_TYPE_U32;
    } else if (type->opcode != SpvOpTypeInt && type->opcode != SpvOpTypeFloat) {
        return FAIL(TWQ_ERROR_COMPILE, "printf takes only scalars and vectors: pass the parts one by one");
    } else if (spirv_type_width(scalar) >= 32) {
        argument->type = scalar;
    } else {
        argument->type = spirv_type_is_float(scalar)
                             ? TWQ_TYPE_F32
                             : spirv_type_with_sign(TWQ_TYPE_U32, spirv_type_is_signed(scalar));
    }
    return TWQ_OK;
}

static twq_status describe_print(const monitor_plan *plan, const spirv_instruction *call,
                                 print_format *format) {
    const spirv_instruction *string = spirv_definition(
        plan->module, call->operand_count > FORMAT_OPERAND ? call->operands[FORMAT_OPERAND] : 0);
    if (string->opcode != SpvOpString) {
        return FAIL(TWQ_ERROR_COMPILE, "the format of printf is not a string");
    }
    format->argument_count = call->operand_count - FIRST_ARGUMENT_OPERAND;
    format->text = arena_format(lasting(plan), "%s", spirv_string(string, 2));
    print_argument *arguments = ARENA_NEW(lasting(plan), print_argument, format->argument_count);
    if (!format->text || !arguments) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    format->arguments = arguments;
    for (uint32_t i = 0; i < format->argument_count; i++) {
        TRY(describe_argument(plan->module, call->operands[FIRST_ARGUMENT_OPERAND + i], &arguments[i]));
        format->word_count += arguments[i].components * (uint32_t)twq_type_size(arguments[i].type) / 4;
    }
    return format_check(format);
}

/* Finds or adds a place among the lines that stamps can name. */
static uint32_t line_number(monitored_shader *result, const char *place) {
    uint32_t line = place ? 0 : UNKNOWN_LINE;
    while (line < UNKNOWN_LINE && result->lines[line] && strcmp(result->lines[line], place) != 0) {
        line++;
    }
    if (line < UNKNOWN_LINE) {
        result->lines[line] = place;
    }
    return line;
}

static twq_status describe_site(monitor_plan *plan, planned_site *planned, text *source) {
    const spirv_instruction *in = planned->instruction;
    monitor_site *site = &planned->site;
    if (in->line) {
        const char *file = spirv_string(spirv_definition(plan->module, in->file), 2);
        site->place = arena_format(lasting(plan), "%s:%" PRIu32, file, in->line);
        if (!site->place) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    if (site->kind == SITE_PRINT) {
        twq_status status = describe_print(plan, in, &site->print);
        return status == TWQ_OK ? TWQ_OK : spirv_locate(status, plan->module, in);
    }
    if (site->kind == SITE_TEXEL) {
        uint32_t variable = spirv_find_origins(plan->module, in->uses[0]).image.variable;
        append_root(source, plan->module, &plan->finder.paths[variable]);
        site->after = take_text(plan, source);
        return site->after ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    if (site->kind == SITE_SHARED) {
        planned->line = line_number(plan->result, site->place);
    }
    return planned->at ? describe_access(plan, planned, source) : TWQ_OK;
}

twq_status monitor_describe_sites(monitor_plan *plan) {
    monitor_site *sites = ARENA_NEW(lasting(plan), monitor_site, plan->sites.count);
    twq_status status = sites ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    text source = {0};
    for (size_t i = 0; i < plan->sites.count && status == TWQ_OK; i++) {
        planned_site *planned = &plan->sites.items[i];
        status = describe_site(plan, planned, &source);
        sites[planned->number] = planned->site;
    }
    text_free(&source);
    plan->result->sites = sites;
    plan->result->site_count = (uint32_t)plan->sites.count;
    return status;
}
