/* Tests of how the CUDA backend turns the driver's errors into statuses, and above all of which ones mean
 * that the device is lost. They need no driver. */
#include <criterion/criterion.h>

#if TWINQ_WITH_CUDA
#include "backends/cuda/api.h"
#include "base/numbers.h"

/* Stands in for the driver's two functions that describe an error. */
static CUresult give_no_text(CUresult result, const char **text) {
    (void)result;
    *text = NULL;
    return CUDA_ERROR_INVALID_VALUE;
}

static twq_status status_of(CUresult result) {
    cu.cuGetErrorName = give_no_text;
    cu.cuGetErrorString = give_no_text;
    return cuda_status(result, "call");
}

/* The list has every error after which, according to cuda.h, the process or the
 * context can do no more work. */
Test(cuda_status, errors_that_end_all_further_work_lose_the_device) {
    static const CUresult fatal[] = {
        CUDA_ERROR_ASSERT,
        CUDA_ERROR_EXTERNAL_DEVICE,
        CUDA_ERROR_HARDWARE_STACK_ERROR,
        CUDA_ERROR_ILLEGAL_ADDRESS,
        CUDA_ERROR_ILLEGAL_INSTRUCTION,
        CUDA_ERROR_INVALID_ADDRESS_SPACE,
        CUDA_ERROR_INVALID_PC,
        CUDA_ERROR_LAUNCH_FAILED,
        CUDA_ERROR_LAUNCH_TIMEOUT,
        CUDA_ERROR_MISALIGNED_ADDRESS,
        CUDA_ERROR_MPS_CLIENT_TERMINATED,
#if CUDA_VERSION >= 12080
        CUDA_ERROR_CONTAINED,
        CUDA_ERROR_TENSOR_MEMORY_LEAK,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        cr_expect_eq(status_of(fatal[i]), TWQ_ERROR_DEVICE_LOST, "error %d", fatal[i]);
    }
}

Test(cuda_status, other_errors_leave_the_device_usable) {
    cr_expect_eq(status_of(CUDA_ERROR_OUT_OF_MEMORY), TWQ_ERROR_OUT_OF_DEVICE_MEMORY);
    cr_expect_eq(status_of(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES), TWQ_ERROR_LIMIT);
    cr_expect_eq(status_of(CUDA_ERROR_INVALID_VALUE), TWQ_ERROR_DRIVER);
}
#endif
