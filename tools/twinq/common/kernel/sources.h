/* What the command learns from its kernels' source before it opens a device. */
#ifndef TWINQ_COMMAND_KERNEL_SOURCES_H
#define TWINQ_COMMAND_KERNEL_SOURCES_H

#include "common/kernel/spec.h"

/* Things to find out even if the kernel's own flags do not need them. */
enum { WANT_INCLUDES = 1 << 0, WANT_DECLARATIONS = 1 << 1 };

/* Fills each kernel's constants, and fails if a result would replace a file that a kernel includes. Call it
 * once all results are claimed, and before the command creates its context. */
int sources_examine(kernel_specs *specs, unsigned wanted);

#endif
