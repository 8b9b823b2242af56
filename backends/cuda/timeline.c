/* Timelines on CUDA. Each is an external semaphore that another backend has created and exported. */
#include "backends/cuda/objects.h"
#include "backends/cuda/os_handles.h"

struct backend_timeline {
    backend_device *device;
    CUexternalSemaphore handle;
};

twq_status cuda_timeline_import(backend_device *device, os_handle handle, backend_timeline **timeline) {
    backend_timeline *made = NEW(backend_timeline);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC desc = cuda_describe_timeline_handle(handle);
    twq_status status = CUDA(device, cuImportExternalSemaphore, &made->handle, &desc);
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    *timeline = made;
    return TWQ_OK;
}

void cuda_timeline_destroy(backend_timeline *timeline) {
    CUDA_QUIET(timeline->device, cuDestroyExternalSemaphore, timeline->handle);
    free(timeline);
}

twq_status cuda_timeline_enqueue(backend_queue *queue, backend_timeline *timeline, uint64_t value,
                                 bool signal) {
    if (signal) {
        CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS params = {.params.fence.value = value};
        return CUDA(queue->device, cuSignalExternalSemaphoresAsync, &timeline->handle, &params, 1,
                    queue->stream);
    }
    CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS params = {.params.fence.value = value};
    return CUDA(queue->device, cuWaitExternalSemaphoresAsync, &timeline->handle, &params, 1, queue->stream);
}
