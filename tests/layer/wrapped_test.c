/* Tests that on a program's own device, twinq uses only the features that are enabled. The validation layer
 * checks every pipeline and command. The shaders do not run, so no result is checked here;
 * conformance/wrapped_features.c checks some. */
#include "conformance/gemm_trial.h"
#include "layer/pretend.h"
#include "support/own_device.h"

LAYER_SUITE(wrapped);

/* A shader that is valid if one of the features in `needs` is on, and is refused by `name` if none is. */
typedef struct demanding_shader {
    uint32_t needs;
    const char *name;
    const char *glsl;
} demanding_shader;

#define GLSL(extensions) "#version 450\n" extensions
#define USE(extension) "#extension GL_" #extension " : require\n"
#define WORDS_BINDING "layout(binding = 0) buffer B { uint x, y; float real; };"
#define ADDRESSED_WORD \
    "layout(buffer_reference) buffer W { uint x; }; layout(push_constant) uniform P { W w; };"

static const demanding_shader shaders[] = {
    {OWN(uniformBufferStandardLayout) | OWN(scalarBlockLayout), "uniformBufferStandardLayout",
     GLSL(USE(EXT_scalar_block_layout)) WORDS_BINDING
     "layout(binding = 1, std430) uniform U { uint u[4]; }; void main() { x = u[y]; }"},
    {OWN(subgroupBroadcastDynamicId), "subgroupBroadcastDynamicId",
     GLSL(USE(KHR_shader_subgroup_ballot)) WORDS_BINDING "void main() { x = subgroupBroadcast(x, y); }"},
    {OWN(shaderBufferFloat32Atomics), "shaderBufferFloat32Atomics",
     GLSL(USE(EXT_shader_atomic_float)) WORDS_BINDING "void main() { atomicExchange(real, 1.0); }"},
    {OWN(shaderSharedFloat32Atomics), "shaderSharedFloat32Atomics",
     GLSL(USE(EXT_shader_atomic_float)) WORDS_BINDING
     "shared float s; void main() { real = atomicExchange(s, 1.0); }"},
    {OWN(shaderStorageBufferArrayDynamicIndexing), "shaderStorageBufferArrayDynamicIndexing",
     GLSL() "layout(binding = 0) buffer B { uint x; } b[2]; void main() { b[b[0].x].x = 1; }"},
    {OWN(shaderUniformBufferArrayDynamicIndexing), "shaderUniformBufferArrayDynamicIndexing",
     GLSL() WORDS_BINDING "layout(binding = 1) uniform U { uint u; } us[2]; void main() { x = us[y].u; }"},
    {OWN(shaderInt64), "int64",
     GLSL(USE(EXT_shader_explicit_arithmetic_types)) WORDS_BINDING
     "void main() { x = uint(uint64_t(x) * y >> 32); }"},
};

/* The kernel must be refused with these words, or be created if `refusal` is NULL. */
static void expect_kernel(fixture *f, const char *glsl, const char *refusal) {
    twq_kernel *kernel = NULL;
    FAILS(twq_kernel_create(f->device, TWQ_DESC(twq_kernel_desc, .glsl = glsl), &kernel),
          refusal ? TWQ_ERROR_UNSUPPORTED : TWQ_OK, refusal);
    twq_kernel_destroy(kernel);
}

static bool has_all(const own_device *own, uint32_t features) {
    return (own->enabled & features) == features;
}

/* These shaders need a feature only if certain others are enabled. */
static void create_combining_shaders(own_device *own) {
    if (has_all(own, OWN(bufferDeviceAddress))) {
        bool forbidden =
            has_all(own, OWN(vulkanMemoryModel)) && !has_all(own, OWN(vulkanMemoryModelDeviceScope));
        const char *glsl =
            GLSL(USE(EXT_buffer_reference)) ADDRESSED_WORD "void main() { atomicAdd(w.x, 1); }";
        expect_kernel(&own->f, glsl, forbidden ? "vulkanMemoryModelDeviceScope" : NULL);
    }
    if (has_all(own, OWN(workgroupMemoryExplicitLayout) | OWN(scalarBlockLayout))) {
        bool allowed = has_all(own, OWN(workgroupMemoryExplicitLayoutScalarBlockLayout));
        expect_kernel(&own->f,
                      GLSL(USE(EXT_shared_memory_block) USE(EXT_scalar_block_layout)) WORDS_BINDING
                      "layout(scalar) shared S { uvec3 v[2]; }; void main() { v[y].x = 1; x = v[1].y; }",
                      allowed ? NULL : "workgroupMemoryExplicitLayoutScalarBlockLayout");
    }
}

static void create_shaders(own_device *own) {
    for (const demanding_shader *shader = shaders; shader < shaders + COUNT(shaders); shader++) {
        expect_kernel(&own->f, shader->glsl, own->enabled & shader->needs ? NULL : shader->name);
    }
    create_combining_shaders(own);
}

/* Enqueues twinq's own kernels: a fill, a copy, and a deep GEMM with odd rows, whose choices include
 * repacking and split-K. */
static void run_builtins(fixture *f, twq_type type, uint64_t *random) {
    trial test;
    trial_open(f, &(trial_desc){{24, 24, 1024}, type, .rows = ROWS_ODD, .alpha = 1}, &test);
    trial_enqueue(&test, f->queue);
    twq_gemm_choice other =
        choice_of(f, &test.problem, random_below(random, choice_of(f, &test.problem, 0).choice_count));
    test.desc.kernel = other.name;
    trial_enqueue(&test, f->queue);
    trial_close(&test);

    twq_buffer *bytes = make_buffer(f, NULL, 256 * KIB);
    twq_event *timed = NULL;
    OK(twq_fill(f->queue, twq_part(bytes, 1, 128 * KIB), "abcd", 4));
    OK(twq_copy(f->queue, twq_part(bytes, 129 * KIB, 100 * KIB), twq_part(bytes, 1, 100 * KIB)));
    OK(twq_event_record(f->queue, TWQ_DESC(twq_event_desc, .flags = TWQ_EVENT_TIMED), &timed));
    twq_event_destroy(timed);
}

static void try_subset(fixture *f, uint32_t wanted, uint64_t *random) {
    own_device own = own_device_open(f, wanted);
    create_shaders(&own);
    run_builtins(&own.f, gemm_types[random_below(random, COUNT(gemm_types))], random);
    own_device_close(&own);
}

static void leave_out_each_feature(fixture *f) {
    uint64_t random = 1;
    for (unsigned i = 0; i < OWN_FEATURE_COUNT; i++) {
        try_subset(f, OWN_ALL & ~(UINT32_C(1) << i), &random);
    }
}

static void try_random_subsets(fixture *f) {
    uint64_t random = 2;
    try_subset(f, 0, &random);
    for (int i = 0; i < 12; i++) {
        uint64_t bits = random_next(&random);
        try_subset(f, (uint32_t)(i % 2 ? bits : bits | bits >> 32) & OWN_ALL, &random);
    }
}

/* Pretends to be a discrete GPU, on which large copies run as shaders and GEMM has all its kernels. */
static void run_as_gpu(void (*body)(fixture *f)) {
    if (!script.edit) {
        script.edit = edit_discrete;
    }
    script.skips_shaders = true;
    pretend_run(body);
}

Test(wrapped, usage_is_valid_with_any_one_feature_off) {
    run_as_gpu(leave_out_each_feature);
}

Test(wrapped, usage_is_valid_with_random_features_off) {
    run_as_gpu(try_random_subsets);
}

/* Gives the device subgroups of several sizes, as AMD and Intel have. */
static void edit_varying_subgroups(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceSubgroupSizeControlProperties *sizes = EDITED(SUBGROUP_SIZE_CONTROL_PROPERTIES);
    VkPhysicalDeviceVulkan13Properties *v13 = EDITED(VULKAN_1_3_PROPERTIES);
    if (sizes) {
        sizes->maxSubgroupSize *= 2;
    } else if (v13) {
        v13->maxSubgroupSize *= 2;
    }
}

static void expect_matrices(fixture *f, uint32_t off, bool expected) {
    uint64_t random = 3;
    own_device own = own_device_open(f, OWN_ALL & ~off);
    cr_assert_eq(has_matrix_units(&own.f, TWQ_TYPE_F16), expected, "without the features 0x%x", off);
    run_builtins(&own.f, TWQ_TYPE_F16, &random);
    own_device_close(&own);
}

static void vary_subgroup_features(fixture *f) {
    SKIP_UNLESS(f, has_matrix_units(f, TWQ_TYPE_F16), "the device has no matrix units for f16");
    expect_matrices(f, OWN(subgroupSizeControl), true);
    expect_matrices(f, OWN(computeFullSubgroups), true);
    expect_matrices(f, OWN(subgroupSizeControl) | OWN(computeFullSubgroups), false);
}

Test(wrapped, matrices_need_full_subgroups_of_a_known_size) {
    script.edit = edit_varying_subgroups;
    run_as_gpu(vary_subgroup_features);
}

static void edit_vulkan_1_2(uint32_t device, void *structure, VkStructureType type) {
    edit_discrete(device, structure, type);
    VkPhysicalDeviceProperties2 *all = EDITED(PROPERTIES_2);
    if (all) {
        all->properties.apiVersion = VK_API_VERSION_1_2;
    }
}

static void expect_no_matrices(fixture *f) {
    expect_matrices(f, 0, false); /* the test enables full subgroups only through Vulkan 1.3's struct */
}

Test(wrapped, vulkan_1_2_has_no_matrices_without_full_subgroups) {
    script.edit = edit_vulkan_1_2;
    run_as_gpu(expect_no_matrices);
}
