/* Labels and object names for Nsight, through NVTX. With no tool attached, each call only tests a pointer. */
#ifndef TWINQ_CUDA_LABELS_H
#define TWINQ_CUDA_LABELS_H

#include "backends/cuda/objects.h"

/* These enclose the calling thread's driver calls in a range. Both get the same label, and do nothing if that
 * is NULL. */
void cuda_label_begin(const char *label);
void cuda_label_end(const char *label);

/* The functions of the table. An object that the program owns keeps the name that it has. */
void cuda_buffer_name(backend_buffer *buffer, const char *label);
void cuda_kernel_name(backend_kernel *kernel, const char *label);
void cuda_queue_name(backend_queue *queue, const char *label);

/* Takes back the `name` of a buffer or a kernel that is being destroyed, and sets it to NULL. */
void cuda_name_destroy(void **name);

#endif
