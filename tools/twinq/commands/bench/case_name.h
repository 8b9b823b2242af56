/* Reads the parts of a case's name, such as "f16 32x56x56x128 128x3x3 stride 2", so that --case can add a
 * case that is not a standard one. The reading is loose: a scenario takes the result only if naming it gives
 * the same text again. */
#ifndef TWINQ_COMMAND_BENCH_CASE_NAME_H
#define TWINQ_COMMAND_BENCH_CASE_NAME_H

#include <stdbool.h>
#include <twinq.h>

/* Returns the type that the first word names, or TWQ_TYPE_NONE. */
twq_type case_name_type(const char *name);

/* Reads the first `count` numbers after the first word. Returns false unless each is from 1 to INT32_MAX. */
bool case_name_sizes(const char *name, uint64_t *sizes, size_t count);

/* Returns the number after `word`, or `otherwise` if there is none from 1 to INT32_MAX. */
uint32_t case_name_option(const char *name, const char *word, uint32_t otherwise);

#endif
