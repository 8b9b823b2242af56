#include "common/parse.h"

#include "base/os/command/libc.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

/* Reads a number and returns the text after it, or NULL.
 * Unlike strtoull, it accepts no space, sign or octal. */
static const char *read_digits(const char *text, uint64_t *value) {
    if (!isdigit((unsigned char)text[0])) {
        return NULL;
    }
    char *end = NULL;
    errno = 0;
    *value = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return errno ? NULL : end;
}

int parse_unsigned(const char *what, const char *text, uint64_t least, uint64_t most, uint64_t *value) {
    const char *end = read_digits(text + (text[0] == '+'), value);
    if (!end || *end || *value < least || *value > most) {
        return usage_error("%s: \"%s\" is not a whole number from %" PRIu64 " to %" PRIu64, what, text, least,
                           most);
    }
    return 0;
}

int parse_signed(const char *what, const char *text, int64_t least, int64_t most, int64_t *value) {
    bool negative = text[0] == '-';
    uint64_t size = 0;
    const char *end = read_digits(text + (negative || text[0] == '+'), &size);
    *value = (int64_t)(negative ? 0 - size : size);
    if (!end || *end || size > (uint64_t)INT64_MAX + negative || *value < least || *value > most) {
        return usage_error("%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64, what, text, least,
                           most);
    }
    return 0;
}

int parse_real(const char *what, const char *text, double *value) {
    char *end = NULL;
    errno = 0;
    *value = strtod(text, &end);
    if (end == text || *end || isspace((unsigned char)text[0]) || (errno == ERANGE && isinf(*value))) {
        return usage_error("%s: \"%s\" is not a number such as 2, -0.5 or 1e-3", what, text);
    }
    return 0;
}

int parse_bytes(const char *what, const char *text, uint64_t most, uint64_t *value) {
    static const struct {
        const char *suffix;
        uint64_t scale;
    } units[] = {{"", 1}, {"K", KIB}, {"KiB", KIB}, {"M", MIB}, {"MiB", MIB}, {"G", GIB}, {"GiB", GIB}};
    const char *end = read_digits(text, value);
    for (size_t i = 0; end && i < COUNT_OF(units); i++) {
        if (strcasecmp(end, units[i].suffix) == 0 && *value <= most / units[i].scale) {
            *value *= units[i].scale;
            return 0;
        }
    }
    return usage_error("%s: \"%s\" is not a size such as 4096, 48K or 2M, of at most %s", what, text,
                       bytes_text(most).text);
}

int parse_size3(const char *what, const char *text, uint32_t least, twq_size3 *size) {
    uint64_t sides[] = {1, 1, 1};
    const char *next = text;
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        next = read_digits(next, &sides[i]);
        if (!next || sides[i] < least || sides[i] > UINT32_MAX) {
            break;
        }
        if (*next == '\0') {
            *size = twq_groups((uint32_t)sides[0], (uint32_t)sides[1], (uint32_t)sides[2]);
            return 0;
        }
        if (*next != ',') {
            break;
        }
        next++;
    }
    return usage_error("%s: \"%s\" is not X[,Y[,Z]] with whole numbers from %" PRIu32 " to %" PRIu32, what,
                       text, least, UINT32_MAX);
}

twq_type type_named(const char *name) {
    for (twq_type type = TWQ_TYPE_U8; twq_type_name(type); type++) {
        if (strcasecmp(name, twq_type_name(type)) == 0) {
            return type;
        }
    }
    return TWQ_TYPE_NONE;
}

int parse_format(const char *what, const char *text, twq_format *format) {
    for (*format = TWQ_FORMAT_NONE + 1; twq_format_name(*format); ++*format) {
        if (strcasecmp(text, twq_format_name(*format)) == 0) {
            return 0;
        }
    }
    return usage_error(
        "%s: \"%s\" is not a format; those are r, rg or rgba, followed by one of 8 8_snorm 8ui 8i "
        "8_srgb 16 16_snorm 16ui 16i 16f 32ui 32i 32f",
        what, text);
}

int parse_type(const char *what, const char *text, twq_type *type) {
    *type = type_named(text);
    if (type_has_whole_bytes(*type)) {
        return 0;
    }
    char *names = format_text("%s", "");
    twq_type last = TWQ_TYPE_U8;
    for (twq_type known = last + 1; twq_type_name(known); known++) {
        if (type_has_whole_bytes(known)) {
            append_text(&names, " %s", twq_type_name(last));
            last = known;
        }
    }
    complain("%s: \"%s\" is %s: use%s or %s", what, text, *type ? "only for a GEMM's weights" : "not a type",
             names, twq_type_name(last));
    free(names);
    return EXIT_USAGE;
}

bool is_boolean(const char *text) {
    return strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0;
}

static int parse_real_element(const char *what, const char *text, twq_type type, void *element) {
    double value = 0;
    RETURN_IF_FAILED(parse_real(what, text, &value));
    element_set(type, element, 0, value);
    if (isfinite(value) && !isfinite(element_get(type, element, 0))) {
        return usage_error("%s: %s is too large for %s", what, text, twq_type_name(type));
    }
    return 0;
}

int parse_element(const char *what, const char *text, twq_type type, void *element) {
    if (type_is_real(type)) {
        return parse_real_element(what, text, type, element);
    }
    size_t size = twq_type_size(type);
    uint64_t most = UINT64_MAX >> (sizeof most - size) * CHAR_BIT;
    uint64_t bits = 0;
    if (is_boolean(text)) {
        bits = strcasecmp(text, "true") == 0;
    } else if (type_is_signed_integer(type)) {
        RETURN_IF_FAILED(
            parse_signed(what, text, -(int64_t)(most / 2) - 1, (int64_t)(most / 2), (int64_t *)&bits));
    } else {
        RETURN_IF_FAILED(parse_unsigned(what, text, 0, most, &bits));
    }
    memcpy(element, &bits, size);
    return 0;
}
