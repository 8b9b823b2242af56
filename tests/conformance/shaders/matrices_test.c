/* Tests cooperative matrices, in every shape that the device lists. */
#include <stdio.h>

#include "conformance/shaders/probe.h"

EMBEDDED_TEXT(matrices_text);

/* These agree with matrices.comp. */
enum { PITCH = 48, AREA = PITCH * PITCH, SUBGROUPS = 2, ELEMENTS = SUBGROUPS * AREA, A_OFFSET = 16 };

static const char *glsl_type(twq_type type) {
    static const char *const names[] = {
        [TWQ_TYPE_U8] = "uint8_t", [TWQ_TYPE_I8] = "int8_t",     [TWQ_TYPE_U32] = "uint",
        [TWQ_TYPE_I32] = "int",    [TWQ_TYPE_F16] = "float16_t", [TWQ_TYPE_BF16] = "bfloat16_t",
        [TWQ_TYPE_F32] = "float"};
    return type < COUNT(names) ? names[type] : NULL;
}

/* Stores small integers, which every type holds exactly, as elements of the type. */
static void encode(void *elements, const int *values, twq_type type) {
    for (size_t i = 0; i < ELEMENTS; i++) {
        uint32_t bits = type >= TWQ_TYPE_F16 ? float_bits((float)values[i]) : (uint32_t)values[i];
        if (type == TWQ_TYPE_BF16) {
            bits >>= 16;
        } else if (type == TWQ_TYPE_F16 && bits != 0) {
            bits = (bits >> 16 & 0x8000) | ((bits & INT32_MAX) - ((127 - 15) << 23)) >> 13;
        }
        memcpy((char *)elements + i * twq_type_size(type), &bits, twq_type_size(type));
    }
}

static void fill(uint64_t *random, int *values, twq_type type) {
    int span = twq_type_size(type) == 1 ? 256 : 5;
    int least = type == TWQ_TYPE_U8 || type == TWQ_TYPE_U32 ? 0 : -span / 2;
    for (size_t i = 0; i < ELEMENTS; i++) {
        values[i] = least + (int)random_below(random, (uint64_t)span);
    }
}

typedef struct problem {
    twq_matrix_shape shape;
    bool converts, b_by_rows;
    int a[ELEMENTS], b[ELEMENTS], c[ELEMENTS], extra[ELEMENTS], product[ELEMENTS], mapped[ELEMENTS];
} problem;

/* Computes what the shader must store: `product`, and the function of it in `mapped`. */
static void solve(problem *p) {
    memcpy(p->product, p->c, sizeof p->c);
    memset(p->mapped, 0, sizeof p->mapped);
    for (size_t start = 0; start < ELEMENTS; start += AREA) {
        for (size_t cell = 0; cell < (size_t)p->shape.m * p->shape.n; cell++) {
            size_t m = cell / p->shape.n, n = cell % p->shape.n;
            size_t by_rows = start + m * PITCH + n, by_columns = start + n * PITCH + m;
            int c = p->c[by_rows];
            for (size_t k = 0; k < p->shape.k; k++) {
                p->product[by_rows] += p->a[start + m * PITCH + k] *
                                       p->b[start + (p->b_by_rows ? k * PITCH + n : n * PITCH + k)];
            }
            p->mapped[by_columns] =
                2 * p->product[by_rows] + 3 - c + c * c + (p->converts ? p->extra[by_columns] + c : 0);
        }
    }
}

/* Whether the device also has f16 sums of this size, to convert from and to. */
static bool has_half_sums(const twq_device_info *device, twq_matrix_shape shape) {
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        const twq_matrix_shape *other = &device->matrix_shapes[i];
        if (other->m == shape.m && other->n == shape.n && other->sum_type == TWQ_TYPE_F16) {
            return true;
        }
    }
    return false;
}

static void run_problem(probe *t, const problem *p) {
    static uint32_t a[ELEMENTS + A_OFFSET];
    static uint32_t b[ELEMENTS];
    static uint32_t c[ELEMENTS];
    static uint32_t d[ELEMENTS];
    static uint32_t extra[ELEMENTS];
    static uint32_t expected[ELEMENTS];
    twq_matrix_shape shape = p->shape;
    char name[64], input[32], sum[32], input_bytes[32];
    snprintf(name, sizeof name, "%ux%ux%u %s to %s", shape.m, shape.n, shape.k,
             twq_type_name(shape.input_type), twq_type_name(shape.sum_type));
    snprintf(input, sizeof input, "INPUT=%s", glsl_type(shape.input_type));
    snprintf(sum, sizeof sum, "SUM=%s", glsl_type(shape.sum_type));
    snprintf(input_bytes, sizeof input_bytes, "INPUT_BYTES=%zu", twq_type_size(shape.input_type));
    const probe_shader shader = {
        name,
        matrices_text,
        .needs = TWQ_FEATURE_COOPERATIVE_MATRIX,
        .defines = {input, sum, input_bytes, p->converts ? "CONVERTS=1" : "CONVERTS=0",
                    p->b_by_rows ? "B_LAYOUT=BY_ROWS" : "B_LAYOUT=BY_COLUMNS"},
        .constants = {twq_integer_constant(0, SUBGROUPS * t->f->info.subgroup_size),
                      twq_integer_constant(1, shape.m), twq_integer_constant(2, shape.n),
                      twq_integer_constant(3, shape.k)},
        .constant_count = 4,
        .ptx_has = "mma.sync"};
    encode((char *)a + A_OFFSET, p->a, shape.input_type);
    encode(b, p->b, shape.input_type);
    encode(c, p->c, shape.sum_type);
    encode(extra, p->extra, TWQ_TYPE_F16);
    memset(d, 0, sizeof d);
    if (probe_run(t, &shader,
                  &(probe_launch){{1, 1, 1}, .buffers = {HOST(a), HOST(b), HOST(c), HOST(d), HOST(extra)}})) {
        encode(expected, p->product, shape.sum_type);
        probe_expect_words(t, name, c, expected, ELEMENTS * twq_type_size(shape.sum_type));
        encode(expected, p->mapped, shape.sum_type);
        probe_expect_words(t, name, d, expected, ELEMENTS * twq_type_size(shape.sum_type));
    }
}

SHADER_TEST(matrices) {
    static problem p;
    const twq_device_info *device = &t->f->info;
    uint64_t random = 1;
    if (!probe_needs(t, TWQ_FEATURE_COOPERATIVE_MATRIX)) {
        return;
    }
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        p.shape = device->matrix_shapes[i];
        if (!glsl_type(p.shape.input_type) || !glsl_type(p.shape.sum_type) ||
            p.shape.sum_type == TWQ_TYPE_BF16 || p.shape.m > PITCH || p.shape.n > PITCH ||
            p.shape.k > PITCH) {
            continue;
        }
        p.converts = p.shape.sum_type == TWQ_TYPE_F32 && has_half_sums(device, p.shape);
        p.b_by_rows = t->optimized;
        fill(&random, p.a, p.shape.input_type);
        fill(&random, p.b, p.shape.input_type);
        fill(&random, p.c, p.shape.sum_type);
        fill(&random, p.extra, TWQ_TYPE_F16);
        solve(&p);
        run_problem(t, &p);
    }
}
