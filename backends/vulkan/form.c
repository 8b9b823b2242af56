#include "backends/vulkan/form.h"

/* Records actions into a new command buffer of the form's. */
static twq_status record_run(vulkan_form *form, const vulkan_pass *pass, const vulkan_action *first,
                             const vulkan_action *end, VkCommandBufferLevel level,
                             VkCommandBuffer *commands) {
    vulkan_recording *recording = NULL;
    TRY(vulkan_command_set_begin(form->set, level, &recording));
    for (const vulkan_action *action = first; action < end; action++) {
        TRY(vulkan_record_action(recording, pass, action));
    }
    *commands = recording->commands;
    return vulkan_recording_end(recording);
}

static twq_status add_primary(vulkan_form *form, const vulkan_pass *pass, const vulkan_action *first,
                              const vulkan_action *end) {
    VkCommandBuffer commands = NULL;
    TRY(record_run(form, pass, first, end, VK_COMMAND_BUFFER_LEVEL_PRIMARY, &commands));
    return ARRAY_PUSH(&form->primaries, commands);
}

/* A single action is recorded as fast as a secondary command buffer is executed, so it gets none. */
static twq_status add_piece(vulkan_form *form, const vulkan_pass *pass, const vulkan_action *first,
                            const vulkan_action *end) {
    form_piece piece = {.action = *first};
    if (end - first > 1) {
        for (const vulkan_action *action = first; action < end; action++) {
            (void)vulkan_load_add(&piece.load, vulkan_action_load(pass, action));
        }
        TRY(record_run(form, pass, first, end, VK_COMMAND_BUFFER_LEVEL_SECONDARY, &piece.commands));
    }
    return ARRAY_PUSH(&form->pieces, piece);
}

static bool ends_run(const vulkan_action *action) {
    return action->varies || action->kind == ACTION_CUT;
}

static twq_status record_plan(vulkan_form *form, const vulkan_pass *pass, const vulkan_plan *plan) {
    const vulkan_action *plan_end = plan->items + plan->count;
    bool is_split = false;
    for (const vulkan_action *action = plan->items; action < plan_end; action++) {
        is_split |= action->varies;
    }
    for (const vulkan_action *first = plan->items, *end = NULL; first < plan_end; first = end) {
        end = first + 1;
        while (!ends_run(first) && end < plan_end && !ends_run(end)) {
            end++;
        }
        if (is_split) {
            TRY(add_piece(form, pass, first, end));
        } else if (first->kind != ACTION_CUT) {
            TRY(add_primary(form, pass, first, end));
        }
    }
    return TWQ_OK;
}

twq_status vulkan_form_record(vulkan_form *form, backend_device *device, uint32_t family,
                              const vulkan_pass *pass) {
    if (form->set) {
        return TWQ_OK;
    }
    TRY(vulkan_command_set_create(device, family, &form->set));
    vulkan_plan plan = {0};
    twq_status status = vulkan_plan_pass(pass, &plan);
    if (status == TWQ_OK) {
        status = record_plan(form, pass, &plan);
    }
    free(plan.items);
    if (status != TWQ_OK) {
        vulkan_command_set *unused = NULL;
        vulkan_form_discard(form, &unused);
        vulkan_command_sets_destroy(&unused, UINT64_MAX);
    }
    return status;
}

void vulkan_form_discard(vulkan_form *form, vulkan_command_set **outdated) {
    if (form->set) {
        form->set->next = *outdated;
        *outdated = form->set;
    }
    free((void *)form->primaries.items);
    free(form->pieces.items);
    *form = (vulkan_form){0};
}
