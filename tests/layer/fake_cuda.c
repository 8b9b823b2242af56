#include "layer/fake_cuda.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/os/gpu_software.h"
#include "idle_backend/idle_backend.h"

static backend fake;
static adapter gpus[4];
static size_t gpu_count;
twq_status fake_cuda_open_status;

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
    if (fake_cuda_open_status != TWQ_OK) {
        return FAIL(fake_cuda_open_status, FAKE_CUDA_REFUSAL);
    }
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

static void destroy_buffer(backend_buffer *buffer) {
    (void)buffer;
}

static twq_status import_timeline(backend_device *device, os_handle handle, backend_timeline **timeline) {
    os_handle_close(handle);
    *timeline = (void *)device;
    return TWQ_OK;
}

static twq_status enqueue_timeline(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                   bool signal) {
    (void)queue;
    (void)timeline;
    (void)value;
    (void)signal;
    return TWQ_OK;
}

static void destroy_timeline(backend_timeline *timeline) {
    (void)timeline;
}

/* This runs before main, so the table is complete before any thread can ask for it. */
__attribute__((constructor)) static void fill_table(void) {
    fake = idle_backend();
    fake.name = "cuda";
    fake.api_name = "CUDA";
    fake.capabilities.wins_ranking_ties = true;
    fake.driver_open = open_driver;
    fake.device_create = create_device;
    fake.buffer_create = create_buffer;
    fake.buffer_destroy = destroy_buffer;
    fake.timeline_import = import_timeline;
    fake.timeline_destroy = destroy_timeline;
    fake.timeline_enqueue = enqueue_timeline;
}

/* The linker sends the library's calls of a function F to __wrap_F, and __real_F is the
 * original (see CMakeLists.txt). */
const backend *__real_backend_get(twq_backend which);

const backend *__wrap_backend_get(twq_backend which) {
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
