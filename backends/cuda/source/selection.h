/* Choosing the declarations that NVRTC gets: the device code, and whatever that names, directly or not.
 *
 * Names are compared by spelling alone. So a kernel's local variable may bring in a host constant of the same
 * name, and a name that a macro pastes together is missed. The compiler's errors correct both. */
#ifndef TWINQ_CUDA_SOURCE_SELECTION_H
#define TWINQ_CUDA_SOURCE_SELECTION_H

#include "backends/cuda/source/declarations.h"

/* Sets is_used in each name, and is_unused in the tokens of each declaration. */
void selection_make(source_outline *outline, source_names *names);

/* Learns from the log of a failed compilation. Returns whether the next selection will differ. */
bool selection_revise(source_outline *outline, const source_names *names, const char *log);

/* Whether the log may complain of something that was left out for an earlier error, and so hide that error.
 */
bool selection_caused(const source_outline *outline, const source_names *names, const char *log);

/* Returns a name of host code that the log misses, or NULL. */
const source_name *selection_find_host_name(const source_names *names, const char *log);

#endif
