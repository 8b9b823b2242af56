/* Runs the trials of image shaders on devices that lack robust access, and so through twinq's own checks. */
#include "conformance/image_trial.h"
#include "layer/pretend.h"

LAYER_SUITE(image_checks);

static void edit_without_robustness(uint32_t device, void *structure, VkStructureType type) {
    (void)device;
    VkPhysicalDeviceRobustness2FeaturesEXT *robustness = EDITED(ROBUSTNESS_2_FEATURES_EXT);
    if (robustness) {
        *robustness = (VkPhysicalDeviceRobustness2FeaturesEXT){.sType = type, .pNext = robustness->pNext};
    }
}

static void try_bindings(fixture *f) {
    image_trial trial = image_trial_open(f);
    try_image_bindings(&trial);
    image_trial_close(&trial);
}

Test(image_checks, cover_arrays_and_texel_buffers) {
    script.edit = edit_without_robustness;
    pretend_run(try_bindings);
}

static void try_bare(fixture *f) {
    image_trial trial = image_trial_open(f);
    try_layered_planes(&trial);
    image_trial_close(&trial);
    const struct {
        const char *text;
        twq_status status;
        const char *words;
    } cases[] = {
        {") writeonly uniform image2D x;\nvoid main() { imageStore(x, ivec2(0), vec4(0)); }",
         TWQ_ERROR_UNSUPPORTED, ":3: the shader needs shaderStorageImageWriteWithoutFormat"},
        {", r32f) uniform image2D x[2];\nvoid main() { imageStore(x[gl_WorkGroupID.x], ivec2(0), vec4(0)); }",
         TWQ_ERROR_UNSUPPORTED, ":3: the shader needs shaderStorageImageArrayDynamicIndexing"},
        {", r32f) uniform image2D x[200];\nvoid main() { imageStore(x[0], ivec2(0), vec4(0)); }",
         TWQ_ERROR_LIMIT, "the shader uses 200 "},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char glsl[256];
        twq_kernel *kernel = NULL;
        snprintf(glsl, sizeof glsl, "#version 450\nlayout(binding = 0%s", cases[i].text);
        FAILS(
            twq_kernel_create(f->device, TWQ_DESC(twq_kernel_desc, .glsl = glsl, .path = "a.comp"), &kernel),
            cases[i].status, cases[i].words);
    }
}

Test(image_checks, work_on_a_bare_device) {
    script.bare = true;
    pretend_run(try_bare);
}
