/* Matrix multiplication: out = activation(alpha * A * B + beta * C + bias).
 *
 * A is m x k, B is k x n, C and out are m x n, and all are row-major. Inputs are f16, bf16, f32 or i8. Sums
 * are f32, or i32 for i8. C and out have one type: the inputs' or the sums'. Results repeat bit for bit from
 * run to run on one device. */
#ifndef TWINQ_GEMM_H
#define TWINQ_GEMM_H

#include "buffer.h"
#include "kernel.h"

typedef struct twq_shape {
    uint64_t m, n, k;
} twq_shape;

static inline twq_shape twq_mnk(uint64_t m, uint64_t n, uint64_t k) {
    twq_shape shape = {m, n, k};
    return shape;
}

/* A matrix that starts at its range's offset, which needs only the element's alignment. The range holds the
 * matrix and all its batches. */
typedef struct twq_matrix {
    twq_range range;
    twq_type type;
    uint32_t transposed;        /* A is stored k x m, or B n x k; inputs only */
    uint64_t leading_dimension; /* elements from one stored row to the next; default: the row's length */
} twq_matrix;

/* One level of a strided batch. Strides count elements; 0 shares an input between the products. */
typedef struct twq_batch {
    uint64_t count;
    uint64_t a_stride, b_stride, c_stride, out_stride, bias_stride;
} twq_batch;

typedef uint32_t twq_activation;
enum {
    TWQ_ACTIVATION_NONE = 0,
    TWQ_ACTIVATION_RELU = 1,
    TWQ_ACTIVATION_GELU = 2, /* the tanh form */
    TWQ_ACTIVATION_SILU = 3,
};

/* Which hardware does the products. A demand that the device cannot meet is TWQ_ERROR_UNSUPPORTED. */
typedef uint32_t twq_units;
enum { TWQ_UNITS_ANY = 0, TWQ_UNITS_MATRIX = 1, TWQ_UNITS_ORDINARY = 2 };

enum {
    TWQ_GEMM_ALLOW_TF32 = 1 << 0, /* f32 inputs may be rounded to TF32, on devices that have it */
    TWQ_GEMM_PORTABLE = 1 << 1,   /* only mma.sync on CUDA, only the KHR extension on Vulkan */
    TWQ_GEMM_NO_SCRATCH = 1 << 2, /* only kernels that need no scratch memory */
};

typedef struct twq_gemm_desc {
    size_t struct_size;
    twq_matrix a;
    twq_matrix b;
    twq_matrix c;             /* default: out itself. Never read when beta is 0. */
    twq_matrix out;           /* overlaps no input, unless it is exactly C */
    const twq_batch *batches; /* inner level first */
    size_t batch_levels;      /* 0, 1 or 2 */
    twq_range bias;           /* n values, one per column; default: none */
    twq_type bias_type;       /* out's or the sums'; default: out's */
    twq_activation activation;
    twq_units units;
    uint32_t flags;     /* TWQ_GEMM_* */
    const char *kernel; /* forces the choice of this name */
    const char *label;  /* in messages and traces */
} twq_gemm_desc;

/* One product of a grouped GEMM. */
typedef struct twq_gemm_problem {
    twq_shape shape;
    double alpha, beta;
    const twq_gemm_desc *desc;
} twq_gemm_problem;

/* One way to run a problem. Names and their order may change from version to version. */
typedef struct twq_gemm_choice {
    size_t struct_size;
    char name[64];
    size_t choice_count; /* how many fit the problem */
    twq_units units;
    uint32_t launch_count;  /* with repacking and the sum of a split K */
    uint64_t scratch_bytes; /* device memory, held by the queue or graph */
    twq_shape tile;
    uint32_t split_k; /* 1: not split */
    twq_size3 groups; /* this and the rest describe the launch that multiplies */
    twq_size3 workgroup_size;
    uint32_t reserved;
    twq_figure registers;
    twq_figure shared_bytes;
    twq_figure local_bytes;
} twq_gemm_choice;

/* One command, on a queue or a graph's recorder. With k = 0 the sums are 0; an empty output does nothing. */
TWQ_API twq_status twq_gemm(twq_queue *queue, twq_shape shape, double alpha, double beta,
                            const twq_gemm_desc *desc);

/* Independent products of different shapes as one command. They agree in types, transposes, activation,
 * units, flags and kernel, and have no batches. No output overlaps another product's matrices. */
TWQ_API twq_status twq_gemm_grouped(twq_queue *queue, const twq_gemm_problem *problems, size_t count);

/* Describes the choices that fit a problem, best first: index 0 is what twq_gemm runs. `occupancy` may be
 * NULL. */
TWQ_API twq_status twq_gemm_get_choice(twq_device *device, const twq_gemm_problem *problem, size_t index,
                                       twq_gemm_choice *choice, twq_occupancy *occupancy);

/* Changes a sealed twq_gemm within its recorded ranges. Leading dimensions left to default follow the new
 * shape. Replays already enqueued keep the old values. */
TWQ_API twq_status twq_graph_update_gemm(twq_graph *graph, size_t command, twq_shape shape, double alpha,
                                         double beta);

#endif
