/* Events on CUDA. A destroyed event goes on a list of its device, from which it is used again. */
#include "backends/cuda/objects.h"
#include "base/numbers.h"

/* CUDA cannot wait for an event with a timeout, so such a wait polls. It spins for SPIN_NS, and after that
 * sleeps for SLEEP_NS between polls. */
enum { SPIN_NS = 200000, SLEEP_NS = 50000 };

twq_status cuda_event_take(backend_device *device, bool timed, backend_event **event) {
    mutex_lock(&device->lock);
    *event = device->spare_events[timed];
    device->spare_events[timed] = *event ? (*event)->next_spare : NULL;
    mutex_unlock(&device->lock);
    if (*event) {
        return TWQ_OK;
    }
    backend_event *made = NEW(backend_event);
    if (!made) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *made = (backend_event){.device = device, .timed = timed};
    twq_status status =
        CUDA(device, cuEventCreate, &made->handle, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    *event = made;
    return TWQ_OK;
}

twq_status cuda_event_record(backend_queue *queue, bool timed, backend_event **event) {
    TRY(cuda_event_take(queue->device, timed, event));
    twq_status status = CUDA(queue->device, cuEventRecord, (*event)->handle, queue->stream);
    if (status != TWQ_OK) {
        cuda_event_destroy(*event);
    }
    return status;
}

void cuda_event_destroy(backend_event *event) {
    backend_device *device = event->device;
    mutex_lock(&device->lock);
    event->next_spare = device->spare_events[event->timed];
    device->spare_events[event->timed] = event;
    mutex_unlock(&device->lock);
}

void cuda_free_spare_events(backend_device *device) {
    for (size_t i = 0; i < COUNT_OF(device->spare_events); i++) {
        while (device->spare_events[i]) {
            backend_event *event = device->spare_events[i];
            device->spare_events[i] = event->next_spare;
            CUDA_QUIET(device, cuEventDestroy, event->handle);
            free(event);
        }
    }
}

twq_status cuda_event_wait(backend_event *event, uint64_t timeout_ns) {
    if (timeout_ns == TWQ_FOREVER) {
        return CUDA(event->device, cuEventSynchronize, event->handle);
    }
    uint64_t start = clock_nanoseconds();
    for (;;) {
        twq_status status = CUDA(event->device, cuEventQuery, event->handle);
        uint64_t waited = clock_nanoseconds() - start;
        if (status != TWQ_NOT_READY || waited >= timeout_ns) {
            return status;
        }
        if (waited > SPIN_NS) {
            clock_sleep(min_u64(SLEEP_NS, timeout_ns - waited));
        }
    }
}

twq_status cuda_event_elapsed(backend_event *start, backend_event *end, double *seconds) {
    float milliseconds = 0;
    TRY(CUDA(start->device, cuEventElapsedTime, &milliseconds, start->handle, end->handle));
    *seconds = milliseconds * 1e-3;
    return TWQ_OK;
}
