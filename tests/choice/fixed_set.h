/* Two kernel sets whose estimates are constants, so that a test knows which plan must win. Every kernel is an
 * empty shader, and its label is its name.
 *
 *     fixed_set          huge    10 us   matrix units
 *                        large   12 us   matrix units; only for rows that are aligned to 16 bytes
 *                        small   25 us   matrix units; 5 us if m is below 64
 *                        plain  100 us   ordinary cores; only if the output's rows have no gaps
 *     fixed_second_set   other    1 us   ordinary cores
 */
#ifndef TWINQ_TESTS_CHOICE_FIXED_SET_H
#define TWINQ_TESTS_CHOICE_FIXED_SET_H

#include "ops/common/kernel_set.h"

extern const kernel_set fixed_set;
extern const kernel_set fixed_second_set;

#endif
