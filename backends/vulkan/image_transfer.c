#include "backends/vulkan/image_transfer.h"

twq_status vulkan_record_image_transfer(vulkan_recording *recording, const step *work) {
    (void)recording;
    (void)work;
    return FAIL(TWQ_ERROR_UNSUPPORTED, "the device has no images");
}
