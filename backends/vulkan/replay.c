#include "backends/vulkan/replay.h"

#include "backends/vulkan/event.h"

static twq_status begin_batch(vulkan_replay *replay) {
    backend_queue *queue = replay->queue;
    replay->load = (batch_load){0};
    replay->has_secondary = false;
    return vulkan_batches_begin(&queue->batches, queue->device, queue->hardware->family, replay->usage,
                                &replay->recording);
}

static twq_status end_batch(vulkan_replay *replay) {
    TRY(vulkan_recording_end(replay->recording));
    vulkan_batches_commit(&replay->queue->batches, replay->queue->submitted + 1, 0);
    return ARRAY_PUSH(&replay->finished, replay->recording->commands);
}

static twq_status cut(vulkan_replay *replay) {
    TRY(end_batch(replay));
    return begin_batch(replay);
}

twq_status vulkan_replay_begin(vulkan_replay *replay, backend_queue *queue) {
    *replay = (vulkan_replay){.queue = queue, .usage = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    TRY(vulkan_queue_prepare_replay(queue));
    return begin_batch(replay);
}

/* The plan's own cuts are not enough, because updates change the steps' weights, and passes add up. */
static twq_status make_room(vulkan_replay *replay, batch_load load) {
    load.levels = replay->is_brief ? 0 : load.levels;
    if (!vulkan_load_add(&replay->load, load)) {
        TRY(cut(replay));
        replay->load = load;
    }
    return TWQ_OK;
}

static twq_status add_action(vulkan_replay *replay, const vulkan_pass *pass, const vulkan_action *action) {
    bool cuts = action->kind == ACTION_CUT && !replay->is_brief;
    TRY(cuts ? cut(replay) : make_room(replay, vulkan_action_load(pass, action)));
    return vulkan_record_action(replay->recording, pass, action);
}

/* Khronos's synchronization validation does not apply a barrier in a secondary command buffer to the work of
 * earlier submissions, and would report hazards. So the first one in a batch follows a barrier for all. */
static void execute_secondary(vulkan_replay *replay, const vulkan_pass *pass, VkCommandBuffer secondary) {
    if (!replay->has_secondary) {
        VkPipelineStageFlags stages =
            pass->gate || pass->grid_slots ? VULKAN_GUARDED_STAGES : VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
        vulkan_record_barrier(replay->recording, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                              stages | VK_PIPELINE_STAGE_TRANSFER_BIT);
        replay->has_secondary = true;
    }
    vulkan_record_secondary(replay->recording, secondary);
}

twq_status vulkan_replay_add(vulkan_replay *replay, const vulkan_form *form, const vulkan_pass *pass) {
    for (size_t i = 0; i < form->pieces.count; i++) {
        const form_piece *piece = &form->pieces.items[i];
        if (piece->commands) {
            TRY(make_room(replay, piece->load));
            execute_secondary(replay, pass, piece->commands);
        } else {
            TRY(add_action(replay, pass, &piece->action));
        }
    }
    return TWQ_OK;
}

twq_status vulkan_replay_loop(vulkan_replay *replay, uint32_t times) {
    replay->usage = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    TRY(cut(replay));
    replay->loop_start = replay->finished.count;
    replay->loop_times = times;
    return TWQ_OK;
}

/* NVIDIA's driver starts nothing until a timestamp at the end of earlier work has been written. So there the
 * nodes of a level share one, after the last of them. */
static bool shares_end_with_next(const backend_device *device, const vulkan_pass *pass, size_t node) {
    return device->physical.v10.vendorID == VENDOR_NVIDIA && node + 1 < pass->count &&
           pass->nodes[node + 1].level == pass->nodes[node].level;
}

/* A step's first timestamp waits for nothing but the barrier before its level. */
static twq_status add_timed_action(vulkan_replay *replay, const vulkan_pass *pass, vulkan_action action,
                                   backend_event **times) {
    backend_queue *queue = replay->queue;
    if (action.kind == ACTION_BARRIER) {
        action.after |= VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT;
    }
    if (action.kind != ACTION_STEP) {
        return add_action(replay, pass, &action);
    }
    backend_event **own = &times[2 * (size_t)action.node];
    TRY(vulkan_timer_record(queue, replay->recording, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, &own[0]));
    TRY(add_action(replay, pass, &action));
    if (shares_end_with_next(queue->device, pass, action.node)) {
        return TWQ_OK;
    }
    return vulkan_timer_record(queue, replay->recording, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, &own[1]);
}

twq_status vulkan_replay_add_timed(vulkan_replay *replay, const vulkan_pass *pass, backend_event **times) {
    vulkan_pass in_order = *pass;
    in_order.varies = NULL;
    vulkan_plan plan = {0};
    twq_status status = vulkan_plan_pass(&in_order, &plan);
    for (size_t i = 0; status == TWQ_OK && i < plan.count; i++) {
        status = add_timed_action(replay, &in_order, plan.items[i], times);
    }
    free(plan.items);
    return status;
}

static twq_status enqueue(vulkan_replay *replay, const char *label) {
    TRY(end_batch(replay));
    vulkan_command_list *batches = &replay->finished;
    size_t loop_end = batches->count;
    for (uint32_t time = 1; time < replay->loop_times; time++) {
        for (size_t i = replay->loop_start; i < loop_end; i++) {
            VkCommandBuffer again = batches->items[i];
            TRY(ARRAY_PUSH(batches, again));
        }
    }
    return vulkan_queue_replay(replay->queue, label, batches);
}

twq_status vulkan_replay_end(vulkan_replay *replay, const char *label, twq_status status) {
    if (status == TWQ_OK) {
        status = enqueue(replay, label);
    }
    free((void *)replay->finished.items);
    return status;
}
