/* Matrix multiplication (GEMM), with twinq's own kernels on both backends:
 *
 *     out = activation(alpha * A * B + beta * C + bias)
 *
 * A is m x k, B is k x n, and C and the output are m x n. All are row-major. A is f16, bf16, f32, f64 or i8,
 * and B has the same type or holds quantized weights: see twq_gemm_desc.scales. The products are summed in
 * f32, in f64 for f64, and in i32 for i8. The output has the type of A or that of the sums. Every type works
 * on every device: where the matrix units lack one, the ordinary cores multiply it, and a device without f64
 * arithmetic emulates that with integers.
 *
 * For floats, alpha and beta are rounded to the type of the sums, all that follows the sums is computed in
 * that type, and the result is rounded once, to nearest even. An f16 result that is too large becomes
 * infinity. A device may flush f32 and f64 subnormals to zero.
 *
 * For i8, the sums are exact and wrap at 32 bits. If alpha and beta are whole numbers that fit i32 and the
 * activation is none or ReLU, the rest is computed in wrapping i32 too, and an i8 output is saturated.
 * Otherwise the sums, C and the bias are converted to f32, and the result is rounded to nearest even and
 * saturated to the output's type.
 *
 * The same call gives the same bits on every run on one device, because the sums are added in a fixed order.
 * Another device, driver, kernel, alignment, tuning file or version of twinq may round floats differently. */
#ifndef TWINQ_GEMM_H
#define TWINQ_GEMM_H

#include "buffer.h"
#include "choice.h"
#include "kernel.h"

/* The dimensions of a product, in elements. */
typedef struct twq_shape {
    uint64_t m, n, k; /* The rows of the output, its columns, and the length of each sum. */
} twq_shape;

/* Makes the shape of a product in which A is m x k and B is k x n. */
static inline twq_shape twq_mnk(uint64_t m, uint64_t n, uint64_t k) {
    twq_shape shape = {m, n, k};
    return shape;
}

/* Where a matrix is, and how it is stored. A matrix whose rows all start at multiples of 16 bytes is fastest,
 * but any other works too. */
typedef struct twq_matrix {
    /* The matrix starts at the range's offset, which must be a multiple of the size of an element. The range
     * must reach at least to the last element, of the last batch if there are batches. */
    twq_range range;
    /* The type of the elements. It is required for A, B and the output. */
    twq_type type;
    /* 1 if A is stored as k x m, or B as n x k, else 0. C and the output cannot be transposed. */
    uint32_t transposed;
    /* The number of elements from the start of one stored row to the start of the next. It is at least the
     * length of a stored row, which is also the default. */
    uint64_t leading_dimension;
} twq_matrix;

/* One level of a strided batch, which repeats a product on matrices that lie at even distances. */
typedef struct twq_batch {
    /* The number of products at this level. With 0, the GEMM does nothing. */
    uint64_t count;
    /* The number of elements from one product's matrix to the next product's. A stride of 0 shares an input
     * among the products. The outputs may interleave, but must not overlap. */
    uint64_t a_stride, b_stride, c_stride, out_stride, bias_stride;
} twq_batch;

/* The function that is applied last, to each element of the result. ReLU, GELU and SiLU all give infinity for
 * infinity, 0 for minus infinity, and NaN for NaN. GELU and SiLU are approximated. Before it is rounded to 16
 * bits, a GELU may be off by 2^-16 times x, which is many last places where the result is near 0. */
typedef uint32_t twq_activation;
enum {
    /* The result stays as it is. */
    TWQ_ACTIVATION_NONE = 0,
    /* Computes `max(x, 0)`. */
    TWQ_ACTIVATION_RELU = 1,
    /* Computes the tanh form of GELU, `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`. */
    TWQ_ACTIVATION_GELU = 2,
    /* Computes `x / (1 + exp(-x))`. */
    TWQ_ACTIVATION_SILU = 3,
};

/* Which part of an SM multiplies. */
typedef uint32_t twq_units;
enum {
    TWQ_UNITS_ANY = 0,      /* twinq chooses whichever it expects to be faster. */
    TWQ_UNITS_MATRIX = 1,   /* The matrix units, which NVIDIA calls tensor cores. */
    TWQ_UNITS_ORDINARY = 2, /* The ordinary cores, which leaves the matrix units to other work. */
};

/* The bits of twq_gemm_desc.flags. */
enum {
    /* Allows f32 inputs to be rounded to TF32, which has a 10-bit mantissa, so that the matrix units can
     * multiply them. It takes effect in the CUDA kernels, from sm_80 on. Without it, f32 inputs keep all
     * their bits. */
    TWQ_GEMM_ALLOW_TF32 = 1 << 0,
    /* Uses the matrix units only through `mma.sync` on CUDA, and only through shaders with KHR cooperative
     * matrices on Vulkan. This rules out the kernels that are particular to Hopper or to NVIDIA's Vulkan
     * driver. */
    TWQ_GEMM_PORTABLE = 1 << 1,
    /* Uses only kernels that need no scratch memory, which may be slower. */
    TWQ_GEMM_NO_SCRATCH = 1 << 2,
};

/* The matrices and the options of a GEMM. `a`, `b` and `out` are required. */
typedef struct twq_gemm_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The left factor, m x k. */
    twq_matrix a;
    /* The right factor, k x n. It has A's type, unless it has `scales`. */
    twq_matrix b;
    /* The matrix that beta scales, m x n, of the output's type. If its range is left out, C is the output
     * itself. If beta is 0, C is never read, so it may hold NaN. */
    twq_matrix c;
    /* The result, m x n. It must not overlap any input, unless it is exactly C. Only the elements count, so
     * different columns of one wider matrix do not overlap. */
    twq_matrix out;
    /* The levels of a strided batch, the inner one first. The default is a single product. */
    const twq_batch *batches;
    /* The length of `batches`: 0, 1 or 2. */
    size_t batch_levels;
    /* A vector of n values, one for each column, that is added to every row. The default is no bias. */
    twq_range bias;
    /* The type of the bias, which is that of A or that of the sums. The default is that of the output. */
    twq_type bias_type;
    /* The activation. The default is none. */
    twq_activation activation;
    /* The units that must multiply. The default is TWQ_UNITS_ANY. */
    twq_units units;
    /* Any of the TWQ_GEMM_* bits. */
    uint32_t flags;
    /* Forces the choice with this twq_gemm_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* The command's name in messages and traces. The default is "gemm", or "grouped gemm". */
    const char *label;
    /* The scales that make B a matrix of quantized weights. By default there are none. Since 0.2.
     *
     * With scales, A is f16 or bf16 and is not transposed. B is TWQ_TYPE_I8 or TWQ_TYPE_I4 and is transposed,
     * so each stored row holds the weights of one output column. It starts at a multiple of 16 bytes.
     *
     * The scales are an array of A's type. The integer that lies i elements after B's first stands for
     * `integer * scales[i / group_size]`, which a kernel may round to A's type. So a B with no gaps has
     * n x (k / group_size) scales. */
    twq_range scales;
    /* The number of neighbouring weights that share a scale. It is a multiple of 32, and must divide k, the
     * leading dimension of B and the batch strides of B. The default is k, which gives each row one scale.
     * Since 0.2. */
    uint64_t group_size;
    /* A function from twq_gemm_create_epilogue, which is applied to each element after the activation. The
     * default is none. Since 0.2. */
    twq_kernel *epilogue;
    /* The epilogue's buffers, as in twq_launch_desc.bindings. None may overlap the output. Since 0.2. */
    const twq_range *epilogue_bindings;
    /* The length of `epilogue_bindings`. Since 0.2. */
    size_t epilogue_binding_count;
    /* The epilogue's push constants, as in twq_launch_desc.params. Since 0.2. */
    const void *epilogue_params;
    /* The size of `epilogue_params` in bytes. Since 0.2. */
    size_t epilogue_params_size;
} twq_gemm_desc;

/* The arguments of twq_gemm as one value, for twq_gemm_grouped and twq_gemm_get_choice. */
typedef struct twq_gemm_problem {
    twq_shape shape;           /* The dimensions of the product. */
    double alpha, beta;        /* The factors of `A * B` and of C. They have no default: 0 means 0. */
    const twq_gemm_desc *desc; /* The matrices and the options. It must not be NULL. */
} twq_gemm_problem;

/* What the device's tuning file does for a problem: see twq_device_load_tuning. Since 0.2. */
typedef uint64_t twq_tuning_use;
enum {
    /* The device has no entry for the problem, or the desc forces a kernel. */
    TWQ_TUNING_NONE = 0,
    /* Choice 0 is the kernel that the problem's entry names. */
    TWQ_TUNING_APPLIED = 1,
    /* The entry's kernel cannot take these matrices, so the choices are ranked as if there were no entry. */
    TWQ_TUNING_UNFIT = 2,
};

/* One way to run a problem: a kernel, with any launches that must come before or after it. docs/gemm.md
 * explains the names. The names and their ranking may change from version to version. */
typedef struct twq_gemm_choice {
    size_t struct_size; /* The caller sets this. */
    /* A name such as "wgmma_128x256", which twq_gemm_desc.kernel accepts. */
    char name[64];
    /* The number of choices that fit the problem, this one included. */
    size_t choice_count;
    /* The units that multiply. */
    twq_units units;
    /* The number of launches in all, with those that repack an input or add up the parts of a split-K. */
    uint32_t launch_count;
    /* The device memory that the queue or the graph must hold for this choice. */
    uint64_t scratch_bytes;
    /* A workgroup computes m x n elements of the output at a time, and advances along the sums by k. */
    twq_shape tile;
    /* The number of parts into which k is cut, to be summed by different workgroups. 1 means no split. */
    uint32_t split_k;
    /* The grid of the launch that multiplies, or of the first if there are several. */
    twq_size3 groups;
    /* The workgroup size of the kernel that multiplies. */
    twq_size3 workgroup_size;
    /* Always 0. */
    uint32_t reserved;
    /* The registers that one invocation of that kernel uses. */
    twq_figure registers;
    /* The shared memory that one workgroup of that kernel uses. */
    twq_figure shared_bytes;
    /* The local memory that one invocation of that kernel uses. */
    twq_figure local_bytes;
    /* What that kernel spills, as in twq_kernel_info.spills. Since 0.2. */
    twq_figure spills;
    /* Whether a tuning file made choice 0. It is the same for all the choices of a problem. Since 0.2. */
    twq_tuning_use tuning;
    /* Whether it is a CUDA kernel or a shader. Since 0.2. */
    twq_kernel_set kernel_set;
} twq_gemm_choice;

/* Enqueues a GEMM as one command, on a queue or on a graph's recorder.
 *
 * alpha and beta must be finite, and unless A is f64, finite as f32. If alpha or k is 0, A and B are never
 * read and the sums are 0. If m, n or a batch's count is 0, the call is checked and does nothing.
 *
 * twinq estimates the time of each kernel that fits the problem and runs the best. Nothing is timed, so the
 * choice is always the same. The first use of a kernel on a device loads or compiles it, and the call may
 * allocate scratch memory: see twq_gemm_prepare and twq_gemm_get_choice.
 *
 * Where the driver reports spills, the estimate of a kernel that spills counts 3 times, and once more for
 * every 100 of twq_gemm_choice.spills. The call then also compiles the next kernels that could be better.
 * An entry from twq_device_load_tuning overrides the estimates, and `kernel` overrides both.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if the device cannot meet the demand in `units`, or if `kernel` names no choice
 * that fits, in which case the message lists the choices. Gives TWQ_ERROR_LIMIT if m, n or k is 2^31 or more,
 * or if the problem is past one of the limits of particular devices in docs/gemm.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_gemm(twq_queue *queue, twq_shape shape, double alpha, double beta,
                            const twq_gemm_desc *desc);

/* Enqueues `count` independent products as one command. Each has its own shape, matrices, bias, alpha and
 * beta, and follows the rules of twq_gemm. They must all agree in types, transposes, activation, epilogue,
 * units, flags and forced kernel, and must have no batches. No output may overlap a matrix of another
 * product. The label of the first product names the command.
 *
 * The products share a launch, so that many small ones can fill the device. They run one after another where
 * no kernel can do that: on a Vulkan device without TWQ_FEATURE_ADDRESSES, with quantized weights or an
 * epilogue of the program's own, or if the forced kernel has no grouped form. A tuning file's entries apply
 * only to products that run one after another.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_gemm_grouped(twq_queue *queue, const twq_gemm_problem *problems, size_t count);

/* Creates an epilogue of the program's own, for twq_gemm_desc.epilogue. It is fused into the GEMM's kernel,
 * so the result is written only once. Since 0.2.
 *
 * `desc` gives GLSL, in `glsl` or `path`, that has no `main` and defines this function:
 *
 *     float epilogue(float value, uint row, uint column, uint batch)
 *
 * `value` is the element after the activation and before rounding, which is the sum itself if the GEMM has no
 * other options. The result is rounded to the output's type. `batch` counts the products of a batch, inner
 * level first.
 *
 * The function may have constants, push constants of up to 256 bytes, and up to 32 slots of buffers that it
 * only reads. Those get the bounds checks of any shader. It cannot use shared memory, barriers, built-in
 * variables, subgroup operations or addresses. It may be called more than once for an element, and in any
 * order. A GEMM of f64 cannot have one, and a GEMM of i8 passes its values as f32.
 *
 * The epilogue is a twq_kernel, so twq_kernel_get_binding and its relatives describe it, and
 * twq_kernel_destroy destroys it. It cannot be launched. The first GEMM that needs it in a kernel compiles
 * that kernel, which takes seconds, and the kernel cache keeps the result.
 *
 * Its errors are those of twq_kernel_create.
 *
 * Threads: safe. */
TWQ_API twq_status twq_gemm_create_epilogue(twq_device *device, const twq_kernel_desc *desc,
                                            twq_kernel **epilogue);

/* Describes one of the choices that fit a problem, without running it. They are ranked best first, so `index`
 * 0 is what twq_gemm would run, and its twq_gemm_choice.choice_count tells how many there are. `occupancy`
 * may be NULL. Otherwise it receives the occupancy of the launch that multiplies.
 *
 * A device is offered all of twinq's kernels that it can run. So a CUDA device that has TWQ_FEATURE_SHADERS
 * lists both the CUDA kernels and the shaders, and so does a Hopper GPU under Vulkan. The shaders always come
 * last. They run only if they are forced by name, or if no CUDA kernel fits. A desc that forces a kernel
 * lists only that one, and an empty output has the single choice "empty".
 *
 * The call loads or compiles the kernels of the choice that it describes. Where
 * the driver reports spills, it also compiles what twq_gemm needs to find choice 0. The other choices follow
 * in the order of their estimates, whether they spill or not.
 *
 * Its errors are those of twq_gemm, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_gemm_get_choice(twq_device *device, const twq_gemm_problem *problem, size_t index,
                                       twq_gemm_choice *choice, twq_occupancy *occupancy);

/* Loads or compiles every kernel that twq_gemm can choose for a range of shapes, so that no later call or
 * update of a graph has to. Since 0.2.
 *
 * The range holds each shape whose m, n and k lie from those of `least` to those of `problem`. It covers
 * calls with any alpha and beta, whose desc differs from the problem's only in where the matrices lie, as
 * long as those start at the same offsets from a multiple of 16 bytes. A leading dimension that is left at
 * its default follows the shape. Load any tuning file first.
 *
 * For a range of up to 65,536 shapes, the call builds exactly the kernels that they need. For a larger range,
 * it builds every kernel that fits some of them.
 *
 * Its errors are those of twq_gemm for `problem`, and TWQ_ERROR_INVALID if `least` is larger in a dimension.
 *
 * Threads: safe. */
TWQ_API twq_status twq_gemm_prepare(twq_device *device, const twq_gemm_problem *problem, twq_shape least);

/* Changes the shape, alpha and beta of a twq_gemm in a sealed graph, and chooses its kernel afresh. `command`
 * is the GEMM's number: see twq_graph_info.command_count.
 *
 * The new matrices must fit the ranges that were recorded, so record ranges that hold the largest shape. A
 * leading dimension that was left at its default follows the new shape, while batch strides stay as they are.
 *
 * The timing and the cost are those of twq_graph_update_launch. If the GEMM needs more scratch memory than
 * the graph has for it, the next replay allocates that and builds the graph again, on CUDA too.
 *
 * Gives the errors of twq_gemm, and TWQ_ERROR_INVALID if the graph is not sealed or the command is not a
 * twq_gemm. A grouped GEMM cannot be updated.
 *
 * Threads: safe. */
TWQ_API twq_status twq_graph_update_gemm(twq_graph *graph, size_t command, twq_shape shape, double alpha,
                                         double beta);

#endif
