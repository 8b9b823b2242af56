/* What the planner of the shaders chooses, on an H100 that runs no cubins. */
#include "base/numbers.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "planner/trial.h"

static gemm_problem checked_problem(const planned_gemm *gemm) {
    gemm_problem problem;
    gemm_arguments arguments = {gemm->problem.shape, 1, gemm->problem.beta};
    OK(gemm_check(gemm->on->device, &arguments, &gemm->desc, &problem));
    return problem;
}

/* Returns the best plan, and builds no kernel. In a search for it, the planner skips the variants that it
 * believes cannot win, so this also checks that it heads the list of all. */
static gemm_plan best_plan(planned_device *on, const planned_desc *setup) {
    planned_gemm gemm;
    planned_gemm_open(on, setup, &gemm);
    gemm_problem problem = checked_problem(&gemm);
    gemm_plan chosen;
    OK(gemm_choose(on->device, &problem, NULL, &chosen, NULL));
    plan_list all;
    OK(gemm_list(on->device, &problem, NULL, &all));
    const plan_header *first = plan_list_at(&all, 0);
    cr_assert_str_eq(chosen.common.name, first->name, "%s", gemm.description);
    cr_assert_str_eq(chosen.common.suffix, first->suffix, "%s", gemm.description);
    plan_list_free(&all);
    planned_gemm_close(&gemm);
    return chosen;
}

Test(shaders, skipping_variants_never_loses_the_best) {
    enum { PROBLEMS = 4000, MOST_BITS = 14 };
    const planned_desc kinds[] = {
        {.type = TWQ_TYPE_F16},
        {.type = TWQ_TYPE_BF16},
        {.type = TWQ_TYPE_F32},
        {.type = TWQ_TYPE_I8},
        {.type = TWQ_TYPE_F64},
        {.type = TWQ_TYPE_F16, .weights = TWQ_TYPE_I4},
        {.type = TWQ_TYPE_BF16, .weights = TWQ_TYPE_I8, .offset = 1},
    };
    planned_device on = planned_open_for_shaders(&h100);
    uint64_t random = 1;
    for (size_t index = 0; index < PROBLEMS; index++) {
        uint64_t sides[3];
        for (size_t side = 0; side < COUNT_OF(sides); side++) {
            uint64_t limit = UINT64_C(2) << random_below(&random, MOST_BITS);
            sides[side] =
                round_up(1 + random_below(&random, limit), index % 3 && (side > 0 || index % 2) ? 16 : 1);
        }
        planned_desc setup = kinds[index % COUNT_OF(kinds)];
        setup.shape = twq_mnk(sides[0], sides[1], round_up(sides[2], setup.weights ? GEMM_LEAST_GROUP : 1));
        setup.transposed_b = setup.weights || index % 5 < 2;
        setup.batches = index % 11 ? 0 : 3;
        best_plan(&on, &setup);
    }
    planned_close(&on);
}

Test(shaders, few_rows_get_the_lowest_matrix_vector_kernel) {
    const twq_shape layers[] = {{0, 4096, 4096}, {0, 14336, 4096}, {0, 4096, 14336},
                                {0, 3072, 768},  {0, 768, 3072},   {0, 50257, 768}};
    const planned_desc kinds[] = {
        {.type = TWQ_TYPE_F16, .transposed_b = true},
        {.type = TWQ_TYPE_F16, .transposed_b = true, .offset = 1},
        {.type = TWQ_TYPE_F16, .transposed_b = true, .weights = TWQ_TYPE_I4},
        {.type = TWQ_TYPE_BF16, .transposed_b = true, .weights = TWQ_TYPE_I8},
        {.type = TWQ_TYPE_BF16},
        {.type = TWQ_TYPE_F32},
        {.type = TWQ_TYPE_I8, .transposed_b = true},
    };
    const char *const names[] = {"gemv_1", "gemv_4", "gemv_8"};
    planned_device on = planned_open_for_shaders(&h100);
    for (size_t index = 0; index < COUNT_OF(layers) * COUNT_OF(kinds); index++) {
        planned_desc setup = kinds[index % COUNT_OF(kinds)];
        setup.shape = layers[index / COUNT_OF(kinds)];
        for (setup.shape.m = 1; setup.shape.m <= 8; setup.shape.m++) {
            const char *name = best_plan(&on, &setup).common.name;
            cr_expect_str_eq(name, names[(setup.shape.m > 1) + (setup.shape.m > 4)],
                             "kind %zu, layer %zu, m %zu: %s", index % COUNT_OF(kinds),
                             index / COUNT_OF(kinds), (size_t)setup.shape.m, name);
        }
    }
    planned_desc narrow = {.shape = {1, 64, 65536}, .type = TWQ_TYPE_F16, .transposed_b = true};
    gemm_plan split = best_plan(&on, &narrow);
    cr_assert(starts_with(split.common.name, "gemv_") && gemm_splits(&split), "%s", split.common.name);
    planned_close(&on);
}

Test(shaders, weights_are_repacked_only_for_many_rows) {
    planned_device on = planned_open_for_shaders(&h100);
    planned_desc setup = {
        .shape = {64, 14336, 4096}, .type = TWQ_TYPE_F16, .weights = TWQ_TYPE_I4, .transposed_b = true};
    gemm_plan plan = best_plan(&on, &setup);
    cr_assert(plan.units == TWQ_UNITS_MATRIX && !plan.repack_b, "%s", plan.common.name);
    setup.shape.m = 4096;
    plan = best_plan(&on, &setup);
    cr_assert(plan.units == TWQ_UNITS_MATRIX && plan.repack_b, "%s", plan.common.name);
    setup.flags = TWQ_GEMM_NO_SCRATCH;
    plan = best_plan(&on, &setup);
    cr_assert(plan.units == TWQ_UNITS_MATRIX && !plan.repack_b, "%s", plan.common.name);
    planned_close(&on);
}

Test(shaders, f64_is_emulated_only_where_it_must_be) {
    planned_device on = planned_open_for_shaders(&h100);
    planned_desc setup = {.shape = {2048, 2048, 2048}, .type = TWQ_TYPE_F64};
    cr_assert_str_eq(best_plan(&on, &setup).common.name, "f64_medium");
    setup.shape.m = 4;
    cr_assert_str_eq(best_plan(&on, &setup).common.name, "f64_wide");
    setup.shape = twq_mnk(1, 1, 1);
    cr_assert_str_neq(best_plan(&on, &setup).common.name, "f64_emulated");
    on.device->info.features &= ~TWQ_FEATURE_FLOAT64;
    cr_assert_str_eq(best_plan(&on, &setup).common.name, "f64_emulated");
    planned_close(&on);
}

/* Most GPUs are so slow in f64 that one launch of this product could trip the driver's watchdog. */
Test(shaders, f64_is_cut_into_shorter_launches) {
    planned_device on = planned_open_for_shaders(&h100);
    const twq_type types[] = {TWQ_TYPE_F32, TWQ_TYPE_F64};
    for (size_t index = 0; index < COUNT_OF(types); index++) {
        planned_gemm gemm;
        planned_gemm_open(&on, &(planned_desc){.shape = {4096, 4096, 4096}, .type = types[index]}, &gemm);
        cr_assert_eq(planned_choice(&gemm, 0).launch_count > 1, types[index] == TWQ_TYPE_F64);
        planned_gemm_close(&gemm);
    }
    planned_close(&on);
}

/* Only Vulkan lists the kernel "bound". */
static void check_built_ahead(const planned_desc *setup, const char *kernel, size_t kernel_count) {
    planned_device on =
        starts_with(kernel, "bound") ? planned_open_importing(false) : planned_open_for_shaders(&h100);
    planned_gemm gemm;
    planned_gemm_open(&on, setup, &gemm);
    gemm.desc.kernel = kernel;
    twq_gemm_choice choice = planned_choice(&gemm, 0);
    cr_assert_eq(on.device->builtins.count, kernel_count, "%s", kernel);
    planned_run(&gemm, kernel);
    cr_assert_eq(on.device->builtins.count, kernel_count, "%s", kernel);
    cr_assert_eq(recorded_launch_count, choice.launch_count, "%s", kernel);
    planned_gemm_close(&gemm);
    planned_close(&on);
}

/* Building a shader on this backend translates it to CUDA C. */
Test(shaders, describing_a_plan_builds_all_its_kernels) {
    planned_desc setup = {.shape = {3, 70, 8192}, .type = TWQ_TYPE_F16, .transposed_b = true, .offset = 1};
    check_built_ahead(&setup, "khr_large+pack+split", 3);
    check_built_ahead(&setup, "gemv_4+split", 2);
    setup.weights = TWQ_TYPE_I4;
    check_built_ahead(&setup, "khr_large+pack+split", 4);
    check_built_ahead(&setup, "khr_small", 1);
    check_built_ahead(&setup, "gemv_8", 1);
    check_built_ahead(&setup, "bound+pack+split", 3);
    setup = (planned_desc){.shape = setup.shape, .type = TWQ_TYPE_F64};
    check_built_ahead(&setup, "f64_wide+split", 2);
    check_built_ahead(&setup, "f64_bound+split", 2);
    check_built_ahead(&setup, "f64_emulated+split", 2);
}
