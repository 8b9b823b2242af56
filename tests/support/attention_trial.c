#include "support/attention_trial.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { Q = ATTENTION_TRIAL_Q, K = ATTENTION_TRIAL_K, V = ATTENTION_TRIAL_V, OUT = ATTENTION_TRIAL_OUT };
enum { POISON = 0x7fff /* NaN in both types */, SIGN = 0x8000, GUARD = 64, SPARE_KEYS = 5 };

/* ---- Elements ---- */

static int fraction_bits(twq_type type) {
    return type == TWQ_TYPE_F16 ? 10 : 7;
}

static int exponent_bias(twq_type type) {
    return type == TWQ_TYPE_F16 ? 15 : 127;
}

static double decode(twq_type type, uint16_t bits) {
    int digits = fraction_bits(type);
    int exponent = (bits & ~SIGN) >> digits;
    int fraction = bits & ((1 << digits) - 1);
    if (exponent == 2 * exponent_bias(type) + 1) {
        return NAN; /* no test expects an infinity */
    }
    double magnitude = exponent == 0
                           ? ldexp(fraction, 1 - exponent_bias(type) - digits)
                           : ldexp(fraction + (1 << digits), exponent - exponent_bias(type) - digits);
    return bits & SIGN ? -magnitude : magnitude;
}

/* It rounds toward zero, and gives zero for what would be subnormal. */
static uint16_t encode(twq_type type, double value) {
    int exponent = 0;
    double significand = frexp(fabs(value), &exponent);
    int biased = exponent - 1 + exponent_bias(type);
    if (value == 0 || biased < 1) {
        return 0;
    }
    int digits = fraction_bits(type);
    return (uint16_t)((value < 0 ? SIGN : 0) | biased << digits | (int)ldexp(2 * significand - 1, digits));
}

/* ---- The layout ---- */

static uint64_t heads_of(const twq_attention_shape *shape, int operand) {
    return operand == K || operand == V ? shape->key_heads : shape->heads;
}

static uint64_t rows_of(const twq_attention_shape *shape, int operand) {
    return operand == K || operand == V ? shape->keys : shape->queries;
}

static uint64_t after_guard(uint64_t end, const attention_case *given) {
    return (end / GUARD + 2) * GUARD + given->padding;
}

static uint64_t place_packed(const attention_case *given, attention_place *places) {
    const twq_attention_shape *shape = &given->shape;
    uint64_t pitch = shape->depth + given->padding;
    uint64_t token = 2 * (shape->heads + shape->key_heads) * pitch;
    uint64_t sequence = (shape->queries > shape->keys ? shape->queries : shape->keys) * token;
    uint64_t start = after_guard(0, given);
    for (int operand = Q; operand <= OUT; operand++) {
        places[operand] = (attention_place){start, sequence, pitch, token};
        start += heads_of(shape, operand) * pitch;
    }
    return after_guard(places[Q].start + shape->batch * sequence, given);
}

/* Returns the size of the buffer. */
static uint64_t place_operands(const attention_case *given, attention_place *places) {
    if (given->layout == ATTENTION_PACKED) {
        return place_packed(given, places);
    }
    const twq_attention_shape *shape = &given->shape;
    uint64_t pitch = shape->depth + given->padding;
    uint64_t start = after_guard(0, given);
    for (int operand = Q; operand <= OUT; operand++) {
        bool has_keys = operand == K || operand == V;
        bool is_cached = has_keys && given->layout == ATTENTION_CACHE;
        uint64_t heads = heads_of(shape, operand);
        uint64_t head = (is_cached ? 2 * (shape->keys + SPARE_KEYS) : rows_of(shape, operand)) * pitch;
        places[operand] = given->layout == ATTENTION_BY_TOKEN
                              ? (attention_place){start, heads * head, pitch, heads * pitch}
                              : (attention_place){start, heads * head, head, pitch};
        places[operand].batch_stride *= !(has_keys && given->layout == ATTENTION_SHARED);
        if (is_cached && operand == V) {
            places[V].start = places[K].start + head / 2;
        } else {
            start = after_guard(start + shape->batch * heads * head, given);
        }
    }
    return start;
}

static uint64_t row_start(const attention_trial *trial, int operand, uint64_t sequence, uint64_t head,
                          uint64_t row) {
    const attention_place *place = &trial->places[operand];
    return place->start + sequence * place->batch_stride + head * place->head_stride +
           row * place->row_stride;
}

/* The range ends with the operand's last element. */
static twq_attention_operand describe(const attention_trial *trial, int operand) {
    const twq_attention_shape *shape = &trial->given.shape;
    const attention_place *place = &trial->places[operand];
    if (rows_of(shape, operand) == 0) {
        return (twq_attention_operand){0};
    }
    uint64_t last = row_start(trial, operand, shape->batch - 1, heads_of(shape, operand) - 1,
                              rows_of(shape, operand) - 1);
    twq_range range = twq_part(trial->buffer, place->start * sizeof(uint16_t),
                               (last + shape->depth - place->start) * sizeof(uint16_t));
    if (trial->given.layout == ATTENTION_DENSE && trial->given.padding == 0) {
        return (twq_attention_operand){.range = range};
    }
    return (twq_attention_operand){range, place->batch_stride, place->head_stride, place->row_stride};
}

/* ---- The operands and the reference ---- */

static uint64_t length_of(const attention_case *given, uint64_t sequence) {
    return given->lengths && given->lengths[sequence] < given->shape.keys ? given->lengths[sequence]
                                                                          : given->shape.keys;
}

static double scale_of(const attention_case *given) {
    return given->scale != 0 ? given->scale : 1 / sqrt((double)given->shape.depth);
}

static double random_input(const attention_case *given, int operand, uint64_t row, uint64_t column,
                           uint64_t *seed) {
    double uniform = ldexp((double)random_below(seed, 1 << 24), -23) - 1;
    if (operand == V) {
        return uniform;
    }
    if (given->scores == ATTENTION_HUGE) {
        return round(uniform) * 32768; /* so that the scores are exact */
    }
    if (given->scores == ATTENTION_RISING && column == 0) {
        return operand == Q ? 1 / scale_of(given) : 120.0 * (double)row / (double)given->shape.keys - 100;
    }
    return 2.5 * uniform;
}

static void fill_operands(attention_trial *trial) {
    const attention_case *given = &trial->given;
    const twq_attention_shape *shape = &given->shape;
    uint64_t seed = given->seed;
    for (uint64_t index = 0; index < trial->size; index++) {
        trial->before[index] = POISON;
    }
    for (int operand = Q; operand <= V; operand++) {
        uint64_t heads = heads_of(shape, operand);
        for (uint64_t head = 0; head < shape->batch * heads; head++) {
            uint64_t rows = operand == Q ? shape->queries : length_of(given, head / heads);
            for (uint64_t row = 0; row < rows; row++) {
                uint16_t *elements =
                    trial->before + row_start(trial, operand, head / heads, head % heads, row);
                for (uint64_t column = 0; column < shape->depth; column++) {
                    elements[column] = encode(given->type, random_input(given, operand, row, column, &seed));
                }
            }
        }
    }
}

static bool is_visible(const attention_case *given, int64_t position, int64_t key) {
    return !(given->causal && key > position) &&
           !(given->window > 0 && (uint64_t)llabs(key - position) >= given->window);
}

/* The dense index of an output row, taken apart. */
typedef struct row_index {
    uint64_t sequence, head, query;
} row_index;

static row_index locate(const twq_attention_shape *shape, uint64_t row) {
    return (row_index){row / shape->queries / shape->heads, row / shape->queries % shape->heads,
                       row % shape->queries};
}

/* Writes the row's scaled scores, with minus infinity for hidden keys. Returns a bound on their errors in
 * f32. */
static double compute_scores(const attention_trial *trial, const double *values, row_index at,
                             double *scores) {
    const attention_case *given = &trial->given;
    const twq_attention_shape *shape = &given->shape;
    int64_t length = (int64_t)length_of(given, at.sequence);
    const double *query = values + row_start(trial, Q, at.sequence, at.head, at.query);
    double largest = 0;
    for (int64_t key = 0; key < length; key++) {
        scores[key] = -INFINITY;
        if (is_visible(given, length - (int64_t)(shape->queries - at.query), key)) {
            uint64_t key_head = at.head / (shape->heads / shape->key_heads);
            const double *row = values + row_start(trial, K, at.sequence, key_head, (uint64_t)key);
            double sum = 0;
            double magnitudes = 0;
            for (uint64_t column = 0; column < shape->depth; column++) {
                sum += query[column] * row[column];
                magnitudes += fabs(query[column] * row[column]);
            }
            scores[key] = sum * scale_of(given);
            largest = fmax(largest, magnitudes * scale_of(given));
        }
    }
    return given->scores == ATTENTION_HUGE ? 0 : ldexp(largest, -20);
}

/* The tolerance is three roundings to the elements' type: of the weights, of their total, and of the result.
 */
static void compute_row(attention_trial *trial, const double *values, uint64_t row, double *scores) {
    const attention_case *given = &trial->given;
    const twq_attention_shape *shape = &given->shape;
    row_index at = locate(shape, row);
    uint64_t length = length_of(given, at.sequence);
    double error = compute_scores(trial, values, at, scores) + ldexp(3, -1 - fraction_bits(given->type));
    double highest = -INFINITY;
    for (uint64_t key = 0; key < length; key++) {
        highest = fmax(highest, scores[key]);
    }
    double *sums = memset(trial->expected + row * shape->depth, 0, shape->depth * sizeof(double));
    double *magnitudes = memset(trial->tolerances + row * shape->depth, 0, shape->depth * sizeof(double));
    double total = 0;
    for (uint64_t key = 0; key < length; key++) {
        if (scores[key] > -INFINITY) {
            double weight = exp(scores[key] - highest);
            uint64_t key_head = at.head / (shape->heads / shape->key_heads);
            const double *value = values + row_start(trial, V, at.sequence, key_head, key);
            total += weight;
            for (uint64_t column = 0; column < shape->depth; column++) {
                sums[column] += weight * value[column];
                magnitudes[column] += weight * fabs(value[column]);
            }
        }
    }
    for (uint64_t column = 0; total > 0 && column < shape->depth; column++) {
        const double least_f16 = 0x1p-24;
        sums[column] /= total;
        magnitudes[column] = magnitudes[column] / total * error + 4 * least_f16;
    }
}

static uint64_t output_rows(const twq_attention_shape *shape) {
    return shape->batch * shape->heads * shape->queries;
}

static void compute_reference(attention_trial *trial) {
    double *values = malloc(trial->size * sizeof(double));
    double *scores = malloc((trial->given.shape.keys + 1) * sizeof(double));
    cr_assert(values && scores);
    for (uint64_t index = 0; index < trial->size; index++) {
        values[index] = decode(trial->given.type, trial->before[index]);
    }
    for (uint64_t row = 0; row < output_rows(&trial->given.shape); row++) {
        compute_row(trial, values, row, scores);
    }
    free(scores);
    free(values);
}

/* ---- Trials ---- */

void attention_trial_reset(attention_trial *trial) {
    OK(twq_write(trial->f->queue, trial->buffer, 0, trial->before, trial->size * sizeof(uint16_t)));
}

void attention_trial_set_lengths(attention_trial *trial, const uint32_t *lengths) {
    trial->given.lengths = lengths;
    if (lengths) {
        OK(twq_write(trial->f->queue, trial->lengths, trial->desc.key_lengths.offset, lengths,
                     trial->desc.key_lengths.size));
    }
    fill_operands(trial);
    compute_reference(trial);
    attention_trial_reset(trial);
}

attention_trial attention_trial_open(fixture *f, attention_case given) {
    attention_trial trial = {.f = f, .given = given};
    trial.size = place_operands(&given, trial.places);
    uint64_t outputs = output_rows(&given.shape) * given.shape.depth;
    trial.before = malloc(trial.size * sizeof(uint16_t));
    trial.after = malloc(trial.size * sizeof(uint16_t));
    trial.expected = malloc(outputs * sizeof(double));
    trial.tolerances = malloc(outputs * sizeof(double));
    cr_assert(trial.before && trial.after && trial.expected && trial.tolerances);
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = trial.size * sizeof(uint16_t)),
                         &trial.buffer));
    trial.desc = (twq_attention_desc){
        .struct_size = sizeof trial.desc,
        .q = describe(&trial, Q),
        .k = describe(&trial, K),
        .v = describe(&trial, V),
        .out = describe(&trial, OUT),
        .type = given.type,
        .flags = given.causal ? TWQ_ATTENTION_CAUSAL : 0,
        .window = given.window,
        .scale = given.scale,
    };
    if (given.lengths) {
        uint64_t size = given.shape.batch * sizeof(uint32_t);
        OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = sizeof(uint32_t) + size),
                             &trial.lengths));
        trial.desc.key_lengths = twq_part(trial.lengths, sizeof(uint32_t), size);
    }
    attention_trial_set_lengths(&trial, given.lengths);
    return trial;
}

void attention_trial_close(attention_trial *trial) {
    twq_buffer_destroy(trial->lengths);
    twq_buffer_destroy(trial->buffer);
    free(trial->tolerances);
    free(trial->expected);
    free(trial->after);
    free(trial->before);
}

static void fail(const attention_trial *trial, const char *how, const char *what) {
    const attention_case *given = &trial->given;
    const twq_attention_shape *shape = &given->shape;
    cr_assert_fail("%s on %s: %s; %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64 "x%" PRIu64
                   ", causal %d, window %" PRIu64 ", layout %d, padding %" PRIu64
                   ", lengths %d, scores %d, seed %" PRIu64,
                   how, trial->f->info.id, what, twq_type_name(given->type), shape->batch, shape->heads,
                   shape->key_heads, shape->queries, shape->keys, shape->depth, given->causal, given->window,
                   given->layout, given->padding, given->lengths != NULL, given->scores, given->seed);
}

void attention_trial_check(attention_trial *trial, const char *how) {
    const twq_attention_shape *shape = &trial->given.shape;
    OK(twq_read(trial->f->queue, trial->after, trial->buffer, 0, trial->size * sizeof(uint16_t)));
    char what[200];
    uint64_t changed = 0;
    for (uint64_t row = 0; row < output_rows(shape); row++) {
        row_index at = locate(shape, row);
        const uint16_t *elements = trial->after + row_start(trial, OUT, at.sequence, at.head, at.query);
        for (uint64_t column = 0; column < shape->depth; column++, changed++) {
            double got = decode(trial->given.type, elements[column]);
            if (!(fabs(got - trial->expected[changed]) <= trial->tolerances[changed])) {
                (void)snprintf(what, sizeof what,
                               "sequence %" PRIu64 ", head %" PRIu64 ", query %" PRIu64 ", column %" PRIu64
                               " is %g, and not within %g of %g",
                               at.sequence, at.head, at.query, column, got, trial->tolerances[changed],
                               trial->expected[changed]);
                fail(trial, how, what);
            }
        }
    }
    for (uint64_t index = 0; index < trial->size; index++) {
        changed -= trial->after[index] != trial->before[index];
    }
    if (changed != 0) {
        fail(trial, how, "something outside the output has changed");
    }
}

static void run(attention_trial *trial, const char *kernel, twq_kernel_set kernel_set) {
    twq_attention_desc desc = trial->desc;
    desc.kernel = kernel;
    desc.kernel_set = kernel_set;
    OK(twq_attention(trial->f->queue, trial->given.shape, &desc));
    attention_trial_check(trial, kernel ? kernel : "the default");
}

void attention_try(fixture *f, attention_case given, const char *kernel) {
    attention_trial trial = attention_trial_open(f, given);
    run(&trial, kernel, TWQ_KERNEL_SET_NONE);
    attention_trial_close(&trial);
}

static size_t try_choices(fixture *f, attention_case given, bool of_all_sets) {
    attention_trial trial = attention_trial_open(f, given);
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_attention_get_choice(f->device, given.shape, &trial.desc, 0, &choice));
    trial.desc.kernel_set = of_all_sets ? TWQ_KERNEL_SET_NONE : choice.kernel_set;
    size_t splitting = 0;
    for (size_t index = 0; index < choice.choice_count; index++) {
        OK(twq_attention_get_choice(f->device, given.shape, &trial.desc, index, &choice));
        splitting += strstr(choice.name, "+split") != NULL;
        run(&trial, choice.name, choice.kernel_set);
        attention_trial_reset(&trial);
    }
    attention_trial_close(&trial);
    return splitting;
}

size_t attention_try_every_choice(fixture *f, attention_case given) {
    return try_choices(f, given, true);
}

size_t attention_try_default_set(fixture *f, attention_case given) {
    return try_choices(f, given, false);
}
