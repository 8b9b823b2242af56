/* The check of a GEMM's output must pass a right one, and catch one that lacks any part of its problem. */
#include "commands/tune/operands.h"
#include "measure/gemm_check.h"
#include "support/fixture.h"

#include <stdlib.h>

typedef enum mistake { NO_MISTAKE, SHORT_SUM, NO_C, NO_BIAS, NO_ACTIVATION, MISTAKE_COUNT } mistake;

static bool finds_fault(fixture *f, const operands *set, const twq_gemm_problem *right) {
    gemm_inputs inputs = operands_inputs(set);
    char *fault = gemm_check_product(f->queue, right, &inputs, 0, 1);
    bool found = fault != NULL;
    free(fault);
    return found;
}

/* Runs the first product with the mistake, and returns whether the check finds fault with it. */
static bool is_caught(fixture *f, const operands *set, mistake made) {
    twq_gemm_desc desc;
    twq_gemm_problem right = operands_problem(set, NULL, &desc);
    twq_gemm_desc run = desc;
    run.bias = made == NO_BIAS ? (twq_range){0} : run.bias;
    run.activation = made == NO_ACTIVATION ? TWQ_ACTIVATION_NONE : run.activation;
    twq_shape shape = right.shape;
    shape.k -= made == SHORT_SUM;
    OK(twq_gemm(f->queue, shape, right.alpha, made == NO_C ? 0 : right.beta, &run));
    return finds_fault(f, set, &right);
}

DEVICE_TEST(tune_check, each_part_of_an_epilogue_is_checked) {
    static const struct {
        twq_type type, out_type;
        twq_activation activation;
    } kinds[] = {
        {TWQ_TYPE_F16, TWQ_TYPE_F16, TWQ_ACTIVATION_GELU}, {TWQ_TYPE_F16, TWQ_TYPE_F32, TWQ_ACTIVATION_SILU},
        {TWQ_TYPE_I8, TWQ_TYPE_I32, TWQ_ACTIVATION_RELU},  {TWQ_TYPE_I8, TWQ_TYPE_I32, TWQ_ACTIVATION_GELU},
        {TWQ_TYPE_I8, TWQ_TYPE_I8, TWQ_ACTIVATION_RELU},
    };
    for (size_t i = 0; i < COUNT(kinds); i++) {
        tune_case problem = {.shape = {9, 21, 7},
                             .products = 2,
                             .type = kinds[i].type,
                             .out_type = kinds[i].out_type,
                             .addends = ADDS_BIAS | ADDS_C,
                             .activation = kinds[i].activation,
                             .alignment = 2,
                             .units = TWQ_UNITS_ORDINARY};
        operands set;
        cr_assert_null(operands_open(&set, &problem, f->device, &f->info, f->queue));
        cr_expect_null(operands_verify(&set, NULL), "kind %zu", i);
        for (mistake made = NO_MISTAKE; made < MISTAKE_COUNT; made++) {
            cr_expect_eq(is_caught(f, &set, made), made != NO_MISTAKE, "kind %zu, mistake %d", i, made);
        }
        operands_close(&set);
    }
}

/* Runs a changed form of the first product, and returns whether the check finds fault with it. */
static bool is_change_caught(fixture *f, const operands *set, double alpha, uint64_t scales_offset) {
    twq_gemm_desc desc;
    twq_gemm_problem right = operands_problem(set, NULL, &desc);
    twq_gemm_desc run = desc;
    run.scales.offset += scales_offset;
    OK(twq_gemm(f->queue, right.shape, alpha, right.beta, &run));
    return finds_fault(f, set, &right);
}

DEVICE_TEST(tune_check, f64_must_be_right_to_its_own_precision) {
    tune_case problem = {.shape = {9, 21, 70},
                         .products = 1,
                         .type = TWQ_TYPE_F64,
                         .out_type = TWQ_TYPE_F64,
                         .addends = ADDS_BIAS | ADDS_C,
                         .activation = TWQ_ACTIVATION_GELU};
    operands set;
    cr_assert_null(operands_open(&set, &problem, f->device, &f->info, f->queue));
    cr_expect_not(is_change_caught(f, &set, 1, 0));
    cr_expect(is_change_caught(f, &set, 1 + 1e-12, 0));
    operands_close(&set);
}

DEVICE_TEST(tune_check, each_weight_must_get_the_scale_of_its_group) {
    static const twq_type weights[] = {TWQ_TYPE_I4, TWQ_TYPE_I8};
    for (size_t i = 0; i < COUNT(weights); i++) {
        tune_case problem = {.shape = {9, 21, 96},
                             .products = 2,
                             .type = TWQ_TYPE_F16,
                             .out_type = TWQ_TYPE_F32,
                             .weights = weights[i],
                             .group_size = 32,
                             .layout = TRANSPOSED_B};
        operands set;
        cr_assert_null(operands_open(&set, &problem, f->device, &f->info, f->queue));
        cr_expect_null(operands_verify(&set, NULL));
        cr_expect(is_change_caught(f, &set, 1, sizeof(uint16_t)));
        cr_expect(is_change_caught(f, &set, 1.01, 0));
        operands_close(&set);
    }
}

/* With k = 1, some of the products are so small that f16 holds them only as subnormals. */
DEVICE_TEST(tune_check, a_result_that_is_rounded_to_a_subnormal_is_right) {
    tune_case problem = {.shape = {3, 60000, 1},
                         .products = 1,
                         .type = TWQ_TYPE_F16,
                         .out_type = TWQ_TYPE_F16,
                         .alignment = 2,
                         .units = TWQ_UNITS_ORDINARY};
    operands set;
    cr_assert_null(operands_open(&set, &problem, f->device, &f->info, f->queue));
    char *fault = operands_verify(&set, NULL);
    cr_expect_null(fault, "%s", fault);
    operands_close(&set);
}
