/* The flags of twinq bench that are for the gemm scenario. */
#ifndef TWINQ_COMMAND_BENCH_GEMM_OPTIONS_H
#define TWINQ_COMMAND_BENCH_GEMM_OPTIONS_H

#include "common/gemm_flags.h"
#include "common/setup.h"

enum {
    OPTION_SHAPE = OPTION_FIRST_OWN,
    OPTION_TYPE,
    OPTION_LAYOUT,
    OPTION_WEIGHTS,
    OPTION_EPILOGUE,
    OPTION_PORTABLE,
    OPTION_ORDINARY,
    OPTION_EVERY_KERNEL,
    OPTION_AFTER_GEMM_FLAGS,
};

/* What is empty leaves each group of cases with its own values. */
typedef struct gemm_options {
    twq_shape *shapes; /* without repeats; release with free */
    size_t shape_count;
    unsigned types, layouts, weights, epilogues; /* sets, with a bit for each member */
    bool portable;
    bool ordinary;
    bool every_kernel;
} gemm_options;

/* Takes one of the flags above. */
int gemm_options_take(gemm_options *options, int option, const char *value);

/* Refuses flags that do not go together. */
int gemm_options_check(const gemm_options *options);

/* The document records the flags, because --baseline must know whether two runs asked for the same cases. */
json_t *gemm_options_describe(const gemm_options *options);

#endif
