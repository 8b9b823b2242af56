/* The program's own epilogue that a trial can have. Its result depends on each of its arguments, on two
 * buffers with an unused slot between them, and on its params. */
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

static const char source[] =
    "#version 450\n"
    "layout(binding = 0) readonly buffer Factors { float factors[]; };\n"
    "layout(binding = 2) readonly buffer Terms { float terms[]; };\n"
    "layout(push_constant) uniform Params { uint m, n; float offset; };\n"
    "float epilogue(float value, uint row, uint column, uint batch) {\n"
    "    return value * factors[row] + terms[(batch * m + row) * n + column] + offset;\n"
    "}\n";

twq_kernel *create_epilogue(fixture *f, const char *glsl) {
    twq_kernel *epilogue;
    twq_kernel_desc desc = {.struct_size = sizeof desc, .glsl = glsl ? glsl : source};
    OK(twq_gemm_create_epilogue(f->device, &desc, &epilogue));
    return epilogue;
}

float own_factor(uint64_t row) {
    const float factors[] = {1, -0.5F, 0.25F, -1, 0.5F, -0.25F, 0.75F};
    return factors[row % COUNT(factors)];
}

static float stored_term(uint64_t element) {
    return (float)random_below(&element, 64) / 4 - 8;
}

float own_term(const trial *test, uint64_t element) {
    return stored_term(element) + test->own_params.offset;
}

static twq_range make_table(fixture *f, uint64_t count, float (*value)(uint64_t)) {
    float *values = calloc(count, sizeof *values);
    cr_assert_not_null(values);
    for (uint64_t index = 0; index < count; index++) {
        values[index] = value(index);
    }
    twq_buffer *buffer = make_buffer(f, values, count * sizeof *values);
    free(values);
    return twq_whole(buffer);
}

void add_own_epilogue(trial *test) {
    test->own_bindings[0] = make_table(test->f, test->setup.shape.m, own_factor);
    test->own_bindings[2] = make_table(test->f, output_count(&test->setup), stored_term);
    test->own_params.offset = (float)(test->setup.seed % 5) + 1;
    test->desc.epilogue = test->setup.epilogue;
    test->desc.epilogue_bindings = test->own_bindings;
    test->desc.epilogue_binding_count = COUNT(test->own_bindings);
    test->desc.epilogue_params = &test->own_params;
    test->desc.epilogue_params_size = sizeof test->own_params;
}
