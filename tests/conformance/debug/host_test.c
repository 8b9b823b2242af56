/* A checked device's reports of slips in the host's code. */
#include "conformance/debug/listener.h"

enum { BYTES = 1024 };

#define CONFLICT(later, bytes, earlier)                                                               \
    later " bytes " bytes " of buffer \"unnamed\", which " earlier ", with no event between the two " \
          "queues\n"

static twq_queue *open_queue(listener *l, const char *label) {
    twq_queue *queue = NULL;
    OK(twq_queue_create(l->f.device, TWQ_DESC(twq_queue_desc, .label = label), &queue));
    return queue;
}

static void fill(twq_queue *queue, twq_buffer *buffer, uint64_t offset, uint64_t size) {
    OK(twq_fill(queue, twq_part(buffer, offset, size), &(uint32_t){0}, sizeof(uint32_t)));
}

static void order(twq_queue *earlier, twq_queue *later) {
    twq_event *event = NULL;
    OK(twq_event_record(earlier, NULL, &event));
    OK(later ? twq_queue_wait(later, event) : twq_event_wait(event, TWQ_FOREVER));
    twq_event_destroy(event);
}

/* The validation layer sees some of the same hazards. */
static void expect_conflict(listener *l, twq_queue *second, const char *what, const char *pattern) {
    OK(twq_queue_finish(second));
    expect_reports(l, what, pattern);
    take_messages(&l->prints);
}

CHECKED_TEST(queues_with_no_event_between_them) {
    twq_queue *first = l->f.queue;
    twq_queue *second = open_queue(l, "second");
    twq_buffer *data = make_buffer(&l->f, NULL, BYTES);
    twq_range copied = twq_whole(make_buffer(&l->f, NULL, BYTES));

    fill(first, data, 0, 512);
    fill(second, data, 256, 512);
    expect_conflict(l, second, "two writes",
                    CONFLICT("fill \"fill\" on queue \"second\" writes", "256 to 511",
                             "fill \"fill\" on queue \"first\" writes"));

    OK(twq_copy(first, copied, twq_whole(data)));
    OK(twq_queue_flush(first));
    fill(second, data, 0, 4);
    expect_conflict(l, second, "a write after a read",
                    CONFLICT("* writes", "0 to 3", "copy \"copy\" on queue \"first\" reads"));

    order(first, second);
    fill(first, data, 0, BYTES);
    OK(twq_copy(second, copied, twq_whole(data)));
    expect_conflict(l, second, "an event that comes too early",
                    CONFLICT("copy * reads", "0 to 1023", "fill * writes"));

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(l->f.device, NULL, &graph, &recorder));
    fill(recorder, data, 0, 8);
    OK(twq_graph_seal(graph));
    OK(twq_replay(first, graph));
    OK(twq_replay(second, graph));
    fill(first, data, 4, 8);
    expect_conflict(l, second, "a replay", CONFLICT("* \"first\" writes", "4 to 7", "* \"second\" writes"));
    twq_graph_destroy(graph);
    twq_queue_destroy(second);
}

CHECKED_TEST(queues_that_are_ordered) {
    twq_queue *first = l->f.queue;
    twq_queue *second = open_queue(l, "second");
    twq_queue *third = open_queue(l, "third");
    twq_buffer *data = make_buffer(&l->f, NULL, BYTES);
    fill(first, data, 0, 512);
    fill(second, data, 512, 512);
    order(first, second);
    order(second, third);
    fill(third, data, 0, BYTES);
    order(third, NULL);
    OK(twq_copy(first, twq_whole(make_buffer(&l->f, NULL, BYTES)), twq_whole(data)));
    OK(twq_copy(second, twq_whole(make_buffer(&l->f, NULL, BYTES)), twq_whole(data)));
    twq_queue_destroy(second);
    order(first, third);
    OK(twq_queue_finish(third));
    twq_queue *fourth = open_queue(l, "fourth");
    fill(fourth, data, 0, BYTES);
    twq_queue_destroy(fourth);
    twq_queue_destroy(third);
    expect_reports(l, "ordered queues", "");
    /* The validation layer does not follow the order from `first` through `third` to the host. */
    take_messages(&l->prints);
}

CHECKED_TEST(a_grid_with_no_y_or_z) {
    twq_kernel *kernel = make_shader(l, "void main() {}");
    OK(twq_launch(l->f.queue, kernel, (twq_size3){.x = 4}, NULL));
    OK(twq_launch(l->f.queue, kernel, (twq_size3){.x = 4, .y = 2}, NULL));
    OK(twq_launch(l->f.queue, kernel, (twq_size3){0, 1, 1}, NULL));
    expect_reports(
        l, "empty grids",
        "launch \"s.comp\" does nothing, because its grid is 4 x 0 x 0 groups: *\n* 4 x 2 x 0 *\n");
}
