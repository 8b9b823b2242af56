/* What the calls of twinq_cuda.h and twinq_vulkan.h have in common. */
#ifndef TWINQ_RUNTIME_INTEROP_INTEROP_H
#define TWINQ_RUNTIME_INTEROP_INTEROP_H

#include "runtime/device/device.h"

/* Returns from the calling function unless the device is usable and belongs to this backend. */
#define REQUIRE_BACKEND(device, which) TRY(interop_check_backend(__func__, device, which))

twq_status interop_check_backend(const char *call, twq_device *device, twq_backend which);

#endif
