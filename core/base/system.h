/* All that the library asks of the operating system. A port replaces system.c and the types here. */
#ifndef TWINQ_BASE_SYSTEM_H
#define TWINQ_BASE_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>

#include "base/memory.h"

typedef pthread_mutex_t mutex;
#define MUTEX_INITIALIZER PTHREAD_MUTEX_INITIALIZER

void mutex_create(mutex *lock);
void mutex_destroy(mutex *lock);
void mutex_lock(mutex *lock);
void mutex_unlock(mutex *lock);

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
/* The file that holds a function of a loaded library; NULL if it has none of that name. */
const char *library_path(void *library, const char *function);
/* Stores the function's address, or NULL, in the function pointer at `function`. */
bool library_function(void *library, const char *name, void *function);

/* A driver object passed from one API to the other: a file descriptor. */
typedef int os_handle;
enum { NO_OS_HANDLE = -1 };
os_handle os_handle_copy(os_handle handle);
void os_handle_close(os_handle handle);

bool file_exists(const char *path);
/* Fails with TWQ_ERROR_FILE, or with TWQ_ERROR_LIMIT for a file of more than `limit` bytes. */
twq_status file_read(const char *path, size_t limit, bytes *contents);
/* The file appears whole or not at all. */
twq_status file_replace(const char *path, const void *data, size_t size);
/* Sets the modification time to now. */
void file_touch(const char *path);
void file_remove(const char *path);

/* Makes the missing parents too. */
bool directory_create(const char *path);
/* Visits each regular file. `modified` is in nanoseconds. */
typedef void directory_visitor(void *user, const char *name, uint64_t size, uint64_t modified);
void directory_visit(const char *path, directory_visitor *visit, void *user);

#endif
