/* The reference for the primitives: plain loops over the elements, with float sums in long double. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "conformance/gemm_trial/parts.h"
#include "conformance/primitive_trial/parts.h"

/* A float sum may be off by this many last places of the sum of its terms' magnitudes. */
enum { ALLOWED_LAST_PLACES = 8 };

typedef struct reference {
    const primitive_trial *asked;
    const trial_layout *layout;
    const uint8_t *before;
    uint8_t *after;
    uint64_t count; /* after `device_count` is applied */
} reference;

/* What is known of the elements so far. */
typedef struct tally {
    uint64_t elements;
    uint64_t integer_sum;
    long double float_sum, magnitudes;
    uint64_t best, best_index;
} tally;

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* An integer's bits, extended to 64. */
static uint64_t extend(twq_type type, uint64_t bits) {
    return type == TWQ_TYPE_I32 ? (uint64_t)(int64_t)(int32_t)bits : bits;
}

static bool precedes(twq_type type, uint64_t a, uint64_t b) {
    uint64_t sign = sign_bit(type);
    if (type == TWQ_TYPE_I32 || type == TWQ_TYPE_I64) {
        return (int64_t)extend(type, a) < (int64_t)extend(type, b);
    }
    if (type_is_float(type) && (a & sign) != (b & sign)) {
        return (a & sign) != 0;
    }
    return type_is_float(type) && (a & sign) ? a > b : a < b;
}

static void take_element(const reference *r, tally *so_far, uint64_t index) {
    primitive_form form = r->asked->form;
    bool is_dot = form.reduction == TWQ_REDUCE_DOT;
    uint64_t bits = bits_at(r->before, r->layout->in, index);
    if (!form_adds(form)) {
        bool wants_least = form.reduction == TWQ_REDUCE_MIN || form.reduction == TWQ_REDUCE_ARGMIN;
        if (so_far->elements == 0 || (wants_least ? precedes(form.type, bits, so_far->best)
                                                  : precedes(form.type, so_far->best, bits))) {
            so_far->best = bits;
            so_far->best_index = so_far->elements;
        }
    } else if (type_is_float(form.type)) {
        long double term = element_get(r->before + r->layout->in.offset, form.type, index);
        term *= is_dot ? element_get(r->before + r->layout->second.offset, form.type, index) : 1;
        so_far->float_sum += term;
        so_far->magnitudes += fabsl(term);
    } else {
        uint64_t factor = is_dot ? bits_at(r->before, r->layout->second, index) : 1;
        so_far->integer_sum += extend(form.type, bits) * extend(form.type, factor);
    }
    so_far->elements++;
}

static uint64_t expected_bits(primitive_form form, const tally *so_far) {
    uint64_t largest = largest_bits(form.type);
    uint64_t least = type_is_float(form.type) ? largest | sign_bit(form.type) : largest + 1;
    switch (form.reduction) {
    case TWQ_REDUCE_MIN:
        return so_far->elements ? so_far->best : largest;
    case TWQ_REDUCE_MAX:
        return so_far->elements ? so_far->best : least;
    case TWQ_REDUCE_ARGMIN:
    case TWQ_REDUCE_ARGMAX:
        return so_far->elements ? so_far->best_index : UINT64_MAX;
    default:
        return so_far->integer_sum;
    }
}

/* Puts back what a checked result has replaced, so that the images can be compared as a whole. */
static void restore(const reference *r, trial_array array, uint64_t index) {
    set_bits_at(r->after, array, index, bits_at(r->before, array, index));
}

/* An assertion that passes is slow, so these make one only to fail. */
static void expect_bits(const reference *r, trial_array array, uint64_t index, uint64_t wanted) {
    wanted &= UINT64_MAX >> (64 - array.element_bytes * 8);
    uint64_t got = bits_at(r->after, array, index);
    if (got != wanted) {
        cr_assert_fail("%s: result %" PRIu64 " of %" PRIu64 " is %#" PRIx64 ", not %#" PRIx64,
                       trial_in_words(r->asked), index, array.count, got, wanted);
    }
    restore(r, array, index);
}

static void expect_tally(const reference *r, trial_array array, uint64_t index, const tally *so_far) {
    primitive_form form = r->asked->form;
    if (!form_adds(form) || !type_is_float(form.type)) {
        expect_bits(r, array, index, expected_bits(form, so_far));
        return;
    }
    double last_place = form.out_type == TWQ_TYPE_F64 ? DBL_EPSILON : FLT_EPSILON;
    long double bound =
        r->asked->data == DATA_RANDOM ? ALLOWED_LAST_PLACES * last_place * so_far->magnitudes : 0;
    double got = element_get(r->after + array.offset, form.out_type, index);
    if (!(fabsl(got - so_far->float_sum) <= bound)) {
        cr_assert_fail("%s: result %" PRIu64 " of %" PRIu64 " is %.17g, not %.17g", trial_in_words(r->asked),
                       index, array.count, got, (double)so_far->float_sum);
    }
    restore(r, array, index);
}

static uint64_t segment_start(const reference *r, uint64_t segment) {
    if (r->asked->form.has_offsets) {
        return smaller(bits_at(r->before, r->layout->offsets, segment), r->count);
    }
    return smaller(segment * (r->asked->segment_length ? r->asked->segment_length : r->count), r->count);
}

static void check_reduce(const reference *r) {
    for (uint64_t segment = 0; segment < r->layout->out.count; segment++) {
        if (r->asked->form.has_offsets && r->asked->spread == OFFSETS_GARBAGE) {
            restore(r, r->layout->out, segment);
            continue;
        }
        tally so_far = {0};
        uint64_t end = segment_start(r, segment + 1);
        for (uint64_t index = segment_start(r, segment); index < end; index++) {
            take_element(r, &so_far, index);
        }
        expect_tally(r, r->layout->out, segment, &so_far);
    }
}

static void check_scan(const reference *r) {
    tally so_far = {0};
    for (uint64_t index = 0; index < r->count; index++) {
        tally earlier = so_far;
        take_element(r, &so_far, index);
        expect_tally(r, r->layout->out, index, r->asked->kind == TWQ_SCAN_EXCLUSIVE ? &earlier : &so_far);
    }
    if (r->layout->total.count > 0) {
        expect_tally(r, r->layout->total, 0, &so_far);
    }
}

static void check_select(const reference *r) {
    uint64_t selected = 0;
    for (uint64_t index = 0; index < r->count; index++) {
        if (bits_at(r->before, r->layout->second, index) != 0) {
            uint64_t element = r->asked->selects_indices ? index : bits_at(r->before, r->layout->in, index);
            expect_bits(r, r->layout->out, selected++, element);
        }
    }
    expect_bits(r, r->layout->total, 0, selected);
}

void trial_check_outputs(const primitive_trial *asked, const trial_layout *layout, const uint8_t *before,
                         uint8_t *after) {
    static void (*const checks[])(const reference *) = {
        [CALL_REDUCE] = check_reduce, [CALL_SCAN] = check_scan, [CALL_SELECT] = check_select};
    uint64_t count = asked->device_count_bytes ? smaller(asked->count, asked->device_count) : asked->count;
    checks[asked->form.call](&(reference){asked, layout, before, after, count});
    cr_assert(memcmp(before, after, layout->size) == 0, "%s: a byte that is no result has changed",
              trial_in_words(asked));
}
