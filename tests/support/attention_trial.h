/* Runs an attention on random operands, and compares the result with a reference in double precision.
 *
 * All the operands lie in one buffer. Every element of it that is not an input is NaN beforehand: the output,
 * the gaps and guards, and K and V past a sequence's length. Afterwards only the output may have changed. */
#ifndef TWINQ_TESTS_ATTENTION_TRIAL_H
#define TWINQ_TESTS_ATTENTION_TRIAL_H

#include "support/fixture.h"

typedef enum attention_layout {
    ATTENTION_DENSE,    /* the default strides, unless there is padding */
    ATTENTION_BY_TOKEN, /* sequence, row, head */
    ATTENTION_PACKED,   /* each token has its heads of Q, K, V and the output side by side */
    ATTENTION_CACHE,    /* K and V have room for more keys, and take turns by head */
    ATTENTION_SHARED,   /* all sequences share K and V, which must have no lengths */
    ATTENTION_LAYOUT_COUNT
} attention_layout;

typedef enum attention_scores {
    ATTENTION_ORDINARY, /* a few keys of each row carry most of the weight */
    ATTENTION_RISING,   /* later keys score much higher than earlier ones, which start far below 0 */
    ATTENTION_HUGE,     /* the scores reach billions, and many are tied */
    ATTENTION_SCORES_COUNT
} attention_scores;

typedef struct attention_case {
    twq_attention_shape shape;
    twq_type type;
    bool causal;
    uint64_t window;
    double scale;
    attention_layout layout;
    uint64_t padding;        /* elements after each row, and before the first */
    const uint32_t *lengths; /* one for each sequence, or NULL */
    attention_scores scores;
    uint64_t seed;
} attention_case;

enum {
    ATTENTION_TRIAL_Q,
    ATTENTION_TRIAL_K,
    ATTENTION_TRIAL_V,
    ATTENTION_TRIAL_OUT,
    ATTENTION_TRIAL_OPERANDS
};

/* Where an operand lies in the buffer, in elements. */
typedef struct attention_place {
    uint64_t start, batch_stride, head_stride, row_stride;
} attention_place;

typedef struct attention_trial {
    fixture *f;
    attention_case given;
    twq_attention_desc desc; /* ready for twq_attention */
    twq_buffer *buffer;
    twq_buffer *lengths;
    attention_place places[ATTENTION_TRIAL_OPERANDS];
    uint64_t size;    /* of the buffer, in elements */
    uint16_t *before; /* the buffer's contents before a run */
    uint16_t *after;  /* and as attention_trial_check last read them */
    double *expected; /* for each element of the output, in dense order */
    double *tolerances;
} attention_trial;

/* Makes the operands and the reference, and uploads the operands. */
attention_trial attention_trial_open(fixture *f, attention_case given);
void attention_trial_close(attention_trial *trial);

/* Poisons the output again. */
void attention_trial_reset(attention_trial *trial);

/* Gives the sequences other lengths, with new operands and a new reference, in the same buffers. */
void attention_trial_set_lengths(attention_trial *trial, const uint32_t *lengths);

/* Reads the buffer back, and fails the test unless it is right. `how` names the run in the message. */
void attention_trial_check(attention_trial *trial, const char *how);

/* Runs and checks the case with the default choice, or with this one forced if it is not NULL. */
void attention_try(fixture *f, attention_case given, const char *kernel);

/* These run and check the case with each of its choices in turn, or with each of the default's kernel set.
 * They return how many of those split the keys. */
size_t attention_try_every_choice(fixture *f, attention_case given);
size_t attention_try_default_set(fixture *f, attention_case given);

#endif
