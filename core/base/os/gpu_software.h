/* What GPU drivers and toolkits are called on this system, and where they are installed. The backends load
 * them by these names, and quote the names when they explain what is missing. */
#ifndef TWINQ_BASE_OS_GPU_SOFTWARE_H
#define TWINQ_BASE_OS_GPU_SOFTWARE_H

#include <stddef.h>

#include "base/os/path.h"

#define CUDA_DRIVER_LIBRARY "libcuda.so.1"
#define VULKAN_LOADER_LIBRARY "libvulkan.so.1"

/* NVIDIA's Vulkan driver depends on this library. */
#define EGL_LIBRARY "libEGL.so.1"

/* A printf format that takes the CUDA Toolkit's major version. */
#define NVRTC_LIBRARY_FORMAT "libnvrtc.so.%d"

/* The library that NVRTC loads when it first compiles. The format takes the major and the minor version. */
#define NVRTC_BUILTINS_LIBRARY_FORMAT "libnvrtc-builtins.so.%d.%d"

/* From CUDA 13 on, nvcc compresses fatbins with this library's method. */
#define ZSTANDARD_LIBRARY "libzstd.so.1"

/* The benchmark's yardsticks. The formats take the CUDA Toolkit's major version. */
#define CUBLAS_LIBRARY_FORMAT "libcublas.so.%d"
#define CUBLAS_LIBRARY_OF_ANY_VERSION "libcublas.so"
#define CUBLASLT_LIBRARY_FORMAT "libcublasLt.so.%d"
#define CUBLASLT_LIBRARY_OF_ANY_VERSION "libcublasLt.so"

/* These files exist if the system's kernel has a driver for an NVIDIA GPU, and for any other GPU. */
#define NVIDIA_DEVICE_FILE "/dev/nvidiactl"
#define RENDER_DEVICE_FILE "/dev/dri/renderD128"

/* Loads one of the CUDA Toolkit's libraries, as library_open does. It looks on the system's library path,
 * then under CUDA_HOME and CUDA_PATH, in the toolkit's default location, and last in the active environment
 * of conda or Python. */
void *toolkit_open_library(const char *name);

enum { TOOLKIT_MAX_HEADER_FOLDERS = 8 };

typedef struct toolkit_headers {
    char folders[TOOLKIT_MAX_HEADER_FOLDERS][PATH_CAPACITY];
    size_t count;
} toolkit_headers;

/* Finds the folders with the toolkit's headers, given the path of one of its libraries, or NULL. Those that
 * were installed with the library are preferred, since they are of its version. */
void toolkit_find_headers(const char *library_file, toolkit_headers *headers);

/* Whether a header is one of the host's libraries', which a host compiler finds with no option. */
bool system_has_header(const char *name);

#endif
