#include "conformance/shaders/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* What every result holds before the run. No row has this value. */
#define UNTOUCHED UINT64_C(0xa5a5a5a5a5a5a5a5)

enum { MAX_ROWS = 256 };

struct row {
    char glsl[160];
    uint64_t integer;
    double real;
    double tolerance;
    bool is_real;
    bool is_undefined;
};

static struct row *add_row(rows *r, const char *glsl) {
    if (r->count == MAX_ROWS || strlen(glsl) >= sizeof r->items->glsl) {
        cr_assert_fail("the table cannot hold %s", glsl);
    }
    struct row *added = &r->items[r->count++];
    *added = (struct row){0};
    memcpy(added->glsl, glsl, strlen(glsl));
    return added;
}

void row(rows *r, const char *glsl, uint64_t expected) {
    add_row(r, glsl)->integer = expected;
}

void real_row(rows *r, const char *glsl, double expected, double tolerance) {
    struct row *added = add_row(r, glsl);
    added->is_real = true;
    added->real = expected;
    added->tolerance = tolerance;
}

void defined_if(rows *r, bool condition) {
    r->items[r->count - 1].is_undefined |= !condition;
}

static unsigned width_of(twq_type type) {
    return type ? (unsigned)twq_type_size(type) * 8 : 32;
}

uint64_t edge_integer(uint64_t *random, twq_type type) {
    unsigned width = width_of(type);
    const uint64_t centres[] = {0, UINT64_C(1) << (width - 1), UINT64_C(1) << random_below(random, width)};
    uint64_t choice = random_below(random, 2 * COUNT(centres));
    uint64_t value =
        choice < COUNT(centres) ? centres[choice] + random_below(random, 3) - 1 : random_next(random);
    return low_bits(value, width);
}

static void list_rows(rows *r, size_t invocation) {
    r->invocation = invocation;
    r->in = r->all[invocation];
    r->count = 0;
    r->guarded_off = false;
    r->of->list(r);
}

static char *write_shader(const rows *r) {
    const table *of = r->of;
    char *glsl = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&glsl, &size);
    fprintf(out,
            "#version 460\n%s\nlayout(local_size_x = %d) in;\n"
            "layout(binding = 0) readonly buffer Operands { uvec2 operands[][3]; };\n"
            "layout(binding = 1) writeonly buffer Results { uvec2 results[][%zu]; };\n"
            "void main() {\nuint id = gl_GlobalInvocationID.x;\n"
            "uvec2 in_a = operands[id][0], in_b = operands[id][1], in_c = operands[id][2];\n%s\nif (%s) {\n",
            of->shader.glsl ? of->shader.glsl : "", TABLE_WORKGROUP, r->count, of->setup ? of->setup : "",
            of->guard ? of->guard : "true");
    for (size_t i = 0; i < r->count; i++) {
        const char *expression = r->items[i].glsl;
        fprintf(out, "results[id][%zu] = ", i);
        if (width_of(of->type) == 64) {
            fprintf(out,
                    r->items[i].is_real ? "unpackDouble2x32(double(%s));\n"
                                        : "unpackUint2x32(uint64_t(%s));\n",
                    expression);
        } else {
            fprintf(out, r->items[i].is_real ? "uvec2(floatBitsToUint(float(%s)));\n" : "uvec2(uint(%s));\n",
                    expression);
        }
    }
    fprintf(out, "}\n}\n");
    fclose(out);
    return glsl;
}

static double real_result(const rows *r, uint64_t result) {
    double wide = 0;
    memcpy(&wide, &result, sizeof wide);
    return width_of(r->of->type) == 64 ? wide : bits_float((uint32_t)result);
}

static bool is_right(const rows *r, const struct row *expected, uint64_t result) {
    /* This comes first, because as a float UNTOUCHED is close to 0, and its low byte is a valid integer. */
    bool is_stored = result != UNTOUCHED;
    if (r->guarded_off || !is_stored) {
        return r->guarded_off && !is_stored;
    }
    if (expected->is_undefined) {
        return true;
    }
    if (!expected->is_real) {
        unsigned width = r->of->type >= TWQ_TYPE_F16 ? 32 : width_of(r->of->type);
        return low_bits(result ^ expected->integer, width) == 0;
    }
    double got = real_result(r, result);
    double bound = expected->tolerance * fmax(fabs(expected->real), 1);
    return got == expected->real || (isnan(got) && isnan(expected->real)) ||
           (isfinite(bound) && fabs(got - expected->real) <= bound);
}

/* Reports each row's first wrong result. */
static void check_results(rows *r, const uint64_t *results) {
    bool reported[MAX_ROWS] = {0};
    size_t wrong = 0;
    for (size_t invocation = 0; invocation < TABLE_INVOCATIONS; invocation++) {
        list_rows(r, invocation);
        for (size_t i = 0; i < r->count; i++) {
            const struct row *expected = &r->items[i];
            uint64_t result = results[invocation * r->count + i];
            if (!reported[i] && !is_right(r, expected, result)) {
                reported[i] = true;
                wrong++;
                fprintf(stderr, "%s (%s): %s at %zu, of %#" PRIx64 " %#" PRIx64 " %#" PRIx64 ": ",
                        r->of->shader.name, probe_describe(r->t), expected->glsl, invocation, r->in.a,
                        r->in.b, r->in.c);
                if (expected->is_real) {
                    fprintf(stderr, "%.17g, not %.17g\n", real_result(r, result), expected->real);
                } else {
                    fprintf(stderr, "%#" PRIx64 ", not %#" PRIx64 "\n", result, expected->integer);
                }
            }
        }
    }
    cr_expect_eq(wrong, 0, "%s (%s): %zu rows are wrong", r->of->shader.name, probe_describe(r->t), wrong);
}

void table_run(probe *t, const table *description) {
    static struct row items[MAX_ROWS];
    static uint64_t results[TABLE_INVOCATIONS * MAX_ROWS];
    operands all[TABLE_INVOCATIONS];
    uint64_t (*operand)(uint64_t *, twq_type) = description->operand ? description->operand : edge_integer;
    uint64_t random = 1;
    for (size_t i = 0; i < TABLE_INVOCATIONS; i++) {
        all[i].a = operand(&random, description->type);
        all[i].b = operand(&random, description->type);
        all[i].c = operand(&random, description->type);
    }
    rows r = {.t = t, .of = description, .all = all, .items = items};
    list_rows(&r, 0);
    cr_assert_gt(r.count, 0, "%s has no rows", description->shader.name);
    char *glsl = write_shader(&r);
    probe_shader shader = description->shader;
    shader.glsl = glsl;
    memset(results, (uint8_t)UNTOUCHED, sizeof results);
    probe_launch launch = {{TABLE_GROUPS, 1, 1}, {HOST(all), HOST(results)}, description->params};
    memcpy(launch.buffers + 2, description->buffers, sizeof description->buffers);
    if (probe_run(t, &shader, &launch)) {
        check_results(&r, results);
    }
    free(glsl);
}
