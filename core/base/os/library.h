/* Shared libraries. twinq loads GPU drivers and NVRTC at run time, so that it starts on a machine that has
 * none. gpu_software.h has their names. */
#ifndef TWINQ_BASE_OS_LIBRARY_H
#define TWINQ_BASE_OS_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

/* Loads a library by its file name or its path, and returns NULL if that fails. It is never unloaded. */
void *library_open(const char *name);

/* Looks up a function and stores its address, or NULL, in the function pointer that `function` points to.
 * Returns whether it was found. */
bool library_function(void *library, const char *name, void *function);

/* Why library_open or library_function has just failed on this thread. */
const char *library_error(void);

/* The path of the file that defines one of a library's functions, or NULL if there is no such function. */
const char *library_path(void *library, const char *function);

/* How many libraries the process has loaded. */
size_t library_count(void);

/* Keeps every library but the first `count` loaded until the process ends, even if whoever loaded it unloads
 * it. Take `count` from library_count before a call that may load libraries. */
void library_keep_after(size_t count);

/* Keeps the library that contains twinq loaded until the process ends. */
void library_keep_self(void);

#endif
