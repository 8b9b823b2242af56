/* Describes a kernel's slots: its buffers, images and samplers. */
#ifndef TWINQ_COMMAND_INSPECT_BINDINGS_H
#define TWINQ_COMMAND_INSPECT_BINDINGS_H

#include "common/json.h"
#include "common/table.h"

/* Adds a row to the table, and an entry to the array `bindings`, for each of the first `count` slots. */
int report_bindings(twq_kernel *kernel, size_t count, table *t, json_t *bindings);

#endif
