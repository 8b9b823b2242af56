#include "shader/spirv/monitor/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "shader/spirv/spirv.h"

#define DIGITS "0123456789"
#define REAL_LETTERS "aAeEfFgG"

/* So a width or a precision is at most 999. */
enum { MOST_DIGITS = 3, MOST_FLAGS = 5 };

typedef struct conversion {
    const char *start; /* its % sign */
    const char *end;
    int style_length; /* of the % sign, the flags, the width and the precision */
    char letter;      /* 0 if the conversion is invalid */
} conversion;

/* Moves past the characters of a set, and returns whether there were at most `most`. */
static bool skip(const char **at, const char *set, size_t most) {
    size_t count = strspn(*at, set);
    *at += count;
    return count <= most;
}

static conversion read_conversion(const char *start) {
    const char *at = start + 1;
    bool is_valid = skip(&at, "-+ #0", MOST_FLAGS);
    is_valid &= skip(&at, DIGITS, MOST_DIGITS);
    if (*at == '.') {
        at++;
        is_valid &= skip(&at, DIGITS, MOST_DIGITS);
    }
    conversion found = {.start = start, .style_length = (int)(at - start)};
    if (at[0] == 'v' && at[1] >= '2' && at[1] <= '4') {
        at += 2;
    }
    is_valid &= skip(&at, "hlz", 2);
    if (*at && is_valid && strchr("diouxXp%" REAL_LETTERS, *at)) {
        found.letter = *at;
    }
    found.end = *at ? at + 1 : at;
    return found;
}

twq_status format_check(const print_format *format) {
    uint32_t count = 0;
    for (const char *at = strchr(format->text, '%'); at; at = strchr(at, '%')) {
        conversion found = read_conversion(at);
        if (!found.letter) {
            return FAIL(TWQ_ERROR_COMPILE, "printf cannot print \"%.*s\": write %%%% for a percent sign",
                        (int)(found.end - at), at);
        }
        count += found.letter != '%';
        at = found.end;
    }
    if (count != format->argument_count) {
        return FAIL(TWQ_ERROR_COMPILE,
                    "printf has %" PRIu32 " conversion%s in \"%s\", but %" PRIu32 " argument%s", count,
                    count == 1 ? "" : "s", format->text, format->argument_count,
                    format->argument_count == 1 ? "" : "s");
    }
    return TWQ_OK;
}

static double real_value(uint64_t bits, twq_type type) {
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    const union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    if (spirv_type_is_float(type)) {
        return type == TWQ_TYPE_F64 ? wide.value : narrow.value;
    }
    return spirv_type_is_signed(type) ? (double)spirv_sign_extend(bits, type) : (double)bits;
}

/* A number is shown by its value where the conversion is of the wrong kind, but %x and %o show a float's
 * bits. The formats that reach the C library are made only of what read_conversion has accepted. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void append_number(text *out, conversion how, uint64_t bits, twq_type type) {
    char format[32];
    bool is_decimal = strchr("diu", how.letter);
    if (how.letter == 'p') {
        text_format(out, "0x%" PRIx64, bits);
    } else if (strchr(REAL_LETTERS, how.letter) || (is_decimal && spirv_type_is_float(type))) {
        snprintf(format, sizeof format, "%.*s%c", how.style_length, how.start, is_decimal ? 'g' : how.letter);
        text_format(out, format, real_value(bits, type));
    } else {
        snprintf(format, sizeof format, "%.*sll%c", how.style_length, how.start, how.letter);
        bool is_signed = is_decimal && how.letter != 'u';
        text_format(out, format, is_signed ? (long long)spirv_sign_extend(bits, type) : (long long)bits);
    }
}
#pragma GCC diagnostic pop

/* Appends the components with commas between them, and returns the words that follow. */
static const uint32_t *append_argument(text *out, conversion how, print_argument argument,
                                       const uint32_t *words) {
    for (uint32_t i = 0; i < argument.components; i++) {
        uint64_t bits = *words++;
        if (twq_type_size(argument.type) == sizeof bits) {
            bits |= (uint64_t)*words++ << 32;
        }
        text_append(out, ", ", i > 0 ? 2 : 0);
        append_number(out, how, bits, argument.type);
    }
    return words;
}

void format_append(text *out, const print_format *format, const uint32_t *words) {
    const print_argument *argument = format->arguments;
    const char *rest = format->text;
    for (const char *at = strchr(rest, '%'); at; at = strchr(rest, '%')) {
        conversion found = read_conversion(at);
        text_append(out, rest, (size_t)(at - rest) + (found.letter == '%'));
        rest = found.end;
        if (found.letter != '%') {
            /* Vulkan's validation layer also spells %lu as %ul. */
            rest += found.letter == 'u' && *rest == 'l' && argument->type == TWQ_TYPE_U64;
            words = append_argument(out, found, *argument++, words);
        }
    }
    text_append(out, rest, strlen(rest));
}
