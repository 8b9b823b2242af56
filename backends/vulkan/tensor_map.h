/* Encoding Hopper's tensor maps, the descriptors that tell TMA how a tensor lies in memory, for imported
 * cubins. */
#ifndef TWINQ_VULKAN_TENSOR_MAP_H
#define TWINQ_VULKAN_TENSOR_MAP_H

#include "backend.h"

/* The device is not used. */
twq_status vulkan_tensor_map_encode(backend_device *device, const tensor_view *view, void *map);

#endif
