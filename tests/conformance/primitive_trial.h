/* A trial runs one reduction, scan or selection on random data, and compares it with a reference on the host.
 *
 * All its arrays lie in one buffer, with poison between them and in the outputs. Every byte but the results
 * must stay as it was. */
#ifndef TWINQ_TESTS_PRIMITIVE_TRIAL_H
#define TWINQ_TESTS_PRIMITIVE_TRIAL_H

#include "support/fixture.h"

typedef enum primitive_call { CALL_REDUCE, CALL_SCAN, CALL_SELECT } primitive_call;

/* What decides which kernel runs. A trial's other properties can vary without compiling another. */
typedef struct primitive_form {
    primitive_call call;
    twq_reduction reduction;
    twq_type type, out_type;
    twq_type flag_type;
    bool has_offsets;
} primitive_form;

typedef enum primitive_data {
    DATA_WHOLE,   /* floats are small whole numbers, so that their sums are exact */
    DATA_RANDOM,  /* floats that are added have all their digits, and anything else has random bits */
    DATA_EXTREME, /* a few values that tie: zeros, infinities, NaNs and the ends of the integers */
} primitive_data;

typedef enum offset_spread {
    OFFSETS_EVEN,     /* at uniformly random places */
    OFFSETS_SKEWED,   /* most segments are tiny or empty, and a few are huge */
    OFFSETS_OVERLONG, /* the first is not 0, and the last ones lie far past the array */
    OFFSETS_GARBAGE,  /* in no order, so that only the bytes around the results can be checked */
} offset_spread;

typedef struct primitive_trial {
    primitive_form form;
    uint64_t seed;
    uint64_t count;
    primitive_data data;
    bool is_aligned; /* otherwise each array starts at a random element of a 16-byte vector */
    bool in_graph;
    const char *kernel;

    uint32_t device_count_bytes; /* 0 for none */
    uint64_t device_count;

    uint64_t segment_length;
    uint64_t segment_count;
    twq_type offset_type;
    offset_spread spread;

    twq_scan_kind kind;
    bool in_place;
    uint32_t total_bytes; /* for a scan, anything but 0 asks for the total */

    bool selects_indices;
    uint32_t percent_selected;
} primitive_trial;

/* Runs and checks the trial. Returns a hash of the results' bits. */
uint64_t primitive_trial_run(fixture *f, const primitive_trial *trial);

/* A trial of this form with up to `most` elements, and random choices for all else. It may have another type
 * or the opposite reduction, where the same kernel serves those. */
primitive_trial primitive_trial_draw(uint64_t *seed, primitive_form form, uint64_t most);

/* Runs `count` such trials, with the plan whose name has this prefix: "" or "bound_". A scan or a selection
 * also runs with the stalled plan, which must give the same bits. */
void primitive_trials_run(fixture *f, primitive_form form, const char *prefix, unsigned count, uint64_t most);

#endif
