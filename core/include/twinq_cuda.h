/* Working beside a program's own CUDA code. Needs no CUDA header: CUstream_st * is cudaStream_t and CUstream.
 *
 * A twinq device uses the GPU's primary context, as the CUDA runtime does, so pointers and streams pass both
 * ways. twinq does not see work that the program puts on a stream: keep its buffers until it has finished. */
#ifndef TWINQ_CUDA_H
#define TWINQ_CUDA_H

#include "twinq.h"

struct CUstream_st;

/* The number that cudaSetDevice takes, which need not be the N of "cuda:N". */
TWQ_API twq_status twq_cuda_get_ordinal(twq_device *device, int *ordinal);

/* Work put on the stream runs in order with the queue's commands. */
TWQ_API twq_status twq_cuda_get_stream(twq_queue *queue, struct CUstream_st **stream);

/* From now on the buffer is addressable, as after twq_buffer_get_address. */
TWQ_API twq_status twq_cuda_get_pointer(twq_buffer *buffer, void **pointer);

/* Opens the device with this ordinal. The desc's selector must be NULL. */
TWQ_API twq_status twq_cuda_wrap_device(twq_context *context, int ordinal, const twq_device_desc *desc,
                                        twq_device **device);

/* A queue over the program's stream, which must outlive it. NULL is the legacy default stream. */
TWQ_API twq_status twq_cuda_wrap_stream(twq_device *device, struct CUstream_st *stream, twq_queue **queue);

/* A buffer over the program's device memory, which must outlive it and the work on it. The memory may
 * also lie within one of twinq's buffers, which the new one then keeps alive. */
TWQ_API twq_status twq_cuda_wrap_pointer(twq_device *device, void *pointer, uint64_t size,
                                         twq_buffer **buffer);

#endif
