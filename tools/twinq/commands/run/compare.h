/* Compares one buffer as two devices left it. */
#ifndef TWINQ_COMMAND_RUN_COMPARE_H
#define TWINQ_COMMAND_RUN_COMPARE_H

#include "common/json.h"
#include "common/text.h"

#include <stdbool.h>

/* Reals agree if |value - reference| <= absolute + relative * |reference|, or if both are NaN. Integers must
 * be equal. */
typedef struct tolerance {
    double relative;
    double absolute;
} tolerance;

typedef struct comparison {
    twq_type type; /* as which the bytes were compared */
    size_t count;
    bool identical;
    size_t differing; /* elements outside the tolerance */
    size_t first;     /* of those */
    double largest_absolute;
    double largest_relative;
} comparison;

/* The type to show and compare a buffer as: its own, or else words or bytes. */
twq_type comparable_type(twq_type type, size_t size);

comparison compare_buffers(twq_type type, const void *reference, const void *data, size_t size,
                           tolerance allowed);

/* With all the digits that tell it from its neighbours. */
short_text element_text(twq_type type, const void *array, size_t index);

/* A number, or text for what JSON cannot hold: "nan", "inf" and integers past 2^63. */
json_t *element_json(twq_type type, const void *array, size_t index);

#endif
