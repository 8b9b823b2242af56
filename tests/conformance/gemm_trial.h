/* A trial is one GEMM on random data, checked against a reference that the host computes in double precision,
 * or in long double for f64.
 *
 * Every byte around the matrices is poison (NaN for floats), and so is an output that is not also C. A
 * kernel therefore fails if it uses what it should not read, leaves an element unwritten, or writes
 * outside the output.
 *
 * Every element of an integer product is compared with the reference. In a large float product a random
 * sample is compared, as is every element that still holds the bits it had before the run; the rest
 * must be numbers. */
#ifndef TWINQ_TESTS_GEMM_TRIAL_H
#define TWINQ_TESTS_GEMM_TRIAL_H

#include "support/fixture.h"

/* Where the rows of a trial's matrices start. */
typedef enum trial_rows {
    ROWS_DENSE,        /* each straight after the last, in buffers with no padding */
    ROWS_ALIGNED,      /* at multiples of 16 bytes, with padding */
    ROWS_HALF_ALIGNED, /* at odd multiples of 8 bytes */
    ROWS_ODD,          /* at odd elements */
} trial_rows;

/* The type of a trial's bias. */
typedef enum trial_bias {
    BIAS_DEFAULT, /* the desc names none, so it is the output's */
    BIAS_WIDE,    /* that of the sums */
    BIAS_NARROW,  /* that of A */
} trial_bias;

/* The bits of trial_desc.layout. */
enum { TRANSPOSE_B = 1, TRANSPOSE_A = 2, LAYOUT_COUNT = 4 };

typedef struct trial_desc {
    twq_shape shape;
    twq_type type;
    twq_type weights; /* TWQ_TYPE_I8 or TWQ_TYPE_I4 if B is quantized, which needs the layout TRANSPOSE_B */
    uint64_t group_size; /* of quantized weights; 0 leaves the default, k */
    bool wide;           /* the output has the type of the sums, f32 or i32 */
    unsigned layout;     /* TRANSPOSE_* */
    trial_rows rows;
    double alpha, beta;
    bool separate_c; /* C has a buffer of its own; otherwise the output is also C */
    bool bias;
    trial_bias bias_type;
    twq_activation activation;
    twq_kernel *epilogue; /* NULL, or the result of create_epilogue(f, NULL) */
    /* The count of each batch level, inner first. A level with a count of 0 is not used. */
    uint64_t batches[2];
    /* A bit for each level whose products share the input. C and the bias are shared wherever B is. */
    unsigned shared_a, shared_b;
    /* The outputs of the inner level lie side by side in one wide matrix, as attention's heads do. */
    bool interleaved;
    twq_units units;
    uint32_t flags;
    uint64_t seed;
} trial_desc;

/* A matrix and the host's copy of its whole buffer. Offset, leading and strides count elements. */
typedef struct trial_matrix {
    twq_matrix device;
    unsigned char *bytes;
    uint64_t size;
    uint64_t rows, columns;
    uint64_t offset, leading, strides[2];
    double *lines; /* for a float input: each row of A or column of B as k consecutive values */
} trial_matrix;

/* What one element of the output must be. */
typedef struct trial_expectation {
    double value; /* NaN if the reference has not been computed for this element */
    double tolerance;
    double loose_tolerance; /* for the few kernels that are less precise by design */
} trial_expectation;

/* A trial holds pointers to its own fields, so it must not be moved once it is open. */
typedef struct trial {
    fixture *f;
    trial_desc setup;
    trial_matrix a, b, c, out, bias;
    trial_matrix scales;       /* has a row for each group along k, and is stored transposed like B */
    double *rounded_weights;   /* the lines of a quantized B, rounded to A's type */
    twq_range own_bindings[3]; /* the arguments of setup.epilogue */
    struct {
        uint32_t m, n;
        float offset;
    } own_params;
    twq_batch batches[2];
    twq_gemm_desc desc;
    twq_gemm_problem problem;
    trial_expectation *expected; /* one for each element of the output */
    unsigned char *result;       /* the output's buffer, as last checked */
} trial;

/* The types of A but f64, which has kernels and tests of its own. */
extern const twq_type gemm_types[4];

double element_get(const void *data, twq_type type, uint64_t index);
/* Truncates a value that f16 or bf16 cannot hold exactly. */
void element_set(void *data, twq_type type, uint64_t index, double value);
twq_type sum_type_of(twq_type input);

long double exact_activation(twq_activation activation, long double x);
/* The largest error of rounding `value` to the type: half the distance between its neighbours. */
double rounding_error(twq_type type, double value);

bool is_gpu(const fixture *f);
/* Whether a test can afford to compile many shaders. A CPU's driver is slow at that, and so is NVRTC. */
bool compiles_quickly(const fixture *f);
/* Whether the device lists the CUDA kernels, which a Vulkan device may too. */
bool lists_cubins(fixture *f);
#define NEED_CUBINS(f) SKIP_UNLESS(f, lists_cubins(f), "the device runs no CUDA kernels")
/* Whether the device lacks what the shaders need to reach matrices through their addresses. */
bool runs_only_bound_shaders(const fixture *f);
bool has_matrix_units(const fixture *f, twq_type type);

/* Creates an epilogue, which the caller destroys. If `glsl` is NULL, it is the one that trials can have. */
twq_kernel *create_epilogue(fixture *f, const char *glsl);

void trial_open(fixture *f, const trial_desc *setup, trial *test);
void trial_close(trial *test);

void trial_enqueue(const trial *test, twq_queue *queue);

/* Reads the output on the fixture's queue, checks it, and restores its first contents for another run. If the
 * run forced a kernel, `desc.kernel` must still name it. */
void trial_check(trial *test);

/* Makes the trial a smaller product of the same matrices, and computes its reference. The rows must
 * not be ROWS_DENSE, and quantized weights need a group size. */
void trial_reshape(trial *test, twq_shape shape, double alpha, double beta);

/* Opens, enqueues, checks and closes a trial for each setup. */
void trials_run(fixture *f, const trial_desc *setups, size_t count);

/* Runs open trials as one group, with this kernel forced or none, and checks them. */
void trials_run_grouped(trial *tests, size_t count, const char *kernel);

/* The cubins are compiled already, but each shader is compiled at its first use. So a test takes all the
 * cubins among a problem's choices, and only the shaders whose names begin with a prefix. */
#define ALL_SHADERS ""
#define NO_SHADERS NULL

enum { MAX_CHOICES = 128 };

typedef struct choice_names {
    size_t count;
    char names[MAX_CHOICES][64];
} choice_names;

/* Lists the cubins and these shaders, and builds none of them. Where only the bound shaders run, any prefix
 * stands for all of those. */
void list_choices(fixture *f, const twq_gemm_problem *problem, const char *shaders, choice_names *list);

/* Builds the kernels of these choices on several threads. */
void build_choices(fixture *f, const twq_gemm_problem *problem, const choice_names *list);

typedef struct forced_trial {
    trial_desc setup;
    const char *shaders; /* the prefix of the shaders to force */
} forced_trial;

/* Forces each trial's cubins and chosen shaders. It checks every choice's description and its result, and
 * that a second run gives the same bits. */
void trials_force(fixture *f, const forced_trial *forced, size_t count);

/* The choice at this index in the problem's list, which is ordered best first. */
twq_gemm_choice choice_of(fixture *f, const twq_gemm_problem *problem, size_t index);

#endif
