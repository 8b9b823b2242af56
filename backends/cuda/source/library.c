#include "backends/cuda/source/library.h"

#include "base/embedded.h"
#include "base/numbers.h"

EMBEDDED(header_c_library);
EMBEDDED(header_cxx_library);
EMBEDDED(header_cub);

#define INCLUDES_PRELUDE "#include " PRELUDE_INCLUDE "\n"

const memory_header library_headers[] = {
    {"assert.h", INCLUDES_PRELUDE},
    {"cassert", INCLUDES_PRELUDE},
    {"cfloat", INCLUDES_PRELUDE},
    {"cmath", INCLUDES_PRELUDE},
    {"cstddef", INCLUDES_PRELUDE},
    {"cstdint", INCLUDES_PRELUDE},
    {"cstdio", INCLUDES_PRELUDE},
    {"cstdlib", INCLUDES_PRELUDE},
    {"float.h", INCLUDES_PRELUDE},
    {"limits.h", INCLUDES_PRELUDE},
    {"math.h", INCLUDES_PRELUDE},
    {"stddef.h", INCLUDES_PRELUDE},
    {"stdint.h", INCLUDES_PRELUDE},
    {"stdio.h", INCLUDES_PRELUDE},
    {"stdlib.h", INCLUDES_PRELUDE},
    {"string.h", INCLUDES_PRELUDE},
    {"twinq_assert.h", "#ifdef NDEBUG\n#undef assert\n#define assert(condition) ((void)0)\n#endif\n"},
    {"twinq_cub.h", (const char *)header_cub},
    /* Kernels beside a call of cuBLAS use the types that its header brings. */
    {"twinq_blas.h",
     INCLUDES_PRELUDE "#include <cuComplex.h>\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n"},
};
const size_t library_header_count = COUNT_OF(library_headers);

#define STANDARD_HEADERS                                                                                    \
    " complex.h ctype.h errno.h fenv.h float.h inttypes.h limits.h locale.h malloc.h math.h "               \
    "memory.h "                                                                                             \
    "setjmp.h signal.h stdalign.h stdarg.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h "   \
    "wchar.h "                                                                                              \
    "dirent.h dlfcn.h fcntl.h getopt.h libgen.h pthread.h sched.h strings.h unistd.h sys/mman.h "           \
    "sys/resource.h "                                                                                       \
    "sys/stat.h sys/time.h sys/times.h sys/types.h sys/wait.h "                                             \
    "algorithm any array atomic barrier bit bitset cctype cerrno cfenv cfloat charconv chrono "             \
    "cinttypes "                                                                                            \
    "climits clocale cmath codecvt compare complex concepts condition_variable csetjmp csignal cstdarg "    \
    "cstddef "                                                                                              \
    "cstdint cstdio cstdlib cstring ctime cwchar deque exception execution filesystem format forward_list " \
    "fstream "                                                                                              \
    "functional future initializer_list iomanip ios iosfwd iostream istream iterator latch limits list "    \
    "locale map "                                                                                           \
    "memory memory_resource mutex new numbers numeric optional ostream queue random ranges ratio regex "    \
    "semaphore "                                                                                            \
    "set shared_mutex source_location span sstream stack stdexcept streambuf string string_view "           \
    "system_error "                                                                                         \
    "thread tuple type_traits typeindex typeinfo unordered_map unordered_set utility valarray variant "     \
    "vector "                                                                                               \
    "version bits/stdc++.h "

const char *library_standard_substitute(const char *header) {
    if (words_contain(" assert.h cassert ", header, strlen(header))) {
        return "<twinq_assert.h>";
    }
    return words_contain(STANDARD_HEADERS, header, strlen(header)) ? PRELUDE_INCLUDE : NULL;
}

const char *library_substitute(const char *header) {
    /* The first prefix that matches decides. */
    static const struct {
        const char *prefixes[16];
        const char *substitute;
    } libraries[] = {
        {{"thrust/iterator/", "thrust/tuple.h", "thrust/pair.h", "thrust/functional.h"}, NULL},
        {{"cub/cub.cuh", "cub/device/"}, "<twinq_cub.h>"},
        {{"cublas", "cusparse", "cusolver"}, "<twinq_blas.h>"},
        {{"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "cuda_profiler_api.h",
          "cuda_gl_interop.h", "cudnn", "nccl.h", "nvml.h", "nvrtc.h", "nvtx3/", "nvToolsExt", "thrust/",
          "cub/util_allocator.cuh"},
         PRELUDE_INCLUDE},
        {{"omp.h", "mpi.h", "immintrin.h", "x86intrin.h", "torch/", "ATen/", "c10/", "pybind11/", "sys/"},
         PRELUDE_INCLUDE},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        for (const char *const *prefix = libraries[i].prefixes; *prefix; prefix++) {
            if (strncmp(header, *prefix, strlen(*prefix)) == 0) {
                return libraries[i].substitute;
            }
        }
    }
    return NULL;
}

/* The names of namespace std that NVRTC or the C part of the prelude has in the global one. Those of the
 * first list are also overloaded for complex numbers. */
#define COMPLEX_FUNCTIONS \
    " abs acos acosh asin asinh atan atanh cos cosh exp log log10 pow sin sinh sqrt tan tanh "
#define C_NAMES                                                                                          \
    COMPLEX_FUNCTIONS                                                                                    \
    "atan2 cbrt ceil copysign erf erfc exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb " \
    "isfinite "                                                                                          \
    "isinf isnan labs ldexp lgamma llabs llrint llround log1p log2 logb lrint lround modf nearbyint "    \
    "nextafter "                                                                                         \
    "remainder remquo rint round scalbn signbit tgamma trunc "                                           \
    "ceilf cosf expf fabsf floorf fmaf fmaxf fminf fmodf logf powf roundf sinf sqrtf tanf tanhf "        \
    "clock clock_t free malloc memcpy memset printf ptrdiff_t size_t "                                   \
    "int8_t int16_t int32_t int64_t intptr_t uint8_t uint16_t uint32_t uint64_t uintptr_t "

/* NVRTC has the first of these built in. Code that uses one of the others is host code that came in by
 * mistake. */
#define NOT_FROM_LIBCUDACXX " move forward initializer_list cerr cout endl map ostream string vector "

/* What device code takes from `using namespace std`, beyond the C library. */
#define UNQUALIFIED_NAMES                                                                              \
    " array clamp complex conditional conditional_t enable_if enable_if_t get is_floating_point "      \
    "is_floating_point_v is_integral is_integral_v is_same is_same_v is_signed is_signed_v make_pair " \
    "make_tuple "                                                                                      \
    "numeric_limits pair swap tie tuple "

/* Whether a token follows `space::`, and that namespace is not within `cuda`. */
static bool is_member_of(const token *at, const token *first, const char *space) {
    return at - first >= 2 && token_is(at - 1, "::") && token_is(at - 2, space) &&
           !(at - first >= 4 && token_is(at - 3, "::") && token_is(at - 4, "cuda"));
}

static bool is_unqualified_use(const token *at, token_range range) {
    return at + 1 < range.end && token_is_any(at + 1, " < ( ") && token_is_any(at, UNQUALIFIED_NAMES) &&
           (at == range.begin || !token_is_any(at - 1, " :: . -> ")) && !at->name->is_declared &&
           !at->name->has_device_function && !at->name->macros;
}

twq_status library_add_needs(library_needs *needs, token_range range, bool opens_std) {
    for (const token *at = range.begin; at < range.end; at++) {
        if (!at->name || at->is_host || at->is_unused) {
            continue;
        }
        bool is_thrust = is_member_of(at, range.begin, "thrust");
        bool is_std = is_member_of(at, range.begin, "std");
        bool is_unqualified = opens_std && is_unqualified_use(at, range);
        if (is_std && token_is_any(at, C_NAMES)) {
            TRY(ARRAY_PUSH(&needs->c_names, at->name));
        } else if (is_thrust || is_unqualified || (is_std && !token_is_any(at, NOT_FROM_LIBCUDACXX))) {
            needs->cxx = true;
            needs->thrust |= is_thrust;
            needs->complex |= token_is(at, "complex");
            TRY(is_unqualified ? ARRAY_PUSH(&needs->cxx_names, at->name) : TWQ_OK);
        }
    }
    return TWQ_OK;
}

void library_free_needs(library_needs *needs) {
    free((void *)needs->c_names.items);
    free((void *)needs->cxx_names.items);
    *needs = (library_needs){0};
}

static bool is_opened_std(const token *at, token_range range) {
    return at - range.begin >= 2 && at + 1 < range.end && token_is(at, "std") &&
           token_is(at - 1, "namespace") && token_is(at + 1, ";");
}

bool library_opens_std(token_range range) {
    for (const token *at = range.begin; at < range.end; at++) {
        if (is_opened_std(at, range) && !at->is_host) {
            return true;
        }
    }
    return false;
}

/* Opening all of libcu++ would make each math function ambiguous with the one that is built in. */
void library_narrow_std(const library_needs *needs, token_range range) {
    for (token *at = range.begin; at < range.end; at++) {
        if (is_opened_std(at, range) && !at->is_host) {
            at->replacement = needs->cxx ? "twinq_std" : NULL;
        }
    }
}

static void write_cxx_library(const library_needs *needs, text *out) {
    text_format(out, "%s", (const char *)header_cxx_library);
    if (needs->thrust) {
        text_format(out,
                    "#include <thrust/functional.h>\n#include <thrust/pair.h>\n#include <thrust/tuple.h>\n"
                    "namespace thrust { using namespace ::cuda::std; }\n");
    }
    text_format(out, "namespace twinq_std {\n");
    for (size_t i = 0; i < needs->cxx_names.count; i++) {
        const source_name *name = needs->cxx_names.items[i];
        text_format(out, "using ::std::%.*s;\n", (int)name->length, name->text);
    }
    text_format(out, "}\n");
}

void library_write_prelude(const library_needs *needs, text *out) {
    text_format(out, "#pragma once\nextern \"C++\" {\n%s%s",
                needs->long_long_integers ? "#define TWINQ_LONG_LONG_INTEGERS\n" : "",
                (const char *)header_c_library);
    if (needs->cxx) {
        write_cxx_library(needs, out);
    }
    text_format(out, "namespace std {\n");
    for (size_t i = 0; i < needs->c_names.count; i++) {
        const source_name *name = needs->c_names.items[i];
        if (!needs->complex || !words_contain(COMPLEX_FUNCTIONS, name->text, name->length)) {
            text_format(out, "using ::%.*s;\n", (int)name->length, name->text);
        }
    }
    text_format(out, "}\n}\n");
}
