// The epilogue in f64: applies alpha, beta, the bias and the activation to one sum, and stores it.
#include "shaders/common/f64.glsl"
#include "f64_activation.glsl"

void finish_element(uint row, uint column, F64Bits sum) {
    if (row >= task.m || column >= task.n) {
        return;
    }
    F64Bits value = f64_multiply(uvec2(task.alpha, SPARE_WORD(GEMM_SPARE_ALPHA_HIGH)), sum);
    if (has(ADDS_C)) {
        F64Bits beta = uvec2(task.beta, SPARE_WORD(GEMM_SPARE_BETA_HIGH));
        value = f64_multiply_add(beta, load8(C, address_of(C, row, column, SUM_BYTES)), value);
    }
    if (has(ADDS_BIAS)) {
        value = f64_add(value, load8(BIAS, address_of(BIAS, 0, column, SUM_BYTES)));
    }
    store8(address_of(OUT, row, column, SUM_BYTES), activate(value));
}
