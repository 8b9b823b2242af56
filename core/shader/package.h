/* Packages: a shader compiled ahead of time, for each of several sets of constants.
 *
 * A package is a sealed record (record.h), and every later twinq must read each released version of it:
 *   the magic number, the version, the number of variants, and for each variant
 *     its constants, sorted by id, as an array of twq_constant;
 *     its SPIR-V;
 *     the number of its pieces of CUDA code, and for each its architecture, its flags and its bytes.
 * Version 1 has the same layout as version 2, but its code has either all checks or none.
 * The CUDA code takes its arguments as backends/cuda/translate/translate.h says. To change those is to change
 * the version. */
#ifndef TWINQ_SHADER_PACKAGE_H
#define TWINQ_SHADER_PACKAGE_H

#include "shader/record.h"
#include "shader/shader.h"
#include "shader/source.h"

typedef struct package_code {
    uint64_t architecture;
    bool is_ptx;
    bounds_checks checks;
    bytes code;
} package_code;

/* One set of constants. It points into the package. */
typedef struct package_variant {
    uint64_t version; /* of the package */
    bytes spirv;
    record_reader codes;
} package_variant;

bool package_has_magic(const void *data, size_t size);

/* Write the start, then each variant followed by its pieces of code, and seal the record. */
void package_put_start(text *out, size_t variant_count);
void package_put_variant(text *out, const twq_kernel_desc *desc, const shader *module, size_t code_count);
void package_put_code(text *out, const package_code *code);

/* Checks the package, and finds the variant for the source's constants. */
twq_status package_find_variant(const shader_source *source, package_variant *variant);

/* The best code that runs on an architecture and has at least these checks; its size is 0 if there is none.
 */
bytes package_find_code(const package_variant *variant, uint32_t architecture, bounds_checks least);

#endif
