#include "common/progress.h"

#include "base/os/command/streams.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROGRESS_WIDTH = 78 };

static const char ERASE_LINE[] = "\r\033[K";

void print_progress(const char *format, ...) {
    if (standard_error_is_terminal()) {
        va_list arguments;
        va_start(arguments, format);
        char *text = format_text_list(format, arguments);
        va_end(arguments);
        fprintf(stderr, "%s%.*s", ERASE_LINE, PROGRESS_WIDTH, text);
        free(text);
    }
}

void erase_progress(void) {
    print_progress("%s", "");
}
