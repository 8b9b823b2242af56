/* Reading files and managing directories. To write a file, see result_file.h. */
#ifndef TWINQ_BASE_OS_FILE_H
#define TWINQ_BASE_OS_FILE_H

#include <stdbool.h>

#include "base/arena.h"
#include "base/memory.h"
#include "base/os/result_file.h"

bool file_exists(const char *path);

/* Reads a whole file into memory that the caller frees. Fails with TWQ_ERROR_LIMIT if the file has more than
 * `limit` bytes, and with TWQ_ERROR_FILE if it cannot be read. */
twq_status file_read(const char *path, size_t limit, bytes *contents);

/* These set a file's modification time to the present, and delete a file. They ignore failures. */
void file_touch(const char *path);
void file_remove(const char *path);

/* Claims a file that result_file_locate has located, so that other processes that call this function keep
 * away from it. Returns false if one of them has claimed it already. A claim lasts until this process and all
 * its descendants have ended, and leaves nothing on the disk. */
bool file_claim(const result_file *file);

/* Finds twinq's folder in the user's cache directory, which need not exist yet. The path is allocated in
 * `memory`. It is NULL if the environment names no home directory. */
twq_status directory_for_cache(arena *memory, const char **path);

/* Creates a directory and any missing parents, accessible only to the user. It ignores failures. */
void directory_create(const char *path);

/* `name` has no folder in front, and `modified` is the modification time in nanoseconds. */
typedef void directory_visitor(void *user, const char *name, uint64_t size, uint64_t modified);

/* Calls `visit` for each regular file in a directory. A directory that cannot be read counts as empty. */
void directory_visit(const char *path, directory_visitor *visit, void *user);

#endif
