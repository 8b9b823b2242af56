/* Tests that a device offers only what works, on drivers whose answers mislead in the ways that SwiftShader's
 * do. */
#include <stdlib.h>

#include "layer/pretend.h"

LAYER_SUITE(offers);

enum { HOST_BYTES = 1 << 16 };

static void expect_as_scripted(fixture *f) {
    bool offered = !script.imports_nothing;
    cr_assert_eq((f->info.features & TWQ_FEATURE_HOST_MEMORY) != 0, offered);
    cr_assert_eq(f->info.host_memory_alignment > 0, offered);
    void *memory = aligned_alloc(HOST_BYTES, HOST_BYTES);
    twq_buffer *buffer = NULL;
    FAILS(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = HOST_BYTES, .host_memory = memory),
                            &buffer),
          offered ? TWQ_OK : TWQ_ERROR_UNSUPPORTED, offered ? NULL : "lacks host_memory");
    cr_assert_eq(seen.imported_allocations, offered);
    twq_buffer_destroy(buffer);
    free(memory);
}

Test(offers, host_memory_is_offered_where_it_can_be_imported) {
    pretend_run(expect_as_scripted);
}

Test(offers, the_extension_alone_does_not_offer_host_memory) {
    script.imports_nothing = true;
    pretend_run(expect_as_scripted);
}

static void expect_one_family(fixture *f) {
    cr_assert_eq(f->info.queue_family_count, 1);
}

Test(offers, no_queue_family_is_made_up) {
    script.overfills_families = true;
    pretend_run(expect_one_family);
}

static void edit_update_after_bind(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceVulkan12Properties *v12 = EDITED(VULKAN_1_2_PROPERTIES);
    VkPhysicalDeviceDescriptorIndexingProperties *indexing = EDITED(DESCRIPTOR_INDEXING_PROPERTIES);
    if (v12) {
        v12->robustBufferAccessUpdateAfterBind = VK_FALSE;
    } else if (indexing) {
        indexing->robustBufferAccessUpdateAfterBind = VK_FALSE;
    }
}

static void add_once(fixture *f) {
    twq_buffer *total = make_buffer(f, &(uint32_t){40}, sizeof(uint32_t));
    OK(launch_add(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_shader)),
                  twq_whole(total), 2));
    cr_assert_eq(read_word(f->queue, total, 0), 42);
}

/* The validation layer fails the test if the device is created with both. */
Test(offers, features_that_exclude_each_other_are_not_both_enabled) {
    script.edit = edit_update_after_bind;
    pretend_run(add_once);
}
