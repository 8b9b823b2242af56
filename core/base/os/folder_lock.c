#include "base/os/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/os/path.h"

enum { WAIT_MS = 10000, POLL_MS = 2 };

twq_status folder_lock_take(const result_file *file, folder_lock *lock) {
    char folder[PATH_CAPACITY];
    snprintf(folder, sizeof folder, "%.*s", path_folder_length(file->path), file->path);
    lock->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited_ms = 0; waited_ms < WAIT_MS; waited_ms += POLL_MS) {
        if (flock(lock->descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
            return TWQ_OK;
        }
        poll(NULL, 0, POLL_MS);
    }
    close(lock->descriptor);
    return FAIL(TWQ_ERROR_FILE, "cannot write %s: another program keeps its folder locked", file->path);
}

void folder_lock_release(folder_lock *lock) {
    if (lock->descriptor >= 0) {
        /* Closing alone would leave the lock with any child that was forked meanwhile. */
        flock(lock->descriptor, LOCK_UN);
        close(lock->descriptor);
    }
}
