/* Working beside a program's own CUDA code: the CUDA handles behind twinq's objects, and twinq objects over
 * the program's handles. This header needs no CUDA header, since `struct CUstream_st *` is the same type as
 * `cudaStream_t` and `CUstream`. Likewise `struct cudaArray *` is `cudaArray_t`, which can be cast to and
 * from `CUarray`.
 *
 * A twinq device uses the GPU's primary context, as the CUDA runtime does, so pointers and streams can pass
 * both ways. Every twinq call leaves the thread's current CUDA device and context as it found them. twinq
 * does not see the work that the program puts on a stream, so the program must not destroy the buffers of
 * such work until it has finished.
 *
 * These calls give TWQ_ERROR_INVALID for an object of a Vulkan device. */
#ifndef TWINQ_CUDA_H
#define TWINQ_CUDA_H

#include "twinq.h"

struct CUstream_st;
struct cudaArray;
struct cudaMipmappedArray;

/* Gives the number that `cudaSetDevice` takes for this GPU. It need not be the N of the id "cuda:N", because
 * twinq numbers devices by rank.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_get_ordinal(twq_device *device, int *ordinal);

/* Gives the stream behind a queue. Work that the program puts on it runs in order with the queue's commands.
 * The stream is valid until the queue is destroyed, and the program must not destroy it.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_cuda_get_stream(twq_queue *queue, struct CUstream_st **stream);

/* Gives the device pointer to a buffer of any kind of memory, for the program's own kernels and for libraries
 * such as cuBLAS. The buffer becomes addressable, as with twq_buffer_get_address.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_get_pointer(twq_buffer *buffer, void **pointer);

/* Gives the CUDA array behind an image of one level. It is valid as long as the image is. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_get_array(twq_image *image, struct cudaArray **array);

/* Gives the mipmapped array behind an image that has several levels, or that wraps such an array. It is valid
 * as long as the image is. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_get_mipmapped_array(twq_image *image, struct cudaMipmappedArray **array);

/* Makes a buffer over a `__constant__` or `__device__` variable of a native kernel's code. Any command can
 * write or read it, on a queue or in a graph, and is ordered with the kernel's launches as if they bound it.
 * The name is spelled as in the source, such as `physics::gravity`, or mangled. Since 0.2.
 *
 * Each kernel has its own copy of the variables, even beside another kernel from the same file. Destroy the
 * buffer like any other. It keeps the kernel's code alive until then.
 *
 * Gives TWQ_ERROR_INVALID if there is no such variable, and the message lists those that there are. A
 * `__device__` variable that no code uses does not count, and neither does a `__managed__` one.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_get_variable(twq_kernel *kernel, const char *name, twq_buffer **buffer);

/* Opens the GPU that CUDA knows by `ordinal`, as twq_device_create would. The desc's requirements and flags
 * apply, and its selector must be NULL. Gives TWQ_ERROR_NO_DEVICE if no usable GPU has this ordinal, or if it
 * does not meet the requirements.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_wrap_device(twq_context *context, int ordinal, const twq_device_desc *desc,
                                        twq_device **device);

/* Makes a queue that puts its commands on the program's own stream. NULL stands for the legacy default
 * stream. The stream must be of the same GPU and must outlive the queue, which does not destroy it.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_wrap_stream(twq_device *device, struct CUstream_st *stream, twq_queue **queue);

/* Makes a buffer over `size` bytes of the program's own device memory, with no copy. twinq does not free the
 * memory, which must outlive both the buffer and the work on it. If the memory lies within one of twinq's
 * buffers, the new buffer keeps that one alive.
 *
 * Any pointer can be wrapped, but a range can be bound to a shader only if its address is a multiple of
 * twq_device_info.binding_alignment. Gives TWQ_ERROR_INVALID if the bytes are not device memory of this GPU.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_wrap_pointer(twq_device *device, void *pointer, uint64_t size,
                                         twq_buffer **buffer);

/* Makes an image over the program's own CUDA array, with no copy. twinq does not free the array, which must
 * outlive both the image and the work on it. If it is the array of one of twinq's images, the new image keeps
 * that one alive. Since 0.2.
 *
 * `desc` describes the array. Its format says how shaders read the channels, so an array of four unsigned
 * bytes can be `rgba8`, `rgba8ui` or `rgba8_srgb`. Gives TWQ_ERROR_INVALID if it does not fit the array. To
 * be a storage image, the array needs the flag `cudaArraySurfaceLoadStore`.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_wrap_array(twq_device *device, struct cudaArray *array,
                                       const twq_image_desc *desc, twq_image **image);

/* Like twq_cuda_wrap_array, for a mipmapped array. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_cuda_wrap_mipmapped_array(twq_device *device, struct cudaMipmappedArray *array,
                                                 const twq_image_desc *desc, twq_image **image);

#endif
