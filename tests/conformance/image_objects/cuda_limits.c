/* Tests shaders at the limits of what CUDA can pass to them. */
#include "support/fixture.h"

enum { IMAGES = 100, SAMPLERS = 4, FIRST_SAMPLER = 1 + IMAGES, SLOTS = FIRST_SAMPLER + SAMPLERS };

/* Each pair of an image and a sampler has a texture object, which takes the argument past 4 KiB. */
static void check_many_pairs(fixture *f) {
    const char *source = "#version 450\n"
                         "#extension GL_EXT_nonuniform_qualifier : require\n"
                         "layout(local_size_x = 4, local_size_y = 100) in;\n"
                         "layout(binding = 0) buffer Results { uint results[100][4]; };\n"
                         "layout(binding = 1) uniform utexture2D images[100];\n"
                         "layout(binding = 2) uniform sampler samplers[4];\n"
                         "void main() {\n"
                         "    uint s = gl_LocalInvocationID.x, i = gl_LocalInvocationID.y;\n"
                         "    results[i][s] = texture(nonuniformEXT(usampler2D(images[i], samplers[s])),\n"
                         "                            vec2(1.4, 0.5)).x;\n"
                         "}\n";
    /* The place is in the second texel past the edge. Each address mode reads another texel, or the border.
     */
    const int texel_read[SAMPLERS] = {[TWQ_ADDRESS_CLAMP] = 3,
                                      [TWQ_ADDRESS_REPEAT] = 1,
                                      [TWQ_ADDRESS_MIRROR] = 2,
                                      [TWQ_ADDRESS_BORDER] = -1};
    uint32_t results[IMAGES][SAMPLERS];
    memset(results, 0xff, sizeof results);
    const twq_range ranges[SLOTS] = {twq_whole(make_buffer(f, results, sizeof results))};
    twq_image_binding bindings[IMAGES + SAMPLERS] = {0};
    for (uint32_t i = 0; i < IMAGES; i++) {
        const uint32_t texels[] = {4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3};
        bindings[i].slot = 1 + i;
        OK(twq_image_create(f->device,
                            TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 4, .height = 1),
                            &bindings[i].image));
        OK(twq_image_write(f->queue, twq_level(bindings[i].image, 0), texels, sizeof texels));
    }
    for (uint32_t i = 0; i < SAMPLERS; i++) {
        bindings[IMAGES + i] = (twq_image_binding){FIRST_SAMPLER + i, .sampler.address = {i}};
    }
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_launch(recorder, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = SLOTS, .images = bindings,
                           .image_count = COUNT(bindings))));
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_read(f->queue, results, ranges->buffer, 0, sizeof results));
    for (int i = 0; i < IMAGES; i++) {
        for (int s = 0; s < SAMPLERS; s++) {
            cr_expect_eq((int)results[i][s], texel_read[s] < 0 ? 0 : 4 * i + texel_read[s],
                         "image %d, mode %d", i, s);
        }
        twq_image_destroy(bindings[i].image);
    }
    twq_graph_destroy(graph);
}

/* The largest range lies further into its buffer than one texture could reach. */
static void check_far_texels(fixture *f) {
    const char *source = "#version 450\n"
                         "layout(binding = 0) buffer Results { uvec4 results; };\n"
                         "layout(binding = 1) uniform usamplerBuffer texels;\n"
                         "uint at(int i) { return texelFetch(texels, i).x; }\n"
                         "void main() {\n"
                         "    int size = textureSize(texels);\n"
                         "    results = uvec4(at(-1), at(0), at(size - 1), at(size));\n"
                         "}\n";
    twq_image_limits limits = {.struct_size = sizeof limits};
    OK(twq_device_get_image_limits(f->device, &limits));
    uint64_t size = limits.max_buffer_texels;
    uint64_t offset = 3 * size / 2 - 16;
    uint32_t results[] = {9, 9, 9, 9};
    twq_buffer *texels = make_buffer(f, NULL, 3 * size);
    OK(twq_write(f->queue, texels, offset - 1, "\1\2", 2));
    OK(twq_write(f->queue, texels, offset + size - 1, "\3\4", 2));
    const twq_range ranges[] = {twq_whole(make_buffer(f, results, sizeof results)), {texels, offset, size}};
    const twq_image_binding format = {1, .format = TWQ_FORMAT_R8UI};
    allow_reports();
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                           .images = &format, .image_count = 1)));
    OK(twq_read(f->queue, results, ranges->buffer, 0, sizeof results));
    cr_expect_arr_eq(results, ((uint32_t[]){0, 2, 3, 0}), sizeof results);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, image_arrays, shaders_take_many_pairs_and_far_texels) {
    NEED(f, TWQ_FEATURE_SHADERS);
    check_many_pairs(f);
    check_far_texels(f);
}
