/* Tests that the memory of images goes back to the driver, on a device that has little of it. */
#include "layer/pretend.h"

LAYER_SUITE(image_memory);

enum { HEAP_MIB = 64 };

static void edit_heap(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceMemoryProperties2 *memory = EDITED(MEMORY_PROPERTIES_2);
    if (memory) {
        memory->memoryProperties.memoryHeaps[0].size = HEAP_MIB * MIB;
    }
}

static twq_status create_image(fixture *f, uint32_t mebibytes, twq_image **image) {
    return twq_image_create(f->device,
                            TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA8, .width = 256, .height = 1024,
                                     .layers = mebibytes),
                            image);
}

static uint64_t free_bytes(fixture *f) {
    twq_figure figure;
    OK(twq_device_get_free_memory(f->device, &figure));
    return figure.value;
}

static void clear_one_texel(twq_queue *queue, twq_image *image) {
    OK(twq_image_clear(queue, (twq_region){.image = image, .size = {1, 1, 1}}, NULL, 0));
}

static void hold_by_a_graph(fixture *f) {
    twq_image *image = NULL;
    twq_image *other = NULL;
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    uint64_t before = free_bytes(f);
    OK(create_image(f, 40, &image));
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    clear_one_texel(recorder, image);
    twq_image_destroy(image);
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    FAILS(create_image(f, 30, &other), TWQ_ERROR_OUT_OF_DEVICE_MEMORY, "31457280 bytes were asked for, and");
    twq_graph_destroy(graph);
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(free_bytes(f), before);
}

/* The program flushes but never waits, so the library must. */
static void hold_by_pending_work(fixture *f) {
    for (int i = 0; i < 4; i++) {
        twq_image *image = NULL;
        OK(create_image(f, 40, &image));
        clear_one_texel(f->queue, image);
        twq_image_destroy(image);
        OK(twq_queue_flush(f->queue));
    }
    OK(twq_queue_finish(f->queue));
}

/* Drivers allow few allocations. */
static void share_allocations(fixture *f) {
    twq_image *images[100];
    long before = seen.allocations;
    for (size_t i = 0; i < COUNT(images); i++) {
        OK(twq_image_create(f->device,
                            TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R8, .width = 16, .height = 16),
                            &images[i]));
    }
    cr_assert_leq(seen.allocations - before, 3);
    for (size_t i = 0; i < COUNT(images); i++) {
        twq_image_destroy(images[i]);
    }
}

static void use_little_memory(fixture *f) {
    hold_by_pending_work(f);
    hold_by_a_graph(f);
    share_allocations(f);
}

Test(image_memory, comes_back_when_the_last_user_has_gone) {
    script.edit = edit_heap;
    script.bare = true; /* with no budget from the driver, the free bytes are exact */
    pretend_run(use_little_memory);
}
