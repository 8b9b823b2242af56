/* Tests the CUDA kernels on a Vulkan device that imports them. The other GEMM tests force each of them there
 * too, and these cover what is particular to importing. */
#include "conformance/gemm_trial.h"
#include "support/own_device.h"

#define IMPORT_TEST(name) BACKEND_TEST(TWQ_BACKEND_VULKAN, gemm_imported, name##_vulkan)

/* Its kernel has the most shared memory. */
static const trial_desc large = {
    {2048, 2304, 128}, TWQ_TYPE_F16, .layout = TRANSPOSE_B, .alpha = 1, .bias = true};

static bool is_wgmma(const twq_gemm_choice *choice) {
    return strncmp(choice->name, "wgmma", strlen("wgmma")) == 0;
}

IMPORT_TEST(portable_selects_the_shaders) {
    NEED_CUBINS(f);
    trial test;
    choice_names cubins;
    trial_open(f, &large, &test);
    twq_gemm_choice best = choice_of(f, &test.problem, 0);
    cr_assert(is_wgmma(&best), "%s", best.name);
    test.desc.flags = TWQ_GEMM_PORTABLE;
    list_choices(f, &test.problem, NO_SHADERS, &cubins);
    cr_assert_eq(cubins.count, 0, "%s is listed", cubins.names[0]);
    trial_enqueue(&test, f->queue);
    trial_check(&test);
    trial_close(&test);
}

IMPORT_TEST(results_and_resources_are_those_of_cuda) {
    NEED_CUBINS(f);
    fixture cuda = fixture_open(f->context, "cuda");
    fixture *fixtures[] = {f, &cuda};
    trial tests[2];
    twq_gemm_choice choices[2];
    for (size_t side = 0; side < 2; side++) {
        trial_open(fixtures[side], &large, &tests[side]);
        tests[side].desc.kernel = "wgmma_128x256";
        choices[side] = choice_of(fixtures[side], &tests[side].problem, 0);
        trial_enqueue(&tests[side], fixtures[side]->queue);
        trial_check(&tests[side]);
    }
    cr_assert(memcmp(tests[0].result, tests[1].result, tests[0].out.size) == 0);
    cr_assert_gt(choices[0].registers.value, 0);
    cr_assert_eq(choices[0].registers.value, choices[1].registers.value);
    cr_assert_eq(choices[0].shared_bytes.value, choices[1].shared_bytes.value);
    cr_assert_eq(choices[0].local_bytes.value, choices[1].local_bytes.value);
    trial_close(&tests[0]);
    trial_close(&tests[1]);
    fixture_close(&cuda);
}

/* High priority needs the graphics family, beside which the kernels would never end. */
IMPORT_TEST(priority_is_on_request_and_leaves_the_shaders) {
    NEED_CUBINS(f);
    const twq_queue_desc *urgent = TWQ_DESC(twq_queue_desc, .priority = TWQ_PRIORITY_HIGH);
    twq_queue *queue;
    FAILS(twq_queue_create(f->device, urgent, &queue), TWQ_ERROR_UNSUPPORTED, "twq_device_desc.features");

    fixture ranked = {.context = f->context, .info.struct_size = sizeof ranked.info};
    OK(twq_device_create(
        f->context, TWQ_DESC(twq_device_desc, .selector = f->info.id, .features = TWQ_FEATURE_QUEUE_PRIORITY),
        &ranked.device));
    OK(twq_device_get_info(ranked.device, &ranked.info));
    OK(twq_queue_create(ranked.device, urgent, &ranked.queue));
    cr_assert(!lists_cubins(&ranked));
    trials_run(&ranked, &large, 1);
    fixture_close(&ranked);
}

IMPORT_TEST(a_queue_that_prefers_the_graphics_family_runs_them) {
    NEED_CUBINS(f);
    trial test;
    twq_queue *queue;
    trial_open(f, &large, &test);
    OK(twq_queue_finish(f->queue));
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .flags = TWQ_QUEUE_GRAPHICS_FAMILY), &queue));
    trial_enqueue(&test, queue);
    OK(twq_queue_finish(queue));
    twq_queue_destroy(queue);
    trial_check(&test);
    trial_close(&test);
}

IMPORT_TEST(a_wrapped_device_needs_the_extension_and_no_graphics_queue) {
    NEED_CUBINS(f);
    const uint32_t extras[] = {0, OWN_BINARY_IMPORT, OWN_BINARY_IMPORT | OWN_GRAPHICS_QUEUE};
    for (size_t index = 0; index < COUNT(extras); index++) {
        own_device own = own_device_open(f, OWN_ALL | extras[index]);
        cr_assert_eq(lists_cubins(&own.f), extras[index] == OWN_BINARY_IMPORT, "%zu", index);
        trials_run(&own.f, &large, 1);
        own_device_close(&own);
    }
}
