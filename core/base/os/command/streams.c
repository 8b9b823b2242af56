#include "base/os/command/streams.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static stream_path path_of(int descriptor) {
    stream_path path;
    snprintf(path.text, sizeof path.text, "/dev/fd/%d", descriptor);
    return path;
}

bool standard_error_is_terminal(void) {
    return isatty(STDERR_FILENO);
}

int standard_output_discard(void) {
    return freopen("/dev/null", "w", stdout) ? 0 : errno;
}

bool result_file_is_standard_output(const result_file *file) {
    return file->named_descriptor == STDOUT_FILENO;
}

stream_path result_file_stream_path(const result_file *file) {
    return path_of(file->stream);
}

int stream_in_memory(const void *data, size_t size, stream_path *path) {
    result_file copy = {.is_stream = true, .stream = memfd_create("twinq", MFD_CLOEXEC)};
    if (copy.stream < 0) {
        return errno;
    }
    *path = path_of(copy.stream);
    return result_file_write(&copy, data, size);
}
