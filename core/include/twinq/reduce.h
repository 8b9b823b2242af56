/* Reductions of an array, whole or by segments. The rules here also hold for scans, selection and sorting.
 *
 * An array is a range that starts at a multiple of its element's size. The range may be longer than the
 * array, and the rest of it is not touched.
 *
 * Each call takes `count`, the number of elements. If its desc has a `device_count`, the device reads a
 * number from there when the command runs, and uses the smaller of the two. That range is 4 bytes for a u32
 * or 8 bytes for a u64. The arrays must still hold `count` elements.
 *
 * Floats are compared in the total order of IEEE 754, in which every bit pattern has its own place:
 *
 *     -NaN < -infinity < ... < -0 < +0 < ... < +infinity < +NaN
 *
 * So the minimum is the element that an ascending sort puts first, and the maximum the one that it puts last.
 *
 * Integer sums wrap. Float sums are added in a fixed order, so the same call gives the same bits on every run
 * on one device. Another device, kernel, `count`, alignment or version of twinq may round them differently. A
 * device may flush subnormals in a sum to zero, and a sum that is zero may have either sign. */
#ifndef TWINQ_REDUCE_H
#define TWINQ_REDUCE_H

#include "buffer.h"
#include "choice.h"

/* How elements are combined. Each has an identity, which is its result for no elements. Since 0.2. */
typedef uint32_t twq_reduction;
enum {
    /* The sum. The identity is 0. */
    TWQ_REDUCE_SUM = 1,
    /* The least element. The identity is the largest integer, or infinity. */
    TWQ_REDUCE_MIN = 2,
    /* The greatest element. The identity is the least integer, or minus infinity. */
    TWQ_REDUCE_MAX = 3,
    /* The index of the first least element, counted from the start of its segment. The identity has all its
     * bits set. */
    TWQ_REDUCE_ARGMIN = 4,
    /* The same for the first greatest element. */
    TWQ_REDUCE_ARGMAX = 5,
    /* The sum of the products of two arrays' elements. The identity is 0. */
    TWQ_REDUCE_DOT = 6,
};

/* The arrays and the options of a reduction. `in`, `out` and `type` are required. Since 0.2. */
typedef struct twq_reduce_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The elements. */
    twq_range in;
    /* The second factors of TWQ_REDUCE_DOT, of the same type. It may be `in` itself, and must be left out for
     * any other reduction. */
    twq_range factors;
    /* Receives one result for each segment. It must not overlap any input. */
    twq_range out;
    /* The type of the elements: u32, i32, u64, i64, f16, bf16, f32 or f64. */
    twq_type type;
    /* The type of the results. A sum or a dot product is computed in this type, which by default is f32 for
     * f16 and bf16, and otherwise `type`. It may also be u64 for u32, and i64 for i32. A minimum or a maximum
     * has `type`. An index is u32 by default, or u64. */
    twq_type out_type;
    /* Cuts the array into segments of this many elements, of which the last may be shorter. The number of
     * results is `count` divided by this and rounded up, whatever `device_count` holds. By default, the whole
     * array is one segment. */
    uint64_t segment_length;
    /* Cuts the array into `segment_count` segments of any lengths. This array has one more element than that,
     * and segment i reaches from element `offsets[i]` to just before `offsets[i + 1]`. An offset past the
     * number of elements counts as that number. If offsets decrease, the results have no meaning, but nothing
     * outside the arrays is touched. It cannot be combined with `segment_length`. */
    twq_range offsets;
    /* The number of segments that `offsets` gives. */
    uint64_t segment_count;
    /* The type of the offsets: u32, which is the default, or u64. */
    twq_type offset_type;
    /* Must be 0. */
    uint32_t reserved;
    /* The number of elements in device memory, as described at the top of this header. By default it is
     * `count`. */
    twq_range device_count;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* Allows only the kernels of this set. By default, either set may be used. */
    twq_kernel_set kernel_set;
    /* The command's name in messages and traces. The default is "reduce". */
    const char *label;
} twq_reduce_desc;

/* Enqueues a reduction of `count` elements as one command, on a queue or on a graph's recorder. A segment
 * with no elements gives the identity, and so does a whole array with none. Since 0.2.
 *
 * The first use of a kernel on a device compiles it, and the call may allocate scratch memory.
 *
 * Gives TWQ_ERROR_INVALID if indices are u32 and a segment could have 2^32 elements or more. Gives
 * TWQ_ERROR_UNSUPPORTED if `kernel` or `kernel_set` leaves no choice, and TWQ_ERROR_LIMIT if the problem is
 * past one of the limits of particular devices in docs/primitives.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_reduce(twq_queue *queue, twq_reduction reduction, uint64_t count,
                              const twq_reduce_desc *desc);

/* Describes one of the choices that fit a reduction, and compiles its kernels without running them. `index` 0
 * is what twq_reduce would run. Since 0.2.
 *
 * Its errors are those of twq_reduce, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_reduce_get_choice(twq_device *device, twq_reduction reduction, uint64_t count,
                                         const twq_reduce_desc *desc, size_t index, twq_choice *choice);

#endif
