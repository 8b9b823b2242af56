/* Which kernel sets a device is offered, and how their plans are listed. */
#include "base/numbers.h"
#include "builds.h"
#include "ops/common/plans.h"
#include "planner/trial.h"

static bool is_cubin(const twq_gemm_choice *choice) {
    return choice->kernel_set == TWQ_KERNEL_SET_CUDA;
}

/* Unaligned and deep, so that every kernel also has its repacking and splitting plans. */
static const planned_desc many_plans = {.shape = {131, 70, 8203}, .type = TWQ_TYPE_F16};

static size_t count_choices(const described_gpu *gpu, bool has_nvrtc) {
    planned_device on = planned_open(gpu, has_nvrtc);
    planned_gemm gemm;
    planned_gemm_open(&on, &many_plans, &gemm);
    size_t count = planned_choice(&gemm, 0).choice_count;
    planned_gemm_close(&gemm);
    planned_close(&on);
    return count;
}

/* Describing a shader's choice builds it, which on this backend translates it to CUDA C. */
Test(kernel_sets, with_nvrtc_the_shaders_follow_the_cubins) {
    size_t cubin_count = count_choices(&h100, false);
    planned_device on = planned_open(&h100, true);
    planned_gemm gemm;
    planned_gemm_open(&on, &many_plans, &gemm);
    size_t count = planned_choice(&gemm, 0).choice_count;
    cr_assert_gt(count, cubin_count);
    for (size_t index = 0; index < count; index++) {
        twq_gemm_choice choice = planned_choice(&gemm, index);
        cr_assert_eq(is_cubin(&choice), index < cubin_count, "choice %zu is %s", index, choice.name);
        cr_assert_null(strstr(choice.name, "bound"), "%s reads past the end of a buffer", choice.name);
        planned_run(&gemm, choice.name);
        cr_assert_eq(recorded_launch_count, choice.launch_count, "%s", choice.name);
        cr_assert_eq(recorded_launches[0].kernel->entry[0] != '\0', is_cubin(&choice), "%s", choice.name);
    }
    planned_gemm_close(&gemm);
    planned_close(&on);
}

/* Runs a GEMM with no kernel forced, and says whether a cubin multiplied it. */
static bool runs_cubin(const twq_device_info *info) {
    planned_device on = {.info = *info, .device = described_open(info)};
    OK(twq_queue_create(on.device, NULL, &on.queue));
    planned_gemm gemm;
    planned_gemm_open(&on, &(planned_desc){.shape = {2048, 2048, 64}, .type = TWQ_TYPE_F16}, &gemm);
    planned_run(&gemm, NULL);
    cr_assert_eq(recorded_launch_count, 1);
    bool cubin = recorded_launches[0].kernel->entry[0] != '\0';
    planned_gemm_close(&gemm);
    planned_close(&on);
    return cubin;
}

Test(kernel_sets, capabilities_decide_and_the_backend_does_not) {
    const twq_backend backends[] = {TWQ_BACKEND_CUDA, TWQ_BACKEND_VULKAN};
    for (size_t index = 0; index < COUNT_OF(backends); index++) {
        twq_device_info info = describe_gpu(&h100);
        describe_shaders(&info);
        info.backend = backends[index];
        cr_assert(runs_cubin(&info));
        info.features &= ~TWQ_FEATURE_CUDA_KERNELS;
        cr_assert_not(runs_cubin(&info));
    }
}

Test(kernel_sets, a_card_older_than_the_build_gets_the_shaders) {
    described_build = build_for_90;
    twq_device_info info = describe_gpu(&a100);
    describe_shaders(&info);
    cr_assert_not(runs_cubin(&info));

    planned_device on = planned_open(&a100, false);
    planned_gemm gemm;
    planned_gemm_open(&on, &many_plans, &gemm);
    FAILS(twq_gemm(on.queue, gemm.problem.shape, 1, 0, &gemm.desc), TWQ_ERROR_UNSUPPORTED,
          "no GEMM kernel for f16");
    planned_gemm_close(&gemm);
    planned_close(&on);
}

/* There is no cooperative-matrix shader for f32. The one for another type must not be run in its place. */
Test(kernel_sets, a_matrix_shape_without_a_shader_is_not_used) {
    twq_device_info info = describe_gpu(&h100);
    describe_shaders(&info);
    info.features &= ~TWQ_FEATURE_CUDA_KERNELS;
    info.matrix_shapes = &(twq_matrix_shape){16, 16, 16, TWQ_TYPE_F32, TWQ_TYPE_F32};
    info.matrix_shape_count = 1;
    planned_device on = {.info = info, .device = described_open(&info)};
    OK(twq_queue_create(on.device, NULL, &on.queue));
    planned_gemm gemm;
    planned_gemm_open(&on, &(planned_desc){.shape = {2048, 2048, 2048}, .type = TWQ_TYPE_F32}, &gemm);
    cr_assert_eq(planned_choice(&gemm, 0).units, TWQ_UNITS_ORDINARY);
    planned_gemm_close(&gemm);
    planned_close(&on);
}

Test(kernel_sets, a_list_keeps_any_number_of_plans_in_order) {
    enum { PLANS_PER_SET = 500 };
    typedef struct numbered_plan {
        plan_header common;
        size_t number;
    } numbered_plan;

    planned_device on = planned_open(&h100, true);
    plan_list list;
    plan_list_begin_all(&list, on.device, NULL, sizeof(numbered_plan));
    uint64_t random = 1;
    size_t offered = 0;
    while (plan_list_next_set(&list)) {
        for (size_t index = 0; index < PLANS_PER_SET; index++) {
            numbered_plan plan = {{"kernel", "", .microseconds = (double)random_below(&random, 50)},
                                  offered++};
            plan_list_add(&list, &plan.common);
        }
    }
    OK(list.status);
    cr_assert(offered == 2 * PLANS_PER_SET && list.count == offered);
    for (size_t rank = 1; rank < list.count; rank++) {
        const numbered_plan *before = plan_list_at(&list, rank - 1);
        const numbered_plan *plan = plan_list_at(&list, rank);
        cr_assert_eq(plan->number / PLANS_PER_SET, rank / PLANS_PER_SET, "the first set comes first");
        bool tied = before->common.microseconds == plan->common.microseconds;
        cr_assert(rank == PLANS_PER_SET || (tied ? before->number < plan->number
                                                 : before->common.microseconds < plan->common.microseconds));
    }
    plan_list_free(&list);
    planned_close(&on);
}
