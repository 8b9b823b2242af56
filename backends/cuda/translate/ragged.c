/* A binding is ragged if it ends inside a group of bytes that the shader loads at once, such as a vector. A
 * wide load would then touch bytes past its end. Loading such a group piece by piece slows every load down,
 * and few launches need it. So a kernel with wide loads holds its code twice, and picks one copy by its
 * bindings' sizes. */
#include "backends/cuda/translate/translator.h"

void ragged_note_load(translator *t, const pointer_facts *facts, uint32_t size) {
    size_t slot_count = t->shader->interface.slot_count;
    /* An epilogue has no kernel of its own to pick in, and speed matters less on a checked device. */
    if (facts->range != RANGE_UNKNOWN || t->options->checks != CHECK_BUFFERS || t->options->is_epilogue) {
        return;
    }
    if (!t->widest_loads) {
        t->widest_loads = TRANSLATOR_NEW(t, uint32_t, slot_count);
    }
    size_t end = facts->binding_slots ? facts->first_slot + facts->binding_slots : slot_count;
    for (size_t slot = facts->binding_slots ? facts->first_slot : 0; slot < end; slot++) {
        t->widest_loads[slot] = (uint32_t)max_u64(t->widest_loads[slot], size);
    }
}

void ragged_emit_choice(translator *t, section *start, section *end) {
    const shader_interface *interface = &t->shader->interface;
    emit_line_to(t, start, "auto run = [&](const bool ragged) INLINED {");
    t->section = end;
    t->current = definition_of(t, t->entry.function);
    emit_line(t, "};");
    emit_line(t, "u32 excess = 0;");
    for (size_t slot = 0; slot < interface->slot_count; slot++) {
        if (t->widest_loads[slot] && interface->slots[slot].info.access) {
            emit_line(t, "excess |= arguments.bindings[%zu].size %% %u;", slot, t->widest_loads[slot]);
        }
    }
    emit_line(t, "if (excess == 0) { run(false); } else { run(true); }");
}
