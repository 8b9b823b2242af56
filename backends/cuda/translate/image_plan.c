#include "backends/cuda/translate/image_plan.h"

#include "base/formats.h"
#include "shader/spirv/images.h"

static size_t count_planned_slots(const shader_interface *interface) {
    size_t count = interface->slot_count;
    while (count > 0 && interface->slots[count - 1].info.kind == TWQ_SLOT_BUFFER) {
        count--;
    }
    return count;
}

/* A sampler that shares its binding with an image has a combined slot, and can still be used with others. */
static void mark_samplers(const spirv_id *variable, const shader_interface *interface, image_plan *plan) {
    for (size_t i = 0; i < plan->slot_count; i++) {
        const twq_binding_info *slot = &interface->slots[i].info;
        plan->slots[i].has_column |= slot->set == variable->set && slot->binding == variable->binding;
    }
}

static void read_instructions(const spirv_module *module, const shader_interface *interface,
                              image_plan *plan) {
    FOR_EACH_INSTRUCTION(in, module) {
        if (spirv_is_variable_in(in, SpvStorageClassUniformConstant) &&
            spirv_image_of(module, in->result).kind == TWQ_SLOT_SAMPLER) {
            mark_samplers(spirv_lookup(module, in->result), interface, plan);
        } else if (in->opcode == SpvOpImageTexelPointer) {
            plan->needs_locks |= spirv_image_of(module, in->operands[0]).kind == TWQ_SLOT_STORAGE_IMAGE;
        }
    }
}

twq_status image_plan_make(const spirv_module *module, const shader_interface *interface, arena *memory,
                           image_plan *plan) {
    *plan = (image_plan){.slot_count = count_planned_slots(interface)};
    if (plan->slot_count == 0) {
        return TWQ_OK;
    }
    plan->slots = ARENA_NEW(memory, planned_slot, plan->slot_count);
    if (!plan->slots) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    read_instructions(module, interface, plan);
    for (size_t i = 0; i < plan->slot_count; i++) {
        planned_slot *slot = &plan->slots[i];
        slot->kind = interface->slots[i].info.kind;
        slot->access = interface->slots[i].info.access;
        slot->has_row = slot->kind == TWQ_SLOT_SAMPLED_IMAGE || slot->kind == TWQ_SLOT_COMBINED_IMAGE;
        slot->row = slot->has_row ? plan->row_count++ : 0;
        slot->column = slot->has_column ? plan->column_count++ : 0;
    }
    uint64_t size = (1 + (uint64_t)plan->row_count * plan->column_count) * sizeof(uint64_t) +
                    plan->slot_count * sizeof(translated_image);
    if (size > TRANSLATED_MAX_IMAGE_BYTES) {
        return FAIL(
            TWQ_ERROR_LIMIT,
            "its %zu slots, with each of %u images paired with each of %u samplers, take %llu bytes of "
            "arguments, but CUDA has room for %d",
            plan->slot_count, plan->row_count, plan->column_count, (unsigned long long)size,
            TRANSLATED_MAX_IMAGE_BYTES);
    }
    return TWQ_OK;
}

twq_status image_plan_of_shader(const shader *module, arena *memory, image_plan *plan) {
    *plan = (image_plan){0};
    if (count_planned_slots(&module->interface) == 0) {
        return TWQ_OK;
    }
    spirv_module parsed = {0};
    twq_status status = spirv_parse_semantic(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = image_plan_make(&parsed, &module->interface, memory, plan);
    }
    spirv_free(&parsed);
    return status;
}

static translated_encoding encoding_of(const format_facts *facts) {
    switch (facts->kind) {
    case CHANNEL_UNORM:
    case CHANNEL_SRGB: /* only the texture units read these */
        return ENCODING_UNORM;
    case CHANNEL_SNORM:
        return ENCODING_SNORM;
    case CHANNEL_FLOAT:
        return ENCODING_FLOAT;
    case CHANNEL_INTEGER:
        return facts->shader_type == TWQ_TYPE_I32 ? ENCODING_SIGNED : ENCODING_UNSIGNED;
    }
    UNREACHABLE();
}

translated_format translate_format(twq_format format) {
    const format_facts *facts = format_find(format);
    return (translated_format){(uint8_t)facts->channels, (uint8_t)twq_type_size(facts->stored_type),
                               (uint8_t)encoding_of(facts)};
}
