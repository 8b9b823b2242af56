/* A set of matrix products: their operands on one device, the jobs that compute them, and the
 * check of the results. operands.c creates a set, and products.c runs it. */
#ifndef TWINQ_COMMAND_BENCH_WORK_PRODUCTS_H
#define TWINQ_COMMAND_BENCH_WORK_PRODUCTS_H

#include "commands/bench/work/data.h"
#include "measure/gemm_check.h"
#include "measure/predict.h"

typedef struct products_desc {
    twq_type type;    /* the type of the inputs, and by default of the outputs; i8 gives i32 */
    unsigned layout;  /* TRANSPOSED_* */
    twq_type weights; /* the type of a quantized B, or TWQ_TYPE_NONE */
    unsigned addends; /* ADDS_*; C is apart from the output, and beta is 1 */
    twq_activation activation;
    const twq_shape *shapes;
    size_t count;
    twq_units units;
    uint32_t flags;   /* TWQ_GEMM_* */
    bool stores_sums; /* the outputs have the type of the sums instead */
    bool rotates;     /* runs cycle through copies of the operands, so that none finds them in L2 */
} products_desc;

typedef struct products {
    products_desc desc;
    gemm_inputs inputs;
    size_t copy_count;
    size_t last_copy;           /* the copy that a job used last */
    twq_gemm_problem *problems; /* desc.count for each copy */
    twq_gemm_desc *descs;       /* those of the problems */
    twq_batch batch;            /* all the products of one copy, if their shapes agree */
    twq_buffer *out;
    double operations; /* in all the products of one copy */
} products;

typedef enum products_method { PRODUCTS_ONE_BY_ONE, PRODUCTS_BATCHED, PRODUCTS_GROUPED } products_method;

/* Creates the operands on the bench's device. Skips the case if they are too large for the device, or if they
 * demand matrix units that it lacks. */
products *products_create(bench *b, const products_desc *desc);

/* Creates the operands on the bench's CUDA device, for cuBLAS. */
products *products_create_for_yardstick(bench *b, const products_desc *desc);

/* Moves on to the next copy of the operands, and returns its problems. */
const twq_gemm_problem *products_rotate(products *set);

/* Returns a job that computes all the products. `kernel` forces a choice by its name, or is NULL. */
job products_job(bench *b, products *set, products_method method, const char *kernel);

/* Returns a job for one product of a set that does not rotate. */
job products_single_job(bench *b, products *set, size_t index);

/* Checks all the products of the copy that was last used. */
void products_check(bench *b, const job *work, twq_queue *queue, const products *set);

/* Describes a choice of kernel for the first product, or for the batch. Returns bench_is_ok. */
bool products_get_choice(bench *b, const products *set, products_method method, size_t index,
                         twq_gemm_choice *choice, twq_occupancy *occupancy);

/* Returns a text such as "wgmma_128x256 (CUDA kernel)", for a variant's detail. */
const char *products_choice_text(bench *b, const twq_gemm_choice *choice);

/* The same for the library's own choice for the first product, or for the batch. */
const char *products_default_choice_text(bench *b, const products *set, products_method method);

/* Describes the launch that multiplies the first product, for the prediction. */
predict_job products_model(bench *b, const products *set);

/* Returns the side of the largest cubic GEMM, up to 4096, that the device computes in some tens of
 * milliseconds. Scenarios scale their GEMMs by it. */
uint64_t products_fitted_size(bench *b);

#endif
