#include "backends/cuda/labels.h"

#include <nvtx3/nvToolsExtCuda.h>

/* The labels are the program's own words, so they go into the default domain, within its own ranges. */
void cuda_label_begin(const char *label) {
    if (label) {
        nvtxRangePushA(label);
    }
}

void cuda_label_end(const char *label) {
    if (label) {
        nvtxRangePop();
    }
}

static void *name_resource(nvtxResourceGenericType_t type, uint64_t identifier, const char *label) {
    nvtxResourceAttributes_t attributes = {
        .version = NVTX_VERSION,
        .size = NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
        .identifierType = type,
        .identifier.ullValue = identifier,
        .messageType = NVTX_MESSAGE_TYPE_ASCII,
        .message.ascii = label,
    };
    return nvtxDomainResourceCreate(NULL, &attributes);
}

void cuda_buffer_name(backend_buffer *buffer, const char *label) {
    if (buffer->source != BUFFER_WRAPPED) {
        buffer->name = name_resource(NVTX_RESOURCE_TYPE_GENERIC_POINTER, buffer->address, label);
    }
}

void cuda_kernel_name(backend_kernel *kernel, const char *label) {
    kernel->name = name_resource(NVTX_RESOURCE_TYPE_GENERIC_HANDLE, (uintptr_t)kernel->function, label);
}

void cuda_queue_name(backend_queue *queue, const char *label) {
    if (!queue->wrapped) {
        nvtxNameCuStreamA(queue->stream, label);
    }
}

void cuda_name_destroy(void **name) {
    if (*name) {
        nvtxDomainResourceDestroy(*name);
        *name = NULL;
    }
}
