#include "shader/cuda_image.h"

/* Thor is sm_101 to CUDA 12, and sm_110 to later versions. */
static bool is_tegra(uint32_t architecture) {
    return architecture == 87 || architecture == 88 || architecture == 101 || architecture == 110;
}

static bool runs_cubin(uint32_t gpu, uint32_t cubin) {
    if (is_tegra(gpu) || is_tegra(cubin)) {
        return cubin == gpu;
    }
    return cubin <= gpu && cubin / 10 == gpu / 10;
}

uint64_t cuda_image_rank(cuda_image image, uint32_t gpu_architecture) {
    if (image.is_ptx) {
        return image.architecture <= gpu_architecture ? image.architecture : 0;
    }
    const uint64_t above_all_ptx = UINT64_C(1) << 32;
    return runs_cubin(gpu_architecture, image.architecture) ? above_all_ptx + image.architecture : 0;
}

cuda_image cuda_built_image_for(uint32_t gpu_architecture) {
    cuda_image best = {0};
    uint64_t best_rank = 0;
    for (const cuda_image *image = cuda_built_images(); image->architecture != 0; image++) {
        uint64_t rank = cuda_image_rank(*image, gpu_architecture);
        if (rank > best_rank) {
            best = *image;
            best_rank = rank;
        }
    }
    return best;
}
