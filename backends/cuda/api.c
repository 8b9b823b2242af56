#include "backends/cuda/api.h"

#include <cuda_runtime_api.h>

#include "base/numbers.h"
#include "base/os/gpu_software.h"

cuda_api cu;

/* Fills in `cu`. If a function cannot be found, this sets the error message and returns false. */
static bool find_functions(void) {
    static const struct {
        const char *name;
        void *slot;
    } functions[] = {
#define CUDA_ENTRY(name) {#name, &cu.name},
        CUDA_FUNCTIONS(CUDA_ENTRY)
#undef CUDA_ENTRY
    };
    int driver_version = 0;
    cudaDriverGetVersion(&driver_version);
    unsigned version = (unsigned)min_u64(CUDA_VERSION, driver_version);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        enum cudaDriverEntryPointQueryResult found = cudaDriverEntryPointSymbolNotFound;
        cudaError_t error = cudaGetDriverEntryPointByVersion(functions[i].name, functions[i].slot, version,
                                                             cudaEnableLegacyStream, &found);
        if (error == cudaErrorNoDevice) {
            error_set("the NVIDIA driver sees no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, and give a "
                      "container the GPU (docker run --gpus all)");
            return false;
        }
        if (error != cudaSuccess) {
            error_set("the NVIDIA driver does not start: %s", cudaGetErrorString(error));
            return false;
        }
        if (found != cudaDriverEntryPointSuccess) {
            error_set("the NVIDIA driver lacks %s: update it", functions[i].name);
            return false;
        }
    }
    return true;
}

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
                  "built with (%d.%d): update the driver",
                  cuda_version_major(*driver_version), cuda_version_minor(*driver_version),
                  cuda_version_major(CUDA_VERSION), cuda_version_minor(CUDA_VERSION));
        return false;
    }
    mutex_lock(&lock);
    if (!loaded) {
        loaded = find_functions();
    }
    bool usable = loaded;
    mutex_unlock(&lock);
    return usable && CUDA_NO_CONTEXT(cuInit, 0) == TWQ_OK;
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
    return status_of(result);
}
