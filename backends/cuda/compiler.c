/* Compiling twinq's own CUDA source: the translation of a shader, or a kernel that is fused with one. */
#include "backends/cuda/compiler.h"

#include "backends/cuda/compiler_run.h"
#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"

/* The only header that the library's kernels include. They must compile where NVRTC is installed alone. */
static const char integer_types[] =
    "#pragma once\n"
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n"
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
    "typedef unsigned long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;\n";

/* The translator writes an infinity, a NaN or a denormal as __builtin_bit_cast of its bits, which older
 * versions of NVRTC lack. Their compile-time arithmetic, which a table of constants needs, makes every such
 * value but a NaN with a payload. For that one, the compiler's error quotes the function's name below. */
enum { FIRST_VERSION_WITH_BIT_CAST = 12040 };
#define BIT_CAST_HEADER "bit_cast.h"
static const char bit_cast_substitute[] =
    "__device__ float a_nan_with_a_payload_in_a_table_needs_cuda_12_4();\n"
    "template <int FractionBits, class T, class Bits> __device__ constexpr T from_bits(Bits bits, T least) "
    "{\n"
    "    const Bits sign = ~(~Bits(0) >> 1), one = Bits(1) << FractionBits, size = bits & ~sign;\n"
    "    const T value = size < one ? T(size) * least\n"
    "                  : size == sign - one ? T(__INFINITY__)\n"
    "                  : size == sign - one / 2 ? T(__NAN__)\n"
    "                  : T(a_nan_with_a_payload_in_a_table_needs_cuda_12_4());\n"
    "    return bits & sign ? -value : value;\n"
    "}\n"
    "__device__ constexpr float from_bits(unsigned bits) {\n"
    "    return __builtin_is_constant_evaluated() ? from_bits<23>(bits, 0x1p-149f) : __uint_as_float(bits);\n"
    "}\n"
    "__device__ constexpr double from_bits(unsigned long long bits) {\n"
    "    return __builtin_is_constant_evaluated() ? from_bits<52>(bits, 0x1p-1074) : "
    "__longlong_as_double(bits);\n"
    "}\n"
    "#define __builtin_bit_cast(T, bits) from_bits(bits)\n";

/* The job may have one option of its own. */
static twq_status compile(compiler_job job, bytes *code) {
    int version = 0;
    TRY(cuda_compiler_load(&version));
    const char *names[] = {"stdint.h", BIT_CAST_HEADER};
    const char *contents[] = {integer_types, bit_cast_substitute};
    job.header_names = names;
    job.header_contents = contents;
    job.header_count = COUNT_OF(names);
    if (version < FIRST_VERSION_WITH_BIT_CAST) {
        job.own_options[job.own_options[0] != NULL] = "--pre-include=" BIT_CAST_HEADER;
    }
    compiler_result result;
    twq_status status = compiler_run(&job, &result);
    *code = result.code;
    free(result.log);
    return status;
}

twq_status cuda_compile_plain_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code) {
    compiler_job job = {
        .source = desc->source,
        .path = desc->path,
        .options = desc->options,
        .option_count = desc->option_count,
        .architecture = architecture,
    };
    return compile(job, code);
}

twq_status cuda_compile_shader(const compile_request *request, bytes *code) {
    bytes source = {0};
    TRY(translate_shader(request->module,
                         &(translate_options){request->architecture, request->checks, request->is_epilogue,
                                              request->overlaps_launch, request->resident_groups},
                         &source));
    if (request->target == TARGET_SOURCE) {
        *code = source;
        return TWQ_OK;
    }
    compiler_job job = {
        .source = source.data,
        .path = "translation.cu",
        .own_options = {LINE_INFO_OPTION},
        .architecture = request->architecture,
        .is_portable = true,
        .to_ptx = request->target == TARGET_PTX,
    };
    twq_status status = compile(job, code);
    free(source.data);
    return status;
}
