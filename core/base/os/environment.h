/* Environment variables, and the locations that the system defines through them. */
#ifndef TWINQ_BASE_OS_ENVIRONMENT_H
#define TWINQ_BASE_OS_ENVIRONMENT_H

#include "base/arena.h"

/* The value of a variable, or NULL if it is not set. The string is valid until the environment changes. */
const char *environment_get(const char *name);

/* The same, but a variable that is set to "" counts as not set. */
const char *environment_get_nonempty(const char *name);

/* Finds twinq's folder in the user's cache directory, which need not exist yet. The path is allocated in
 * `memory`. It is NULL if the environment names no home directory. */
twq_status environment_cache_directory(arena *memory, const char **path);

#endif
