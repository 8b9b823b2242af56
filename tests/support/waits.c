#include "support/waits.h"

#include "support/kernels.h"

void follow_queue(twq_queue *follower, twq_queue *leader) {
    twq_event *event = NULL;
    OK(twq_event_record(leader, NULL, &event));
    OK(twq_queue_wait(follower, event));
    twq_event_destroy(event);
}

static void by_finishing(fixture *f, twq_queue *worker, twq_queue *other) {
    (void)f;
    follow_queue(other, worker);
    OK(twq_queue_finish(other));
}

static void by_reading(fixture *f, twq_queue *worker, twq_queue *other) {
    follow_queue(other, worker);
    read_word(other, make_buffer(f, NULL, 4), 0);
}

static void by_polling(fixture *f, twq_queue *worker, twq_queue *other) {
    (void)f;
    twq_event *event = NULL;
    follow_queue(other, worker);
    /* The flush puts the wait in an earlier batch than the event. */
    OK(twq_queue_flush(other));
    OK(twq_event_record(other, NULL, &event));
    twq_status status = TWQ_NOT_READY;
    while (status == TWQ_NOT_READY) {
        status = twq_event_wait(event, 0);
    }
    OK(status);
    twq_event_destroy(event);
}

/* The chain passes through each of the two queues many times. */
static void by_a_chain(fixture *f, twq_queue *worker, twq_queue *other) {
    twq_queue *third = NULL;
    OK(twq_queue_create(f->device, NULL, &third));
    follow_queue(third, worker);
    for (int i = 0; i < 20; i++) {
        follow_queue(other, third);
        follow_queue(third, other);
    }
    twq_queue_destroy(third); /* destroying a queue waits for it */
}

/* Replays of one graph run one after another, even on different queues. */
static void by_replaying(fixture *f, twq_queue *worker, twq_queue *other) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, twq_whole(make_buffer(f, NULL, 4)), "", 1));
    OK(twq_graph_seal(graph));
    OK(twq_replay(worker, graph));
    OK(twq_replay(other, graph));
    twq_graph_destroy(graph);
    OK(twq_queue_finish(other));
}

static void by_copying_between(fixture *f, twq_queue *worker, twq_queue *other) {
    twq_buffer *words = make_buffer(f, NULL, 8);
    follow_queue(other, worker);
    OK(twq_copy_between(worker, twq_part(words, 4, 4), other, twq_part(words, 0, 4)));
}

const indirect_wait indirect_waits[] = {
    {"a finish", by_finishing},
    {"a read", by_reading},
    {"a poll", by_polling},
    {"a chain of queues", by_a_chain},
    {"a replay", by_replaying},
    {"a copy between queues", by_copying_between},
    {0},
};
