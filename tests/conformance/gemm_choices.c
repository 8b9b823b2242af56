/* Forces every kernel that a device lists for a problem, checks its result, and checks that a second run
 * gives the same bits. */
#include "conformance/gemm_trial.h"

/* The kinds of trial_rows from ROWS_ALIGNED on. */
enum { ROW_KINDS = 3 };

/* Forces every choice on a product with ragged tiles and a full epilogue, and on a deep one that can be
 * split. A GPU also gets a skinny product, and one with more tiles than it runs at once. `variant` selects
 * the options that the other arguments leave open. */
static void force_on_shapes(fixture *f, twq_type type, unsigned layout, trial_rows rows, unsigned variant,
                            const char *shaders) {
    forced_trial forced[4];
    size_t count = 0;
    trial_desc base = {.type = type, .layout = layout, .rows = rows, .wide = variant % 2, .seed = variant};
    base.alpha = type == TWQ_TYPE_I8 && !base.wide ? 0x1p-11 : 1;
    base.flags = type == TWQ_TYPE_F32 && layout == TRANSPOSE_B ? TWQ_GEMM_ALLOW_TF32 : 0;

    trial_desc ragged = base;
    ragged.shape = is_gpu(f) ? twq_mnk(301, 531, 203) : twq_mnk(70, 139, 75);
    ragged.beta = -2;
    ragged.bias = true;
    ragged.bias_type = (trial_bias)((variant + variant / 3) % 3);
    ragged.separate_c = variant % 3 != 0;
    ragged.activation = variant % 4;
    ragged.batches[0] = 2;
    forced[count++] = (forced_trial){ragged, shaders};

    trial_desc deep = ragged;
    deep.shape = is_gpu(f) ? twq_mnk(131, 70, 8203) : twq_mnk(9, 14, 1101);
    forced[count++] = (forced_trial){deep, shaders};

    if (is_gpu(f)) {
        base.wide = !base.wide;
        base.shape = variant % 2 ? twq_mnk(5, 1100, 2048) : twq_mnk(1100, 8, 2048);
        forced[count++] = (forced_trial){base, shaders};
    }
    if (is_gpu(f) && layout == (unsigned)type % LAYOUT_COUNT) {
        base.shape = twq_mnk(2100, 2304, 320);
        forced[count++] = (forced_trial){base, shaders};
    }
    trials_force(f, forced, count);
}

/* The cubins run every pairing of layout and alignment with each type. For the shaders a pairing costs a
 * dozen compilations, so each goes to only one of the types. A CPU runs only a few of those, and so does
 * CUDA, whose compiler is slow too. */
static void force_for_type(fixture *f, unsigned type_index) {
    bool has_cubins = lists_cubins(f);
    for (unsigned layout = 0; layout < LAYOUT_COUNT; layout++) {
        for (unsigned kind = 0; kind < ROW_KINDS; kind++) {
            bool own_pairing = (layout + kind) % COUNT(gemm_types) == type_index;
            bool among_few =
                own_pairing && (kind == type_index % ROW_KINDS || (type_index == 0 && kind == 2));
            bool runs_shaders = compiles_quickly(f) ? own_pairing : among_few;
            if (runs_shaders || has_cubins) {
                force_on_shapes(f, gemm_types[type_index], layout, ROWS_ALIGNED + kind,
                                layout * ROW_KINDS + kind, runs_shaders ? ALL_SHADERS : NO_SHADERS);
            }
        }
    }
}

DEVICE_TEST(gemm_choices, f16) {
    force_for_type(f, 0);
}

DEVICE_TEST(gemm_choices, bf16) {
    force_for_type(f, 1);
}

DEVICE_TEST(gemm_choices, f32) {
    force_for_type(f, 2);
}

DEVICE_TEST(gemm_choices, i8) {
    force_for_type(f, 3);
}

/* Whether the problem has a choice of this name. An unknown name is refused before the index is looked at, so
 * asking for an index past the last gives the answer without building a kernel. */
static bool lists_name(fixture *f, const twq_gemm_problem *problem, const char *name) {
    twq_gemm_desc desc = *problem->desc;
    desc.kernel = name;
    twq_gemm_problem forced = {problem->shape, problem->alpha, problem->beta, &desc};
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    return twq_gemm_get_choice(f->device, &forced, SIZE_MAX, &choice, NULL) != TWQ_ERROR_UNSUPPORTED;
}

DEVICE_TEST(gemm_choices, demands_narrow_the_list) {
    trial test;
    trial_open(f, &(trial_desc){.shape = {40, 40, 4096}, .type = TWQ_TYPE_F16, .alpha = 1}, &test);
    twq_gemm_choice best = {.struct_size = sizeof best};
    twq_occupancy occupancy = {.struct_size = sizeof occupancy};
    OK(twq_gemm_get_choice(f->device, &test.problem, 0, &best, &occupancy));
    cr_assert(occupancy.resident_groups.origin == TWQ_ORIGIN_UNAVAILABLE ||
              occupancy.resident_groups.value > 0);
    cr_assert_gt(best.split_k, 1, "one tile of a deep product should be split, but %s is not", best.name);
    FAILS(twq_gemm_get_choice(f->device, &test.problem, best.choice_count, &best, NULL), TWQ_ERROR_INVALID,
          "choices");

    trial_enqueue(&test, f->queue);
    trial_check(&test);
    twq_queue_info queue = {.struct_size = sizeof queue};
    OK(twq_queue_get_info(f->queue, &queue));
    cr_assert_geq(queue.scratch_bytes, best.scratch_bytes);

    test.desc.flags = TWQ_GEMM_NO_SCRATCH | TWQ_GEMM_PORTABLE;
    twq_gemm_choice frugal = choice_of(f, &test.problem, 0);
    cr_assert(frugal.scratch_bytes == 0 && frugal.choice_count < best.choice_count);
    cr_assert(!strstr(frugal.name, "wgmma") && !strstr(frugal.name, "nv2"), "%s is not portable",
              frugal.name);

    test.desc.units = TWQ_UNITS_ORDINARY;
    twq_gemm_choice ordinary = choice_of(f, &test.problem, 0);
    cr_assert_eq(ordinary.units, TWQ_UNITS_ORDINARY);
    test.desc.units = TWQ_UNITS_MATRIX;
    if (has_matrix_units(f, TWQ_TYPE_F16)) {
        cr_assert_eq(choice_of(f, &test.problem, 0).units, TWQ_UNITS_MATRIX);
        cr_assert_not(lists_name(f, &test.problem, ordinary.name));
    } else {
        FAILS(twq_gemm(f->queue, test.problem.shape, 1, 0, &test.desc), TWQ_ERROR_UNSUPPORTED,
              "no matrix units for f16");
    }
    trial_close(&test);
}

enum { GROUP_SIZE = 9 };

/* Which of a group's choices a test forces. */
typedef enum forced_choices { FORCE_NONE, FORCE_CUBINS, FORCE_ALL } forced_choices;

static void force_on_group(fixture *f, trial *tests, const char *shaders) {
    choice_names list;
    list_choices(f, &tests[0].problem, shaders, &list);
    build_choices(f, &tests[0].problem, &list);
    size_t forced = 0;
    for (size_t index = 0; index < list.count; index++) {
        bool fits_all = true;
        for (size_t other = 1; other < GROUP_SIZE && fits_all; other++) {
            fits_all = lists_name(f, &tests[other].problem, list.names[index]);
        }
        if (fits_all) {
            trials_run_grouped(tests, GROUP_SIZE, list.names[index]);
            forced++;
        }
    }
    cr_assert_gt(forced, 0, "no kernel fits all the products of the group");
}

/* Runs a group of products of random shapes, one of them empty. It then forces each of the `which` kernels
 * that fits them all. With FORCE_NONE, one product has k = 0 instead. */
static void run_group(fixture *f, trial_desc setup, forced_choices which) {
    uint64_t random = setup.seed;
    uint64_t longest = is_gpu(f) ? 400 : 80;
    trial tests[GROUP_SIZE];
    for (size_t index = 0; index < GROUP_SIZE; index++) {
        setup.shape.m = index == 3 ? 0 : 1 + random_below(&random, longest);
        setup.shape.n = 1 + random_below(&random, longest);
        setup.shape.k = index == 5 && which == FORCE_NONE ? 0 : 1 + random_below(&random, longest);
        setup.alpha = index % 2 ? 1 : 0.5;
        setup.beta = (double)(index % 3);
        setup.bias = index % 4 == 0;
        setup.separate_c = index > 4;
        setup.seed++;
        trial_open(f, &setup, &tests[index]);
    }
    trials_run_grouped(tests, GROUP_SIZE, NULL);
    if (which != FORCE_NONE) {
        force_on_group(f, tests, which == FORCE_ALL ? ALL_SHADERS : NO_SHADERS);
    }
    for (size_t index = 0; index < GROUP_SIZE; index++) {
        trial_close(&tests[index]);
    }
}

DEVICE_TEST(gemm_choices, grouped) {
    OK(twq_gemm_grouped(f->queue, NULL, 0));
    bool has_cubins = lists_cubins(f);
    run_group(f, (trial_desc){.type = TWQ_TYPE_F16, .layout = TRANSPOSE_B, .flags = TWQ_GEMM_NO_SCRATCH},
              FORCE_NONE);
    run_group(f, (trial_desc){.type = TWQ_TYPE_F16, .layout = TRANSPOSE_B},
              is_gpu(f) ? FORCE_ALL : FORCE_NONE);
    for (unsigned variant = 0; variant < (has_cubins ? 16 : 4); variant++) {
        run_group(f,
                  (trial_desc){.type = gemm_types[variant % 4],
                               .wide = variant % 4 == 3 || variant % 3 == 1,
                               .layout = (variant + variant / 4) % LAYOUT_COUNT,
                               .rows = (variant + 1 + variant / 8) % 4,
                               .activation = variant / 2 % 4,
                               .seed = 100 * (uint64_t)variant},
                  has_cubins ? FORCE_CUBINS : FORCE_NONE);
    }
}
