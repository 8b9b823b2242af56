/* One-line errors, and the exit statuses that go with them.
 *
 * A function of the command that can fail returns an exit status, 0 on success, and has printed the cause. */
#ifndef TWINQ_COMMAND_ERRORS_H
#define TWINQ_COMMAND_ERRORS_H

#include <twinq.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Passes on a failure, from a function that has nothing to clean up. */
#define RETURN_IF_FAILED(call)     \
    do {                           \
        int exit_status_ = (call); \
        if (exit_status_) {        \
            return exit_status_;   \
        }                          \
    } while (0)

/* Prints "twinq: " and the message on one line of standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Macros, so that static analysis sees that the result is never 0. */
#define fail(...) (complain(__VA_ARGS__), EXIT_FAILED)
#define usage_error(...) (complain(__VA_ARGS__), EXIT_USAGE)

/* Prints twq_last_error(), which for a compiler's messages is several lines. */
void complain_of_library(void);

/* The exit status for the result of a library call. */
static inline int check(twq_status status) {
    if (status == TWQ_OK) {
        return 0;
    }
    complain_of_library();
    return EXIT_FAILED;
}

#endif
