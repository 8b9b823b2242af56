#include "layer/fake_cuda.h"

#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "base/numbers.h"
#include "base/os/gpu_software.h"

static adapter gpus[4];
static size_t gpu_count;

/* Every backend object, and the handle of the fake library, points to this. */
static max_align_t dummy;

void fake_cuda_add(const char *name, const char *uuid) {
    gpus[gpu_count] = (adapter){
        .info = {.name = name,
                 .driver = "",
                 .uuid = uuid,
                 .type = TWQ_DEVICE_DISCRETE,
                 .features = TWQ_FEATURE_SHADERS | TWQ_FEATURE_SHARING,
                 .device_local_bytes = GIB,
                 .max_buffer_bytes = GIB},
        .compiler = "",
        .ordinal = (int)gpu_count,
    };
    gpu_count++;
}

static twq_status open_driver(const twq_context_desc *desc, backend_driver **driver, driver_report *report) {
    (void)desc;
    *driver = (void *)&dummy;
    *report = (driver_report){.version = "", .diagnosis = "", .adapters = gpus, .adapter_count = gpu_count};
    return TWQ_OK;
}

static twq_status create_device(backend_driver *driver, const device_request *request,
                                backend_device **device, device_report *report) {
    *device = (void *)driver;
    *report = (device_report){.opened = gpus[request->ordinal]};
    return TWQ_OK;
}

static twq_status create_buffer(backend_device *device, const buffer_request *request,
                                backend_buffer **buffer, buffer_report *report) {
    os_handle_close(request->imported);
    *buffer = (void *)device;
    *report = (buffer_report){0};
    return TWQ_OK;
}

static twq_status create_queue(backend_device *device, const queue_request *request, backend_queue **queue,
                               queue_report *report) {
    (void)request;
    *queue = (void *)device;
    *report = (queue_report){0};
    return TWQ_OK;
}

static twq_status flush_queue(backend_queue *queue) {
    (void)queue;
    return TWQ_OK;
}

static twq_status record_event(backend_queue *queue, bool timed, backend_event **event) {
    (void)timed;
    *event = (void *)queue;
    return TWQ_OK;
}

static twq_status wait_for_event(backend_event *event, uint64_t timeout_ns) {
    (void)event;
    (void)timeout_ns;
    return TWQ_OK;
}

static twq_status import_timeline(backend_device *device, os_handle handle, backend_timeline **timeline) {
    os_handle_close(handle);
    *timeline = (void *)device;
    return TWQ_OK;
}

static twq_status enqueue_timeline(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                   bool signal) {
    (void)timeline;
    (void)value;
    (void)signal;
    return flush_queue(queue);
}

/* Defines a destructor that does nothing. */
#define DEFINE_DESTROY(kind)                                \
    static void destroy_##kind(backend_##kind *destroyed) { \
        (void)destroyed;                                    \
    }

DEFINE_DESTROY(driver)
DEFINE_DESTROY(device)
DEFINE_DESTROY(buffer)
DEFINE_DESTROY(queue)
DEFINE_DESTROY(event)
DEFINE_DESTROY(timeline)

/* The linker sends the library's calls of a function F to __wrap_F, and __real_F is the
 * original (see CMakeLists.txt). */
const backend *__real_backend_get(twq_backend which);

const backend *__wrap_backend_get(twq_backend which) {
    static const backend fake = {
        .name = "cuda",
        .api_name = "CUDA",
        .capabilities.wins_ranking_ties = true,
        .driver_open = open_driver,
        .driver_close = destroy_driver,
        .device_create = create_device,
        .device_destroy = destroy_device,
        .buffer_create = create_buffer,
        .buffer_destroy = destroy_buffer,
        .queue_create = create_queue,
        .queue_destroy = destroy_queue,
        .queue_flush = flush_queue,
        .event_record = record_event,
        .event_destroy = destroy_event,
        .event_wait = wait_for_event,
        .timeline_import = import_timeline,
        .timeline_destroy = destroy_timeline,
        .timeline_enqueue = enqueue_timeline,
    };
    return which == TWQ_BACKEND_CUDA ? &fake : __real_backend_get(which);
}

unsigned fake_cuda_driver_loads;

/* These three stand in for functions of CUDA's driver library, which return 0 on success. */
static int driver_initialize(unsigned flags) {
    (void)flags;
    return gpu_count == 0;
}

static int driver_get_device(int *device, int ordinal) {
    *device = ordinal;
    return (size_t)ordinal >= gpu_count;
}

static int driver_get_uuid(uint8_t *uuid, int device) {
    for (const char *digits = gpus[device].info.uuid; *digits; digits += 2) {
        digits += *digits == '-';
        *uuid++ = (uint8_t)strtoul((char[]){digits[0], digits[1], '\0'}, NULL, 16);
    }
    return 0;
}

void *__real_library_open(const char *name);
bool __real_library_function(void *library, const char *name, void *function);

void *__wrap_library_open(const char *name) {
    bool is_driver = strcmp(name, CUDA_DRIVER_LIBRARY) == 0;
    fake_cuda_driver_loads += is_driver;
    return is_driver ? &dummy : __real_library_open(name);
}

bool __wrap_library_function(void *library, const char *name, void *function) {
    static const struct {
        const char *name;
        void (*address)(void);
    } functions[] = {
        {"cuInit", (void (*)(void))driver_initialize},
        {"cuDeviceGet", (void (*)(void))driver_get_device},
        {"cuDeviceGetUuid_v2", (void (*)(void))driver_get_uuid},
    };
    if (library != &dummy) {
        return __real_library_function(library, name, function);
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) == 0) {
            memcpy(function, &functions[i].address, sizeof functions[i].address);
            return true;
        }
    }
    return false;
}
