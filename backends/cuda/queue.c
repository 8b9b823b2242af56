/* Queues on CUDA. A queue is a stream, and each step is handed to the driver as soon as it is enqueued. */
#include "backends/cuda/labels.h"
#include "backends/cuda/launch.h"
#include "backends/cuda/pin.h"
#include "backends/cuda/steering/indirect.h"
#include "backends/cuda/steering/steering.h"

static twq_status create_stream(backend_queue *queue, const twq_queue_desc *desc, queue_report *report) {
    backend_device *device = queue->device;
    int least = 0;
    int greatest = 0;
    TRY(CUDA(device, cuCtxGetStreamPriorityRange, &least, &greatest));
    int priority = desc->priority == TWQ_PRIORITY_HIGH ? greatest : least;
    if (desc->sm_count > 0 || (desc->flags & TWQ_QUEUE_REMAINING_SMS)) {
        TRY(cuda_partition_create(queue, desc, priority, &report->sm_count.value));
    } else {
        TRY(CUDA(device, cuStreamCreateWithPriority, &queue->stream, CU_STREAM_NON_BLOCKING, priority));
    }
    mutex_lock(&device->lock);
    twq_status status = ARRAY_PUSH(&device->streams, queue->stream);
    mutex_unlock(&device->lock);
    return status;
}

twq_status cuda_queue_create(backend_device *device, const queue_request *request, backend_queue **queue,
                             queue_report *report) {
    backend_queue *made = NEW(backend_queue);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    made->device = device;
    made->wrapped = request->wrapped != NULL;
    /* `hardware_queue` stays unavailable, because the driver does not say which one a stream uses. */
    *report = (queue_report){.sm_count = device->described->info.sm_count};
    if (made->wrapped) {
        made->stream = request->wrapped->queue;
    } else {
        twq_status status = create_stream(made, &request->desc, report);
        if (status != TWQ_OK) {
            cuda_queue_destroy(made);
            return status;
        }
    }
    report->handles.queue = made->stream;
    *queue = made;
    return TWQ_OK;
}

void cuda_queue_destroy(backend_queue *queue) {
    backend_device *device = queue->device;
    cuda_destroy_launchers(device, queue);
    if (queue->stream && !queue->wrapped) {
        mutex_lock(&device->lock);
        for (size_t i = device->streams.count; i-- > 0;) {
            if (device->streams.items[i] == queue->stream) {
                device->streams.items[i] = device->streams.items[--device->streams.count];
                break;
            }
        }
        mutex_unlock(&device->lock);
        CUDA_QUIET(device, cuStreamDestroy, queue->stream);
    }
    cuda_partition_destroy(queue);
    free(queue);
}

static twq_status start_kernel(backend_queue *queue, cuda_launch *launch) {
    const backend_kernel *kernel = launch->kernel;
    /* Only the library's own kernels overlap, and none of them is cooperative. */
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    if (!kernel->cooperative) {
        attribute = (CUlaunchAttribute){
            .id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            .value.programmaticStreamSerializationAllowed = 1,
        };
    }
    CUlaunchConfig config = {
        .gridDimX = launch->groups.x,
        .gridDimY = launch->groups.y,
        .gridDimZ = launch->groups.z,
        .blockDimX = kernel->workgroup_size.x,
        .blockDimY = kernel->workgroup_size.y,
        .blockDimZ = kernel->workgroup_size.z,
        .sharedMemBytes = kernel->dynamic_shared_bytes,
        .hStream = queue->stream,
        .attrs = &attribute,
        .numAttrs = kernel->cooperative || kernel->overlaps_launch,
    };
    /* The stream of a partition, or of the program, may belong to another context than the primary one. The
     * driver then needs the handle that works in any context. */
    CUfunction function = queue->partition || queue->wrapped ? (CUfunction)kernel->handle : kernel->function;
    return CUDA(queue->device, cuLaunchKernelEx, &config, function, launch->arguments, NULL);
}

static twq_status start_driver_copy(backend_queue *queue, backend_range to, backend_range from) {
    return CUDA(queue->device, cuMemcpyAsync, cuda_address(to), cuda_address(from), to.size, queue->stream);
}

static twq_status start_step(backend_queue *queue, const step *work) {
    cuda_launch launch;
    TRY(cuda_prepare_step(queue->device, work, &launch));
    if (launch.kernel) {
        return start_kernel(queue, &launch);
    }
    if (work->kind == STEP_IMAGE) {
        return CUDA(queue->device, cuMemcpy3DAsync, &launch.copy, queue->stream);
    }
    return start_driver_copy(queue, work->copy.to, work->copy.from);
}

static twq_status start_indirect(backend_queue *queue, const step *work) {
    if (!cuda_grid_needs_host(work)) {
        return cuda_launch_indirect(queue, work);
    }
    step direct = *work;
    TRY(cuda_read_grid(queue, work, &direct.launch.groups));
    return direct.launch.groups.x > 0 ? start_step(queue, &direct) : TWQ_OK;
}

twq_status cuda_queue_enqueue(backend_queue *queue, const step *work) {
    shared_lock_share(&cuda_pins_in_use);
    cuda_label_begin(work->label);
    twq_status status = step_is_indirect(work) ? start_indirect(queue, work) : start_step(queue, work);
    cuda_label_end(work->label);
    shared_lock_leave(&cuda_pins_in_use);
    return status;
}

/* There is nothing to do, because a stream starts its work without being told to. */
twq_status cuda_queue_flush(backend_queue *queue) {
    (void)queue;
    return TWQ_OK;
}

twq_status cuda_queue_wait(backend_queue *queue, backend_event *event) {
    return CUDA(queue->device, cuStreamWaitEvent, queue->stream, event->handle, CU_EVENT_WAIT_DEFAULT);
}
