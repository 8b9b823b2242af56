#include "model.h"

#include <stdlib.h>

uint8_t *random_block(uint64_t *random, size_t size) {
    uint8_t *block = malloc(size);
    cr_assert(block);
    random_bytes(random, block, size);
    return block;
}

static uint32_t side_at(uint32_t side, uint32_t level) {
    return side >> level ? side >> level : 1;
}

model model_adopt(fixture *f, twq_image *image, uint64_t *random) {
    twq_image_info info = {.struct_size = sizeof info};
    OK(twq_image_get_info(image, &info));
    model m = {.image = image,
               .format = info.format,
               .texel_bytes = twq_format_size(info.format),
               .levels = info.levels};
    for (uint32_t level = 0; level < m.levels; level++) {
        twq_size3 size = {side_at(info.width, level), side_at(info.height, level),
                          side_at(info.depth, level)};
        size.y = info.layers && !info.height ? info.layers : size.y;
        size.z = info.layers && info.height ? info.layers : size.z;
        twq_region whole = twq_level(image, level);
        cr_assert(whole.size.x == size.x && whole.size.y == size.y && whole.size.z == size.z);
        m.sizes[level] = size;
        m.texels[level] = random_block(random, box_bytes(&m, whole));
        OK(twq_image_write(f->queue, whole, m.texels[level], box_bytes(&m, whole)));
    }
    return m;
}

model model_open(fixture *f, twq_image_desc desc, uint64_t *random) {
    desc.struct_size = sizeof desc;
    twq_image *image = NULL;
    OK(twq_image_create(f->device, &desc, &image));
    return model_adopt(f, image, random);
}

void model_close(model *m) {
    twq_image_destroy(m->image);
    for (uint32_t level = 0; level < m->levels; level++) {
        free(m->texels[level]);
    }
}

size_t box_bytes(const model *m, twq_region region) {
    return m->texel_bytes * region.size.x * region.size.y * region.size.z;
}

static void random_span(uint64_t *random, uint32_t whole, uint32_t *offset, uint32_t *size) {
    *offset = (uint32_t)random_below(random, whole / 2 + 1);
    *size = 1 + (uint32_t)random_below(random, whole - *offset);
}

twq_region model_random_region(const model *m, uint64_t *random) {
    twq_region region = {.image = m->image, .level = (uint32_t)random_below(random, m->levels)};
    twq_size3 whole = m->sizes[region.level];
    random_span(random, whole.x, &region.offset.x, &region.size.x);
    random_span(random, whole.y, &region.offset.y, &region.size.y);
    random_span(random, whole.z, &region.offset.z, &region.size.z);
    return region;
}

/* The rows of a region are numbered on through its slices. */
static uint8_t *row_of(const model *m, twq_region region, size_t row) {
    twq_size3 whole = m->sizes[region.level];
    size_t y = region.offset.y + row % region.size.y;
    size_t z = region.offset.z + row / region.size.y;
    return m->texels[region.level] + ((z * whole.y + y) * whole.x + region.offset.x) * m->texel_bytes;
}

void model_store(model *m, twq_region region, const uint8_t *rows, size_t row_bytes) {
    size_t tight = region.size.x * m->texel_bytes;
    for (size_t row = 0; row < (size_t)region.size.y * region.size.z; row++) {
        memcpy(row_of(m, region, row), rows + row * (row_bytes ? row_bytes : tight), tight);
    }
}

void model_load(const model *m, twq_region region, uint8_t *rows, size_t row_bytes) {
    size_t tight = region.size.x * m->texel_bytes;
    for (size_t row = 0; row < (size_t)region.size.y * region.size.z; row++) {
        memcpy(rows + row * (row_bytes ? row_bytes : tight), row_of(m, region, row), tight);
    }
}

void model_clear(model *m, twq_region region, const uint8_t *texel) {
    for (size_t row = 0; row < (size_t)region.size.y * region.size.z; row++) {
        uint8_t *first = row_of(m, region, row);
        for (size_t x = 0; x < region.size.x; x++) {
            memcpy(first + x * m->texel_bytes, texel, m->texel_bytes);
        }
    }
}

void model_check(fixture *f, const model *m, const char *after) {
    for (uint32_t level = 0; level < m->levels; level++) {
        twq_region whole = twq_level(m->image, level);
        size_t size = box_bytes(m, whole);
        uint8_t *got = malloc(size + 1);
        cr_assert(got);
        memset(got, 0xa5, size + 1);
        OK(twq_image_read(f->queue, got, whole, size));
        cr_assert(memcmp(got, m->texels[level], size) == 0 && got[size] == 0xa5,
                  "level %u (%u x %u x %u %s) is wrong after %s", level, whole.size.x, whole.size.y,
                  whole.size.z, twq_format_name(m->format), after);
        free(got);
    }
}
