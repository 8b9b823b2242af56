/* What the host and the sort shaders agree on. Both C and GLSL include this header.
 *
 * A sort takes one pass for each digit of 8 bits, from the lowest up. A pass cuts the keys into tiles, and
 * groups consecutive tiles into bands. Three shaders then run in turn, and no workgroup waits for another:
 *
 * - count.comp has a workgroup for each band, which counts the band's digits and fills in two tables.
 * - starts.comp adds the bands up. If there are few, it is left out, and scatter.comp does that by itself.
 * - scatter.comp sorts each tile by the digit, and writes each digit's run of elements to its place.
 *
 * The tables consist of rows, which have a word for each digit:
 *
 *     row of a tile           how often the digit occurs in the band's earlier tiles
 *     first row of a band     how many of the band's keys have a smaller digit
 *     second row of a band    how many have that digit or a smaller one
 *
 * So the place of a band's first key with some digit is the sum of the second rows of the earlier bands, and
 * of the first rows of all the others. starts.comp replaces the two rows by that place's low and high word.
 *
 * single.comp needs none of this. It runs all the passes of one tile in one workgroup. */
#ifndef TWINQ_SHADERS_SORT_PARAMS_H
#define TWINQ_SHADERS_SORT_PARAMS_H

#include "shaders/common/host_types.h"

#define SORT_DIGIT_BITS 8
#define SORT_DIGITS 256
#define SORT_ROW_BYTES 1024

/* The digits that one workgroup of starts.comp handles. */
#define SORT_STARTS_DIGITS 4

/* The lanes that rank their keys together, where they are not a subgroup. */
#define SORT_MASK_LANES 16

/* The ids of the specialization constants. */
#define SORT_CONSTANT_THREADS 0
#define SORT_CONSTANT_ITEMS 1 /* the elements of a tile that each invocation holds */
#define SORT_CONSTANT_SUBGROUP 2
#define SORT_CONSTANT_KEY_BYTES 3
#define SORT_CONSTANT_IS_FLOAT 4
#define SORT_CONSTANT_VALUE_BYTES 5
#define SORT_CONSTANT_IS_WIDE 6         /* places need more than 32 bits */
#define SORT_CONSTANT_MULTIPLIES_FAST 7 /* a product of 32-bit integers costs no more than a sum */
#define SORT_CONSTANT_FEW_ITEMS 8 /* if not 0, it stands for ITEMS up to sort_params.few_count elements */
#define SORT_CONSTANT_COUNT 9

/* The slots of the modules that use bindings. With only four, a launch writes either keys or values. */
#define SORT_BINDING_KEYS 0
#define SORT_BINDING_VALUES 1
#define SORT_BINDING_OUT 2
#define SORT_BINDING_TABLES 3 /* also holds the count, if that is in device memory */
#define SORT_BINDING_COUNT 4

/* With bindings, an address is an offset in bytes from the start of its binding. */
struct sort_params {
    shader_address keys, values, out_keys, out_values;
    shader_address tile_rows, band_rows;
    shader_address device_count;
    shader_uvec2 count;
    shader_uvec2 inverted_bits;     /* the bits of a key that its sign and the direction invert */
    shader_uint device_count_bytes; /* 0 if there is none */
    shader_uint first_bit;
    shader_uint end_bit; /* a pass takes at most SORT_DIGIT_BITS of the bits before this one */
    shader_uint bands;
    shader_uint sums_bands; /* starts.comp does not run */
    shader_uint first_tile; /* of this launch of scatter.comp */
    shader_uint few_count;  /* see SORT_CONSTANT_FEW_ITEMS */
    shader_uint one;        /* the number 1, which a compiler cannot see through */
};

#endif
