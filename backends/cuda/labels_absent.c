/* Takes the place of labels.c if the toolkit has no NVTX headers. Labels then reach no tool. */
#include "backends/cuda/labels.h"

void cuda_label_begin(const char *label) {
    (void)label;
}

void cuda_label_end(const char *label) {
    (void)label;
}

void cuda_buffer_name(backend_buffer *buffer, const char *label) {
    (void)buffer;
    (void)label;
}

void cuda_kernel_name(backend_kernel *kernel, const char *label) {
    (void)kernel;
    (void)label;
}

void cuda_queue_name(backend_queue *queue, const char *label) {
    (void)queue;
    (void)label;
}

void cuda_name_destroy(void **name) {
    *name = NULL;
}
