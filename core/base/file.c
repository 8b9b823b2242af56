#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "base/text.h"

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

twq_status file_read(const char *path, size_t limit, bytes *contents) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return FAIL(TWQ_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    }
    text read = {0};
    char chunk[16384];
    while (read.size <= limit && !read.failed && !feof(file) && !ferror(file)) {
        text_append(&read, chunk, fread(chunk, 1, sizeof chunk, file));
    }
    twq_status status = TWQ_OK;
    if (ferror(file)) {
        status = FAIL(TWQ_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    } else if (read.size > limit) {
        status = FAIL(TWQ_ERROR_LIMIT, "%s is larger than the limit of %zu bytes", path, limit);
    } else {
        status = text_finish(&read, contents);
    }
    text_free(&read);
    fclose(file);
    return status;
}

static bool write_file(const char *path, const char *mode, const void *data, size_t size) {
    FILE *file = fopen(path, mode);
    if (!file) {
        return false;
    }
    bool written = fwrite(data, 1, size, file) == size;
    return fclose(file) == 0 && written;
}

twq_status file_replace(const char *path, const void *data, size_t size) {
    static atomic_uint serial;
    struct stat old;
    if (stat(path, &old) == 0 && !S_ISREG(old.st_mode)) { /* renaming would replace a device or a pipe */
        return write_file(path, "wbe", data, size)
                   ? TWQ_OK
                   : FAIL(TWQ_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
    }
    char temporary[PATH_MAX + 64];
    snprintf(temporary, sizeof temporary, "%s.%ld-%u.tmp", path, (long)getpid(),
             atomic_fetch_add(&serial, 1));
    if (write_file(temporary, "wbe", data, size) && rename(temporary, path) == 0) {
        return TWQ_OK;
    }
    error_set("cannot write %s: %s", path, strerror(errno));
    remove(temporary);
    return TWQ_ERROR_FILE;
}

void file_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

void file_remove(const char *path) {
    unlink(path);
}

bool directory_create(const char *path) {
    char parent[PATH_MAX];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

void directory_visit(const char *path, directory_visitor *visit, void *user) {
    DIR *directory = opendir(path);
    if (!directory) {
        return;
    }
    for (struct dirent *entry = readdir(directory); entry; entry = readdir(directory)) {
        struct stat file;
        if (fstatat(dirfd(directory), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(file.st_mode)) {
            visit(user, entry->d_name, (uint64_t)file.st_size, nanoseconds_of(file.st_mtim));
        }
    }
    closedir(directory);
}
