/* Sorts random arrays on a device, and compares the result with a sort on the host. */
#ifndef TWINQ_TESTS_SORT_TRIAL_H
#define TWINQ_TESTS_SORT_TRIAL_H

#include "support/fixture.h"

/* How the keys are drawn. */
typedef enum sort_keys {
    KEYS_UNIFORM, /* any bits, so floats include NaNs and subnormals */
    KEYS_SKEWED,  /* most bits are 0 */
    KEYS_FEW,     /* a few values, among them the least and the greatest */
    KEYS_EQUAL,
    KEYS_KINDS
} sort_keys;

typedef struct sort_trial {
    uint64_t count;
    twq_type key_type, value_type;
    twq_sort_order order;
    uint32_t first_bit, bit_count;
    sort_keys keys;
    bool moves_keys, moves_values; /* to another range, and not in place */
    uint32_t counter_bytes;        /* of the device's count, or 0 for none */
    uint64_t device_count;
    bool in_graph;
    const char *kernel;
    twq_kernel_set kernel_set;
    uint64_t seed; /* also decides how the arrays are aligned */
} sort_trial;

/* Runs the trial. Every byte of every buffer must then be as expected, around the arrays too. */
void sort_trial_run(fixture *f, const sort_trial *trial);

/* Returns a trial with these types and count, whose other options are random. */
sort_trial sort_trial_random(uint64_t *seed, twq_type key_type, twq_type value_type, uint64_t count);

/* Describes one of the choices that fit a trial. */
twq_choice sort_trial_choice(fixture *f, const sort_trial *trial, size_t index);

/* Sorts `count` f16 or u32 keys in place, with u32 values if `has_values`. The keys repeat a short block, so
 * the host needs no copy of them, and it checks evenly spaced parts of the result. */
void sort_trial_run_huge(fixture *f, twq_type key_type, bool has_values, uint64_t count, twq_kernel_set set);

#endif
