#include "base/os/command/absolute_path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/path.h"

/* Returns the length of the path up to and including its last "./" or "../", or 0 if it has none. */
static int length_through_dots(const char *path) {
    size_t length = 0;
    const char *part = path;
    for (const char *slash = strchr(part, '/'); slash; slash = strchr(part, '/')) {
        if (strncmp(part, "./", 2) == 0 || strncmp(part, "../", 3) == 0) {
            length = (size_t)(slash + 1 - path);
        }
        part = slash + 1;
    }
    return (int)length;
}

char *absolute_path(const char *path) {
    int length = length_through_dots(path);
    if (length == 0 && path_is_absolute(path)) {
        return strdup(path);
    }
    char *start = length > 0 ? strndup(path, (size_t)length) : strdup(".");
    char *folder = start ? realpath(start, NULL) : NULL;
    char *absolute = NULL;
    if (folder && asprintf(&absolute, "%s/%s", folder[1] ? folder : "", path + length) < 0) {
        absolute = NULL;
    }
    free(folder);
    free(start);
    return absolute;
}
