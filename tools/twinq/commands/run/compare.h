/* Compares the contents that two launches left in a buffer, and formats elements for the report. */
#ifndef TWINQ_COMMAND_RUN_COMPARE_H
#define TWINQ_COMMAND_RUN_COMPARE_H

#include "common/json.h"
#include "common/text.h"

#include <stdbool.h>

/* Reals agree if |value - reference| <= absolute + relative * |reference|, or if both are NaN.
 * Integers must be equal, unless they are the channels of a normalised format. */
typedef struct tolerance {
    double relative;
    double absolute;
    double steps; /* for such channels, the integer that stands for 1; otherwise 0 */
} tolerance;

typedef struct comparison {
    twq_type type;  /* the type that the bytes were read as */
    bool has_reals; /* the elements are reals, or stand for them */
    size_t count;
    bool identical;          /* every byte is the same */
    size_t differing;        /* how many elements are outside the tolerance */
    size_t first;            /* the index of the first such element */
    size_t last;             /* and of the last */
    double largest_absolute; /* the largest differences between reals */
    double largest_relative;
} comparison;

/* Returns the type in which to show and compare a buffer. If the buffer has no type, or does not hold a whole
 * number of such elements, that is u32 or else u8. */
twq_type comparable_type(twq_type type, size_t size);

comparison compare_buffers(twq_type type, const void *reference, const void *data, size_t size,
                           tolerance allowed);

/* Formats an element with enough digits to tell it from the next value of its type. */
short_text element_text(twq_type type, const void *array, size_t index);

/* Returns the element as a number, or as a string for what JSON cannot hold: "nan", "inf"
 * and integers past 2^63. */
json_t *element_json(twq_type type, const void *array, size_t index);

#endif
