/* The planner of the cubin kernel set, on described GPUs from sm_75 to sm_120. */
#include <math.h>

#include "base/numbers.h"
#include "builds.h"
#include "planner/trial.h"

static const twq_type input_types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32, TWQ_TYPE_I8};

/* Runs a choice, and checks its launches against the kernels' rules and against its own description. */
static void check_choice(const planned_gemm *gemm, const twq_gemm_choice *choice, const char *forced) {
    char what[256];
    (void)snprintf(what, sizeof what, "%s, %s", gemm->description, choice->name);
    planned_run(gemm, forced);
    double multiply_adds = 0;
    const recorded_launch *first_multiply = NULL;
    for (size_t index = 0; index < recorded_launch_count; index++) {
        multiply_adds += check_launch(gemm->on, &recorded_launches[index], what);
        if (!first_multiply && strstr(recorded_launches[index].kernel->entry, "ma_")) {
            first_multiply = &recorded_launches[index];
        }
    }
    twq_shape shape = gemm->problem.shape;
    uint64_t scratch_limit = min_u64(512 * MIB, gemm->on->info.device_local_bytes / 16);
    bool allows_scratch = !(gemm->desc.flags & TWQ_GEMM_NO_SCRATCH);
    const char *fault = NULL;
    double expected = (double)shape.m * (double)shape.n * (double)shape.k * (double)gemm->batch.count;
    if (fabs(multiply_adds - expected) > expected * 1e-14) {
        fault = "its launches do not add up to the problem";
    } else if (recorded_launch_count != choice->launch_count) {
        fault = "launch_count is wrong";
    } else if (!first_multiply || first_multiply->groups.x != choice->groups.x ||
               strncmp(first_multiply->kernel->entry, choice->name, strcspn(choice->name, "+")) != 0) {
        fault = "it runs another kernel or grid than it describes";
    } else if (choice->scratch_bytes > (allows_scratch ? scratch_limit : 0)) {
        fault = "it takes too much scratch memory";
    } else if ((gemm->desc.flags & TWQ_GEMM_PORTABLE) && starts_with(choice->name, "wgmma")) {
        fault = "it is not portable";
    }
    if (fault) {
        cr_assert_fail("%s: %s", what, fault);
    }
}

static bool has_tensor_cores(uint32_t architecture, const planned_desc *setup) {
    if (setup->type == TWQ_TYPE_F32 && !(setup->flags & TWQ_GEMM_ALLOW_TF32)) {
        return false;
    }
    return architecture >= 80 || setup->type == TWQ_TYPE_F16 || setup->type == TWQ_TYPE_I8;
}

static void check_every_choice(planned_device *on, const planned_desc *setup) {
    planned_gemm gemm;
    planned_gemm_open(on, setup, &gemm);
    twq_gemm_choice best = planned_choice(&gemm, 0);
    check_choice(&gemm, &best, NULL);
    bool any_on_tensor_cores = false;
    bool plain_mma = false;
    bool plain_fma = false;
    for (size_t index = 0; index < best.choice_count; index++) {
        twq_gemm_choice choice = planned_choice(&gemm, index);
        if (on->info.backend == TWQ_BACKEND_VULKAN && choice.kernel_set == TWQ_KERNEL_SET_SHADERS) {
            break; /* the shaders follow */
        }
        check_choice(&gemm, &choice, choice.name);
        any_on_tensor_cores |= choice.units == TWQ_UNITS_MATRIX;
        plain_mma |= starts_with(choice.name, setup->type == TWQ_TYPE_F64 ? "dmma" : "mma") &&
                     choice.scratch_bytes == 0;
        plain_fma |= choice.units == TWQ_UNITS_ORDINARY && (choice.scratch_bytes == 0 || setup->weights);
    }
    bool expected = has_tensor_cores(on->info.compute_capability, setup);
    cr_assert(plain_fma, "%s has no choice on the ordinary cores without scratch memory", gemm.description);
    cr_assert(any_on_tensor_cores == expected && plain_mma == expected, "%s", gemm.description);
    planned_gemm_close(&gemm);
}

static uint64_t random_dimension(uint64_t *random) {
    const uint64_t sizes[] = {1 + random_below(random, 20), 1 + random_below(random, 600),
                              8 + 8 * random_below(random, 600), UINT64_C(64) << random_below(random, 8)};
    return sizes[random_below(random, COUNT_OF(sizes))];
}

static void check_random_problems(planned_device *on) {
    uint64_t random = on->info.compute_capability;
    for (unsigned trial = 0; trial < 128; trial++) {
        planned_desc setup = {
            .type = input_types[trial % 4], .transposed_a = trial & 4, .transposed_b = trial & 8};
        setup.shape.m = random_dimension(&random);
        setup.shape.n = random_dimension(&random);
        setup.shape.k = random_dimension(&random);
        setup.offset = random_below(&random, 3) == 0 ? 1 + random_below(&random, 8) : 0;
        setup.batches = random_below(&random, 4) == 0 ? 2 + random_below(&random, 12) : 0;
        setup.adds = random_below(&random, 2);
        setup.flags = random_below(&random, 2) ? TWQ_GEMM_ALLOW_TF32 : (uint32_t)random_below(&random, 8);
        if (on->info.backend == TWQ_BACKEND_VULKAN) {
            setup.flags &= ~TWQ_GEMM_PORTABLE;
        }
        if (trial >= 96 && trial % 4 >= 2) {
            setup.type = TWQ_TYPE_F64;
        } else if (trial >= 96) {
            setup.weights = trial & 4 ? TWQ_TYPE_I4 : TWQ_TYPE_I8;
            setup.shape.k = round_up(setup.shape.k, 32);
            setup.flags &= ~TWQ_GEMM_NO_SCRATCH; /* the ordinary cores need widened weights */
            setup.transposed_a = false;
            setup.transposed_b = true;
        }
        check_every_choice(on, &setup);
    }
}

ON_EACH_GPU(cubin_plans, every_choice_of_random_problems_can_run) {
    planned_device on = planned_open(gpu, false);
    check_random_problems(&on);
    planned_close(&on);
}

ON_EACH_GPU(cubin_plans, every_choice_of_extreme_problems_can_run) {
    const planned_desc setups[] = {
        {.shape = {1, 1, 1}},
        {.shape = {300, 200, 0}, .adds = true},
        {.shape = {1, 1, INT32_MAX}, .transposed_b = true},
        {.shape = {INT32_MAX, 1, 1}},
        {.shape = {60000, 60000, 16}},
        {.shape = {2, 2, 2}, .batches = 100000000},
        /* Repacking these takes several passes. */
        {.shape = {2049, 2047, 2051}, .batches = 100, .adds = true},
    };
    planned_device on = planned_open(gpu, false);
    for (size_t index = 0; index < COUNT_OF(setups); index++) {
        planned_desc setup = setups[index];
        setup.type = index % 2 ? TWQ_TYPE_I8 : TWQ_TYPE_F16;
        check_every_choice(&on, &setup);
    }
    planned_close(&on);
}

static twq_gemm_choice best_for(planned_device *on, planned_desc setup) {
    planned_gemm gemm;
    planned_gemm_open(on, &setup, &gemm);
    twq_gemm_choice best = planned_choice(&gemm, 0);
    planned_gemm_close(&gemm);
    return best;
}

ON_EACH_GPU(cubin_plans, the_first_choice_suits_the_problem) {
    planned_device on = planned_open(gpu, false);
    const char *family = gpu->architecture == 90 ? "wgmma_128x" : "mma_128x";
    planned_desc setup = {.shape = {4096, 4096, 4096}, .type = TWQ_TYPE_F16, .transposed_b = true};
    twq_gemm_choice large = best_for(&on, setup);
    cr_assert(starts_with(large.name, family) && large.launch_count == 1, "%s", large.name);

    setup.shape = twq_mnk(4097, 4095, 4093);
    twq_gemm_choice unaligned = best_for(&on, setup);
    cr_assert(starts_with(unaligned.name, family) && strstr(unaligned.name, "+pack"), "%s", unaligned.name);

    setup.shape = twq_mnk(64, 64, 65536);
    twq_gemm_choice deep = best_for(&on, setup);
    cr_assert(deep.units == TWQ_UNITS_MATRIX && deep.groups.x >= gpu->sm_count / 2, "%s", deep.name);

    for (setup.shape = twq_mnk(1, 4096, 4096); setup.shape.m <= 8; setup.shape.m++) {
        cr_assert(starts_with(best_for(&on, setup).name, "gemv_"), "%s", best_for(&on, setup).name);
    }

    setup = (planned_desc){.shape = {4096, 4096, 4096}, .type = TWQ_TYPE_F32};
    cr_assert_str_eq(best_for(&on, setup).name, "fma_128x128");
    planned_close(&on);
}

/* Without scratch memory the table stays in upload memory, where check_launch can read it. */
ON_EACH_GPU(cubin_plans, a_group_is_one_launch_that_covers_every_product) {
    enum { PRODUCTS = 7 };
    planned_device on = planned_open(gpu, false);
    uint64_t random = gpu->architecture;
    for (unsigned trial = 0; trial < 16; trial++) {
        planned_desc setup = {
            .type = input_types[trial % 4], .transposed_a = trial & 4, .transposed_b = trial & 8};
        setup.flags = TWQ_GEMM_NO_SCRATCH | TWQ_GEMM_ALLOW_TF32;
        planned_gemm gemms[PRODUCTS];
        twq_gemm_problem problems[PRODUCTS];
        double multiply_adds = 0;
        for (size_t index = 0; index < PRODUCTS; index++) {
            setup.shape.m = random_dimension(&random);
            setup.shape.n = random_dimension(&random);
            setup.shape.k = index == 3 ? 0 : random_dimension(&random);
            setup.adds = index % 2;
            planned_gemm_open(&on, &setup, &gemms[index]);
            problems[index] = gemms[index].problem;
            multiply_adds += (double)(setup.shape.m * setup.shape.n * setup.shape.k);
        }
        recorded_launch_count = 0;
        OK(twq_gemm_grouped(on.queue, problems, PRODUCTS));
        cr_assert_eq(recorded_launch_count, 1, "%s", gemms[0].description);
        cr_assert_eq(check_launch(&on, &recorded_launches[0], gemms[0].description), multiply_adds);
        for (size_t index = 0; index < PRODUCTS; index++) {
            planned_gemm_close(&gemms[index]);
        }
    }
    planned_close(&on);
}

Test(cubin_plans, every_imported_choice_can_run) {
    planned_device on = planned_open_importing(true);
    check_random_problems(&on);
    planned_desc long_one = {.shape = {32768, 32768, 16384}, .type = TWQ_TYPE_F16, .transposed_b = true};
    twq_gemm_choice best = best_for(&on, long_one);
    cr_assert(starts_with(best.name, "wgmma_128x") && best.launch_count > 1, "%s", best.name);
    planned_gemm gemm;
    planned_gemm_open(&on, &long_one, &gemm);
    check_choice(&gemm, &best, NULL);
    planned_gemm_close(&gemm);
    long_one.flags = TWQ_GEMM_PORTABLE;
    cr_assert(starts_with(best_for(&on, long_one).name, "khr_"));
    planned_close(&on);
}

Test(cubin_plans, a_failed_self_check_leaves_the_shaders) {
    planned_device on = planned_open_importing(false);
    planned_desc setup = {.shape = {4096, 4096, 4096}, .type = TWQ_TYPE_F16};
    cr_assert(starts_with(best_for(&on, setup).name, "khr_"));
    planned_close(&on);
}

/* The driver then runs sm_75's code, which has no bf16 and no cp.async, whatever the card could do. */
Test(cubin_plans, a_build_for_older_cards_limits_a_newer_one) {
    described_build = build_for_75;
    planned_device on = planned_open(&h100, false);
    planned_desc setup = {.shape = {1024, 1024, 1024}, .type = TWQ_TYPE_F16};
    cr_assert(starts_with(best_for(&on, setup).name, "mma_"));
    check_every_choice(&on, &setup);
    setup.type = TWQ_TYPE_BF16;
    cr_assert(starts_with(best_for(&on, setup).name, "fma_"));
    planned_close(&on);
}

Test(cubin_plans, turing_refuses_to_put_bf16_on_tensor_cores) {
    planned_device on = planned_open(&t4, true);
    planned_gemm gemm;
    planned_gemm_open(&on, &(planned_desc){{64, 64, 64}, TWQ_TYPE_BF16, .units = TWQ_UNITS_MATRIX}, &gemm);
    FAILS(twq_gemm(on.queue, gemm.problem.shape, 1, 0, &gemm.desc), TWQ_ERROR_UNSUPPORTED,
          "no matrix units for bf16");
    planned_gemm_close(&gemm);
    planned_close(&on);
}
