/* What device code gets from the host's C headers under nvcc. NVRTC has the functions built in, and libcu++
 * has the integers' limits, so this adds the rest. libcu++'s <cmath> is not used: its functions would be
 * ambiguous with the built-in ones under `using namespace std`. */

/* libcu++ defines some of these macros again, with the same values. */
#pragma nv_diag_suppress 47

#if __has_include(<cuda/std/climits>)
#include <cuda/std/climits>
#if defined(_CCCL_BEGIN_NAMESPACE_CUDA_STD)
#define TWINQ_IN_LIBCUDACXX(names) _CCCL_BEGIN_NAMESPACE_CUDA_STD names _CCCL_END_NAMESPACE_CUDA_STD
#elif defined(_LIBCUDACXX_BEGIN_NAMESPACE_STD)
#define TWINQ_IN_LIBCUDACXX(names) _LIBCUDACXX_BEGIN_NAMESPACE_STD names _LIBCUDACXX_END_NAMESPACE_STD
#endif
#endif

/* libcu++ makes the 64-bit integers `long long`. On the host they are `long`, as size_t is, and code relies
 * on that. So libcu++'s definitions get other names, unless another header insists on them. */
#if __has_include(<cuda/std/climits>) && (defined(TWINQ_LONG_LONG_INTEGERS) || !defined(TWINQ_IN_LIBCUDACXX))
#include <cuda/std/cstdint>
#elif !defined(TWINQ_LONG_LONG_INTEGERS)
typedef long int64_t;
typedef unsigned long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;
#ifdef TWINQ_IN_LIBCUDACXX
TWINQ_IN_LIBCUDACXX(using ::int64_t; using ::uint64_t; using ::intptr_t; using ::uintptr_t;)
#define int64_t twinq_long_long
#define uint64_t twinq_unsigned_long_long
#define intptr_t twinq_long_long_pointer
#define uintptr_t twinq_unsigned_long_long_pointer
#include <cuda/std/cstdint>
#undef int64_t
#undef uint64_t
#undef intptr_t
#undef uintptr_t
#undef INT64_C
#undef UINT64_C
#undef SIZE_MAX
#endif
#define INT64_C(value) value##L
#define UINT64_C(value) value##UL
#define SIZE_MAX 18446744073709551615UL
#endif

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long ssize_t;

#ifndef offsetof
#define offsetof(type, member) ((size_t)__INTADDR__(&((type *)0)->member))
#endif

#define PRId32 "d"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "lld"
#define PRIu64 "llu"
#define PRIx64 "llx"
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 2147483647

#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define FLT_TRUE_MIN 0x1p-149f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define FLT_EPSILON 0x1p-23f
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#define DBL_TRUE_MIN 0x1p-1074
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_EPSILON 0x1p-52

#undef INFINITY
#undef NAN
#define INFINITY ((float)__INFINITY__)
#define NAN ((float)__NAN__)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)__INFINITY__)
#define MAXFLOAT FLT_MAX
#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

/* In C++, a math function computes in double if an argument is an integer, or if two differ in type. */
namespace twinq_math {
template <class T> struct number {};
template <class T> struct integer {};
template <class A, class B> struct mixed : number<A> {};
template <> struct mixed<float, float> {};
template <> struct mixed<double, double> {};
#define TWINQ_NUMBER(kind, T) \
    template <> struct kind<T> { typedef double type; };
#define TWINQ_INTEGER(T) TWINQ_NUMBER(number, T) TWINQ_NUMBER(integer, T)
/* clang-format off */
TWINQ_NUMBER(number, float) TWINQ_NUMBER(number, double)
TWINQ_INTEGER(char) TWINQ_INTEGER(signed char) TWINQ_INTEGER(unsigned char) TWINQ_INTEGER(short)
TWINQ_INTEGER(unsigned short) TWINQ_INTEGER(int) TWINQ_INTEGER(unsigned) TWINQ_INTEGER(long)
TWINQ_INTEGER(unsigned long) TWINQ_INTEGER(long long) TWINQ_INTEGER(unsigned long long)
}

#define TWINQ_UNARY(f) \
    template <class T> __device__ inline typename twinq_math::integer<T>::type f(T x) { return f((double)x); }
#define TWINQ_BINARY(f) \
    template <class A, class B, class = typename twinq_math::number<B>::type> \
    __device__ inline typename twinq_math::mixed<A, B>::type f(A a, B b) { return f((double)a, (double)b); }
TWINQ_UNARY(sqrt) TWINQ_UNARY(cbrt) TWINQ_UNARY(exp) TWINQ_UNARY(exp2) TWINQ_UNARY(expm1) TWINQ_UNARY(log)
TWINQ_UNARY(log2) TWINQ_UNARY(log10) TWINQ_UNARY(log1p) TWINQ_UNARY(sin) TWINQ_UNARY(cos) TWINQ_UNARY(tan)
TWINQ_UNARY(asin) TWINQ_UNARY(acos) TWINQ_UNARY(atan) TWINQ_UNARY(sinh) TWINQ_UNARY(cosh) TWINQ_UNARY(tanh)
TWINQ_UNARY(fabs) TWINQ_UNARY(floor) TWINQ_UNARY(ceil) TWINQ_UNARY(round) TWINQ_UNARY(trunc) TWINQ_UNARY(rint)
TWINQ_UNARY(erf) TWINQ_UNARY(tgamma) TWINQ_UNARY(lgamma)
TWINQ_BINARY(pow) TWINQ_BINARY(atan2) TWINQ_BINARY(fmod) TWINQ_BINARY(hypot) TWINQ_BINARY(remainder)
TWINQ_BINARY(fmin) TWINQ_BINARY(fmax) TWINQ_BINARY(copysign)
/* clang-format on */
#undef TWINQ_NUMBER
#undef TWINQ_INTEGER
#undef TWINQ_UNARY
#undef TWINQ_BINARY
