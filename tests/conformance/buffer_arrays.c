/* Tests arrays of buffers that the shader gives no size. */
#include "support/kernels.h"

static const char glsl[] =
    "#version 450\n#extension GL_EXT_nonuniform_qualifier : require\n"
    "layout(binding = 0) buffer In { uint x; } inputs[];"
    "layout(binding = 0) buffer Real { float x; } reals[];"
    "layout(binding = 1) buffer Total { uint total; };"
    "layout(set = 1, binding = 0) uniform Weight { uint w; } weights[];"
    "void main() {"
    "    uint i = gl_WorkGroupID.x;"
    "    atomicAdd(total, inputs[i].x * weights[i % 2].w + floatBitsToUint(reals[1].x));"
    "}";

static const twq_array_length lengths[] = {{.set = 1, .length = 2}, {.length = 3}};

#define DESC(...) TWQ_DESC(twq_kernel_desc, __VA_ARGS__)

static void expect_total(fixture *f, twq_kernel *kernel) {
    const uint32_t words[] = {1, 2, 3, 0, 10, 1000};
    twq_range bindings[COUNT(words)];
    for (size_t slot = 0; slot < COUNT(words); slot++) {
        twq_binding_info info = {.struct_size = sizeof info};
        OK(twq_kernel_get_binding(kernel, slot, &info));
        cr_expect_eq(info.unsized, slot != 3);
        bindings[slot] = twq_whole(make_buffer(f, &words[slot], sizeof words[slot]));
    }
    OK(twq_launch(f->queue, kernel, twq_groups(3, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings))));
    cr_expect_eq(read_word(f->queue, bindings[3].buffer, 0), 10 + 2000 + 30 + 3 * 2);
}

DEVICE_TEST(buffer_arrays, have_the_lengths_that_the_program_gives) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const twq_kernel_desc *desc = DESC(.glsl = glsl, .array_lengths = lengths, .array_length_count = 2);
    expect_total(f, make_kernel(f, desc));

    void *package = NULL;
    size_t size = 0;
    twq_kernel *kernel = NULL;
    OK(twq_compile(f->context, desc, TWQ_OUTPUT_PACKAGE, NULL, &package, &size));
    expect_total(f, make_kernel(f, DESC(.package = package, .package_size = size)));
    make_kernel(
        f, DESC(.package = package, .package_size = size, .array_lengths = lengths, .array_length_count = 2));
    FAILS(twq_kernel_create(f->device,
                            DESC(.package = package, .package_size = size,
                                 .array_lengths = &(twq_array_length){.length = 4}, .array_length_count = 1),
                            &kernel),
          TWQ_ERROR_INVALID, "it is 4, but the package was compiled for 3");
    twq_free(package);
}

DEVICE_TEST(buffer_arrays, are_as_short_as_can_be_by_default) {
    NEED(f, TWQ_FEATURE_SHADERS);
    twq_kernel *kernel = make_kernel(f, DESC(.glsl = glsl));
    FAILS(twq_launch(f->queue, kernel, twq_groups(1, 1, 1), TWQ_DESC(twq_launch_desc, .binding_count = 6)),
          TWQ_ERROR_INVALID,
          "has 4 bindings: twq_kernel_desc.array_lengths says how many buffers \"inputs\" has");
}

DEVICE_TEST(buffer_arrays, refuse_lengths_that_cannot_be) {
    const struct {
        twq_array_length lengths[2];
        size_t count;
        twq_status status;
        const char *words;
    } cases[] = {
        {{{.length = 1}}, 1, TWQ_ERROR_INVALID, "set 0, binding 0: it is 1, but the shader needs at least 2"},
        {{{.binding = 1, .length = 2}}, 1, TWQ_ERROR_INVALID, "no array of buffers there"},
        {{{.length = 2}, {.length = 2}}, 2, TWQ_ERROR_INVALID, "given twice"},
        {{{.length = UINT32_MAX}}, 1, TWQ_ERROR_LIMIT, "4096 slots"},
    };
    twq_kernel *kernel = NULL;
    for (size_t i = 0; i < COUNT(cases); i++) {
        FAILS(twq_kernel_create(
                  f->device,
                  DESC(.glsl = glsl, .array_lengths = cases[i].lengths, .array_length_count = cases[i].count),
                  &kernel),
              cases[i].status, cases[i].words);
    }
    FAILS(twq_kernel_create(f->device, DESC(.glsl = glsl, .array_length_count = 1), &kernel),
          TWQ_ERROR_INVALID, "array_lengths is NULL");
}
