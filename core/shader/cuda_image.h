/* Which GPUs can run a piece of CUDA code. The rules are the driver's:
 *
 * - A cubin runs on GPUs of its own major version, from its minor version up.
 * - A Tegra GPU, such as a Jetson's, takes only its own cubin, and no other GPU takes that one.
 * - PTX runs on its own architecture and every later one, once the driver has compiled it.
 *
 * An architecture is a compute capability, such as 90 for sm_90. */
#ifndef TWINQ_SHADER_CUDA_IMAGE_H
#define TWINQ_SHADER_CUDA_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

/* What a cubin or a piece of PTX was compiled for. */
typedef struct cuda_image {
    uint32_t architecture;
    bool is_ptx;
} cuda_image;

/* Returns 0 if the GPU cannot run the image. Among those that it can, the driver takes the one of the highest
 * rank: the newest cubin, or else the newest PTX. */
uint64_t cuda_image_rank(cuda_image image, uint32_t gpu_architecture);

/* The images that this build has of its own kernels, followed by one whose architecture is 0. */
const cuda_image *cuda_built_images(void);

/* The one of those that the GPU runs. Its architecture is 0 if there is none. */
cuda_image cuda_built_image_for(uint32_t gpu_architecture);

#endif
