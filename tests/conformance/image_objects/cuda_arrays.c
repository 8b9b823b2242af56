/* Tests images beside a program's own CUDA arrays, and what else is particular to images on CUDA. */
#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <twinq_cuda.h>

#include "support/overlays.h"

#define RUNTIME(call) cr_assert_eq(call, cudaSuccess)

enum { SIDE = 16, ROW_BYTES = SIDE * 4, IMAGE_BYTES = SIDE * ROW_BYTES };

/* An array of uchar4, as most CUDA programs make them. */
static const struct cudaChannelFormatDesc bytes_4 = {8, 8, 8, 8, cudaChannelFormatKindUnsigned};

/* Stores one minus the source, and a quarter of a step, which rounding must take away again. */
static const char invert_source[] =
    "#version 450\n"
    "layout(local_size_x = 16, local_size_y = 16) in;\n"
    "layout(binding = 0) uniform sampler2D source;\n"
    "layout(binding = 1, rgba8) writeonly uniform image2D result;\n"
    "void main() {\n"
    "    ivec2 at = ivec2(gl_GlobalInvocationID.xy);\n"
    "    imageStore(result, at, 1 - 0.25 / 255 - textureLod(source, (at + 0.5) / 16, 0));\n"
    "}\n";

static twq_status invert(fixture *f, twq_kernel *kernel, twq_image *to, twq_image *from,
                         uint32_t from_level) {
    const twq_image_binding images[] = {{0, .image = from, .level = from_level}, {1, .image = to}};
    return twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .images = images, .image_count = COUNT(images)));
}

static void expect_inverted(const uint8_t *got, const uint8_t *source) {
    for (size_t i = 0; i < IMAGE_BYTES; i++) {
        cr_assert_eq(got[i], 255 - source[i], "byte %zu is %u, from %u", i, got[i], source[i]);
    }
}

#define RGBA8(...) TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA8, __VA_ARGS__)

static void check_refusals(fixture *f, cudaArray_t array, cudaMipmappedArray_t mipmapped) {
    twq_image *image = NULL;
    FAILS(twq_cuda_wrap_array(f->device, array, RGBA8(.width = SIDE, .height = 9), &image), TWQ_ERROR_INVALID,
          "height 16");
    FAILS(twq_cuda_wrap_array(f->device, array, RGBA8(.width = SIDE, .height = SIDE, .layers = 1), &image),
          TWQ_ERROR_INVALID, "layers 1");
    FAILS(twq_cuda_wrap_array(
              f->device, array,
              TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32F, .width = SIDE, .height = SIDE), &image),
          TWQ_ERROR_INVALID, "r32f");
    FAILS(twq_cuda_wrap_mipmapped_array(f->device, mipmapped,
                                        RGBA8(.width = 2 * SIDE, .height = 2 * SIDE, .levels = 3), &image),
          TWQ_ERROR_INVALID, "3 levels");
    cr_assert_null(image);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, image_arrays, arrays_pass_both_ways) {
    NEED(f, TWQ_FEATURE_SHADERS);
    uint8_t source[IMAGE_BYTES];
    uint8_t got[IMAGE_BYTES];
    random_bytes(&(uint64_t){1}, source, sizeof source);
    int ordinal = 0;
    cudaArray_t array = NULL;
    cudaArray_t level = NULL;
    cudaMipmappedArray_t mipmapped = NULL;
    OK(twq_cuda_get_ordinal(f->device, &ordinal));
    RUNTIME(cudaSetDevice(ordinal));
    RUNTIME(cudaMallocArray(&array, &bytes_4, SIDE, SIDE, cudaArraySurfaceLoadStore));
    RUNTIME(cudaMallocMipmappedArray(&mipmapped, &bytes_4, (struct cudaExtent){32, 32, 0}, 2, 0));
    RUNTIME(cudaGetMipmappedArrayLevel(&level, mipmapped, 1));
    RUNTIME(cudaMemcpy2DToArray(level, 0, 0, source, ROW_BYTES, ROW_BYTES, SIDE, cudaMemcpyHostToDevice));
    RUNTIME(cudaDeviceSynchronize());
    check_refusals(f, array, mipmapped);

    twq_image *from = NULL;
    twq_image *to = NULL;
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = invert_source));
    OK(twq_cuda_wrap_mipmapped_array(f->device, mipmapped, RGBA8(.width = 32, .height = 32, .levels = 2),
                                     &from));
    OK(twq_cuda_wrap_array(f->device, array, RGBA8(.width = SIDE, .height = SIDE), &to));
    cr_assert_neq(invert(f, kernel, from, to, 0), TWQ_OK, "an array without surfaces was stored to");
    OK(invert(f, kernel, to, from, 1));
    OK(twq_queue_finish(f->queue));
    RUNTIME(cudaMemcpy2DFromArray(got, ROW_BYTES, array, 0, 0, ROW_BYTES, SIDE, cudaMemcpyDeviceToHost));
    expect_inverted(got, source);

    /* The other way: the program reads an image of twinq's, which a second image wraps. */
    twq_image *own = NULL;
    twq_image *again = NULL;
    cudaArray_t own_array = NULL;
    OK(twq_image_create(f->device, RGBA8(.width = SIDE, .height = SIDE), &own));
    OK(twq_cuda_get_array(own, &own_array));
    OK(twq_cuda_wrap_array(f->device, own_array, RGBA8(.width = SIDE, .height = SIDE), &again));
    twq_image_destroy(own);
    OK(invert(f, kernel, again, to, 0));
    OK(twq_queue_finish(f->queue));
    RUNTIME(
        cudaMemcpy2DFromArray(source, ROW_BYTES, own_array, 0, 0, ROW_BYTES, SIDE, cudaMemcpyDeviceToHost));
    expect_inverted(source, got);

    twq_image_destroy(again);
    twq_image_destroy(from);
    twq_image_destroy(to);
    RUNTIME(cudaFreeArray(array));
    RUNTIME(cudaFreeMipmappedArray(mipmapped));
}

/* The driver cannot copy such a range, so a kernel does. */
static void copy_across_registrations(fixture *f, twq_buffer *spanning, uint8_t *memory, size_t size,
                                      const twq_image_desc *desc) {
    static uint8_t texels[1 << 16];
    twq_image *image = NULL;
    OK(twq_image_create(f->device, desc, &image));
    twq_region region = twq_level(image, 0);
    region.offset.x = 1;
    region.size.x -= 2;
    size_t bytes = twq_format_size(desc->format) * region.size.x * region.size.y * region.size.z;
    twq_range range = {spanning, size / 2 - 32, bytes};
    random_bytes(&(uint64_t){bytes}, memory, size);
    OK(twq_copy_to_image(f->queue, region, range, 0));
    OK(twq_image_read(f->queue, texels, region, bytes));
    cr_assert_arr_eq(texels, memory + range.offset, bytes, "%s", twq_format_name(desc->format));
    memset(memory, 0, size);
    OK(twq_copy_from_image(f->queue, range, region, 0));
    OK(twq_queue_finish(f->queue));
    cr_assert_arr_eq(texels, memory + range.offset, bytes, "%s", twq_format_name(desc->format));
    cr_assert(memory[range.offset - 1] == 0 && memory[range.offset + bytes] == 0);
    twq_image_destroy(image);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, image_arrays, copies_run_from_one_registration_into_the_next) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    const size_t size = 1 << 18;
    uint8_t *memory = aligned_alloc(size / 2, size);
    twq_buffer *first_half = wrap_host_memory(f, memory, size / 2);
    twq_buffer *spanning = wrap_host_memory(f, memory, size);
    const twq_image_desc descs[] = {
        {sizeof *descs, TWQ_FORMAT_R8, .width = 999},
        {sizeof *descs, TWQ_FORMAT_RG8, .width = 33, .layers = 5},
        {sizeof *descs, TWQ_FORMAT_RGBA8, .width = 33, .height = 7},
        {sizeof *descs, TWQ_FORMAT_RG32F, .width = 9, .height = 7, .layers = 3},
        {sizeof *descs, TWQ_FORMAT_RGBA32UI, .width = 9, .height = 7, .depth = 4},
        {sizeof *descs, TWQ_FORMAT_RG8_SRGB, .width = 33, .height = 7},
    };
    for (size_t i = 0; i < COUNT(descs); i++) {
        copy_across_registrations(f, spanning, memory, size, &descs[i]);
    }
    twq_buffer_destroy(spanning);
    twq_buffer_destroy(first_half);
    OK(twq_queue_finish(f->queue));
    free(memory);
}

/* The shader waits for the host, but gives up after some seconds. It does if a destruction waits for it. */
BACKEND_TEST(TWQ_BACKEND_CUDA, image_arrays, destroying_an_image_waits_for_no_queue) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const char *source = "#version 450\n"
                         "layout(binding = 0) volatile buffer B { uint released, saw_release; };\n"
                         "void main() {\n"
                         "    for (uint i = 0; i < 5000000 && released == 0; i++) {}\n"
                         "    saw_release = released;\n"
                         "}\n";
    void *pointer = NULL;
    twq_range range = twq_whole(make_mapped_buffer(f, TWQ_MEMORY_READBACK, 8, &pointer));
    volatile uint32_t *words = memset(pointer, 0, 8);
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = source));
    twq_image *images[2] = {0};
    for (uint32_t i = 0; i < COUNT(images); i++) {
        OK(twq_image_create(f->device, RGBA8(.width = 8192, .height = 4096, .levels = 1 + i), &images[i]));
    }
    OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &range, .binding_count = 1)));
    OK(twq_queue_flush(f->queue));
    twq_image_destroy(images[0]);
    twq_image_destroy(images[1]);
    words[0] = 1;
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(words[1], 1);
}
#endif
