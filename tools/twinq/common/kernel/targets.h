/* A target is one of the chosen devices, opened, with the command line's kernels created on it. */
#ifndef TWINQ_COMMAND_KERNEL_TARGETS_H
#define TWINQ_COMMAND_KERNEL_TARGETS_H

#include "common/kernel/spec.h"

typedef struct target {
    const twq_device_info *info;
    twq_device *device;
    twq_kernel *kernels[MAX_KERNELS]; /* if they run apart, NULL for one that the device cannot run */
    twq_kernel_info kernel_infos[MAX_KERNELS];
    twq_queue *queues[MAX_KERNELS]; /* one per kernel */
} target;

typedef struct target_list {
    target *items;
    size_t count;
} target_list;

/* Opens a target for each chosen device, and adds "kernels" and "results" to the document. A device that
 * cannot run a kernel is skipped, with a printed line and an entry in "results". It is an error instead if
 * the user chose the devices, or if no device is left. */
int targets_open(target_list *targets, const setup *s, const kernel_specs *specs);

/* Creates one kernel again on each target that has it, after its spec has changed. */
int targets_recreate(target_list *targets, size_t kernel, const kernel_spec *spec);

/* Returns the first target that has the kernel. After targets_open there is one. */
const target *targets_first_with(const target_list *targets, size_t kernel);

/* Adds an entry to the document's "results", for the caller to fill. */
json_t *target_add_result(const target *t, const setup *s, size_t kernel);

void targets_close(target_list *targets);

#endif
