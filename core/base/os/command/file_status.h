/* What a path or an open stream leads to. */
#ifndef TWINQ_BASE_OS_COMMAND_FILE_STATUS_H
#define TWINQ_BASE_OS_COMMAND_FILE_STATUS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef enum file_kind {
    FILE_MISSING, /* or out of reach; errno says why */
    FILE_REGULAR,
    FILE_PIPE,
    FILE_DEVICE, /* such as a terminal */
    FILE_OTHER,  /* such as a folder */
} file_kind;

typedef struct file_status {
    file_kind kind;
    uint64_t size;
    uint64_t volume, number; /* together they identify the file, under whichever name it was found */
} file_status;

/* Follows symbolic links. */
file_status file_status_of_path(const char *path);
file_status file_status_of_stream(FILE *stream);

/* Checks without opening the file, which would disturb a pipe. If it is not readable, errno says why. */
bool file_is_readable(const char *path);

#endif
