/* Tests convolutions whose shapes reach the particular paths of the cubins: patches, short steps, workgroups
 * that take several tiles, and the limits of TMA. Other devices have no such kernels, and skip them. */
#include "conformance/convolution_trial.h"

/* Whether the device lists a cubin of this name for the convolution. Asking builds it, without an epilogue.
 */
static bool has_cubin(fixture *f, convolution_setup setup, const char *name) {
    convolution_trial test;
    setup.epilogue = NULL;
    convolution_open(f, &setup, &test);
    test.desc.kernel = name;
    test.desc.kernel_set = TWQ_KERNEL_SET_CUDA;
    twq_choice choice = {.struct_size = sizeof choice};
    twq_status status = twq_convolve_get_choice(f->device, setup.shape, setup.alpha, setup.beta, &test.desc,
                                                0, &choice, NULL);
    cr_assert(status == TWQ_OK || status == TWQ_ERROR_UNSUPPORTED, "%s", twq_last_error());
    convolution_close(&test);
    return status == TWQ_OK;
}

static bool runs_cubins(fixture *f) {
    return has_cubin(f, (convolution_setup){{1, 3, 3, 1, 1, 3, 3}, TWQ_TYPE_F32, .alpha = 1}, "fma_64x64");
}

DEVICE_TEST(convolution, cubins_are_right_on_their_own_paths) {
    SKIP_UNLESS(f, runs_cubins(f), "the device runs no cubins");
    const convolution_setup setups[] = {
        /* Runs of 8 pixels, in tiles that cross lines and images. A tap takes two steps. */
        {{3, 11, 24, 128, 136, 3, 3}, TWQ_TYPE_F16, PADDED_BY(1), .alpha = 1, .beta = 1, .bias = true},
        /* Runs of 64, with the taps far apart, and a stride down. */
        {{2, 9, 131, 64, 40, 2, 5},
         TWQ_TYPE_BF16,
         .stride = {2, 1},
         .dilation = {3, 2},
         .padding = {2, 1, 4, 1},
         .rows = ROWS_ALIGNED,
         .alpha = 1,
         .seed = 1},
        {{2, 6, 17, 40, 24, 3, 2}, TWQ_TYPE_F32, .alpha = 1, .flags = TWQ_GEMM_ALLOW_TF32, .seed = 2},
        /* Steps of one, two and three slices. In a group, the next channels are poison or another group's. */
        {{2, 9, 16, 48, 72, 3, 3},
         TWQ_TYPE_BF16,
         PADDED_BY(1),
         .groups = 3,
         .alpha = 1,
         .bias = true,
         .seed = 3},
        {{2, 9, 16, 64, 48, 3, 3},
         TWQ_TYPE_F16,
         PADDED_BY(1),
         .groups = 2,
         .rows = ROWS_ALIGNED,
         .alpha = 1,
         .seed = 4},
        {{2, 9, 16, 80, 72, 2, 7}, TWQ_TYPE_F16, PADDED_BY(3), .rows = ROWS_ALIGNED, .alpha = 1, .seed = 5},
        /* Each persistent workgroup takes several tiles, so its rings wrap around in the middle of one. */
        {{11, 81, 88, 16, 8, 3, 3}, TWQ_TYPE_F16, PADDED_BY(1), .alpha = 1, .bias = true, .seed = 6},
        /* Likewise for a first layer, whose filter then stays in the stages. */
        {{4, 161, 176, 3, 4, 7, 7}, TWQ_TYPE_F16, .stride = {2, 1}, PADDED_BY(3), .alpha = 1, .seed = 10},
        /* The most that im2col mode can describe, and a stride that it cannot. */
        {{2, 3, 260, 16, 16, 2, 2},
         TWQ_TYPE_F16,
         .stride = {8, 7},
         .dilation = {1, 255},
         .padding = {128, 128, 128, 128},
         .alpha = 1,
         .seed = 7},
        {{2, 40, 40, 16, 16, 3, 3}, TWQ_TYPE_F16, .stride = {9, 9}, .alpha = 1, .seed = 8},
        /* Pieces of 4 bytes, and a group's channels padded to whole steps. */
        {{2, 9, 16, 44, 70, 3, 3}, TWQ_TYPE_F16, PADDED_BY(1), .groups = 2, .alpha = 1, .seed = 9},
    };
    forced_convolution trials[COUNT(setups)];
    for (size_t index = 0; index < COUNT(setups); index++) {
        trials[index] = (forced_convolution){setups[index], NO_SHADERS};
    }
    cr_assert_geq(convolutions_force(f, trials, COUNT(trials)), COUNT(trials));
}

DEVICE_TEST(convolution, each_family_of_cubins_fuses_the_programs_epilogue) {
    NEED(f, TWQ_FEATURE_SHADERS);
    SKIP_UNLESS(f, runs_cubins(f), "the device runs no cubins");
    static const char *const names[] = {"wgmma_256x64_patch", "wgmma_192x128", "wgmma_192x64_gather",
                                        "mma_128x64", "fma_64x64"};
    convolution_setup setup = {{2, 9, 24, 96, 144, 3, 3},
                               TWQ_TYPE_F16,
                               PADDED_BY(1),
                               .groups = 2,
                               .alpha = 1,
                               .bias = true,
                               .epilogue = create_convolution_epilogue(f)};
    for (size_t index = 0; index < COUNT(names); index++) {
        if (has_cubin(f, setup, names[index])) {
            convolution_run(f, &setup, names[index]);
        }
    }
    setup.type = TWQ_TYPE_F32;
    convolution_run(f, &setup, "fma_128x128");
    twq_kernel_destroy(setup.epilogue);
}
