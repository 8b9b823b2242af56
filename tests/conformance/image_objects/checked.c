/* What a checked device reports of images. */
#include "conformance/debug/listener.h"
#include "support/waits.h"

enum { SIDE = 8, LEVEL_BYTES = SIDE * SIDE * 4 };

static twq_image *create(listener *l, const char *label) {
    twq_image *image = NULL;
    OK(twq_image_create(l->f.device,
                        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = SIDE, .height = SIDE,
                                 .levels = 3, .label = label),
                        &image));
    return image;
}

static void clear(twq_queue *queue, twq_region region) {
    OK(twq_image_clear(queue, region, NULL, 0));
}

static twq_region columns(twq_image *image, uint32_t first, uint32_t count) {
    return (twq_region){.image = image, .offset.x = first, .size = {count, SIDE, 1}};
}

/* The validation layer sees some of the same hazards, and cannot tell boxes within a level apart. */
static void expect(listener *l, twq_queue *second, const char *what, const char *pattern) {
    OK(twq_queue_finish(second));
    expect_reports(l, what, pattern);
    take_messages(&l->prints);
}

static void check_conflicts(listener *l, twq_queue *second) {
    twq_queue *first = l->f.queue;
    twq_image *image = create(l, "frame");
    clear(first, twq_level(image, 1));
    clear(second, twq_level(image, 1));
    expect(l, second, "two clears, of which one is the first use",
           "clear \"image clear\" on queue \"second\" writes level 1 of image \"frame\", which clear \"image "
           "clear\" on queue \"first\" writes, with no event between the two queues\n");
    clear(first, twq_level(image, 1));
    clear(second, twq_level(image, 2));
    clear(first, columns(image, 0, 4));
    clear(second, columns(image, 4, 4));
    expect(l, second, "other levels, and boxes side by side", "");
    clear(first, columns(image, 0, 5));
    OK(twq_copy_from_image(second, twq_whole(make_buffer(&l->f, NULL, LEVEL_BYTES)), columns(image, 4, 4),
                           0));
    expect(l, second, "boxes that overlap",
           "* \"copy from image\" * reads level 0 of image \"frame\", which *\n");
    clear(first, twq_level(image, 0));
    follow_queue(second, first);
    clear(second, twq_level(image, 0));
    expect(l, second, "an event", "");
    twq_image_destroy(image);
}

static void pass_on(listener *l, twq_kernel *kernel, twq_image *to, twq_image *from, uint32_t level) {
    const twq_image_binding images[] = {{.slot = 0, .image = to}, {.slot = 1, .image = from, .level = level}};
    OK(twq_launch(l->f.queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .images = images, .image_count = COUNT(images), .label = "run")));
}

static void check_unwritten(listener *l) {
    twq_kernel *kernel =
        make_shader(l, "layout(binding = 0, r32ui) uniform writeonly uimage2D to;"
                       "layout(binding = 1) uniform usampler2D from;"
                       "void main() { imageStore(to, ivec2(0), texelFetch(from, ivec2(0), 0)); }");
    twq_image *input = create(l, "input");
    twq_image *output = create(l, "output");
    twq_buffer *buffer = make_buffer(&l->f, NULL, LEVEL_BYTES);
    pass_on(l, kernel, output, input, 0);
    expect_reports(l, "a new image",
                   "launch \"run\" reads levels 0 to 2 of image \"input\", which nothing has written\n");
    OK(twq_copy_to_image(l->f.queue, twq_level(input, 2), twq_whole(buffer), 0));
    pass_on(l, kernel, output, input, 2);
    expect_reports(l, "a copy of nothing",
                   "launch \"run\" reads level 2 of image \"input\", which nothing *\n");
    pass_on(l, kernel, input, output, 0);
    pass_on(l, kernel, output, input, 0);
    expect_reports(l, "what a shader wrote", "");

    twq_kernel *reader =
        make_shader(l, "layout(binding = 0) buffer B { uint x[]; }; void main() { x[1] = x[0]; }");
    OK(twq_copy_from_image(l->f.queue, twq_whole(buffer), twq_level(input, 1), 0));
    LAUNCH(l->f.queue, reader, 1, twq_whole(buffer));
    expect_reports(l, "a buffer copied from nothing", "*nothing has written*\n");
    OK(twq_copy_from_image(l->f.queue, twq_whole(buffer), twq_level(input, 0), 0));
    LAUNCH(l->f.queue, reader, 1, twq_whole(buffer));
    expect_reports(l, "a buffer copied from a written level", "");
    twq_image_destroy(input);
    twq_image_destroy(output);
}

/* Its first line is line 2 of the file. */
static const char texel_accesses[] =
    "layout(push_constant) uniform P { ivec3 at; int which; };\n"
    "layout(binding = 0, r32ui) uniform uimage2D counts;\n"
    "layout(binding = 1, r8ui) uniform uimage2DArray marks[2];\n"
    "layout(binding = 2, rgba32ui) uniform uimageBuffer wide;\n"
    "void main() {\n"
    "    if (which == 0) { imageAtomicAdd(counts, at.xy, 1u); }\n"
    "    if (which == 1) { imageAtomicExchange(counts, at.xy, 1u); }\n"
    "    if (which == 2) { imageStore(marks[1], at, uvec4(1)); }\n"
    "    if (which == 3) { imageStore(wide, 0, imageLoad(marks[1], at)); }\n"
    "    if (which == 4) { imageStore(marks[0], at, imageLoad(wide, at.x)); }\n"
    "}\n";

static void check_single_texels(listener *l) {
    static const struct {
        int32_t params[4];
        const char *reports;
    } cases[] = {
        {{3, 7, 0, 0}, ""}, /* the clear covers this column */
        {{4, 7, 0, 0}, "s.comp:7: atomic update of texel (4,7) of counts, which nothing has written, by *\n"},
        {{5, 7, 0, 1}, ""},
        {{5, 7, 0, 0}, ""},
        {{2, 1, 1, 2}, ""},
        {{2, 1, 1, 3}, ""},
        {{1, 1, 1, 3}, "s.comp:10: read of texel (1,1,1) of marks[1], which nothing has written, by *\n"},
        {{2, 1, 0, 3}, "s.comp:10: read of texel (2,1,0) *\n"},
        {{0, 0, 0, 4}, ""},
        {{1, 0, 0, 4}, "s.comp:11: read of texel (1) of wide, which nothing has written, by *\n"},
    };
    twq_image *counts = create(l, "counts");
    twq_image *marks = NULL;
    OK(twq_image_create(l->f.device,
                        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R8UI, .width = 7, .height = 5,
                                 .layers = 2, .levels = 2),
                        &marks));
    const twq_image_binding images[] = {
        {.slot = 0, .image = counts}, {.slot = 1, .image = marks}, {.slot = 2, .image = marks, .level = 1}};
    const twq_range ranges[] = {[3] = twq_whole(make_buffer(&l->f, NULL, 32))};
    twq_kernel *kernel = make_shader(l, texel_accesses);
    clear(l->f.queue, columns(counts, 0, 4));
    for (size_t i = 0; i < COUNT(cases); i++) {
        char label[16];
        snprintf(label, sizeof label, "case %zu", i);
        OK(twq_launch(l->f.queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .label = label, .images = images,
                               .image_count = COUNT(images), .params = cases[i].params,
                               .params_size = sizeof cases[i].params, .bindings = ranges,
                               .binding_count = COUNT(ranges))));
        expect_reports(l, label, cases[i].reports);
    }
    twq_image_destroy(counts);
    twq_image_destroy(marks);
}

LISTENER_TEST(image_checked, conflicts_and_unwritten_texels, TWQ_DEVICE_CHECKED) {
    twq_queue *second = NULL;
    OK(twq_queue_create(l->f.device, TWQ_DESC(twq_queue_desc, .label = "second"), &second));
    check_conflicts(l, second);
    twq_queue_destroy(second);
    check_unwritten(l);
    if (l->f.info.features & TWQ_FEATURE_ADDRESSES) {
        check_single_texels(l);
    }
}
