#include "common/input.h"

#include "base/os/command/file_status.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static int read_stream(FILE *file, const char *path, size_t limit, char **data, size_t *size) {
    file_status status = file_status_of_stream(file);
    if (status.kind == FILE_MISSING) {
        return fail("cannot read %s: %s", path, strerror(errno));
    }
    if (status.kind == FILE_DEVICE) {
        return fail("cannot read %s: it is a device, not a file", path);
    }
    /* A pipe has no size, so the buffer keeps doubling until the input ends. */
    for (size_t capacity = (size_t)status.size + KIB; !feof(file); capacity *= 2) {
        capacity = capacity > limit ? limit + 1 : capacity;
        *data = or_out_of_memory(realloc(*data, capacity + 1));
        *size += fread(*data + *size, 1, capacity - *size, file);
        (*data)[*size] = '\0';
        if (ferror(file)) {
            return fail("cannot read %s: %s", path, strerror(errno));
        }
        if (*size > limit) {
            return fail("%s is larger than the limit of %s", path, bytes_text(limit).text);
        }
    }
    return 0;
}

int input_read(const char *path, char **data, size_t *size) {
    return input_read_at_most(path, SIZE_MAX, data, size);
}

int input_read_at_most(const char *path, size_t limit, char **data, size_t *size) {
    *data = NULL;
    *size = 0;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return fail("cannot read %s: %s", path, strerror(errno));
    }
    int status = read_stream(file, path, limit, data, size);
    fclose(file);
    return status;
}

size_t input_peek(const char *path, char *data, size_t size) {
    FILE *file = file_status_of_path(path).kind == FILE_REGULAR ? fopen(path, "rbe") : NULL;
    if (!file) {
        return 0;
    }
    size_t count = fread(data, 1, size, file);
    fclose(file);
    return count;
}

const char *skip_byte_order_mark(const char *text) {
    static const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, strlen(mark)) == 0 ? text + strlen(mark) : text;
}
