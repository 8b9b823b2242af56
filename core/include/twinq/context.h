/* The context, and the state of its two backends. */
#ifndef TWINQ_CONTEXT_H
#define TWINQ_CONTEXT_H

#include "base.h"

/* The API through which twinq drives a device. */
typedef uint32_t twq_backend;
enum {
    TWQ_BACKEND_CUDA = 1,   /* NVIDIA's CUDA driver. */
    TWQ_BACKEND_VULKAN = 2, /* Any driver for Vulkan 1.2 or later. */
};

/* The bits of twq_context_desc.flags. */
enum {
    /* The context neither reads nor writes the kernel cache, so every kernel is compiled afresh. */
    TWQ_CONTEXT_NO_CACHE = 1 << 0,
    /* Vulkan runs under the Khronos validation layer, with its synchronization checks, which is slow. If the
     * layer is not installed, the Vulkan backend has no devices, and its diagnosis says why. */
    TWQ_CONTEXT_VALIDATE = 1 << 1,
};

/* Receives one message, which has no newline at its end and is valid only during the call. It is called
 * within a call of the library, so possibly on several threads at once, and must not call the library itself.
 */
typedef void twq_message_function(void *user, const char *message);

/* The options of twq_context_create. */
typedef struct twq_context_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* Any of the TWQ_CONTEXT_* bits. */
    uint64_t flags;
    /* The folder in which compiled kernels are kept between runs. The default is the first of
     * `$TWINQ_CACHE_DIR`, `$XDG_CACHE_HOME/twinq` and `$HOME/.cache/twinq` whose variable is set. */
    const char *cache_directory;
    /* The size of the cache in bytes, past which the least recently used entries are deleted. The default is
     * 256 MiB. Each further process that writes to the cache at the same time can overshoot this by an eighth
     * for a while. */
    uint64_t cache_bytes;
    /* Receives what shaders print with `debugPrintfEXT`, the reports of checked devices, and the warnings and
     * errors of TWQ_CONTEXT_VALIDATE. With NULL, prints go to standard output and reports to standard error.
     * See docs/debugging.md. */
    twq_message_function *on_message;
    /* Passed to `on_message` and `on_report` unchanged. */
    void *user;
    /* If it is not NULL, it alone receives the reports of checked devices. Since 0.2. */
    twq_message_function *on_report;
} twq_context_desc;

/* The state of a backend on this machine. The strings live as long as the context. */
typedef struct twq_backend_info {
    size_t struct_size; /* The caller sets this. */
    /* Either "cuda" or "vulkan". */
    const char *name;
    /* The version of the API that the driver or the loader offers, or "" if none was found. */
    const char *version;
    /* Why the backend is unusable or limited, and what to do about it, with one line for each fault. It is ""
     * if all is well. A device that twq_device_create could not open has a line until it does open. */
    const char *diagnosis;
    /* The number of devices that the backend offers. With 0, the backend is unusable. */
    size_t device_count;
} twq_backend_info;

/* Creates a context. This is cheap and succeeds with no GPU software installed, because a backend is opened
 * only when a later call first needs it.
 *
 * Gives TWQ_ERROR_FILE if `TWINQ_TRACE` names a file that cannot be written.
 *
 * Threads: safe. */
TWQ_API twq_status twq_context_create(const twq_context_desc *desc, twq_context **context);

/* Destroys a context. Its backends stay open until the last of its devices is gone too.
 *
 * Threads: safe. */
TWQ_API void twq_context_destroy(twq_context *context);

/* Describes a backend. If the backend is not open yet, this loads and starts its drivers, which is slow. A
 * backend that is unusable is not an error: it has no devices, and a diagnosis.
 *
 * Threads: safe. */
TWQ_API twq_status twq_context_get_backend_info(twq_context *context, twq_backend which,
                                                twq_backend_info *info);

#endif
