/* Gives a test a temporary working directory. Each test is a process of its own, so it may change directory:
 *
 *     Test(suite, name, .init = folder_enter, .fini = folder_leave)
 */
#ifndef TWINQ_TESTS_FOLDER_H
#define TWINQ_TESTS_FOLDER_H

#include <stddef.h>

void folder_enter(void);

/* Removes the folder with all that it holds. */
void folder_leave(void);

/* These write a file, and create its parent folders if they are missing. */
void folder_write_bytes(const char *path, const void *data, size_t size);
void folder_write(const char *path, const char *contents);

#endif
