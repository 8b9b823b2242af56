/* Tests integer and float atomics, on buffers and on shared memory. */
#include <stdio.h>
#include <stdlib.h>

#include "conformance/shaders/probe.h"

EMBEDDED_TEXT(atomics_text);

enum { INVOCATIONS = 40 };

typedef struct totals {
    int32_t added, exchanged, least, most, cleared, set, flipped, swapped, subtracted;
} totals;

typedef struct results {
    totals cells;
    int32_t tickets[INVOCATIONS];
    int32_t exchanged[INVOCATIONS];
} results;

typedef struct atomic_type {
    const char *name;
    twq_features needs;
    twq_features min_max; /* what atomicMin and atomicMax need; 0 for integers */
} atomic_type;

static const totals initial = {.least = 5, .most = 5, .cleared = 0x7ff, .swapped = 5};

static results expected_results(const atomic_type *type, bool has_min_max) {
    results expected = {.cells = initial};
    bool is_unsigned = type->name[0] == 'u';
    expected.cells.added = 2 * INVOCATIONS;
    if (has_min_max) {
        expected.cells.least = is_unsigned ? 0 : -10;
        expected.cells.most = is_unsigned ? -1 : 29;
    }
    for (int i = 0; i < INVOCATIONS; i++) {
        int value = i * 7 % 40 - 10;
        expected.tickets[i] = 2 * i;
        expected.exchanged[i] = i;
        if (!type->min_max) {
            expected.cells.cleared &= ~(1 << i % 8 * 2);
            expected.cells.set |= 1 << i % 8 * 3;
            expected.cells.flipped ^= value * value;
            expected.cells.swapped = 101;
            expected.cells.subtracted -= value;
        }
    }
    expected.cells.exchanged = INVOCATIONS;
    return expected;
}

static int compare_ints(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Sorts the results. The invocations may run in any order, but each ticket and each exchanged value must
 * appear once. */
static void forget_order(results *got) {
    int32_t values[INVOCATIONS + 1] = {got->cells.exchanged};
    memcpy(values + 1, got->exchanged, sizeof got->exchanged);
    qsort(values, COUNT(values), sizeof *values, compare_ints);
    memcpy(got->exchanged, values, sizeof got->exchanged);
    got->cells.exchanged = values[INVOCATIONS];
    qsort(got->tickets, INVOCATIONS, sizeof *got->tickets, compare_ints);
}

static void run_atomics(probe *t, const atomic_type *type, bool in_shared) {
    bool has_min_max = probe_has(t, type->min_max);
    char name[64], define[32];
    snprintf(name, sizeof name, "%s atomics%s", type->name, in_shared ? " in shared memory" : "");
    snprintf(define, sizeof define, "T=%s", type->name);
    const probe_shader shader = {
        name, atomics_text, .needs = type->needs, .is_optional = in_shared && type->needs,
        .defines = {define, in_shared ? "SHARED=1" : "SHARED=0", has_min_max ? "MIN_MAX=1" : "MIN_MAX=0",
                    type->min_max ? "INTEGER=0" : "INTEGER=1"}};
    results got = {.cells = initial};
    uint64_t cells[sizeof(totals) / sizeof(int32_t)] = {0};
    probe_launch launch = {{1, 1, 1}, .buffers = {HOST(got), {in_shared ? NULL : cells, sizeof cells}}};
    if (probe_run(t, &shader, &launch)) {
        results expected = expected_results(type, has_min_max);
        forget_order(&got);
        probe_expect_words(t, name, &got, &expected, sizeof got);
    }
}

SHADER_TEST(atomics) {
    static const atomic_type types[] = {
        {"uint", 0, 0},
        {"int", 0, 0},
        {"uint64_t", TWQ_FEATURE_ATOMIC_INT64, 0},
        {"int64_t", TWQ_FEATURE_ATOMIC_INT64, 0},
        {"float", TWQ_FEATURE_ATOMIC_FLOAT32_ADD, TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX},
        {"double", TWQ_FEATURE_ATOMIC_FLOAT64_ADD | TWQ_FEATURE_FLOAT64, TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX},
        {"float16_t", TWQ_FEATURE_ATOMIC_FLOAT16_ADD | TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_STORAGE16,
         TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX},
    };
    for (size_t i = 0; i < COUNT(types); i++) {
        /* Each type uses a buffer in one form of the shader, and shared memory in the other. */
        run_atomics(t, &types[i], t->optimized == (i % 2 == 0));
    }
}
