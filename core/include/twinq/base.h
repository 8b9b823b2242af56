/* Handles, statuses and the value types that every other header uses.
 *
 * Rules that hold for the whole API:
 * - A call that can fail returns a twq_status, 0 on success. A refused call has no effect, except that a
 *   create call sets its result to NULL. The library never prints and never aborts.
 * - Everything passed by pointer is copied before the call returns.
 * - Option ("desc") and info structs begin with struct_size and grow only at the end. A NULL desc means all
 *   defaults. Structs without struct_size are frozen.
 * - Any object may be destroyed at any time and in any order; whatever still needs it keeps it alive.
 *   Destroying NULL does nothing.
 * - A queue or an unsealed graph takes one thread at a time. All else may be shared between threads.
 * - Every call exists since version 0.1 unless its comment names a later one. */
#ifndef TWINQ_BASE_H
#define TWINQ_BASE_H

#include <stddef.h>
#include <stdint.h>

#define TWQ_VERSION_MAJOR 0
#define TWQ_VERSION_MINOR 1
#define TWQ_VERSION_PATCH 0

/* TWQ_DESC(type, .field = value, ...) is a pointer to a struct with struct_size set and other fields zero.
 * In C++20 it lives until the end of the statement, and fields go in their declared order. */
#ifdef __cplusplus
template <typename T> inline const T *twq_address_of(const T &temporary) {
    return &temporary;
}
#define TWQ_DESC(type, ...) twq_address_of(type{.struct_size = sizeof(type), __VA_ARGS__})
#define TWQ_LINKAGE extern "C"
#else
#define TWQ_DESC(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})
#define TWQ_LINKAGE extern
#endif

#ifdef __GNUC__
#define TWQ_API TWQ_LINKAGE __attribute__((visibility("default")))
#else
#define TWQ_API TWQ_LINKAGE
#endif

typedef struct twq_context twq_context;
typedef struct twq_device twq_device;
typedef struct twq_buffer twq_buffer;
typedef struct twq_kernel twq_kernel;
typedef struct twq_queue twq_queue;
typedef struct twq_event twq_event;
typedef struct twq_graph twq_graph;

typedef int32_t twq_status;
enum {
    TWQ_OK = 0,
    TWQ_NOT_READY = 1,                  /* a wait timed out; nothing is wrong */
    TWQ_ERROR_INVALID = 2,              /* an argument breaks a rule of the API */
    TWQ_ERROR_UNSUPPORTED = 3,          /* the device or this build lacks a feature */
    TWQ_ERROR_LIMIT = 4,                /* a size or count is past a limit of the device or of twinq */
    TWQ_ERROR_NO_DEVICE = 5,            /* no device matches the selector and the requirements */
    TWQ_ERROR_COMPILE = 6,              /* a kernel's code is wrong; the message is the compiler's */
    TWQ_ERROR_OUT_OF_HOST_MEMORY = 7,   /* the object involved stays usable */
    TWQ_ERROR_OUT_OF_DEVICE_MEMORY = 8, /* the object involved stays usable */
    TWQ_ERROR_DEVICE_LOST = 9,          /* sticky: waits return, and only destroying still works */
    TWQ_ERROR_FILE = 10,                /* a file cannot be read or written */
    TWQ_ERROR_DRIVER = 11,              /* the driver failed in some other way */
    TWQ_ERROR_FORKED = 12,              /* the GPU was opened before this process forked */
};

/* Element types. */
typedef uint32_t twq_type;
enum {
    TWQ_TYPE_NONE = 0,
    TWQ_TYPE_U8 = 1,
    TWQ_TYPE_I8 = 2,
    TWQ_TYPE_U16 = 3,
    TWQ_TYPE_I16 = 4,
    TWQ_TYPE_U32 = 5,
    TWQ_TYPE_I32 = 6,
    TWQ_TYPE_U64 = 7,
    TWQ_TYPE_I64 = 8,
    TWQ_TYPE_F16 = 9,
    TWQ_TYPE_BF16 = 10,
    TWQ_TYPE_F32 = 11,
    TWQ_TYPE_F64 = 12,
};

/* How a kernel uses a range. Where a field of this type is an option, 0 means read and write. */
typedef uint32_t twq_access;
enum { TWQ_ACCESS_READ = 1, TWQ_ACCESS_WRITE = 2, TWQ_ACCESS_READ_WRITE = 3 };

/* Where a reported number comes from. */
typedef uint32_t twq_origin;
enum {
    TWQ_ORIGIN_UNAVAILABLE = 0, /* the value means nothing */
    TWQ_ORIGIN_DRIVER = 1,
    TWQ_ORIGIN_COMPUTED = 2,
    TWQ_ORIGIN_MEASURED = 3,
    TWQ_ORIGIN_REFLECTION = 4, /* declared by the shader; the driver may use more or less */
};

/* A number that a device may be unable to report. */
typedef struct twq_figure {
    uint64_t value;
    twq_origin origin;
    uint32_t reserved;
} twq_figure;

/* A grid in workgroups, or a workgroup in invocations. */
typedef struct twq_size3 {
    uint32_t x, y, z;
} twq_size3;

static inline twq_size3 twq_groups(uint32_t x, uint32_t y, uint32_t z) {
    twq_size3 size = {x, y, z};
    return size;
}

/* The version of the loaded library, such as "0.1.0". */
TWQ_API const char *twq_version(void);

/* Why this thread's last call failed, if it did. Valid until the thread's next twinq call. */
TWQ_API const char *twq_last_error(void);

/* A status as its constant is spelled, such as "TWQ_ERROR_LIMIT". Never NULL. */
TWQ_API const char *twq_status_name(twq_status status);

/* A type's short name, such as "f16"; NULL for anything that is not a type. */
TWQ_API const char *twq_type_name(twq_type type);

/* A type's size in bytes; 0 for anything that is not a type. */
TWQ_API size_t twq_type_size(twq_type type);

#endif
