/* Queues that own a share of the SMs, through green contexts.
 *
 * The driver combines only groups of SMs that come from one split. So the device is split once, as finely as
 * it allows, and each partition takes whole groups. */
#include <inttypes.h>

#include "backends/cuda/objects.h"

#if CUDA_VERSION >= CUDA_PARTITIONS_VERSION

/* The smallest set of SMs that the driver can give to a partition. */
struct sm_group {
    CUdevResource resource;
    const backend_queue *owner; /* NULL if the group is free */
};

bool cuda_has_partitions(CUdevice handle) {
    CUdevResource sms;
    return cu.cuDeviceGetDevResource &&
           cu.cuDeviceGetDevResource(handle, &sms, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS;
}

/* Splits the device into the smallest groups of SMs that the driver allows. The SMs that are left over form
 * one more group. */
static twq_status split_device(backend_device *device) {
    CUdevResource all;
    TRY(CUDA(device, cuDeviceGetDevResource, device->handle, &all, CU_DEV_RESOURCE_TYPE_SM));
    unsigned count = all.sm.smCount;
    CUdevResource *parts = NEW_ARRAY(CUdevResource, count + 1);
    sm_group *groups = NEW_ARRAY(sm_group, count + 1);
    CUdevResource remainder = {0};
    twq_status status = TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (parts && groups) {
        status = CUDA(device, cuDevSmResourceSplitByCount, parts, &count, &all, &remainder, 0, 1);
    }
    if (status == TWQ_OK) {
        parts[count] = remainder;
        bool has_remainder = remainder.type == CU_DEV_RESOURCE_TYPE_SM && remainder.sm.smCount > 0;
        device->sm_group_count = count + has_remainder;
        for (size_t i = 0; i < device->sm_group_count; i++) {
            groups[i].resource = parts[i];
        }
        device->sm_groups = groups;
    } else {
        free(groups);
    }
    free(parts);
    return status;
}

/* Takes free groups until they have `wanted` SMs, or takes all free groups if that is 0, and creates the
 * queue's green context from them. `taken` is scratch space with room for every group. */
static twq_status claim_groups(backend_queue *queue, uint64_t wanted, CUdevResource *taken,
                               uint64_t *sm_count) {
    backend_device *device = queue->device;
    unsigned count = 0;
    *sm_count = 0;
    for (size_t i = 0; i < device->sm_group_count && (wanted == 0 || *sm_count < wanted); i++) {
        sm_group *group = &device->sm_groups[i];
        if (!group->owner) {
            group->owner = queue;
            taken[count++] = group->resource;
            *sm_count += group->resource.sm.smCount;
        }
    }
    if (count == 0 || *sm_count < wanted) {
        return FAIL(TWQ_ERROR_LIMIT,
                    "a partition of %" PRIu64 " SMs does not fit: %" PRIu64 " of the %" PRIu64
                    " belong to no other",
                    wanted ? wanted : 1, *sm_count, device->described->info.sm_count.value);
    }
    CUdevResourceDesc description = NULL;
    TRY(CUDA(device, cuDevResourceGenerateDesc, &description, taken, count));
    return CUDA(device, cuGreenCtxCreate, &queue->partition, description, device->handle,
                CU_GREEN_CTX_DEFAULT_STREAM);
}

twq_status cuda_partition_create(backend_queue *queue, const twq_queue_desc *desc, int priority,
                                 uint64_t *sm_count) {
    backend_device *device = queue->device;
    mutex_lock(&device->lock);
    twq_status status = device->sm_groups ? TWQ_OK : split_device(device);
    if (status == TWQ_OK) {
        CUdevResource *taken = NEW_ARRAY(CUdevResource, device->sm_group_count);
        status = taken ? claim_groups(queue, desc->sm_count, taken, sm_count) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
        free(taken);
    }
    mutex_unlock(&device->lock);
    TRY(status);
    return CUDA(device, cuGreenCtxStreamCreate, &queue->stream, queue->partition, CU_STREAM_NON_BLOCKING,
                priority);
}

void cuda_partition_destroy(backend_queue *queue) {
    backend_device *device = queue->device;
    if (queue->partition) {
        CUDA_QUIET(device, cuGreenCtxDestroy, queue->partition);
    }
    mutex_lock(&device->lock);
    for (size_t i = 0; i < device->sm_group_count; i++) {
        if (device->sm_groups[i].owner == queue) {
            device->sm_groups[i].owner = NULL;
        }
    }
    mutex_unlock(&device->lock);
}

#else /* The toolkit is too old for partitions. */

bool cuda_has_partitions(CUdevice handle) {
    (void)handle;
    return false;
}

twq_status cuda_partition_create(backend_queue *queue, const twq_queue_desc *desc, int priority,
                                 uint64_t *sm_count) {
    (void)queue;
    (void)desc;
    (void)priority;
    *sm_count = 0;
    return FAIL(TWQ_ERROR_UNSUPPORTED, "this twinq was built with a CUDA Toolkit that has no partitions");
}

void cuda_partition_destroy(backend_queue *queue) {
    (void)queue;
}

#endif
