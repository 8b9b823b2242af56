/* The entry points of the sort kernels. Their names give the bytes of a key and of a value, and the items. */
#include "cuda/sort/count.cuh"
#include "cuda/sort/scatter.cuh"
#include "cuda/sort/starts.cuh"

#define ENTRY(name, threads, resident)                              \
    extern "C" __global__ void __launch_bounds__(threads, resident) \
        name(const __grid_constant__ cuda_sort_launch launch)

/* The workgroups that fill an SM: 2,048 threads in a data centre's GPUs, and at least 1,024 in the others. */
constexpr int MOST_RESIDENT = __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 ? 4 : 2;

#define COUNT_ENTRY(key_bytes)                         \
    ENTRY(count_##key_bytes, THREADS, MOST_RESIDENT) { \
        count_band<key_bytes>(launch);                 \
    }
COUNT_ENTRY(2)
COUNT_ENTRY(4)
COUNT_ENTRY(8)

ENTRY(starts, CUDA_SORT_STARTS_THREADS, 1) {
    find_starts(launch);
}

#define SCATTER_ENTRY(key_bytes, value_bytes, items)                   \
    ENTRY(scatter_##key_bytes##_##value_bytes##_##items, THREADS, 2) { \
        scatter_tile<key_bytes, value_bytes, items>(launch);           \
    }
CUDA_SORT_SCATTER_KERNELS(SCATTER_ENTRY)
