#include "common/errors.h"

#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 8192 };

void complain(const char *format, ...) {
    /* The buffer is on the stack, because this function also reports that memory has run out. */
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "twinq: %s\n", blank_controls(message));
}

void complain_of_library(void) {
    const char *message = twq_last_error();
    size_t length = strlen(message);
    fflush(stdout);
    fprintf(stderr, "twinq: %s%s", message, length > 0 && message[length - 1] == '\n' ? "" : "\n");
}
