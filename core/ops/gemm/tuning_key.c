#include "ops/gemm/tuning_key.h"

#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"

_Static_assert((int)GEMM_KEY_COUNT <= TUNING_KEY_NUMBERS, "a key has room for them all");

/* A word that sets one number of the key, or one bit of it. */
typedef struct option_word {
    const char *word;
    size_t index;
    uint64_t value;
} option_word;

static const char *const layouts[] = {"nn", "nt", "tn", "tt"};

/* These may be joined by "+", as in "bias+gelu". */
static const option_word epilogue_words[] = {
    {"bias", GEMM_KEY_ADDENDS, GEMM_KEY_ADDS_BIAS},
    {"accumulate", GEMM_KEY_ADDENDS, GEMM_KEY_ADDS_C},
    {"residual", GEMM_KEY_ADDENDS, GEMM_KEY_ADDS_BIAS | GEMM_KEY_ADDS_C},
    {"relu", GEMM_KEY_ACTIVATION, TWQ_ACTIVATION_RELU},
    {"gelu", GEMM_KEY_ACTIVATION, TWQ_ACTIVATION_GELU},
    {"silu", GEMM_KEY_ACTIVATION, TWQ_ACTIVATION_SILU},
};

static const option_word demand_words[] = {
    {"matrix", GEMM_KEY_UNITS, TWQ_UNITS_MATRIX},        {"ordinary", GEMM_KEY_UNITS, TWQ_UNITS_ORDINARY},
    {"portable", GEMM_KEY_FLAGS, TWQ_GEMM_PORTABLE},     {"tf32", GEMM_KEY_FLAGS, TWQ_GEMM_ALLOW_TF32},
    {"no-scratch", GEMM_KEY_FLAGS, TWQ_GEMM_NO_SCRATCH},
};

/* TF32 concerns only f32, so a program may allow it for every type without missing their entries. */
static uint64_t flags_that_matter(uint64_t type, uint64_t flags) {
    return type == TWQ_TYPE_F32 ? flags : flags & ~(uint64_t)TWQ_GEMM_ALLOW_TF32;
}

tuning_key gemm_key_of(const gemm_problem *problem) {
    tuning_key key = {.operation = &gemm_tunable};
    uint64_t *numbers = key.numbers;
    numbers[GEMM_KEY_M] = problem->m;
    numbers[GEMM_KEY_N] = problem->n;
    numbers[GEMM_KEY_K] = problem->k;
    numbers[GEMM_KEY_PRODUCTS] = gemm_product_count(problem);
    numbers[GEMM_KEY_TYPE] = problem->a.type;
    numbers[GEMM_KEY_OUT_TYPE] = problem->out.type;
    numbers[GEMM_KEY_WEIGHT_TYPE] = gemm_is_quantized(problem) ? problem->b.type : TWQ_TYPE_NONE;
    numbers[GEMM_KEY_LAYOUT] = (problem->a.transposed ? GEMM_KEY_TRANSPOSED_A : 0) |
                               (problem->b.transposed ? GEMM_KEY_TRANSPOSED_B : 0);
    numbers[GEMM_KEY_ADDENDS] = (gemm_is_used(&problem->bias) ? GEMM_KEY_ADDS_BIAS : 0) |
                                (gemm_is_used(&problem->c) ? GEMM_KEY_ADDS_C : 0);
    numbers[GEMM_KEY_ACTIVATION] = problem->activation;
    numbers[GEMM_KEY_ALIGNMENT] = min_u64(gemm_row_alignment(&problem->a), gemm_row_alignment(&problem->b));
    numbers[GEMM_KEY_UNITS] = problem->units;
    numbers[GEMM_KEY_FLAGS] = flags_that_matter(problem->a.type, problem->flags);
    return key;
}

static uint64_t usual_out_type(const uint64_t *numbers) {
    const element_type *input = element_type_of((twq_type)numbers[GEMM_KEY_TYPE]);
    return input->is_integer ? input->sum_type : numbers[GEMM_KEY_TYPE];
}

/* The alignment of inputs that start aligned and have no gaps between their rows or their products. */
static uint64_t dense_alignment(const uint64_t *numbers) {
    const uint64_t sides[][2] = {{numbers[GEMM_KEY_M], numbers[GEMM_KEY_K]},
                                 {numbers[GEMM_KEY_K], numbers[GEMM_KEY_N]}};
    const uint64_t transposes[] = {GEMM_KEY_TRANSPOSED_A, GEMM_KEY_TRANSPOSED_B};
    uint64_t bits = GEMM_VECTOR_BYTES;
    for (size_t input = 0; input < COUNT_OF(sides); input++) {
        bool transposed = numbers[GEMM_KEY_LAYOUT] & transposes[input];
        if (sides[input][transposed] > 1 || numbers[GEMM_KEY_PRODUCTS] > 1) {
            bits |= sides[input][!transposed] * element_type_of((twq_type)numbers[GEMM_KEY_TYPE])->bytes;
        }
    }
    return bits & -bits;
}

void gemm_key_write(const tuning_key *key, text *out) {
    const uint64_t *numbers = key->numbers;
    text_format(out, " %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " %s",
                twq_type_name((twq_type)numbers[GEMM_KEY_TYPE]), numbers[GEMM_KEY_M], numbers[GEMM_KEY_N],
                numbers[GEMM_KEY_K], layouts[numbers[GEMM_KEY_LAYOUT]]);
    if (numbers[GEMM_KEY_WEIGHT_TYPE] != TWQ_TYPE_NONE) {
        text_format(out, " weights %s", twq_type_name((twq_type)numbers[GEMM_KEY_WEIGHT_TYPE]));
    }
    if (numbers[GEMM_KEY_PRODUCTS] > 1) {
        text_format(out, " batched %" PRIu64, numbers[GEMM_KEY_PRODUCTS]);
    }
    const char *separator = " ";
    for (const option_word *part = epilogue_words; part < epilogue_words + COUNT_OF(epilogue_words); part++) {
        if (numbers[part->index] == part->value) {
            text_format(out, "%s%s", separator, part->word);
            separator = "+";
        }
    }
    if (numbers[GEMM_KEY_OUT_TYPE] != usual_out_type(numbers)) {
        text_format(out, " out %s", twq_type_name((twq_type)numbers[GEMM_KEY_OUT_TYPE]));
    }
    if (numbers[GEMM_KEY_ALIGNMENT] != dense_alignment(numbers)) {
        text_format(out, " align %" PRIu64, numbers[GEMM_KEY_ALIGNMENT]);
    }
    for (const option_word *demand = demand_words; demand < demand_words + COUNT_OF(demand_words); demand++) {
        uint64_t number = numbers[demand->index];
        if (demand->index == GEMM_KEY_FLAGS ? (number & demand->value) != 0 : number == demand->value) {
            text_format(out, " %s", demand->word);
        }
    }
}

/* Reads a number from 1 to `most`, and returns the text after it. Returns NULL if there is no such number. */
static const char *read_number(const char *digits, uint64_t most, uint64_t *number) {
    if (digits[0] < '1' || digits[0] > '9') {
        return NULL;
    }
    char *end = NULL;
    *number = strtoull(digits, &end, 10);
    return *number <= most ? end : NULL;
}

static twq_status read_shape(const char *word, uint64_t *numbers) {
    const char *next = word;
    for (size_t index = GEMM_KEY_M; index <= GEMM_KEY_K; index++) {
        next = read_number(next, GEMM_MAX_DIMENSION, &numbers[index]);
        if (!next || ascii_lower(*next++) != (index == GEMM_KEY_K ? '\0' : 'x')) {
            return FAIL(TWQ_ERROR_INVALID, "\"%s\" is not a shape MxNxK, with each from 1 to %d", word,
                        GEMM_MAX_DIMENSION);
        }
    }
    return TWQ_OK;
}

static twq_status read_layout(const char *word, uint64_t *layout) {
    for (*layout = 0; *layout < COUNT_OF(layouts); ++*layout) {
        if (ascii_equal(word, layouts[*layout])) {
            return TWQ_OK;
        }
    }
    return FAIL(TWQ_ERROR_INVALID, "\"%s\" is not a layout: nn, nt, tn or tt", word);
}

static twq_status read_type(const char *word, uint64_t *number) {
    for (twq_type type = TWQ_TYPE_NONE + 1; twq_type_name(type); type++) {
        if (ascii_equal(word, twq_type_name(type))) {
            *number = type;
            return TWQ_OK;
        }
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this version of twinq has no type \"%s\"", word);
}

/* A number is 0 until a word sets it, and only the flags may be set by several words. */
static twq_status set_number(uint64_t *numbers, size_t index, uint64_t value, const char *word) {
    if (numbers[index] != 0 && index != GEMM_KEY_FLAGS) {
        return FAIL(TWQ_ERROR_INVALID, "\"%s\" repeats or contradicts an earlier word", word);
    }
    numbers[index] |= value;
    return TWQ_OK;
}

static const option_word *find_word(const option_word *words, size_t count, const char *word, size_t length) {
    for (const option_word *known = words; known < words + count; known++) {
        if (strlen(known->word) == length && ascii_equal_up_to(known->word, word, length)) {
            return known;
        }
    }
    return NULL;
}

static twq_status read_plain_option(const char *word, uint64_t *numbers) {
    const option_word *known = find_word(demand_words, COUNT_OF(demand_words), word, strlen(word));
    if (known) {
        return set_number(numbers, known->index, known->value, word);
    }
    const char *part = word;
    do {
        size_t length = strcspn(part, "+");
        known = find_word(epilogue_words, COUNT_OF(epilogue_words), part, length);
        if (!known) {
            return FAIL(TWQ_ERROR_UNSUPPORTED, "this version of twinq has no option \"%s\" for gemm", word);
        }
        TRY(set_number(numbers, known->index, known->value, word));
        part += length;
    } while (*part++);
    return TWQ_OK;
}

/* The index of the number that "weights", "batched", "out" or "align" sets. GEMM_KEY_COUNT for any other
 * word. */
static size_t index_set_by(const char *word) {
    if (ascii_equal(word, "batched")) {
        return GEMM_KEY_PRODUCTS;
    }
    if (ascii_equal(word, "weights")) {
        return GEMM_KEY_WEIGHT_TYPE;
    }
    if (ascii_equal(word, "out")) {
        return GEMM_KEY_OUT_TYPE;
    }
    return ascii_equal(word, "align") ? GEMM_KEY_ALIGNMENT : GEMM_KEY_COUNT;
}

static twq_status read_value(size_t index, const char *word, uint64_t *value) {
    if (index == GEMM_KEY_OUT_TYPE || index == GEMM_KEY_WEIGHT_TYPE) {
        return read_type(word, value);
    }
    const char *end = read_number(word, index == GEMM_KEY_ALIGNMENT ? GEMM_VECTOR_BYTES : INT64_MAX, value);
    if (index == GEMM_KEY_ALIGNMENT && (!end || *end || (*value & (*value - 1)))) {
        return FAIL(TWQ_ERROR_INVALID, "\"%s\" is not an alignment: 1, 2, 4, 8 or 16", word);
    }
    return !end || *end ? FAIL(TWQ_ERROR_INVALID, "\"%s\" is not a number of products", word) : TWQ_OK;
}

static twq_status read_options(const char *const *words, size_t count, uint64_t *numbers) {
    for (size_t next = 0; next < count; next++) {
        const char *word = words[next];
        size_t index = index_set_by(word);
        if (index == GEMM_KEY_COUNT) {
            TRY(read_plain_option(word, numbers));
            continue;
        }
        if (++next == count) {
            return FAIL(TWQ_ERROR_INVALID, "\"%s\" needs a value after it", word);
        }
        uint64_t value = 0;
        TRY(read_value(index, words[next], &value));
        TRY(set_number(numbers, index, value, word));
    }
    return TWQ_OK;
}

twq_status gemm_key_read(const char *const *words, size_t count, tuning_key *key) {
    enum { TYPE_WORD, SHAPE_WORD, LAYOUT_WORD, FIRST_OPTION };
    uint64_t *numbers = key->numbers;
    if (count < FIRST_OPTION) {
        return FAIL(TWQ_ERROR_INVALID,
                    "gemm needs a type, a shape and a layout, such as \"f16 64x64x64 nt\"");
    }
    TRY(read_shape(words[SHAPE_WORD], numbers));
    TRY(read_layout(words[LAYOUT_WORD], &numbers[GEMM_KEY_LAYOUT]));
    TRY(read_type(words[TYPE_WORD], &numbers[GEMM_KEY_TYPE]));
    TRY(read_options(words + FIRST_OPTION, count - FIRST_OPTION, numbers));
    numbers[GEMM_KEY_PRODUCTS] = max_u64(numbers[GEMM_KEY_PRODUCTS], 1);
    numbers[GEMM_KEY_FLAGS] = flags_that_matter(numbers[GEMM_KEY_TYPE], numbers[GEMM_KEY_FLAGS]);
    if (numbers[GEMM_KEY_OUT_TYPE] == TWQ_TYPE_NONE) {
        numbers[GEMM_KEY_OUT_TYPE] = usual_out_type(numbers);
    }
    if (numbers[GEMM_KEY_ALIGNMENT] == 0) {
        numbers[GEMM_KEY_ALIGNMENT] = dense_alignment(numbers);
    }
    return TWQ_OK;
}
