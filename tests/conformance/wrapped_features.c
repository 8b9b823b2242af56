/* Tests results on a program's own Vulkan device, whose enabled features make twinq rewrite its shaders. */
#include "conformance/gemm_trial.h"
#include "support/kernels.h"
#include "support/own_device.h"

BACKEND_TEST(TWQ_BACKEND_VULKAN, wrapped, matrices_work_without_the_full_subgroups_feature_vulkan) {
    SKIP_UNLESS(f, has_matrix_units(f, TWQ_TYPE_F16), "the device has no matrix units for f16");
    own_device own = own_device_open(f, OWN_ALL & ~OWN(computeFullSubgroups));
    trials_run(&own.f, &(trial_desc){{70, 50, 90}, TWQ_TYPE_F16, .alpha = 1, .units = TWQ_UNITS_MATRIX}, 1);
    own_device_close(&own);
}

static const char counting_source[] = "#version 450\n"
                                      "layout(local_size_x = 64) in;"
                                      "layout(binding = 0) coherent buffer Total { uint total; };"
                                      "shared uint part;"
                                      "void main() {"
                                      "    part = 0; barrier();"
                                      "    atomicAdd(part, 2); memoryBarrierShared(); barrier();"
                                      "    if (gl_LocalInvocationIndex == 0) atomicAdd(total, part);"
                                      "}";

BACKEND_TEST(TWQ_BACKEND_VULKAN, wrapped, atomics_work_with_the_memory_model_but_no_device_scope_vulkan) {
    own_device own = own_device_open(f, OWN(vulkanMemoryModel));
    /* With no 16-bit storage, GEMM stores half a word by atomics. */
    trials_run(&own.f, &(trial_desc){{70, 51, 90}, TWQ_TYPE_F16, .rows = ROWS_ODD, .alpha = 1}, 1);

    twq_kernel *count = make_kernel(&own.f, TWQ_DESC(twq_kernel_desc, .glsl = counting_source));
    twq_range total = twq_whole(make_buffer(&own.f, &(uint32_t){0}, sizeof(uint32_t)));
    OK(twq_launch(own.f.queue, count, twq_groups(100, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &total, .binding_count = 1)));
    cr_assert_eq(read_word(own.f.queue, total.buffer, 0), 100 * 64 * 2);
    own_device_close(&own);
}
