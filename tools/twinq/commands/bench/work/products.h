/* Matrix products as work: their operands on one device, the jobs that compute them, and their check. */
#ifndef TWINQ_COMMAND_BENCH_WORK_PRODUCTS_H
#define TWINQ_COMMAND_BENCH_WORK_PRODUCTS_H

#include "commands/bench/work/data.h"
#include "measure/predict.h"

typedef struct products_desc {
    twq_type type;   /* of the inputs and, but for i8's i32, of the outputs */
    unsigned layout; /* TRANSPOSED_* */
    const twq_shape *shapes;
    size_t count;
    twq_units units;
    uint32_t flags;   /* TWQ_GEMM_* */
    bool stores_sums; /* the outputs are f32 */
    bool rotates;     /* between enough copies of the operands that no run finds them in the L2 cache */
} products_desc;

typedef struct products {
    products_desc desc;
    data a, b;
    size_t copy_count;
    size_t last_copy;           /* that a job used */
    twq_gemm_problem *problems; /* desc.count for each copy */
    twq_batch batch;            /* all the products of one copy, if their shapes agree */
    twq_buffer *out;
    double operations; /* of one copy */
} products;

typedef enum products_method { PRODUCTS_ONE_BY_ONE, PRODUCTS_BATCHED, PRODUCTS_GROUPED } products_method;

/* The operands on the bench's device, or on its CUDA side for a yardstick. */
products *products_create(bench *b, const products_desc *desc);
products *products_create_for_yardstick(bench *b, const products_desc *desc);

/* Moves on to the next copy of the operands, and gives its problems. */
const twq_gemm_problem *products_rotate(products *set);

/* A job that computes all the products. `kernel` may force a choice. */
job products_job(bench *b, products *set, products_method method, const char *kernel);

/* A job for one product of a set that does not rotate. */
job products_single_job(bench *b, products *set, size_t index);

/* Checks all the products of the copy that was last used. */
void products_check(bench *b, const job *work, twq_queue *queue, const products *set);

/* Describes a choice of kernel for the first product, or for the batch. Gives false after a problem. */
bool products_get_choice(bench *b, const products *set, products_method method, size_t index,
                         twq_gemm_choice *choice, twq_occupancy *occupancy);

/* The launch that multiplies the first product, for a prediction. */
predict_job products_model(bench *b, const products *set);

/* The size of the largest cube, up to 4096, that the device multiplies in some milliseconds. */
uint64_t products_fitted_size(bench *b);

#endif
