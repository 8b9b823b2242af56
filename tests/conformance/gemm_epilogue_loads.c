/* Tests what a program's own epilogue loads, on tiles that are whole. The CUDA kernels have a quick way for
 * arrays that are read along a row, and must leave it wherever it would give another answer. */
#include <stdlib.h>

#include "conformance/gemm_trial.h"

enum { ROWS = 130, COLUMNS = 512, DEPTH = 64, CELLS = ROWS * COLUMNS, PERIOD = 101, OWN_BINDINGS = 8 };

static const char source[] =
    "#version 450\n"
    "#extension GL_EXT_shader_8bit_storage : require\n"
    "#extension GL_EXT_shader_16bit_storage : require\n"
    "layout(binding = 0) readonly buffer Bytes { uint8_t bytes[]; };\n"
    "layout(binding = 1) readonly buffer Halves { uint16_t halves[]; };\n"
    "layout(binding = 2) readonly buffer Words { uint first, second, words[]; };\n"
    "layout(push_constant) uniform Params { uint pitch; int shift; uint limit; };\n"
    "float epilogue(float value, uint row, uint column, uint batch) {\n"
    "    uint cell = row * pitch + column;\n"
    "    uint sum = uint(bytes[cell]) + 3 * uint(halves[int(cell) + shift]) + first;\n"
    "    uint place = column;\n"
    "    if (column < limit) { sum += 5 * words[column]; place = row; }\n"
    "    return value + float(sum + 7 * words[place]);\n"
    "}\n";

typedef struct params {
    uint32_t pitch;
    int32_t shift;
    uint32_t limit;
} params;

/* What an array of `length` elements holds at an index. */
static uint32_t element(int64_t index, int64_t length) {
    return index >= 0 && index < length ? (uint32_t)(index % PERIOD + 1) : 0;
}

static twq_range make_array(fixture *f, size_t element_bytes) {
    unsigned char *bytes = calloc(CELLS, element_bytes);
    cr_assert_not_null(bytes);
    for (size_t index = 0; index < CELLS; index++) {
        bytes[index * element_bytes] = (unsigned char)element((int64_t)index, CELLS);
    }
    twq_buffer *buffer = make_buffer(f, bytes, CELLS * element_bytes);
    free(bytes);
    return twq_whole(buffer);
}

static uint32_t expected_at(params given, uint32_t row, uint32_t column) {
    int64_t cell = (int64_t)row * given.pitch + column;
    uint32_t sum = element(cell, CELLS) + 3 * element(cell + given.shift, CELLS) + element(0, CELLS);
    uint32_t own = element(column + 2, CELLS);
    return sum + (column < given.limit ? 5 * own + 7 * element(row + 2, CELLS) : 7 * own);
}

static twq_matrix zeros(fixture *f, twq_type type, size_t count) {
    void *host = calloc(count, twq_type_size(type));
    cr_assert_not_null(host);
    twq_buffer *buffer = make_buffer(f, host, count * twq_type_size(type));
    free(host);
    return (twq_matrix){.range = twq_whole(buffer), .type = type};
}

static twq_gemm_desc product_of_zeros(fixture *f, twq_kernel *epilogue, const twq_range *bindings,
                                      size_t count) {
    return (twq_gemm_desc){.struct_size = sizeof(twq_gemm_desc),
                           .a = zeros(f, TWQ_TYPE_F16, (size_t)ROWS * DEPTH),
                           .b = zeros(f, TWQ_TYPE_F16, (size_t)DEPTH * COLUMNS),
                           .out = zeros(f, TWQ_TYPE_F32, CELLS),
                           .epilogue = epilogue,
                           .epilogue_bindings = bindings,
                           .epilogue_binding_count = count};
}

static const float *run(fixture *f, const twq_gemm_desc *desc) {
    static float result[CELLS];
    OK(twq_gemm(f->queue, twq_mnk(ROWS, COLUMNS, DEPTH), 1, 0, desc));
    OK(twq_read(f->queue, result, desc->out.range.buffer, 0, sizeof result));
    return result;
}

static void check_loads(fixture *f, twq_gemm_desc desc, params given) {
    desc.epilogue_params = &given;
    desc.epilogue_params_size = sizeof given;
    const float *result = run(f, &desc);
    for (uint32_t cell = 0; cell < CELLS; cell++) {
        float expected = (float)expected_at(given, cell / COLUMNS, cell % COLUMNS);
        if (result[cell] != expected) {
            cr_assert_fail("with %u, %d, %u, cell %u is %g and not %g", given.pitch, given.shift, given.limit,
                           cell, result[cell], expected);
        }
    }
}

DEVICE_TEST(gemm_epilogue, loads_along_rows_keep_their_bounds) {
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16);
    SKIP_UNLESS(f, f->info.max_bindings >= OWN_BINDINGS, "the device has too few bindings");
    const params cases[] = {
        {COLUMNS, 0, COLUMNS},     /* all in range and aligned */
        {COLUMNS, 0, 100},         /* the branch changes within a row */
        {COLUMNS, 0, 0},           /* it is never taken */
        {COLUMNS - 1, 0, COLUMNS}, /* every other row is unaligned */
        {COLUMNS, 1, COLUMNS},     /* all are, and the last cell is past the end */
        {COLUMNS, 2, COLUMNS},     /* only the last pair is past the end */
        {COLUMNS, -2, COLUMNS},    /* the first pair is before the start */
        {2 * COLUMNS, 0, COLUMNS}, /* half the rows are past the end */
    };
    twq_kernel *epilogue = create_epilogue(f, source);
    const twq_range bindings[] = {make_array(f, 1), make_array(f, 2), make_array(f, 4)};
    twq_gemm_desc desc = product_of_zeros(f, epilogue, bindings, COUNT(bindings));
    for (size_t index = 0; index < 2 * COUNT(cases); index++) {
        desc.flags = index % 2 ? TWQ_GEMM_PORTABLE : 0;
        check_loads(f, desc, cases[index / 2]);
    }
    twq_kernel_destroy(epilogue);
}

/* On Hopper a GEMM may start while the one before it is still running. */
DEVICE_TEST(gemm_epilogue, loads_wait_for_the_product_that_writes_them) {
    NEED(f, TWQ_FEATURE_SHADERS);
    SKIP_UNLESS(f, f->info.max_bindings >= OWN_BINDINGS, "the device has too few bindings");
    twq_kernel *epilogue =
        create_epilogue(f, "#version 450\n"
                           "layout(binding = 0) restrict readonly buffer Gates { float gates[]; };\n"
                           "float epilogue(float value, uint row, uint column, uint batch) {\n"
                           "    return value + gates[0] + gates[column];\n"
                           "}\n");
    const uint64_t depth = is_gpu(f) ? 16384 : DEPTH;
    const uint16_t one = 0x3c00;
    twq_gemm_desc writer = {.struct_size = sizeof writer,
                            .a = zeros(f, TWQ_TYPE_F16, depth),
                            .b = zeros(f, TWQ_TYPE_F16, depth * COLUMNS),
                            .out = zeros(f, TWQ_TYPE_F32, COLUMNS),
                            .flags = TWQ_GEMM_NO_SCRATCH};
    writer.b.transposed = 1;
    OK(twq_fill(f->queue, writer.a.range, &one, sizeof one));
    OK(twq_fill(f->queue, writer.b.range, &one, sizeof one));
    twq_gemm_desc reader = product_of_zeros(f, epilogue, &writer.out.range, 1);
    for (uint64_t round = 1; round <= 8; round++) {
        OK(twq_gemm(f->queue, twq_mnk(1, COLUMNS, depth), (double)round, 0, &writer));
        const float *result = run(f, &reader);
        size_t right = 0;
        for (size_t cell = 0; cell < CELLS; cell++) {
            right += result[cell] == (float)(2 * round * depth);
        }
        cr_assert_eq(right, CELLS);
    }
    twq_kernel_destroy(epilogue);
}
