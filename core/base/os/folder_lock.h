/* Taking turns at reading, changing and replacing a file. A lock on the file itself would be lost when the
 * file is replaced, so the lock is on its folder. It works among threads and among processes. */
#ifndef TWINQ_BASE_OS_FOLDER_LOCK_H
#define TWINQ_BASE_OS_FOLDER_LOCK_H

#include "base/error.h"
#include "base/os/result_file.h"

typedef struct folder_lock {
    int descriptor;
} folder_lock;

/* Locks the folder of a located file. Fails with TWQ_ERROR_FILE if others hold it for ten seconds. Where the
 * file system has no such locks, it succeeds without one. */
twq_status folder_lock_take(const result_file *file, folder_lock *lock);

void folder_lock_release(folder_lock *lock);

#endif
