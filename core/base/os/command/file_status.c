#include "base/os/command/file_status.h"

#include <sys/stat.h>
#include <unistd.h>

static file_kind kind_of(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return FILE_REGULAR;
    case S_IFIFO:
        return FILE_PIPE;
    case S_IFCHR:
        return FILE_DEVICE;
    default:
        return FILE_OTHER;
    }
}

static file_status status_of(const struct stat *file) {
    return (file_status){kind_of(file->st_mode), (uint64_t)file->st_size, file->st_dev, file->st_ino};
}

file_status file_status_of_path(const char *path) {
    struct stat file;
    return stat(path, &file) == 0 ? status_of(&file) : (file_status){.kind = FILE_MISSING};
}

file_status file_status_of_stream(FILE *stream) {
    struct stat file;
    return fstat(fileno(stream), &file) == 0 ? status_of(&file) : (file_status){.kind = FILE_MISSING};
}

bool file_is_readable(const char *path) {
    return access(path, R_OK) == 0;
}
