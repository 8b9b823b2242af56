/* Makes up a trial's elements, flags and offsets. */
#include <stdlib.h>

#include "conformance/gemm_trial/parts.h"
#include "conformance/primitive_trial/parts.h"

uint64_t largest_bits(twq_type type) {
    switch (type) {
    case TWQ_TYPE_F16:
        return 0x7c00;
    case TWQ_TYPE_BF16:
        return 0x7f80;
    case TWQ_TYPE_F32:
        return 0x7f800000;
    case TWQ_TYPE_F64:
        return 0x7ff0000000000000;
    case TWQ_TYPE_I32:
    case TWQ_TYPE_I64:
        return sign_bit(type) - 1;
    default:
        return sign_bit(type) * 2 - 1;
    }
}

static uint64_t extreme_bits(twq_type type, uint64_t choice) {
    const uint64_t magnitudes[] = {0, 1, largest_bits(type), sign_bit(type) - 1};
    return magnitudes[choice / 2 % COUNT(magnitudes)] ^ (choice % 2 ? sign_bit(type) : 0);
}

static void fill_elements(const primitive_trial *asked, trial_array array, uint64_t *seed, uint8_t *image) {
    twq_type type = asked->form.type;
    bool adds_floats = asked->form.call != CALL_SELECT && form_adds(asked->form) && type_is_float(type);
    /* With one value, everything ties. */
    uint64_t first_extreme = random_next(seed) % 8;
    uint64_t extremes = 1 + random_below(seed, 3);
    for (uint64_t index = 0; index < array.count; index++) {
        uint64_t bits = random_next(seed);
        if (adds_floats) {
            double value =
                asked->data == DATA_RANDOM ? (double)bits * 0x1p-63 - 0.75 : (double)(bits % 7) - 3;
            element_set(image + array.offset, type, index, value);
        } else if (asked->data == DATA_EXTREME) {
            set_bits_at(image, array, index, extreme_bits(type, first_extreme + bits % extremes));
        } else {
            set_bits_at(image, array, index, bits);
        }
    }
}

/* A flag that is set has any one of its bits set. */
static void fill_flags(const primitive_trial *asked, trial_array flags, uint64_t *seed, uint8_t *image) {
    for (uint64_t index = 0; index < flags.count; index++) {
        uint64_t is_set = random_below(seed, 100) < asked->percent_selected;
        set_bits_at(image, flags, index, is_set << random_below(seed, (uint64_t)flags.element_bytes * 8));
    }
}

static int compare_offsets(const void *first, const void *second) {
    uint64_t a = *(const uint64_t *)first;
    uint64_t b = *(const uint64_t *)second;
    return (a > b) - (a < b);
}

static uint64_t draw_offset(const primitive_trial *asked, uint64_t *seed) {
    uint64_t place = random_below(seed, asked->count + 1);
    switch (asked->spread) {
    case OFFSETS_SKEWED: {
        /* They crowd ever closer to the array's start and to its end. */
        uint64_t distance = place >> (4 + random_below(seed, 10));
        return random_below(seed, 2) ? distance : asked->count - distance;
    }
    case OFFSETS_OVERLONG:
    case OFFSETS_GARBAGE:
        return random_below(seed, 8) ? place
                                     : random_next(seed) >> (asked->offset_type == TWQ_TYPE_U64 ? 0 : 32);
    default:
        return place;
    }
}

static void fill_offsets(const primitive_trial *asked, trial_array array, uint64_t *seed, uint8_t *image) {
    uint64_t *offsets = calloc(array.count, sizeof *offsets);
    cr_assert_not_null(offsets);
    for (uint64_t index = 0; index < array.count; index++) {
        offsets[index] = draw_offset(asked, seed);
    }
    if (asked->spread != OFFSETS_GARBAGE) {
        qsort(offsets, array.count, sizeof *offsets, compare_offsets);
    }
    if (asked->spread == OFFSETS_EVEN) {
        offsets[0] = 0;
        offsets[array.count - 1] = asked->count;
    }
    for (uint64_t index = 0; index < array.count; index++) {
        set_bits_at(image, array, index, offsets[index]);
    }
    free(offsets);
}

void trial_fill_inputs(const primitive_trial *asked, const trial_layout *layout, uint8_t *image) {
    uint64_t seed = asked->seed;
    fill_elements(asked, layout->in, &seed, image);
    if (asked->form.call == CALL_SELECT) {
        fill_flags(asked, layout->second, &seed, image);
    } else {
        fill_elements(asked, layout->second, &seed, image);
    }
    if (asked->form.has_offsets) {
        fill_offsets(asked, layout->offsets, &seed, image);
    }
    if (asked->device_count_bytes) {
        set_bits_at(image, layout->device_count, 0, asked->device_count);
    }
}
