#include "backends/vulkan/gate.h"

#include "backends/vulkan/buffer.h"
#include "backends/vulkan/kernel.h"
#include "backends/vulkan/transfer.h"

/* This must match shaders/words.comp. */
enum { GROUP_WORDS = 4 * BUILTIN_INVOCATIONS };

enum { ALL_GRIDS, PASS_GRIDS, TABLE_COUNT };

/* A copy or a fill. A fill reads nothing, so both its ranges are the written one. */
typedef struct word_transfer {
    backend_range to;
    backend_range from;
    uint64_t pattern; /* from the start of the range on */
    bool is_copy;
} word_transfer;

/* Returns false for any other step. */
static bool get_transfer(const step *work, word_transfer *transfer) {
    switch (work->kind) {
    case STEP_LAUNCH:
    case STEP_IMAGE:
        return false;
    case STEP_COPY:
        *transfer = (word_transfer){.to = work->copy.to, .from = work->copy.from, .is_copy = true};
        return true;
    case STEP_FILL:
        *transfer =
            (word_transfer){.to = work->fill.range,
                            .from = work->fill.range,
                            .pattern = vulkan_pattern_from(work->fill.pattern, work->fill.range.offset)};
        return true;
    }
    UNREACHABLE();
}

static bool can_bind_as_words(backend_range range) {
    uint64_t max_bytes = range.buffer->device->physical.described.info.max_binding_bytes;
    return (range.offset | range.size) % sizeof(uint32_t) == 0 &&
           vulkan_bind_words(range).binding.size <= max_bytes;
}

bool vulkan_gate_takes(const step *work) {
    word_transfer transfer;
    if (get_transfer(work, &transfer)) {
        return can_bind_as_words(transfer.to) && can_bind_as_words(transfer.from);
    }
    return work->kind == STEP_LAUNCH && !work->launch.kernel->cubin;
}

bool vulkan_gate_widens(const step *work) {
    word_transfer transfer;
    return get_transfer(work, &transfer) &&
           (vulkan_bind_words(transfer.to).first > 0 || vulkan_bind_words(transfer.from).first > 0);
}

static backend_range table(const vulkan_gate *gate, size_t which) {
    return vulkan_slot(gate->tables, which, gate->grid_count * VULKAN_GRID_BYTES);
}

static backend_range pass_grid(const vulkan_gate *gate, size_t index, uint64_t size) {
    return (backend_range){gate->tables, table(gate, PASS_GRIDS).offset + index * VULKAN_GRID_BYTES, size};
}

twq_status vulkan_gate_prepare(vulkan_gate *gate, backend_device *device, size_t node_count) {
    gate->grid_count = node_count + 1;
    if (!gate->grids) {
        gate->grids = NEW_ARRAY(twq_size3, gate->grid_count);
        TRY(gate->grids ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    if (gate->tables) {
        return TWQ_OK;
    }
    return vulkan_slots_create(device, TABLE_COUNT, gate->grid_count * VULKAN_GRID_BYTES, &gate->tables);
}

void vulkan_gate_free(vulkan_gate *gate) {
    if (gate->tables) {
        vulkan_buffer_destroy(gate->tables);
    }
    free(gate->grids);
}

static twq_size3 grid_of(const backend_device *device, const step *work) {
    word_transfer transfer;
    if (!get_transfer(work, &transfer)) {
        return work->launch.groups;
    }
    uint64_t groups = divide_up(transfer.to.size / sizeof(uint32_t), GROUP_WORDS);
    return twq_groups((uint32_t)min_u64(groups, device->physical.described.info.max_groups.x), 1, 1);
}

void vulkan_record_gate_grids(vulkan_recording *recording, vulkan_gate *gate, const graph_node *nodes) {
    size_t node_count = gate->grid_count - 1;
    for (size_t i = 0; i < node_count; i++) {
        gate->grids[i] = grid_of(recording->device, nodes[i].work);
    }
    gate->grids[node_count] = twq_groups(1, 1, 1);
    backend_range all = table(gate, ALL_GRIDS);
    vulkan_record_barrier(recording, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT);
    recording->device->vk.vkCmdUpdateBuffer(recording->commands, all.buffer->handle, all.offset, all.size,
                                            gate->grids);
    vulkan_record_barrier(recording, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                          VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT);
}

twq_status vulkan_record_gate(vulkan_recording *recording, const vulkan_gate *gate,
                              vulkan_condition condition) {
    return vulkan_record_guard(recording, table(gate, ALL_GRIDS), table(gate, PASS_GRIDS), condition);
}

vulkan_condition vulkan_gate_condition(const vulkan_gate *gate) {
    return (vulkan_condition){pass_grid(gate, gate->grid_count - 1, sizeof(uint32_t)), TWQ_STOP_IF_ZERO};
}

twq_status vulkan_record_gated(vulkan_recording *recording, const vulkan_gate *gate, size_t node,
                               const step *work) {
    backend_range grid = pass_grid(gate, node, VULKAN_GRID_BYTES);
    word_transfer transfer;
    if (!get_transfer(work, &transfer)) {
        return vulkan_record_guarded(recording, work, grid);
    }
    bound_words to = vulkan_bind_words(transfer.to);
    bound_words from = vulkan_bind_words(transfer.from);
    words_params params = {
        .pattern = {(uint32_t)transfer.pattern, (uint32_t)(transfer.pattern >> 32)},
        .count = (uint32_t)(transfer.to.size / sizeof(uint32_t)),
        .to_first = to.first,
        .from_first = from.first,
        .is_copy = transfer.is_copy,
    };
    backend_range bindings[] = {to.binding, from.binding};
    step launch = vulkan_builtin_launch(0, bindings, &params);
    launch.label = work->label;
    launch.launch.indirect = grid;
    return vulkan_record_builtin(recording, BUILTIN_WORDS, launch);
}
