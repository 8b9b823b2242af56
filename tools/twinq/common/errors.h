/* Error messages and exit statuses.
 *
 * Every function of the command that can fail returns an exit status, which is 0 on success. When it fails,
 * it has already printed the cause. */
#ifndef TWINQ_COMMAND_ERRORS_H
#define TWINQ_COMMAND_ERRORS_H

#include <twinq.h>

enum { EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Returns a failed call's status to the caller. It suits functions that have nothing to clean up. */
#define RETURN_IF_FAILED(call)     \
    do {                           \
        int exit_status_ = (call); \
        if (exit_status_) {        \
            return exit_status_;   \
        }                          \
    } while (0)

/* Prints "twinq: " and the message on one line of standard error. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These print an error and evaluate to its exit status. They are macros so that static analysis sees that the
 * status is never 0. */
#define fail(...) (complain(__VA_ARGS__), EXIT_FAILED)
#define usage_error(...) (complain(__VA_ARGS__), EXIT_USAGE)

/* Prints twq_last_error(). A compiler's messages may take several lines. */
void complain_of_library(void);

/* Converts the result of a library call to an exit status, and prints the library's message on failure. */
static inline int check(twq_status status) {
    if (status == TWQ_OK) {
        return 0;
    }
    complain_of_library();
    return EXIT_FAILED;
}

#endif
