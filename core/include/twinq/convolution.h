/* Two-dimensional convolution, forward, with twinq's own kernels on both backends:
 *
 *     out = activation(alpha * convolve(input, filter) + beta * C + bias)
 *
 * Images are stored channels last (NHWC), and the filter as outputs, height, width, channels. As in neural
 * networks, the filter is not flipped. With one group, the sum for output `o` of the pixel at `y` and `x` is:
 *
 *     for each i < filter_height, j < filter_width, c < channels:
 *         sum += filter[o][i][j][c] * input[image][y * stride_y + i * dilation_y - padding_top]
 *                                                 [x * stride_x + j * dilation_x - padding_left][c]
 *
 * A pixel outside the image counts as 0. The output has this height, rounded down, and likewise its width:
 *
 *     (padding_top + height + padding_bottom - (filter_height - 1) * dilation_y - 1) / stride_y + 1
 *
 * It is computed as a GEMM with a row for each pixel of the output, whose kernel gathers its left factor from
 * the images. So the input is never unfolded in memory, and the sums, the epilogue, the rounding and the
 * repeatability are those of twq_gemm. The input is f16, bf16 or f32, and each works on every device. */
#ifndef TWINQ_CONVOLUTION_H
#define TWINQ_CONVOLUTION_H

#include "gemm.h"

/* The dimensions of a convolution. The output's height and width follow from these and the desc. Since
 * 0.2. */
typedef struct twq_convolution_shape {
    /* The number of images. */
    uint64_t batch;
    /* The size of an input image, in pixels. */
    uint64_t height, width;
    /* The channels of an input pixel, over all the groups. */
    uint64_t channels;
    /* The channels of an output pixel, over all the groups. */
    uint64_t outputs;
    /* The size of the filter, in taps. Each is from 1 to 65,535. */
    uint64_t filter_height, filter_width;
} twq_convolution_shape;

/* The operands and the options of a convolution. `input`, `filter` and `out` are required. Since 0.2.
 *
 * The input, C and the output are each a matrix with a row for each pixel, in the order image, y, x, and a
 * column for each channel. None can be transposed. The leading dimension is the distance between pixels, so
 * each can be some of the channels of a wider image. It is fastest if a group's channels take a multiple of
 * 16 bytes and start at one, but any other layout works too. */
typedef struct twq_convolution_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The images, of f16, bf16 or f32. */
    twq_matrix input;
    /* An array of the input's type with no gaps: `outputs` x `filter_height` x `filter_width` x
     * `channels / groups`. Its offset must be a multiple of the size of an element. */
    twq_range filter;
    /* The images that beta scales, of the output's shape and type. If the range is left out, C is the output
     * itself. If beta is 0, C is never read. */
    twq_matrix c;
    /* The result, of the input's type or of f32. It must not overlap any input, unless it is exactly C. Only
     * the elements count, so different channels of one wider image do not overlap. */
    twq_matrix out;
    /* The pixels that the filter moves from one output to the next, at most 65,535. The default is 1. */
    uint32_t stride_y, stride_x;
    /* The pixels from one tap of the filter to the next, at most 65,535. The default is 1. */
    uint32_t dilation_y, dilation_x;
    /* The rows and columns of zeros around each image, at most 65,535. The default is none. */
    uint32_t padding_top, padding_bottom, padding_left, padding_right;
    /* The channels and the outputs are cut into this many equal runs, and each run of outputs sees only its
     * own run of channels. With a group for each channel, the convolution is depthwise. The default is 1. */
    uint64_t groups;
    /* A vector of `outputs` values that is added to every pixel. The default is no bias. */
    twq_range bias;
    /* The type of the bias, which is that of the input or f32. The default is that of the output. */
    twq_type bias_type;
    /* The activation. The default is none. */
    twq_activation activation;
    /* The units that must multiply. The default is TWQ_UNITS_ANY. */
    twq_units units;
    /* Any of the TWQ_GEMM_* bits, which mean the same here. */
    uint32_t flags;
    /* A function from twq_gemm_create_epilogue, which is applied to each element after the activation. Its
     * `row` is the pixel's row in the output matrix, its `batch` is the group, and its `column` is the
     * output's number within that group. The default is none. */
    twq_kernel *epilogue;
    /* The epilogue's buffers, as in twq_launch_desc.bindings. None may overlap the output. */
    const twq_range *epilogue_bindings;
    /* The length of `epilogue_bindings`. */
    size_t epilogue_binding_count;
    /* The epilogue's push constants, as in twq_launch_desc.params. */
    const void *epilogue_params;
    /* The size of `epilogue_params` in bytes. */
    size_t epilogue_params_size;
    /* Allows only the choices of this kernel set. The default is any set that the device can run. */
    twq_kernel_set kernel_set;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* The command's name in messages and traces. The default is "convolution". */
    const char *label;
} twq_convolution_desc;

/* Enqueues a convolution as one command, on a queue or on a graph's recorder. Since 0.2.
 *
 * alpha and beta must be finite as f32. If alpha or `channels` is 0, the input and the filter are never read
 * and the sums are 0. If `batch`, `height`, `width` or `outputs` is 0, the call is checked and does nothing.
 * Otherwise the filter, with its dilation, must fit within the padded image. A kernel may multiply the
 * padding's zeros, so an infinite weight may give NaN at the edges.
 *
 * The first use of a kernel on a device loads or compiles it. The call may allocate scratch memory, to split
 * long sums or to pad the channels of a narrow input: see twq_convolve_get_choice.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if the device cannot meet the demand in `units` or `kernel_set`, or if `kernel`
 * names no choice that fits, in which case the message lists the choices. Gives TWQ_ERROR_LIMIT if a
 * dimension is above 2^30, if the pixels of the input or of the output or the weights of one output number
 * 2^31 or more, or if the problem is past one of the limits of particular devices in docs/convolution.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_convolve(twq_queue *queue, twq_convolution_shape shape, double alpha, double beta,
                                const twq_convolution_desc *desc);

/* Describes the choice of this `index` for a convolution, where choice 0 is the one that twq_convolve runs.
 * It loads or compiles that choice's main kernel. If `occupancy` is not NULL, it gets that of the first
 * launch that multiplies, as from twq_kernel_get_occupancy. Since 0.2.
 *
 * Its errors are those of twq_convolve, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_convolve_get_choice(twq_device *device, twq_convolution_shape shape, double alpha,
                                           double beta, const twq_convolution_desc *desc, size_t index,
                                           twq_choice *choice, twq_occupancy *occupancy);

#endif
