/* Environment variables. */
#ifndef TWINQ_BASE_OS_ENVIRONMENT_H
#define TWINQ_BASE_OS_ENVIRONMENT_H

#include <stdbool.h>

/* The value of a variable, or NULL if it is not set. The string is valid until the environment changes. */
const char *environment_get(const char *name);

/* The same, but a variable that is set to "" counts as not set. */
const char *environment_get_nonempty(const char *name);

/* Sets a variable, or removes it if `value` is NULL. Returns false if memory has run out. This is not safe
 * while other threads run, so only the command calls it. */
bool environment_set(const char *name, const char *value);

#endif
