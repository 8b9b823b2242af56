/* The context: backends, settings and the kernel cache. */
#ifndef TWINQ_CONTEXT_H
#define TWINQ_CONTEXT_H

#include "base.h"

typedef uint32_t twq_backend;
enum { TWQ_BACKEND_CUDA = 1, TWQ_BACKEND_VULKAN = 2 };

enum {
    TWQ_CONTEXT_NO_CACHE = 1 << 0, /* neither read nor write the kernel cache */
    TWQ_CONTEXT_VALIDATE = 1 << 1, /* run Vulkan under the validation layer; without it Vulkan is unusable */
};

/* Receives each warning and error of the Vulkan validation layer, on the thread that caused it. */
typedef void twq_message_function(void *user, const char *message);

typedef struct twq_context_desc {
    size_t struct_size;
    uint64_t flags;              /* TWQ_CONTEXT_* */
    const char *cache_directory; /* default: $TWINQ_CACHE_DIR, $XDG_CACHE_HOME/twinq, ~/.cache/twinq */
    uint64_t cache_bytes;        /* the cache's size bound; default 256 MiB */
    twq_message_function *on_message;
    void *user;
} twq_context_desc;

typedef struct twq_backend_info {
    size_t struct_size;
    const char *name;    /* "cuda" or "vulkan" */
    const char *version; /* of the API that the driver or loader offers; "" if there is none */
    /* Why the backend is unusable or limited and what to do about it, a line per fault; "" if all is well. */
    const char *diagnosis;
    size_t device_count; /* 0: unusable */
} twq_backend_info;

/* Cheap, and succeeds with no GPU software installed: a backend is opened when first asked for. */
TWQ_API twq_status twq_context_create(const twq_context_desc *desc, twq_context **context);

TWQ_API void twq_context_destroy(twq_context *context);

/* Opens the backend if need be. An unusable backend is no error. Strings live as long as the context. */
TWQ_API twq_status twq_context_get_backend_info(twq_context *context, twq_backend which,
                                                twq_backend_info *info);

#endif
