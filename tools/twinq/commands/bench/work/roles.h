/* Jobs of shaders/hybrid.comp, whose subgroups have two roles. The tensor subgroups run matrix instructions,
 * and the partner subgroups run some other kind of work beside them. */
#ifndef TWINQ_COMMAND_BENCH_WORK_ROLES_H
#define TWINQ_COMMAND_BENCH_WORK_ROLES_H

#include "commands/bench/work/data.h"

enum { ROLES_SUBGROUPS = 16 };

/* The kinds of partner, numbered as in the shader. An FMA partner has 1, 2 or 4 independent chains. */
typedef enum partner {
    PARTNER_FMA_1,
    PARTNER_FMA_2,
    PARTNER_FMA_4,
    PARTNER_INTEGER,
    PARTNER_SPECIAL,
    PARTNER_MEMORY,
} partner;

enum { PARTNER_COUNT = PARTNER_MEMORY + 1 };

/* The indices of the params that set how long each role works. */
enum { ROLES_TENSOR_STEPS, ROLES_PARTNER_STEPS };

/* The most steps whose results can still be checked. */
enum { ROLES_MAX_STEPS = 1 << 18 };

/* How a workgroup's subgroups are divided between the roles. */
typedef struct division {
    partner kind;
    uint32_t tensor_subgroups, partner_subgroups;
} division;

typedef struct roles roles;

/* Returns the device's largest matrix shape for f16 inputs and f32 sums. Skips the case if it has none. */
twq_matrix_shape roles_matrix_shape(bench *b);

roles *roles_create(bench *b);

job roles_job(bench *b, roles *kernel, const char *label, division split, uint32_t tensor_steps,
              uint32_t partner_steps);

/* Estimates how many instructions the partner's subgroups of one SM issue in a job. */
double roles_partner_instructions(const job *work);

#endif
