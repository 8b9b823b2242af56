/* Handles, statuses and the value types that every other header uses. */
#ifndef TWINQ_BASE_H
#define TWINQ_BASE_H

#include <stddef.h>
#include <stdint.h>

/* The major version of these headers. twq_version gives the version of the library that is loaded. */
#define TWQ_VERSION_MAJOR 0
/* The minor version of these headers. */
#define TWQ_VERSION_MINOR 1
/* The patch level of these headers. */
#define TWQ_VERSION_PATCH 0

/* Makes a pointer to a temporary desc, with `struct_size` set and every field that is not named zero:
 *
 *     twq_buffer_create(device, TWQ_DESC(twq_buffer_desc, .size = 4096), &buffer);
 *
 * In C the desc lives until the end of the enclosing block. In C++, which must be C++20, it lives until the
 * end of the statement, and the fields must be named in their declared order. The macro uses the template
 * `twq_address_of` there. */
#ifdef __cplusplus
template <typename T> inline const T *twq_address_of(const T &temporary) {
    return &temporary;
}
#define TWQ_DESC(type, ...) twq_address_of(type{.struct_size = sizeof(type), __VA_ARGS__})
#else
#define TWQ_DESC(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})
#endif

/* Gives a declaration C linkage in both C and C++. Programs have no need of it. */
#ifdef __cplusplus
#define TWQ_LINKAGE extern "C"
#else
#define TWQ_LINKAGE extern
#endif

/* Marks a call that the library exports. Programs have no need of it. */
#ifdef __GNUC__
#define TWQ_API TWQ_LINKAGE __attribute__((visibility("default")))
#else
#define TWQ_API TWQ_LINKAGE
#endif

/* The root object. It holds the backends, the settings of the kernel cache and the trace. Most programs make
 * one, with twq_context_create. */
typedef struct twq_context twq_context;

/* One GPU (or CPU driver) opened through one backend, by twq_device_create. There is no current device: every
 * object belongs to the device on which it was created. */
typedef struct twq_device twq_device;

/* A block of memory that kernels and copies can use, made by twq_buffer_create. */
typedef struct twq_buffer twq_buffer;

/* A shader or a native CUDA kernel that is compiled for one device, by twq_kernel_create. It never changes
 * afterwards. */
typedef struct twq_kernel twq_kernel;

/* A sequence of commands that the device runs in order, like a CUDA stream. twq_queue_create makes one. */
typedef struct twq_queue twq_queue;

/* One point in a queue, which the host or another queue can wait for. twq_event_record makes one. It
 * completes once and cannot be recorded again, so nothing can wait for a signal that will never come. */
typedef struct twq_event twq_event;

/* Commands that are recorded once and replayed many times, overlapping where they can. twq_graph_create makes
 * one. */
typedef struct twq_graph twq_graph;

/* The outcome of a call. */
typedef int32_t twq_status;
enum {
    /* The call succeeded. */
    TWQ_OK = 0,
    /* The work that was waited for has not finished yet. Nothing is wrong. */
    TWQ_NOT_READY = 1,
    /* An argument breaks a rule of the API. */
    TWQ_ERROR_INVALID = 2,
    /* The device, or this build of twinq, lacks a feature that the call needs. */
    TWQ_ERROR_UNSUPPORTED = 3,
    /* A size or a count is past a limit of the device or of twinq. */
    TWQ_ERROR_LIMIT = 4,
    /* No device matches the selector and the requirements. */
    TWQ_ERROR_NO_DEVICE = 5,
    /* A kernel's code is wrong. twq_last_error gives the compiler's message. */
    TWQ_ERROR_COMPILE = 6,
    /* An allocation on the host failed. All objects stay usable. A command of several steps, such as a long
     * twq_write, may already have enqueued its first ones. */
    TWQ_ERROR_OUT_OF_HOST_MEMORY = 7,
    /* An allocation of device memory or mapped memory failed. The effects are those of
     * TWQ_ERROR_OUT_OF_HOST_MEMORY. */
    TWQ_ERROR_OUT_OF_DEVICE_MEMORY = 8,
    /* The device is gone for good, for example after an illegal address or the driver's watchdog. Waits
     * return, and every later call that needs the device gives this status, with a message that names the
     * last four kernels or graphs that were launched. Objects can still be destroyed. A process that has lost
     * a CUDA device cannot use CUDA again. */
    TWQ_ERROR_DEVICE_LOST = 9,
    /* A file cannot be read or written. */
    TWQ_ERROR_FILE = 10,
    /* The driver failed in a way that no other status describes. */
    TWQ_ERROR_DRIVER = 11,
    /* This process was forked after its parent had opened a backend, and GPU drivers do not survive a fork.
     * In such a child, destroying an object does nothing. */
    TWQ_ERROR_FORKED = 12,
};

/* The type of one element of a matrix, a binding or a param. */
typedef uint32_t twq_type;
enum {
    TWQ_TYPE_NONE = 0,  /* No type is set, or none is known. */
    TWQ_TYPE_U8 = 1,    /* An unsigned 8-bit integer. */
    TWQ_TYPE_I8 = 2,    /* A signed 8-bit integer. */
    TWQ_TYPE_U16 = 3,   /* An unsigned 16-bit integer. */
    TWQ_TYPE_I16 = 4,   /* A signed 16-bit integer. */
    TWQ_TYPE_U32 = 5,   /* An unsigned 32-bit integer. */
    TWQ_TYPE_I32 = 6,   /* A signed 32-bit integer. */
    TWQ_TYPE_U64 = 7,   /* An unsigned 64-bit integer. */
    TWQ_TYPE_I64 = 8,   /* A signed 64-bit integer. */
    TWQ_TYPE_F16 = 9,   /* An IEEE 754 half-precision float. */
    TWQ_TYPE_BF16 = 10, /* A bfloat16, which is the upper half of a single-precision float. */
    TWQ_TYPE_F32 = 11,  /* An IEEE 754 single-precision float. */
    TWQ_TYPE_F64 = 12,  /* An IEEE 754 double-precision float. */
    /* A signed 4-bit integer, which only a GEMM's quantized weights can be. A byte holds two, the first in
     * its low bits. Since 0.2. */
    TWQ_TYPE_I4 = 13,
};

/* How a kernel uses a range of memory. Graphs derive their dependencies from this. */
typedef uint32_t twq_access;
enum {
    TWQ_ACCESS_READ = 1,       /* The kernel only reads the range. */
    TWQ_ACCESS_WRITE = 2,      /* The kernel only writes the range. */
    TWQ_ACCESS_READ_WRITE = 3, /* The kernel may do both. */
};

/* Where the value of a twq_figure comes from. */
typedef uint32_t twq_origin;
enum {
    TWQ_ORIGIN_UNAVAILABLE = 0, /* The number is not known, and the value means nothing. */
    TWQ_ORIGIN_DRIVER = 1,      /* The driver reported it. */
    TWQ_ORIGIN_COMPUTED = 2,    /* twinq derived it from other figures, or from the GPU's architecture. */
    TWQ_ORIGIN_MEASURED = 3,    /* It was measured by running work on the device. */
    TWQ_ORIGIN_REFLECTION = 4,  /* The shader declares it. The driver may use more or less. */
};

/* A number that not every device can report. Check `origin` before using `value`. */
typedef struct twq_figure {
    uint64_t value;    /* The number, in the unit of the field that holds the figure. */
    twq_origin origin; /* Where the number comes from, or that there is none. */
    uint32_t reserved; /* Always 0. */
} twq_figure;

/* A size in three dimensions: a grid counted in workgroups, or a workgroup counted in invocations. */
typedef struct twq_size3 {
    uint32_t x, y, z; /* The extent in each dimension. A dimension that is not used has the extent 1. */
} twq_size3;

/* Makes a twq_size3, most often the grid for twq_launch. */
static inline twq_size3 twq_groups(uint32_t x, uint32_t y, uint32_t z) {
    twq_size3 size = {x, y, z};
    return size;
}

/* Returns the version of the library that is loaded, such as "0.1.0". The string is static.
 *
 * Threads: safe. */
TWQ_API const char *twq_version(void);

/* Returns the reason why the calling thread's last call failed. The message names the object, the value and
 * the limit:
 *
 *     launch "scale": binding 2 has offset 4, but vulkan:0 needs a multiple of 16
 *
 * The string is never NULL, and is valid until the thread's next twinq call. After a call that succeeded, its
 * contents mean nothing.
 *
 * Threads: safe. Each thread has a message of its own. */
TWQ_API const char *twq_last_error(void);

/* Returns a status as its constant is spelled, such as `"TWQ_ERROR_LIMIT"`, or "unknown status" for any other
 * number. The string is static.
 *
 * Threads: safe. */
TWQ_API const char *twq_status_name(twq_status status);

/* Returns a type's short name, such as "f16", as a static string. It returns NULL for TWQ_TYPE_NONE and for a
 * number that is not a type.
 *
 * Threads: safe. */
TWQ_API const char *twq_type_name(twq_type type);

/* Returns the size of one element in bytes. It returns 0 for TWQ_TYPE_NONE, for TWQ_TYPE_I4, which is less
 * than a byte, and for a number that is not a type.
 *
 * Threads: safe. */
TWQ_API size_t twq_type_size(twq_type type);

#endif
