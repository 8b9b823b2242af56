/* A temporary working directory for one test: `Test(suite, name, .init = folder_enter, .fini =
 * folder_leave)`. Each test is a process of its own, so it may change directory. */
#ifndef TWINQ_TESTS_FOLDER_H
#define TWINQ_TESTS_FOLDER_H

#include <stddef.h>

void folder_enter(void);

/* Removes the folder with all that it holds. */
void folder_leave(void);

/* These make the file's parent folders too. */
void folder_write_bytes(const char *path, const void *data, size_t size);
void folder_write(const char *path, const char *contents);

#endif
