/* Making text for people to read. */
#ifndef TWINQ_COMMAND_TEXT_H
#define TWINQ_COMMAND_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <twinq.h>

enum { SHORT_TEXT_BYTES = 64 };

/* Returned by value, so that a call can be an argument: printf("%s", bytes_text(size).text). */
typedef struct short_text {
    char text[SHORT_TEXT_BYTES];
} short_text;

/* Never NULL. Release with free. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_text_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

/* Adds to text that is NULL or came from these functions. */
void append_text(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

short_text format_short(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Three significant digits or all the whole ones, and no exponent if it can be helped: 0.0123, 45.6, 7890. */
short_text number_text(double value);

short_text integer_text(uint64_t value);

/* "1 queue", "8 queues". */
short_text count_text(uint64_t count, const char *noun);

/* "1 (y)", or "1" for an empty name. Release with free. */
char *numbered_name(size_t number, const char *name);

/* "256", "16x16", "4x4x2". */
short_text size3_text(twq_size3 size);

/* "driver", "computed", "measured", "reflection" or "unavailable". */
const char *origin_name(twq_origin origin);

/* The value as `format` writes it, with its origin unless that is the driver; or "unavailable". */
short_text figure_text(twq_figure figure, short_text (*format)(uint64_t value));

/* "48 KiB", "79.2 GiB". */
short_text bytes_text(uint64_t bytes);

/* "160 µs", "7.62 ms". */
short_text seconds_text(double seconds);

/* Turns control characters into spaces, so that a name can neither break a line nor steer a terminal. */
char *blank_controls(char *text);

/* Whether the text contains one of the filters, or there are none. */
bool passes_filters(const char *text, const char *const *filters, size_t count);

#endif
