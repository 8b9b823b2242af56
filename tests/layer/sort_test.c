/* Sorts on the bare Vulkan 1.2 device, and on one whose buffers are too small to hold all of a sort's copies.
 */
#include "layer/pretend.h"
#include "support/sort_trial.h"

LAYER_SUITE(sort_devices);

static void sort_on_bare(fixture *f) {
    static const uint64_t one_tile[] = {1, 2, 333, 511, 512};
    static const uint64_t more_tiles[] = {513, 1024, 4097, 9999, 40001};
    uint64_t seed = 12;
    for (size_t i = 0; i < 2 * COUNT(one_tile); i++) {
        sort_trial trial = sort_trial_random(&seed, TWQ_TYPE_F16, TWQ_TYPE_U64, one_tile[i / 2]);
        sort_trial_run(f, &trial);
        trial = sort_trial_random(&seed, TWQ_TYPE_F64, TWQ_TYPE_NONE, more_tiles[i / 2]);
        sort_trial_run(f, &trial);
    }

    uint64_t size = f->info.max_binding_bytes + sizeof(uint32_t);
    const twq_sort_desc *too_large =
        TWQ_DESC(twq_sort_desc, .keys = twq_whole(make_buffer(f, NULL, size)), .key_type = TWQ_TYPE_U32);
    FAILS(twq_sort(f->queue, size / sizeof(uint32_t), too_large), TWQ_ERROR_LIMIT, "134217728 bytes");
}

Test(sort_devices, bare) {
    script.bare = true;
    pretend_run(sort_on_bare);
}

enum { SMALL_BUFFER_BYTES = 1 << 20 };

static void edit_small_buffers(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceMaintenance4Properties *properties = EDITED(MAINTENANCE_4_PROPERTIES);
    if (properties) {
        properties->maxBufferSize = SMALL_BUFFER_BYTES;
    }
}

static void sort_with_small_buffers(fixture *f) {
    cr_assert_eq(f->info.max_buffer_bytes, SMALL_BUFFER_BYTES);
    sort_trial trial = {.count = SMALL_BUFFER_BYTES / 9,
                        .key_type = TWQ_TYPE_U64,
                        .value_type = TWQ_TYPE_U64,
                        .bit_count = 16};
    cr_assert_gt(sort_trial_choice(f, &trial, 0).scratch_bytes, SMALL_BUFFER_BYTES);
    sort_trial_run(f, &trial);
    trial.in_graph = true;
    sort_trial_run(f, &trial);
}

Test(sort_devices, copies_get_buffers_of_their_own) {
    script.edit = edit_small_buffers;
    pretend_run(sort_with_small_buffers);
}
