#include "runtime/device/context.h"

#include <string.h>

#include "base/numbers.h"
#include "base/options.h"
#include "base/os/file.h"
#include "base/os/isolate.h"
#include "runtime/device/exit.h"
#include "runtime/device/rank.h"
#include "runtime/trace/trace.h"

#define DEFAULT_CACHE_BYTES (256 * MIB)

twq_status check_not_forked(void) {
    if (process_is_forked_child()) {
        return FAIL(TWQ_ERROR_FORKED,
                    "this process was forked after twinq opened a GPU driver, and drivers do "
                    "not survive a fork: fork first, or exec");
    }
    return TWQ_OK;
}

twq_status check_drivers_usable(void) {
    TRY(check_not_forked());
    if (process_drivers_have_shut_down()) {
        return FAIL(TWQ_ERROR_DEVICE_LOST,
                    "the process is exiting, and the GPU drivers have shut down: an exit handler or a "
                    "global's destructor that was set up before the device was opened can only destroy "
                    "objects");
    }
    return TWQ_OK;
}

/* Runs a task that starts a driver or opens a device. Either may start threads, run a compiler and register
 * exit handlers, so the task is isolated, and the library watches for forks and for the exit from then on. */
static twq_status call_starting_driver(task_function *task, void *argument) {
    TRY(check_drivers_usable());
    process_watch_forks();
    twq_status status = isolate(task, argument);
    process_precede_drivers(exit_finish_queues);
    return status;
}

static void context_free(object *self) {
    twq_context *context = (twq_context *)self;
    trace_detach(context);
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        if (context->drivers[which - 1].backend_object) {
            backend_get(which)->driver_close(context->drivers[which - 1].backend_object);
        }
    }
    mutex_destroy(&context->lock);
    arena_free(&context->memory);
    free(context);
}

/* Replaces the desc's cache_directory by the context's own copy of the path that applies, or by NULL. */
static twq_status choose_cache_directory(twq_context *context) {
    const char **path = &context->desc.cache_directory;
    if (context->desc.flags & TWQ_CONTEXT_NO_CACHE) {
        *path = NULL;
        return TWQ_OK;
    }
    const char *given = *path && (*path)[0] ? *path : environment_get_nonempty("TWINQ_CACHE_DIR");
    if (!given) {
        return directory_for_cache(&context->memory, path);
    }
    *path = arena_copy(&context->memory, given, strlen(given));
    return *path ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

twq_status twq_context_create(const twq_context_desc *desc, twq_context **context) {
    REQUIRE(context);
    *context = NULL;
    twq_context_desc options;
    TRY(READ_DESC(twq_context_desc, desc, &options));
    TRY(options_check_flags("twq_context_desc", options.flags, TWQ_CONTEXT_NO_CACHE | TWQ_CONTEXT_VALIDATE));
    twq_context *made = NEW(twq_context);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    object_init(&made->counted, context_free);
    mutex_create(&made->lock);
    made->desc = options;
    made->desc.cache_bytes = options.cache_bytes ? options.cache_bytes : DEFAULT_CACHE_BYTES;
    twq_status status = choose_cache_directory(made);
    if (status == TWQ_OK) {
        status = trace_attach(made);
    }
    if (status != TWQ_OK) {
        context_free(&made->counted);
        return status;
    }
    *context = made;
    return TWQ_OK;
}

void twq_context_destroy(twq_context *context) {
    release(context);
}

/* Sorts a driver's adapters, and gives them ids of the form BACKEND:0. The hidden ones count
 * separately, from BACKEND:hidden0. */
static twq_status rank_and_name_adapters(twq_context *context, twq_backend which, driver *opened) {
    size_t count = opened->report.adapter_count;
    opened->ranked = arena_copy(&context->memory, opened->report.adapters, count * sizeof(adapter));
    opened->open_errors = ARENA_NEW(&context->memory, const char *, count);
    if (!opened->ranked || !opened->open_errors) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        opened->ranked[i].info.backend = which;
    }
    rank_within_backend(opened->ranked, count);
    const char *backend_name = backend_get(which)->name;
    for (size_t i = 0; i < count; i++) {
        adapter *entry = &opened->ranked[i];
        if (entry->hidden) {
            entry->info.id =
                arena_format(&context->memory, "%s:hidden%zu", backend_name, i - opened->visible_count);
        } else {
            entry->info.id = arena_format(&context->memory, "%s:%zu", backend_name, i);
            opened->visible_count++;
        }
        if (!entry->info.id) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return TWQ_OK;
}

/* The argument of the task open_driver. */
typedef struct driver_opening {
    twq_context *context;
    twq_backend which;
} driver_opening;

static twq_status open_driver(void *argument) {
    const driver_opening *opening = argument;
    twq_context *context = opening->context;
    const backend *table = backend_get(opening->which);
    driver opened = {0};
    TRY(table->driver_open(&context->desc, &opened.backend_object, &opened.report));
    opened.diagnosis = opened.report.diagnosis;
    twq_status status = rank_and_name_adapters(context, opening->which, &opened);
    if (status == TWQ_OK) {
        context->drivers[opening->which - 1] = opened;
    } else if (opened.backend_object) {
        table->driver_close(opened.backend_object);
    }
    return status;
}

twq_status context_open_driver(twq_context *context, twq_backend which, const driver **opened) {
    TRY(check_not_forked());
    *opened = &context->drivers[which - 1];
    mutex_lock(&context->lock);
    twq_status status = TWQ_OK;
    if (!(*opened)->ranked) {
        status = call_starting_driver(open_driver, &(driver_opening){context, which});
    }
    mutex_unlock(&context->lock);
    return status;
}

/* The argument of the task open_device. */
typedef struct device_opening {
    const backend *table;
    backend_driver *driver;
    const device_request *request;
    backend_device **device;
    device_report *report;
} device_opening;

static twq_status open_device(void *argument) {
    const device_opening *opening = argument;
    return opening->table->device_create(opening->driver, opening->request, opening->device, opening->report);
}

twq_status context_open_device(twq_context *context, twq_backend which, const device_request *request,
                               backend_device **device, device_report *report) {
    backend_driver *opened =
        request->wrapped || request->twin ? NULL : context->drivers[which - 1].backend_object;
    return call_starting_driver(open_device,
                                &(device_opening){backend_get(which), opened, request, device, report});
}

/* The program may still hold the old diagnosis, so that stays in the arena. */
static twq_status rewrite_diagnosis(twq_context *context, driver *opened) {
    const char *lines = opened->report.diagnosis;
    for (size_t i = 0; i < opened->report.adapter_count; i++) {
        if (opened->open_errors[i]) {
            lines = arena_format(&context->memory, "%s%sthere was an error %s", lines, lines[0] ? "\n" : "",
                                 opened->open_errors[i]);
        }
        if (!lines) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    opened->diagnosis = lines;
    return TWQ_OK;
}

/* Keeps the first line of the error. One that repeats takes no more memory. The caller holds the lock. */
static twq_status replace_open_error(twq_context *context, driver *opened, size_t index, const char *error) {
    const char *old = opened->open_errors[index];
    size_t length = error ? strcspn(error, "\n") : 0;
    if (old && error ? strlen(old) == length && strncmp(old, error, length) == 0 : old == error) {
        return TWQ_OK;
    }
    opened->open_errors[index] = error ? arena_copy(&context->memory, error, length) : NULL;
    return error && !opened->open_errors[index] ? TWQ_ERROR_OUT_OF_HOST_MEMORY
                                                : rewrite_diagnosis(context, opened);
}

twq_status context_set_open_error(twq_context *context, const adapter *entry, const char *error) {
    driver *opened = &context->drivers[entry->info.backend - 1];
    mutex_lock(&context->lock);
    twq_status status = replace_open_error(context, opened, (size_t)(entry - opened->ranked), error);
    mutex_unlock(&context->lock);
    return status;
}

const char *context_get_open_error(twq_context *context, const adapter *entry) {
    const driver *opened = &context->drivers[entry->info.backend - 1];
    mutex_lock(&context->lock);
    const char *error = opened->open_errors[entry - opened->ranked];
    mutex_unlock(&context->lock);
    return error;
}

twq_status twq_context_get_backend_info(twq_context *context, twq_backend which, twq_backend_info *info) {
    REQUIRE(context);
    if (which < 1 || which > BACKEND_COUNT) {
        return FAIL(TWQ_ERROR_INVALID, "backend %u is no TWQ_BACKEND_* value", which);
    }
    const driver *opened = NULL;
    TRY(context_open_driver(context, which, &opened));
    mutex_lock(&context->lock);
    twq_backend_info own = {.name = backend_get(which)->name,
                            .version = opened->report.version,
                            .diagnosis = opened->diagnosis,
                            .device_count = opened->visible_count};
    mutex_unlock(&context->lock);
    return WRITE_INFO(twq_backend_info, info, &own);
}
