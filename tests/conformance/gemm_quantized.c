/* Tests GEMM with quantized weights. */
#include "conformance/gemm_trial.h"

/* A pairing of the two types of A with the two of the weights. */
enum { PAIRINGS = 4 };

/* `turn` selects the group size and the epilogue. A k of 384 suits every group size.
 */
static trial_desc quantized(unsigned pairing, twq_shape shape, trial_rows rows, unsigned turn) {
    const uint64_t group_sizes[] = {32, 96, 128, 0};
    return (trial_desc){.shape = shape,
                        .type = pairing / 2 ? TWQ_TYPE_BF16 : TWQ_TYPE_F16,
                        .weights = pairing % 2 ? TWQ_TYPE_I8 : TWQ_TYPE_I4,
                        .group_size = group_sizes[turn % COUNT(group_sizes)],
                        .wide = turn % 3 != 1,
                        .layout = TRANSPOSE_B,
                        .rows = rows,
                        .alpha = turn % 2 ? 1 : -0.5,
                        .beta = turn % 5 < 3 ? -2 : 0,
                        .separate_c = turn % 7 < 4,
                        .bias = turn % 6 != 5,
                        .bias_type = (trial_bias)(turn / 2 % 3),
                        .activation = turn / 3 % 4,
                        .seed = turn};
}

/* Forces a ragged batch with each group size, a deep product that can be split, and one whose k ends within a
 * step. */
static void force_on_many_rows(fixture *f, unsigned pairing, trial_rows rows, const char *shaders) {
    enum { GROUP_SIZES = 4 };
    forced_trial forced[GROUP_SIZES + 2];
    for (unsigned turn = 0; turn < GROUP_SIZES; turn++) {
        twq_shape shape =
            is_gpu(f) ? twq_mnk(turn == 0 ? 301 : 41 * turn, 275, 384) : twq_mnk(9 + 20 * turn, 70, 384);
        trial_rows own_rows = rows == ROWS_ALIGNED && turn == 3 ? ROWS_DENSE : rows;
        trial_desc ragged = quantized(pairing, shape, own_rows, turn + GROUP_SIZES * (pairing + rows));
        ragged.batches[0] = turn < 3 ? 2 : 0;
        ragged.batches[1] = turn == 1 ? 2 : 0;
        ragged.shared_b = turn == 2 ? 1 : 0;
        forced[turn] = (forced_trial){ragged, shaders};
    }
    trial_desc deep = quantized(pairing, is_gpu(f) ? twq_mnk(35, 70, 8448) : twq_mnk(9, 14, 4608), rows, 1);
    deep.batches[0] = 2;
    forced[GROUP_SIZES] = (forced_trial){deep, shaders};
    forced[GROUP_SIZES + 1] = (forced_trial){quantized(pairing, twq_mnk(17, 33, 160), rows, 8), shaders};
    trials_force(f, forced, COUNT(forced));
}

/* All the shaders cost some thirty compilations. So a GPU runs them with two of the pairings, one of them
 * with an unaligned A. A device that compiles slowly runs only a few. */
static void force_for_pairing(fixture *f, unsigned pairing) {
    const char *const on_quick[PAIRINGS] = {ALL_SHADERS, "khr_small", "tiled_wide", ALL_SHADERS};
    const char *const on_slow[PAIRINGS] = {"tiled_wide", "khr_small", "bound", "tiled_medium"};
    const trial_rows rows_of_shaders[PAIRINGS] = {ROWS_ALIGNED, ROWS_ALIGNED, ROWS_HALF_ALIGNED, ROWS_ODD};
    const char *shaders = compiles_quickly(f) ? on_quick[pairing] : on_slow[pairing];
    if (pairing == 1 && !has_matrix_units(f, TWQ_TYPE_F16)) {
        shaders = "tiled_medium";
    }
    if (pairing == 2 && f->info.backend == TWQ_BACKEND_CUDA) {
        shaders = "tiled_tall";
    }
    bool has_cubins = lists_cubins(f);
    for (trial_rows rows = ROWS_ALIGNED; rows <= ROWS_ODD; rows++) {
        if (rows == rows_of_shaders[pairing] || (has_cubins && rows != ROWS_HALF_ALIGNED)) {
            force_on_many_rows(f, pairing, rows, rows == rows_of_shaders[pairing] ? shaders : NO_SHADERS);
        }
    }
}

DEVICE_TEST(gemm_quantized, f16_by_i4) {
    force_for_pairing(f, 0);
}

DEVICE_TEST(gemm_quantized, f16_by_i8) {
    force_for_pairing(f, 1);
}

DEVICE_TEST(gemm_quantized, bf16_by_i4) {
    force_for_pairing(f, 2);
}

DEVICE_TEST(gemm_quantized, bf16_by_i8) {
    force_for_pairing(f, 3);
}

/* Each pairing takes every m up to 8, and one that is several blocks of 8. Only f16 by i8 has an unaligned A.
 */
DEVICE_TEST(gemm_quantized, few_rows) {
    const uint64_t heights[] = {1, 2, 3, 4, 5, 6, 7, 8, 21};
    const char *const shaders[] = {"gemv_1", "gemv_4", "gemv_8"};
    forced_trial forced[PAIRINGS * COUNT(heights)];
    for (unsigned turn = 0; turn < COUNT(forced); turn++) {
        unsigned pairing = turn / COUNT(heights);
        uint64_t m = heights[turn % COUNT(heights)];
        twq_shape shape = turn % 3 == 0 ? twq_mnk(m, 13, 9216) : twq_mnk(m, 75, 1152);
        trial_desc setup = quantized(pairing, shape,
                                     pairing == 1    ? ROWS_ODD
                                     : turn % 5 == 0 ? ROWS_DENSE
                                                     : ROWS_ALIGNED,
                                     turn);
        setup.batches[0] = turn % 2 * 2;
        setup.shared_b = turn / 2 % 2;
        unsigned shader = (m > 1) + (m > 4);
        bool compiles = compiles_quickly(f) || (shader + pairing) % 2 == 0;
        forced[turn] = (forced_trial){setup, compiles ? shaders[shader] : NO_SHADERS};
    }
    trials_force(f, forced, COUNT(forced));
}

DEVICE_TEST(gemm_quantized, demands_are_met) {
    SKIP_UNLESS(f, !runs_only_bound_shaders(f), "without buffer addresses, the weights need scratch memory");
    const uint32_t flags[] = {TWQ_GEMM_NO_SCRATCH, TWQ_GEMM_PORTABLE,
                              TWQ_GEMM_NO_SCRATCH | TWQ_GEMM_PORTABLE};
    for (twq_units units = TWQ_UNITS_ANY; units <= TWQ_UNITS_ORDINARY; units++) {
        if (units == TWQ_UNITS_MATRIX && !has_matrix_units(f, TWQ_TYPE_F16)) {
            continue;
        }
        for (unsigned index = 0; index < COUNT(flags); index++) {
            trial_desc setup = quantized(0, twq_mnk(index == 1 ? 3 : 40, 70, 768), ROWS_ALIGNED, index);
            setup.units = units;
            setup.flags = flags[index];
            trial test;
            trial_open(f, &setup, &test);
            twq_gemm_choice best = choice_of(f, &test.problem, 0);
            trial_close(&test);
            trials_force(f, &(forced_trial){setup, best.name}, 1);
        }
    }
}

DEVICE_TEST(gemm_quantized, groups) {
    const twq_shape shapes[] = {{1, 40, 384}, {33, 17, 768}, {0, 9, 384}, {4, 70, 384}};
    trial tests[COUNT(shapes)];
    for (unsigned index = 0; index < COUNT(shapes); index++) {
        trial_desc setup = quantized(0, shapes[index], ROWS_ALIGNED, index);
        setup.wide = true;
        setup.bias_type = BIAS_NARROW;
        setup.activation = TWQ_ACTIVATION_SILU;
        trial_open(f, &setup, &tests[index]);
    }
    trials_run_grouped(tests, COUNT(tests), NULL);
    for (size_t index = 0; index < COUNT(tests); index++) {
        trial_close(&tests[index]);
    }
}

/* The weights keep their leading dimension, so the scales stay with them as k shrinks. */
DEVICE_TEST(gemm_quantized, graph_updates) {
    const twq_shape full = {40, 70, 768};
    const twq_gemm_problem updates[] = {
        {.shape = {1, 70, 768}, .alpha = 1},
        {.shape = {33, 17, 96}, .alpha = 0.5, .beta = 1},
        {.shape = {33, 17, 0}, .alpha = 1, .beta = 2},
        {.shape = full, .beta = -1},
        {.shape = full, .alpha = 1},
    };
    trial_desc setup = quantized(0, full, ROWS_ALIGNED, 1);
    trial test;
    trial_open(f, &setup, &test);
    twq_graph *graph;
    twq_queue *recorder;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    trial_enqueue(&test, recorder);
    OK(twq_graph_seal(graph));
    for (const twq_gemm_problem *update = updates; update < updates + COUNT(updates); update++) {
        OK(twq_graph_update_gemm(graph, 0, update->shape, update->alpha, update->beta));
        trial_reshape(&test, update->shape, update->alpha, update->beta);
        OK(twq_replay(f->queue, graph));
        trial_check(&test);
    }
    FAILS(twq_graph_update_gemm(graph, 0, twq_mnk(40, 70, 128), 1, 0), TWQ_ERROR_INVALID,
          "k is 128, but must be a multiple of the group size, 96");
    twq_graph_destroy(graph);
    trial_close(&test);
}

/* Applies `change` to a copy of the trial's valid desc and shape, and expects the call to be refused. */
#define REFUSED(change, words)                                                   \
    do {                                                                         \
        twq_gemm_desc desc = test.desc;                                          \
        twq_shape shape = test.problem.shape;                                    \
        change;                                                                  \
        FAILS(twq_gemm(f->queue, shape, 1, 1, &desc), TWQ_ERROR_INVALID, words); \
    } while (0)

DEVICE_TEST(gemm_quantized, bad_input) {
    trial test;
    trial_open(f,
               &(trial_desc){.shape = {1, 8, 128},
                             .type = TWQ_TYPE_F16,
                             .weights = TWQ_TYPE_I4,
                             .group_size = 64,
                             .layout = TRANSPOSE_B,
                             .alpha = 1,
                             .beta = 1},
               &test);
    REFUSED(desc.a.type = TWQ_TYPE_F32, "A, since B has scales, is f32, but must be f16 or bf16");
    REFUSED(desc.a.type = TWQ_TYPE_I4, "A is i4");
    REFUSED(desc.b.type = TWQ_TYPE_F16, "B, which has scales, is f16, but must be i8 or i4");
    REFUSED(desc.out.type = TWQ_TYPE_I8, "the output is i8, but must be f16 or f32");
    REFUSED(desc.bias_type = TWQ_TYPE_BF16, "the bias is bf16, but must be f16 or f32");
    REFUSED(desc.scales = (twq_range){0}, "group_size is 64, but there are no scales");
    REFUSED((desc.scales = (twq_range){0}, desc.group_size = 0), "quantized weights need scales");
    REFUSED(desc.a.transposed = 1, "transposed is 1 for A and 1 for B");
    REFUSED(desc.b.transposed = 0, "transposed is 0 for A and 0 for B");
    REFUSED(desc.group_size = 16, "the group size is 16, but must be a multiple of 32");
    REFUSED((desc.group_size = 0, shape.k = 100), "which defaults to k, is 100");
    REFUSED(desc.group_size = 96, "k is 128, but must be a multiple of the group size, 96");
    REFUSED(desc.b.leading_dimension = 160, "the leading dimension of B is 160");
    const twq_batch batch = {.count = 2, .b_stride = 32};
    REFUSED((desc.batches = &batch, desc.batch_levels = 1), "b_stride is 32");
    REFUSED(desc.scales.size--, "the array of scales needs 32 bytes");
    REFUSED(desc.b.range.size--, "needs 512 bytes");

    twq_buffer *spare = make_buffer(f, NULL, 1024);
    REFUSED(desc.scales = twq_part(spare, 1, 32), "the array of scales has offset 1");
    REFUSED(desc.b.range = twq_part(spare, 8, 512),
            "B has offset 8, but quantized weights must start at a multiple of 16");
    REFUSED((desc.scales = twq_whole(spare), desc.out.range = twq_whole(spare)),
            "the output overlaps the array of scales");

    /* The output is also C, so any refused call that had run would show. */
    trial_enqueue(&test, f->queue);
    trial_check(&test);
    trial_close(&test);
}
