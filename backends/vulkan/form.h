/* A form is a graph's plan, recorded for one queue family to be used many times.
 *
 * If no action of the plan varies, the form is whole: it has one primary command buffer for each batch, and a
 * replay only submits them. Otherwise it is split: each run of actions that do not vary is a secondary
 * command buffer. A replay then records primary ones of its own (replay.h), which execute those and hold the
 * actions in between. So a replay that is in flight shares nothing that an update changes. */
#ifndef TWINQ_VULKAN_FORM_H
#define TWINQ_VULKAN_FORM_H

#include "backends/vulkan/command_set.h"
#include "backends/vulkan/plan.h"

/* A part of a split form. */
typedef struct form_piece {
    VkCommandBuffer commands; /* a secondary command buffer, or NULL if the piece is one action */
    batch_load load;          /* that of the command buffer */
    vulkan_action action;
} form_piece;

/* A zeroed form has not been recorded. */
typedef struct vulkan_form {
    vulkan_command_set *set;       /* owns the command buffers */
    vulkan_command_list primaries; /* if it is whole */
    ARRAY(form_piece) pieces;      /* if it is split */
} vulkan_form;

/* Records a form, unless that has been done. After a failure it is zeroed. */
twq_status vulkan_form_record(vulkan_form *form, backend_device *device, uint32_t family,
                              const vulkan_pass *pass);

/* Leaves a form zeroed. Its command buffers, which may be in flight, join the list `outdated`. */
void vulkan_form_discard(vulkan_form *form, vulkan_command_set **outdated);

#endif
