/* Tests atomics on images where many invocations want few texels. On CUDA that is where they share locks. */
#include <stdlib.h>

#include "probe.h"

enum { INVOCATIONS = 1 << 16, COUNTERS = 3, WIDTH = 1024, HEIGHT = 512, LAYERS = 2 };

/* Counter i lies in layer i % 2, at x = i / 2. So the first two are 2^19 texels apart, and share a lock on
 * CUDA. The rows below them hold a chain of exchanges, a sum by compare-and-swap, and a maximum. `plain` has
 * a counter whose result is used, and `again` adds to the same texel without using it. */
static const char source[] =
    "#version 450\n"
    "layout(local_size_x = 64) in;\n"
    "layout(binding = 0) writeonly buffer Results { uvec4 results[]; };\n"
    "layout(binding = 1, r32ui) coherent uniform uimage2DArray layered;\n"
    "layout(binding = 2, r32ui) uniform uimage2D plain;\n"
    "layout(binding = 3, r32ui) uniform uimage2D again;\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x, counter = i % 3;\n"
    "    results[i].x = imageAtomicAdd(layered, ivec3(counter / 2, 0, counter % 2), 1);\n"
    "    results[i].y = imageAtomicExchange(layered, ivec3(0, 1, 0), i + 1);\n"
    "    if (i % 256 == 0) {\n"
    "        uint seen = 0, expected;\n"
    "        do {\n"
    "            expected = seen;\n"
    "            seen = imageAtomicCompSwap(layered, ivec3(0, 2, 0), expected, expected + 3);\n"
    "        } while (seen != expected);\n"
    "    }\n"
    "    imageAtomicMax(layered, ivec3(0, 3, 0), i);\n"
    "    results[i].z = imageAtomicAdd(plain, ivec2(0), 1);\n"
    "    imageAtomicAdd(again, ivec2(0), 1);\n"
    "}\n";

/* The second shader guards the workaround in image_slot (device/texel.cuh). */
static void compile_atomics(probe *t) {
    const char *on_buffer = "#version 450\n"
                            "layout(binding = 0) buffer Data { uvec4 data[]; };\n"
                            "layout(binding = 1, r32ui) uniform uimageBuffer bins;\n"
                            "layout(push_constant) uniform Params { uint choice; };\n"
                            "void main() {\n"
                            "    uvec4 v = data[gl_WorkGroupID.x];\n"
                            "    switch (choice) {\n"
                            "    case 0: v.x = imageAtomicAdd(bins, int(v.y), 1); break;\n"
                            "    case 1: v = imageLoad(bins, int(v.y));\n"
                            "    }\n"
                            "    data[0] = v;\n"
                            "}\n";
    if (!t->optimized) {
        probe_compile(t, &(probe_shader){"image atomics", .glsl = source, .ptx_has = "sured.b.add.2d"});
        probe_compile(
            t, &(probe_shader){"texel buffer atomics", .glsl = on_buffer, .ptx_has = "atom.global.add"});
    }
}

Test(shaders, image_atomics_nvrtc, .timeout = 120) {
    probe_without_device(compile_atomics);
}

static uint32_t texel_at(fixture *f, twq_image *image, uint32_t x, uint32_t y, uint32_t z) {
    uint32_t texel = 0;
    OK(twq_image_read(f->queue, &texel, (twq_region){image, .offset = {x, y, z}, .size = {1, 1, 1}},
                      sizeof texel));
    return texel;
}

/* Notes a value that an atomic returned, which no other may have. */
static void note_once(bool *seen, uint32_t value, uint32_t limit, const char *what) {
    cr_assert(value < limit && !seen[value], "%s returned %u", what, value);
    seen[value] = true;
}

DEVICE_TEST(image_atomics, stay_atomic_when_many_want_one_texel) {
    static uint32_t results[INVOCATIONS][4];
    twq_image *layered = NULL;
    twq_image *plain = NULL;
    OK(twq_image_create(f->device,
                        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = WIDTH, .height = HEIGHT,
                                 .layers = LAYERS),
                        &layered));
    OK(twq_image_create(
        f->device, TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 1, .height = 1), &plain));
    OK(twq_image_clear(f->queue, twq_level(layered, 0), NULL, 0));
    OK(twq_image_clear(f->queue, twq_level(plain, 0), NULL, 0));
    memset(results, 0xff, sizeof results);
    const twq_range ranges[4] = {twq_whole(make_buffer(f, results, sizeof results))};
    const twq_image_binding images[] = {{1, .image = layered}, {2, .image = plain}, {3, .image = plain}};
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source)),
                  twq_groups(INVOCATIONS / 64, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                           .images = images, .image_count = COUNT(images))));
    OK(twq_read(f->queue, results, ranges->buffer, 0, sizeof results));

    bool(*seen)[2 * INVOCATIONS] = calloc(COUNTERS + 2, sizeof *seen);
    for (uint32_t i = 0; i < INVOCATIONS; i++) {
        note_once(seen[i % COUNTERS], results[i][0], (INVOCATIONS + 2 - i % COUNTERS) / COUNTERS, "an add");
        note_once(seen[COUNTERS], results[i][1], INVOCATIONS + 1, "an exchange");
        note_once(seen[COUNTERS + 1], results[i][2], 2 * INVOCATIONS, "an add beside another");
    }
    for (uint32_t i = 0; i < COUNTERS; i++) {
        cr_expect_eq(texel_at(f, layered, i / 2, 0, i % 2), (INVOCATIONS + 2 - i) / COUNTERS);
    }
    note_once(seen[COUNTERS], texel_at(f, layered, 0, 1, 0), INVOCATIONS + 1, "the last exchange");
    cr_expect_eq(texel_at(f, layered, 0, 2, 0), INVOCATIONS / 256 * 3);
    cr_expect_eq(texel_at(f, layered, 0, 3, 0), INVOCATIONS - 1);
    cr_expect_eq(texel_at(f, plain, 0, 0, 0), 2 * INVOCATIONS);
    free(seen);
    twq_image_destroy(layered);
    twq_image_destroy(plain);
}
