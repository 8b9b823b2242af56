/* Pinning the program's own host memory, so that the GPU can access it.
 *
 * A pin is one registration of a range of pages with cuMemHostRegister. The driver lets a page be registered
 * only once in the whole process, so buffers that overlap share pins: each buffer uses the pins that exist,
 * and creates new ones for the gaps between them.
 *
 * A registration holds the physical pages that were mapped when it was made. A pin can outlive the buffer
 * that created it, because a graph or an overlapping buffer still uses it. Meanwhile the program may free the
 * memory and get new pages at the same address. So a pin is shared as it is only while a buffer that the
 * program has not destroyed covers all of it. Otherwise it is first renewed: unregistered and registered
 * again. */
#ifndef TWINQ_CUDA_PIN_H
#define TWINQ_CUDA_PIN_H

#include "backends/cuda/objects.h"

/* Pins the request's host_memory, and sets the buffer's pointer and address. Call cuda_unpin afterwards even
 * if this fails. */
twq_status cuda_pin(backend_buffer *buffer, const buffer_request *request);
void cuda_unpin(backend_buffer *buffer);

/* A thread shares this lock while it starts work on the GPU, and owns it while it renews a pin. So no work
 * starts while a pin's pages are unregistered. */
extern shared_lock cuda_pins_in_use;

/* How many times a pin has been renewed. Read it only while holding cuda_pins_in_use. */
extern uint64_t cuda_pin_renewals;

#endif
