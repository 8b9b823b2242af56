/* Indirect launches and repeats that use images. */
#include "support/kernels.h"

enum { SIDE = 8, TEXELS = SIDE * SIDE, PASSES = 5 };

/* Each workgroup adds its texel of `cleared`, and 1, to its texel of `sums`. */
static const char source[] = "#version 450\n"
                             "layout(local_size_x = 1) in;\n"
                             "layout(binding = 0, r32ui) uniform uimage2D sums;\n"
                             "layout(binding = 1, r32ui) uniform uimage2D cleared;\n"
                             "layout(binding = 2) buffer State { uint left, grid[3]; };\n"
                             "void main() {\n"
                             "    ivec2 at = ivec2(gl_WorkGroupID);\n"
                             "    imageStore(sums, at, imageLoad(sums, at) + imageLoad(cleared, at) + 1);\n"
                             "    imageStore(cleared, at, uvec4(999));\n"
                             "    if (at == ivec2(0)) left--, grid[0]++;\n"
                             "}\n";

static twq_image *create_image(fixture *f) {
    twq_image *image = NULL;
    OK(twq_image_create(f->device,
                        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = SIDE, .height = SIDE),
                        &image));
    OK(twq_image_clear(f->queue, twq_level(image, 0), &(uint32_t){0}, sizeof(uint32_t)));
    return image;
}

/* One launch on the queue is followed by a repeat. The grid starts at 2 x 3, and each launch widens it. */
DEVICE_TEST(steering, images) {
    NEED(f, TWQ_FEATURE_SHADERS);
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source));
    twq_buffer *state = make_buffer(f, (uint32_t[]){PASSES + 1, 2, 3, 1}, 16);
    twq_buffer *copied = make_buffer(f, NULL, TEXELS * sizeof(uint32_t));
    const twq_image_binding images[] = {{.slot = 0, .image = create_image(f)},
                                        {.slot = 1, .image = create_image(f)}};
    const twq_range bindings[] = {{0}, {0}, twq_whole(state)};
    const twq_launch_desc *desc = TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 3,
                                           .images = images, .image_count = 2);
    OK(twq_launch_indirect(f->queue, kernel, twq_part(state, 4, 12), desc));

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_image_clear(recorder, twq_level(images[1].image, 0), &(uint32_t){10}, sizeof(uint32_t)));
    OK(twq_launch_indirect(recorder, kernel, twq_part(state, 4, 12), desc));
    OK(twq_copy_from_image(recorder, twq_whole(copied), twq_level(images[0].image, 0), 0));
    OK(twq_graph_seal(graph));
    OK(twq_replay_until(f->queue, graph, twq_part(state, 0, 4), TWQ_STOP_IF_ZERO, 100));
    twq_graph_destroy(graph);
    twq_image_destroy(images[0].image);
    twq_image_destroy(images[1].image);

    uint32_t sums[TEXELS];
    OK(twq_read(f->queue, sums, copied, 0, sizeof sums));
    for (uint32_t i = 0; i < TEXELS; i++) {
        uint32_t expected = 0;
        for (uint32_t launch = 0; launch <= PASSES; launch++) {
            expected += i % SIDE < 2 + launch && i / SIDE < 3 ? (launch > 0 ? 11 : 1) : 0;
        }
        cr_expect_eq(sums[i], expected, "texel %u is %u, and not %u", i, sums[i], expected);
    }
}
