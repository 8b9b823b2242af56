#include "base/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/environment.h"
#include "base/os/path.h"
#include "base/text.h"

/* The 64-bit FNV prime. */
#define NAME_HASH_FACTOR UINT64_C(0x100000001b3)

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

void file_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

void file_remove(const char *path) {
    unlink(path);
}

static uint64_t hash_name(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++) {
        hash = hash * NAME_HASH_FACTOR + (unsigned char)*name;
    }
    return hash;
}

/* Locks the byte of a folder that `key` selects, and returns false if someone else has locked it. */
static bool lock_byte(const char *folder, uint64_t key) {
    /* The descriptor is inherited and is never closed, so a child that outlives this
     * process keeps the lock. */
    int holder = open(folder, O_RDONLY | O_DIRECTORY);
    /* A folder can take only shared locks. So take one, and then ask whether anyone else holds one too. */
    struct flock byte = {.l_type = F_RDLCK, .l_start = (off_t)(key % INT64_MAX), .l_len = 1};
    fcntl(holder, F_OFD_SETLK, &byte);
    byte.l_type = F_WRLCK;
    bool is_taken = fcntl(holder, F_OFD_GETLK, &byte) == 0 && byte.l_type != F_UNLCK;
    if (is_taken) {
        close(holder);
    }
    return !is_taken;
}

/* A lock on the file itself would be lost when the file is replaced. So the claim is a lock on one byte of
 * its folder, at an offset that depends on its name. A stream may have no name or folder, so its inode number
 * selects a byte of the root directory. */
bool file_claim(const result_file *file) {
    if (!file->is_stream) {
        char folder[PATH_CAPACITY];
        snprintf(folder, sizeof folder, "%.*s", path_folder_length(file->path), file->path);
        return lock_byte(folder, hash_name(path_file_name(file->path)));
    }
    struct stat stream;
    if (stat(file->path, &stream) != 0 || S_ISCHR(stream.st_mode)) {
        return true; /* a device such as /dev/null serves any number of processes */
    }
    return lock_byte("/", stream.st_dev * NAME_HASH_FACTOR + stream.st_ino);
}

void directory_create(const char *path) {
    char parent[PATH_CAPACITY];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, S_IRWXU);
    }
    mkdir(path, S_IRWXU);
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

twq_status directory_for_cache(arena *memory, const char **path) {
    const char *caches = environment_get_nonempty("XDG_CACHE_HOME");
    const char *home = environment_get_nonempty("HOME");
    if (!caches && !home) {
        *path = NULL;
        return TWQ_OK;
    }
    *path = caches ? arena_format(memory, "%s/twinq", caches) : arena_format(memory, "%s/.cache/twinq", home);
    return *path ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}
