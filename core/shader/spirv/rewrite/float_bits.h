/* Converts between a double and the bits of an f16, bf16, f32 or f64 constant. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_FLOAT_BITS_H
#define TWINQ_SHADER_SPIRV_REWRITE_FLOAT_BITS_H

#include <twinq.h>

/* The number of bits in the type's fraction, not counting the implicit leading one. */
int float_fraction_bits(twq_type type);

/* Rounds once, to nearest, with ties to even. */
uint64_t float_encode(double value, twq_type type);
double float_decode(uint64_t bits, twq_type type);

#endif
