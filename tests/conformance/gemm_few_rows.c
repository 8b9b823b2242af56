/* Tests products of up to 8 rows, which have matrix-vector kernels of their own. */
#include <math.h>

#include "conformance/gemm_trial.h"

enum { MOST_ROWS = 8 };

/* The shader with the fewest rows that holds m. */
static const char *shader_for(uint64_t m) {
    if (m == 1) {
        return "gemv_1";
    }
    return m <= 4 ? "gemv_4" : "gemv_8";
}

/* `turn` selects all the options that the other arguments leave open. No k is a whole number of loads, and
 * the longest is split. */
static trial_desc few_rows(twq_type type, unsigned layout, trial_rows rows, uint64_t m, unsigned turn) {
    const twq_shape shapes[] = {{m, 75, 1061}, {m, 13, 9011}, {m, 139, 21}};
    bool wide = turn % 2;
    return (trial_desc){.shape = shapes[turn % COUNT(shapes)],
                        .type = type,
                        .wide = wide,
                        .layout = layout,
                        .rows = rows,
                        .alpha = type == TWQ_TYPE_I8 && !wide ? 0x1p-13 : 1,
                        .beta = turn % 5 < 3 ? -2 : 0,
                        .separate_c = turn % 7 < 4,
                        .bias = turn % 4 != 2,
                        .bias_type = (trial_bias)(turn / 3 % 3),
                        .activation = turn / 2 % 4,
                        .batches = {turn % 4 == 0 ? 2 : 0, turn % 8 == 0 ? 2 : 0},
                        .shared_b = turn / 4 % 3,
                        .seed = turn};
}

/* The cubins run every m in every layout, with aligned rows and with others. A shader has to be compiled for
 * each of those. So each layout and alignment gets one of the three shaders, with every m that it is meant
 * for, and a device that compiles slowly runs only one alignment of each layout. */
static void force_for_type(fixture *f, unsigned type_index) {
    const uint64_t heights[] = {1, 4, MOST_ROWS};
    bool has_cubins = lists_cubins(f);
    forced_trial forced[LAYOUT_COUNT * 2 * MOST_ROWS];
    size_t count = 0;
    for (unsigned pairing = 0; pairing < LAYOUT_COUNT * 2; pairing++) {
        unsigned layout = pairing / 2;
        bool compiles = compiles_quickly(f) || (layout + type_index) % 2 == pairing % 2;
        const char *shader = shader_for(heights[(pairing + type_index) % COUNT(heights)]);
        for (unsigned m = 1; m <= MOST_ROWS; m++) {
            bool runs_shader = compiles && strcmp(shader_for(m), shader) == 0;
            trial_rows rows = ROWS_ALIGNED + pairing % 2 * (m % 4 == 2 ? 1 : 2);
            unsigned turn = pairing * MOST_ROWS + m + type_index;
            if (runs_shader || has_cubins) {
                forced[count++] = (forced_trial){few_rows(gemm_types[type_index], layout, rows, m, turn),
                                                 runs_shader ? shader : NO_SHADERS};
            }
        }
    }
    trials_force(f, forced, count);
}

DEVICE_TEST(gemm_few_rows, f16) {
    force_for_type(f, 0);
}

DEVICE_TEST(gemm_few_rows, bf16) {
    force_for_type(f, 1);
}

DEVICE_TEST(gemm_few_rows, f32) {
    force_for_type(f, 2);
}

DEVICE_TEST(gemm_few_rows, i8) {
    force_for_type(f, 3);
}

/* A is all ones and B all infinite. A kernel that pads the tail of k with zeros in only one input makes a
 * NaN. */
static void check_infinite_weights(fixture *f, unsigned layout) {
    const float one = 1, infinity = INFINITY;
    trial test;
    trial_open(
        f,
        &(trial_desc){
            .shape = {1, 7, 13}, .type = TWQ_TYPE_F32, .layout = layout, .rows = ROWS_ALIGNED, .alpha = 1},
        &test);
    OK(twq_fill(f->queue, test.desc.a.range, &one, sizeof one));
    OK(twq_fill(f->queue, test.desc.b.range, &infinity, sizeof infinity));
    choice_names list;
    list_choices(f, &test.problem, "gemv_1", &list);
    for (size_t index = 0; index < list.count; index++) {
        float result[7];
        test.desc.kernel = list.names[index];
        OK(twq_fill(f->queue, test.desc.out.range, &one, sizeof one));
        trial_enqueue(&test, f->queue);
        OK(twq_read(f->queue, result, test.desc.out.range.buffer, test.desc.out.range.offset, sizeof result));
        for (size_t column = 0; column < COUNT(result); column++) {
            cr_assert(result[column] == infinity, "%s gives %g", test.desc.kernel, result[column]);
        }
    }
    trial_close(&test);
}

DEVICE_TEST(gemm_few_rows, infinities_survive_the_tail) {
    check_infinite_weights(f, 0);
    check_infinite_weights(f, TRANSPOSE_B);
}
