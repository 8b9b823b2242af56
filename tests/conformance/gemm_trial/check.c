/* Compares a trial's output with its reference. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"

static void fail_trial(const trial *test, const char *what) {
    const trial_desc *setup = &test->setup;
    cr_assert_fail("%s: %s: %s by %s to %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " %c%c, group %" PRIu64
                   ", rows %d, alpha %g, beta %g, bias %d, activation %u, batches %" PRIu64 "x%" PRIu64
                   ", seed %" PRIu64 ": %s",
                   test->f->info.id, choice_of(test->f, &test->problem, 0).name, twq_type_name(setup->type),
                   twq_type_name(test->b.device.type), twq_type_name(test->out.device.type), setup->shape.m,
                   setup->shape.n, setup->shape.k, setup->layout & TRANSPOSE_A ? 't' : 'n',
                   setup->layout & TRANSPOSE_B ? 't' : 'n', setup->group_size, setup->rows, setup->alpha,
                   setup->beta, setup->bias, setup->activation, setup->batches[0], setup->batches[1],
                   setup->seed, what);
}

static bool same_bits(const void *left, const void *right, size_t element_bytes, uint64_t index) {
    switch (element_bytes) {
    case sizeof(uint8_t):
        return ((const uint8_t *)left)[index] == ((const uint8_t *)right)[index];
    case sizeof(uint16_t):
        return ((const uint16_t *)left)[index] == ((const uint16_t *)right)[index];
    case sizeof(uint64_t):
        return ((const uint64_t *)left)[index] == ((const uint64_t *)right)[index];
    default:
        return ((const uint32_t *)left)[index] == ((const uint32_t *)right)[index];
    }
}

static void fail_element(const trial *test, uint64_t element, double got, bool unchanged) {
    twq_shape shape = test->setup.shape;
    uint64_t row = element / shape.n;
    char what[200];
    (void)snprintf(
        what, sizeof what,
        "product %" PRIu64 ", row %" PRIu64 ", column %" PRIu64 " is %.17g%s, not %.17g within %.3g",
        row / shape.m, row % shape.m, element % shape.n, got, unchanged ? " as before the run" : "",
        test->expected[element].value, test->expected[element].tolerance);
    fail_trial(test, what);
}

/* Checks one row of the output. Rows are counted through all the products of a batch. `loose` becomes true
 * once the kernel is known to be allowed the loose tolerance. */
static void check_row(trial *test, uint64_t row, bool *loose) {
    twq_type type = test->out.device.type;
    size_t element_bytes = twq_type_size(type);
    uint64_t columns = test->setup.shape.n;
    uint64_t first = output_index(test, row * columns);
    for (uint64_t column = 0; column < columns; column++) {
        uint64_t element = row * columns + column;
        const trial_expectation *expected = &test->expected[element];
        uint64_t index = first + column;
        double got = element_get(test->result, type, index);
        bool unchanged = same_bits(test->result, test->out.bytes, element_bytes, index);
        if (unchanged && isnan(expected->value)) {
            /* Only its reference tells whether an element outside the sample was left out. */
            expect_float_element(test, element);
        }
        double error = fabs(got - expected->value);
        if (error > expected->tolerance && !*loose) {
            *loose = is_less_precise(test);
        }
        if (isnan(got) || error > (*loose ? expected->loose_tolerance : expected->tolerance)) {
            fail_element(test, element, got, unchanged);
        }
    }
}

static void check_surroundings(const trial *test) {
    const trial_matrix *out = &test->out;
    size_t element_bytes = twq_type_size(out->device.type);
    uint64_t columns = test->setup.shape.n;
    unsigned char *restored = malloc(out->size + 1);
    cr_assert_not_null(restored);
    memcpy(restored, test->result, out->size);
    for (uint64_t element = 0; element < output_count(&test->setup); element += columns) {
        size_t byte = output_index(test, element) * element_bytes;
        memcpy(restored + byte, out->bytes + byte, columns * element_bytes);
    }
    if (memcmp(restored, out->bytes, out->size) != 0) {
        fail_trial(test, "it wrote outside the output");
    }
    free(restored);
}

void trial_check(trial *test) {
    OK(twq_read(test->f->queue, test->result, test->out.device.range.buffer, 0, test->out.size));
    bool loose = false;
    for (uint64_t row = 0; row * test->setup.shape.n < output_count(&test->setup); row++) {
        check_row(test, row, &loose);
    }
    check_surroundings(test);
    upload(test, &test->out);
}
