/* Images beside a program's own Vulkan code. The validation layer checks every layout and every barrier. */
#include <stdlib.h>

#include "conformance/own_vulkan.h"
#include "model.h"
#include "support/overlays.h"
#include "support/own_device.h"

enum { WIDTH = 12, HEIGHT = 5, TEXELS = WIDTH * HEIGHT };

#define COPY_USAGE (VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)

static const VkImageSubresourceRange all_levels = {VK_IMAGE_ASPECT_COLOR_BIT, 0, VK_REMAINING_MIP_LEVELS, 0,
                                                   VK_REMAINING_ARRAY_LAYERS};

typedef struct own_image {
    VkImageCreateInfo info;
    VkImage handle;
    VkDeviceMemory memory;
} own_image;

static own_image create_own_image(VkImageUsageFlags usage, uint32_t layers) {
    own_image own = {.info = {.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                              .imageType = VK_IMAGE_TYPE_2D,
                              .format = VK_FORMAT_R32_UINT,
                              .extent = {WIDTH, HEIGHT, 1},
                              .mipLevels = 2,
                              .arrayLayers = layers,
                              .samples = VK_SAMPLE_COUNT_1_BIT,
                              .usage = usage}};
    VK_OK(VK(vkCreateImage)(own_handles.device, &own.info, NULL, &own.handle));
    VkMemoryRequirements needs;
    VK(vkGetImageMemoryRequirements)(own_handles.device, own.handle, &needs);
    own.memory = allocate_own_memory(needs);
    VK_OK(VK(vkBindImageMemory)(own_handles.device, own.handle, own.memory, 0));
    return own;
}

static void destroy_own_image(fixture *f, own_image own) {
    OK(twq_queue_finish(f->queue));
    VK(vkDestroyImage)(own_handles.device, own.handle, NULL);
    VK(vkFreeMemory)(own_handles.device, own.memory, NULL);
}

static void add_transition(own_commands commands, VkImage image, VkImageLayout from, VkImageLayout to) {
    VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                    .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                                    .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
                                    .oldLayout = from,
                                    .newLayout = to,
                                    .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                    .image = image,
                                    .subresourceRange = all_levels};
    VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    VK(vkCmdPipelineBarrier)(commands.buffer, stages, stages, 0, 0, NULL, 0, NULL, 1, &barrier);
}

/* Stands for the engine's own pass. It takes the image from one layout to another, and on the way sets every
 * texel to `value` if that is not 0. Returns the pool to destroy once the queue has finished. */
static VkCommandPool render(fixture *f, VkImage image, VkImageLayout from, VkImageLayout to, uint32_t value) {
    VkQueue queue = NULL;
    uint32_t family = 0;
    OK(twq_vulkan_get_queue(f->queue, &queue, &family));
    own_commands commands = begin_commands(family);
    add_transition(commands, image, from, VK_IMAGE_LAYOUT_GENERAL);
    if (value) {
        VK(vkCmdClearColorImage)
        (commands.buffer, image, VK_IMAGE_LAYOUT_GENERAL, &(VkClearColorValue){.uint32 = {value}}, 1,
         &all_levels);
    }
    add_transition(commands, image, VK_IMAGE_LAYOUT_GENERAL, to);
    submit_commands(queue, commands);
    return commands.pool;
}

static void finish_pass(fixture *f, VkCommandPool pool) {
    OK(twq_queue_finish(f->queue));
    VK(vkDestroyCommandPool)(own_handles.device, pool, NULL);
}

static twq_image *wrap(fixture *f, const own_image *own, VkImageLayout layout) {
    twq_image *image = NULL;
    OK(twq_vulkan_wrap_image(f->device, own->handle, &own->info, layout, &image));
    return image;
}

static twq_kernel *make_increment(fixture *f) {
    static const char glsl[] = "#version 450\n"
                               "layout(binding = 0, r32ui) uniform uimage2D frame;"
                               "void main() { ivec2 at = ivec2(gl_WorkGroupID);"
                               "imageStore(frame, at, imageLoad(frame, at) + 1 + at.x + 100 * at.y); }";
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl));
}

static twq_status increment(twq_queue *queue, twq_kernel *kernel, twq_image *image) {
    return twq_launch(
        queue, kernel, twq_groups(WIDTH, HEIGHT, 1),
        TWQ_DESC(twq_launch_desc, .images = &(twq_image_binding){.image = image}, .image_count = 1));
}

static void expect_increments(fixture *f, twq_image *image, uint32_t first, uint32_t count) {
    uint32_t texels[TEXELS] = {0};
    OK(twq_image_read(f->queue, texels, twq_level(image, 0), sizeof texels));
    for (uint32_t i = 0; i < TEXELS; i++) {
        cr_assert_eq(texels[i], first + count * (1 + i % WIDTH + 100 * (i / WIDTH)), "texel %u is %u", i,
                     texels[i]);
    }
}

/* The image is wrapped twice, and the graph must know that both are one. */
static void run_on_frames(fixture *f, twq_kernel *kernel, VkImageLayout layout) {
    own_image own = create_own_image(COPY_USAGE | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_SAMPLED_BIT, 1);
    twq_image *first = wrap(f, &own, layout);
    twq_image *second = wrap(f, &own, layout);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(increment(recorder, kernel, first));
    OK(twq_image_clear(recorder, twq_level(second, 1), NULL, 0));
    OK(increment(recorder, kernel, second));
    cr_assert_eq(seal_graph(graph).dependency_count, 1);
    FAILS(twq_image_copy(f->queue, twq_level(first, 0), twq_level(second, 0)), TWQ_ERROR_INVALID, "overlap");
    twq_image_destroy(first);
    for (uint32_t frame = 1; frame <= 2; frame++) {
        VkCommandPool pool =
            render(f, own.handle, frame == 1 ? VK_IMAGE_LAYOUT_UNDEFINED : layout, layout, 1000 * frame);
        OK(increment(f->queue, kernel, second));
        OK(twq_replay(f->queue, graph));
        expect_increments(f, second, 1000 * frame, 3);
        finish_pass(f, pool);
    }
    twq_image_destroy(second);
    twq_graph_destroy(graph);
    destroy_own_image(f, own);
}

static void wrap_an_array(fixture *f) {
    uint64_t random = 3;
    own_image own = create_own_image(COPY_USAGE, 3);
    VkCommandPool pool =
        render(f, own.handle, VK_IMAGE_LAYOUT_UNDEFINED, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL, 0);
    model m = model_adopt(f, wrap(f, &own, VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL), &random);
    cr_assert(m.levels == 2 && m.sizes[1].z == 3 && m.format == TWQ_FORMAT_R32UI);
    model_check(f, &m, "a write");
    model_close(&m);
    finish_pass(f, pool);
    destroy_own_image(f, own);
}

#define REFUSED(change, status, words)                                                                      \
    do {                                                                                                    \
        VkImageCreateInfo info = own.info;                                                                  \
        change;                                                                                             \
        FAILS(twq_vulkan_wrap_image(f->device, own.handle, &info, VK_IMAGE_LAYOUT_GENERAL, &image), status, \
              words);                                                                                       \
    } while (0)

static void check_refusals(fixture *f, twq_kernel *kernel) {
    own_image own = create_own_image(VK_IMAGE_USAGE_SAMPLED_BIT, 1);
    twq_image *image = NULL;
    twq_image *sampled = wrap(f, &own, VK_IMAGE_LAYOUT_GENERAL);
    uint32_t texels[TEXELS];
    FAILS(increment(f->queue, kernel, sampled), TWQ_ERROR_INVALID,
          "without the usage that storage images need");
    FAILS(twq_image_clear(f->queue, twq_level(sampled, 0), NULL, 0), TWQ_ERROR_INVALID,
          "transfer-destination");
    FAILS(twq_image_read(f->queue, texels, twq_level(sampled, 0), sizeof texels), TWQ_ERROR_INVALID,
          "transfer-source");
    FAILS(twq_vulkan_wrap_image(f->device, own.handle, &own.info, VK_IMAGE_LAYOUT_UNDEFINED, &image),
          TWQ_ERROR_INVALID, "layout is 0");
    REFUSED(info.extent.width++, TWQ_ERROR_INVALID, "another size");
    REFUSED(info.samples = VK_SAMPLE_COUNT_4_BIT, TWQ_ERROR_UNSUPPORTED, "multisampling");
    REFUSED(info.format = VK_FORMAT_D32_SFLOAT, TWQ_ERROR_UNSUPPORTED, "VkFormat 126");
    REFUSED(info.mipLevels = 0, TWQ_ERROR_INVALID, "0 mipLevels");
    twq_image_destroy(sampled);

    /* The image is never used, so it need not really have been created like this. */
    twq_queue_info queue = {.struct_size = sizeof queue};
    OK(twq_queue_get_info(f->queue, &queue));
    own.info.usage = COPY_USAGE;
    own.info.sharingMode = VK_SHARING_MODE_CONCURRENT;
    own.info.queueFamilyIndexCount = 2;
    own.info.pQueueFamilyIndices = (uint32_t[]){queue.family + 1, queue.family + 2};
    image = wrap(f, &own, VK_IMAGE_LAYOUT_GENERAL);
    FAILS(twq_image_clear(f->queue, twq_level(image, 0), NULL, 0), TWQ_ERROR_INVALID, "was not created for");
    twq_image_destroy(image);
    destroy_own_image(f, own);
}

/* The program is the first to use one of twinq's images. It then wraps the handle, which keeps that alive. */
static void use_twinqs_image(fixture *f, twq_kernel *kernel) {
    twq_image *image = NULL;
    OK(twq_image_create(
        f->device,
        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = WIDTH, .height = HEIGHT, .levels = 2),
        &image));
    own_image other = create_own_image(COPY_USAGE | VK_IMAGE_USAGE_STORAGE_BIT, 1);
    own_image alike = other;
    OK(twq_vulkan_get_image(f->queue, image, &alike.handle));
    VkCommandPool pool = render(f, alike.handle, VK_IMAGE_LAYOUT_GENERAL, VK_IMAGE_LAYOUT_GENERAL, 7);
    expect_increments(f, image, 7, 0);
    twq_image *again = wrap(f, &alike, VK_IMAGE_LAYOUT_GENERAL);
    twq_image_destroy(image);
    OK(increment(f->queue, kernel, again));
    expect_increments(f, again, 7, 1);
    twq_image_destroy(again);
    finish_pass(f, pool);
    destroy_own_image(f, other);
}

static void wrap_on(fixture *f) {
    twq_kernel *kernel = make_increment(f);
    run_on_frames(f, kernel, VK_IMAGE_LAYOUT_GENERAL);
    run_on_frames(f, kernel, VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL);
    wrap_an_array(f);
    check_refusals(f, kernel);
    use_twinqs_image(f, kernel);
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, image_interop, an_engine_runs_twinq_on_its_frame_vulkan) {
    OK(twq_vulkan_get_device(f->device, &own_handles));
    wrap_on(f);
    own_device own = own_device_open(f, 0);
    own_handles = own.handles;
    wrap_on(&own.f);
    own_device_close(&own);
}
