#include "base/os/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/numbers.h"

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

void shared_lock_share(shared_lock *lock) {
    pthread_rwlock_rdlock(lock);
}

void shared_lock_own(shared_lock *lock) {
    pthread_rwlock_wrlock(lock);
}

void shared_lock_leave(shared_lock *lock) {
    pthread_rwlock_unlock(lock);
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

void library_keep(const char *path) {
    dlopen(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

typedef struct library_search {
    size_t index; /* of the library whose path is wanted, in the order of loading */
    size_t passed;
    char path[PATH_MAX];
} library_search;

static int find_library(struct dl_phdr_info *file, size_t size, void *argument) {
    (void)size;
    library_search *search = argument;
    if (search->passed++ < search->index) {
        return false;
    }
    snprintf(search->path, sizeof search->path, "%s", file->dlpi_name);
    return true;
}

size_t library_count(void) {
    library_search search = {.index = SIZE_MAX};
    dl_iterate_phdr(find_library, &search);
    return search.passed;
}

/* Each library takes a search of its own, because dlopen can deadlock within one. */
void library_keep_after(size_t count) {
    library_search search = {.index = count};
    while (dl_iterate_phdr(find_library, &search)) {
        library_keep(search.path);
        search = (library_search){.index = search.index + 1};
    }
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
