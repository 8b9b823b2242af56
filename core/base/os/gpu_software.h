/* What GPU drivers and toolkits are called on this system, and where they are installed. The backends load
 * them by these names, and quote the names when they explain what is missing. */
#ifndef TWINQ_BASE_OS_GPU_SOFTWARE_H
#define TWINQ_BASE_OS_GPU_SOFTWARE_H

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
 * then under CUDA_HOME and CUDA_PATH, and then in the toolkit's default location. */
void *toolkit_open_library(const char *name);

/* Given the path of one of the toolkit's libraries, writes the path of the toolkit's include directory.
 * Returns false if the library's path does not name its folder. */
bool toolkit_include_directory(const char *library_file, char directory[PATH_CAPACITY]);

#endif
