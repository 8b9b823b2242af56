/* Finding the CUDA devices, and describing each in twinq's terms. */
#include "backends/cuda/compiler.h"
#include "backends/cuda/objects.h"
#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"
#include "base/os/host_mapping.h"
#include "base/uuid.h"
#include "shader/cuda_image.h"

enum {
    NVIDIA_VENDOR_ID = 0x10de,
    OLDEST_ARCHITECTURE = 75,
    MAX_MATRIX_SHAPES = 32,
    DEFAULT_CONNECTIONS = 8, /* the driver's default for CUDA_DEVICE_MAX_CONNECTIONS */
};

#define REBUILD "build twinq for it, with tools/run or TWINQ_CUDA_ARCHITECTURES and a toolkit that knows it"

/* Reads an attribute of the device in the local variable `handle`. */
#define ATTRIBUTE(name) cuda_attribute(handle, CU_DEVICE_ATTRIBUTE_##name)

uint32_t cuda_attribute(CUdevice handle, CUdevice_attribute attribute) {
    int value = 0;
    return cu.cuDeviceGetAttribute(&value, attribute, handle) == CUDA_SUCCESS ? (uint32_t)value : 0;
}

/* A figure from the driver. The value 0 means that the driver does not have it. */
static twq_figure driver_figure(uint64_t value) {
    return value > 0 ? figure(value, TWQ_ORIGIN_DRIVER) : (twq_figure){0};
}

static twq_features find_features(CUdevice handle, uint32_t architecture, bool has_compiler) {
    return TWQ_FEATURE_CUDA_KERNELS | TWQ_FEATURE_TIMING | TWQ_FEATURE_ADDRESSES |
           translate_features(architecture) |
           (has_compiler ? TWQ_FEATURE_SHADERS | TWQ_FEATURE_CUDA_SOURCE : 0) |
           (cuda_has_partitions(handle) ? TWQ_FEATURE_PARTITIONS : 0) |
           (ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) ? TWQ_FEATURE_QUEUE_PRIORITY : 0) |
           (ATTRIBUTE(HOST_REGISTER_SUPPORTED) ? TWQ_FEATURE_HOST_MEMORY : 0) |
           (ATTRIBUTE(TIMELINE_SEMAPHORE_INTEROP_SUPPORTED) ? TWQ_FEATURE_SHARING : 0);
}

/* Describes a device, except for its strings and lists. */
static twq_device_info read_limits(CUdevice handle, uint64_t memory_bytes, bool has_compiler) {
    uint32_t architecture = 10 * ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) + ATTRIBUTE(COMPUTE_CAPABILITY_MINOR);
    uint32_t warp = ATTRIBUTE(WARP_SIZE);
    return (twq_device_info){
        .type = ATTRIBUTE(INTEGRATED) ? TWQ_DEVICE_INTEGRATED : TWQ_DEVICE_DISCRETE,
        .vendor_id = NVIDIA_VENDOR_ID,
        .compute_capability = architecture,
        .features = find_features(handle, architecture, has_compiler),
        .device_local_bytes = memory_bytes,
        .max_buffer_bytes = memory_bytes,
        .max_binding_bytes = memory_bytes,
        .max_uniform_bytes = memory_bytes,
        .binding_alignment = TRANSLATED_BINDING_ALIGNMENT,
        .uniform_alignment = TRANSLATED_BINDING_ALIGNMENT,
        .host_memory_alignment = ATTRIBUTE(HOST_REGISTER_SUPPORTED) ? host_page_bytes() : 0,
        /* A translated shader's bindings and params share the kernel's argument space, half each. */
        .max_bindings = CUDA_MAX_PARAMS_BYTES / 2 / sizeof(translated_binding),
        .max_params_bytes = CUDA_MAX_PARAMS_BYTES / 2,
        .max_shared_bytes = ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        .max_groups = {ATTRIBUTE(MAX_GRID_DIM_X), ATTRIBUTE(MAX_GRID_DIM_Y), ATTRIBUTE(MAX_GRID_DIM_Z)},
        .max_workgroup_size = {ATTRIBUTE(MAX_BLOCK_DIM_X), ATTRIBUTE(MAX_BLOCK_DIM_Y),
                               ATTRIBUTE(MAX_BLOCK_DIM_Z)},
        .max_invocations = ATTRIBUTE(MAX_THREADS_PER_BLOCK),
        .subgroup_size = warp,
        .min_subgroup_size = warp,
        .max_subgroup_size = warp,
        .sm_count = driver_figure(ATTRIBUTE(MULTIPROCESSOR_COUNT)),
        .sm_threads = driver_figure(ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR)),
        .sm_groups = driver_figure(ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR)),
        .sm_registers = driver_figure(ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR)),
        .sm_shared_bytes = driver_figure(ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)),
        .l2_bytes = driver_figure(ATTRIBUTE(L2_CACHE_SIZE)),
        .clock_hz = driver_figure(UINT64_C(1000) * ATTRIBUTE(CLOCK_RATE)),
        .memory_clock_hz = driver_figure(UINT64_C(1000) * ATTRIBUTE(MEMORY_CLOCK_RATE)),
        .memory_bus_bits = driver_figure(ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH)),
    };
}

/* The number of hardware queues that the driver spreads its streams over. It has no query for that, so this
 * reads the environment variable that sets it. */
static uint32_t connection_count(void) {
    const char *set = environment_get("CUDA_DEVICE_MAX_CONNECTIONS");
    long count = set ? strtol(set, NULL, 10) : 0;
    return count > 0 ? (uint32_t)count : DEFAULT_CONNECTIONS;
}

/* Adds the heaps, the queue families and the matrix shapes. Returns false if host memory ran out. */
static bool add_lists(arena *memory, twq_device_info *info) {
    twq_heap heap = {
        .bytes = info->device_local_bytes,
        .device_local = 1,
        .host_visible = info->type == TWQ_DEVICE_INTEGRATED,
    };
    twq_queue_family family = {.queue_count = connection_count(), .compute = 1, .timestamp_bits = 64};
    twq_matrix_shape shapes[MAX_MATRIX_SHAPES];
    info->heap_count = 1;
    info->queue_family_count = 1;
    info->matrix_shape_count = translate_matrix_shapes(info->compute_capability, shapes, COUNT_OF(shapes));
    info->heaps = arena_copy(memory, &heap, sizeof heap);
    info->queue_families = arena_copy(memory, &family, sizeof family);
    info->matrix_shapes = arena_copy(memory, shapes, info->matrix_shape_count * sizeof *shapes);
    return info->heaps && info->queue_families && info->matrix_shapes;
}

static twq_status describe(arena *memory, const char *version, int compiler_version, adapter *described) {
    CUdevice handle = 0;
    size_t memory_bytes = 0;
    char name[256];
    CUuuid uuid;
    TRY(CUDA_NO_CONTEXT(cuDeviceGet, &handle, described->ordinal));
    TRY(CUDA_NO_CONTEXT(cuDeviceTotalMem, &memory_bytes, handle));
    TRY(CUDA_NO_CONTEXT(cuDeviceGetName, name, sizeof name, handle));
    TRY(CUDA_NO_CONTEXT(cuDeviceGetUuid, &uuid, handle));
    twq_device_info *info = &described->info;
    *info = read_limits(handle, memory_bytes, compiler_version > 0);
    if (info->compute_capability < OLDEST_ARCHITECTURE) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "%s is sm_%u, but the CUDA backend needs sm_%d or later: use it through Vulkan", name,
                    info->compute_capability, OLDEST_ARCHITECTURE);
    }
    if (cuda_built_image_for(info->compute_capability).architecture == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "%s is sm_%u, but this twinq has kernels only for newer GPUs: " REBUILD, name,
                    info->compute_capability);
    }
    described->sm = (sm_model){
        .partitions = 4,
        .register_granule = 256,
        .shared_granule = info->compute_capability < 80 ? 256 : 128,
        .shared_reserved = ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK),
    };
    info->name = arena_format(memory, "%s", name);
    info->driver = arena_format(memory, "NVIDIA, CUDA %s", version);
    info->uuid = uuid_format(memory, (const uint8_t *)uuid.bytes);
    described->compiler =
        arena_format(memory, "cuda %s nvrtc %d sm_%u", version, compiler_version, info->compute_capability);
    bool allocated =
        add_lists(memory, info) && info->name && info->driver && info->uuid && described->compiler;
    return allocated ? TWQ_OK : FAIL_HOST_MEMORY();
}

/* Appends the current error message to the report's diagnosis, as a line of its own. */
static twq_status diagnose(backend_driver *driver, driver_report *report) {
    const char *earlier = report->diagnosis;
    report->diagnosis =
        arena_format(&driver->memory, "%s%s%s", earlier, earlier[0] ? "\n" : "", twq_last_error());
    return report->diagnosis ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

/* Says what the driver or the toolkit is too old for. */
static twq_status diagnose_versions(backend_driver *driver, driver_report *report, int driver_version) {
    int version = (int)min_u64(driver_version, CUDA_VERSION);
    if (version >= CUDA_PARTITIONS_VERSION) {
        return TWQ_OK;
    }
    error_set("partitions need CUDA %d.%d, but %s %d.%d", cuda_version_major(CUDA_PARTITIONS_VERSION),
              cuda_version_minor(CUDA_PARTITIONS_VERSION),
              version == driver_version ? "the NVIDIA driver supports" : "twinq was built with",
              cuda_version_major(version), cuda_version_minor(version));
    if (version < CUDA_STEERING_VERSION) {
        error_append("; before CUDA %d.%d, indirect launches and repeats also wait on the host",
                     cuda_version_major(CUDA_STEERING_VERSION), cuda_version_minor(CUDA_STEERING_VERSION));
    }
    return diagnose(driver, report);
}

/* Says so if the GPU gets the built-in kernels only as PTX. */
static twq_status diagnose_kernels(backend_driver *driver, driver_report *report,
                                   const twq_device_info *info) {
    cuda_image image = cuda_built_image_for(info->compute_capability);
    if (!image.is_ptx) {
        return TWQ_OK;
    }
    error_set(
        "%s is sm_%u, for which this twinq has no cubins, so it runs the PTX for sm_%u, which is slow to "
        "load and may be slow to run: " REBUILD,
        info->name, info->compute_capability, image.architecture);
    return diagnose(driver, report);
}

static twq_status find_devices(backend_driver *driver, driver_report *report) {
    int version = 0;
    int count = 0;
    bool usable = cuda_api_load(&version) && CUDA_NO_CONTEXT(cuDeviceGetCount, &count) == TWQ_OK;
    if (!usable) {
        TRY(diagnose(driver, report));
    }
    report->version = "";
    if (version > 0) {
        report->version =
            arena_format(&driver->memory, "%d.%d", cuda_version_major(version), cuda_version_minor(version));
    }
    driver->adapters = ARENA_NEW(&driver->memory, adapter, count);
    if (!report->version || !driver->adapters) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    int compiler_version = 0;
    if (usable && cuda_compiler_load(&compiler_version) != TWQ_OK) {
        TRY(diagnose(driver, report));
    }
    if (usable) {
        TRY(diagnose_versions(driver, report, version));
    }
    for (int ordinal = 0; ordinal < count; ordinal++) {
        adapter *next = &driver->adapters[driver->adapter_count];
        next->ordinal = ordinal;
        twq_status status = describe(&driver->memory, report->version, compiler_version, next);
        if (status == TWQ_ERROR_OUT_OF_HOST_MEMORY) {
            return status;
        }
        if (status == TWQ_OK) {
            driver->adapter_count++;
            TRY(diagnose_kernels(driver, report, &next->info));
        } else {
            TRY(diagnose(driver, report));
        }
    }
    report->adapters = driver->adapters;
    report->adapter_count = driver->adapter_count;
    return TWQ_OK;
}

twq_status cuda_driver_open(const twq_context_desc *desc, backend_driver **driver, driver_report *report) {
    (void)desc;
    backend_driver *made = NEW(backend_driver);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *report = (driver_report){.diagnosis = ""};
    twq_status status = find_devices(made, report);
    if (status != TWQ_OK) {
        cuda_driver_close(made);
        return status;
    }
    *driver = made;
    return TWQ_OK;
}

void cuda_driver_close(backend_driver *driver) {
    arena_free(&driver->memory);
    free(driver);
}
