/* What the library asks of the operating system, apart from files (file.h). */
#ifndef TWINQ_BASE_OS_SYSTEM_H
#define TWINQ_BASE_OS_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "base/memory.h"

typedef pthread_mutex_t mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

void mutex_create(mutex *lock);
void mutex_destroy(mutex *lock);
void mutex_lock(mutex *lock);
void mutex_unlock(mutex *lock);

/* Any number of threads can share it, or one can have it alone. It is static, and so never destroyed. */
typedef pthread_rwlock_t shared_lock;
#define SHARED_LOCK_INITIALIZER PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP

void shared_lock_share(shared_lock *lock);
void shared_lock_own(shared_lock *lock);
void shared_lock_leave(shared_lock *lock);

#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t nanoseconds_of(struct timespec time) {
    return (uint64_t)time.tv_sec * NANOSECONDS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* A monotonic clock. */
uint64_t system_nanoseconds(void);
void system_sleep(uint64_t nanoseconds);

/* Notes that this process uses a GPU driver. In a child forked after that, system_forked is true. */
void system_watch_forks(void);
bool system_forked(void);

/* The linker's identifier of the file that holds this code; empty if it has none. Not to be freed. */
bytes system_build_id(void);

/* NULL if the library cannot be loaded. Libraries stay loaded. */
void *library_open(const char *name);
/* How many libraries the process has loaded. */
size_t library_count(void);
/* These keep a library, or all that were loaded after the first `count`, from ever being unloaded. */
void library_keep(const char *path);
void library_keep_after(size_t count);
/* The file that holds a function of a loaded library; NULL if it has none of that name. */
const char *library_path(void *library, const char *function);
/* Stores the function's address, or NULL, in the function pointer at `function`. */
bool library_function(void *library, const char *name, void *function);

/* A driver object passed from one API to the other: a file descriptor. */
typedef int os_handle;
enum { NO_OS_HANDLE = -1 };
os_handle os_handle_copy(os_handle handle);
void os_handle_close(os_handle handle);

#endif
