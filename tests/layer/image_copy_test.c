/* Tests the shader that copies large boxes of images on NVIDIA's devices. */
#include <stdlib.h>

#include "layer/pretend.h"

LAYER_SUITE(image_copy);

static void edit_vendor(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceProperties2 *properties = EDITED(PROPERTIES_2);
    if (properties) {
        properties->properties.vendorID = 0x10de;
    }
}

static size_t take_dispatches(fixture *f) {
    OK(twq_queue_finish(f->queue));
    size_t count = 0;
    for (size_t i = 0; i < seen.command_count; i++) {
        count += seen.commands[i] == COMMAND_DISPATCH;
    }
    seen.command_count = 0;
    return count;
}

/* The host's reads and writes use Vulkan's own copies, so each direction is checked against those. The box
 * leaves out the image's first texel of each dimension, and its rows have a gap of one texel. */
static void copy_both_ways(fixture *f, twq_image_desc desc, uint64_t *random) {
    twq_image *image = NULL;
    desc.struct_size = sizeof desc;
    desc.levels = 2;
    OK(twq_image_create(f->device, &desc, &image));
    twq_region box = twq_level(image, 1);
    box.offset = (twq_size3){1, 1, box.size.z > 1};
    box.size = (twq_size3){box.size.x - 1, box.size.y - 1, box.size.z - box.offset.z};
    size_t texel = twq_format_size(desc.format);
    size_t tight = box.size.x * texel;
    size_t rows = (size_t)box.size.y * box.size.z;
    size_t size = rows * (tight + texel);
    uint8_t *wanted = malloc(size);
    uint8_t *packed = malloc(size);
    cr_assert(wanted && packed);
    random_bytes(random, wanted, size);
    twq_buffer *buffer = make_buffer(f, wanted, size);
    twq_range range = twq_part(buffer, texel, size - texel);
    take_dispatches(f);

    OK(twq_copy_to_image(f->queue, box, range, tight + texel));
    OK(twq_image_read(f->queue, packed, box, rows * tight));
    for (size_t row = 0; row < rows; row++) {
        uint8_t *texels = wanted + texel + row * (tight + texel);
        cr_assert_arr_eq(packed + row * tight, texels, tight, "row %zu of %s", row,
                         twq_format_name(desc.format));
        random_bytes(random, texels, tight);
        memcpy(packed + row * tight, texels, tight);
    }
    OK(twq_image_write(f->queue, box, packed, rows * tight));
    OK(twq_copy_from_image(f->queue, range, box, tight + texel));
    cr_assert_eq(take_dispatches(f), 2);
    OK(twq_read(f->queue, packed, buffer, 0, size));
    cr_assert(memcmp(packed, wanted, size) == 0, "the copy from %s is wrong", twq_format_name(desc.format));
    free(wanted);
    free(packed);
    twq_image_destroy(image);
}

static void copy_each_texel_size(fixture *f) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    const twq_image_desc descs[] = {
        {.format = TWQ_FORMAT_R8_SNORM, .width = 1206, .height = 1002},
        {.format = TWQ_FORMAT_R16F, .width = 302, .height = 606, .layers = 5},
        {.format = TWQ_FORMAT_RGBA8, .width = 150, .height = 134, .depth = 34},
        {.format = TWQ_FORMAT_RGBA16F, .width = 500, .height = 300},
        {.format = TWQ_FORMAT_RGBA32F, .width = 70, .height = 70, .depth = 38},
    };
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT(descs); i++) {
        copy_both_ways(f, descs[i], &random);
    }
}

Test(image_copy, large_boxes_go_through_a_shader_on_nvidia) {
    script.edit = edit_vendor;
    pretend_run(copy_each_texel_size);
}
