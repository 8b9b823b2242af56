/* The syntax of paths on this system. Nothing here touches the disk. */
#ifndef TWINQ_BASE_OS_PATH_H
#define TWINQ_BASE_OS_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <string.h>

#define PATH_SEPARATOR "/"

/* The size of a buffer that can hold any path, with its terminating zero. */
enum { PATH_CAPACITY = PATH_MAX };

static inline bool path_is_absolute(const char *path) {
    return path[0] == '/';
}

/* The last part of a path: "b.txt" for "a/b.txt". It points into `path`. */
static inline const char *path_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The length of all that comes before the file name, with the last separator: 2 for "a/b.txt", and 0 for
 * "b.txt". It is an int, for use with "%.*s". */
static inline int path_folder_length(const char *path) {
    return (int)(path_file_name(path) - path);
}

/* The file name's extension with its dot: ".txt" for "a/b.txt". It points into `path`, and to its end
 * if there is no extension. */
static inline const char *path_extension(const char *path) {
    const char *dot = strrchr(path_file_name(path), '.');
    return dot ? dot : path + strlen(path);
}

#endif
