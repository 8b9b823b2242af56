/* Tests that shareable memory is acquired from the other API before Vulkan uses it, and released before any
 * event. The expected strings are the commands as submitted: see command_kind. */
#include "layer/pretend.h"
#include "support/waits.h"

LAYER_SUITE(ownership);

enum { STRIDE = 256, SHARED_BYTES = 4 * STRIDE };

#define ASSERT_SUBMITTED(f, expected)               \
    do {                                            \
        OK(twq_queue_finish((f)->queue));           \
        cr_assert_str_eq(seen.submitted, expected); \
        seen.submitted[0] = '\0';                   \
    } while (0)

static twq_buffer *create_shareable(fixture *f, uint64_t size) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size, .flags = TWQ_BUFFER_SHAREABLE),
                         &buffer));
    return buffer;
}

/* Checks that the handover at `first` acquires this range from the other API, and that the one `distance`
 * later releases it. */
static void assert_handovers(size_t first, size_t distance, uint32_t family, uint64_t offset, uint64_t size) {
    const VkBufferMemoryBarrier *acquire = &seen.handovers[first];
    const VkBufferMemoryBarrier *release = &seen.handovers[first + distance];
    cr_assert(acquire->srcQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL &&
              acquire->dstQueueFamilyIndex == family);
    cr_assert(release->srcQueueFamilyIndex == family &&
              release->dstQueueFamilyIndex == VK_QUEUE_FAMILY_EXTERNAL);
    cr_assert_eq(acquire->dstAccessMask, VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
    cr_assert_eq(release->srcAccessMask, VK_ACCESS_MEMORY_WRITE_BIT);
    cr_assert(acquire->offset == offset && acquire->size == size);
    cr_assert(release->buffer == acquire->buffer && release->offset == offset && release->size == size);
}

static void enqueue_commands(fixture *f) {
    uint32_t family = script.families ? VK_QUEUE_FAMILY_IGNORED : 0;
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *shared = create_shareable(f, SHARED_BYTES);
    twq_range word = twq_part(shared, STRIDE, 4);
    twq_range plain = twq_whole(make_buffer(f, NULL, 4));
    OK(twq_fill(f->queue, plain, "", 1));
    ASSERT_SUBMITTED(f, "Fs");

    OK(twq_copy(f->queue, word, plain));
    OK(launch_add(f->queue, add, word, 2));
    OK(launch_add(f->queue, add, word, 3));
    ASSERT_SUBMITTED(f, "<CDD>s");
    assert_handovers(0, 1, family, STRIDE, 4);

    /* Ranges that touch are acquired as one. The bytes between ranges that do not touch stay with the other
     * API. */
    OK(twq_copy(f->queue, twq_part(shared, STRIDE + 4, 4), word));
    OK(twq_copy(f->queue, twq_part(shared, 0, 4), word));
    ASSERT_SUBMITTED(f, "<C><<C>>s");
    assert_handovers(2, 1, family, STRIDE, 8);
    assert_handovers(4, 2, family, 0, 4);
    assert_handovers(5, 2, family, STRIDE, 4);

    cr_assert_eq(read_word(f->queue, shared, 0), 5);
    cr_assert_str_eq(seen.submitted, "<C>s");
    twq_buffer_destroy(shared);
}

Test(ownership, commands_acquire_and_release_the_ranges_that_they_use) {
    script.exports = true;
    pretend_run(enqueue_commands);
}

Test(ownership, no_family_is_named_where_several_share_the_buffers) {
    script.exports = true;
    script.families = discrete_families;
    pretend_run_unvalidated(enqueue_commands);
}

static void replay_a_graph(fixture *f) {
    twq_kernel *add = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader));
    twq_buffer *shared = create_shareable(f, SHARED_BYTES);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, twq_part(shared, 0, STRIDE), "", 1));
    OK(launch_add(recorder, add, twq_part(shared, 0, 4), 1));
    OK(twq_graph_seal(graph));
    twq_buffer_destroy(shared);
    for (size_t i = 0; i < 2; i++) {
        OK(twq_replay(f->queue, graph));
        ASSERT_SUBMITTED(f, "<sFD>ss");
        assert_handovers(2 * i, 1, 0, 0, STRIDE);
    }
    twq_graph_destroy(graph);
}

Test(ownership, each_replay_acquires_and_releases) {
    script.exports = true;
    pretend_run(replay_a_graph);
}

static void reach_by_address(fixture *f) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *store = make_kernel(
        f, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\n#extension GL_EXT_buffer_reference : require\n"
                                             "layout(buffer_reference) buffer Word { uint value; };"
                                             "layout(push_constant) uniform Params { Word to; };"
                                             "void main() { to.value = 1; }"));
    twq_buffer *shared = create_shareable(f, SHARED_BYTES);
    twq_buffer *without_address = create_shareable(f, STRIDE);
    uint64_t address = 0;
    OK(twq_buffer_get_address(shared, &address));
    twq_launch_desc launch = *TWQ_DESC(twq_launch_desc, .params = &address, .params_size = sizeof address);
    OK(twq_launch(f->queue, store, twq_groups(1, 1, 1), &launch));
    ASSERT_SUBMITTED(f, "<D>s");
    assert_handovers(0, 1, 0, 0, SHARED_BYTES);

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_launch(recorder, store, twq_groups(1, 1, 1), &launch));
    OK(twq_graph_seal(graph));

    launch.reaches = &(twq_reach){.range = twq_part(shared, 0, 4), .access = TWQ_ACCESS_WRITE};
    launch.reach_count = 1;
    OK(twq_launch(f->queue, store, twq_groups(1, 1, 1), &launch));
    ASSERT_SUBMITTED(f, "<D>s");
    assert_handovers(2, 1, 0, 0, 4);

    twq_buffer_destroy(shared); /* the graph still reaches it */
    OK(twq_replay(f->queue, graph));
    ASSERT_SUBMITTED(f, "<sD>ss");
    assert_handovers(4, 1, 0, 0, SHARED_BYTES);
    twq_graph_destroy(graph);
    twq_buffer_destroy(without_address);
}

Test(ownership, memory_that_is_reached_by_address_is_acquired) {
    script.exports = true;
    pretend_run(reach_by_address);
}

static void copy_by_dma(fixture *f) {
    void *pointer = NULL;
    twq_buffer *upload = make_mapped_buffer(f, TWQ_MEMORY_UPLOAD, 2 * MIB, &pointer);
    twq_buffer *shared = create_shareable(f, 2 * MIB);
    OK(twq_copy(f->queue, twq_whole(shared), twq_whole(upload)));
    ASSERT_SUBMITTED(f, "<swCsw>s");
    cr_assert(seen.recorded_families & 1 << TRANSFER_FAMILY);
    twq_buffer_destroy(shared);
}

Test(ownership, a_dma_copy_runs_between_the_acquire_and_the_release) {
    script.exports = true;
    script.edit = edit_discrete;
    script.families = discrete_families;
    pretend_run_unvalidated(copy_by_dma);
}

static void wait_between_commands(fixture *f) {
    twq_queue *other = NULL;
    OK(twq_queue_create(f->device, NULL, &other));
    twq_buffer *shared = create_shareable(f, SHARED_BYTES);
    OK(twq_fill(f->queue, twq_whole(shared), "", 1));
    follow_queue(other, f->queue);
    OK(twq_fill(other, twq_whole(shared), "", 1));
    follow_queue(f->queue, other);
    ASSERT_SUBMITTED(f, "<F>sw<F>sws");
    twq_queue_destroy(other);
    twq_buffer_destroy(shared);
}

/* A queue treats a wait for a CUDA event like this wait for another queue. That case is not run, because
 * nothing here could signal CUDA's semaphore. */
Test(ownership, an_event_follows_the_release_and_a_wait_precedes_the_acquire) {
    script.exports = true;
    pretend_run(wait_between_commands);
}
