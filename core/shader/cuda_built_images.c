/* The build defines TWINQ_BUILT_IMAGES for this file alone, with a comma after each image. */
#include "shader/cuda_image.h"

const cuda_image *cuda_built_images(void) {
    static const cuda_image images[] = {TWINQ_BUILT_IMAGES{0, false}};
    return images;
}
