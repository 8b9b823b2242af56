/* Paths for a build tool, which may run in another folder. */
#ifndef TWINQ_BASE_OS_COMMAND_ABSOLUTE_PATH_H
#define TWINQ_BASE_OS_COMMAND_ABSOLUTE_PATH_H

/* Makes a path absolute, in memory that the caller frees. Symbolic links are kept, since they may later point
 * elsewhere. Only links before a ".." are resolved, because Ninja and CMake would shorten "link/.." to
 * nothing. Returns NULL and sets errno on failure. */
char *absolute_path(const char *path);

#endif
