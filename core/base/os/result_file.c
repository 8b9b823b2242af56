#include "base/os/result_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/path.h"

enum {
    MAX_LINKS = 40, /* the longest chain of symbolic links that Linux itself follows */
    READER_WAIT_MS = 2000,
    READER_POLL_MS = 10,
    /* A temporary file's name begins with this much of its target's name, which leaves room for a suffix. */
    MAX_TEMPORARY_STEM = 200,
};

/* Returns an errno value from the calling function unless it is 0. */
#define TRY_ERRNO(call)     \
    do {                    \
        int tried = (call); \
        if (tried != 0) {   \
            return tried;   \
        }                   \
    } while (0)

/* Turns the outcome of a system call into 0 or an errno value. */
static int error_if(bool failed) {
    return failed ? errno : 0;
}

/* Writes the first `length` bytes of `folder`, followed by `name`, to a buffer of PATH_MAX bytes. */
static int join(char *path, const char *folder, int length, const char *name) {
    return snprintf(path, PATH_MAX, "%.*s%s", length, folder, name) < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Makes a path absolute and follows the links in its folder, but not the file name itself. */
static int resolve_folder(const char *path, char *resolved) {
    char folder[PATH_MAX];
    char real[PATH_MAX + 1];
    TRY_ERRNO(join(folder, path, path_folder_length(path), "."));
    TRY_ERRNO(error_if(!realpath(folder, real)));
    int length = strcmp(real, "/") == 0 ? 0 : (int)strlen(real);
    real[length] = '/';
    return join(resolved, real, length + 1, path_file_name(path));
}

/* Returns N if a resolved path is this process's /proc/PID/fd/N, and otherwise -1. */
static int own_descriptor(const char *path) {
    char folder[PATH_MAX];
    size_t length = (size_t)path_folder_length(path);
    bool is_own = realpath("/proc/self/fd", folder) && strlen(folder) + 1 == length &&
                  strncmp(path, folder, length - 1) == 0;
    return is_own ? (int)strtol(path + length, NULL, 10) : -1;
}

/* Replaces the path of a symbolic link by the path that it points to. */
static int follow_link(char *path) {
    char target[PATH_MAX] = "";
    char next[PATH_MAX];
    TRY_ERRNO(error_if(readlink(path, target, sizeof target - 1) < 0));
    TRY_ERRNO(join(next, path, path_is_absolute(target) ? 0 : path_folder_length(path), target));
    return resolve_folder(next, path);
}

/* This follows links by itself, because realpath has two faults here. It fails on a link to a file
 * that does not exist yet. And it turns /dev/stdout into the name of the file that the shell opened,
 * which must not be replaced. */
int result_file_locate(result_file *file, const char *path) {
    *file = (result_file){.named_descriptor = -1, .stream = -1};
    if (!path[0]) {
        return ENOENT;
    }
    TRY_ERRNO(resolve_folder(path, file->path));
    for (int links = 0; links < MAX_LINKS; links++) {
        struct stat status;
        if (lstat(file->path, &status) != 0) {
            return error_if(errno != ENOENT);
        }
        /* A link under /proc stands for an open file, which may have no name at all, so it is
         * not followed. */
        if (!S_ISLNK(status.st_mode) || strncmp(file->path, "/proc/", strlen("/proc/")) == 0) {
            file->is_stream = !S_ISREG(status.st_mode);
            file->named_descriptor = own_descriptor(file->path);
            return S_ISDIR(status.st_mode) ? EISDIR : 0;
        }
        TRY_ERRNO(follow_link(file->path));
    }
    return ELOOP;
}

/* Creates and opens an empty file in the folder of `path`. Its path goes to `temporary`, a
 * buffer of PATH_MAX bytes. */
static int create_temporary(const char *path, mode_t mode, char *temporary, int *descriptor) {
    static atomic_uint serial;
    int error = EEXIST;
    while (error == EEXIST) {
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%.*s.%ld-%u.tmp", MAX_TEMPORARY_STEM, path_file_name(path),
                 (long)getpid(), atomic_fetch_add(&serial, 1));
        error = join(temporary, path, path_folder_length(path), name);
        if (!error) {
            *descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
            error = error_if(*descriptor < 0);
        }
    }
    return error;
}

/* Replacing a file needs the right to write it, if it exists, and the right to create
 * a file in its folder. */
static int check_replaceable(const char *path) {
    char temporary[PATH_MAX];
    int descriptor = -1;
    TRY_ERRNO(error_if(access(path, W_OK) != 0 && errno != ENOENT));
    TRY_ERRNO(create_temporary(path, 0, temporary, &descriptor));
    close(descriptor);
    unlink(temporary);
    return 0;
}

static int open_stream(result_file *file) {
    if (file->named_descriptor >= 0) {
        if ((fcntl(file->named_descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) {
            return EBADF;
        }
        /* A duplicate shares the position of the original, so the result follows what was written before. */
        file->stream = fcntl(file->named_descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return error_if(file->stream < 0);
    }
    /* Without O_NONBLOCK, opening a named pipe would wait forever for a reader. With it, the call fails with
     * ENXIO until there is one. */
    for (int waited_ms = 0;; waited_ms += READER_POLL_MS) {
        file->stream = open(file->path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (file->stream >= 0 || errno != ENXIO || waited_ms >= READER_WAIT_MS) {
            return error_if(file->stream < 0);
        }
        poll(NULL, 0, READER_POLL_MS);
    }
}

int result_file_open(result_file *file) {
    return file->is_stream ? open_stream(file) : check_replaceable(file->path);
}

static int write_all(int descriptor, const char *data, size_t size) {
    while (size > 0) {
        ssize_t written = write(descriptor, data, size);
        if (written >= 0) {
            data += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

/* Closes a file, and returns `error` or else the error of closing. close can be the first
 * call to report a full disk. */
static int close_after(int descriptor, int error) {
    int closing_error = error_if(close(descriptor) != 0);
    return error ? error : closing_error;
}

int file_replace(const char *path, const void *data, size_t size, bool durable) {
    struct stat old;
    bool exists = stat(path, &old) == 0;
    char temporary[PATH_MAX];
    int descriptor = -1;
    int error = create_temporary(path, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE, temporary, &descriptor);
    if (error) {
        return error;
    }
    if (exists) {
        /* Only root can give a file away, and some file systems have no owners or modes. So
         * failures are ignored here. */
        (void)!fchown(descriptor, geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid);
        fchmod(descriptor, old.st_mode & ACCESSPERMS);
    }
    error = write_all(descriptor, data, size);
    if (!error && durable) {
        error = error_if(fsync(descriptor) != 0);
    }
    error = close_after(descriptor, error);
    if (!error) {
        error = error_if(rename(temporary, path) != 0);
    }
    if (error) {
        unlink(temporary);
    }
    return error;
}

/* Writes a file in place. It reserves the space first, so that a full disk leaves the old contents intact. */
static int overwrite(const char *path, off_t old_size, const void *data, size_t size) {
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return errno;
    }
    int error = size > 0 ? posix_fallocate(descriptor, 0, (off_t)size) : 0;
    if (!error) {
        error = write_all(descriptor, data, size);
    }
    if (ftruncate(descriptor, error ? old_size : (off_t)size) != 0 && !error) {
        error = errno;
    }
    return close_after(descriptor, error);
}

static int write_contents(const result_file *file, const void *data, size_t size) {
    if (file->is_stream) {
        /* The stream may be standard output, and the result must not land in the middle of a
         * buffered line. */
        fflush(stdout);
        return write_all(file->stream, data, size);
    }
    /* Renaming a new file into place would separate this name from the file's other hard links. */
    struct stat old;
    bool has_other_names = stat(file->path, &old) == 0 && old.st_nlink > 1;
    return has_other_names ? overwrite(file->path, old.st_size, data, size)
                           : file_replace(file->path, data, size, true);
}

int result_file_write(const result_file *file, const void *data, size_t size) {
    sigset_t signals;
    sigset_t old_mask;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
    int error = write_contents(file, data, size);
    if (error == EPIPE || error == EFBIG) {
        /* Discard the signal that came with the error, or it would be delivered once it is unblocked. */
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return error;
}

void result_file_close(result_file *file) {
    if (file->stream >= 0) {
        close(file->stream);
        file->stream = -1;
    }
}

const char *result_file_error(int error) {
    return error == ENXIO ? "no program is reading from it" : strerror(error);
}
