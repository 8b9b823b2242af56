/* Encoding tensor maps, the descriptors that tell TMA how a tensor lies in memory. */
#include <string.h>

#include "backends/cuda/objects.h"

_Static_assert(sizeof(CUtensorMap) == TENSOR_MAP_BYTES, "kernels reserve TENSOR_MAP_BYTES for a tensor map");

/* TMA's loads and stores only move bits, so an unsigned type of the same size serves for any element type. */
static CUtensorMapDataType data_type(twq_type type) {
    static const CUtensorMapDataType by_size[] = {
        [1] = CU_TENSOR_MAP_DATA_TYPE_UINT8,
        [2] = CU_TENSOR_MAP_DATA_TYPE_UINT16,
        [4] = CU_TENSOR_MAP_DATA_TYPE_UINT32,
        [8] = CU_TENSOR_MAP_DATA_TYPE_UINT64,
    };
    return by_size[twq_type_size(type)];
}

static CUtensorMapSwizzle swizzle(uint32_t span_bytes) {
    static const CUtensorMapSwizzle by_span[] = {
        [0] = CU_TENSOR_MAP_SWIZZLE_NONE,
        [1] = CU_TENSOR_MAP_SWIZZLE_32B,
        [2] = CU_TENSOR_MAP_SWIZZLE_64B,
        [4] = CU_TENSOR_MAP_SWIZZLE_128B,
    };
    return by_span[span_bytes / 32];
}

static twq_status encode_tiled(backend_device *device, const tensor_view *view, CUtensorMap *map) {
    static const cuuint32_t element_strides[TENSOR_MAX_RANK] = {1, 1, 1, 1, 1};
    void *address = (void *)(uintptr_t)view->address;
    return CUDA(device, cuTensorMapEncodeTiled, map, data_type(view->type), view->rank, address, view->sizes,
                view->strides + 1, view->box, element_strides, CU_TENSOR_MAP_INTERLEAVE_NONE,
                swizzle(view->swizzle_bytes), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

static twq_status encode_im2col(backend_device *device, const tensor_view *view, CUtensorMap *map) {
    const tensor_im2col *walk = &view->im2col;
    const int first[] = {walk->first[0], walk->first[1]};
    const int last[] = {walk->last[0], walk->last[1]};
    const cuuint32_t element_strides[] = {1, walk->strides[0], walk->strides[1], 1};
    void *address = (void *)(uintptr_t)view->address;
    return CUDA(device, cuTensorMapEncodeIm2col, map, data_type(view->type), view->rank, address, view->sizes,
                view->strides + 1, first, last, view->box[0], walk->pixels, element_strides,
                CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle(view->swizzle_bytes),
                CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

twq_status cuda_tensor_map_encode(backend_device *device, const tensor_view *view, void *map) {
    CUtensorMap encoded;
    TRY(view->im2col.pixels ? encode_im2col(device, view, &encoded) : encode_tiled(device, view, &encoded));
    memcpy(map, &encoded, sizeof encoded);
    return TWQ_OK;
}
