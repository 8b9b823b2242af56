/* Tests of the Vulkan backend's encoder of tensor maps. The expected words are what cuTensorMapEncodeTiled
 * and cuTensorMapEncodeIm2col gave for the same tensors on an H200, with driver 580. */
#include "backends/vulkan/tensor_map.h"
#include "support/fixture.h"

static const struct {
    tensor_view view;
    uint32_t words[TENSOR_MAP_BYTES / sizeof(uint32_t)];
} recorded[] = {
    {{0x49b516f98060,
      TWQ_TYPE_U16,
      4,
      {87200, 15331, 144286080, 157},
      {0, 392955045104, 333049008, 160182000},
      {64, 94, 1, 2},
      128,
      {0}},
     {0x16f98060, 0x49b5, 0x460b0, 0xb7df224f, 0x13d9ecb, 0x98c2ef, 0, 0x5, 0x1549f, 0x3be2, 0x899a17f, 0x9c,
      0, 0x3f000000, 0x1005d, 0, 0x5e00, 0, 0x400}},
    {{0x4a18c7a84350, TWQ_TYPE_U64, 2, {42, 2}, {0, 1536}, {2, 67}, 0, {0}},
     {0xc7a84350, 0x4a18, 0x40210, 0x60, 0, 0, 0, 0, 0x29, 0x1, 0, 0, 0, 0x1000000, 0x42, 0, 0x430, 0, 0x10}},
    {{0x7f0109cf92e0,
      TWQ_TYPE_U16,
      4,
      {100, 17, 1, 3},
      {0, 224, 3808, 3808},
      {64},
      128,
      {192, {6, 7}, {-1, -1}, {4, 2}}},
     {0x9cf92e0, 0x7f01, 0x460b1, 0xe, 0xee, 0xee, 0, 0, 0x63, 0x10, 0, 0x2, 0, 0x3f0001a8, 0x204ffff, 0xbf,
      0x6000, 0, 0x400}},
    {{0x7f041b71efb0,
      TWQ_TYPE_U32,
      4,
      {89384, 887, 12778, 36916},
      {0, 357568, 317162816, 108605013760},
      {32},
      128,
      {243, {1, 1}, {-112, -3}, {58, 43}}},
     {0x1b71efb0, 0x7f04, 0x46131, 0x574c, 0x12e7854, 0x9495cff0, 0, 0x100, 0x15d27, 0x376, 0x31e9, 0x9033, 0,
      0x1f000000, 0x2b3afd90, 0xf2, 0x7980, 0, 0x400}},
};

Test(tensor_map, equals_the_cuda_drivers) {
    for (size_t i = 0; i < COUNT(recorded); i++) {
        unsigned char map[TENSOR_MAP_BYTES];
        memset(map, 0xff, sizeof map);
        OK(vulkan_tensor_map_encode(NULL, &recorded[i].view, map));
        cr_expect(memcmp(map, recorded[i].words, sizeof map) == 0, "tensor %zu", i);
    }
}
