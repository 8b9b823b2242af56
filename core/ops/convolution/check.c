/* The operands are checked with all their groups together, and only then divided among the products of a
 * batch. GEMM checks the output and everything that the epilogue reads. */
#include "ops/convolution/check.h"

#include <inttypes.h>

#include "base/options.h"
#include "ops/common/choice.h"
#include "ops/gemm/check.h"
#include "ops/gemm/overlap.h"

enum { MAX_DIMENSION = 1 << 30 };

typedef struct named_value {
    const char *name;
    uint64_t value, most;
} named_value;

static twq_status check_limits(const twq_convolution_shape *shape, const twq_convolution_desc *desc) {
    const named_value values[] = {
        {"batch", shape->batch, MAX_DIMENSION},
        {"height", shape->height, MAX_DIMENSION},
        {"width", shape->width, MAX_DIMENSION},
        {"channels", shape->channels, MAX_DIMENSION},
        {"outputs", shape->outputs, MAX_DIMENSION},
        {"groups", desc->groups, MAX_DIMENSION},
        {"filter_height", shape->filter_height, UINT16_MAX},
        {"filter_width", shape->filter_width, UINT16_MAX},
        {"stride_y", desc->stride_y, UINT16_MAX},
        {"stride_x", desc->stride_x, UINT16_MAX},
        {"dilation_y", desc->dilation_y, UINT16_MAX},
        {"dilation_x", desc->dilation_x, UINT16_MAX},
        {"padding_top", desc->padding_top, UINT16_MAX},
        {"padding_bottom", desc->padding_bottom, UINT16_MAX},
        {"padding_left", desc->padding_left, UINT16_MAX},
        {"padding_right", desc->padding_right, UINT16_MAX},
    };
    for (const named_value *given = values; given < values + COUNT_OF(values); given++) {
        if (given->value > given->most) {
            return FAIL(TWQ_ERROR_LIMIT, "%s is %" PRIu64 ", but can be at most %" PRIu64, given->name,
                        given->value, given->most);
        }
    }
    return TWQ_OK;
}

static twq_status check_options(const twq_convolution_shape *shape, const twq_convolution_desc *desc,
                                uint64_t groups) {
    static const twq_type types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32};
    TRY(options_check_flags("twq_convolution_desc", desc->flags, GEMM_KNOWN_FLAGS));
    TRY(plan_check_demands((plan_demands){.kernel_set = desc->kernel_set}));
    TRY(element_type_check("the input", desc->input.type, types, COUNT_OF(types)));
    if (desc->input.transposed || desc->c.transposed || desc->out.transposed) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the input, C and the output are channels last, and cannot be transposed");
    }
    if (shape->filter_height == 0 || shape->filter_width == 0) {
        return FAIL(TWQ_ERROR_INVALID, "the filter is %" PRIu64 " x %" PRIu64 ", but needs at least one tap",
                    shape->filter_height, shape->filter_width);
    }
    if (shape->channels % groups != 0 || shape->outputs % groups != 0) {
        return FAIL(TWQ_ERROR_INVALID,
                    "groups is %" PRIu64 ", but must divide the %" PRIu64 " channels and the %" PRIu64
                    " outputs",
                    groups, shape->channels, shape->outputs);
    }
    return TWQ_OK;
}

/* Finds the output's size along one axis. `padding` is that of both sides together. */
static twq_status count_outputs(const char *axis, uint32_t size, uint32_t padding, uint32_t taps,
                                uint32_t stride, uint32_t dilation, uint32_t *count) {
    uint64_t extent = (uint64_t)(taps - 1) * dilation + 1;
    uint32_t padded = size + padding;
    if (size > 0 && extent > padded) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the filter's %s is %" PRIu64
                    " with its dilation, but the image's is only %u with its padding",
                    axis, extent, padded);
    }
    *count = size > 0 ? (uint32_t)((padded - extent) / stride + 1) : 0;
    return TWQ_OK;
}

static uint32_t one_by_default(uint32_t value) {
    return value > 0 ? value : 1;
}

static twq_status make_window(const twq_convolution_shape *shape, const twq_convolution_desc *desc,
                              gemm_window *window) {
    *window = (gemm_window){
        .images = (uint32_t)shape->batch,
        .height = (uint32_t)shape->height,
        .width = (uint32_t)shape->width,
        .filter_height = (uint32_t)shape->filter_height,
        .filter_width = (uint32_t)shape->filter_width,
        .stride_y = one_by_default(desc->stride_y),
        .stride_x = one_by_default(desc->stride_x),
        .dilation_y = one_by_default(desc->dilation_y),
        .dilation_x = one_by_default(desc->dilation_x),
        .padding_top = desc->padding_top,
        .padding_left = desc->padding_left,
    };
    TRY(count_outputs("height", window->height, desc->padding_top + desc->padding_bottom,
                      window->filter_height, window->stride_y, window->dilation_y, &window->out_height));
    return count_outputs("width", window->width, desc->padding_left + desc->padding_right,
                         window->filter_width, window->stride_x, window->dilation_x, &window->out_width);
}

/* Multiplies three factors into a dimension of the GEMM. The last two must not overflow by themselves. */
static twq_status count_product(const char *what, uint64_t first, uint64_t second, uint64_t third,
                                uint64_t *count) {
    if (__builtin_mul_overflow(first, second * third, count) || *count > GEMM_MAX_DIMENSION) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "%s are %" PRIu64 " x %" PRIu64 " x %" PRIu64 ", but can be at most %d in all", what,
                    first, second, third, GEMM_MAX_DIMENSION);
    }
    return TWQ_OK;
}

/* Checks the output, C, the bias and the epilogue, as those of a product with k = 0. */
static twq_status check_as_gemm(const twq_device *device, const convolution_arguments *arguments,
                                const twq_convolution_desc *desc, uint64_t pixels, gemm_problem *problem) {
    const gemm_arguments product = {{pixels, arguments->shape.outputs, 0}, arguments->alpha, arguments->beta};
    const twq_gemm_desc options = {
        .a = {.type = desc->input.type},
        .b = {.type = desc->input.type, .transposed = 1},
        .c = desc->c,
        .out = desc->out,
        .bias = desc->bias,
        .bias_type = desc->bias_type,
        .activation = desc->activation,
        .units = desc->units,
        .flags = desc->flags,
        .epilogue = desc->epilogue,
        .epilogue_bindings = desc->epilogue_bindings,
        .epilogue_binding_count = desc->epilogue_binding_count,
        .epilogue_params = desc->epilogue_params,
        .epilogue_params_size = desc->epilogue_params_size,
    };
    return gemm_check(device, &product, &options, problem);
}

/* Checks the input or the filter. The matrix arrives with its rows and columns. */
static twq_status check_factor(const twq_device *device, const char *role, const twq_matrix *given,
                               const gemm_matrix *out, gemm_matrix *matrix) {
    TRY(gemm_check_matrix(device, role, given, (const uint64_t[GEMM_LEVELS]){1, 1}, matrix));
    if (gemm_matrices_overlap(matrix, out)) {
        return FAIL(TWQ_ERROR_INVALID, "the output overlaps %s", role);
    }
    return TWQ_OK;
}

/* Makes each group a product of the batch. */
static void divide_into_groups(uint64_t groups, gemm_problem *problem) {
    problem->batches[0] = groups;
    problem->n /= groups;
    problem->b.rows = problem->n;
    problem->b.strides[0] = groups > 1 ? problem->n * problem->b.leading : 0;
    gemm_matrix *side_by_side[] = {&problem->a, &problem->c, &problem->out, &problem->bias};
    for (size_t index = 0; index < COUNT_OF(side_by_side); index++) {
        gemm_matrix *matrix = side_by_side[index];
        matrix->columns /= groups;
        matrix->strides[0] = groups > 1 ? matrix->columns : 0;
    }
}

/* Whether each output pixel is made from the input pixel of the same number, and from no other. */
static bool is_pointwise(const gemm_window *window) {
    return window->filter_height == 1 && window->filter_width == 1 && window->stride_y == 1 &&
           window->stride_x == 1 && window->out_height == window->height &&
           window->out_width == window->width;
}

twq_status convolution_check(const twq_device *device, const convolution_arguments *arguments,
                             const twq_convolution_desc *desc, convolution_problem *problem) {
    const twq_convolution_shape *shape = &arguments->shape;
    uint64_t groups = max_u64(desc->groups, 1);
    gemm_window window;
    TRY(check_limits(shape, desc));
    TRY(check_options(shape, desc, groups));
    TRY(make_window(shape, desc, &window));

    uint64_t out_pixels;
    gemm_matrix input = {.columns = shape->channels};
    gemm_matrix filter = {.rows = shape->outputs};
    TRY(count_product("the input's pixels", window.images, window.height, window.width, &input.rows));
    TRY(count_product("the output's pixels", window.images, window.out_height, window.out_width,
                      &out_pixels));
    TRY(count_product("the weights of an output", window.filter_height, window.filter_width,
                      shape->channels / groups, &filter.columns));
    TRY(check_as_gemm(device, arguments, desc, out_pixels, problem));
    TRY(check_factor(device, "the input", &desc->input, &problem->out, &input));
    TRY(check_factor(device, "the filter", &(twq_matrix){.range = desc->filter, .type = desc->input.type},
                     &problem->out, &filter));

    if (arguments->alpha != 0 && filter.columns > 0) {
        problem->k = filter.columns;
        problem->a = input;
        problem->b = filter;
        problem->b.transposed = true;
        problem->b.leading = problem->k;
    }
    divide_into_groups(groups, problem);
    /* Without addresses, only a convolution's plans can cut a large output into parts that can be bound. */
    bool is_plain = problem->k == 0 || (groups == 1 && is_pointwise(&window));
    if (!is_plain || !gemm_has_addresses(problem)) {
        problem->window = window;
    }
    return TWQ_OK;
}
