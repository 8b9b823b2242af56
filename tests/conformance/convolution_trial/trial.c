/* Making a convolution's operands, running it, and comparing its output with the reference. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "conformance/convolution_trial.h"

enum { POISON = 0xff, VECTOR_BYTES = 16, GUARD_BYTES = 256, FACTOR_COUNT = 7 };

twq_kernel *create_convolution_epilogue(fixture *f) {
    return create_epilogue(
        f, "#version 450\n"
           "layout(binding = 0) readonly buffer Factors { float factors[]; };\n"
           "layout(push_constant) uniform Params { float term; };\n"
           "float epilogue(float value, uint row, uint column, uint batch) {\n"
           "    return value * factors[row % 7] + term + float(column % 5) - float(batch % 3);\n"
           "}\n");
}

/* Sets the offset and the leading dimension. */
static void lay_out(convolution_operand *operand, trial_rows rows, bool has_gaps) {
    uint64_t vector = VECTOR_BYTES / twq_type_size(operand->device.type);
    uint64_t guard = vector * (GUARD_BYTES / VECTOR_BYTES);
    uint64_t aligned = (operand->columns / vector + 1) * vector;
    uint64_t skew = rows == ROWS_HALF_ALIGNED ? vector / 2 : rows == ROWS_ODD;
    operand->offset = rows == ROWS_DENSE ? 0 : guard + skew;
    operand->leading = rows == ROWS_DENSE || !has_gaps ? operand->columns : aligned + skew;
    uint64_t elements = operand->offset + operand->rows * operand->leading + (rows == ROWS_DENSE ? 0 : guard);
    operand->size = (elements > 0 ? elements : 1) * twq_type_size(operand->device.type);
}

static void fill_randomly(convolution_operand *operand, uint64_t *seed) {
    operand->values = calloc(operand->rows * operand->columns + 1, sizeof *operand->values);
    cr_assert_not_null(operand->values);
    for (uint64_t row = 0; row < operand->rows; row++) {
        for (uint64_t column = 0; column < operand->columns; column++) {
            uint64_t index = operand->offset + row * operand->leading + column;
            double value = (double)random_below(seed, 1 << 24) * 0x1p-23 - 1;
            element_set(operand->bytes, operand->device.type, index, value);
            operand->values[row * operand->columns + column] =
                (float)element_get(operand->bytes, operand->device.type, index);
        }
    }
}

static void upload_operand(const convolution_trial *test, const convolution_operand *operand) {
    OK(twq_write(test->f->queue, operand->device.range.buffer, 0, operand->bytes, operand->size));
}

/* The operand arrives with its type, rows and columns. With no seed, its elements are poison too. */
static void make_operand(convolution_trial *test, convolution_operand *operand, bool has_gaps,
                         uint64_t *seed) {
    lay_out(operand, operand == &test->factors ? ROWS_DENSE : test->setup.rows, has_gaps);
    operand->bytes = malloc(operand->size);
    cr_assert_not_null(operand->bytes);
    memset(operand->bytes, POISON, operand->size);
    if (seed) {
        fill_randomly(operand, seed);
    }
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(test->f->device, TWQ_DESC(twq_buffer_desc, .size = operand->size), &buffer));
    size_t element_bytes = twq_type_size(operand->device.type);
    uint64_t span = operand->rows > 0 ? (operand->rows - 1) * operand->leading + operand->columns : 0;
    operand->device.range = twq_part(buffer, operand->offset * element_bytes, span * element_bytes);
    operand->device.leading_dimension = test->setup.rows == ROWS_DENSE ? 0 : operand->leading;
    upload_operand(test, operand);
}

/* Counts the places at which the filter fits, by trying each. */
static uint64_t count_places(const convolution_setup *setup, int axis, uint64_t size, uint64_t taps) {
    uint64_t stride = setup->stride[axis] ? setup->stride[axis] : 1;
    uint64_t dilation = setup->dilation[axis] ? setup->dilation[axis] : 1;
    uint64_t padded = setup->padding[2 * axis] + size + setup->padding[2 * axis + 1];
    uint64_t count = 0;
    while (size > 0 && count * stride + (taps - 1) * dilation < padded) {
        count++;
    }
    return count;
}

static convolution_operand operand_of(twq_type type, uint64_t rows, uint64_t columns) {
    return (convolution_operand){.device.type = type, .rows = rows, .columns = columns};
}

static void make_operands(convolution_trial *test) {
    const convolution_setup *setup = &test->setup;
    const twq_convolution_shape *shape = &setup->shape;
    uint64_t seed = setup->seed;
    uint64_t taps = shape->filter_height * shape->filter_width;
    twq_type out_type = setup->wide ? TWQ_TYPE_F32 : setup->type;
    test->input = operand_of(setup->type, shape->batch * shape->height * shape->width, shape->channels);
    test->filter =
        operand_of(setup->type, shape->outputs, taps * shape->channels / (setup->groups ? setup->groups : 1));
    test->out = operand_of(out_type, shape->batch * test->out_height * test->out_width, shape->outputs);
    make_operand(test, &test->input, true, setup->alpha != 0 ? &seed : NULL);
    make_operand(test, &test->filter, false, setup->alpha != 0 ? &seed : NULL);
    make_operand(test, &test->out, true, setup->beta != 0 && !setup->separate_c ? &seed : NULL);
    if (setup->separate_c) {
        test->c = operand_of(out_type, test->out.rows, test->out.columns);
        make_operand(test, &test->c, false, setup->beta != 0 ? &seed : NULL);
    }
    if (setup->bias) {
        const twq_type types[] = {
            [BIAS_DEFAULT] = out_type, [BIAS_WIDE] = TWQ_TYPE_F32, [BIAS_NARROW] = setup->type};
        test->bias = operand_of(types[setup->bias_type], 1, shape->outputs);
        make_operand(test, &test->bias, false, &seed);
    }
    if (setup->epilogue) {
        test->factors = operand_of(TWQ_TYPE_F32, 1, FACTOR_COUNT);
        make_operand(test, &test->factors, false, &seed);
    }
}

void convolution_open(fixture *f, const convolution_setup *setup, convolution_trial *test) {
    *test = (convolution_trial){
        .f = f,
        .setup = *setup,
        .out_height = count_places(setup, 0, setup->shape.height, setup->shape.filter_height),
        .out_width = count_places(setup, 1, setup->shape.width, setup->shape.filter_width),
        .epilogue_term = (float)(setup->seed % 4) + 1,
    };
    make_operands(test);
    test->desc = (twq_convolution_desc){
        .struct_size = sizeof test->desc,
        .input = test->input.device,
        .filter = test->filter.device.range,
        .c = test->c.device,
        .out = test->out.device,
        .stride_y = setup->stride[0],
        .stride_x = setup->stride[1],
        .dilation_y = setup->dilation[0],
        .dilation_x = setup->dilation[1],
        .padding_top = setup->padding[0],
        .padding_bottom = setup->padding[1],
        .padding_left = setup->padding[2],
        .padding_right = setup->padding[3],
        .groups = setup->groups,
        .bias = test->bias.device.range,
        .bias_type = setup->bias_type != BIAS_DEFAULT ? test->bias.device.type : TWQ_TYPE_NONE,
        .activation = setup->activation,
        .units = setup->units,
        .flags = setup->flags,
    };
    if (setup->epilogue) {
        test->desc.epilogue = setup->epilogue;
        test->desc.epilogue_bindings = &test->factors.device.range;
        test->desc.epilogue_binding_count = 1;
        test->desc.epilogue_params = &test->epilogue_term;
        test->desc.epilogue_params_size = sizeof test->epilogue_term;
    }
    test->expected = calloc(test->out.rows * test->out.columns + 1, sizeof *test->expected);
    test->result = malloc(test->out.size);
    cr_assert(test->expected && test->result);
    convolution_expect(test);
}

void convolution_close(convolution_trial *test) {
    convolution_operand *operands[] = {&test->input, &test->filter, &test->c,
                                       &test->out,   &test->bias,   &test->factors};
    for (size_t index = 0; index < COUNT(operands); index++) {
        twq_buffer_destroy(operands[index]->device.range.buffer);
        free(operands[index]->bytes);
        free(operands[index]->values);
    }
    free(test->expected);
    free(test->result);
}

twq_status convolution_enqueue(const convolution_trial *test, twq_queue *queue) {
    return twq_convolve(queue, test->setup.shape, test->setup.alpha, test->setup.beta, &test->desc);
}

twq_choice convolution_choice(const convolution_trial *test, size_t index) {
    const convolution_setup *setup = &test->setup;
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_convolve_get_choice(test->f->device, setup->shape, setup->alpha, setup->beta, &test->desc, index,
                               &choice, NULL));
    return choice;
}

static void fail_trial(const convolution_trial *test, const char *what) {
    const convolution_setup *setup = &test->setup;
    const twq_convolution_shape *shape = &setup->shape;
    cr_assert_fail("%s: %s: %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 " %" PRIu64 "x%" PRIu64
                   "x%" PRIu64 ", stride %ux%u, dilation %ux%u, padding %u %u %u %u, groups %" PRIu64
                   ", rows %d, seed %" PRIu64 ": %s",
                   test->f->info.id, convolution_choice(test, 0).name, twq_type_name(setup->type),
                   shape->batch, shape->height, shape->width, shape->channels, shape->outputs,
                   shape->filter_height, shape->filter_width, setup->stride[0], setup->stride[1],
                   setup->dilation[0], setup->dilation[1], setup->padding[0], setup->padding[1],
                   setup->padding[2], setup->padding[3], setup->groups, setup->rows, setup->seed, what);
}

static void check_pixel(const convolution_trial *test, uint64_t pixel, bool loose) {
    const convolution_operand *out = &test->out;
    for (uint64_t column = 0; column < out->columns; column++) {
        const trial_expectation *expected = &test->expected[pixel * out->columns + column];
        double got = element_get(test->result, out->device.type, out->offset + pixel * out->leading + column);
        double tolerance = loose ? expected->loose_tolerance : expected->tolerance;
        if (!(fabs(got - expected->value) <= tolerance)) {
            char what[160];
            (void)snprintf(what, sizeof what,
                           "pixel %" PRIu64 ", output %" PRIu64 " is %.9g, not %.9g within %.3g", pixel,
                           column, got, expected->value, tolerance);
            fail_trial(test, what);
        }
    }
}

static void check_surroundings(const convolution_trial *test) {
    const convolution_operand *out = &test->out;
    size_t element_bytes = twq_type_size(out->device.type);
    uint64_t gap = 0;
    for (uint64_t pixel = 0; pixel <= out->rows; pixel++) {
        uint64_t end = pixel < out->rows ? (out->offset + pixel * out->leading) * element_bytes : out->size;
        if (memcmp(test->result + gap, out->bytes + gap, end - gap) != 0) {
            fail_trial(test, "it wrote outside the output");
        }
        gap = end + out->columns * element_bytes;
    }
}

/* Whether the kernel may multiply in TF32, or on the matrix units of sm_75. Those are NVIDIA's only ones that
 * take f16 but not bf16. */
static bool may_be_less_precise(const convolution_trial *test) {
    enum { NVIDIA_VENDOR_ID = 0x10de };
    const fixture *f = test->f;
    if (test->setup.type == TWQ_TYPE_F32) {
        return (test->setup.flags & TWQ_GEMM_ALLOW_TF32) != 0;
    }
    return f->info.vendor_id == NVIDIA_VENDOR_ID && !has_matrix_units(f, TWQ_TYPE_BF16);
}

void convolution_check_result(convolution_trial *test) {
    OK(twq_read(test->f->queue, test->result, test->out.device.range.buffer, 0, test->out.size));
    bool loose = may_be_less_precise(test);
    for (uint64_t pixel = 0; pixel < test->out.rows; pixel++) {
        check_pixel(test, pixel, loose);
    }
    check_surroundings(test);
    upload_operand(test, &test->out);
}

void convolution_run(fixture *f, const convolution_setup *setup, const char *kernel) {
    convolution_trial test;
    convolution_open(f, setup, &test);
    test.desc.kernel = kernel;
    OK(convolution_enqueue(&test, f->queue));
    convolution_check_result(&test);
    convolution_close(&test);
}
