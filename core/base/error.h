/* Reporting failures. A function that fails returns a status, and describes the failure in its
 * thread's error message, which twq_last_error gives to the program. On the way up, callers add
 * context with error_prefix. */
#ifndef TWINQ_BASE_ERROR_H
#define TWINQ_BASE_ERROR_H

#include <twinq.h>

/* Has the compiler check a function's arguments against its printf format. */
#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* Returns the status from the calling function unless it is TWQ_OK. Use it only where there
 * is nothing to clean up. */
#define TRY(call)                  \
    do {                           \
        twq_status tried = (call); \
        if (tried != TWQ_OK) {     \
            return tried;          \
        }                          \
    } while (0)

/* Sets the error message and evaluates to the status. It is a macro so that static analysers can
 * see which status results. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (twq_status)(status))

#define FAIL_HOST_MEMORY() FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory")

/* Follows a `switch` whose cases cover an enum and all return. Such a switch has no default, so that the
 * compiler reports a value that it lacks. */
#define UNREACHABLE() __builtin_unreachable()

/* These replace the message and add to its end. They never allocate, so a message is cut off at 8 KiB. An
 * argument of error_set may be the current message. */
void error_set(const char *format, ...) PRINTF_LIKE(1, 2);
void error_append(const char *format, ...) PRINTF_LIKE(1, 2);

/* Unless the status is TWQ_OK, puts the formatted text and ": " in front of the
 * message. Returns the status. */
twq_status error_prefix(twq_status status, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
