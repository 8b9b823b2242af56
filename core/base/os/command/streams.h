/* The standard streams, and paths that lead to something that is already open. */
#ifndef TWINQ_BASE_OS_COMMAND_STREAMS_H
#define TWINQ_BASE_OS_COMMAND_STREAMS_H

#include <stdbool.h>

#include "base/os/result_file.h"

#define STANDARD_OUTPUT_PATH "/proc/self/fd/1"

enum { STREAM_PATH_CAPACITY = 32 };

/* A path that is valid only in this process, for a function that takes a path and not a stream. */
typedef struct stream_path {
    char text[STREAM_PATH_CAPACITY];
} stream_path;

bool standard_error_is_terminal(void);

/* Drops whatever is printed to stdout from now on. Returns 0 or an errno value. */
int standard_output_discard(void);

bool result_file_is_standard_output(const result_file *file);

/* The path of the stream that result_file_open has opened. */
stream_path result_file_stream_path(const result_file *file);

/* Copies data to a file in memory, which lasts as long as the process. Returns 0 or an errno value. */
int stream_in_memory(const void *data, size_t size, stream_path *path);

#endif
