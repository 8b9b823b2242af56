#ifndef TWINQ_RUNTIME_DEVICE_CONTEXT_H
#define TWINQ_RUNTIME_DEVICE_CONTEXT_H

#include "backend.h"
#include "runtime/object.h"

/* One backend, opened at first need. */
typedef struct driver {
    backend_driver *backend_object;
    driver_report report;
    adapter *ranked;      /* the report's adapters, best first, with their ids; NULL until opened */
    size_t visible_count; /* the hidden adapters come after these */
} driver;

struct twq_context {
    object counted;
    twq_context_desc desc;      /* cache_directory is NULL if there is no cache; cache_bytes is never 0 */
    _Atomic int64_t cache_room; /* what may be written before the cache's folder is listed again */
    mutex lock;                 /* guards what follows */
    arena memory;
    driver drivers[BACKEND_COUNT];
    struct trace *trace;             /* begun by a call */
    struct trace *environment_trace; /* asked for by TWINQ_TRACE */
    atomic_bool tracing;             /* either is set */
};

twq_status context_open_driver(twq_context *context, twq_backend which, const driver **opened);

/* The backend's device_create. Its driver must be open, unless the request wraps the program's own device. */
twq_status context_open_device(twq_context *context, twq_backend which, const device_request *request,
                               backend_device **device, device_report *report);

/* Fails in a child process of the one that opened a driver. */
twq_status check_not_forked(void);

/* Fails there too, and once the drivers have shut down at exit. */
twq_status check_drivers_usable(void);

#endif
