#include "backends/cuda/api.h"

#include <cuda_runtime_api.h>
#include <string.h>

#include "base/numbers.h"
#include "base/os/gpu_software.h"

#define NO_GPU                                                                                        \
    "the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a container " \
    "the GPU (docker run --gpus all)"

cuda_api cu;

typedef struct wanted_function {
    const char *name;
    void *slot;
} wanted_function;

#define CUDA_ENTRY(name) {#name, &cu.name},
#define CUDA_VERSIONED_ENTRY(name, version) {#name, &cu.name},

/* Asks for a function in the form that it has in this version of CUDA. If the driver answers but has no such
 * function, this succeeds and *address is NULL. */
static cudaError_t ask_for_function(const char *name, int version, void **address) {
    enum cudaDriverEntryPointQueryResult found = cudaDriverEntryPointSymbolNotFound;
#if CUDA_VERSION >= 12050
    return cudaGetDriverEntryPointByVersion(name, address, version, cudaEnableLegacyStream, &found);
#else
    /* This runtime asks only for its own version, so it is used to find the driver's call that takes any. */
    __typeof__(cuGetProcAddress) *get_address = NULL;
    cudaError_t error =
        cudaGetDriverEntryPoint("cuGetProcAddress", (void **)&get_address, cudaEnableLegacyStream, &found);
    if (error == cudaSuccess && get_address) {
        CUdriverProcAddressQueryResult ignored = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
        get_address(name, address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &ignored);
    }
    return error;
#endif
}

/* If a function cannot be found, this sets the error message and returns false. */
static bool find_required_functions(int version) {
    static const wanted_function functions[] = {CUDA_REQUIRED_FUNCTIONS(CUDA_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = NULL;
        cudaError_t error = ask_for_function(functions[i].name, version, &address);
        if (error == cudaErrorNoDevice) {
            error_set(NO_GPU);
            return false;
        }
        if (error != cudaSuccess) {
            error_set("the NVIDIA driver does not start: %s", cudaGetErrorString(error));
            return false;
        }
        if (!address) {
            error_set("the NVIDIA driver lacks %s: update it", functions[i].name);
            return false;
        }
        memcpy(functions[i].slot, &address, sizeof address);
    }
    return true;
}

#if CUDA_VERSION >= CUDA_STEERING_VERSION
/* Finds functions that are of use only together, in the form that they have in `version`. If the driver is
 * older or lacks one, all of them stay NULL. */
static void find_optional_functions(const wanted_function *functions, size_t count, int version,
                                    int driver_version) {
    bool has_all = driver_version >= version;
    for (size_t i = 0; i < count && has_all; i++) {
        void *address = NULL;
        has_all = ask_for_function(functions[i].name, version, &address) == cudaSuccess && address;
        memcpy(functions[i].slot, &address, sizeof address);
    }
    for (size_t i = 0; i < count && !has_all; i++) {
        memcpy(functions[i].slot, &(void *){NULL}, sizeof(void *));
    }
}
#endif

/* Fills in `cu`. If that fails, this sets the error message and returns false. */
static bool find_functions(int driver_version) {
    int version = (int)min_u64(CUDA_VERSION, driver_version);
    if (!find_required_functions(version)) {
        return false;
    }
#if CUDA_VERSION >= CUDA_STEERING_VERSION
    static const wanted_function steering[] = {CUDA_STEERING_FUNCTIONS(CUDA_VERSIONED_ENTRY)};
    find_optional_functions(steering, COUNT_OF(steering), CUDA_STEERING_VERSION, driver_version);
#endif
#if CUDA_VERSION >= CUDA_PARTITIONS_VERSION
    static const wanted_function partitions[] = {CUDA_PARTITION_FUNCTIONS(CUDA_ENTRY)};
    find_optional_functions(partitions, COUNT_OF(partitions), (int)max_u64(CUDA_PARTITIONS_VERSION, version),
                            driver_version);
#endif
    return true;
}

/* A driver runs the cubins of every toolkit of its own major version, even of a newer one. */
bool cuda_api_load(int *driver_version) {
    static mutex lock = MUTEX_INITIALIZER;
    static bool loaded;
    if (cudaDriverGetVersion(driver_version) != cudaSuccess || *driver_version == 0) {
        error_set("no NVIDIA driver (" CUDA_DRIVER_LIBRARY
                  ") is installed: install it, or give a container the GPU (docker run --gpus all)");
        return false;
    }
    if (cuda_version_major(*driver_version) < cuda_version_major(CUDA_VERSION)) {
        error_set("the NVIDIA driver supports CUDA %d.%d, which is older than the toolkit that twinq was "
                  "built with (%d.%d): update the driver%s",
                  cuda_version_major(*driver_version), cuda_version_minor(*driver_version),
                  cuda_version_major(CUDA_VERSION), cuda_version_minor(CUDA_VERSION),
                  *driver_version >= CUDA_OLDEST_VERSION ? ", or build twinq with a toolkit of its version"
                                                         : "");
        return false;
    }
    mutex_lock(&lock);
    if (!loaded) {
        loaded = find_functions(*driver_version);
    }
    bool usable = loaded;
    mutex_unlock(&lock);
    if (!usable) {
        return false;
    }
    CUresult result = cu.cuInit(0);
    if (result == CUDA_ERROR_NO_DEVICE) {
        error_set(NO_GPU);
        return false;
    }
    return cuda_status(result, "cuInit") == TWQ_OK;
}

static twq_status status_of(CUresult result) {
    switch (result) {
    case CUDA_ERROR_NOT_READY:
        return TWQ_NOT_READY;
    case CUDA_ERROR_OUT_OF_MEMORY:
        return TWQ_ERROR_OUT_OF_DEVICE_MEMORY;
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
        return TWQ_ERROR_UNSUPPORTED;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
        return TWQ_ERROR_COMPILE;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
        return TWQ_ERROR_LIMIT;
    /* After any of these errors, the context refuses all further work. */
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
#if CUDA_VERSION >= 12080
    case CUDA_ERROR_CONTAINED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK:
#endif
        return TWQ_ERROR_DEVICE_LOST;
    default:
        return TWQ_ERROR_DRIVER;
    }
}

twq_status cuda_status(CUresult result, const char *function) {
    if (result == CUDA_SUCCESS) {
        return TWQ_OK;
    }
    if (result != CUDA_ERROR_NOT_READY) {
        const char *name = NULL;
        const char *meaning = NULL;
        cu.cuGetErrorName(result, &name);
        cu.cuGetErrorString(result, &meaning);
        error_set("%s: %s (%s)", function, meaning ? meaning : "unknown error", name ? name : "no name");
    }
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
        error_append(
            "; the PTX comes from a newer toolkit than the driver supports, so update the driver, or "
            "compile a cubin for this GPU");
    }
    return status_of(result);
}
