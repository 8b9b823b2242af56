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

static const char adding_texels[] = "#version 450\n"
                                    "layout(binding = 0, r32ui) uniform uimageBuffer total;"
                                    "layout(binding = 1) uniform usampler2D addend;"
                                    "void main() { imageAtomicAdd(total, 0, texture(addend, vec2(0)).x + "
                                    "texelFetch(addend, ivec2(0), 0).x); }";

/* Each launch needs new views and a new sampler, and one of the calls that it makes fails. */
static void fail_each_call(fixture *f) {
    enum { ADDEND = 3 };
    twq_kernel *kernel = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = adding_texels));
    twq_range ranges[2] = {twq_whole(make_buffer(f, &(uint32_t){0}, sizeof(uint32_t)))};
    char failed_calls[1024] = "";
    for (uint32_t call = 1; call == 1 || seen.failed_call; call++) {
        twq_image_binding addend = {.slot = 1, .sampler.address = {call % 3, call / 3 % 3, call / 9 % 3}};
        OK(twq_image_create(f->device,
                            TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 1, .height = 1),
                            &addend.image));
        OK(twq_image_write(f->queue, twq_level(addend.image, 0), &(uint32_t){ADDEND}, sizeof(uint32_t)));
        OK(twq_queue_finish(f->queue));
        seen.fallible_calls = 0;
        seen.failed_call = NULL;
        script.failing_call = call;
        script.failure = VK_ERROR_OUT_OF_HOST_MEMORY;
        const twq_launch_desc *desc =
            TWQ_DESC(twq_launch_desc, .bindings = ranges, .binding_count = COUNT(ranges), .images = &addend,
                     .image_count = 1);
        if (twq_launch(f->queue, kernel, twq_groups(1, 1, 1), desc) != TWQ_OK) {
            OK(twq_launch(f->queue, kernel, twq_groups(1, 1, 1), desc));
        }
        if (twq_queue_flush(f->queue) != TWQ_OK) {
            OK(twq_queue_flush(f->queue));
        }
        script.failing_call = 0;
        cr_assert_eq(read_word(f->queue, ranges[0].buffer, 0), 2 * ADDEND * call);
        size_t used = strlen(failed_calls);
        snprintf(failed_calls + used, sizeof failed_calls - used, "%s ",
                 seen.failed_call ? seen.failed_call : "");
        twq_image_destroy(addend.image);
    }
    cr_expect(strstr(failed_calls, "vkCreateBufferView") && strstr(failed_calls, "vkCreateSampler") &&
                  strstr(failed_calls, "vkCreateImageView"),
              "only these failed: %s", failed_calls);
}

Test(image_checks, lose_nothing_if_a_view_or_a_sampler_cannot_be_made) {
    script.edit = edit_without_robustness;
    pretend_run_unvalidated(fail_each_call);
}
