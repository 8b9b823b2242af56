/* Limits on the size of a shader, whatever the device. They lie well above what real shaders need, and bound
 * the stack and the time that the compilers take. */
#ifndef TWINQ_SHADER_LIMITS_H
#define TWINQ_SHADER_LIMITS_H

enum {
    /* The size of a SPIR-V module, or of GLSL source with all that it includes. */
    SHADER_MAX_BYTES = 16 << 20,
    /* The size of a package or of a CUDA binary. */
    SHADER_MAX_FILE_BYTES = 1 << 30,
    SHADER_MAX_INCLUDE_DEPTH = 64,
    SHADER_MAX_INCLUDES = 4096,
    /* How deeply brackets, control flow and types may nest. */
    SHADER_MAX_NESTING = 256,
    /* The operators in one GLSL expression. */
    SHADER_MAX_OPERATORS = 2048,
    /* The bound on a module's ids. Every Vulkan driver must accept this many. */
    SHADER_MAX_IDS = 0x3fffff,
    SHADER_MAX_SETS = 32,
    SHADER_MAX_SLOTS = 4096,
    SHADER_MAX_PARAMS_BYTES = 32768,
};

#endif
