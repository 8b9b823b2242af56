/* The matrices of one case on a device, and running, timing and checking a kernel on them. */
#ifndef TWINQ_COMMAND_TUNE_OPERANDS_H
#define TWINQ_COMMAND_TUNE_OPERANDS_H

#include "commands/tune/cases.h"
#include "measure/gemm_check.h"

enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_BIAS, OPERAND_SCALES, OPERAND_OUT, OPERAND_COUNT };

/* One matrix, with all the products of its batch. Its buffer holds one such after another, for each copy. */
typedef struct operand {
    twq_matrix first; /* of copy 0; it has no buffer if the case does without it */
    uint64_t stride;  /* the elements from one product to the next */
    uint64_t copy_bytes;
    data source; /* what an input is filled with */
} operand;

typedef struct operands {
    tune_case problem;
    const twq_device_info *info;
    twq_queue *queue;
    operand matrices[OPERAND_COUNT];
    twq_batch batch;
    size_t copy_count; /* runs cycle through the copies, so that none finds its matrices in L2 */
    size_t next_copy;
} operands;

/* The functions that return text give NULL on success, and else what went wrong. Release that with free. */

/* Creates and fills the buffers. Call operands_close even after a failure. */
char *operands_open(operands *set, const tune_case *problem, twq_device *device, const twq_device_info *info,
                    twq_queue *queue);
void operands_close(operands *set);

/* Describes the case as the library takes it, in `desc` and the result. `kernel` may be NULL. */
twq_gemm_problem operands_problem(const operands *set, const char *kernel, twq_gemm_desc *desc);

/* Returns what the inputs are filled with, for the check of an output. */
gemm_inputs operands_inputs(const operands *set);

/* Runs the kernel once into a poisoned output, and checks the result. */
char *operands_verify(operands *set, const char *kernel);

/* Runs the kernel `repeats` times, and gives the mean time of one run by the host's clock. */
char *operands_time(operands *set, const char *kernel, size_t repeats, double *seconds);

#endif
