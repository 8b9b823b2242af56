/* Tests, on the stand-in driver, which arrays and objects the CUDA backend creates for images, and when it
 * frees them. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/api.h"
#include "unit/cuda_stand_in.h"

enum { MOST_LINEAR_TEXELS = 1 << 20, TEXTURE_ALIGNMENT = 512 };

static struct {
    int arrays;  /* those that are alive */
    int objects; /* likewise, of textures and surfaces */
    int calls;   /* of the functions that can fail */
    int failing_call;
    bool is_busy;
    CUDA_RESOURCE_DESC last_texture;
} driver;

static CUresult create(int *alive) {
    if (++driver.calls == driver.failing_call) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    ++*alive;
    return CUDA_SUCCESS;
}

static CUresult create_array(void **array) {
    if (create(&driver.arrays) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *array = &driver;
    return CUDA_SUCCESS;
}

static CUresult get_level(void **array) {
    *array = &driver;
    return create(&(int){0});
}

static CUresult create_object(unsigned long long *object, const CUDA_RESOURCE_DESC *resource) {
    if (create(&driver.objects) != CUDA_SUCCESS) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    *object = (unsigned long long)driver.calls;
    driver.last_texture = *resource;
    return CUDA_SUCCESS;
}

static CUresult destroy_array(void) {
    driver.arrays--;
    return CUDA_SUCCESS;
}

static CUresult destroy_object(void) {
    driver.objects--;
    return CUDA_SUCCESS;
}

static CUresult query_stream(void) {
    return driver.is_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

static CUresult get_attribute(int *value, CUdevice_attribute attribute) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT ? TEXTURE_ALIGNMENT : MOST_LINEAR_TEXELS;
    return CUDA_SUCCESS;
}

#define REPLACE(name, function) (cu.name = (__typeof__(cu.name))(void (*)(void))(function))

static fixture open_with_images(void) {
    fixture f = stand_in_open();
    if (!(f.info.features & TWQ_FEATURE_SHADERS)) {
        stand_in_close(&f);
        cr_skip_test("NVRTC is missing");
    }
    REPLACE(cuDeviceGetAttribute, get_attribute);
    REPLACE(cuArray3DCreate, create_array);
    REPLACE(cuMipmappedArrayCreate, create_array);
    REPLACE(cuMipmappedArrayGetLevel, get_level);
    REPLACE(cuTexObjectCreate, create_object);
    REPLACE(cuSurfObjectCreate, create_object);
    REPLACE(cuArrayDestroy, destroy_array);
    REPLACE(cuMipmappedArrayDestroy, destroy_array);
    REPLACE(cuTexObjectDestroy, destroy_object);
    REPLACE(cuSurfObjectDestroy, destroy_object);
    REPLACE(cuStreamQuery, query_stream);
    return f;
}

static void close_and_expect_no_leak(fixture *f) {
    stand_in_close(f);
    cr_expect(driver.arrays == 0 && driver.objects == 0, "%d arrays, %d objects", driver.arrays,
              driver.objects);
}

static twq_status create_image(fixture *f, uint32_t side, uint32_t levels, twq_image **image) {
    return twq_image_create(
        f->device,
        TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_RGBA8, .width = side, .height = side, .levels = levels),
        image);
}

Test(cuda_images, arrays_are_reused_and_freed_only_while_the_queues_are_idle) {
    fixture f = open_with_images();
    twq_image *image = NULL;
    driver.is_busy = true;
    for (int i = 0; i < 3; i++) {
        OK(create_image(&f, 8192, 1, &image));
        twq_image_destroy(image);
        cr_expect_eq(driver.arrays, 1);
    }
    OK(create_image(&f, 8192, 2, &image));
    cr_expect_eq(driver.arrays, 2);
    driver.is_busy = false;
    twq_image_destroy(image);
    cr_expect_eq(driver.arrays, 0);
    close_and_expect_no_leak(&f);
}

/* It needs a surface, a texture for the fetch, and one for each of the two samplers. */
static const char source[] = "#version 450\n"
                             "#extension GL_EXT_samplerless_texture_functions : require\n"
                             "layout(binding = 0) uniform texture2D from;\n"
                             "layout(binding = 1) uniform sampler samplers[2];\n"
                             "layout(binding = 2, rgba8) writeonly uniform image2D to;\n"
                             "void main() {\n"
                             "    vec4 x = texture(sampler2D(from, samplers[gl_WorkGroupID.x]), vec2(0));\n"
                             "    imageStore(to, ivec2(0), x + texelFetch(from, ivec2(0), 0));\n"
                             "}\n";

static twq_status launch_on(fixture *f, twq_kernel *kernel, twq_image *image) {
    const twq_image_binding images[] = {
        {0, .image = image, .level = 1},
        {1, .sampler.filter = TWQ_FILTER_LINEAR},
        {2, .sampler.address = {TWQ_ADDRESS_REPEAT}},
        {3, .image = image},
    };
    return twq_launch(f->queue, kernel, twq_groups(2, 1, 1),
                      TWQ_DESC(twq_launch_desc, .images = images, .image_count = COUNT(images)));
}

Test(cuda_images, objects_are_made_once_and_no_failure_leaks_them) {
    /* The calls are the array, its two levels, and the four objects. */
    enum { CALLS = 7 };
    fixture f = open_with_images();
    twq_kernel *kernel = make_kernel(&f, TWQ_DESC(twq_kernel_desc, .glsl = source));
    for (int failing = 1; failing <= CALLS + 1; failing++) {
        twq_image *image = NULL;
        driver.calls = 0;
        driver.failing_call = failing;
        twq_status status = create_image(&f, 8 + (uint32_t)failing, 2, &image);
        for (int i = 0; i < 2 && status == TWQ_OK; i++) {
            status = launch_on(&f, kernel, image);
        }
        cr_expect_eq(status == TWQ_OK, failing > CALLS, "with call %d failing", failing);
        twq_image_destroy(image);
    }
    cr_expect_eq(driver.calls, CALLS);
    close_and_expect_no_leak(&f);
}

Test(cuda_images, ranges_of_a_texel_buffer_share_textures_that_cover_them) {
    const char *fetch = "#version 450\n"
                        "layout(binding = 0) uniform samplerBuffer from;\n"
                        "layout(binding = 1) buffer To { vec4 to; };\n"
                        "void main() { to = texelFetch(from, 0); }\n";
    const uint64_t size = 4 * (uint64_t)MOST_LINEAR_TEXELS;
    fixture f = open_with_images();
    twq_kernel *kernel = make_kernel(&f, TWQ_DESC(twq_kernel_desc, .glsl = fetch));
    twq_range ranges[] = {{make_buffer(&f, NULL, size), 0, MOST_LINEAR_TEXELS / 2},
                          twq_whole(make_buffer(&f, NULL, 16))};
    const twq_image_binding texels = {0, .format = TWQ_FORMAT_R8};
    CUdeviceptr start = 0;
    for (; ranges->offset + ranges->size <= size; ranges->offset += 4096 + 16) {
        OK(twq_launch(f.queue, kernel, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges),
                               .images = &texels, .image_count = 1)));
        CUdeviceptr first = driver.last_texture.res.linear.devPtr;
        size_t covered = driver.last_texture.res.linear.sizeInBytes;
        start = start ? start : first;
        cr_assert(first % TEXTURE_ALIGNMENT == 0 && covered <= MOST_LINEAR_TEXELS &&
                  first + covered <= start + size);
        cr_assert(first <= start + ranges->offset &&
                  start + ranges->offset + ranges->size <= first + covered);
    }
    cr_expect_leq(driver.objects, 16);
    close_and_expect_no_leak(&f);
}
#endif
