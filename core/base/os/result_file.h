/* Writing a file that the user asked for, such as a trace or a saved buffer.
 *
 * A regular file is replaced whole or not at all, and keeps its links, its mode and, where the system allows,
 * its owner. Anything else is a stream, which is written to and never replaced: a pipe, a device, or an open
 * descriptor such as /dev/stdout.
 *
 * The twinq command compiles this file too, so it uses nothing else of the library. The functions return 0 or
 * an errno value. */
#ifndef TWINQ_BASE_OS_RESULT_FILE_H
#define TWINQ_BASE_OS_RESULT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct result_file {
    char path[PATH_MAX]; /* absolute, with its symbolic links followed */
    bool is_stream;
    int named_descriptor; /* N for a path that leads to /dev/fd/N, else -1 */
    int stream;           /* our own descriptor for an open stream, else -1 */
} result_file;

/* Finds where a path leads, so that a later change of the working directory makes no difference. The file
 * need not exist, and nothing is opened. */
int result_file_locate(result_file *file, const char *path);

/* Checks that a located file can be written, without changing it. A stream is opened, and stays open until
 * result_file_close. A named pipe is given two seconds to get a reader. */
int result_file_open(result_file *file);

/* Replaces the contents of an opened regular file, or appends to an opened stream. A closed pipe and the
 * limit on a file's size give errors here, and no signals. */
int result_file_write(const result_file *file, const void *data, size_t size);

void result_file_close(result_file *file);

/* As strerror, for the results of these functions. */
const char *result_file_error(int error);

/* Writes a temporary file whose name begins like `path`, and renames it to `path`. If `durable`, the data
 * reaches the disk first, so that not even a power cut leaves a part of it. */
int file_replace(const char *path, const void *data, size_t size, bool durable);

#endif
