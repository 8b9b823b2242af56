/* Tests of a native kernel's `__constant__` and `__device__` variables. */
#include <twinq_cuda.h>

#include "support/kernels.h"

static const char source[] = "constexpr unsigned BASE = 10;\n"
                             "namespace digits { __constant__ unsigned next[2] = {7, 0}; }\n"
                             "static __device__ unsigned number;\n"
                             "__global__ void append() { number = number * BASE + digits::next[0]; }\n";

typedef struct trial {
    twq_kernel *kernel;
    twq_buffer *next;
    twq_buffer *number;
    twq_buffer *digits; /* 0 to 6, in upload memory */
} trial;

static trial make_trial(fixture *f) {
    trial t = {0};
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .source = source, .entry = "append", .workgroup_size = {1, 1, 1});
    OK(twq_kernel_create(f->device, TWQ_DESC(twq_kernel_desc, .cuda = cuda), &t.kernel));
    OK(twq_cuda_get_variable(t.kernel, "digits::next", &t.next));
    OK(twq_cuda_get_variable(t.kernel, "number", &t.number));
    uint32_t *digits = NULL;
    t.digits = make_mapped_buffer(f, TWQ_MEMORY_UPLOAD, 7 * sizeof *digits, (void **)&digits);
    for (uint32_t digit = 0; digit <= 6; digit++) {
        digits[digit] = digit;
    }
    return t;
}

static void destroy_trial(trial t) {
    twq_kernel_destroy(t.kernel);
    twq_buffer_destroy(t.next);
    twq_buffer_destroy(t.number);
}

/* Appends 1 to 6, setting the constant by a copy and by a fill in turn. */
static void append_digits(twq_queue *queue, const trial *t) {
    OK(twq_fill(queue, twq_whole(t->number), "", 1));
    for (uint32_t digit = 1; digit <= 6; digit++) {
        OK(digit % 2 ? twq_copy(queue, twq_part(t->next, 0, sizeof digit),
                                twq_part(t->digits, digit * sizeof digit, sizeof digit))
                     : twq_fill(queue, twq_whole(t->next), &digit, sizeof digit));
        OK(twq_launch(queue, t->kernel, twq_groups(1, 1, 1), NULL));
    }
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_variables, commands_on_them_keep_their_order_with_launches) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    trial t = make_trial(f);
    trial other = make_trial(f);
    cr_expect_eq(read_word(f->queue, t.next, 0), 7);
    append_digits(f->queue, &t);
    OK(twq_write(f->queue, t.next, 0, &(uint32_t){9}, sizeof(uint32_t)));
    OK(twq_launch(f->queue, t.kernel, twq_groups(1, 1, 1), NULL));
    cr_expect_eq(read_word(f->queue, t.number, 0), 1234569);
    cr_expect_eq(read_word(f->queue, other.number, 0), 0);

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    twq_buffer *result = make_buffer(f, NULL, 4);
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    append_digits(recorder, &other);
    OK(twq_launch(recorder, other.kernel, twq_groups(1, 1, 1), NULL));
    OK(twq_copy(recorder, twq_whole(result), twq_whole(other.number)));
    OK(twq_graph_seal(graph));
    destroy_trial(other);
    for (int i = 0; i < 2; i++) {
        OK(twq_replay(f->queue, graph));
        cr_expect_eq(read_word(f->queue, result, 0), 1234566);
    }
    twq_graph_destroy(graph);
    destroy_trial(t);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_variables, a_partition_sees_the_same_ones) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE | TWQ_FEATURE_PARTITIONS);
    trial t = make_trial(f);
    twq_queue *partition = NULL;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    append_digits(partition, &t);
    cr_expect_eq(read_word(partition, t.number, 0), 123456);
    twq_queue_destroy(partition);
    destroy_trial(t);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_variables, a_buffer_outlives_its_kernel) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    trial t = make_trial(f);
    twq_buffer *again = NULL;
    twq_buffer *wrapped = NULL;
    void *pointer = NULL;
    FAILS(twq_cuda_get_variable(t.kernel, "next", &again), TWQ_ERROR_INVALID, "\n  digits::next");
    FAILS(twq_cuda_get_variable(t.kernel, "BASE", &again), TWQ_ERROR_INVALID, "no variable named \"BASE\"");
    OK(twq_cuda_get_variable(t.kernel, "_ZN6digits4nextE", &again));
    OK(twq_cuda_get_pointer(again, &pointer));
    OK(twq_cuda_wrap_pointer(f->device, pointer, 4, &wrapped));
    FAILS(twq_write(f->queue, again, 8, "x", 1), TWQ_ERROR_INVALID, "digits::next");
    twq_buffer_destroy(again);
    destroy_trial(t);
    cr_expect_eq(read_word(f->queue, wrapped, 0), 7);
    twq_buffer_destroy(wrapped);
}
