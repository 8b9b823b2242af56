#include "common/text.h"

#include "base/os/command/libc.h"
#include "common/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

char *format_text_list(const char *format, va_list arguments) {
    char *text = NULL;
    return or_out_of_memory(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    return text;
}

void append_text(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *tail = format_text_list(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s", *text ? *text : "", tail);
    free(tail);
    free(*text);
    *text = whole;
}

short_text format_short(const char *format, ...) {
    short_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

short_text number_text(double value) {
    double size = fabs(value);
    if (!(size >= 1e-4 && size < 1e15)) {
        return format_short("%.3g", value);
    }
    int decimals = 2 - (int)floor(log10(size));
    return format_short("%.*f", decimals > 0 ? decimals : 0, value);
}

short_text integer_text(uint64_t value) {
    return format_short("%" PRIu64, value);
}

short_text count_text(uint64_t count, const char *noun) {
    return format_short("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

char *numbered_name(size_t number, const char *name) {
    return name[0] ? format_text("%zu (%s)", number, name) : format_text("%zu", number);
}

short_text size3_text(twq_size3 size) {
    if (size.z != 1) {
        return format_short("%" PRIu32 "x%" PRIu32 "x%" PRIu32, size.x, size.y, size.z);
    }
    return size.y != 1 ? format_short("%" PRIu32 "x%" PRIu32, size.x, size.y) : integer_text(size.x);
}

const char *origin_name(twq_origin origin) {
    /* clang-format off */
    static const char *const names[] = {
        [TWQ_ORIGIN_UNAVAILABLE] = "unavailable",
        [TWQ_ORIGIN_DRIVER] = "driver",
        [TWQ_ORIGIN_COMPUTED] = "computed",
        [TWQ_ORIGIN_MEASURED] = "measured",
        [TWQ_ORIGIN_REFLECTION] = "reflection",
    };
    /* clang-format on */
    return origin < COUNT_OF(names) ? names[origin] : "unknown";
}

short_text figure_text(twq_figure figure, short_text (*format)(uint64_t value)) {
    if (figure.origin == TWQ_ORIGIN_UNAVAILABLE) {
        return format_short("%s", origin_name(figure.origin));
    }
    short_text value = format(figure.value);
    return figure.origin == TWQ_ORIGIN_DRIVER
               ? value
               : format_short("%s (%s)", value.text, origin_name(figure.origin));
}

short_text bytes_text(uint64_t bytes) {
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    uint64_t scale = 1;
    while (bytes / scale >= KIB) {
        scale *= KIB;
        unit++;
    }
    if (bytes % scale == 0) {
        return format_short("%" PRIu64 " %s", bytes / scale, units[unit]);
    }
    return format_short("%s %s", number_text((double)bytes / (double)scale).text, units[unit]);
}

short_text seconds_text(double seconds) {
    if (fabs(seconds) >= 1) {
        return format_short("%s s", number_text(seconds).text);
    }
    if (fabs(seconds) >= 1e-3) {
        return format_short("%s ms", number_text(seconds * 1e3).text);
    }
    return format_short("%s µs", number_text(seconds * 1e6).text);
}

char *blank_controls(char *text) {
    for (char *next = text; *next; next++) {
        if (iscntrl((unsigned char)*next)) {
            *next = ' ';
        }
    }
    return text;
}

bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

bool passes_filters(const char *text, const char *const *filters, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strstr(text, filters[i])) {
            return true;
        }
    }
    return count == 0;
}
