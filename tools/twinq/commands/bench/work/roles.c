#include "commands/bench/work/roles.h"

#include "commands/bench/requirements.h"

#include <math.h>

DECLARE_SHADER(bench_hybrid);

/* These constants and the order of the params must agree with the shader. */
enum { ACCUMULATORS = 4, CHAINS = 4, STEP_LENGTH = 32, LOADS_IN_FLIGHT = 8, EXACT_MASK = 0xffffff };
enum {
    TENSOR_SUBGROUPS = ROLES_PARTNER_STEPS + 1,
    PARTNER_SUBGROUPS,
    PARTNER,
    STREAM_MASK,
    ONE,
    PARAM_COUNT
};

enum {
    STARTS_SUM = 0 + 1 + 2 + 3, /* the accumulators start at these values, and so do the chains */
    STREAM_MIB = 512,
    VECTOR_WORDS = 4,
};

static const twq_features SHADER_FEATURES =
    TWQ_FEATURE_COOPERATIVE_MATRIX | TWQ_FEATURE_MEMORY_MODEL | TWQ_FEATURE_FLOAT16 | TWQ_FEATURE_STORAGE16;

static const double SETTLED_EXPONENTIAL = 0.641185744504986; /* the fixed point of x = 2^-x */
static const double SUM_TOLERANCE = 0.02; /* relative; the sums are so long that their rounding shows */

struct roles {
    twq_kernel *kernel;
    twq_matrix_shape shape;
    data operands, stream;
    twq_buffer *operand_buffer, *stream_buffer;
};

twq_matrix_shape roles_matrix_shape(bench *b) {
    twq_matrix_shape best = {0};
    for (size_t i = 0; i < b->info.matrix_shape_count; i++) {
        twq_matrix_shape shape = b->info.matrix_shapes[i];
        if (shape.input_type == TWQ_TYPE_F16 && shape.sum_type == TWQ_TYPE_F32 &&
            shape.m * shape.n * shape.k > best.m * best.n * best.k) {
            best = shape;
        }
    }
    if (!best.m || !(b->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX)) {
        bench_skip(b, "shaders have no matrix instructions for f16 on this device");
    }
    return best;
}

roles *roles_create(bench *b) {
    roles *kernel = bench_allocate(b, 1, sizeof *kernel);
    twq_matrix_shape shape = roles_matrix_shape(b);
    uint32_t invocations = ROLES_SUBGROUPS * b->info.subgroup_size;
    bench_require(b, (requirements){.features = SHADER_FEATURES, .invocations = invocations});
    uint32_t constants[] = {invocations, shape.m, shape.n, shape.k};
    *kernel =
        (roles){.kernel = bench_kernel(b, UNCHECKED_SHADER(bench_hybrid), constants, COUNT_OF(constants)),
                .shape = shape,
                .operands = data_random(b, TWQ_TYPE_F16, 1),
                .stream = data_random(b, TWQ_TYPE_U32, 2)};
    kernel->operand_buffer = data_buffer(b, &kernel->operands, (shape.m + shape.n) * shape.k);
    kernel->stream_buffer =
        data_buffer(b, &kernel->stream, bench_fitted_bytes(b, STREAM_MIB * MIB) / sizeof(uint32_t));
    return kernel;
}

static void check_products(bench *b, const job *work, const float *slot) {
    const roles *kernel = work->state;
    twq_matrix_shape shape = kernel->shape;
    double products = (double)ACCUMULATORS * work->params[ROLES_TENSOR_STEPS].integer;
    for (uint32_t i = 0; i < shape.m * shape.n; i++) {
        double sum = 0;
        double magnitudes = 0;
        for (uint32_t k = 0; k < shape.k; k++) {
            double term = data_at(&kernel->operands, i / shape.n * shape.k + k) *
                          data_at(&kernel->operands, (shape.m + i % shape.n) * shape.k + k);
            sum += term;
            magnitudes += fabs(term);
        }
        job_expect(b, work, i, slot[i], STARTS_SUM + products * sum, SUM_TOLERANCE * products * magnitudes);
    }
}

static uint32_t scrambled_integers(const job *work) {
    uint32_t x[CHAINS] = {0, 1, 2, 3};
    for (uint64_t i = 0; i < (uint64_t)work->params[ROLES_PARTNER_STEPS].integer * STEP_LENGTH; i++) {
        x[i % CHAINS] = (x[i % CHAINS] ^ (x[i % CHAINS] >> 7)) + work->params[STREAM_MASK].integer;
    }
    return x[0] ^ x[1] ^ x[2] ^ x[3];
}

static uint32_t words_read(const bench *b, const job *work, uint32_t subgroup) {
    const roles *kernel = work->state;
    uint32_t readers = work->groups.x * work->params[PARTNER_SUBGROUPS].integer * b->info.subgroup_size;
    uint32_t next = subgroup * b->info.subgroup_size;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < work->params[ROLES_PARTNER_STEPS].integer * LOADS_IN_FLIGHT; i++) {
        uint64_t vector = next & work->params[STREAM_MASK].integer;
        for (size_t word = 0; word < VECTOR_WORDS; word++) {
            sum += (uint32_t)data_at(&kernel->stream, vector * VECTOR_WORDS + word);
        }
        next += readers;
    }
    return sum;
}

/* Checks the first lane of a partner subgroup. `subgroup` numbers the partner subgroups of the whole grid. */
static void check_partner(bench *b, const job *work, uint32_t subgroup, double value) {
    double steps = work->params[ROLES_PARTNER_STEPS].integer;
    double exponentials = steps * CHAINS * SETTLED_EXPONENTIAL;
    switch ((partner)work->params[PARTNER].integer) {
    case PARTNER_INTEGER:
        job_expect(b, work, subgroup, value, scrambled_integers(work) & EXACT_MASK, 0);
        break;
    case PARTNER_SPECIAL:
        job_expect(b, work, subgroup, value, exponentials, SUM_TOLERANCE * exponentials);
        break;
    case PARTNER_MEMORY:
        job_expect(b, work, subgroup, value, words_read(b, work, subgroup) & EXACT_MASK, 0);
        break;
    case PARTNER_FMA_1:
    case PARTNER_FMA_2:
    case PARTNER_FMA_4:
        job_expect(b, work, subgroup, value, STARTS_SUM + steps * STEP_LENGTH, 0);
        break;
    }
}

/* Checks the first subgroup of each role in the first workgroup, and the last one in the last workgroup. */
static void check_roles(bench *b, const job *work, twq_queue *queue) {
    const roles *kernel = work->state;
    size_t slot = kernel->shape.m * kernel->shape.n;
    uint64_t group_bytes = ROLES_SUBGROUPS * slot * sizeof(float);
    uint32_t tensors = work->params[TENSOR_SUBGROUPS].integer;
    uint32_t partners = work->params[PARTNER_SUBGROUPS].integer;
    const float *first = job_read(b, work, queue, 0, group_bytes);
    const float *last = job_read(b, work, queue, work->output.size - group_bytes, group_bytes);
    check_products(b, work, first);
    check_products(b, work, last + (tensors - 1) * slot);
    check_partner(b, work, 0, first[tensors * slot]);
    check_partner(b, work, work->groups.x * partners - 1, last[(tensors + partners - 1) * slot]);
}

job roles_job(bench *b, roles *kernel, const char *label, division split, uint32_t tensor_steps,
              uint32_t partner_steps) {
    uint32_t groups = bench_sm_count(b);
    uint64_t slots = (uint64_t)groups * ROLES_SUBGROUPS;
    twq_range results = twq_whole(bench_buffer(b, slots * kernel->shape.m * kernel->shape.n * sizeof(float)));
    twq_range stream = twq_whole(kernel->stream_buffer);
    return (job){.label = label,
                 .check = check_roles,
                 .output = results,
                 .state = kernel,
                 .kernel = kernel->kernel,
                 .groups = twq_groups(groups, 1, 1),
                 .bindings = {results, twq_whole(kernel->operand_buffer), stream},
                 .binding_count = 3,
                 .params = {[ROLES_TENSOR_STEPS] = {tensor_steps},
                            [ROLES_PARTNER_STEPS] = {partner_steps},
                            [TENSOR_SUBGROUPS] = {split.tensor_subgroups},
                            [PARTNER_SUBGROUPS] = {split.partner_subgroups},
                            [PARTNER] = {split.kind},
                            [STREAM_MASK] = {(uint32_t)(stream.size / (VECTOR_WORDS * sizeof(uint32_t)) - 1)},
                            [ONE] = {.real = 1}},
                 .param_count = PARAM_COUNT};
}

double roles_partner_instructions(const job *work) {
    static const double per_step[PARTNER_COUNT] = {
        [PARTNER_FMA_1] = STEP_LENGTH,
        [PARTNER_FMA_2] = STEP_LENGTH,
        [PARTNER_FMA_4] = STEP_LENGTH,
        [PARTNER_INTEGER] = 3 * STEP_LENGTH,      /* a shift, an xor and an add each time */
        [PARTNER_SPECIAL] = STEP_LENGTH + CHAINS, /* the exponentials, and adding up the chains */
        [PARTNER_MEMORY] = 6 * LOADS_IN_FLIGHT,   /* an address, a load and four adds each time */
    };
    return per_step[work->params[PARTNER].integer] * work->params[ROLES_PARTNER_STEPS].integer *
           work->params[PARTNER_SUBGROUPS].integer;
}
