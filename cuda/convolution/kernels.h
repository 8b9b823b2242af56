/* The host's view of the kernels in this folder: which convolutions each can take, what it needs of an SM,
 * and loading it. */
#ifndef TWINQ_CUDA_CONVOLUTION_KERNELS_H
#define TWINQ_CUDA_CONVOLUTION_KERNELS_H

#include "cuda/convolution/launch.h"
#include "cuda/convolution/tuning.h"
#include "cuda/gemm/kernels.h"
#include "ops/convolution/plan.h"

/* The length of k as the kernel counts it. Those that use TMA fill each tap up to whole steps. */
uint64_t convolution_cuda_depth(const convolution_problem *problem, const convolution_cuda_variant *variant);

/* Whether a kernel that gemm_cuda_is_available allows can load this convolution's inputs. */
bool convolution_cuda_suits(const twq_device *device, const convolution_problem *problem,
                            const convolution_cuda_variant *variant);

/* How a kernel with patches divides its shared memory. `stages` is 0 if the patches are too large. */
typedef struct convolution_cuda_rings {
    cuda_patches patches;
    uint32_t stages;
} convolution_cuda_rings;

convolution_cuda_rings convolution_cuda_fit_rings(const twq_device *device,
                                                  const convolution_problem *problem,
                                                  const convolution_cuda_variant *variant);

/* The workgroups that an SM runs at once. */
uint32_t convolution_cuda_resident(const twq_device *device, const convolution_cuda_variant *variant);

/* These find or load a kernel. The first is fused with the problem's epilogue, if it has one. */
twq_status convolution_cuda_multiply_kernel(twq_device *device, const convolution_cuda_variant *variant,
                                            const convolution_problem *problem, twq_kernel **kernel);
twq_status convolution_cuda_pad_kernel(twq_device *device, twq_kernel **kernel);

#endif
