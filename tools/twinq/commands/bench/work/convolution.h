/* A convolution on random images, and the check of its result. Its padding keeps the size of the images, but
 * for the stride. A filter with an even side has more of it after the image than before. */
#ifndef TWINQ_COMMAND_BENCH_WORK_CONVOLUTION_H
#define TWINQ_COMMAND_BENCH_WORK_CONVOLUTION_H

#include "commands/bench/work/data.h"
#include "measure/predict.h"

typedef struct convolution_case {
    twq_type type;
    twq_convolution_shape shape;
    uint32_t stride;
    uint64_t groups;
} convolution_case;

typedef struct convolution {
    convolution_case given;
    uint64_t out_height, out_width;
    data input, filter;
    twq_convolution_desc desc; /* the caller may add demands, such as `units` */
    double operations;
} convolution;

/* Creates the operands on the bench's device. */
convolution *convolution_create(bench *b, const convolution_case *given);

/* Returns a job that runs the convolution as its desc is now, with the kernels of one set or of any. */
job convolution_job(bench *b, const convolution *operands, twq_kernel_set kernel_set);

/* Describes the library's choice for such a job. `occupancy` may be NULL. Skips the case if the job demands
 * matrix units that the device lacks. Returns bench_is_ok. */
bool convolution_get_choice(bench *b, const job *work, twq_choice *choice, twq_occupancy *occupancy);

/* Describes the launch that multiplies, for the prediction. */
predict_job convolution_model(bench *b, const job *work);

#endif
