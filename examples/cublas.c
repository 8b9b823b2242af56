/* Calls cuBLAS on twinq's buffers, in order with the commands of a twinq queue. */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <twinq_cuda.h>

#include "example.h"

enum { M = 48, N = 64, K = 80 };

static void check_cuda(int status, const char *call) {
    if (status != 0) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        exit(1);
    }
}

static float *device_pointer(twq_buffer *buffer) {
    void *pointer;
    TRY(twq_cuda_get_pointer(buffer, &pointer));
    return pointer;
}

int main(void) {
    static float a[M * K], b[K * N], product[M * N], expected[M * N];
    fill_with_samples(a, M * K, 1);
    fill_with_samples(b, K * N, 2);
    multiply_on_host(twq_mnk(M, N, K), a, b, expected);

    gpu on = gpu_open("cuda");
    twq_buffer *a_buffer = device_buffer(&on, a, sizeof a);
    twq_buffer *b_buffer = device_buffer(&on, b, sizeof b);
    twq_buffer *product_buffer = device_buffer(&on, NULL, sizeof product);

    /* On the stream behind the queue, cuBLAS runs after the writes above and before the read below. */
    int ordinal;
    cudaStream_t stream;
    cublasHandle_t cublas;
    TRY(twq_cuda_get_ordinal(on.device, &ordinal));
    TRY(twq_cuda_get_stream(on.queue, &stream));
    check_cuda(cudaSetDevice(ordinal), "cudaSetDevice");
    check_cuda(cublasCreate(&cublas), "cublasCreate");
    check_cuda(cublasSetStream(cublas, stream), "cublasSetStream");

    /* cuBLAS is column-major, so it computes the row-major A * B when it is given B first. */
    const float alpha = 1, beta = 0;
    check_cuda(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, N, M, K, &alpha, device_pointer(b_buffer), N,
                           device_pointer(a_buffer), K, &beta, device_pointer(product_buffer), N),
               "cublasSgemm");
    TRY(twq_read(on.queue, product, product_buffer, 0, sizeof product));
    expect_equal(product, expected, M * N);
    printf("%s: cuBLAS multiplied twinq's buffers\n", on.info.id);

    check_cuda(cublasDestroy(cublas), "cublasDestroy");
    twq_buffer_destroy(product_buffer);
    twq_buffer_destroy(b_buffer);
    twq_buffer_destroy(a_buffer);
    gpu_close(&on);
}
