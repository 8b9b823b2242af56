/* What a queue must do before and after a command or a replay, so that it can access the images.
 *
 * - A backend may need each new image to be initialized once (IMAGE_INITIALIZE). The first queue to use the
 *   image does that, and the others wait for it.
 * - The program may keep an image of its own in a state that the backend cannot use. Such an image is
 *   acquired before each command or replay, and released after it.
 * - The program may have made its image for only some queue families.
 *
 * None of this is part of a graph, and it costs nothing on a device that has no such image. */
#ifndef TWINQ_RUNTIME_IMAGE_ACCESS_H
#define TWINQ_RUNTIME_IMAGE_ACCESS_H

#include "runtime/image/image.h"

/* These tell the device of an image whose backend object has been created, and of any that is being freed. */
void access_register(twq_image *image);
void access_unregister(twq_image *image);

/* Makes sure that the queue's later work finds the image initialized. It may close the open batch. */
twq_status access_initialize(twq_queue *queue, twq_image *image);

/* These check and initialize the images that an operation or a graph uses, and note those to acquire. They
 * may close the open batch. */
twq_status access_prepare(twq_queue *queue, const operation *work);
twq_status access_prepare_graph(twq_queue *queue, const twq_graph *graph);

/* These enclose the steps or the replay, whose references keep the images alive. access_end must follow even
 * if access_begin fails. It takes the status so far, and returns the final one. */
twq_status access_begin(twq_queue *queue);
twq_status access_end(twq_queue *queue, twq_status status);

#endif
