#include "base/system.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

void mutex_create(mutex *lock) {
    pthread_mutex_init(lock, NULL);
}

void mutex_destroy(mutex *lock) {
    pthread_mutex_destroy(lock);
}

void mutex_lock(mutex *lock) {
    pthread_mutex_lock(lock);
}

void mutex_unlock(mutex *lock) {
    pthread_mutex_unlock(lock);
}

static uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

uint64_t system_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds_of(now);
}

void system_sleep(uint64_t nanoseconds) {
    struct timespec time = {(time_t)(nanoseconds / NANOSECONDS_PER_SECOND),
                            (long)(nanoseconds % NANOSECONDS_PER_SECOND)};
    nanosleep(&time, NULL);
}

static bool forked;

static void note_fork(void) {
    forked = true;
}

void system_watch_forks(void) {
    static atomic_flag watching = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watching)) {
        pthread_atfork(NULL, NULL, note_fork);
    }
}

bool system_forked(void) {
    return forked;
}

static void find_build_note(char *notes, size_t size, size_t alignment, bytes *id) {
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        ElfW(Nhdr) note;
        memcpy(&note, notes + at, sizeof note);
        at = round_up(at + sizeof note + note.n_namesz, alignment);
        if (note.n_type == NT_GNU_BUILD_ID) {
            *id = (bytes){notes + at, note.n_descsz};
        }
        at = round_up(at + note.n_descsz, alignment);
    }
}

static int find_build_id(struct dl_phdr_info *file, size_t size, void *result) {
    (void)size;
    bool is_ours = false;
    bytes id = {0};
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
        uintptr_t start = file->dlpi_addr + segment->p_vaddr;
        is_ours |= segment->p_type == PT_LOAD && (uintptr_t)&forked - start < segment->p_memsz;
        if (segment->p_type == PT_NOTE) {
            // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers
            find_build_note((char *)start, segment->p_memsz, max_u64(segment->p_align, sizeof(uint32_t)),
                            &id);
        }
    }
    if (is_ours) {
        *(bytes *)result = id;
    }
    return is_ours;
}

bytes system_build_id(void) {
    bytes id = {0};
    dl_iterate_phdr(find_build_id, &id);
    return id;
}

void *library_open(const char *name) {
    return dlopen(name, RTLD_NOW | RTLD_LOCAL);
}

bool library_function(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

const char *library_path(void *library, const char *function) {
    Dl_info file;
    return dladdr(dlsym(library, function), &file) ? file.dli_fname : NULL;
}

os_handle os_handle_copy(os_handle handle) {
    return fcntl(handle, F_DUPFD_CLOEXEC, 0);
}

void os_handle_close(os_handle handle) {
    if (handle != NO_OS_HANDLE) {
        close(handle);
    }
}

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
