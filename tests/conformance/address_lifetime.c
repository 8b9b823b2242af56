/* A launch that uses addresses and lists no reaches may touch any addressable buffer. These tests check which
 * destroyed buffers stay allocated for such a launch, and for how long. */
#include "support/kernels.h"
#include "support/overlays.h"

enum { TARGET_BYTES = 256 };

/* An addressable buffer, with the label and handle that is_allocated needs once the buffer is destroyed. */
typedef struct target {
    twq_buffer *buffer;
    const char *label;
    char *handle;
    uint64_t address;
} target;

static target create_target(const fixture *f, const char *label) {
    target made = {.label = label};
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = TARGET_BYTES, .label = label),
                         &made.buffer));
    OK(twq_buffer_get_address(made.buffer, &made.address));
    made.handle = vendor_handle(f, made.buffer);
    return made;
}

static void expect_kept(const fixture *f, const target *of, bool kept) {
    cr_assert_eq(is_allocated(f, of->handle, of->label, TARGET_BYTES), kept, "\"%s\" is %s", of->label,
                 kept ? "gone" : "still kept");
}

static twq_graph *seal_store(fixture *f, twq_kernel *store, twq_buffer *table) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    launch_indirect_store(recorder, store, table, 0);
    OK(twq_graph_seal(graph));
    return graph;
}

DEVICE_TEST(address_lifetime, a_graph_keeps_what_was_addressable_when_it_was_recorded_or_updated) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *store = make_indirect_store(f);
    twq_buffer *table = make_buffer(f, NULL, sizeof(uint64_t));
    target earlier = create_target(f, "earlier");
    twq_graph *graph = seal_store(f, store, table);
    target later = create_target(f, "later");
    target between = create_target(f, "between");
    twq_buffer_destroy(later.buffer);
    expect_kept(f, &later, false);

    /* A younger graph keeps both buffers. Once it is gone, the older graph keeps only the one that existed
     * when it was recorded. */
    twq_graph *younger = seal_store(f, store, table);
    twq_buffer_destroy(earlier.buffer);
    twq_buffer_destroy(between.buffer);
    expect_kept(f, &between, true);
    twq_graph_destroy(younger);
    expect_kept(f, &between, false);
    expect_kept(f, &earlier, true);

    target updated = create_target(f, "updated");
    OK(twq_write(f->queue, table, 0, &updated.address, sizeof updated.address));
    OK(twq_graph_update_launch(graph, 0, twq_groups(1, 1, 1), NULL, 0));
    twq_buffer_destroy(updated.buffer);
    OK(twq_graph_update_launch(graph, 0, twq_groups(1, 1, 1), NULL, 0));
    OK(twq_replay(f->queue, graph));
    OK(twq_queue_finish(f->queue));
    expect_kept(f, &updated, true);

    /* This graph is recorded after the buffers were destroyed, so it keeps neither. */
    younger = seal_store(f, store, table);
    twq_graph_destroy(graph);
    expect_kept(f, &earlier, false);
    expect_kept(f, &updated, false);
    twq_graph_destroy(younger);
}

DEVICE_TEST(address_lifetime, pending_work_keeps_what_a_table_may_hold) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    twq_kernel *store = make_indirect_store(f);
    twq_buffer *table = make_buffer(f, NULL, sizeof(uint64_t));
    twq_graph *graph = seal_store(f, store, table);
    for (int replays = 0; replays < 2; replays++) {
        target listed = create_target(f, "listed");
        OK(twq_write(f->queue, table, 0, &listed.address, sizeof listed.address));
        if (replays) {
            OK(twq_replay(f->queue, graph));
        } else {
            launch_indirect_store(f->queue, store, table, 0);
        }
        twq_buffer_destroy(listed.buffer);
        expect_kept(f, &listed, true);
        OK(twq_queue_finish(f->queue));
        expect_kept(f, &listed, false);
    }
    twq_graph_destroy(graph);
}

DEVICE_TEST(address_lifetime, an_address_lasts_as_long_as_any_view_of_its_buffer) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    target viewed = create_target(f, "viewed");
    twq_buffer *table = make_buffer(f, &viewed.address, sizeof viewed.address);
    twq_buffer *view = NULL;
    OK(wrap_handle(f, viewed.handle, TARGET_BYTES, &view));
    twq_buffer_destroy(viewed.buffer);
    launch_indirect_store(f->queue, make_indirect_store(f), table, 0);
    twq_buffer_destroy(view);
    expect_kept(f, &viewed, true);
    OK(twq_queue_finish(f->queue));
    expect_kept(f, &viewed, false);
}
