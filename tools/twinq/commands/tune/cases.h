/* The problems to tune, as the flags and the files of --shapes describe them. */
#ifndef TWINQ_COMMAND_TUNE_CASES_H
#define TWINQ_COMMAND_TUNE_CASES_H

#include "common/gemm_flags.h"
#include "common/setup.h"

/* The flags that describe problems. */
enum {
    OPTION_SHAPE = OPTION_FIRST_OWN,
    OPTION_TYPE,
    OPTION_LAYOUT,
    OPTION_WEIGHTS,
    OPTION_EPILOGUE,
    OPTION_BATCH,
    OPTION_OUT_TYPE,
    OPTION_ALIGN,
    OPTION_MATRIX,
    OPTION_ORDINARY,
    OPTION_PORTABLE,
    OPTION_TF32,
    OPTION_NO_SCRATCH,
    OPTION_AFTER_CASE_FLAGS,
};

/* One problem. It has no padding, so that two can be compared as bytes. */
typedef struct tune_case {
    twq_shape shape;
    uint64_t products;
    twq_type type, out_type;
    twq_type weights;    /* the type of a quantized B, or TWQ_TYPE_NONE */
    uint32_t group_size; /* of quantized weights, or 0 */
    unsigned layout;     /* TRANSPOSED_* */
    unsigned addends;    /* ADDS_* */
    twq_activation activation;
    uint32_t alignment; /* of the inputs' rows, in bytes; 0 if they have no gaps */
    twq_units units;
    uint32_t flags; /* TWQ_GEMM_* */
} tune_case;

/* Stands for a case for each combination of its shapes, types, layouts, weights, epilogues and batch sizes.
 * What is zero or empty has its default. */
typedef struct selection {
    twq_shape *shapes;
    size_t shape_count;
    uint64_t *batches;
    size_t batch_count;
    unsigned types, layouts, weights, epilogues; /* sets, with a bit for each member */
    twq_type out_type;
    uint32_t alignment;
    twq_units units;
    uint32_t flags;
} selection;

typedef struct case_list {
    tune_case *items; /* without repeats; release with free */
    size_t count;
} case_list;

/* Takes one of the flags above. A message about its value begins with `what`. */
int selection_take(selection *chosen, int option, const char *what, const char *value);

void selection_free(selection *chosen);

/* Adds all the selection's cases. A message about them begins with `what`. */
int cases_add(case_list *cases, const selection *chosen, const char *what);

/* Returns a name such as "f16 4096x3072x768 nt bias+gelu". Release it with free. */
char *case_name(const tune_case *problem);

#endif
