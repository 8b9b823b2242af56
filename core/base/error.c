#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_CAPACITY = 8192, PREFIX_CAPACITY = 512 };

static _Thread_local char message[MESSAGE_CAPACITY];

const char *twq_last_error(void) {
    return message;
}

void error_set(const char *format, ...) {
    char fresh[MESSAGE_CAPACITY]; /* not formatted in place, as an argument may be the old message */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    memcpy(message, fresh, strlen(fresh) + 1);
}

void error_append(const char *format, ...) {
    size_t length = strlen(message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length, format, arguments);
    va_end(arguments);
}

twq_status error_prefix(twq_status status, const char *format, ...) {
    if (status != TWQ_OK) {
        char prefix[PREFIX_CAPACITY];
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(prefix, sizeof prefix, format, arguments);
        va_end(arguments);
        error_set("%s: %s", prefix, message);
    }
    return status;
}
