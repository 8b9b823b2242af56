/* Tests the results of convolutions: every choice forced in turn, and random shapes. */
#include "conformance/convolution_trial.h"

/* A shader takes a CPU's driver or NVRTC seconds to compile. So such a device runs many trials through a few
 * kernels, and only the others force them all. */
static const char *affordable(const fixture *f, const char *if_quick, const char *otherwise) {
    return compiles_quickly(f) ? if_quick : otherwise;
}

/* One of those few kernels for f16, with the suffix of a plan. */
#define F16_KERNEL(f, suffix)                         \
    (runs_only_bound_shaders(f) ? "bound" suffix      \
     : has_fragments(f)         ? "khr_medium" suffix \
                                : "tiled_medium" suffix)

static bool has_fragments(const fixture *f) {
    return has_matrix_units(f, TWQ_TYPE_F16) && (f->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX);
}

static const char *direct_kernel(const fixture *f) {
    return runs_only_bound_shaders(f) ? "direct_bound" : "direct_4";
}

/* On a GPU, the pixels cross several of the largest tiles, and end within one. */
static twq_convolution_shape sized(const fixture *f, uint64_t channels, uint64_t outputs,
                                   uint64_t filter_height, uint64_t filter_width) {
    twq_convolution_shape large = {3, 19, 23, channels, outputs, filter_height, filter_width};
    twq_convolution_shape small = {2, 7, 9, channels, outputs, filter_height, filter_width};
    return is_gpu(f) ? large : small;
}

static twq_convolution_shape squares(uint64_t batch, uint64_t side, uint64_t channels, uint64_t outputs,
                                     uint64_t taps) {
    return (twq_convolution_shape){batch, side, side, channels, outputs, taps, taps};
}

DEVICE_TEST(convolution, every_choice_is_right_for_aligned_channels) {
    bool gpu = is_gpu(f);
    const char *all = affordable(f, ALL_SHADERS, F16_KERNEL(f, ""));
    const forced_convolution trials[] = {
        /* A tap is not a whole number of steps. */
        {{sized(f, 72, gpu ? 280 : 70, 3, 3), TWQ_TYPE_F16, PADDED_BY(1), .rows = ROWS_ALIGNED, .alpha = 1},
         all},
        /* It is, and the epilogue has every option. */
        {{sized(f, gpu ? 128 : 64, gpu ? 264 : 24, 2, 3), TWQ_TYPE_F16, .stride = {1, 2}, .dilation = {2, 1},
          .padding = {2, 0, 1, 3}, .alpha = 0.5, .beta = -1, .separate_c = true, .bias = true,
          .activation = TWQ_ACTIVATION_GELU, .seed = 1},
         all},
        /* A step crosses several taps, and there are groups. */
        {{sized(f, 72, gpu ? 120 : 30, 3, 2), TWQ_TYPE_F16, PADDED_BY(2), .groups = 3, .rows = ROWS_ALIGNED,
          .wide = true, .alpha = 1, .beta = 2, .bias = true, .bias_type = BIAS_NARROW, .seed = 2},
         all},
        /* There are few pixels, so the sums are split, and each group has partial sums of its own. */
        {{squares(1, 5, gpu ? 512 : 128, gpu ? 144 : 48, 3), TWQ_TYPE_F16, PADDED_BY(1), .groups = 2,
          .alpha = 1, .beta = 1, .bias = true, .activation = TWQ_ACTIVATION_RELU, .seed = 3},
         all},
        {{sized(f, 64, gpu ? 136 : 20, 3, 3), TWQ_TYPE_BF16, .stride = {2, 1}, PADDED_BY(1), .alpha = 1,
          .bias = true, .seed = 4},
         affordable(f, ALL_SHADERS, NO_SHADERS)},
        {{sized(f, 36, gpu ? 136 : 20, 3, 3), TWQ_TYPE_F32, .dilation = {1, 2}, PADDED_BY(2),
          .rows = ROWS_ALIGNED, .alpha = 1, .beta = 1, .seed = 5},
         affordable(f, ALL_SHADERS, "tiled_medium")},
        {{sized(f, 64, gpu ? 72 : 8, 3, 3), TWQ_TYPE_F32, PADDED_BY(1), .alpha = 1,
          .flags = TWQ_GEMM_ALLOW_TF32, .seed = 6},
         NO_SHADERS},
    };
    SKIP_UNLESS(f, convolutions_force(f, trials, COUNT(trials)) > 0, "the device has no kernels for these");
}

/* Gathering single elements is left to a GPU, and to the bare device in tests/layer. */
DEVICE_TEST(convolution, every_choice_is_right_for_other_channels) {
    bool gpu = is_gpu(f);
    const char *fast = has_fragments(f) ? "khr" : "tiled";
    const forced_convolution trials[] = {
        /* A first layer. */
        {{squares(2, gpu ? 51 : 17, 3, 64, 7), TWQ_TYPE_F16, .stride = {2, 2}, PADDED_BY(3), .alpha = 1,
          .bias = true, .activation = TWQ_ACTIVATION_RELU},
         affordable(f, fast, F16_KERNEL(f, "+pad"))},
        {{sized(f, 20, gpu ? 132 : 12, 3, 3), TWQ_TYPE_F16, PADDED_BY(1), .rows = ROWS_HALF_ALIGNED,
          .alpha = 1, .seed = 1},
         affordable(f, fast, F16_KERNEL(f, ""))},
        {{sized(f, 38, gpu ? 134 : 14, 2, 3), TWQ_TYPE_F16, .padding = {0, 1, 2, 0}, .groups = 2,
          .rows = ROWS_ODD, .alpha = 1, .beta = 1, .bias = true, .seed = 2},
         affordable(f, fast, F16_KERNEL(f, "+pad"))},
        {{sized(f, 5, 35, 3, 3), TWQ_TYPE_BF16, PADDED_BY(1), .rows = ROWS_ODD, .alpha = 1, .seed = 3},
         affordable(f, "tiled_medium", NO_SHADERS)},
        {{sized(f, 3, 33, 3, 5), TWQ_TYPE_F32, PADDED_BY(2), .alpha = 1, .seed = 4},
         affordable(f, "tiled", "tiled_medium+pad")},
    };
    SKIP_UNLESS(f, convolutions_force(f, trials, COUNT(trials)) > 0, "the device has no kernels for these");
}

DEVICE_TEST(convolution, every_choice_is_right_for_narrow_groups) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const char *direct = affordable(f, "direct", "direct_4");
    const forced_convolution trials[] = {
        /* Depthwise. */
        {{sized(f, 124, 124, 3, 3), TWQ_TYPE_F16, PADDED_BY(1), .groups = 124, .rows = ROWS_ALIGNED,
          .alpha = 1, .beta = 1, .separate_c = true, .bias = true, .activation = TWQ_ACTIVATION_SILU},
         direct},
        /* A quad of outputs mixes quads of channels. A filter row takes two runs, and the weights two stages.
         */
        {{sized(f, 128, 64, 3, 4), TWQ_TYPE_F32, .stride = {2, 5}, .dilation = {2, 3},
          .padding = {1, 4, 14, 3}, .groups = 16, .rows = ROWS_ALIGNED, .alpha = 2, .beta = -1, .seed = 2},
         direct},
        /* Each output loads its own inputs. */
        {{sized(f, 14, 21, 3, 2), TWQ_TYPE_BF16, .dilation = {1, 11}, .padding = {1, 1, 2, 3}, .groups = 7,
          .rows = ROWS_ODD, .alpha = 1, .bias = true, .bias_type = BIAS_WIDE, .seed = 3},
         direct},
        /* A last layer: one group, with fewer outputs than a quad. */
        {{sized(f, 12, 3, 3, 3), TWQ_TYPE_F32, PADDED_BY(1), .alpha = 1, .bias = true, .seed = 5},
         affordable(f, "direct", NO_SHADERS)},
        /* A long filter, whose runs overlap at a stride. */
        {{sized(f, 32, 32, 2, 14), TWQ_TYPE_F16, .stride = {1, 2}, PADDED_BY(5), .groups = 32, .wide = true,
          .alpha = 1, .seed = 4},
         affordable(f, "direct", NO_SHADERS)},
    };
    cr_assert_gt(convolutions_force(f, trials, COUNT(trials)), 0);
}

DEVICE_TEST(convolution, the_programs_epilogue_sees_the_pixel_the_output_and_the_group) {
    NEED(f, TWQ_FEATURE_SHADERS);
    convolution_setup setup = {squares(2, 13, 128, 80, 3),
                               TWQ_TYPE_F16,
                               PADDED_BY(1),
                               .groups = 2,
                               .alpha = 1,
                               .bias = true,
                               .epilogue = create_convolution_epilogue(f)};
    if (is_gpu(f)) {
        convolution_run(f, &setup, NULL);
        convolution_run(f, &setup, F16_KERNEL(f, ""));
    }
    setup.shape = squares(1, 3, 256, 24, 3);
    convolution_run(f, &setup, F16_KERNEL(f, "+split"));
    setup.shape = squares(2, 5, 7, 42, 1);
    setup.groups = 7;
    convolution_run(f, &setup, direct_kernel(f));
    twq_kernel_destroy(setup.epilogue);
}

static uint32_t random_from(uint64_t *random, uint32_t least, uint32_t most) {
    return least + (uint32_t)random_below(random, most - least + 1);
}

/* Makes the size of one axis at least what the filter needs. */
static uint64_t random_size(uint64_t *random, const convolution_setup *setup, int axis, uint64_t taps,
                            uint32_t most) {
    uint64_t extent = (taps - 1) * setup->dilation[axis] + 1;
    uint64_t padding = setup->padding[2 * axis] + setup->padding[2 * axis + 1];
    return (extent > padding ? extent - padding : 1) + random_below(random, most);
}

/* Fills in a random window and epilogue around the channels, the outputs and the filter's size. */
static void randomize(uint64_t *random, uint32_t most_pixels, convolution_setup *setup) {
    for (int axis = 0; axis < 2; axis++) {
        setup->dilation[axis] = random_below(random, 2) ? 1 : random_from(random, 2, 4);
        setup->padding[2 * axis] = random_from(random, 0, 4);
        setup->padding[2 * axis + 1] = random_from(random, 0, 4);
    }
    twq_convolution_shape *shape = &setup->shape;
    shape->batch = random_from(random, 1, 3);
    shape->height = random_size(random, setup, 0, shape->filter_height, most_pixels);
    shape->width = random_size(random, setup, 1, shape->filter_width, most_pixels);
    setup->stride[0] = random_from(random, 1, 3);
    setup->wide = random_below(random, 2);
    setup->alpha = random_below(random, 2) ? 1 : -0.5;
    setup->beta = random_below(random, 2) ? 0 : 1.5;
    setup->separate_c = random_below(random, 2);
    setup->bias = random_below(random, 2);
    setup->bias_type = random_from(random, BIAS_DEFAULT, BIAS_NARROW);
    setup->activation = random_from(random, TWQ_ACTIVATION_NONE, TWQ_ACTIVATION_SILU);
    setup->seed = random_next(random);
}

/* A GPU takes its own choices, and a CPU takes a few kernels so that it compiles little. */
DEVICE_TEST(convolution, random_shapes) {
    NEED(f, TWQ_FEATURE_SHADERS);
    bool gpu = is_gpu(f);
    const char *product = F16_KERNEL(f, "");
    const char *padded = runs_only_bound_shaders(f) ? product : F16_KERNEL(f, "+pad");
    uint64_t random = 15;
    for (unsigned turn = 0; turn < (gpu ? 40 : 60); turn++) {
        uint64_t groups = random_below(&random, 3) ? 1 : random_from(&random, 2, 3);
        bool aligned = turn % 4 > 0;
        uint64_t channels =
            aligned ? 8 * random_from(&random, 3, gpu ? 17 : 6) : 2 * random_from(&random, 9, 20) + 1;
        convolution_setup setup = {
            .shape = {.channels = groups * channels,
                      .outputs = groups * random_from(&random, 1, gpu ? 150 : 40),
                      .filter_height = random_from(&random, 1, 4),
                      .filter_width = random_from(&random, 2, 5)},
            .type = TWQ_TYPE_F16,
            .stride[1] = random_from(&random, 1, 3),
            .groups = groups,
            .rows = aligned ? turn % 2 : ROWS_ODD,
        };
        randomize(&random, gpu ? 20 : 10, &setup);
        convolution_run(f, &setup, gpu && lists_cubins(f) ? NULL : aligned ? product : padded);
    }
    /* The depthwise kernel is compiled for a filter's size, the stride in x and the width of a tile. */
    for (unsigned turn = 0; turn < 20; turn++) {
        uint64_t channels = 64 * random_from(&random, 2, 3) - 4 * random_from(&random, 0, 2);
        convolution_setup setup = {
            .shape = {.channels = channels, .outputs = channels, .filter_height = 3, .filter_width = 3},
            .type = TWQ_TYPE_F16,
            .groups = channels,
            .rows = turn % 3};
        randomize(&random, 20, &setup);
        convolution_run(f, &setup, direct_kernel(f));
    }
}
