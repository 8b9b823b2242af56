/* Compiling a shader with no device, to read its translation or to ship it ready to run. */
#ifndef TWINQ_COMPILE_H
#define TWINQ_COMPILE_H

#include "kernel.h"

/* What twq_compile produces. */
typedef uint32_t twq_output;
enum {
    /* The validated SPIR-V module, with its specialization constants applied. */
    TWQ_OUTPUT_SPIRV = 1,
    /* The shader translated to self-contained CUDA C. Producing it needs no CUDA software. */
    TWQ_OUTPUT_CUDA = 2,
    /* That CUDA C compiled for one architecture, which needs NVRTC. */
    TWQ_OUTPUT_CUBIN = 3,
    /* A package for twq_kernel_desc.package, which runs on both backends without the shader's source. For
     * each set of constants it holds the SPIR-V, and the CUDA code that twq_compile_desc.architectures asks
     * for. */
    TWQ_OUTPUT_PACKAGE = 4,
    /* The path of each file that `#include` has read. The strings follow each other, and each ends with a
     * zero byte. */
    TWQ_OUTPUT_INCLUDES = 5,
    /* One string "ID TYPE NAME" for each specialization constant, such as "3 f32 SCALE". The strings follow
     * each other, and each ends with a zero byte. The type is a result of twq_type_name or "bool", the name
     * may be empty, and an id may repeat. Asking this of a package gives TWQ_ERROR_UNSUPPORTED, since its
     * constants are already applied. */
    TWQ_OUTPUT_CONSTANTS = 6,
};

/* The values of the specialization constants for one variant of a shader. */
typedef struct twq_constant_set {
    const twq_constant *constants; /* The values, as in twq_kernel_desc.constants. */
    size_t constant_count;         /* The length of `constants`. */
} twq_constant_set;

/* The options of twq_compile. */
typedef struct twq_compile_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The CUDA compute capabilities to compile for, such as 90 for sm_90. Each is at least 75.
     * TWQ_OUTPUT_CUDA and TWQ_OUTPUT_CUBIN use the first, or 80 if there is none. A package gets a cubin for
     * each and PTX for the lowest, which needs NVRTC. With none, a package holds only SPIR-V, and a CUDA
     * device translates that at run time. */
    const uint32_t *architectures;
    /* The length of `architectures`. */
    size_t architecture_count;
    /* The variants to compile, in place of the constants in the twq_kernel_desc, which are the default. Only
     * a package can hold more than one. */
    const twq_constant_set *constant_sets;
    /* The length of `constant_sets`. */
    size_t constant_set_count;
    /* TWQ_DEVICE_CHECKED if the CUDA code is for checked devices, else 0. A package then holds code for both
     * kinds of device. */
    uint64_t device_flags;
} twq_compile_desc;

/* Compiles the shader that `kernel` describes. It needs no GPU and opens no backend, and costs about as much
 * as twq_kernel_create for each variant and architecture.
 *
 * On success, `*data` points to `*size` bytes and a zero byte after them, so that text can be used as a C
 * string. Release it with twq_free. On failure, `*data` is NULL.
 *
 * The errors for a faulty shader are those of twq_kernel_create. A native CUDA kernel gives
 * TWQ_ERROR_UNSUPPORTED, as does an output that needs NVRTC if NVRTC is missing.
 *
 * Threads: safe. */
TWQ_API twq_status twq_compile(twq_context *context, const twq_kernel_desc *kernel, twq_output output,
                               const twq_compile_desc *desc, void **data, size_t *size);

/* Frees a result of twq_compile. It does nothing for NULL.
 *
 * Threads: safe. */
TWQ_API void twq_free(void *data);

#endif
