/* Convolution's planner of the cubin kernel set, on described GPUs from sm_75 to sm_120. */
#include <inttypes.h>
#include <math.h>

#include "base/numbers.h"
#include "planner/convolution_launches.h"

/* A convolution whose padding is the same all round. Strides, dilations and groups of 0 stand for 1. */
typedef struct layer {
    twq_convolution_shape shape;
    twq_type type;
    uint32_t padding;
    uint32_t stride_y, stride_x, dilation_y, dilation_x;
    uint64_t groups;
    uint64_t offset; /* of the input and the filter in their buffers, in elements */
    uint64_t gap;    /* between the input's pixels, in elements */
    uint32_t flags;
} layer;

/* Each operand fills a buffer of its own exactly. */
typedef struct planned_convolution {
    planned_device *on;
    twq_convolution_shape shape;
    twq_convolution_desc desc;
    uint64_t out_elements;
    char description[200]; /* for messages */
} planned_convolution;

static twq_range make_range(const planned_device *on, twq_type type, uint64_t offset, uint64_t elements) {
    uint64_t size = twq_type_size(type);
    twq_buffer *buffer;
    OK(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = (offset + elements) * size), &buffer));
    return twq_part(buffer, offset * size, elements * size);
}

static uint64_t out_size(uint64_t size, uint64_t taps, uint32_t padding, uint32_t stride, uint32_t dilation) {
    return (size + 2 * (uint64_t)padding - (taps - 1) * dilation - 1) / stride + 1;
}

static planned_convolution convolution_open(planned_device *on, const layer *setup) {
    twq_convolution_shape shape = setup->shape;
    twq_type type = setup->type ? setup->type : TWQ_TYPE_F16;
    uint32_t padding = setup->padding;
    twq_convolution_desc desc = {
        .struct_size = sizeof desc,
        .stride_y = max_u64(setup->stride_y, 1),
        .stride_x = max_u64(setup->stride_x, 1),
        .dilation_y = max_u64(setup->dilation_y, 1),
        .dilation_x = max_u64(setup->dilation_x, 1),
        .padding_top = padding,
        .padding_bottom = padding,
        .padding_left = padding,
        .padding_right = padding,
        .groups = max_u64(setup->groups, 1),
        .flags = setup->flags,
    };
    uint64_t leading = shape.channels + setup->gap;
    uint64_t inputs = shape.batch * shape.height * shape.width * leading - setup->gap;
    uint64_t weights =
        shape.outputs * shape.filter_height * shape.filter_width * (shape.channels / desc.groups);
    uint64_t outputs = shape.batch * shape.outputs *
                       out_size(shape.height, shape.filter_height, padding, desc.stride_y, desc.dilation_y) *
                       out_size(shape.width, shape.filter_width, padding, desc.stride_x, desc.dilation_x);
    desc.input = (twq_matrix){
        .range = make_range(on, type, setup->offset, inputs), .type = type, .leading_dimension = leading};
    desc.filter = make_range(on, type, setup->offset, weights);
    desc.out = (twq_matrix){.range = make_range(on, type, 0, outputs), .type = type};
    desc.bias = make_range(on, type, 0, shape.outputs);
    planned_convolution made = {on, shape, desc, outputs, ""};
    (void)snprintf(made.description, sizeof made.description,
                   "sm_%u %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 " %" PRIu64 "x%" PRIu64 "x%" PRIu64
                   " padding %u stride %ux%u dilation %ux%u groups %" PRIu64,
                   on->info.compute_capability, twq_type_name(type), shape.batch, shape.height, shape.width,
                   shape.channels, shape.outputs, shape.filter_height, shape.filter_width, padding,
                   desc.stride_y, desc.stride_x, desc.dilation_y, desc.dilation_x, desc.groups);
    return made;
}

static void convolution_close(const planned_convolution *convolution) {
    const twq_convolution_desc *desc = &convolution->desc;
    const twq_range ranges[] = {desc->input.range, desc->filter, desc->out.range, desc->bias};
    for (size_t index = 0; index < COUNT_OF(ranges); index++) {
        twq_buffer_destroy(ranges[index].buffer);
    }
    OK(twq_queue_finish(convolution->on->queue));
}

static twq_choice choice_of(const planned_convolution *convolution, size_t index) {
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_convolve_get_choice(convolution->on->device, convolution->shape, 1, 1, &convolution->desc, index,
                               &choice, NULL));
    return choice;
}

/* Runs a choice, and checks its launches against the kernels' rules and against its own description. */
static void check_choice(const planned_convolution *convolution, const twq_choice *choice) {
    char what[300];
    (void)snprintf(what, sizeof what, "%s, %s", convolution->description, choice->name);
    twq_convolution_desc desc = convolution->desc;
    desc.kernel = choice->name;
    recorded_launch_count = 0;
    OK(twq_convolve(convolution->on->queue, convolution->shape, 1, 1, &desc));
    cr_assert(recorded_launch_count >= 1 && recorded_launch_count <= MAX_RECORDED_LAUNCHES, "%s", what);
    double elements = 0;
    for (size_t index = 0; index < recorded_launch_count; index++) {
        elements += check_convolution_launch(convolution->on, &recorded_launches[index], &convolution->shape,
                                             &desc, what);
    }
    bool pads = strstr(choice->name, "+pad") != NULL;
    bool splits = strstr(choice->name, "+split") != NULL;
    uint64_t scratch_limit = min_u64(512 * MIB, convolution->on->info.device_local_bytes / 16);
    const char *fault = NULL;
    if (fabs(elements / (double)convolution->out_elements - 1) > 1e-12) {
        fault = "its launches do not add up to the output";
    } else if (strncmp(recorded_launches[pads ? 2 : 0].kernel->entry, choice->name,
                       strcspn(choice->name, "+")) != 0 ||
               splits != starts_with(recorded_launches[recorded_launch_count - 1].kernel->entry, "sum_")) {
        fault = "it runs other kernels than its name says";
    } else if (choice->scratch_bytes > (desc.flags & TWQ_GEMM_NO_SCRATCH ? 0 : scratch_limit)) {
        fault = "it takes too much scratch memory";
    } else if ((desc.flags & TWQ_GEMM_PORTABLE) && starts_with(choice->name, "wgmma")) {
        fault = "it is not portable";
    }
    if (fault) {
        cr_assert_fail("%s: %s", what, fault);
    }
}

static void check_every_choice(planned_device *on, const layer *setup) {
    planned_convolution convolution = convolution_open(on, setup);
    convolution.desc.kernel_set = TWQ_KERNEL_SET_CUDA;
    bool plain_mma = false;
    bool plain_fma = false;
    for (size_t index = 0, count = choice_of(&convolution, 0).choice_count; index < count; index++) {
        twq_choice choice = choice_of(&convolution, index);
        check_choice(&convolution, &choice);
        plain_mma |= starts_with(choice.name, "mma") && choice.scratch_bytes == 0;
        plain_fma |= starts_with(choice.name, "fma") && choice.scratch_bytes == 0;
    }
    twq_type type = convolution.desc.input.type;
    bool has_tensor_cores = (type == TWQ_TYPE_F16 || on->info.compute_capability >= 80) &&
                            (type != TWQ_TYPE_F32 || (setup->flags & TWQ_GEMM_ALLOW_TF32));
    cr_assert(plain_fma && plain_mma == has_tensor_cores, "%s", convolution.description);
    convolution_close(&convolution);
}

/* Mostly 1, and otherwise up to `most`. */
static uint32_t random_spacing(uint64_t *random, uint32_t most) {
    return random_below(random, 3) ? 1 : 1 + (uint32_t)random_below(random, most);
}

static layer random_layer(uint64_t *random) {
    static const twq_type types[] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_F32};
    const uint64_t channels[] = {1 + random_below(random, 70), 8 + 8 * random_below(random, 40),
                                 64 + 64 * random_below(random, 8)};
    layer setup = {.type = types[random_below(random, COUNT_OF(types))]};
    setup.stride_y = random_spacing(random, 10);
    setup.stride_x = random_spacing(random, 10);
    setup.dilation_y = random_spacing(random, 60);
    setup.dilation_x = random_spacing(random, 60);
    setup.groups = random_spacing(random, 8);
    setup.padding = (uint32_t)random_below(random, 2);
    setup.offset = random_spacing(random, 9) - 1;
    setup.gap = 4 * (uint64_t)(random_spacing(random, 5) - 1);
    setup.flags = random_below(random, 2) ? TWQ_GEMM_ALLOW_TF32 : (uint32_t)random_below(random, 8);
    twq_convolution_shape *shape = &setup.shape;
    shape->batch = random_spacing(random, 32);
    shape->channels = setup.groups * channels[random_below(random, COUNT_OF(channels))];
    shape->outputs = setup.groups * (1 + random_below(random, 300));
    shape->filter_height = 2 + random_below(random, 6);
    shape->filter_width = 1 + random_below(random, 7);
    /* With a stride of 1, the output's width is a multiple of 8. */
    shape->height = (shape->filter_height - 1) * setup.dilation_y + 1 + random_below(random, 60);
    shape->width = (shape->filter_width - 1) * setup.dilation_x + 8 + 8 * random_below(random, 16) -
                   2 * (uint64_t)setup.padding;
    return setup;
}

static void check_random_layers(planned_device *on) {
    uint64_t random = on->info.compute_capability;
    for (unsigned trial = 0; trial < (on->info.compute_capability == 90 ? 160 : 48); trial++) {
        layer setup = random_layer(&random);
        if (on->info.backend == TWQ_BACKEND_VULKAN) {
            setup.flags &= ~TWQ_GEMM_PORTABLE;
        }
        check_every_choice(on, &setup);
    }
}

/* These lie on either side of the limits of TMA, and at those of the call. */
static void check_extreme_layers(planned_device *on) {
    const layer setups[] = {
        {{1, 1, 1, 1, 1, 3, 3}, .padding = 1},
        {{1, 8, 8, 64, 64, 3, 3}, .padding = 128},
        {{1, 8, 8, 64, 64, 3, 3}, .padding = 129},
        {{1, 300, 300, 64, 64, 2, 2}, .dilation_y = 128, .dilation_x = 128},
        {{1, 300, 300, 64, 64, 2, 2}, .dilation_y = 129},
        {{1, 300, 300, 64, 64, 2, 2}, .padding = 128, .dilation_x = 255},
        {{1, 300, 296, 64, 64, 2, 2}, .padding = 128, .dilation_x = 256},
        {{1, 2, 2, 64, 64, 2, 2}, .padding = 65535, .stride_y = 65535, .stride_x = 65535},
        {{1, 1, 65542, 8, 8, 1, 65535}, .type = TWQ_TYPE_BF16},
        {{1, 40000, 40000, 1, 1, 3, 3}, .padding = 1},
        {{1, 4, 4, 1 << 22, 1 << 22, 3, 3}, .padding = 1, .groups = 1 << 22},
        {{1, 3, 3, 1 << 24, 2, 3, 3}, .type = TWQ_TYPE_F32},
    };
    for (size_t index = 0; index < COUNT_OF(setups); index++) {
        check_every_choice(on, &setups[index]);
    }
}

ON_EACH_GPU(convolution_plans, every_choice_can_run) {
    planned_device on = planned_open(gpu, false);
    check_random_layers(&on);
    check_extreme_layers(&on);
    planned_close(&on);
}

static twq_choice best_for(planned_device *on, layer setup) {
    planned_convolution convolution = convolution_open(on, &setup);
    twq_choice best = choice_of(&convolution, 0);
    convolution_close(&convolution);
    return best;
}

static const layer depthwise = {{32, 56, 56, 128, 128, 3, 3}, .padding = 1, .groups = 128};

ON_EACH_GPU(convolution_plans, the_first_choice_suits_the_layer) {
    planned_device on = planned_open(gpu, false);
    layer setup = {{32, 56, 56, 128, 128, 3, 3}, .padding = 1};
    twq_choice large = best_for(&on, setup);
    cr_assert(starts_with(large.name, gpu->architecture == 90 ? "wgmma_" : "mma_"), "%s", large.name);
    cr_assert((strstr(large.name, "_patch") != NULL) == (gpu->architecture == 90), "%s", large.name);
    cr_assert_eq(large.scratch_bytes, 0);

    setup.type = TWQ_TYPE_F32;
    cr_assert_str_eq(best_for(&on, setup).name, "fma_128x128");

    twq_choice deep = best_for(&on, (layer){{1, 7, 7, 2048, 64, 3, 3}, .padding = 1});
    cr_assert(strstr(deep.name, "+split"), "%s", deep.name);

    twq_choice odd = best_for(&on, (layer){{32, 56, 56, 255, 256, 3, 3}, .padding = 1});
    cr_assert(strstr(odd.name, "+pad"), "%s", odd.name);

    /* Without NVRTC, the device cannot run the shader that is meant for this. */
    cr_assert_eq(best_for(&on, depthwise).kernel_set, TWQ_KERNEL_SET_CUDA);
    planned_close(&on);
}

/* These are all the same product, which differ only in how its left factor is gathered. */
Test(convolution_plans, an_earlier_layer_does_not_change_the_choice) {
    static const layer layers[] = {
        {{32, 56, 56, 128, 128, 3, 3}, .padding = 1},
        {{32, 64, 49, 128, 128, 3, 3}, .padding = 1},
        {{32, 504, 504, 128, 128, 3, 3}, .padding = 1, .stride_y = 9, .stride_x = 9},
        {{32, 56, 56, 128, 128, 3, 3}, .padding = 1, .offset = 2},
    };
    twq_choice alone[COUNT_OF(layers)];
    for (size_t index = 0; index < COUNT_OF(layers); index++) {
        planned_device fresh = planned_open(&h100, false);
        alone[index] = best_for(&fresh, layers[index]);
        planned_close(&fresh);
        cr_assert(index == 0 || strcmp(alone[index].name, alone[index - 1].name) != 0, "%s",
                  alone[index].name);
    }
    planned_device on = planned_open(&h100, false);
    for (size_t call = 0; call < 2 * COUNT_OF(layers); call++) {
        twq_choice choice = best_for(&on, layers[call / 2]);
        cr_expect_str_eq(choice.name, alone[call / 2].name);
    }
    planned_close(&on);
}

Test(convolution_plans, every_imported_choice_can_run) {
    planned_device on = planned_open_importing(true);
    check_random_layers(&on);
    layer long_one = {{64, 256, 256, 512, 512, 3, 3}, .padding = 1};
    planned_convolution convolution = convolution_open(&on, &long_one);
    twq_choice best = choice_of(&convolution, 0);
    check_choice(&convolution, &best);
    cr_assert(starts_with(best.name, "wgmma_") && recorded_launch_count > 1, "%s", best.name);
    convolution_close(&convolution);

    long_one.flags = TWQ_GEMM_PORTABLE;
    cr_assert_eq(best_for(&on, long_one).kernel_set, TWQ_KERNEL_SET_SHADERS);
    cr_assert_eq(best_for(&on, depthwise).kernel_set, TWQ_KERNEL_SET_SHADERS);
    planned_close(&on);
}
