/* A trial is one convolution on random data. Every element of its output is compared with a reference that
 * the host computes in double precision, straight from the definition.
 *
 * Every byte around and between the pixels is poison (a NaN), and so is an output that is not also C. A
 * kernel therefore fails if it uses what it should not read, leaves an element unwritten, or writes outside
 * the output. */
#ifndef TWINQ_TESTS_CONVOLUTION_TRIAL_H
#define TWINQ_TESTS_CONVOLUTION_TRIAL_H

#include "conformance/gemm_trial.h"

/* Each pair is for y and then x, and 0 leaves the default. */
typedef struct convolution_setup {
    twq_convolution_shape shape;
    twq_type type;
    uint32_t stride[2], dilation[2];
    uint32_t padding[4]; /* top, bottom, left and right */
    uint64_t groups;
    trial_rows rows; /* where the pixels start; the filter starts likewise */
    bool wide;       /* the output is f32 */
    double alpha, beta;
    bool separate_c; /* C has a buffer of its own; otherwise the output is also C */
    bool bias;
    trial_bias bias_type;
    twq_activation activation;
    twq_kernel *epilogue; /* NULL, or the result of create_convolution_epilogue */
    twq_units units;
    uint32_t flags;
    uint64_t seed;
} convolution_setup;

#define PADDED_BY(pixels) .padding = {pixels, pixels, pixels, pixels}

/* An operand, and the host's copy of its whole buffer. The offset and the leading dimension count
 * elements. */
typedef struct convolution_operand {
    twq_matrix device;
    unsigned char *bytes;
    uint64_t size;
    uint64_t rows, columns, offset, leading;
    float *values; /* the elements with no gaps, or NULL if they are poison */
} convolution_operand;

/* A trial holds pointers to its own fields, so it must not be moved once it is open. */
typedef struct convolution_trial {
    fixture *f;
    convolution_setup setup;
    uint64_t out_height, out_width;
    convolution_operand input, filter, c, out, bias, factors;
    float epilogue_term;
    twq_convolution_desc desc;
    trial_expectation *expected; /* one for each element of the output */
    unsigned char *result;       /* the output's buffer, as last checked */
} convolution_trial;

/* ---- trial.c ---- */

/* Creates an epilogue whose result depends on each of its arguments, on a buffer and on its params. The
 * caller destroys it. */
twq_kernel *create_convolution_epilogue(fixture *f);

void convolution_open(fixture *f, const convolution_setup *setup, convolution_trial *test);
void convolution_close(convolution_trial *test);

twq_status convolution_enqueue(const convolution_trial *test, twq_queue *queue);
twq_choice convolution_choice(const convolution_trial *test, size_t index);

/* Reads the output on the fixture's queue, checks it, and restores its first contents for another run. */
void convolution_check_result(convolution_trial *test);

/* Opens, enqueues, checks and closes a trial, with this kernel forced or none. */
void convolution_run(fixture *f, const convolution_setup *setup, const char *kernel);

/* ---- reference.c ---- */

/* Fills in `expected`. */
void convolution_expect(convolution_trial *test);

/* ---- choices.c ---- */

typedef struct forced_convolution {
    convolution_setup setup;
    const char *shaders; /* the prefix of the shaders to force, ALL_SHADERS or NO_SHADERS */
} forced_convolution;

/* Forces each trial's cubins and chosen shaders. It checks every choice's description and its result, and
 * that a second run gives the same bits. Returns how many choices ran. */
size_t convolutions_force(fixture *f, const forced_convolution *forced, size_t count);

#endif
