/* Tests queues and events: order between queues, timing, priorities, partitions and the lifetime of
 * objects. */
#include "support/kernels.h"

#define TIMED TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED)

DEVICE_TEST(queues, events_order_work_between_queues) {
    twq_kernel *mix = make_mix(f);
    twq_buffer *word = make_buffer(f, &(uint32_t){0}, 4);
    twq_buffer *zero = make_buffer(f, &(uint32_t){0}, 4);
    launch_slow_store(f, f->queue, word, 1);
    twq_queue *previous = f->queue;
    twq_queue *queues[12]; /* more than a compute-only family has hardware queues */
    for (size_t i = 0; i < COUNT(queues); i++) {
        twq_event *event = NULL;
        OK(twq_queue_create(f->device, NULL, &queues[i]));
        OK(twq_event_record(previous, NULL, &event));
        OK(twq_queue_wait(queues[i], event));
        twq_event_destroy(event);
        OK(launch_mix(queues[i], mix, twq_whole(word), twq_whole(zero), (mix_params){2, 1}));
        previous = queues[i];
    }
    cr_assert_eq(read_word(previous, word, 0), (1U << 13) - 1);
    for (size_t i = 0; i < COUNT(queues); i++) {
        twq_queue_destroy(queues[i]);
    }
}

/* Each queue is destroyed as soon as its work has finished, and the next may inherit its semaphore. */
DEVICE_TEST(queues, short_lived_queues_each_wait_for_their_own_work) {
    twq_kernel *mix = make_mix(f);
    twq_buffer *word = make_buffer(f, &(uint32_t){0}, 4);
    twq_buffer *zero = make_buffer(f, &(uint32_t){0}, 4);
    OK(twq_queue_finish(f->queue));
    for (uint32_t round = 1; round <= 200; round++) {
        twq_queue *queue = NULL;
        OK(twq_queue_create(f->device, NULL, &queue));
        OK(launch_mix(queue, mix, twq_whole(word), twq_whole(zero), (mix_params){1, 1}));
        cr_assert_eq(read_word(queue, word, 0), round);
        twq_queue_destroy(queue);
    }
}

DEVICE_TEST(queues, events_poll_and_time) {
    NEED(f, TWQ_FEATURE_TIMING);
    twq_event *start = NULL;
    twq_event *end = NULL;
    twq_event *untimed = NULL;
    OK(twq_event_record(f->queue, TIMED, &start));
    launch_slow_store(f, f->queue, make_buffer(f, NULL, 4), 1);
    OK(twq_event_record(f->queue, TIMED, &end));
    OK(twq_event_record(f->queue, NULL, &untimed));
    twq_status status = twq_event_wait(end, 0);
    while (status == TWQ_NOT_READY) {
        status = twq_event_wait(end, 1000000);
    }
    OK(status);
    double forward = 0;
    double backward = 0;
    OK(twq_event_elapsed(start, end, &forward));
    OK(twq_event_elapsed(end, start, &backward));
    cr_assert(forward > 0 && backward == -forward, "%g and %g", forward, backward);
    FAILS(twq_event_elapsed(start, untimed, &forward), TWQ_ERROR_INVALID,
          "end was recorded without TWQ_EVENT_TIMED");
    twq_event_destroy(start);
    twq_event_destroy(end);
    twq_event_destroy(untimed);
}

DEVICE_TEST(queues, priorities_and_partitions_work_or_are_refused) {
    const twq_queue_desc *descs[] = {TWQ_DESC(twq_queue_desc, .priority = TWQ_PRIORITY_HIGH),
                                     TWQ_DESC(twq_queue_desc, .sm_count = 3),
                                     TWQ_DESC(twq_queue_desc, .flags = TWQ_QUEUE_REMAINING_SMS)};
    const twq_features needed[] = {TWQ_FEATURE_QUEUE_PRIORITY, TWQ_FEATURE_PARTITIONS,
                                   TWQ_FEATURE_PARTITIONS};
    twq_queue *queues[3] = {0};
    twq_queue_info infos[3];
    for (uint32_t i = 0; i < COUNT(descs); i++) {
        if (!(f->info.features & needed[i])) {
            FAILS(twq_queue_create(f->device, descs[i], &queues[i]), TWQ_ERROR_UNSUPPORTED,
                  twq_feature_name(needed[i]));
            continue;
        }
        OK(twq_queue_create(f->device, descs[i], &queues[i]));
        infos[i].struct_size = sizeof infos[i];
        OK(twq_queue_get_info(queues[i], &infos[i]));
        twq_buffer *word = make_buffer(f, NULL, 4);
        OK(twq_fill(queues[i], twq_whole(word), &i, sizeof i));
        OK(launch_mix(queues[i], make_mix(f), twq_whole(word), twq_whole(word), (mix_params){1, 1}));
        cr_assert_eq(read_word(queues[i], word, 0), 2 * i + 1);
    }
    if (f->info.features & TWQ_FEATURE_PARTITIONS) {
        cr_assert_geq(infos[1].sm_count.value, 3);
        cr_assert_eq(infos[1].sm_count.value + infos[2].sm_count.value, f->info.sm_count.value);
        twq_queue *extra = NULL;
        FAILS(twq_queue_create(f->device, descs[1], &extra), TWQ_ERROR_LIMIT, "does not fit");
        twq_queue_destroy(queues[1]);
        OK(twq_queue_create(f->device, descs[1], &queues[1]));
    }
    for (size_t i = 0; i < COUNT(queues); i++) {
        twq_queue_destroy(queues[i]);
    }
}

static const char addressing_source[] = "#version 450\n"
                                        "#extension GL_EXT_buffer_reference : require\n"
                                        "layout(local_size_x = 1) in;\n"
                                        "layout(buffer_reference) buffer Word { uint value; };\n"
                                        "layout(push_constant) uniform Params { Word to, from; };\n"
                                        "void main() { to.value = from.value; }\n";

DEVICE_TEST(queues, pending_work_keeps_what_it_reaches_by_address) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *move = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = addressing_source));
    twq_buffer *to = make_buffer(f, NULL, 4);
    twq_buffer *from = NULL;
    uint64_t addresses[2];
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = 4), &from));
    OK(twq_buffer_get_address(to, &addresses[0]));
    OK(twq_buffer_get_address(from, &addresses[1]));
    OK(twq_write(f->queue, from, 0, &(uint32_t){42}, 4));
    OK(twq_queue_finish(f->queue));
    launch_slow_store(f, f->queue, to, 0);
    OK(twq_launch(f->queue, move, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .params = addresses, .params_size = sizeof addresses)));
    twq_buffer_destroy(from);

    /* Had the memory been freed, this new buffer would take it over, and the fill would change the 42. */
    twq_queue *other = NULL;
    OK(twq_queue_create(f->device, NULL, &other));
    OK(twq_fill(other, twq_whole(make_buffer(f, NULL, 4)), "", 1));
    twq_queue_destroy(other);
    cr_assert_eq(read_word(f->queue, to, 0), 42);
}

/* Each object is destroyed straight after the last call that takes it, so parents go before their
 * children. */
DEVICE_TEST(queues, objects_are_destroyed_in_any_order) {
    twq_context *context = test_context_open();
    twq_device *device = NULL;
    OK(twq_device_create(context, TWQ_DESC(twq_device_desc, .selector = f->info.id), &device));
    twq_context_destroy(context);
    twq_queue *queue = NULL;
    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    twq_kernel *mix = NULL;
    twq_buffer *to = NULL;
    twq_buffer *from = NULL;
    uint32_t *result = NULL;
    OK(twq_queue_create(device, NULL, &queue));
    OK(twq_graph_create(device, NULL, &graph, &recorder));
    OK(twq_kernel_create(device, TWQ_DESC(twq_kernel_desc, .glsl = mix_source), &mix));
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4, .memory = TWQ_MEMORY_READBACK), &to));
    OK(twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4), &from));
    twq_device_destroy(device);
    OK(twq_buffer_get_pointer(to, (void **)&result));
    OK(twq_write(queue, from, 0, &(uint32_t){3}, 4));
    OK(launch_mix(queue, mix, twq_whole(to), twq_whole(from), (mix_params){0, 1}));
    OK(launch_mix(recorder, mix, twq_whole(to), twq_whole(from), (mix_params){10, 0}));
    twq_kernel_destroy(mix);
    twq_buffer_destroy(from);
    OK(twq_graph_seal(graph));
    OK(twq_replay(queue, graph));
    twq_graph_destroy(graph);
    twq_event *done = NULL;
    OK(twq_event_record(queue, NULL, &done));
    twq_queue_destroy(queue);
    OK(twq_event_wait(done, TWQ_FOREVER));
    cr_assert_eq(*result, 43);
    twq_buffer_destroy(to);
    twq_event_destroy(done);
}
