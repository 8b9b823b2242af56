/* The commands that move an image's texels, against a model on the host. */
#include <stdlib.h>

#include "model.h"

enum { GUARD_BYTES = 64, LARGEST_TEXEL = 16 };

/* Where a copy's rows lie in a buffer. */
typedef struct row_layout {
    size_t offset;
    size_t gap;
} row_layout;

/* A queue that takes the commands: the fixture's own, or a recorder whose graph `run` replays. */
typedef struct target {
    twq_queue *queue;
    twq_graph *graph;
} target;

static target begin(fixture *f, bool records) {
    target to = {f->queue, NULL};
    if (records) {
        OK(twq_graph_create(f->device, NULL, &to.graph, &to.queue));
    }
    return to;
}

static void run(fixture *f, target to) {
    if (to.graph) {
        OK(twq_graph_seal(to.graph));
        OK(twq_replay(f->queue, to.graph));
        twq_graph_destroy(to.graph);
    }
}

static void write_box(target to, model *m, twq_region region, uint64_t *random) {
    size_t size = box_bytes(m, region);
    uint8_t *data = random_block(random, size);
    OK(twq_image_write(to.queue, region, data, size));
    model_store(m, region, data, 0);
    memset(data, 0, size); /* the command must have taken its copy */
    free(data);
}

static void clear_box(target to, model *m, twq_region region, bool to_zero, uint64_t *random) {
    uint8_t texel[LARGEST_TEXEL] = {0};
    random_bytes(random, texel, to_zero ? 0 : sizeof texel);
    OK(twq_image_clear(to.queue, region, to_zero ? NULL : texel, to_zero ? 0 : m->texel_bytes));
    model_clear(m, region, texel);
}

/* Copies rows of a buffer to one box, and then another box over the same buffer. */
static void copy_through_buffer(fixture *f, bool records, model *m, const twq_region boxes[2],
                                row_layout rows, uint64_t *random) {
    size_t row_bytes[2];
    size_t spans[2];
    for (int i = 0; i < 2; i++) {
        row_bytes[i] = rows.gap ? boxes[i].size.x * m->texel_bytes + rows.gap : 0;
        spans[i] = box_bytes(m, boxes[i]) + ((size_t)boxes[i].size.y * boxes[i].size.z - 1) * rows.gap;
    }
    size_t size = rows.offset + (spans[0] > spans[1] ? spans[0] : spans[1]) + GUARD_BYTES;
    uint8_t *wanted = random_block(random, size);
    uint8_t *got = random_block(random, size);
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    OK(twq_write(f->queue, buffer, 0, wanted, size));
    target to = begin(f, records);
    OK(twq_copy_to_image(to.queue, boxes[0], twq_part(buffer, rows.offset, spans[0]), row_bytes[0]));
    OK(twq_copy_from_image(to.queue, twq_part(buffer, rows.offset, size - rows.offset), boxes[1],
                           row_bytes[1]));
    run(f, to);
    model_store(m, boxes[0], wanted + rows.offset, row_bytes[0]);
    model_load(m, boxes[1], wanted + rows.offset, row_bytes[1]);
    OK(twq_read(f->queue, got, buffer, 0, size));
    cr_assert(memcmp(got, wanted, size) == 0, "%s at offset %zu with gaps of %zu", twq_format_name(m->format),
              rows.offset, rows.gap);
    twq_buffer_destroy(buffer);
    free(wanted);
    free(got);
}

static void copy_box(target to, model *into, twq_region destination, const model *from, twq_region source) {
    uint8_t *texels = malloc(box_bytes(from, source));
    cr_assert(texels);
    OK(twq_image_copy(to.queue, destination, source));
    model_load(from, source, texels, 0);
    model_store(into, destination, texels, 0);
    free(texels);
}

static void read_box(fixture *f, const model *m, twq_region region, uint64_t *random) {
    size_t size = box_bytes(m, region);
    uint8_t *got = random_block(random, size);
    uint8_t *wanted = random_block(random, size);
    OK(twq_image_read(f->queue, got, region, size));
    model_load(m, region, wanted, 0);
    cr_assert(memcmp(got, wanted, size) == 0, "a box of %s was read wrongly", twq_format_name(m->format));
    free(got);
    free(wanted);
}

/* The commands' boxes overlap at random, so in a graph this also tests their order. */
static void try_commands(fixture *f, twq_image_desc desc, bool records, uint64_t *random) {
    model m = model_open(f, desc, random);
    model other = model_open(f, desc, random);
    target to = begin(f, records);
    clear_box(to, &m, model_random_region(&m, random), false, random);
    write_box(to, &m, model_random_region(&m, random), random);
    twq_region source = model_random_region(&m, random);
    copy_box(to, &other, (twq_region){other.image, source.level, {0}, source.size, 0}, &m, source);
    clear_box(to, &m, model_random_region(&m, random), true, random);
    run(f, to);
    model_check(f, &other, "a copy between images");
    const row_layout layouts[] = {{0, 0}, {m.texel_bytes, 3 * m.texel_bytes}, {1, 0}, {0, 1}};
    for (size_t i = 0; i < COUNT(layouts); i++) {
        twq_region boxes[] = {model_random_region(&m, random), model_random_region(&m, random)};
        copy_through_buffer(f, records, &m, boxes, layouts[i], random);
    }
    read_box(f, &m, model_random_region(&m, random), random);
    model_check(f, &m, records ? "a graph's commands" : "a queue's commands");
    model_close(&m);
    model_close(&other);
}

static const twq_image_desc shapes[] = {
    {.width = 37, .levels = 3},
    {.width = 21, .layers = 5, .levels = 2},
    {.width = 19, .height = 13},
    {.width = 33, .height = 6, .levels = 6},
    {.width = 9, .height = 7, .layers = 3, .levels = 2},
    {.width = 11, .height = 5, .depth = 6, .levels = 3},
    {.width = 1, .height = 1, .layers = 1},
};

/* Random bytes include NaNs, denormals and the lowest snorm value, which must all pass unchanged. */
static void try_formats_and_shapes(fixture *f, uint64_t *random) {
    size_t tried = 0;
    for (twq_format format = 1; twq_format_name(format); format++) {
        twq_format_info info = {.struct_size = sizeof info};
        OK(twq_device_get_format(f->device, format, &info));
        cr_assert_eq(info.channels * twq_type_size(info.stored_type), twq_format_size(format));
        twq_image_desc desc = shapes[format % COUNT(shapes)];
        desc.struct_size = sizeof desc;
        desc.format = format;
        if (info.uses & (TWQ_FORMAT_CAN_SAMPLE | TWQ_FORMAT_CAN_STORE)) {
            try_commands(f, desc, tried++ % 2, random);
        } else {
            twq_image *image = NULL;
            FAILS(twq_image_create(f->device, &desc, &image), TWQ_ERROR_UNSUPPORTED, twq_format_name(format));
        }
    }
    cr_assert_geq(tried, 30, "Vulkan requires about this many of the formats");
    for (size_t i = 0; i < 2 * COUNT(shapes); i++) {
        twq_image_desc desc = shapes[i / 2];
        desc.format = i % 2 ? TWQ_FORMAT_RGBA32F : TWQ_FORMAT_R8;
        try_commands(f, desc, i / 2 % 2, random);
    }
}

/* These take several blocks of staging memory, and more scratch memory than a command may have. */
static void try_large(fixture *f, twq_image_desc desc, bool records, uint64_t *random) {
    model m = model_open(f, desc, random);
    model other = model_open(f, desc, random);
    twq_region inner = twq_level(m.image, 0);
    inner.offset.x = 1;
    inner.size.x -= 2;
    target to = begin(f, records);
    write_box(to, &m, inner, random);
    copy_box(to, &other, (twq_region){.image = other.image, .size = inner.size}, &m, inner);
    clear_box(to, &m, inner, false, random);
    run(f, to);
    model_check(f, &m, "a large clear");
    inner.image = other.image;
    twq_region strip = inner;
    strip.size.x = 1;
    copy_through_buffer(f, records, &other, (twq_region[]){strip, inner}, (row_layout){3, 0}, random);
    copy_through_buffer(f, records, &other, (twq_region[]){inner, strip}, (row_layout){3, 0}, random);
    model_check(f, &other, "large copies");
    model_close(&m);
    model_close(&other);
}

/* A backend may copy large boxes in another way than small ones, with a case for each size of texel. */
static void try_medium(fixture *f, uint64_t *random) {
    static const twq_image_desc descs[] = {
        {.format = TWQ_FORMAT_R8_SNORM, .width = 1203, .height = 1001, .levels = 2},
        {.format = TWQ_FORMAT_R16F, .width = 301, .height = 203, .layers = 9, .levels = 2},
        {.format = TWQ_FORMAT_RGBA16F, .width = 75, .height = 67, .depth = 35, .levels = 2},
    };
    for (size_t i = 0; i < COUNT(descs); i++) {
        model m = model_open(f, descs[i], random);
        twq_region inner = twq_level(m.image, 0);
        inner.offset = (twq_size3){3, 2, inner.size.z > 1};
        inner.size = (twq_size3){inner.size.x - 4, inner.size.y - 5, inner.size.z - inner.offset.z};
        row_layout rows = {m.texel_bytes, 3 * m.texel_bytes};
        copy_through_buffer(f, i % 2, &m, (twq_region[]){inner, twq_level(m.image, 1)}, rows, random);
        copy_through_buffer(f, i % 2, &m, (twq_region[]){twq_level(m.image, 1), inner}, rows, random);
        model_check(f, &m, "medium copies");
        model_close(&m);
    }
}

DEVICE_TEST(image_commands, move_exact_bits) {
    uint64_t random = 1;
    try_formats_and_shapes(f, &random);
    try_medium(f, &random);
    try_large(f, (twq_image_desc){.format = TWQ_FORMAT_RGBA32UI, .width = 1101, .height = 1001}, false,
              &random);
    try_large(f, (twq_image_desc){.format = TWQ_FORMAT_RG16F, .width = 251, .height = 131, .depth = 137},
              true, &random);
    twq_queue_info info = {.struct_size = sizeof info};
    OK(twq_queue_get_info(f->queue, &info));
    cr_assert_leq(info.scratch_bytes, 16 << 20);
}
