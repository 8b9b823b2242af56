/* The arguments of the kernels in kernels.cu. Both C and CUDA include this. */
#ifndef TWINQ_CUDA_STEERING_PARAMS_H
#define TWINQ_CUDA_STEERING_PARAMS_H

#include <stdint.h>

/* The most indirect launches that one setter serves. */
enum { SETTER_TARGETS = 16 };

typedef struct setter_target {
    uint64_t node;  /* the driver's handle through which kernels change the launch's node */
    uint64_t words; /* the address of the launch's three counts */
} setter_target;

typedef struct setter_params {
    uint32_t max_groups[3];
    uint32_t target_count;
    setter_target targets[SETTER_TARGETS];
} setter_params;

typedef struct decider_params {
    uint64_t condition; /* the driver's handle of the loop's condition */
    uint64_t counter;   /* the address of a word that counts the passes, and is 0 between repeats */
    uint64_t word;      /* this and the rest are as in repeat_request */
    uint32_t stops_if_zero;
    uint32_t passes;
} decider_params;

#endif
