#include "runtime/image/bindings.h"

twq_status images_bind(operation *work, const twq_kernel *kernel, const twq_launch_desc *desc,
                       const backend_image_binding **bound) {
    (void)work;
    (void)kernel;
    *bound = NULL;
    return desc->image_count ? FAIL(TWQ_ERROR_UNSUPPORTED, "the kernel takes no images") : TWQ_OK;
}
