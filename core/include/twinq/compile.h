/* Compiling a shader with no device: to read its translation, or to ship it ready to run. */
#ifndef TWINQ_COMPILE_H
#define TWINQ_COMPILE_H

#include "kernel.h"

typedef uint32_t twq_output;
enum {
    TWQ_OUTPUT_SPIRV = 1,   /* validated, with its constants applied */
    TWQ_OUTPUT_CUDA = 2,    /* self-contained CUDA C; needs no CUDA software */
    TWQ_OUTPUT_CUBIN = 3,   /* needs NVRTC */
    TWQ_OUTPUT_PACKAGE = 4, /* for twq_kernel_desc.package: runs on both backends with no compiler */
    /* The next two are lists of strings, one after another, each with a zero byte at its end. */
    TWQ_OUTPUT_INCLUDES = 5, /* the path of each file that #include has read */
    /* "ID TYPE NAME" for each specialization constant, such as "3 f32 SCALE". A type may also be "bool", a
     * name may be empty, and an id may repeat. A package gives TWQ_ERROR_UNSUPPORTED. */
    TWQ_OUTPUT_CONSTANTS = 6,
};

typedef struct twq_constant_set {
    const twq_constant *constants;
    size_t constant_count;
} twq_constant_set;

typedef struct twq_compile_desc {
    size_t struct_size;
    /* Compute capabilities, such as 90. CUDA and cubin output use the first (default 80). A package gets a
     * cubin for each and PTX for the lowest, which needs NVRTC; with none, its CUDA code is made at run time.
     */
    const uint32_t *architectures;
    size_t architecture_count;
    /* The sets that a package holds; default: the kernel desc's own constants. */
    const twq_constant_set *constant_sets;
    size_t constant_set_count;
    uint64_t device_flags; /* TWQ_DEVICE_CHECKED, if the code is for such a device */
} twq_compile_desc;

/* On success *data holds *size bytes and then a zero byte. Release it with twq_free. */
TWQ_API twq_status twq_compile(twq_context *context, const twq_kernel_desc *kernel, twq_output output,
                               const twq_compile_desc *desc, void **data, size_t *size);

TWQ_API void twq_free(void *data);

#endif
