#include "commands/run/compare.h"

#include "common/elements.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

twq_type comparable_type(twq_type type, size_t size) {
    if (type && size % twq_type_size(type) == 0) {
        return type;
    }
    return size % sizeof(uint32_t) == 0 ? TWQ_TYPE_U32 : TWQ_TYPE_U8;
}

static bool reals_agree(double reference, double value, tolerance allowed, comparison *result) {
    if (reference == value || (isnan(reference) && isnan(value))) {
        return true;
    }
    if (!isfinite(reference) || !isfinite(value)) {
        result->largest_absolute = INFINITY;
        result->largest_relative = INFINITY;
        return false;
    }
    double difference = fabs(value - reference);
    result->largest_absolute = fmax(result->largest_absolute, difference);
    result->largest_relative = fmax(result->largest_relative, difference / fabs(reference));
    return difference <= allowed.absolute + allowed.relative * fabs(reference);
}

comparison compare_buffers(twq_type type, const void *reference, const void *data, size_t size,
                           tolerance allowed) {
    type = comparable_type(type, size);
    comparison result = {.type = type,
                         .has_reals = type_is_real(type) || allowed.steps > 0,
                         .count = size / twq_type_size(type),
                         .identical = memcmp(reference, data, size) == 0};
    double one = fmax(allowed.steps, 1);
    for (size_t i = 0; !result.identical && i < result.count; i++) {
        bool agree = false;
        if (result.has_reals) {
            agree = reals_agree(element_get(type, reference, i) / one, element_get(type, data, i) / one,
                                allowed, &result);
        } else {
            agree = element_bits(type, reference, i) == element_bits(type, data, i);
        }
        if (!agree) {
            result.first = result.differing == 0 ? i : result.first;
            result.last = i;
            result.differing++;
        }
    }
    return result;
}

/* Formats a real with the fewest digits that read back as the same element. */
static short_text real_text(twq_type type, double value) {
    enum { FEWEST_DIGITS = 6 }; /* with fewer, %g would write 100 as 1e+02 */
    for (int digits = FEWEST_DIGITS; digits < DBL_DECIMAL_DIG; digits++) {
        short_text text = format_short("%.*g", digits, value);
        uint64_t read_back = 0;
        element_set(type, &read_back, 0, strtod(text.text, NULL));
        if (element_get(type, &read_back, 0) == value) {
            return text;
        }
    }
    return format_short("%.*g", DBL_DECIMAL_DIG, value);
}

short_text element_text(twq_type type, const void *array, size_t index) {
    if (type_is_real(type)) {
        return real_text(type, element_get(type, array, index));
    }
    if (type_is_signed_integer(type)) {
        return format_short("%" PRId64, element_signed(type, array, index));
    }
    return integer_text(element_bits(type, array, index));
}

json_t *element_json(twq_type type, const void *array, size_t index) {
    short_text text = element_text(type, array, index);
    json_t *number = json_loads(text.text, JSON_DECODE_ANY, NULL);
    return number ? number : json_string(text.text);
}
