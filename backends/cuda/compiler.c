#include "backends/cuda/compiler.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#include "backends/cuda/translate/translate.h"
#include "base/numbers.h"
#include "base/os/gpu_software.h"
#include "base/os/isolate.h"

enum {
    MAX_ARCHITECTURES = 128,
    FIRST_SPECIFIC_ARCHITECTURE = 90, /* the first that has an "a" target */
    OWN_OPTION_COUNT = 4,             /* room for the options that gather_options adds to the caller's */
};

/* NVRTC aborts the process when it runs out of memory, so it is started only if this much is free. Its
 * library takes about 110 MiB, and compiling 450 KB of straight-line source was measured to take 170 MiB. */
#define NVRTC_BASE_BYTES (192 * MIB)
#define NVRTC_BYTES_PER_SOURCE_BYTE KIB

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
    X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
    X(nvrtcGetCUBIN) X(nvrtcGetCUBINSize) X(nvrtcGetErrorString) X(nvrtcGetLoweredName) \
    X(nvrtcGetNumSupportedArchs) X(nvrtcGetPTX) X(nvrtcGetPTXSize) X(nvrtcGetProgramLog) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetSupportedArchs) X(nvrtcVersion)
/* clang-format on */

/* NVRTC's functions, and what is known about the loaded library. */
static struct {
#define NVRTC_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    NVRTC_FUNCTIONS(NVRTC_MEMBER)
#undef NVRTC_MEMBER
    int version;                          /* 0 until loaded */
    int architectures[MAX_ARCHITECTURES]; /* those that it supports, ascending, then zeros */
    const char *path;                     /* the library's file, or NULL if that is unknown */
} nvrtc;

/* NVRTC has none of the host's headers. Kernels commonly include a few of them, for functions that NVRTC has
 * built in anyway, or for a few types and constants. These substitutes let such kernels compile. */
#define INTEGER_TYPES                                                                                 \
    "#pragma once\n"                                                                                  \
    "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n" \
    "typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"    \
    "typedef unsigned long uint64_t; typedef long intptr_t; typedef unsigned long uintptr_t;\n"
#define FLOAT_LIMITS                     \
    "#define FLT_MAX 3.402823466e+38f\n" \
    "#define FLT_MIN 1.175494351e-38f\n" \
    "#define FLT_EPSILON 1.192092896e-7f\n"
#define MATH_CONSTANTS                              \
    "#define INFINITY __int_as_float(0x7f800000)\n" \
    "#define NAN __int_as_float(0x7fc00000)\n"      \
    "#define M_PI 3.14159265358979323846\n"

static const struct {
    const char *name;
    const char *contents;
} substitute_headers[] = {
    {"stdint.h", INTEGER_TYPES},
    {"cstdint", INTEGER_TYPES},
    {"float.h", FLOAT_LIMITS},
    {"cfloat", FLOAT_LIMITS},
    {"math.h", MATH_CONSTANTS},
    {"cmath", MATH_CONSTANTS},
    {"stdio.h", ""},
    {"cstdio", ""},
    {"stdlib.h", ""},
    {"cstdlib", ""},
    {"stddef.h", ""},
    {"cstddef", ""},
    {"assert.h", ""},
    {"cassert", ""},
    {"cuda.h", ""},
    {"cuda_runtime.h", ""},
    {"device_launch_parameters.h", ""},
};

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

/* NVRTC may look for its second library only on the system's library path, which fails if it was itself found
 * through CUDA_HOME. It does accept one that is loaded already. */
static void load_builtins(int major, int minor) {
    int folder_length = nvrtc.path ? path_folder_length(nvrtc.path) : 0;
    if (folder_length > 0) {
        char path[PATH_CAPACITY];
        snprintf(path, sizeof path, "%.*s" NVRTC_BUILTINS_LIBRARY_FORMAT, folder_length, nvrtc.path, major,
                 minor);
        library_open(path);
    }
}

static twq_status load_nvrtc(void) {
    TRY(require_free_memory(NVRTC_BASE_BYTES));
    char name[32];
    snprintf(name, sizeof name, NVRTC_LIBRARY_FORMAT, CUDA_VERSION / 1000);
    void *library = toolkit_open_library(name);
    bool has_functions = library != NULL;
#define NVRTC_FIND(function) \
    has_functions = has_functions && library_function(library, #function, &nvrtc.function);
    NVRTC_FUNCTIONS(NVRTC_FIND)
#undef NVRTC_FIND
    int major = 0;
    int minor = 0;
    int count = 0;
    if (!has_functions || nvrtc.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
        nvrtc.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count >= MAX_ARCHITECTURES ||
        nvrtc.nvrtcGetSupportedArchs(nvrtc.architectures) != NVRTC_SUCCESS) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "NVRTC (%s) is missing, so CUDA cannot compile shaders or source: install the "
                    "CUDA Toolkit, and set CUDA_HOME or the library path to it",
                    name);
    }
    nvrtc.path = library_path(library, "nvrtcVersion");
    load_builtins(major, minor);
    nvrtc.version = 1000 * major + 10 * minor;
    return TWQ_OK;
}

twq_status cuda_compiler_load(int *version) {
    static mutex lock = MUTEX_INITIALIZER;
    mutex_lock(&lock);
    twq_status status = nvrtc.version > 0 ? TWQ_OK : load_nvrtc();
    *version = nvrtc.version;
    mutex_unlock(&lock);
    return status;
}

/* The state of one run of NVRTC. */
typedef struct compilation {
    const twq_cuda_desc *desc;
    /* The source comes from the shader translator, so it includes no header and its entry's name is not
     * mangled. */
    bool is_translation;
    bool holds_translation; /* only a part of the source comes from the translator */
    uint32_t architecture;
    bool to_ptx;
    arena memory;
    nvrtcProgram program;
    const char **options;
    int option_count;
} compilation;

static twq_status check_result(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) {
        return TWQ_OK;
    }
    return FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? TWQ_ERROR_OUT_OF_HOST_MEMORY : TWQ_ERROR_COMPILE,
                "NVRTC: %s", nvrtc.nvrtcGetErrorString(result));
}

/* Lowers the job's architecture to the nearest one that NVRTC knows. If the two differ, the job produces PTX,
 * which the driver can still compile for the actual GPU. */
static twq_status choose_architecture(compilation *job) {
    uint32_t nearest = 0;
    for (const int *known = nvrtc.architectures; *known && (uint32_t)*known <= job->architecture; known++) {
        nearest = (uint32_t)*known;
    }
    if (nearest == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "NVRTC needs sm_%d or later, not sm_%u", nvrtc.architectures[0],
                    job->architecture);
    }
    job->to_ptx |= nearest != job->architecture;
    job->architecture = nearest;
    return TWQ_OK;
}

static bool needs_bit_cast_substitute(const compilation *job) {
    return (job->is_translation || job->holds_translation) && nvrtc.version < FIRST_VERSION_WITH_BIT_CAST;
}

static twq_status gather_options(compilation *job) {
    const twq_cuda_desc *desc = job->desc;
    job->options = ARENA_NEW(&job->memory, const char *, desc->option_count + OWN_OPTION_COUNT);
    if (!job->options) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    bool has_architecture = false;
    for (size_t i = 0; i < desc->option_count; i++) {
        const char *option = desc->options[i];
        has_architecture |=
            strstr(option, "-arch") == option || strstr(option, "--gpu-architecture") == option;
        job->options[job->option_count++] = option;
    }
    if (!has_architecture) {
        /* The architecture-specific targets, such as sm_90a, add instructions such as wgmma. Their code runs
         * only on exactly that architecture. */
        bool specific =
            !job->is_translation && !job->to_ptx && job->architecture >= FIRST_SPECIFIC_ARCHITECTURE;
        job->options[job->option_count++] =
            arena_format(&job->memory, "-arch=%s_%u%s", job->to_ptx ? "compute" : "sm", job->architecture,
                         specific ? "a" : "");
    }
    if (needs_bit_cast_substitute(job)) {
        job->options[job->option_count++] = "--pre-include=" BIT_CAST_HEADER;
    }
    char headers[PATH_CAPACITY];
    if (!job->is_translation && nvrtc.path && toolkit_include_directory(nvrtc.path, headers)) {
        job->options[job->option_count++] = arena_format(&job->memory, "-I%s", headers);
        job->options[job->option_count++] = arena_format(&job->memory, "-I%s" PATH_SEPARATOR "cccl", headers);
    }
    for (int i = 0; i < job->option_count; i++) {
        if (!job->options[i]) {
            return FAIL_HOST_MEMORY();
        }
    }
    return TWQ_OK;
}

static twq_status create_program(compilation *job) {
    const char *names[COUNT_OF(substitute_headers) + 1];
    const char *contents[COUNT_OF(substitute_headers) + 1];
    int count = 0;
    if (!job->is_translation) {
        for (; count < (int)COUNT_OF(substitute_headers); count++) {
            names[count] = substitute_headers[count].name;
            contents[count] = substitute_headers[count].contents;
        }
    }
    if (needs_bit_cast_substitute(job)) {
        names[count] = BIT_CAST_HEADER;
        contents[count++] = bit_cast_substitute;
    }
    const twq_cuda_desc *desc = job->desc;
    TRY(check_result(nvrtc.nvrtcCreateProgram(
        &job->program, desc->source, desc->path ? desc->path : "source.cu", count, contents, names)));
    return job->is_translation ? TWQ_OK
                               : check_result(nvrtc.nvrtcAddNameExpression(job->program, desc->entry));
}

/* Replaces the error message with the compiler's log, if there is one. Returns the status. */
static twq_status explain_failure(compilation *job, twq_status status) {
    size_t size = 0;
    nvrtc.nvrtcGetProgramLogSize(job->program, &size);
    char *log = size > 1 ? arena_allocate(&job->memory, size, 1) : NULL;
    if (log && nvrtc.nvrtcGetProgramLog(job->program, log) == NVRTC_SUCCESS) {
        bool ends_in_newline = log[size - 2] == '\n';
        error_set("%.*s", (int)size - 1 - ends_in_newline, log);
    }
    return status;
}

static twq_status copy_code(const compilation *job, bytes *code) {
    size_t size = 0;
    if (!job->to_ptx) {
        TRY(check_result(nvrtc.nvrtcGetCUBINSize(job->program, &size)));
    }
    /* There is no cubin either if the caller's own options chose a virtual architecture. */
    bool is_ptx = size == 0;
    if (is_ptx) {
        TRY(check_result(nvrtc.nvrtcGetPTXSize(job->program, &size)));
    }
    char *data = memory_allocate(size + 1, 1);
    if (!data) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = check_result(is_ptx ? nvrtc.nvrtcGetPTX(job->program, data)
                                            : nvrtc.nvrtcGetCUBIN(job->program, data));
    if (status != TWQ_OK) {
        free(data);
        return status;
    }
    *code = (bytes){data, is_ptx ? strlen(data) : size};
    return TWQ_OK;
}

static twq_status run_nvrtc(compilation *job, bytes *code, char **symbol) {
    int version = 0;
    TRY(cuda_compiler_load(&version));
    TRY(require_free_memory(NVRTC_BASE_BYTES + NVRTC_BYTES_PER_SOURCE_BYTE * strlen(job->desc->source)));
    TRY(choose_architecture(job));
    TRY(gather_options(job));
    TRY(create_program(job));
    twq_status status =
        check_result(nvrtc.nvrtcCompileProgram(job->program, job->option_count, job->options));
    if (status != TWQ_OK) {
        return explain_failure(job, status);
    }
    if (symbol) {
        const char *lowered = NULL;
        TRY(check_result(nvrtc.nvrtcGetLoweredName(job->program, job->desc->entry, &lowered)));
        *symbol = string_copy(lowered);
        if (!*symbol) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return copy_code(job, code);
}

static twq_status compile(compilation job, bytes *code, char **symbol) {
    twq_status status = run_nvrtc(&job, code, symbol);
    if (job.program) {
        nvrtc.nvrtcDestroyProgram(&job.program);
    }
    arena_free(&job.memory);
    return status;
}

twq_status cuda_compile_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code, char **symbol) {
    return compile((compilation){.desc = desc, .architecture = architecture}, code, symbol);
}

twq_status cuda_compile_plain_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code) {
    return compile((compilation){.desc = desc, .architecture = architecture, .holds_translation = true}, code,
                   NULL);
}

twq_status cuda_compile_shader(const compile_request *request, bytes *code) {
    bytes source = {0};
    TRY(translate_shader(request->module,
                         &(translate_options){request->architecture, request->checks, request->is_epilogue},
                         &source));
    if (request->target == TARGET_SOURCE) {
        *code = source;
        return TWQ_OK;
    }
    compilation job = {
        .desc = &(twq_cuda_desc){.source = source.data, .path = "translation.cu"},
        .is_translation = true,
        .architecture = request->architecture,
        .to_ptx = request->target == TARGET_PTX,
    };
    twq_status status = compile(job, code, NULL);
    free(source.data);
    return status;
}
