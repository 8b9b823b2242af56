/* Files and directories. */
#ifndef TWINQ_BASE_FILE_H
#define TWINQ_BASE_FILE_H

#include <stdbool.h>

#include "base/memory.h"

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
