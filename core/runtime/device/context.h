/* A context holds what a program's devices have in common: the opened drivers, the settings of the disk
 * cache, and the traces that are being recorded. */
#ifndef TWINQ_RUNTIME_DEVICE_CONTEXT_H
#define TWINQ_RUNTIME_DEVICE_CONTEXT_H

#include "backend.h"
#include "runtime/object.h"

/* One backend's driver and the devices that it found. A driver is opened when it is first needed. After
 * that only the last two fields change, under the context's lock. */
typedef struct driver {
    backend_driver *backend_object;
    driver_report report;
    adapter *ranked;      /* a copy of the report's adapters, best first and with ids; NULL until opened */
    size_t visible_count; /* the first so many of `ranked` are not hidden */
    /* For each of `ranked`, why the last attempt to open it failed, or NULL. */
    const char **open_errors;
    const char *diagnosis; /* the report's, with a line for each of those errors */
} driver;

struct twq_context {
    object counted;
    /* The program's desc with the defaults filled in. cache_directory is NULL only if there is no cache. */
    twq_context_desc desc;
    /* How many more bytes may be written to the cache before its folder must be checked against its bound. */
    _Atomic int64_t cache_room;
    /* Whether either trace below is set. Every command reads this, without taking the lock. */
    atomic_bool tracing;

    mutex lock; /* guards the fields below */
    arena memory;
    driver drivers[BACKEND_COUNT];   /* backend N is at index N - 1 */
    struct trace *trace;             /* the one that twq_trace_begin started, or NULL */
    struct trace *environment_trace; /* the one that TWINQ_TRACE asks for, or NULL */
};

/* Gives a backend's driver, and opens it first if necessary. */
twq_status context_open_driver(twq_context *context, twq_backend which, const driver **opened);

/* Calls a backend's device_create, with the precautions that starting a driver needs. The backend's driver
 * must be open already, unless the request wraps a device of the program's. */
twq_status context_open_device(twq_context *context, twq_backend which, const device_request *request,
                               backend_device **device, device_report *report);

/* Records how an attempt to open one of a driver's ranked adapters ended, for the backend's diagnosis.
 * `error` is NULL for success. */
twq_status context_set_open_error(twq_context *context, const adapter *entry, const char *error);

/* Why the last attempt to open the adapter failed, or NULL. The string lives as long as the context. */
const char *context_get_open_error(twq_context *context, const adapter *entry);

/* Fails in a process that was forked after its parent opened a driver. */
twq_status check_not_forked(void);

/* Fails if no driver may be called: in such a forked child, or because the process is exiting and the
 * drivers have shut down. */
twq_status check_drivers_usable(void);

#endif
