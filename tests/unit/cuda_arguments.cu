/* Kernels whose arguments cuda_binary.c and cuda_loading.c read from their binaries. */

#include "backends/cuda/images/copy.h"
#include "backends/cuda/steering/params.h"

struct Record {
    float values[5];
};

struct Table {
    char bytes[20000];
};

extern "C" __global__ void mixed(char a, double b, short c, Record d, float *out) {
    *out = a + b + c + d.values[3];
}

/* The stand-in driver turns any PTX into this file's cubin, so a device must find the backend's own kernels
 * here.
 */
extern "C" __global__ void twinq_copy(void *, void *, size_t) {
}

extern "C" __global__ void twinq_fill(void *, size_t, size_t) {
}

extern "C" __global__ void twinq_copy_image(image_copy_params) {
}

extern "C" __global__ void twinq_set_grids(setter_params) {
}

extern "C" __global__ void twinq_decide_pass(decider_params) {
}

namespace shapes {
template <class T> __global__ void scale(T *x) {
    *x *= 2;
}

template __global__ void scale(float *);
template __global__ void scale(int *);
} // namespace shapes

/* Its name is the start of the other's. */
extern "C" __global__ void mix() {
}

extern "C" __global__ void wide(int index, const __grid_constant__ Table table, float *out) {
    *out = table.bytes[index];
}
