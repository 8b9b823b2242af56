/* What the files of the primitives' trials share. */
#ifndef TWINQ_TESTS_PRIMITIVE_TRIAL_PARTS_H
#define TWINQ_TESTS_PRIMITIVE_TRIAL_PARTS_H

#include "conformance/primitive_trial.h"

/* Where an array lies in the trial's buffer. */
typedef struct trial_array {
    uint64_t offset, count;
    uint32_t element_bytes;
} trial_array;

typedef struct trial_layout {
    trial_array in, second, offsets, device_count, out, total;
    uint64_t size;
} trial_layout;

static inline uint64_t bits_at(const uint8_t *image, trial_array array, uint64_t index) {
    uint64_t bits = 0;
    memcpy(&bits, image + array.offset + index * array.element_bytes, array.element_bytes);
    return bits;
}

static inline void set_bits_at(uint8_t *image, trial_array array, uint64_t index, uint64_t bits) {
    memcpy(image + array.offset + index * array.element_bytes, &bits, array.element_bytes);
}

static inline bool type_is_float(twq_type type) {
    return type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 || type == TWQ_TYPE_F32 || type == TWQ_TYPE_F64;
}

static inline bool form_adds(primitive_form form) {
    return form.reduction == TWQ_REDUCE_SUM || form.reduction == TWQ_REDUCE_DOT;
}

/* The bits of the type's largest number, which for floats is infinity. */
uint64_t largest_bits(twq_type type);

/* The word with only the sign bit of the type set. */
static inline uint64_t sign_bit(twq_type type) {
    return UINT64_C(1) << (twq_type_size(type) * 8 - 1);
}

/* Writes the trial's inputs into the image of its buffer. */
void trial_fill_inputs(const primitive_trial *asked, const trial_layout *layout, uint8_t *image);

/* Fails the test unless `after` is `before` with the right results. It overwrites those in `after`. */
void trial_check_outputs(const primitive_trial *asked, const trial_layout *layout, const uint8_t *before,
                         uint8_t *after);

/* The trial in words, for a failure's message. The text lasts until the next call. */
const char *trial_in_words(const primitive_trial *asked);

#endif
