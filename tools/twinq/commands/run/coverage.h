/* Notices a grid that is too small for its buffers, with which every device would agree about data that the
 * kernel never touched.
 *
 * It goes by what the launch changed. A kernel that has an element, or a few, for each invocation changes a
 * part of the buffer that has the shape of the grid. A loop over the whole buffer does not, nor does a
 * reduction. For a kernel that writes images, it looks only at the first of those. */
#ifndef TWINQ_COMMAND_RUN_COVERAGE_H
#define TWINQ_COMMAND_RUN_COVERAGE_H

#include "commands/run/arguments.h"

/* Prints a warning if the grid plainly covers little. `contents` has each buffer as the launch left it. */
void coverage_check(const arguments *a, char *const *contents, bool is_grid_stated);

#endif
