/* A package holds a shader compiled ahead of time, with one variant for each of several sets of constants.
 *
 * It is a sealed record (see record.h) of these fields:
 *
 *   the magic number
 *   the version
 *   the number of variants, and for each variant:
 *       its constants, as an array of twq_constant sorted by id
 *       its SPIR-V
 *       the number of its pieces of CUDA code, and for each piece:
 *           its architecture, its flags and its bytes
 *
 * Every later twinq must read each version that has been released. Version 1 has the same layout as version
 * 2, but its code has either all the bounds checks or none, and never a monitor.
 *
 * The CUDA code takes its arguments as backends/cuda/translate/translate.h describes. A change to those
 * arguments needs a new version. */
#ifndef TWINQ_SHADER_PACKAGE_H
#define TWINQ_SHADER_PACKAGE_H

#include "shader/cuda_image.h"
#include "shader/record.h"
#include "shader/shader.h"
#include "shader/source.h"

/* One piece of CUDA code: a cubin or PTX. */
typedef struct package_code {
    cuda_image image;
    bounds_checks checks;
    uint32_t monitor; /* which monitor it has in it, as monitor_tag says; 0 for none */
    bytes code;
} package_code;

/* The shader for one set of constants. Its fields point into the package. */
typedef struct package_variant {
    uint64_t version; /* the version of the whole package */
    bytes spirv;
    record_reader codes; /* positioned at the number of pieces of code */
} package_variant;

bool package_has_magic(const void *data, size_t size);

/* To write a package, call these in order: the start, then each variant followed by its pieces of code. Then
 * seal the record. */
void package_put_start(text *out, size_t variant_count);
void package_put_variant(text *out, const twq_kernel_desc *desc, const shader *module, size_t code_count);
void package_put_code(text *out, const package_code *code);

/* Checks the package, and finds the variant for the source's constants. */
twq_status package_find_variant(const shader_source *source, package_variant *variant);

/* Finds the best code that runs on an architecture and has this monitor and at least these checks. The newest
 * cubin is best, and PTX comes last. The size is 0 if there is none. */
bytes package_find_code(const package_variant *variant, uint32_t architecture, bounds_checks least,
                        uint32_t monitor);

#endif
