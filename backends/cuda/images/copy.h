/* What copy.cu and the code that launches it agree on. */
#ifndef TWINQ_CUDA_IMAGES_COPY_H
#define TWINQ_CUDA_IMAGES_COPY_H

#include <stdint.h>

enum { IMAGE_COPY_THREADS = 256, IMAGE_COPY_TILE_WIDTH = 64, IMAGE_COPY_TILE_HEIGHT = 16 };

/* The box and the buffer's rows are as in image_transfer (core/backend_images.h). */
typedef struct image_copy_params {
    uint64_t surface;
    uint64_t address;
    uint64_t row_bytes;
    uint32_t offset[3];
    uint32_t size[3];
    uint32_t dimensions; /* without the layers */
    uint32_t layered;
    uint32_t texel_bytes;
    uint32_t widened; /* a texel has 2 bytes in the buffer, and 4 in the surface */
    uint32_t to_image;
} image_copy_params;

#endif
