#include "ops/convolution/summary.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "runtime/trace/details.h"

/* Every convolution keeps one, traced or not, so it holds only numbers and static strings. */
typedef struct convolution_summary {
    twq_convolution_shape shape;
    uint64_t groups;
    uint32_t strides[2], dilations[2];
    twq_type type, out_type;
    const char *kernel;
    const char *suffix;
} convolution_summary;

twq_status convolution_keep_summary(operation *work, const twq_convolution_shape *shape,
                                    const twq_convolution_desc *desc, const plan_header *plan) {
    convolution_summary *summary = arena_allocate(&work->memory, 1, sizeof *summary);
    if (!summary) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *summary = (convolution_summary){
        .shape = *shape,
        .groups = desc->groups,
        .strides = {desc->stride_y, desc->stride_x},
        .dilations = {desc->dilation_y, desc->dilation_x},
        .type = desc->input.type,
        .out_type = desc->out.type,
        .kernel = plan->name,
        .suffix = plan->suffix,
    };
    work->summary = summary;
    return TWQ_OK;
}

/* Adds the values for y and x, unless both are the default. */
static void add_steps(text *details, const char *key, const uint32_t steps[2]) {
    if (steps[0] > 1 || steps[1] > 1) {
        text value = {0};
        text_format(&value, "%" PRIu64 "x%" PRIu64, max_u64(steps[0], 1), max_u64(steps[1], 1));
        details_add_text(details, key, &value);
    }
}

void convolution_describe_summary(const void *summary, text *details) {
    const convolution_summary *convolution = summary;
    const twq_convolution_shape *shape = &convolution->shape;
    text input = {0};
    text filter = {0};
    text kernel = {0};
    text_format(&input, "%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape->batch, shape->height,
                shape->width, shape->channels);
    text_format(&filter, "%" PRIu64 "x%" PRIu64 "x%" PRIu64, shape->outputs, shape->filter_height,
                shape->filter_width);
    text_format(&kernel, "%s%s", convolution->kernel, convolution->suffix);
    details_add_text(details, "shape", &input);
    details_add_text(details, "filter", &filter);
    details_add_text(details, "kernel", &kernel);
    add_steps(details, "stride", convolution->strides);
    add_steps(details, "dilation", convolution->dilations);
    if (convolution->groups > 1) {
        details_add_number(details, "groups", convolution->groups);
    }
    details_add_string(details, "type", twq_type_name(convolution->type));
    details_add_string(details, "out", twq_type_name(convolution->out_type));
}
