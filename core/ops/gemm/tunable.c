/* GEMM's entries in tuning files: checking one that is loaded, and saving one. */
#include "base/options.h"
#include "ops/common/command.h"
#include "ops/gemm/check.h"
#include "ops/gemm/choose.h"
#include "ops/gemm/tuning_key.h"

/* An entry is checked on matrices in an imaginary buffer, where each has more room than any device has. */
#define IMAGINARY_MATRIX_BYTES (UINT64_C(1) << 48)
#define IMAGINARY_ADDRESS GIB

static twq_range imaginary_range(twq_buffer *buffer, gemm_operand operand, uint64_t offset) {
    return (twq_range){buffer, operand * IMAGINARY_MATRIX_BYTES + offset, IMAGINARY_MATRIX_BYTES - offset};
}

/* An input whose rows have just the key's alignment. `rows` and `columns` are those before any transpose. */
static twq_matrix imaginary_input(twq_buffer *buffer, gemm_operand operand, const uint64_t *numbers,
                                  uint64_t rows, uint64_t columns, uint64_t *stride) {
    uint64_t bit = operand == GEMM_OPERAND_A ? GEMM_KEY_TRANSPOSED_A : GEMM_KEY_TRANSPOSED_B;
    bool transposed = numbers[GEMM_KEY_LAYOUT] & bit;
    twq_type type = (twq_type)numbers[GEMM_KEY_TYPE];
    uint64_t leading =
        round_up(transposed ? rows : columns, GEMM_VECTOR_BYTES / max_u64(twq_type_size(type), 1));
    *stride = (transposed ? columns : rows) * leading;
    return (twq_matrix){imaginary_range(buffer, operand, numbers[GEMM_KEY_ALIGNMENT]), type, transposed,
                        leading};
}

static twq_status check_entry(twq_device *device, const tuning_key *key, const char *kernel) {
    const uint64_t *numbers = key->numbers;
    twq_shape shape = twq_mnk(numbers[GEMM_KEY_M], numbers[GEMM_KEY_N], numbers[GEMM_KEY_K]);
    twq_buffer buffer = {
        .device = device,
        .size = (GEMM_OPERAND_OUT + 1) * IMAGINARY_MATRIX_BYTES,
        .report.address = device->info.features & TWQ_FEATURE_ADDRESSES ? IMAGINARY_ADDRESS : 0,
    };
    twq_batch batch = {.count = numbers[GEMM_KEY_PRODUCTS], .out_stride = shape.m * shape.n};
    twq_gemm_desc desc = {
        .a = imaginary_input(&buffer, GEMM_OPERAND_A, numbers, shape.m, shape.k, &batch.a_stride),
        .b = imaginary_input(&buffer, GEMM_OPERAND_B, numbers, shape.k, shape.n, &batch.b_stride),
        .out = {imaginary_range(&buffer, GEMM_OPERAND_OUT, 0), .type = (twq_type)numbers[GEMM_KEY_OUT_TYPE]},
        .batches = &batch,
        .batch_levels = 1,
        .activation = (twq_activation)numbers[GEMM_KEY_ACTIVATION],
        .units = (twq_units)numbers[GEMM_KEY_UNITS],
        .flags = (uint32_t)numbers[GEMM_KEY_FLAGS],
    };
    if (numbers[GEMM_KEY_ADDENDS] & GEMM_KEY_ADDS_BIAS) {
        desc.bias = imaginary_range(&buffer, GEMM_OPERAND_BIAS, 0);
    }
    if (numbers[GEMM_KEY_WEIGHT_TYPE] != TWQ_TYPE_NONE) {
        desc.b.range = imaginary_range(&buffer, GEMM_OPERAND_B, 0);
        desc.b.type = (twq_type)numbers[GEMM_KEY_WEIGHT_TYPE];
        desc.scales = imaginary_range(&buffer, GEMM_OPERAND_SCALES, 0);
    }
    gemm_arguments arguments = {shape, 1, numbers[GEMM_KEY_ADDENDS] & GEMM_KEY_ADDS_C ? 1 : 0};
    gemm_problem problem;
    gemm_plan plan;
    TRY(gemm_check(device, &arguments, &desc, &problem));
    return gemm_choose(device, &problem, kernel, &plan, NULL);
}

const tunable gemm_tunable = {
    .name = "gemm",
    .read = gemm_key_read,
    .write = gemm_key_write,
    .check = check_entry,
};

/* Checks the caller's problem and the kernel that it names, and gives the problem's key. */
static twq_status check_winner(twq_device *device, const twq_gemm_problem *given, const twq_gemm_desc *desc,
                               tuning_key *key) {
    gemm_arguments arguments = {given->shape, given->alpha, given->beta};
    gemm_problem problem;
    gemm_plan plan;
    TRY(device_check(device));
    TRY(gemm_check(device, &arguments, desc, &problem));
    if (!desc->kernel) {
        return FAIL(TWQ_ERROR_INVALID, "kernel is NULL, but must name the choice to save");
    }
    if (gemm_is_empty(&problem) || problem.k == 0) {
        return FAIL(TWQ_ERROR_INVALID, "the problem multiplies nothing, so there is nothing to tune");
    }
    *key = gemm_key_of(&problem);
    return gemm_choose(device, &problem, desc->kernel, &plan, NULL);
}

twq_status twq_gemm_save_tuning(twq_device *device, const twq_gemm_problem *problem, const char *path,
                                const char *comment) {
    REQUIRE(device);
    REQUIRE(problem);
    REQUIRE(problem->desc);
    REQUIRE(path);
    twq_gemm_desc desc;
    TRY(READ_DESC(twq_gemm_desc, problem->desc, &desc));
    tuning_key key;
    TRY(command_name_error(check_winner(device, problem, &desc, &key), "gemm", desc.label));
    return tuning_save(device, path, &key, desc.kernel, comment);
}
