/* Makes a shader's arrays that have no size as long as the --buffer and --image flags need. */
#ifndef TWINQ_COMMAND_RUN_ARRAYS_H
#define TWINQ_COMMAND_RUN_ARRAYS_H

#include "commands/run/request.h"
#include "common/kernel/targets.h"

/* Finds the slot that a name such as "cells[2]" stands for. It may lie past the end of that array, which is
 * given by its first slot. */
bool arrays_find_element(twq_kernel *kernel, const char *name, size_t *first_slot, uint32_t *element);

/* If an array has to grow, adds its length to the spec and creates the kernel again on each target. */
int arrays_fit(target_list *targets, size_t kernel, kernel_spec *spec, const request *r);

#endif
