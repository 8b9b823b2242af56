#include "backends/cuda/translate/image_plan.h"

#include "base/formats.h"

static size_t count_planned_slots(const shader_interface *interface) {
    size_t count = interface->slot_count;
    while (count > 0 && interface->slots[count - 1].info.kind == TWQ_SLOT_BUFFER) {
        count--;
    }
    return count;
}

/* The elements of an array must have consecutive rows or columns, so all get one if any needs it. */
static void number_pairs(const shader_interface *interface, image_plan *plan) {
    for (size_t i = 0; i < plan->slot_count; i++) {
        planned_slot *slot = &plan->slots[i];
        const twq_binding_info *info = &interface->slots[i].info;
        for (size_t j = 0; j < plan->slot_count; j++) {
            if (interface->slots[j].info.set == info->set &&
                interface->slots[j].info.binding == info->binding) {
                slot->has_row |= plan->slots[j].has_row;
                slot->has_column |= plan->slots[j].has_column;
            }
        }
        slot->row = slot->has_row ? plan->row_count++ : 0;
        slot->column = slot->has_column ? plan->column_count++ : 0;
    }
}

static twq_status plan_slot(const shader_slot *from, planned_slot *slot, arena *memory, image_plan *plan) {
    slot->kind = from->info.kind;
    slot->access = from->info.access;
    plan->needs_locks |= from->has_atomics && slot->kind == TWQ_SLOT_STORAGE_IMAGE;
    if (from->sampler_count == 0) {
        return TWQ_OK;
    }
    slot->has_row = true;
    slot->samplers = arena_copy(memory, from->samplers, from->sampler_count * sizeof *from->samplers);
    slot->sampler_count = from->sampler_count;
    for (size_t i = 0; i < from->sampler_count; i++) {
        plan->slots[from->samplers[i]].has_column = true;
    }
    return slot->samplers ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status image_plan_make(const shader_interface *interface, arena *memory, image_plan *plan) {
    *plan = (image_plan){.slot_count = count_planned_slots(interface)};
    if (plan->slot_count == 0) {
        return TWQ_OK;
    }
    plan->slots = ARENA_NEW(memory, planned_slot, plan->slot_count);
    if (!plan->slots) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < plan->slot_count; i++) {
        TRY(plan_slot(&interface->slots[i], &plan->slots[i], memory, plan));
    }
    number_pairs(interface, plan);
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
    return (translated_format){facts->channels, (uint32_t)twq_type_size(facts->stored_type),
                               encoding_of(facts)};
}
