/* Arrays of any element type on the host. They need no alignment. */
#ifndef TWINQ_COMMAND_ELEMENTS_H
#define TWINQ_COMMAND_ELEMENTS_H

#include <stdbool.h>
#include <twinq.h>

bool type_is_real(twq_type type);
bool type_is_signed_integer(twq_type type);

/* Exact, but for 64-bit integers past 2^53. */
double element_get(twq_type type, const void *array, size_t index);

/* Rounds to the nearest, ties to even, for a real type. For an integer type the value must fit. */
void element_set(twq_type type, void *array, size_t index, double value);

/* An element's bits, with zeros above them. */
uint64_t element_bits(twq_type type, const void *array, size_t index);

/* SplitMix64: the same sequence from the same seed everywhere. */
uint64_t random_bits(uint64_t *state);

/* Reals are uniform from -1 to 1; integers cover their whole range. */
void elements_randomize(twq_type type, void *array, size_t count, uint64_t seed);

#endif
