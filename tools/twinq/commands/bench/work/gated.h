/* Products with an epilogue of the program's own, shaders/gated.glsl, which scales each element by its row
 * and its column, and gates it by a second matrix. */
#ifndef TWINQ_COMMAND_BENCH_WORK_GATED_H
#define TWINQ_COMMAND_BENCH_WORK_GATED_H

#include "commands/bench/work/products.h"

/* Creates products as products_create does, together with the epilogue's buffers. They cannot run until
 * gated_use has given them an epilogue. */
products *gated_create(bench *b, const products_desc *desc);

/* Creates the epilogue, which the case owns, and makes all the products use it. A `salt` other than 0 changes
 * its code but not its results, so that a new salt misses every cache. */
twq_kernel *gated_use(bench *b, products *set, uint32_t salt);

#endif
