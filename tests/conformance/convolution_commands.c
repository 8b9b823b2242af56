/* Tests a convolution as a command: in graphs and traces, with nothing to do, and with bad arguments. */
#include <stdlib.h>
#include <unistd.h>

#include "conformance/convolution_trial.h"

/* f32 has the fewest choices, so these tests compile little. */
static const convolution_setup plain = {
    {2, 6, 5, 20, 12, 3, 3}, TWQ_TYPE_F32, PADDED_BY(1), .rows = ROWS_ALIGNED, .alpha = 1};

/* The graph must order the convolution after the copy that brings its input, and before one that takes its
 * output. The call's own arguments are gone by the time of the replays. */
static void check_graph(fixture *f, const convolution_setup *setup, const char *kernel) {
    convolution_trial test;
    convolution_open(f, setup, &test);
    test.desc.kernel = kernel;
    twq_range input = twq_whole(test.input.device.range.buffer);
    twq_range out = twq_whole(test.out.device.range.buffer);
    twq_convolution_desc desc = test.desc;
    desc.input.range.buffer = make_buffer(f, NULL, input.size);
    desc.out.range.buffer = make_buffer(f, test.out.bytes, out.size);

    twq_queue *recorder = NULL;
    twq_graph *graph = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_copy(recorder, twq_whole(desc.input.range.buffer), input));
    OK(twq_convolve(recorder, setup->shape, setup->alpha, setup->beta, &desc));
    OK(twq_copy(recorder, out, twq_whole(desc.out.range.buffer)));
    memset(&desc, 0, sizeof desc);
    OK(twq_graph_seal(graph));
    twq_graph_info info = {.struct_size = sizeof info};
    OK(twq_graph_get_info(graph, &info));
    cr_assert_eq(info.command_count, 3);
    for (int replay = 0; replay < 2; replay++) {
        OK(twq_replay(f->queue, graph));
        convolution_check_result(&test);
    }
    twq_graph_destroy(graph);
    convolution_close(&test);
}

static void check_trace(fixture *f) {
    convolution_setup setup = plain;
    setup.stride[1] = 2;
    convolution_trial test;
    convolution_open(f, &setup, &test);
    test.desc.label = "second layer";
    char path[] = "/tmp/twinq-trace-XXXXXX";
    close(mkstemp(path));
    OK(twq_trace_begin(f->context));
    OK(convolution_enqueue(&test, f->queue));
    OK(twq_queue_finish(f->queue));
    OK(twq_trace_end(f->context, path));

    static char trace[1 << 16];
    FILE *file = fopen(path, "r");
    cr_assert_not_null(file);
    trace[fread(trace, 1, sizeof trace - 1, file)] = '\0';
    (void)fclose(file);
    unlink(path);
    twq_choice choice = convolution_choice(&test, 0);
    const char *wanted[] = {"\"second layer\"", "\"convolution\"", "\"2x6x5x20\"",
                            "\"12x3x3\"",       "\"1x2\"",         choice.name};
    for (size_t index = 0; index < COUNT(wanted); index++) {
        cr_assert_not_null(strstr(trace, wanted[index]), "%s is not in %s", wanted[index], trace);
    }
    convolution_close(&test);
}

/* A 1x1 filter is a plain GEMM, unless it skips pixels or sees padding. */
static void check_pointwise(fixture *f) {
    convolution_setup setup = {
        {2, 6, 5, 20, 12, 1, 1}, TWQ_TYPE_F32, .rows = ROWS_ALIGNED, .alpha = 1, .bias = true};
    convolution_run(f, &setup, NULL);
    setup.padding[1] = 1;
    convolution_run(f, &setup, NULL);
    setup.shape.height = 2;
    setup.stride[0] = 2;
    convolution_run(f, &setup, NULL);
}

static void check_empty(fixture *f) {
    convolution_setup setup = plain;
    uint64_t *dimensions[] = {&setup.shape.batch, &setup.shape.height, &setup.shape.width,
                              &setup.shape.outputs};
    for (size_t index = 0; index < COUNT(dimensions); index++) {
        setup = plain;
        *dimensions[index] = 0;
        convolution_trial test;
        convolution_open(f, &setup, &test);
        cr_assert_str_eq(convolution_choice(&test, 0).name, "empty");
        OK(convolution_enqueue(&test, f->queue));
        convolution_check_result(&test);
        convolution_close(&test);
    }
    /* With no channels or no alpha the sums are 0, and the epilogue still runs. */
    setup = plain;
    setup.groups = 2;
    setup.beta = 2;
    setup.bias = true;
    setup.alpha = 0;
    convolution_run(f, &setup, NULL);
    setup.alpha = 1;
    setup.shape.channels = 0;
    convolution_run(f, &setup, NULL);
}

/* The output may be other channels of the input's own pixels, as where layers are concatenated. */
static void check_concatenation(fixture *f) {
    enum { PIXELS = 3, CHANNELS = 20, WIDE = CHANNELS + 4 };
    float pixels[PIXELS][WIDE];
    float weights[3][CHANNELS];
    for (int channel = 0; channel < WIDE; channel++) {
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            pixels[pixel][channel] = (float)pixel + 1;
            weights[pixel][channel % CHANNELS] = (float)(1 << pixel);
        }
    }
    twq_buffer *image = make_buffer(f, pixels, sizeof pixels);
    twq_range after = twq_part(image, sizeof(float[CHANNELS]), sizeof pixels - sizeof(float[CHANNELS]));
    OK(twq_convolve(f->queue, (twq_convolution_shape){1, 1, PIXELS, CHANNELS, 1, 1, 3}, 1, 0,
                    TWQ_DESC(twq_convolution_desc, .input = {twq_whole(image), TWQ_TYPE_F32, 0, WIDE},
                             .filter = twq_whole(make_buffer(f, weights, sizeof weights)),
                             .out = {after, TWQ_TYPE_F32, 0, WIDE}, .padding_left = 1, .padding_right = 1)));
    OK(twq_read(f->queue, pixels, image, 0, sizeof pixels));
    cr_assert_eq(pixels[0][CHANNELS], CHANNELS * (1 * 2 + 2 * 4));
    cr_assert_eq(pixels[1][CHANNELS], CHANNELS * (1 * 1 + 2 * 2 + 3 * 4));
    cr_assert_eq(pixels[2][CHANNELS], CHANNELS * (2 * 1 + 3 * 2));
}

/* Changes the trial's `shape` or `desc` by the statement `change`, and expects the call to be refused. */
#define REFUSES(change, status, words)                                    \
    do {                                                                  \
        twq_convolution_shape shape = test.setup.shape;                   \
        twq_convolution_desc desc = test.desc;                            \
        change;                                                           \
        FAILS(twq_convolve(f->queue, shape, 1, 0, &desc), status, words); \
    } while (0)

static void check_refusals(fixture *f) {
    convolution_trial test;
    convolution_open(f, &plain, &test);
    FAILS(twq_convolve(f->queue, plain.shape, 1, 0, NULL), TWQ_ERROR_INVALID, "desc");
    FAILS(twq_convolve(f->queue, plain.shape, 1e300, 0, &test.desc), TWQ_ERROR_INVALID, "alpha");
    REFUSES(desc.input.type = TWQ_TYPE_I8, TWQ_ERROR_INVALID, "the input");
    REFUSES(desc.out.type = TWQ_TYPE_F16, TWQ_ERROR_INVALID, "the output");
    REFUSES(desc.input.transposed = 1, TWQ_ERROR_INVALID, "transposed");
    REFUSES(desc.flags = 1 << 20, TWQ_ERROR_INVALID, "twq_convolution_desc");
    REFUSES(desc.kernel_set = 9, TWQ_ERROR_INVALID, "kernel_set is 9");
    REFUSES(desc.groups = 5, TWQ_ERROR_INVALID, "groups is 5");
    REFUSES(shape.filter_width = 0, TWQ_ERROR_INVALID, "at least one tap");
    REFUSES(desc.dilation_y = 4, TWQ_ERROR_INVALID, "height is 9 with its dilation");
    REFUSES(desc.stride_x = 65536, TWQ_ERROR_LIMIT, "stride_x is 65536");
    REFUSES(shape.channels = UINT64_MAX, TWQ_ERROR_LIMIT, "channels");
    REFUSES(shape.batch = shape.height = shape.width = 1 << 30, TWQ_ERROR_LIMIT, "the input's pixels");
    REFUSES(desc.padding_top = desc.padding_left = 65535, TWQ_ERROR_LIMIT, "the output's pixels");
    REFUSES(desc.input.range.size -= 1, TWQ_ERROR_INVALID, "the input needs");
    REFUSES(desc.filter.size -= 1, TWQ_ERROR_INVALID, "the filter needs");
    REFUSES(desc.padding_bottom = 2, TWQ_ERROR_INVALID, "the output needs");
    REFUSES(desc.bias = twq_part(desc.filter.buffer, 0, 44), TWQ_ERROR_INVALID, "the bias needs");
    REFUSES(desc.filter.offset += 2, TWQ_ERROR_INVALID, "multiple of 4");
    REFUSES(desc.input.leading_dimension = 19, TWQ_ERROR_INVALID, "leading dimension 19");
    REFUSES(desc.input.leading_dimension = UINT64_MAX / 4, TWQ_ERROR_INVALID, "overflow");
    REFUSES(desc.out.range = desc.input.range, TWQ_ERROR_INVALID, "overlaps the input");
    REFUSES(desc.out.range = desc.filter, TWQ_ERROR_INVALID, "overlaps the filter");
    REFUSES(desc.epilogue_params_size = 4, TWQ_ERROR_INVALID, "epilogue is NULL");
    REFUSES(desc.kernel = "winograd", TWQ_ERROR_UNSUPPORTED, "the choices are");
    REFUSES(desc.units = TWQ_UNITS_MATRIX, TWQ_ERROR_UNSUPPORTED, "matrix units");

    twq_choice choice = convolution_choice(&test, 0);
    FAILS(
        twq_convolve_get_choice(f->device, plain.shape, 1, 0, &test.desc, choice.choice_count, &choice, NULL),
        TWQ_ERROR_INVALID, "index");
    OK(twq_read(f->queue, test.result, test.out.device.range.buffer, 0, test.out.size));
    cr_assert(memcmp(test.result, test.out.bytes, test.out.size) == 0, "a refused call wrote its output");
    convolution_close(&test);
}

/* These share a test because they share its kernels. */
DEVICE_TEST(convolution, is_a_command_like_any_other) {
    NEED(f, TWQ_FEATURE_SHADERS);
    convolution_setup deep = plain;
    deep.shape = (twq_convolution_shape){1, 3, 3, 203, 12, 3, 3};
    check_graph(f, &plain, NULL);
    check_graph(f, &deep, runs_only_bound_shaders(f) ? "bound+split" : "tiled_medium+pad+split");
    check_pointwise(f);
    check_empty(f);
    check_concatenation(f);
    check_refusals(f);
    if (f->info.features & TWQ_FEATURE_TIMING) {
        check_trace(f);
    }
}
