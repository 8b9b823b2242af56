/* The tensor maps through which the wgmma kernels load the images and the filter, and their limits. */
#ifndef TWINQ_CUDA_CONVOLUTION_TENSOR_MAPS_H
#define TWINQ_CUDA_CONVOLUTION_TENSOR_MAPS_H

#include "cuda/convolution/launch.h"
#include "cuda/convolution/tuning.h"
#include "ops/convolution/problem.h"

enum { TMA_MAX_BOX_SIDE = 256 };

/* How the kernels that use TMA cut the channels of one tap into steps. */
typedef struct convolution_cuda_steps {
    uint32_t count;
    uint32_t bytes;     /* of each; a whole number of slices */
    bool ends_in_zeros; /* the channels do not fill the last */
} convolution_cuda_steps;

/* Gives the fewest steps, and makes those as short as it can. Only 16-bit types have short ones. */
convolution_cuda_steps convolution_cuda_cut_channels(const convolution_problem *problem);

/* Whether TMA can load the images and the filter at all. */
bool convolution_cuda_suits_tma(const convolution_problem *problem);

/* Whether its im2col mode can also describe the window. */
bool convolution_cuda_suits_im2col(const convolution_problem *problem);

/* Writes the maps. If the kernel has patches, params->patches must be set. */
twq_status convolution_cuda_encode_maps(const twq_device *device, const convolution_problem *problem,
                                        const convolution_cuda_variant *variant,
                                        cuda_convolution_launch *params);

#endif
