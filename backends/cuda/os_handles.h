/* How CUDA imports the operating system's handles. This is the only part of the backend that depends on which
 * kind of handle the system has (base/os/handle.h). */
#ifndef TWINQ_CUDA_OS_HANDLES_H
#define TWINQ_CUDA_OS_HANDLES_H

#include "backends/cuda/api.h"

#if OS_HANDLE_IS_FILE_DESCRIPTOR

/* The driver closes a file descriptor once it has imported it. */
static inline CUDA_EXTERNAL_MEMORY_HANDLE_DESC cuda_describe_memory_handle(os_handle handle) {
    return (CUDA_EXTERNAL_MEMORY_HANDLE_DESC){
        .type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
        .handle.fd = handle,
    };
}

static inline CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC cuda_describe_timeline_handle(os_handle handle) {
    return (CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC){
        .type = CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD,
        .handle.fd = handle,
    };
}

#else
#error "The CUDA backend does not know this system's kind of handle."
#endif

#endif
