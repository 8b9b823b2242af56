/* Formats numbers, sizes and names for people to read. */
#ifndef TWINQ_COMMAND_TEXT_H
#define TWINQ_COMMAND_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <twinq.h>

enum { SHORT_TEXT_BYTES = 64 };

/* A short string that is returned by value, so that a call can be
 * an argument: printf("%s", bytes_text(size).text). */
typedef struct short_text {
    char text[SHORT_TEXT_BYTES];
} short_text;

/* These format like printf into new memory. Release it with free. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_text_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Appends to *text, which is NULL or came from one of these functions. */
void append_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Formats like printf, and cuts off what does not fit. */
short_text format_short(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Formats a number with at least three significant digits: 0.0123, 45.6, 7890.
 * Only extreme values get an exponent. */
short_text number_text(double value);

short_text integer_text(uint64_t value);

/* Formats a count with its noun: "1 queue", "8 queues". */
short_text count_text(uint64_t count, const char *noun);

/* Returns "1 (y)", or just "1" if the name is empty. Release it with free. */
char *numbered_name(size_t number, const char *name);

/* Formats a size without its trailing ones: "256", "16x16", "4x4x2". */
short_text size3_text(twq_size3 size);

/* Returns "driver", "computed", "measured", "reflection" or "unavailable". */
const char *origin_name(twq_origin origin);

/* Formats the value with `format`, and adds its origin unless that is the driver.
 * An unknown figure reads "unavailable". */
short_text figure_text(twq_figure figure, short_text (*format)(uint64_t value));

/* Formats bytes in a binary unit: "48 KiB", "79.2 GiB". */
short_text bytes_text(uint64_t bytes);

/* Formats a time in a unit that suits it: "160 µs", "7.62 ms". */
short_text seconds_text(double seconds);

/* Replaces control characters by spaces, in place, so that a name can neither break a line nor send commands
 * to a terminal. Returns `text`. */
char *blank_controls(char *text);

/* Returns whether the path ends in an extension such as ".npy", in any letter case. */
bool has_extension(const char *path, const char *extension);

/* Returns whether the text contains one of the filters. With no filters, every text passes. */
bool passes_filters(const char *text, const char *const *filters, size_t count);

#endif
