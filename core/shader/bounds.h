/* Limits on a shader, whatever the device. They lie well above what real shaders need, and keep the compilers
 * within their stack and their time. */
#ifndef TWINQ_SHADER_BOUNDS_H
#define TWINQ_SHADER_BOUNDS_H

enum {
    SHADER_MAX_BYTES = 16 << 20,     /* of SPIR-V, or of GLSL with all that it includes */
    SHADER_MAX_FILE_BYTES = 1 << 30, /* of a package or a CUDA binary */
    SHADER_MAX_INCLUDE_DEPTH = 64,
    SHADER_MAX_INCLUDES = 4096,
    SHADER_MAX_NESTING = 256,    /* of brackets, of control flow and of types */
    SHADER_MAX_OPERATORS = 2048, /* in one expression */
    SHADER_MAX_IDS = 0x3fffff,   /* the least that a Vulkan driver must take */
    SHADER_MAX_SETS = 32,
    SHADER_MAX_SLOTS = 4096,
    SHADER_MAX_PARAMS_BYTES = 32768,
};

#endif
