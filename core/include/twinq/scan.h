/* Scans, which give the running sums, minima or maxima of an array, and selection, which packs the elements
 * whose flags are set.
 *
 * Arrays, counts from device memory, the order of floats and the rounding of sums follow the rules at the top
 * of twinq/reduce.h. */
#ifndef TWINQ_SCAN_H
#define TWINQ_SCAN_H

#include "reduce.h"

/* Whether an element counts toward its own result. Since 0.2. */
typedef uint32_t twq_scan_kind;
enum {
    /* Result i combines the elements from 0 to i. */
    TWQ_SCAN_INCLUSIVE = 1,
    /* Result i combines the elements before i, so result 0 is the identity. */
    TWQ_SCAN_EXCLUSIVE = 2,
};

/* The arrays and the options of a scan. `in`, `out` and `type` are required. Since 0.2. */
typedef struct twq_scan_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The elements. */
    twq_range in;
    /* Receives one result for each element. It may start where `in` does if the two types are the same, and
     * must not overlap it otherwise. */
    twq_range out;
    /* The type of the elements: u32, i32, u64, i64, f16, bf16, f32 or f64. */
    twq_type type;
    /* The type of the results, as in twq_reduce_desc.out_type. */
    twq_type out_type;
    /* Receives one more result, which combines all the elements. It must not overlap any other range. By
     * default it is not written. */
    twq_range total;
    /* The number of elements in device memory. Results past that number are not written. By default it is
     * `count`. */
    twq_range device_count;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* Allows only the kernels of this set. By default, either set may be used. */
    twq_kernel_set kernel_set;
    /* The command's name in messages and traces. The default is "scan". */
    const char *label;
} twq_scan_desc;

/* The arrays and the options of a selection. `flags`, `out`, `selected_count` and `type` are required.
 * Since 0.2. */
typedef struct twq_select_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The elements. If it is left out, each element is its own index, and `type` must be u32 or u64. */
    twq_range in;
    /* One flag for each element. Any value but 0 selects the element. It may be `in` itself. */
    twq_range flags;
    /* Receives the selected elements, in their order. It must have room for `count` elements, and those past
     * the selected ones are not written. It must not overlap any other range. */
    twq_range out;
    /* Receives the number of selected elements: a u32 if the range is 4 bytes, and a u64 if it is 8. So it
     * can be a later command's `device_count`. It must not overlap any other range. */
    twq_range selected_count;
    /* The type of the elements: u32, i32, u64, i64, f16, bf16, f32 or f64. Their bits are copied. */
    twq_type type;
    /* The type of the flags: u8, which is the default, i8, u32 or i32. */
    twq_type flag_type;
    /* The number of elements in device memory. By default it is `count`. */
    twq_range device_count;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* Allows only the kernels of this set. By default, either set may be used. */
    twq_kernel_set kernel_set;
    /* The command's name in messages and traces. The default is "select". */
    const char *label;
} twq_select_desc;

/* Enqueues a scan of `count` elements as one command, on a queue or on a graph's recorder. `reduction` is
 * TWQ_REDUCE_SUM, TWQ_REDUCE_MIN or TWQ_REDUCE_MAX. Since 0.2.
 *
 * The first use of a kernel on a device compiles it, and the call may allocate scratch memory.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if `kernel` or `kernel_set` leaves no choice, and TWQ_ERROR_LIMIT if the
 * problem is past one of the limits of particular devices in docs/primitives.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_scan(twq_queue *queue, twq_reduction reduction, twq_scan_kind kind, uint64_t count,
                            const twq_scan_desc *desc);

/* Describes one of the choices that fit a scan, and compiles its kernels without running them. `index` 0 is
 * what twq_scan would run. Since 0.2.
 *
 * Its errors are those of twq_scan, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_scan_get_choice(twq_device *device, twq_reduction reduction, twq_scan_kind kind,
                                       uint64_t count, const twq_scan_desc *desc, size_t index,
                                       twq_choice *choice);

/* Enqueues a selection from `count` elements as one command, on a queue or on a graph's recorder. Since 0.2.
 *
 * Its costs and errors are those of twq_scan. It also gives TWQ_ERROR_INVALID if `count` is 2^32 or more, and
 * `selected_count` or the indices are u32.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_select(twq_queue *queue, uint64_t count, const twq_select_desc *desc);

/* Describes one of the choices that fit a selection, and compiles its kernels without running them. `index` 0
 * is what twq_select would run. Since 0.2.
 *
 * Its errors are those of twq_select, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_select_get_choice(twq_device *device, uint64_t count, const twq_select_desc *desc,
                                         size_t index, twq_choice *choice);

#endif
