/* Tests the barriers, batches and hardware queues behind the API, which no result on lavapipe would show. The
 * expected strings are the commands as recorded: see command_kind. */
#include <stdlib.h>

#include "layer/pretend.h"

LAYER_SUITE(ordering);

enum {
    SHADER = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
    TRANSFER = VK_PIPELINE_STAGE_TRANSFER_BIT,
    HOST = VK_PIPELINE_STAGE_HOST_BIT,
    ALL = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
    SHADER_ACCESS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_UNIFORM_READ_BIT,
    TRANSFER_ACCESS = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    STRIDE = 256,
};

static void forget_commands(fixture *f) {
    OK(twq_queue_finish(f->queue));
    seen.command_count = 0;
    seen.commands[0] = '\0';
}

/* The barrier at this place in seen.commands must have at least these stages and accesses. */
static void assert_barrier(size_t at, seen_barrier least) {
    seen_barrier got = seen.barriers[at];
    cr_assert(!(least.before & ~got.before) && !(least.after & ~got.after) &&
                  !(least.written & ~got.written) && !(least.accessed & ~got.accessed),
              "the barrier at %zu of %s is too weak", at, seen.commands);
}

static twq_range word_at(twq_buffer *buffer, unsigned index) {
    return twq_part(buffer, index * STRIDE, sizeof(uint32_t));
}

static void enqueue_each_kind(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *words = make_buffer(f, NULL, 2 * STRIDE);
    forget_commands(f);
    OK(twq_fill(f->queue, word_at(words, 0), &(uint32_t){1}, sizeof(uint32_t)));
    OK(launch_add(f->queue, add, word_at(words, 0), 2));
    OK(launch_add(f->queue, add, word_at(words, 0), 3));
    OK(twq_copy(f->queue, word_at(words, 1), word_at(words, 0)));
    OK(twq_queue_finish(f->queue));
    cr_assert_str_eq(seen.commands, "|F|D|D|C|.");
    assert_barrier(0, (seen_barrier){ALL, TRANSFER, VK_ACCESS_MEMORY_WRITE_BIT, TRANSFER_ACCESS});
    assert_barrier(2, (seen_barrier){TRANSFER, SHADER, VK_ACCESS_TRANSFER_WRITE_BIT, SHADER_ACCESS});
    assert_barrier(4, (seen_barrier){SHADER, SHADER, VK_ACCESS_SHADER_WRITE_BIT, SHADER_ACCESS});
    assert_barrier(6, (seen_barrier){SHADER, TRANSFER, VK_ACCESS_SHADER_WRITE_BIT, TRANSFER_ACCESS});
    assert_barrier(8, (seen_barrier){TRANSFER, HOST, VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT});
    cr_assert_eq(read_word(f->queue, words, STRIDE), 6);
}

Test(ordering, a_queue_has_a_barrier_around_every_step) {
    pretend_run(enqueue_each_kind);
}

static void record_each_hazard(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *words = make_buffer(f, (uint8_t[4 * STRIDE]){0}, 4 * STRIDE);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(launch_add(recorder, add, word_at(words, 0), 1));
    OK(twq_copy(recorder, word_at(words, 1), word_at(words, 0))); /* reads after a write */
    OK(twq_copy(recorder, word_at(words, 2), word_at(words, 0))); /* reads beside a read */
    OK(twq_fill(recorder, word_at(words, 0), &(uint8_t){7}, 1));  /* writes after reads */
    OK(twq_fill(recorder, word_at(words, 0), &(uint8_t){0}, 1));  /* writes after a write */
    OK(launch_add(recorder, add, word_at(words, 3), 5));          /* depends on nothing */
    forget_commands(f);
    OK(twq_graph_seal(graph));
    cr_assert_str_eq(seen.commands, "|DD|CC|F|F|.");
    assert_barrier(0, (seen_barrier){ALL, SHADER, VK_ACCESS_MEMORY_WRITE_BIT, SHADER_ACCESS});
    assert_barrier(3, (seen_barrier){SHADER, TRANSFER, VK_ACCESS_SHADER_WRITE_BIT, TRANSFER_ACCESS});
    assert_barrier(8, (seen_barrier){TRANSFER, TRANSFER, VK_ACCESS_TRANSFER_WRITE_BIT, TRANSFER_ACCESS});
    assert_barrier(10, (seen_barrier){TRANSFER, HOST, VK_ACCESS_TRANSFER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT});

    forget_commands(f);
    OK(twq_replay(f->queue, graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_finish(f->queue));
    cr_assert_str_eq(seen.commands, "", "a replay recorded commands");
    cr_assert(read_word(f->queue, words, 2 * STRIDE) == 1 && read_word(f->queue, words, 3 * STRIDE) == 10);
    twq_graph_destroy(graph);
}

Test(ordering, a_graph_has_barriers_only_between_levels) {
    pretend_run(record_each_hazard);
}

static size_t longest_batch(void) {
    size_t longest = 0;
    size_t length = 0;
    for (const char *command = seen.commands; *command; command++) {
        length = *command == COMMAND_END ? 0 : length + (*command == COMMAND_DISPATCH);
        longest = length > longest ? length : longest;
    }
    cr_assert_eq(length, 0, "the last batch was not ended");
    cr_assert_gt(longest, 0, "no launch was recorded");
    return longest;
}

/* Enqueues or records many launches, and returns the most that went into one command buffer. With a binding,
 * each launch depends on the one before. */
static size_t longest_batch_of(fixture *f, twq_kernel *kernel, twq_size3 groups, twq_buffer *binding,
                               bool in_graph) {
    enum { LAUNCHES = 1000 };
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    seen.command_count = 0;
    for (unsigned i = 0; i < LAUNCHES; i++) {
        twq_queue *queue = in_graph ? recorder : f->queue;
        if (binding) {
            OK(launch_add(queue, kernel, twq_whole(binding), 1));
        } else {
            OK(twq_launch(queue, kernel, groups, NULL));
        }
    }
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_flush(f->queue));
    twq_graph_destroy(graph);
    return longest_batch();
}

static void launch_many(fixture *f) {
    twq_kernel *kernel = make_kernel(
        f, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\n layout(local_size_x = 128) in; void main() {}"));
    twq_size3 one = twq_groups(1, 1, 1);
    script.hides_progress = true;
    cr_assert_eq(longest_batch_of(f, kernel, one, NULL, false), 8,
                 "kernels that may be long shared a large batch");
    script.hides_progress = false;
    OK(twq_queue_finish(f->queue));
    cr_assert_leq(longest_batch_of(f, kernel, one, NULL, false), 256);
    cr_assert_eq(longest_batch_of(f, kernel, one, NULL, true), 256);
    cr_assert_eq(longest_batch_of(f, kernel, twq_groups(1024, 1024, 1), NULL, false), 1);
    cr_assert_eq(longest_batch_of(f, kernel, twq_groups(1024, 1024, 1), NULL, true), 1);
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    cr_assert_eq(longest_batch_of(f, add, one, make_buffer(f, NULL, sizeof(uint32_t)), true), 64);
    cr_assert_eq(seen.most_submitted_buffers, 1);
}

Test(ordering, long_batches_are_split_for_the_watchdog) {
    script.skips_shaders = true;
    pretend_run_unvalidated(launch_many);
}

static void time_often(fixture *f) {
    enum { EVENTS = 600 };
    const twq_event_desc *timed = TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED);
    twq_event *first = NULL;
    OK(twq_event_record(f->queue, timed, &first));
    long objects = seen.objects;
    for (int i = 0; i < EVENTS; i++) {
        twq_event *event = NULL;
        OK(twq_event_record(f->queue, timed, &event));
        if (i % 10 == 0) { /* the others are destroyed in flight */
            double seconds = 0;
            OK(twq_event_wait(event, TWQ_FOREVER));
            OK(twq_event_elapsed(first, event, &seconds));
            cr_assert_gt(seconds, 0);
        }
        twq_event_destroy(event);
    }
    cr_assert_eq(seen.objects, objects, "queries were not reused");
    twq_event_destroy(first);
}

Test(ordering, timestamp_queries_are_reused_once_they_are_written) {
    pretend_run(time_often);
}

/* Creates a queue, and checks which family and hardware queue it gets. */
static twq_queue *open_queue(fixture *f, uint64_t flags, uint32_t family, uint64_t hardware_queue) {
    twq_queue *queue = NULL;
    twq_queue_info info = {.struct_size = sizeof info};
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .flags = flags), &queue));
    OK(twq_queue_get_info(queue, &info));
    cr_assert_eq(info.family, family);
    cr_assert_eq(info.hardware_queue.value, hardware_queue);
    return queue;
}

static void spread_queues(fixture *f) {
    twq_queue *queues[COMPUTE_QUEUES + 1];
    /* The fixture's queue has taken the first hardware queue. */
    for (size_t i = 0; i < COUNT(queues); i++) {
        queues[i] = open_queue(f, 0, COMPUTE_FAMILY, (i + 1) % COMPUTE_QUEUES);
    }
    twq_queue_destroy(queues[2]);
    queues[2] = open_queue(f, 0, COMPUTE_FAMILY, 3);
    for (size_t i = 0; i < COUNT(queues); i++) {
        twq_queue_destroy(queues[i]);
    }

    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *total = make_buffer(f, &(uint32_t){0}, sizeof(uint32_t));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(launch_add(recorder, add, twq_whole(total), 4));
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    cr_assert_eq(seen.recorded_families, 1 << COMPUTE_FAMILY);
    twq_queue *graphics = open_queue(f, TWQ_QUEUE_GRAPHICS_FAMILY, GRAPHICS_FAMILY, 0);
    OK(twq_replay(graphics, graph));
    cr_assert_eq(seen.recorded_families, 1 << COMPUTE_FAMILY | 1 << GRAPHICS_FAMILY);
    twq_queue_destroy(graphics);
    twq_graph_destroy(graph);
    cr_assert_eq(read_word(f->queue, total, 0), 8);
}

Test(ordering, queues_spread_over_the_compute_only_family) {
    script.families = discrete_families;
    pretend_run_unvalidated(spread_queues);
}

static void transfer_small_and_large(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    uint32_t *data = calloc(5 * MIB, 1);
    twq_buffer *buffer = make_buffer(f, NULL, 5 * MIB);
    OK(twq_write(f->queue, buffer, 0, data, KIB));
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(seen.recorded_families, 1 << COMPUTE_FAMILY);
    data[0] = 10;
    OK(twq_write(f->queue, buffer, 0, data, 5 * MIB));
    OK(launch_add(f->queue, add, word_at(buffer, 0), 1));
    OK(twq_read(f->queue, data, buffer, 0, 5 * MIB));
    cr_assert_eq(seen.recorded_families, 1 << COMPUTE_FAMILY | 1 << TRANSFER_FAMILY);
    cr_assert_eq(data[0], 11);
    free(data);
}

Test(ordering, large_host_transfers_go_by_dma) {
    script.edit = edit_discrete;
    script.families = discrete_families;
    pretend_run_unvalidated(transfer_small_and_large);
}
