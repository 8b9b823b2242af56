/* An image together with a copy of its texels on the host, which a test changes as a command should. */
#ifndef TWINQ_TESTS_IMAGE_MODEL_H
#define TWINQ_TESTS_IMAGE_MODEL_H

#include "support/fixture.h"

enum { MODEL_LEVELS = 16 };

typedef struct model {
    twq_image *image;
    twq_format format;
    size_t texel_bytes;
    uint32_t levels;
    twq_size3 sizes[MODEL_LEVELS]; /* with the layers as the last dimension */
    uint8_t *texels[MODEL_LEVELS];
} model;

/* Creates an image, and writes random bytes to all of it. The desc needs no struct_size. */
model model_open(fixture *f, twq_image_desc desc, uint64_t *random);

/* The same for an image that exists, which the model takes over. */
model model_adopt(fixture *f, twq_image *image, uint64_t *random);
void model_close(model *m);

size_t box_bytes(const model *m, twq_region region);

/* A random box within a random level. */
twq_region model_random_region(const model *m, uint64_t *random);

/* These copy between the host's texels and rows that are `row_bytes` apart. 0 stands for no gaps. */
void model_store(model *m, twq_region region, const uint8_t *rows, size_t row_bytes);
void model_load(const model *m, twq_region region, uint8_t *rows, size_t row_bytes);

void model_clear(model *m, twq_region region, const uint8_t *texel);

/* Reads every level, and fails the test unless it equals the host's copy. */
void model_check(fixture *f, const model *m, const char *after);

/* Returns `size` random bytes, which the caller frees. */
uint8_t *random_block(uint64_t *random, size_t size);

#endif
