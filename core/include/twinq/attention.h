/* Attention, forward, with twinq's own kernels on both backends. For each sequence of a batch, and each head:
 *
 *     out = softmax(scale * Q * transpose(K) + mask) * V
 *
 * Q and the output have a row for each query, and K and V have a row for each key. Every row has `depth`
 * elements. The matrix of scores never reaches memory. All four are f16, or all four are bf16, and both types
 * work on every device.
 *
 * The scores, the softmax and the sums are computed in f32. A kernel may round the softmax's weights to the
 * elements' type before it multiplies V by them. The result is rounded once, to nearest even. So an element
 * of the output is off by at most about 2^-10 for f16, and 2^-7 for bf16, of the weighted mean of the
 * magnitudes in its column of V. Scores may have any size, up to 10^37 before they are scaled.
 *
 * The same call gives the same bits on every run on one device, because the sums are added in a fixed order.
 * Another device, driver, kernel, alignment or version of twinq may round differently. */
#ifndef TWINQ_ATTENTION_H
#define TWINQ_ATTENTION_H

#include "buffer.h"
#include "choice.h"

/* The dimensions of an attention. Each is at most 2^30. Since 0.2. */
typedef struct twq_attention_shape {
    /* The number of sequences. */
    uint64_t batch;
    /* The heads of Q and of the output. */
    uint64_t heads;
    /* The heads of K and of V, which must divide `heads`. Each is shared by `heads / key_heads` neighbouring
     * heads of Q. */
    uint64_t key_heads;
    /* The rows of one head of Q and of the output. */
    uint64_t queries;
    /* The rows of one head of K and of V. With twq_attention_desc.key_lengths, it is the most that a sequence
     * can have. */
    uint64_t keys;
    /* The elements of a row, from 1 to 256. */
    uint64_t depth;
} twq_attention_shape;

/* Where Q, K, V or the output is, and how it is stored. The elements of a row are adjacent. It is fastest if
 * the depth is a multiple of 8 and every row starts at a multiple of 16 bytes, but any other layout works
 * too. Since 0.2.
 *
 * If all three strides are 0, the operand has no gaps, and its order is sequence, head, row. Otherwise each
 * stride means what it says, so a batch or head stride of 0 shares one input among the sequences or heads. */
typedef struct twq_attention_operand {
    /* The first element is at the range's offset, which must be even. The range must reach at least to the
     * last element. */
    twq_range range;
    /* The number of elements from one sequence to the next. */
    uint64_t batch_stride;
    /* The number of elements from one head to the next. */
    uint64_t head_stride;
    /* The number of elements from one row to the next. If there are several rows, it is at least the depth.
     */
    uint64_t row_stride;
} twq_attention_operand;

/* The bits of twq_attention_desc.flags. Since 0.2. */
enum {
    /* A query sees no key that comes after its own position: see twq_attention. */
    TWQ_ATTENTION_CAUSAL = 1 << 0,
};

/* The operands and the options of an attention. The four operands and `type` are required. Since 0.2. */
typedef struct twq_attention_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The queries, Q. */
    twq_attention_operand q;
    /* The keys, K. */
    twq_attention_operand k;
    /* The values, V. The three inputs may overlap each other, as they do in a packed QKV. */
    twq_attention_operand v;
    /* The result, which has the shape of Q. It must not overlap itself or any input, but it may take other
     * columns of the same wider rows. */
    twq_attention_operand out;
    /* The type of all four operands: TWQ_TYPE_F16 or TWQ_TYPE_BF16. */
    twq_type type;
    /* Either 0 or TWQ_ATTENTION_CAUSAL. */
    uint32_t flags;
    /* A query sees only keys that are fewer than this many positions from its own. With TWQ_ATTENTION_CAUSAL
     * those are its own and the `window - 1` before it. The default is no window. */
    uint64_t window;
    /* The factor of the scores. It must be positive, and from 2^-64 to 2^64. The default is
     * `1 / sqrt(depth)`. */
    double scale;
    /* The length of each sequence, in keys: an array of `batch` u32 values in device memory, at a multiple of
     * 4 bytes. The kernels read it when they run, so a graph sees new lengths with no update. A value above
     * `keys` counts as `keys`. What lies in K and V past a sequence's length never affects the result, even
     * if it is NaN. By default every sequence has all the keys. */
    twq_range key_lengths;
    /* Allows only the choices of this kernel set. The default is any set that the device can run. */
    twq_kernel_set kernel_set;
    /* Forces the choice with this twq_choice.name. By default, twinq takes the best. */
    const char *kernel;
    /* The command's name in messages and traces. The default is "attention". */
    const char *label;
} twq_attention_desc;

/* Enqueues an attention as one command, on a queue or on a graph's recorder. Since 0.2.
 *
 * The masks line the last query up with the last key of its sequence. So in a sequence of `length` keys,
 * query i has the position `length - queries + i`, which is what decoding and a prefill in chunks need. A
 * query that sees no key gives a row of zeros. A key that only a mask hides has the weight 0, so its row of V
 * must be finite.
 *
 * If `batch`, `heads` or `queries` is 0, the call is checked and does nothing. If `keys` is 0, it writes
 * zeros.
 *
 * twinq estimates the time of each kernel that fits the problem and runs the best. Nothing is timed, so the
 * choice is always the same. The first use of a kernel on a device loads or compiles it. If there are too few
 * queries to fill the device, twinq splits the keys among workgroups, which takes scratch memory.
 *
 * Gives TWQ_ERROR_UNSUPPORTED if `kernel` names no choice that fits, in which case the message lists the
 * choices. Gives TWQ_ERROR_LIMIT if a dimension is too large, or if the problem is past one of the limits of
 * particular devices in docs/attention.md.
 *
 * Threads: exclusive use of `queue`. */
TWQ_API twq_status twq_attention(twq_queue *queue, twq_attention_shape shape, const twq_attention_desc *desc);

/* Describes one of the choices that fit an attention, without running it. They are ranked best first, so
 * `index` 0 is what twq_attention would run, and its twq_choice.choice_count tells how many there are. The
 * call loads or compiles the main kernel of the choice. docs/attention.md explains the names. Since 0.2.
 *
 * Its errors are those of twq_attention, and TWQ_ERROR_INVALID for an `index` past the last choice.
 *
 * Threads: safe. */
TWQ_API twq_status twq_attention_get_choice(twq_device *device, twq_attention_shape shape,
                                            const twq_attention_desc *desc, size_t index, twq_choice *choice);

#endif
