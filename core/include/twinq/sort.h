/* Sorting of keys, alone or with a value for each.
 *
 * Arrays, counts from device memory and the order of floats follow the rules at the top of twinq/reduce.h. So
 * an ascending sort puts -0 before +0, NaNs with the sign bit first, and all other NaNs last. No bit of a key
 * or a value is changed.
 *
 * The sort is stable in both directions: equal keys keep the order in which they came. There is therefore
 * only one right result, and every device and kernel gives it. */
#ifndef TWINQ_SORT_H
#define TWINQ_SORT_H

#include "reduce.h"

/* The direction of a sort. Since 0.2. */
typedef uint32_t twq_sort_order;
enum {
    TWQ_SORT_ASCENDING = 0,  /* The least key comes first. */
    TWQ_SORT_DESCENDING = 1, /* The greatest key comes first. */
};

/* The arrays and the options of a sort. `keys` and `key_type` are required. An output may start where its own
 * input does, and must not overlap any range otherwise. Since 0.2. */
typedef struct twq_sort_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The keys. */
    twq_range keys;
    /* One value for each key, which moves with it. By default there are none. */
    twq_range values;
    /* Receives the sorted keys. By default they replace `keys`. */
    twq_range out_keys;
    /* Receives the values in the order of the sorted keys. By default they replace `values`. */
    twq_range out_values;
    /* The type of the keys: u32, i32, u64, i64, f16, bf16, f32 or f64. */
    twq_type key_type;
    /* The type of the values, which is required if there are any: u32, i32, f32, u64, i64 or f64. Only its
     * size matters. */
    twq_type value_type;
    /* The direction. The default is TWQ_SORT_ASCENDING. */
    twq_sort_order order;
    /* The lowest bit of a key that is compared, where bit 0 is the least significant. The default is 0.
     *
     * The bits are those of the unsigned integer that has the key's place in its type's order. That is an
     * unsigned key itself. Any other key has its sign bit inverted, and a negative float all its bits. */
    uint32_t first_bit;
    /* The number of bits that are compared, from `first_bit` up. By default, all the rest are. Every 8 bits
     * take one pass over the arrays, so keys that are known to be small sort faster if this is set. */
    uint32_t bit_count;
    /* Must be 0. */
    uint32_t reserved;
    /* The number of elements in device memory. Elements of the outputs past that number are not written. By
     * default it is `count`. */
    twq_range device_count;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* Allows only the kernels of this set. By default, either set may be used. */
    twq_kernel_set kernel_set;
    /* The command's name in messages and traces. The default is "sort". */
    const char *label;
} twq_sort_desc;

/* Enqueues a radix sort of `count` elements as one command, on a queue or on a graph's recorder. Since 0.2.
 *
 * The first use of a kernel on a device compiles it. All but small sorts need scratch memory for one copy of
 * the keys and the values, and for some tables. twq_sort_get_choice tells how much. A queue keeps that memory
 * for its later commands until it is destroyed.
 *
 * Gives TWQ_ERROR_OUT_OF_DEVICE_MEMORY if there is no room for it. Gives TWQ_ERROR_UNSUPPORTED if `kernel` or
 * `kernel_set` leaves no choice, and TWQ_ERROR_LIMIT if the problem is past one of the limits of particular
 * devices in docs/primitives.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_sort(twq_queue *queue, uint64_t count, const twq_sort_desc *desc);

/* Describes one of the choices that fit a sort, and compiles its kernels without running them. `index` 0 is
 * what twq_sort would run. Since 0.2.
 *
 * Its errors are those of twq_sort, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_sort_get_choice(twq_device *device, uint64_t count, const twq_sort_desc *desc,
                                       size_t index, twq_choice *choice);

#endif
