/* Tests creating kernels from shaders: the interface that is reflected, the device's limits, and native
 * variants. */
#include <stdio.h>

#include "support/fixture.h"

#define VERSION "#version 450\n"

static const char *const reflected = VERSION
    "layout(local_size_x = 4, local_size_y = 2) in;"
    "layout(binding = 1) buffer Floats { float floats[]; };"
    "layout(binding = 1) buffer Words { uint header; uint words[]; } view;"
    "layout(binding = 2) writeonly buffer Pair { vec3 head; float tail[]; } pair[2];"
    "layout(binding = 3) buffer Unused { int unused[]; };"
    "layout(set = 1, binding = 1) uniform Table { mat3 matrix; };"
    "struct Inner { int count; vec3 points[2]; };"
    "layout(push_constant) uniform Params { Inner inner; layout(row_major) mat2 spin; float weights[3]; };"
    "shared vec3 staged[5];"
    "void main() {"
    "    staged[0] = matrix[1] + floats[0] + weights[inner.count];"
    "    atomicAdd(view.header, 1);"
    "    pair[1].head = staged[inner.count];"
    "}";

static void check_slots(twq_kernel *kernel) {
    const twq_binding_info expected[] = {
        {0, "", 0, 0, 0, 0, 0, TWQ_TYPE_NONE, 0, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "Floats", 0, 1, 0, TWQ_ACCESS_READ_WRITE, 0, TWQ_TYPE_NONE, 4, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "pair", 0, 2, 0, TWQ_ACCESS_WRITE, 0, TWQ_TYPE_F32, 12, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "pair", 0, 2, 1, TWQ_ACCESS_WRITE, 0, TWQ_TYPE_F32, 12, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "Unused", 0, 3, 0, 0, 0, TWQ_TYPE_I32, 0, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "", 1, 0, 0, 0, 0, TWQ_TYPE_NONE, 0, 0, .kind = TWQ_SLOT_BUFFER},
        {0, "Table", 1, 1, 0, TWQ_ACCESS_READ, 1, TWQ_TYPE_F32, 44, 0, .kind = TWQ_SLOT_BUFFER},
    };
    twq_binding_info got = {.struct_size = sizeof got};
    for (size_t slot = 0; slot < COUNT(expected); slot++) {
        OK(twq_kernel_get_binding(kernel, slot, &got));
        cr_expect_str_eq(got.name, expected[slot].name);
        cr_expect_arr_eq(&got.set, &expected[slot].set, sizeof got - offsetof(twq_binding_info, set),
                         "slot %zu", slot);
    }
    FAILS(twq_kernel_get_binding(kernel, COUNT(expected), &got), TWQ_ERROR_INVALID, "no slot 7");

    size_t slots[4];
    OK(twq_kernel_find_slot(kernel, 1, 1, &slots[0]));
    OK(twq_kernel_find_named_slot(kernel, "view", &slots[1]));
    OK(twq_kernel_find_named_slot(kernel, "Pair", &slots[2]));
    OK(twq_kernel_find_named_slot(kernel, "Unused", &slots[3]));
    cr_expect_arr_eq(slots, ((size_t[]){6, 1, 2, 4}), sizeof slots);
    FAILS(twq_kernel_find_slot(kernel, 2, 0, slots), TWQ_ERROR_INVALID, "no set 2, binding 0");
    FAILS(twq_kernel_find_named_slot(kernel, "", slots), TWQ_ERROR_INVALID, "named \"\"");
}

static void check_params(twq_kernel *kernel) {
    const twq_param_info expected[] = {
        {0, "inner.count", 0, 4, TWQ_TYPE_I32, 1, 4, 0},
        {0, "inner.points[0]", 16, 12, TWQ_TYPE_F32, 3, 4, 0},
        {0, "inner.points[1]", 32, 12, TWQ_TYPE_F32, 3, 4, 0},
        {0, "spin[0]", 48, 12, TWQ_TYPE_F32, 2, 8, 0},
        {0, "spin[1]", 52, 12, TWQ_TYPE_F32, 2, 8, 0},
        {0, "weights", 64, 12, TWQ_TYPE_F32, 3, 4, 0},
    };
    twq_param_info got = {.struct_size = sizeof got};
    for (size_t i = 0; i < COUNT(expected); i++) {
        OK(twq_kernel_get_param(kernel, i, &got));
        cr_expect_str_eq(got.name, expected[i].name);
        cr_expect_arr_eq(&got.offset, &expected[i].offset, sizeof got - offsetof(twq_param_info, offset),
                         "%s", got.name);
    }
    FAILS(twq_kernel_get_param(kernel, COUNT(expected), &got), TWQ_ERROR_INVALID, "no param 6");
}

DEVICE_TEST(kernel, reflection_gives_the_interface) {
    twq_kernel *kernel =
        make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = reflected, .path = "some/where.comp"));
    twq_kernel_info info = {.struct_size = sizeof info};
    OK(twq_kernel_get_info(kernel, &info));
    cr_expect_str_eq(info.label, "where.comp");
    cr_expect_arr_eq(&info.workgroup_size, (&(twq_size3){4, 2, 1}), sizeof(twq_size3));
    cr_expect_eq(info.subgroup_size, f->info.subgroup_size);
    cr_expect_eq(info.binding_count, 7);
    cr_expect_eq(info.params_size, 76);
    cr_expect_eq(info.param_count, 6);
    cr_expect_eq(info.features, 0);
    cr_expect_eq(info.uses_addresses, 0);
    cr_expect_neq(info.shared_bytes.origin, TWQ_ORIGIN_UNAVAILABLE);
    check_slots(kernel);
    check_params(kernel);
}

/* Tries to create a kernel from `format` with the number put in, and checks that the handle is set to
 * NULL. */
static twq_status create_refused(fixture *f, const char *format, uint32_t number, uint32_t subgroup_size) {
    char glsl[1024];
    snprintf(glsl, sizeof glsl, format, number);
    twq_kernel *kernel = (twq_kernel *)f;
    twq_status status = twq_kernel_create(
        f->device, TWQ_DESC(twq_kernel_desc, .glsl = glsl, .label = "big", .subgroup_size = subgroup_size),
        &kernel);
    cr_assert_null(kernel);
    return status;
}

#define MATRIX_SHADER                                                                      \
    VERSION "#extension GL_KHR_cooperative_matrix : require\n"                             \
            "#extension GL_KHR_memory_scope_semantics : require\n"                         \
            "layout(local_size_x = %u) in; layout(binding = 0) buffer B { float x[]; };\n" \
            "#pragma use_vulkan_memory_model\nvoid main() {\n"                             \
            "coopMatStore(coopmat<float, SCOPE, 24, 24, gl_MatrixUseAccumulator>(x[0]), x, 0, 24, 0); }"

static void check_matrix_refusals(fixture *f) {
    const char *scopes[] = {"SCOPE=gl_ScopeSubgroup", "SCOPE=gl_ScopeWorkgroup"};
    bool has_matrices = f->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX;
    char glsl[1024];
    snprintf(glsl, sizeof glsl, MATRIX_SHADER, f->info.subgroup_size);
    twq_kernel *kernel = NULL;
    FAILS(twq_kernel_create(f->device,
                            TWQ_DESC(twq_kernel_desc, .glsl = glsl, .defines = scopes, .define_count = 1),
                            &kernel),
          TWQ_ERROR_UNSUPPORTED, has_matrices ? "cooperative matrix of 24x24 f32" : "cooperative_matrix");
    if (!(f->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX2)) {
        FAILS(twq_kernel_create(
                  f->device,
                  TWQ_DESC(twq_kernel_desc, .glsl = glsl, .defines = scopes + 1, .define_count = 1), &kernel),
              TWQ_ERROR_UNSUPPORTED, "cooperative_matrix2");
        cr_expect_not_null(strstr(twq_last_error(), "<glsl>:7"), "%s", twq_last_error());
    }
}

/* The launch still has the slot and the params that only the other branch uses. */
DEVICE_TEST(kernel, what_a_constant_rules_out_is_not_refused) {
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_MEMORY_MODEL);
    SKIP_UNLESS(f, !(f->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX2), "the device would refuse nothing");
    const char *glsl = VERSION
        "#extension GL_KHR_cooperative_matrix : require\n"
        "#extension GL_KHR_memory_scope_semantics : require\n"
        "#pragma use_vulkan_memory_model\n"
        "layout(constant_id = 0) const bool TILED = false; layout(push_constant) uniform P { float k; };"
        "layout(binding = 0) buffer Tiles { float tiles[]; }; layout(binding = 1) buffer B { uint x; };"
        "void main() { if (TILED) {"
        "coopMatStore(coopmat<float, gl_ScopeWorkgroup, 32, 32, gl_MatrixUseAccumulator>(k), tiles, 0, 32, "
        "0);"
        "} else { x += 2; } }";
    const twq_range bindings[] = {twq_whole(make_buffer(f, NULL, 16)),
                                  twq_whole(make_buffer(f, &(uint32_t){40}, sizeof(uint32_t)))};
    OK(twq_launch(f->queue, make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = glsl)), twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = COUNT(bindings),
                           .params = &(float){1}, .params_size = sizeof(float))));
    uint32_t x = 0;
    OK(twq_read(f->queue, &x, bindings[1].buffer, 0, sizeof x));
    cr_assert_eq(x, 42);
}

DEVICE_TEST(kernel, what_the_device_lacks_never_reaches_the_driver) {
    const twq_device_info *device = &f->info;
    FAILS(create_refused(f, VERSION "layout(local_size_x = %u, local_size_y = 2) in; void main() {}",
                         device->max_invocations / 2 + 1, 0),
          TWQ_ERROR_LIMIT, "kernel \"big\": the workgroup is");
    FAILS(create_refused(f, VERSION "shared int s[%u]; void main() { s[0] = 1; }",
                         device->max_shared_bytes / 4 + 1, 0),
          TWQ_ERROR_LIMIT, "bytes of shared memory");
    FAILS(create_refused(f, VERSION "layout(push_constant) uniform P { int p[%u]; }; void main() {}",
                         device->max_params_bytes / 4 + 1, 0),
          TWQ_ERROR_LIMIT, "params");
    FAILS(create_refused(f,
                         VERSION "layout(binding = 0) buffer B { int x; } b[%u]; void main() { b[0].x = 1; }",
                         device->max_bindings < 5000 ? device->max_bindings + 1 : 5000, 0),
          TWQ_ERROR_LIMIT, NULL);
    FAILS(create_refused(f, VERSION "void main() { %u; }", 0, device->max_subgroup_size * 2),
          TWQ_ERROR_UNSUPPORTED, "subgroup_size");
    FAILS(create_refused(f, VERSION "void main() { %u; }", 0, 24), TWQ_ERROR_INVALID, "power of two");
    check_matrix_refusals(f);

    twq_kernel *kernel = NULL;
    FAILS(twq_kernel_create(f->device, NULL, &kernel), TWQ_ERROR_INVALID, "no code");
    FAILS(twq_kernel_create(NULL, NULL, &kernel), TWQ_ERROR_INVALID, "device is NULL");
    FAILS(twq_kernel_create(f->device, NULL, NULL), TWQ_ERROR_INVALID, "kernel is NULL");
    FAILS(twq_kernel_get_info(NULL, NULL), TWQ_ERROR_INVALID, "kernel is NULL");
}

static const char *const doubling = VERSION "layout(local_size_x = 4) in;"
                                            "layout(binding = 0) readonly buffer In { int x[]; };"
                                            "layout(binding = 2) buffer Out { int y[]; };"
                                            "layout(push_constant) uniform P { int k; };"
                                            "void main() { y[gl_LocalInvocationIndex] = k * x[0]; }";

/* The native variant adds 1 to what the shader computes, so the result shows which of the two ran. */
static twq_status create_variant(fixture *f, const twq_argument *arguments, twq_kernel **kernel) {
    const twq_cuda_desc *cuda = TWQ_DESC(
        twq_cuda_desc, .entry = "variant", .arguments = arguments, .argument_count = 3,
        .source =
            "__global__ void variant(int *y, int k, const int *x) { y[threadIdx.x] = k * x[0] + EXTRA; }");
    return twq_kernel_create(f->device,
                             TWQ_DESC(twq_kernel_desc, .glsl = doubling, .cuda = cuda,
                                      .defines = (const char *[]){"EXTRA=1"}, .define_count = 1),
                             kernel);
}

DEVICE_TEST(kernel, a_native_variant_replaces_the_shader_on_cuda) {
    twq_argument arguments[] = {twq_binding_argument(2, 0), twq_param_argument(0, 4),
                                twq_binding_argument(0, 0)};
    twq_kernel *kernel = NULL;
    OK(create_variant(f, arguments, &kernel));
    int values[4] = {21};
    int factor = 2;
    twq_range bindings[] = {twq_whole(make_buffer(f, values, sizeof values)),
                            {0},
                            twq_whole(make_buffer(f, NULL, sizeof values))};
    OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 3, .params = &factor,
                           .params_size = sizeof factor)));
    OK(twq_read(f->queue, values, bindings[2].buffer, 0, sizeof values));
    for (size_t i = 0; i < COUNT(values); i++) {
        cr_expect_eq(values[i], f->info.backend == TWQ_BACKEND_CUDA ? 43 : 42);
    }
    twq_kernel_destroy(kernel);

    arguments[2].access = TWQ_ACCESS_READ_WRITE;
    FAILS(create_variant(f, arguments, &kernel), TWQ_ERROR_INVALID, "argument 2: it writes slot 0");
    arguments[2] = twq_binding_argument(1, 0);
    FAILS(create_variant(f, arguments, &kernel), TWQ_ERROR_INVALID, "slot 1, which the shader does not use");
    arguments[2] = twq_param_argument(0, 8);
    FAILS(create_variant(f, arguments, &kernel), TWQ_ERROR_INVALID, "byte 8 of params, but the shader has 4");
    arguments[2].kind = 0;
    FAILS(create_variant(f, arguments, &kernel), TWQ_ERROR_INVALID, "unknown kind");
}
