/* One kernel whose subgroups have two roles, matrix instructions and a partner: shaders/hybrid.comp. */
#ifndef TWINQ_COMMAND_BENCH_WORK_ROLES_H
#define TWINQ_COMMAND_BENCH_WORK_ROLES_H

#include "commands/bench/work/data.h"

enum { ROLES_SUBGROUPS = 16 };

/* Numbered as in the shader. An FMA partner has 1, 2 or 4 independent chains. */
typedef enum partner {
    PARTNER_FMA_1,
    PARTNER_FMA_2,
    PARTNER_FMA_4,
    PARTNER_INTEGER,
    PARTNER_SPECIAL,
    PARTNER_MEMORY,
    PARTNER_COUNT,
} partner;

/* The params of a job that set how long each role works. */
enum { ROLES_TENSOR_STEPS, ROLES_PARTNER_STEPS };

/* The most steps whose results can still be checked. */
enum { ROLES_MAX_STEPS = 1 << 18 };

typedef struct division {
    partner kind;
    uint32_t tensor_subgroups, partner_subgroups;
} division;

typedef struct roles roles;

/* The device's largest matrix shape for f16 inputs and f32 sums. Skips the case if it has none. */
twq_matrix_shape roles_matrix_shape(bench *b);

roles *roles_create(bench *b);

job roles_job(bench *b, roles *kernel, const char *label, division split, uint32_t tensor_steps,
              uint32_t partner_steps);

/* About how many instructions the partner's subgroups of one SM issue in a job. */
double roles_partner_instructions(const job *work);

#endif
