/* Tests what GEMM computes with the kernels that it picks itself. */
#include <math.h>
#include <stdlib.h>

#include "conformance/gemm_trial.h"

static void run_small_shapes(fixture *f, twq_units units) {
    const twq_shape shapes[] = {{1, 1, 1}, {17, 33, 65}, {17, 33, 0}, {0, 5, 3}, {5, 0, 3}};
    /* The variants are f16 in every layout, then each other type in one layout. */
    enum { VARIANTS = LAYOUT_COUNT + COUNT(gemm_types) - 1 };
    trial_desc setups[VARIANTS * COUNT(shapes) * 2];
    size_t count = 0;
    for (unsigned variant = 0; variant < VARIANTS; variant++) {
        twq_type type = gemm_types[variant < LAYOUT_COUNT ? 0 : variant - LAYOUT_COUNT + 1];
        if (units == TWQ_UNITS_MATRIX && !has_matrix_units(f, type)) {
            continue;
        }
        for (size_t index = 0; index < COUNT(shapes); index++) {
            if (!is_gpu(f) && variant > 0 && index != 1) {
                /* Each further alignment would cost a CPU another second of compiling. */
                continue;
            }
            trial_desc setup = {.shape = shapes[index],
                                .type = type,
                                .layout = variant % LAYOUT_COUNT,
                                .units = units,
                                .alpha = 1,
                                .seed = variant};
            setups[count++] = setup;
            setup.rows = ROWS_ODD;
            setup.wide = true;
            setup.alpha = -1.5;
            setup.beta = 0.25;
            setups[count++] = setup;
        }
    }
    trials_run(f, setups, count);
}

DEVICE_TEST(gemm, small_shapes) {
    run_small_shapes(f, TWQ_UNITS_ORDINARY);
    if (has_matrix_units(f, TWQ_TYPE_F16)) {
        run_small_shapes(f, TWQ_UNITS_MATRIX);
    }
}

static uint64_t random_dimension(uint64_t *random, uint64_t longest) {
    uint64_t size = 1 + random_below(random, random_below(random, 4) == 0 ? 20 : longest);
    return random_below(random, 3) == 0 ? (size + 31) / 32 * 32 : size;
}

static trial_desc random_trial(uint64_t seed, uint64_t longest) {
    const double factors[] = {0, 1, 1, -2, 0.375};
    uint64_t random = seed;
    trial_desc setup = {.seed = seed};
    setup.shape.m = random_dimension(&random, longest);
    setup.shape.n = random_dimension(&random, longest);
    setup.shape.k = random_dimension(&random, 2 * longest);
    setup.type = gemm_types[random_below(&random, COUNT(gemm_types))];
    setup.wide = random_below(&random, 2);
    setup.layout = (unsigned)random_below(&random, LAYOUT_COUNT);
    setup.rows = (trial_rows)random_below(&random, 4);
    setup.alpha = factors[1 + random_below(&random, COUNT(factors) - 1)];
    setup.alpha *= setup.type == TWQ_TYPE_I8 && !setup.wide ? 0x1p-10 : 1;
    setup.beta = factors[random_below(&random, 2) * random_below(&random, COUNT(factors))];
    setup.separate_c = random_below(&random, 2);
    setup.bias = random_below(&random, 2);
    setup.bias_type = (trial_bias)random_below(&random, 3);
    setup.activation = (twq_activation)random_below(&random, 4);
    setup.batches[0] = random_below(&random, 2) * 2;
    setup.flags = random_below(&random, 3) == 0 ? 1U << random_below(&random, 3) : 0;
    return setup;
}

DEVICE_TEST(gemm, random_shapes) {
    trial_desc setups[48];
    size_t count = is_gpu(f) ? COUNT(setups) : 10;
    for (size_t seed = 0; seed < count; seed++) {
        setups[seed] = random_trial(seed, is_gpu(f) ? 600 : 100);
    }
    trials_run(f, setups, count);
}

DEVICE_TEST(gemm, epilogues) {
    /* The moduli differ, so that the 32 variants pair the options in many ways. */
    trial_desc setups[32];
    for (unsigned variant = 0; variant < COUNT(setups); variant++) {
        trial_desc setup = {.shape = {19, 36 + variant % 3, 48}, .layout = TRANSPOSE_B, .seed = variant};
        setup.type = gemm_types[variant % 4];
        setup.activation = variant / 4 % 4;
        setup.wide = variant / 16;
        setup.alpha = setup.type == TWQ_TYPE_I8 && !setup.wide ? 0x1p-9 : 2;
        setup.beta = variant % 3 == 0 ? 0 : -1;
        setup.separate_c = variant % 5 < 3;
        setup.bias = variant % 7 != 0;
        setup.bias_type = (trial_bias)(variant % 3);
        setups[variant] = setup;
    }
    trials_run(f, setups, COUNT(setups));
}

DEVICE_TEST(gemm, batches) {
    /* Attention: three query heads share each of two key heads, and their outputs lie side by side. */
    trial_desc setup = {.shape = {21, 24, 32},
                        .type = TWQ_TYPE_F16,
                        .layout = TRANSPOSE_B,
                        .alpha = 0.5,
                        .batches = {3, 2},
                        .shared_b = 1,
                        .interleaved = true,
                        .bias = true};
    trials_run(f, &setup, 1);

    setup.shape = is_gpu(f) ? twq_mnk(500, 300, 333) : twq_mnk(21, 23, 33);
    setup.shared_a = 2;
    setup.beta = 1;
    setup.separate_c = true;
    trials_run(f, &setup, 1);

    /* These batches have more products than one dimension of a grid may have workgroups. */
    const uint64_t many[][2] = {{66000, 0}, {300, 220}};
    for (size_t index = 0; index < (is_gpu(f) ? COUNT(many) : 1); index++) {
        trial_desc tiny = {.shape = {2, 1, is_gpu(f) ? 3 : 0},
                           .type = TWQ_TYPE_F16,
                           .alpha = 1,
                           .beta = 2,
                           .batches = {many[index][0], many[index][1]}};
        trials_run(f, &tiny, 1);
    }
}

static twq_matrix constant_matrix(fixture *f, twq_type type, uint64_t elements, double value) {
    uint32_t pattern;
    element_set(&pattern, type, 0, value);
    twq_range range = twq_whole(make_buffer(f, NULL, elements * twq_type_size(type)));
    OK(twq_fill(f->queue, range, &pattern, twq_type_size(type)));
    return (twq_matrix){.range = range, .type = type};
}

/* Every element of A is `a`, of B `b` and of C `c`, so every output is exactly `expected`. */
typedef struct uniform_case {
    twq_type type, out_type;
    uint64_t k;
    double a, b, c, alpha, beta, expected;
} uniform_case;

/* The first gets a matrix-vector kernel, and the second a tiled one. */
enum { FEW_ROWS = 3, MANY_ROWS = 9 };

static void check_uniform(fixture *f, const uniform_case *test, uint64_t m, twq_units units) {
    enum { N = 8 };
    uint64_t outputs = m * N;
    cr_assert(test->c != test->expected, "the output starts as C, so this case would pass unwritten");
    twq_gemm_desc desc = {
        .struct_size = sizeof desc,
        .a = constant_matrix(f, test->type, m * test->k, test->a),
        .b = constant_matrix(f, test->type, N * test->k, test->b),
        .out = constant_matrix(f, test->out_type, outputs, test->c),
        .units = units,
    };
    desc.b.transposed = 1;
    OK(twq_gemm(f->queue, twq_mnk(m, N, test->k), test->alpha, test->beta, &desc));
    uint32_t result[MANY_ROWS * N];
    OK(twq_read(f->queue, result, desc.out.range.buffer, 0, desc.out.range.size));
    for (uint64_t index = 0; index < outputs; index++) {
        double got = element_get(result, test->out_type, index);
        cr_assert(got == test->expected, "%s to %s, m %zu, k %zu, units %u: %.10g is not %.10g",
                  twq_type_name(test->type), twq_type_name(test->out_type), (size_t)m, (size_t)test->k, units,
                  got, test->expected);
    }
}

DEVICE_TEST(gemm, exact_values) {
    const twq_type f16 = TWQ_TYPE_F16, bf16 = TWQ_TYPE_BF16, f32 = TWQ_TYPE_F32;
    const twq_type i8 = TWQ_TYPE_I8, i32 = TWQ_TYPE_I32;
    const uniform_case cases[] = {
        /* Sums are f32, so they may pass the largest f16. */
        {f16, f32, 512, 16, 16, 0, 1, 0, 131072},
        {f16, f16, 512, 16, 16, 0, 1, 0, INFINITY},
        /* Ties round to even, in both directions and among subnormals. */
        {f16, f16, 16, 8, 16, 1, 1, 1, 2048},
        {f16, f16, 16, 8, 16, 3, 1, 1, 2052},
        {f16, f16, 16, 1, 1, 0, 0x3p-29, 0, 0x2p-24},
        {bf16, bf16, 16, 4, 4, 1, 1, 1, 256},
        {bf16, bf16, 16, 4, 4, 3, 1, 1, 260},
        /* TF32 would lose the last bit. */
        {f32, f32, 16, 1 + 0x1p-18, 1, 0, 1, 0, 16 + 0x1p-14},
        /* With alpha 0 the inputs are not read, nor is C with beta 0. */
        {f32, f32, 16, NAN, INFINITY, 3, 0, 2, 6},
        {f32, f32, 16, 1, 1, NAN, 1, 0, 16},
        /* Whole factors keep integers exact past 2^24, and wrap. */
        {i8, i32, 2048, 127, 127, 1, 3, 1, 3.0 * 2048 * 127 * 127 + 1},
        {i8, i32, 2048, -128, -128, 5, 64, 1, INT32_MIN + 5},
        {i8, i8, 16, 5, -5, 0, 1, 0, -128},
        /* Other factors round to even, and saturate. */
        {i8, i8, 16, 1, 5, 0, 0x1p-5, 0, 2},
        {i8, i8, 16, 1, 7, 0, 0x1p-5, 0, 4},
        {i8, i8, 16, 5, 5, 0, 0.5, 0, 127},
        {i8, i32, 2048, -128, -128, 0, 64.5, 0, INT32_MAX},
        /* This k takes more steps than some drivers let one loop run. */
        {i8, i32, 1200000, 1, 1, 0, 1, 0, 1200000},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        check_uniform(f, &cases[index], FEW_ROWS, TWQ_UNITS_ANY);
        check_uniform(f, &cases[index], MANY_ROWS, TWQ_UNITS_ANY);
        check_uniform(f, &cases[index], MANY_ROWS, TWQ_UNITS_ORDINARY);
    }
}

/* Reads `size` bytes of the buffer piece by piece, and checks that each is `expected`. */
static void check_bytes(fixture *f, twq_buffer *buffer, uint64_t offset, uint64_t size, int8_t expected) {
    enum { PIECE_BYTES = 32 << 20 };
    int8_t *piece = malloc(PIECE_BYTES);
    cr_assert_not_null(piece);
    for (uint64_t done = 0; done < size; done += PIECE_BYTES) {
        size_t length = size - done < PIECE_BYTES ? size - done : PIECE_BYTES;
        OK(twq_read(f->queue, piece, buffer, offset + done, length));
        bool all_equal = memcmp(piece, piece + 1, length - 1) == 0;
        cr_assert(all_equal && piece[0] == expected, "not all %zu bytes from %zu on are %d", length,
                  (size_t)(offset + done), expected);
    }
    free(piece);
}

/* An i8 product in which A or the output is huge. B holds threes, and A ones but for twos in its last row.
 * With an alpha of 16 / k, the output is therefore 48, and 96 in its last row. */
static void check_huge(fixture *f, twq_shape shape, twq_units units) {
    twq_buffer *a;
    twq_buffer *out;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = shape.m * shape.k), &a));
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = shape.m * shape.n), &out));
    OK(twq_fill(f->queue, twq_whole(a), &(int8_t){1}, 1));
    OK(twq_fill(f->queue, twq_part(a, (shape.m - 1) * shape.k, shape.k), &(int8_t){2}, 1));
    OK(twq_fill(f->queue, twq_whole(out), &(int8_t){0}, 1));
    OK(twq_gemm(f->queue, shape, 16.0 / (double)shape.k, 0,
                TWQ_DESC(twq_gemm_desc, .a = {.range = twq_whole(a), .type = TWQ_TYPE_I8},
                         .b = constant_matrix(f, TWQ_TYPE_I8, shape.k * shape.n, 3),
                         .out = {.range = twq_whole(out), .type = TWQ_TYPE_I8}, .units = units)));
    uint64_t last_row = (shape.m - 1) * shape.n;
    check_bytes(f, out, 0, last_row, 48);
    check_bytes(f, out, last_row, shape.n, 96);
    twq_buffer_destroy(a);
    twq_buffer_destroy(out);
}

DEVICE_TEST(gemm, past_two_billion_elements) {
    const uint64_t needed = UINT64_C(3) << 30;
    twq_figure available;
    OK(twq_device_get_free_memory(f->device, &available));
    SKIP_UNLESS(f, is_gpu(f) && f->info.max_buffer_bytes >= needed && available.value >= 2 * needed,
                "it needs a GPU with room for a buffer of 3 GiB");
    const twq_units units[] = {TWQ_UNITS_ANY, TWQ_UNITS_ORDINARY};
    for (size_t index = 0; index < COUNT(units); index++) {
        check_huge(f, twq_mnk(66000, 16, 32768), units[index]);
        check_huge(f, twq_mnk(66000, 32768, 16), units[index]);
        check_huge(f, twq_mnk(135000000, 16, 16), units[index]);
    }
}
