/* Making text for people to read. */
#ifndef TWINQ_COMMAND_TEXT_H
#define TWINQ_COMMAND_TEXT_H

#include <stdarg.h>
#include <stdint.h>

enum { SHORT_TEXT_BYTES = 64 };

/* Returned by value, so that a call can be an argument: printf("%s", bytes_text(size).text). */
typedef struct short_text {
    char text[SHORT_TEXT_BYTES];
} short_text;

/* Never NULL. Release with free. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
char *format_text_list(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0), returns_nonnull));

short_text format_short(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Three significant digits or all the whole ones, and no exponent if it can be helped: 0.0123, 45.6, 7890. */
short_text number_text(double value);

/* "48 KiB", "79.2 GiB". */
short_text bytes_text(uint64_t bytes);

/* "160 µs", "7.62 ms". */
short_text seconds_text(double seconds);

/* Turns control characters into spaces, so that a name can neither break a line nor steer a terminal. */
char *blank_controls(char *text);

#endif
