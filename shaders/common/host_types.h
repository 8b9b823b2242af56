/* Lets one header describe a shader's parameters to both C and GLSL, so that the layout is written once.
 *
 * Such a header uses only #define and structs of the types below. Each type has the same size and alignment
 * in C as under GLSL's std430 rules. */
#ifndef TWINQ_SHADERS_COMMON_HOST_TYPES_H
#define TWINQ_SHADERS_COMMON_HOST_TYPES_H

/* The values of twq_type that shaders use. GLSL cannot include twinq.h, so C checks them below. */
#define SHADER_TYPE_I8 2
#define SHADER_TYPE_I32 6
#define SHADER_TYPE_F16 9
#define SHADER_TYPE_BF16 10
#define SHADER_TYPE_F32 11
#define SHADER_TYPE_F64 12

#ifdef GL_core_profile

#define shader_uint uint
#define shader_uvec2 uvec2
#define shader_address uvec2 /* low word first: not every device has 64-bit integers */

#else

#include <twinq.h>

typedef uint32_t shader_uint;
typedef struct shader_uvec2 {
    _Alignas(8) uint32_t x;
    uint32_t y;
} shader_uvec2;
typedef uint64_t shader_address;

_Static_assert(SHADER_TYPE_I8 == TWQ_TYPE_I8 && SHADER_TYPE_I32 == TWQ_TYPE_I32 &&
                   SHADER_TYPE_F16 == TWQ_TYPE_F16 && SHADER_TYPE_BF16 == TWQ_TYPE_BF16 &&
                   SHADER_TYPE_F32 == TWQ_TYPE_F32 && SHADER_TYPE_F64 == TWQ_TYPE_F64,
               "shaders and the public header must agree on the types");

#endif

#endif
