/* The thread-local message behind twq_last_error. */
#ifndef TWINQ_BASE_ERROR_H
#define TWINQ_BASE_ERROR_H

#include <twinq.h>

#define PRINTF_LIKE(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* Returns from the calling function if a call fails. Only for functions with nothing to clean up. */
#define TRY(call)                  \
    do {                           \
        twq_status tried = (call); \
        if (tried != TWQ_OK) {     \
            return tried;          \
        }                          \
    } while (0)

/* Sets the message and evaluates to the status. A macro, so that analysers see the status pass through. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (twq_status)(status))

#define FAIL_HOST_MEMORY() FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory")

/* Follows a `switch` whose cases cover an enum and all return. Such a switch has no default, so that the
 * compiler reports a value that it lacks. */
#define UNREACHABLE() __builtin_unreachable()

/* None of these allocates; a message past 8 KiB is cut. */
void error_set(const char *format, ...) PRINTF_LIKE(1, 2);
void error_append(const char *format, ...) PRINTF_LIKE(1, 2);

/* Puts "<text>: " before the message if the status is a failure. Returns the status. */
twq_status error_prefix(twq_status status, const char *format, ...) PRINTF_LIKE(2, 3);

#endif
