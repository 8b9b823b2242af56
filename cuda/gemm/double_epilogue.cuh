/* The epilogue for f64: out = activation(alpha * sums + beta * C + bias), with all the arithmetic in f64. */
#pragma once

#include "cuda/gemm/epilogue.cuh"

/* GELU's tanh form and SiLU are both x / (1 + exp(-y)). The numerator is bounded below, so that minus
 * infinity gives zero, and the exponent carries a NaN to the result. It is too long to be inlined for every
 * value. */
__device__ __noinline__ inline double activate_smoothly(twq_activation activation, double x) {
    constexpr double GELU_LINEAR = 1.5957691216057308; /* twice the square root of 2 / pi */
    constexpr double LEAST_NUMERATOR = -1024;
    double y = activation == TWQ_ACTIVATION_GELU ? GELU_LINEAR * (x + 0.044715 * x * x * x) : x;
    return fmax(x, LEAST_NUMERATOR) / (1 + exp(-y));
}

/* Finishes and stores Count sums of one row. They are pairs of neighbouring columns, which start PairStride
 * columns apart. The window is at the position of the first. */
template <int PairStride, int Count>
DEVICE void finish_doubles(const cuda_gemm_launch &launch, const Tile &tile, Window window,
                           double (&sums)[Count]) {
    const cuda_product &product = *tile.product;
    auto for_each_element = [&](uint64_t start, uint64_t pitch, auto function) {
        double *first = &in_global<double>(window.address_in(start, pitch, sizeof(double)));
#pragma unroll
        for (int i = 0; i < Count; i++) {
            int column = i / 2 * PairStride + i % 2;
            if (window.rows > 0 && column < window.columns) {
                function(sums[i], first[column]);
            }
        }
    };
#pragma unroll
    for (int i = 0; i < Count; i++) {
        sums[i] *= __longlong_as_double(product.alpha);
    }
    if (product.c.address) {
        double beta = __longlong_as_double(product.beta);
        for_each_element(tile.start_of(product.c), product.c.pitch,
                         [&](double &sum, double c) { sum = fma(beta, c, sum); });
    }
    if (product.bias.address) {
        for_each_element(tile.start_of(product.bias), 0, [](double &sum, double bias) { sum += bias; });
    }
#pragma unroll
    for (int i = 0; i < Count; i++) {
        if (launch.activation == TWQ_ACTIVATION_RELU) {
            sums[i] = sums[i] < 0 ? 0 : sums[i];
        } else if (launch.activation != TWQ_ACTIVATION_NONE) {
            sums[i] = activate_smoothly(launch.activation, sums[i]);
        }
    }
    for_each_element(tile.start_of(product.out) + tile.split * launch.split_stride, product.out.pitch,
                     [](double sum, double &out) { out = sum; });
}

/* These finish and store four neighbouring sums of any accumulator type. */
DEVICE void finish_quad(const cuda_gemm_launch &launch, const Tile &tile, Window window, double (&sums)[4]) {
    finish_doubles<2>(launch, tile, window, sums);
}

template <class Sum>
DEVICE void finish_quad(const cuda_gemm_launch &launch, const Tile &tile, Window window, Sum (&sums)[4]) {
    OutputFragment<1, 0, 1, 0, 4> fragment;
#pragma unroll
    for (int i = 0; i < 4; i++) {
        fragment.values[i] = accumulator_bits(sums[i]);
    }
    fragment.finish<IS_SAME<Sum, int32_t>>(launch, tile, window);
}
