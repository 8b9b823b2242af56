#include "runtime/image/access.h"

#include "runtime/graph/graph.h"

void access_register(twq_image *image) {
    bool is_initialized = image->is_wrapped || !image->device->backend->images->needs_initializing;
    atomic_store(&image->is_initialized, is_initialized);
    image->needs_access = !is_initialized || image->report.needs_acquiring || image->families != 0;
    atomic_fetch_add(&image->device->images_needing_access, image->needs_access);
}

void access_unregister(twq_image *image) {
    atomic_fetch_sub(&image->device->images_needing_access, image->needs_access);
    image->needs_access = false;
}

static twq_status enqueue_action(twq_queue *queue, const twq_image *image, image_action action) {
    step work = {.kind = STEP_IMAGE, .image.transfer = {.action = action, .image = image->backend_object}};
    return device_track_loss(queue->device,
                             queue->device->backend->queue_enqueue(queue->backend_object, &work));
}

/* The batch that initializes an image holds one of these. It is freed when that batch retires. */
typedef struct initialization {
    object counted;
    twq_buffer *stand_in; /* a reference */
} initialization;

static void initialization_free(object *self) {
    twq_buffer *stand_in = ((initialization *)self)->stand_in;
    twq_image *image = stand_in->image;
    mutex_lock(&image->lock);
    twq_event *event = image->initialized;
    image->initialized = NULL;
    image->initializer = NULL;
    atomic_store(&image->is_initialized, true);
    mutex_unlock(&image->lock);
    access_unregister(image);
    release(event);
    release(stand_in);
    free(self);
}

/* The batch is closed at once, since another queue can wait only for work that has been flushed. The caller
 * holds the image's lock. */
static twq_status start_initialization(twq_queue *queue, twq_image *image) {
    TRY(queue_reserve(queue, 1));
    initialization *made = NEW(initialization);
    twq_status status = made ? enqueue_action(queue, image, IMAGE_INITIALIZE) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status != TWQ_OK) {
        free(made);
        return status;
    }
    object_init(&made->counted, initialization_free);
    made->stand_in = retain(image->stand_in);
    queue_keep(queue, made);
    queue->open.command_count++;
    image->initializer = queue;
    return queue_close_batch_with_retries(queue, &image->initialized);
}

/* Gives a reference to the event that the queue must wait for, if any. The caller holds the image's lock. */
static twq_status find_initialization(twq_queue *queue, twq_image *image, twq_event **awaited) {
    if (atomic_load(&image->is_initialized) || image->initializer == queue) {
        return TWQ_OK;
    }
    if (!image->initializer) {
        return start_initialization(queue, image);
    }
    if (!image->initialized) {
        return FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY,
                    "the first use of image \"%s\" could not be flushed: finish queue \"%s\", and try again",
                    image->info.label, image->initializer->label);
    }
    *awaited = retain(image->initialized);
    return TWQ_OK;
}

twq_status access_initialize(twq_queue *queue, twq_image *image) {
    if (atomic_load(&image->is_initialized)) {
        return TWQ_OK;
    }
    twq_event *awaited = NULL;
    mutex_lock(&image->lock);
    twq_status status = find_initialization(queue, image, &awaited);
    mutex_unlock(&image->lock);
    if (awaited) {
        status = queue_wait_unseen(queue, awaited);
        release(awaited);
    }
    return status;
}

/* A handle that was wrapped twice is acquired only once. */
static twq_status note_acquired(twq_queue *queue, twq_image *image) {
    for (size_t i = 0; i < queue->acquired.count; i++) {
        if (queue->acquired.items[i]->report.handle == image->report.handle) {
            return TWQ_OK;
        }
    }
    return ARRAY_PUSH(&queue->acquired, image);
}

static twq_status prepare_image(twq_queue *queue, twq_image *image) {
    uint32_t family = queue->report.family;
    if (image->families != 0 && !(family < 64 && image->families >> family & 1)) {
        return FAIL(TWQ_ERROR_INVALID, "queue \"%s\" is of family %u, which image \"%s\" was not created for",
                    queue->label, family, image->info.label);
    }
    TRY(access_initialize(queue, image));
    return image->report.needs_acquiring ? note_acquired(queue, image) : TWQ_OK;
}

static twq_status prepare_uses(twq_queue *queue, const operation *work) {
    for (size_t i = 0; i < work->uses.count; i++) {
        twq_image *image = work->uses.items[i].range.buffer->image;
        TRY(image ? prepare_image(queue, image) : TWQ_OK);
    }
    return TWQ_OK;
}

twq_status access_prepare(twq_queue *queue, const operation *work) {
    queue->acquired.count = 0;
    return atomic_load(&queue->device->images_needing_access) > 0 ? prepare_uses(queue, work) : TWQ_OK;
}

twq_status access_prepare_graph(twq_queue *queue, const twq_graph *graph) {
    queue->acquired.count = 0;
    size_t count = atomic_load(&queue->device->images_needing_access) > 0 ? graph->commands.count : 0;
    for (size_t i = 0; i < count; i++) {
        TRY(prepare_uses(queue, &graph->commands.items[i].definition->work));
    }
    return TWQ_OK;
}

twq_status access_begin(twq_queue *queue) {
    for (size_t i = 0; i < queue->acquired.count; i++) {
        twq_status status = enqueue_action(queue, queue->acquired.items[i], IMAGE_ACQUIRE);
        if (status != TWQ_OK) {
            queue->acquired.count = i;
            return status;
        }
    }
    return TWQ_OK;
}

/* The program relies on getting its image back even from a command that fails, so a lack of memory is given
 * time to pass. */
twq_status access_end(twq_queue *queue, twq_status status) {
    for (size_t i = 0; i < queue->acquired.count; i++) {
        twq_status released = enqueue_action(queue, queue->acquired.items[i], IMAGE_RELEASE);
        for (int attempt = 1; attempt < CLOSE_ATTEMPTS && released != TWQ_OK; attempt++) {
            released = enqueue_action(queue, queue->acquired.items[i], IMAGE_RELEASE);
        }
        status = status == TWQ_OK ? released : status;
    }
    queue->acquired.count = 0;
    return status;
}
