/* Instantiates the five algorithms of CUB that are yardsticks, and nothing more, since each is slow to
 * compile. */
#define CCCL_DISABLE_NVTX
#define NVTX_DISABLE

#include "tools/twinq/commands/bench/yardsticks/cub_calls.h"

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

static __global__ void empty_kernel() {
}

static cudaError_t enqueue(cub_call call, cub_arguments &with) {
    const auto in = static_cast<const uint32_t *>(with.in);
    const auto out = static_cast<uint32_t *>(with.out);
    const auto second_out = static_cast<uint32_t *>(with.second_out);
    const auto stream = static_cast<cudaStream_t>(with.stream);
    constexpr int key_bits = 32;
    switch (call) {
    case CUB_REDUCE:
        return cub::DeviceReduce::Sum(with.workspace, with.workspace_bytes,
                                      static_cast<const float *>(with.in), static_cast<float *>(with.out),
                                      with.count, stream);
    case CUB_SCAN:
        return cub::DeviceScan::ExclusiveSum(with.workspace, with.workspace_bytes, in, out, with.count,
                                             stream);
    case CUB_SELECT:
        return cub::DeviceSelect::Flagged(with.workspace, with.workspace_bytes, in,
                                          static_cast<const uint8_t *>(with.second_in), out, second_out,
                                          with.count, stream);
    case CUB_SORT_KEYS:
        return cub::DeviceRadixSort::SortKeys(with.workspace, with.workspace_bytes, in, out, with.count, 0,
                                              key_bits, stream);
    case CUB_SORT_PAIRS:
        return cub::DeviceRadixSort::SortPairs(with.workspace, with.workspace_bytes, in, out,
                                               static_cast<const uint32_t *>(with.second_in), second_out,
                                               with.count, 0, key_bits, stream);
    }
    return cudaErrorInvalidValue;
}

const char *cub_enqueue(cub_call call, cub_arguments *arguments) {
    const cudaError_t error = enqueue(call, *arguments);
    return error == cudaSuccess ? nullptr : cudaGetErrorName(error);
}

int cub_runs_here(void) {
    cudaFuncAttributes attributes;
    const cudaError_t error = cudaFuncGetAttributes(&attributes, empty_kernel);
    cudaGetLastError();
    return error == cudaSuccess;
}

int cub_version(void) {
    return CUB_VERSION;
}
