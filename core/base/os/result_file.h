/* Writing a file that the user asked for, such as a trace or a saved buffer. Call result_file_locate,
 * result_file_open, result_file_write any number of times, and result_file_close.
 *
 * A regular file is replaced either completely or not at all. It keeps its links, its mode and, where the
 * system allows, its owner. Anything else counts as a stream, which is appended to and never replaced: a
 * pipe, a device, or an open descriptor such as /dev/stdout.
 *
 * The twinq command uses these functions too, so they return 0 or an errno value and set no message. */
#ifndef TWINQ_BASE_OS_RESULT_FILE_H
#define TWINQ_BASE_OS_RESULT_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct result_file {
    char path[PATH_MAX]; /* absolute, with its symbolic links followed */
    bool is_stream;
    int named_descriptor; /* N if the path leads to /dev/fd/N, and otherwise -1 */
    int stream;           /* the descriptor that result_file_open made for a stream, and otherwise -1 */
} result_file;

/* Resolves a path, so that a later change of the working directory makes no difference. The file need not
 * exist, and nothing is opened. */
int result_file_locate(result_file *file, const char *path);

/* Checks that a located file can be written, without changing it. A stream is opened, and stays open until
 * result_file_close. For a named pipe, this waits up to two seconds for a reader. */
int result_file_open(result_file *file);

/* Replaces the contents of an opened regular file, or appends to an opened stream. Writing to a closed pipe,
 * or past the process's limit on file size, returns an error and raises no signal. */
int result_file_write(const result_file *file, const void *data, size_t size);

void result_file_close(result_file *file);

/* Describes an error that one of these functions returned, as strerror does. */
const char *result_file_error(int error);

/* Replaces a file atomically: it writes a temporary file whose name begins with that of `path`, and
 * renames it. If `durable` is set, the data reaches the disk before the rename, so that not even a power
 * cut leaves a partial file. */
int file_replace(const char *path, const void *data, size_t size, bool durable);

#endif
