#include "commands/bench/yardsticks/blas.h"

#include "base/os/gpu_software.h"
#include "common/elements.h"

enum { OLDEST_MAJOR = 12, VERSIONS_PER_MAJOR = 1000 };

/* Values of cublas_api.h and library_types.h. */
enum {
    STATUS_NOT_SUPPORTED = 15,
    DATA_F32 = 0,
    DATA_F64 = 1,
    DATA_F16 = 2,
    DATA_I8 = 3,
    DATA_I32 = 10,
    DATA_BF16 = 14,
    COMPUTE_F32 = 68,
    COMPUTE_F64 = 70,
    COMPUTE_I32 = 72,
};

/* A library of a newer major version than the driver's loads, but does not start, so the search begins at the
 * driver's version. */
void *blas_load(const cuda_driver *driver, bool is_lt) {
    for (int major = driver->version / VERSIONS_PER_MAJOR; major >= OLDEST_MAJOR; major--) {
        short_text name = format_short(is_lt ? CUBLASLT_LIBRARY_FORMAT : CUBLAS_LIBRARY_FORMAT, major);
        void *library = toolkit_open_library(name.text);
        if (library) {
            return library;
        }
    }
    return toolkit_open_library(is_lt ? CUBLASLT_LIBRARY_OF_ANY_VERSION : CUBLAS_LIBRARY_OF_ANY_VERSION);
}

bool blas_try(bench *b, const char *library, const char *(*status_name)(int status), int status) {
    if (status == STATUS_NOT_SUPPORTED) {
        bench_skip(b, "%s does not support this problem", library);
    } else if (status) {
        bench_fail(b, "%s gave %s", library, status_name(status));
    }
    return bench_is_ok(b);
}

int blas_data_type(bench *b, twq_type type) {
    switch (type) {
    case TWQ_TYPE_F16:
        return DATA_F16;
    case TWQ_TYPE_BF16:
        return DATA_BF16;
    case TWQ_TYPE_F32:
        return DATA_F32;
    case TWQ_TYPE_F64:
        return DATA_F64;
    case TWQ_TYPE_I8:
        return DATA_I8;
    case TWQ_TYPE_I32:
        return DATA_I32;
    default:
        bench_fail(b, "the benchmark does not know cuBLAS's name for %s", twq_type_name(type));
        return 0;
    }
}

int blas_compute_type(twq_type inputs) {
    if (inputs == TWQ_TYPE_F64) {
        return COMPUTE_F64;
    }
    return type_is_real(inputs) ? COMPUTE_F32 : COMPUTE_I32;
}
