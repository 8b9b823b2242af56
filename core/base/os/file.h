/* Reading files, and directories. result_file.h writes files. */
#ifndef TWINQ_BASE_OS_FILE_H
#define TWINQ_BASE_OS_FILE_H

#include <stdbool.h>

#include "base/memory.h"
#include "base/os/result_file.h"

bool file_exists(const char *path);
/* Fails with TWQ_ERROR_FILE, or with TWQ_ERROR_LIMIT for a file of more than `limit` bytes. */
twq_status file_read(const char *path, size_t limit, bytes *contents);
/* Sets the modification time to now. */
void file_touch(const char *path);
void file_remove(const char *path);

/* Reserves a located file for this process, among the processes that call this function. False if another has
 * it. The claim lasts until this process and its descendants have ended, and leaves nothing on the disk. */
bool file_claim(const result_file *file);

/* Makes the missing parents too. */
bool directory_create(const char *path);
/* Visits each regular file. `modified` is in nanoseconds. */
typedef void directory_visitor(void *user, const char *name, uint64_t size, uint64_t modified);
void directory_visit(const char *path, directory_visitor *visit, void *user);

#endif
