/* Reads the kernels' sources before any device is opened, for their constants and the
 * files that they include. */
#ifndef TWINQ_COMMAND_KERNEL_SOURCES_H
#define TWINQ_COMMAND_KERNEL_SOURCES_H

#include "common/kernel/spec.h"

/* These make sources_examine find a shader's includes or declarations even if it has no
 * need of them itself. */
enum { WANT_INCLUDES = 1 << 0, WANT_DECLARATIONS = 1 << 1 };

/* Fills each kernel's constants, and fails if a result would replace a file that a kernel includes. Call it
 * once all results are claimed, and before the command creates its context. */
int sources_examine(kernel_specs *specs, unsigned wanted);

#endif
