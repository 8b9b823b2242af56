/* The element types, and arrays of them in host memory. The arrays need no alignment. */
#ifndef TWINQ_COMMAND_ELEMENTS_H
#define TWINQ_COMMAND_ELEMENTS_H

#include <stdbool.h>
#include <twinq.h>

typedef enum element_encoding {
    ENCODING_UNSIGNED,
    ENCODING_SIGNED,
    ENCODING_REAL16, /* a sign, an exponent and a fraction in 16 bits, which C has no type for */
    ENCODING_FLOAT,
    ENCODING_DOUBLE,
} element_encoding;

/* What the command knows about a type, beyond the name and the size that the library gives. */
typedef struct element_type {
    element_encoding encoding;
    const char *numpy_code; /* such as "f4"; NULL if NumPy has no such type */
    int fraction_bits;      /* the stored bits of a real's significand */
    int exponent_bias;
    /* The type in which twq_gemm adds up such inputs, or TWQ_TYPE_NONE if it does not take them. */
    twq_type gemm_sum_type;
} element_type;

/* Returns false for TWQ_TYPE_I4, which only a GEMM's weights can be. */
bool type_has_whole_bytes(twq_type type);

/* These convert between elements and bytes. Unlike the functions below, they also take TWQ_TYPE_I4. */
uint64_t bytes_of_elements(twq_type type, uint64_t count);
uint64_t elements_in_bytes(twq_type type, uint64_t bytes);

/* Looks a type up in the table. A type that is not there, TWQ_TYPE_NONE included, ends the command with an
 * error, so that its bytes are never misread as those of another type. */
const element_type *element_type_of(twq_type type);

bool type_is_real(twq_type type);
bool type_is_signed_integer(twq_type type);

/* Returns an element's value, which is exact except for 64-bit integers beyond 2^53. */
double element_get(twq_type type, const void *array, size_t index);

/* Stores a value. A real type rounds it to nearest, ties to even. For an integer type the value must fit. */
void element_set(twq_type type, void *array, size_t index, double value);

/* Returns an element's bits, zero-extended. */
uint64_t element_bits(twq_type type, const void *array, size_t index);

/* Returns an element of a signed integer type, sign-extended. */
int64_t element_signed(twq_type type, const void *array, size_t index);

/* Returns the next number of SplitMix64, whose sequence for a seed is the same on every machine. */
uint64_t random_bits(uint64_t *state);

/* Fills an array with random elements. Reals are uniform from -1 to 1, and integers
 * cover their whole range. */
void elements_randomize(twq_type type, void *array, size_t count, uint64_t seed);

#endif
