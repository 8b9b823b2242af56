/* CUDA's own encoder needs a CUDA context, and Vulkan has none. The layout is not published. It was found by
 * comparing that encoder's results for 3,000 random tensors, and the self-check loads through a map before
 * any GEMM does. A map has 32 words, of which these are not zero:
 *
 *     0, 1      the address
 *     2         rank - 1 from bit 4, the type from 7, the swizzle from 13, the L2 promotion from 17
 *     3 to 6    the low 32 bits of each stride from dimension 1 on, in units of 16 bytes
 *     7         the next 4 bits of each
 *     8 to 12   each size - 1
 *     13, 14    each side of the box - 1, a byte each, from the last byte of word 13 on
 *     16        the bytes of a box
 *     18        the alignment of a box in shared memory
 *
 * In im2col mode, which was found in the same way, only the first side of the box is given, and also:
 *
 *     2         bit 0 is set
 *     13        each dimension's stride - 1, in 3 bits each
 *     14        the first x and y of the rectangle, and then the last, a signed byte each
 *     15        the pixels - 1 */
#include "backends/vulkan/tensor_map.h"

#include <string.h>

enum {
    WORD_FORMAT = 2,
    WORD_STRIDES = 3,
    WORD_HIGH_STRIDES = 7,
    WORD_SIZES = 8,
    WORD_STEPS = 13,
    WORD_RECTANGLE = 14,
    WORD_PIXELS = 15,
    WORD_BOX_BYTES = 16,
    WORD_ALIGNMENT = 18
};
enum { BOX_FIRST_BYTE = 55, IM2COL_BIT = 1, STEP_BITS = 3 };
enum { RANK_SHIFT = 4, TYPE_SHIFT = 7, SWIZZLE_SHIFT = 13, PROMOTION_SHIFT = 17, PROMOTE_128_BYTES = 2 };
enum { STRIDE_UNIT_BYTES = 16, HIGH_STRIDE_BITS = 4, SWIZZLE_ROWS = 8, LEAST_SWIZZLE_BYTES = 32 };

/* TMA's loads only move bits, so an unsigned type of the same size serves for any element type. */
static const uint32_t types_by_size[] = {[1] = 0, [2] = 1, [4] = 2, [8] = 4};
static const uint32_t swizzles_by_span[] = {[0] = 0, [1] = 1, [2] = 2, [4] = 3};

static void encode_box(const tensor_view *view, uint32_t sides, uint32_t *words) {
    for (uint32_t axis = 0; axis < sides; axis++) {
        words[WORD_BOX_BYTES] *= view->box[axis];
        ((uint8_t *)words)[BOX_FIRST_BYTE + axis] = (uint8_t)(view->box[axis] - 1);
    }
}

static void encode_im2col(const tensor_im2col *walk, uint32_t *words) {
    const int8_t rectangle[] = {walk->first[0], walk->first[1], walk->last[0], walk->last[1]};
    words[WORD_FORMAT] |= IM2COL_BIT;
    words[WORD_STEPS] |= (walk->strides[0] - 1U) << STEP_BITS | (walk->strides[1] - 1U) << 2 * STEP_BITS;
    memcpy(&words[WORD_RECTANGLE], rectangle, sizeof rectangle);
    words[WORD_PIXELS] = walk->pixels - 1U;
    words[WORD_BOX_BYTES] *= walk->pixels;
}

twq_status vulkan_tensor_map_encode(backend_device *device, const tensor_view *view, void *map) {
    (void)device;
    uint32_t element_bytes = (uint32_t)twq_type_size(view->type);
    uint32_t words[TENSOR_MAP_BYTES / sizeof(uint32_t)] = {(uint32_t)view->address,
                                                           (uint32_t)(view->address >> 32)};
    words[WORD_FORMAT] = (view->rank - 1) << RANK_SHIFT | types_by_size[element_bytes] << TYPE_SHIFT |
                         swizzles_by_span[view->swizzle_bytes / LEAST_SWIZZLE_BYTES] << SWIZZLE_SHIFT |
                         PROMOTE_128_BYTES << PROMOTION_SHIFT;
    words[WORD_BOX_BYTES] = element_bytes;
    words[WORD_ALIGNMENT] = view->swizzle_bytes ? view->swizzle_bytes * SWIZZLE_ROWS : STRIDE_UNIT_BYTES;
    for (uint32_t axis = 0; axis < view->rank; axis++) {
        words[WORD_SIZES + axis] = (uint32_t)(view->sizes[axis] - 1);
    }
    encode_box(view, view->im2col.pixels ? 1 : view->rank, words);
    if (view->im2col.pixels) {
        encode_im2col(&view->im2col, words);
    }
    for (uint32_t index = 0; index + 1 < view->rank; index++) {
        uint64_t units = view->strides[index + 1] / STRIDE_UNIT_BYTES;
        words[WORD_STRIDES + index] = (uint32_t)units;
        words[WORD_HIGH_STRIDES] |= (uint32_t)(units >> 32) << (index * HIGH_STRIDE_BITS);
    }
    memcpy(map, words, sizeof words);
    return TWQ_OK;
}
