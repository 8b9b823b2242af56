/* A convolution that has passed every check is a gemm_problem with a window, which ops/gemm/problem.h
 * explains. Each group is one product of the batch's inner level, and the outer level is not used:
 *
 *     m    the pixels of all the output images
 *     n    the outputs of one group
 *     k    filter_height * filter_width * the channels of one group
 *     A    the input images: a row for each pixel, and a column for each channel of a group
 *     B    the filter, which is transposed and has no gaps: n rows of k for each group
 *
 * C, the output, the bias and the epilogue are exactly as in any GEMM. */
#ifndef TWINQ_OPS_CONVOLUTION_PROBLEM_H
#define TWINQ_OPS_CONVOLUTION_PROBLEM_H

#include "ops/gemm/problem.h"

typedef gemm_problem convolution_problem;

static inline uint64_t convolution_groups(const convolution_problem *problem) {
    return problem->batches[0];
}

/* The input channels of one group. */
static inline uint64_t convolution_channels(const convolution_problem *problem) {
    return problem->a.columns;
}

static inline uint64_t convolution_taps(const convolution_problem *problem) {
    return (uint64_t)problem->window.filter_height * problem->window.filter_width;
}

/* The largest power of two, up to GEMM_VECTOR_BYTES, that divides the address and the length of each run of a
 * group's channels, in the input and in the filter. An aligned piece of that size lies within one tap. */
static inline uint32_t convolution_alignment(const convolution_problem *problem) {
    uint64_t bits = gemm_row_alignment(&problem->a) | gemm_row_alignment(&problem->b) |
                    convolution_channels(problem) * problem->a.element_bytes;
    return (uint32_t)(bits & -bits); /* the lowest bit that is set */
}

#endif
