/* The build defines TWINQ_CUDA_ARCHITECTURES for this file alone. */
#include "cuda/common/cubin.h"

const uint32_t *cubin_built_architectures(void) {
    static const uint32_t architectures[] = {TWINQ_CUDA_ARCHITECTURES, 0};
    return architectures;
}
