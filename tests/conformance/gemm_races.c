/* Forces every CUDA kernel on products that are small enough for compute-sanitizer's racecheck, which
 * examines each access to shared memory on the host. */
#include "conformance/gemm_trial.h"

enum { STEP_BYTES = 128, STEPS = 14 }; /* that is more than any kernel's pipeline has stages */

static trial_desc one_tile(twq_type type, unsigned layout, trial_rows rows) {
    return (trial_desc){.shape = {7, 40, STEPS * STEP_BYTES / twq_type_size(type)},
                        .type = type,
                        .layout = layout,
                        .rows = rows,
                        .alpha = type == TWQ_TYPE_I8 ? 0x1p-11 : 1,
                        .beta = -2,
                        .bias = true,
                        .flags = TWQ_GEMM_NO_SCRATCH | TWQ_GEMM_ALLOW_TF32};
}

static void force_cubins(fixture *f, trial_desc setup) {
    trials_force(f, &(forced_trial){setup, NO_SHADERS}, 1);
}

/* Aligned rows along k go to TMA and to the fast paths, and the others to the slow ones. */
static void force_for_type(fixture *f, twq_type type) {
    NEED_CUBINS(f);
    force_cubins(f, one_tile(type, TRANSPOSE_B, ROWS_ALIGNED));
    force_cubins(f, one_tile(type, 0, ROWS_ODD));
}

DEVICE_TEST(gemm_races, f16) {
    force_for_type(f, TWQ_TYPE_F16);
}

DEVICE_TEST(gemm_races, bf16) {
    force_for_type(f, TWQ_TYPE_BF16);
}

DEVICE_TEST(gemm_races, f32) {
    force_for_type(f, TWQ_TYPE_F32);
}

DEVICE_TEST(gemm_races, i8) {
    force_for_type(f, TWQ_TYPE_I8);
}

DEVICE_TEST(gemm_races, f64) {
    force_for_type(f, TWQ_TYPE_F64);
}

DEVICE_TEST(gemm_races, quantized) {
    NEED_CUBINS(f);
    for (unsigned pairing = 0; pairing < 4; pairing++) {
        trial_desc setup = one_tile(pairing / 2 ? TWQ_TYPE_BF16 : TWQ_TYPE_F16, TRANSPOSE_B, ROWS_ALIGNED);
        setup.weights = pairing % 2 ? TWQ_TYPE_I8 : TWQ_TYPE_I4;
        force_cubins(f, setup);
    }
}

/* Repacking transposes through shared memory. A persistent workgroup reuses its bias and its staging buffers
 * from tile to tile. */
DEVICE_TEST(gemm_races, repacking_and_many_tiles) {
    NEED_CUBINS(f);
    trial_desc packed = one_tile(TWQ_TYPE_I8, TRANSPOSE_A, ROWS_ODD);
    packed.shape.k = STEP_BYTES;
    packed.flags = 0;
    force_cubins(f, packed);

    trial_desc many = one_tile(TWQ_TYPE_F16, TRANSPOSE_B, ROWS_ALIGNED);
    many.shape = twq_mnk(16, 64, 64);
    many.batches[0] = f->info.sm_count.value + 2;
    trials_run(f, &many, 1);
}
