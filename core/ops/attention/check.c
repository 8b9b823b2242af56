#include "ops/attention/check.h"

#include <inttypes.h>
#include <math.h>

#include "base/options.h"
#include "ops/common/element_types.h"

enum { AXES = 3 /* sequences, heads and rows */, MAX_SCALE_EXPONENT = 64 };

/* An operand with its name in messages, and its length along each axis. */
typedef struct sized_operand {
    const char *role;
    const twq_attention_operand *given;
    attention_operand *checked;
    uint64_t counts[AXES];
} sized_operand;

static twq_status check_dimension(const char *name, uint64_t value, uint64_t most) {
    if (value > most) {
        return FAIL(TWQ_ERROR_LIMIT, "%s is %" PRIu64 ", but is at most %" PRIu64, name, value, most);
    }
    return TWQ_OK;
}

static twq_status check_shape(const twq_attention_shape *shape) {
    TRY(check_dimension("batch", shape->batch, ATTENTION_MAX_DIMENSION));
    TRY(check_dimension("heads", shape->heads, ATTENTION_MAX_DIMENSION));
    TRY(check_dimension("key_heads", shape->key_heads, ATTENTION_MAX_DIMENSION));
    TRY(check_dimension("queries", shape->queries, ATTENTION_MAX_DIMENSION));
    TRY(check_dimension("keys", shape->keys, ATTENTION_MAX_DIMENSION));
    TRY(check_dimension("depth", shape->depth, ATTENTION_MAX_DEPTH));
    if (shape->depth == 0) {
        return FAIL(TWQ_ERROR_INVALID, "depth is 0, but must be from 1 to %d", ATTENTION_MAX_DEPTH);
    }
    if (shape->heads > 0 && (shape->key_heads == 0 || shape->heads % shape->key_heads != 0)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "key_heads is %" PRIu64 ", which does not divide the %" PRIu64 " heads", shape->key_heads,
                    shape->heads);
    }
    return TWQ_OK;
}

static twq_status check_options(const twq_attention_desc *desc) {
    TRY(options_check_flags("twq_attention_desc", desc->flags, TWQ_ATTENTION_CAUSAL));
    TRY(element_type_check("the operands", desc->type, (twq_type[]){TWQ_TYPE_F16, TWQ_TYPE_BF16}, 2));
    double most = ldexp(1, MAX_SCALE_EXPONENT);
    if (desc->scale != 0 && !(desc->scale >= 1 / most && desc->scale <= most)) {
        return FAIL(TWQ_ERROR_INVALID, "scale is %g, but must be from 2^-%d to 2^%d", desc->scale,
                    MAX_SCALE_EXPONENT, MAX_SCALE_EXPONENT);
    }
    return TWQ_OK;
}

static uint64_t stride_of(const attention_operand *operand, size_t axis) {
    return (uint64_t[AXES]){operand->batch_stride, operand->head_stride, operand->row_stride}[axis];
}

/* Fills in the strides as problem.h describes them. Returns false on overflow. */
static bool settle_strides(const sized_operand *operand, uint64_t depth) {
    const twq_attention_operand *given = operand->given;
    attention_operand *checked = operand->checked;
    *checked = (attention_operand){given->range, given->batch_stride, given->head_stride, given->row_stride};
    if ((given->batch_stride | given->head_stride | given->row_stride) == 0) {
        checked->row_stride = depth;
        checked->head_stride = operand->counts[2] * depth;
        if (__builtin_mul_overflow(operand->counts[1], checked->head_stride, &checked->batch_stride)) {
            return false;
        }
    }
    /* A stride that is never used must not make the operand look unaligned or huge. */
    checked->batch_stride = operand->counts[0] > 1 ? checked->batch_stride : 0;
    checked->head_stride = operand->counts[1] > 1 ? checked->head_stride : 0;
    checked->row_stride =
        operand->counts[2] > 1 ? checked->row_stride : round_up(depth, ATTENTION_VECTOR_BYTES);
    return true;
}

/* The bytes from the first element to the end of the last. Returns false on overflow. */
static bool measure(const sized_operand *operand, uint64_t depth, uint64_t *size) {
    *size = depth;
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t extent;
        if (__builtin_mul_overflow(operand->counts[axis] - 1, stride_of(operand->checked, axis), &extent) ||
            __builtin_add_overflow(*size, extent, size)) {
            return false;
        }
    }
    return !__builtin_mul_overflow(*size, ATTENTION_ELEMENT_BYTES, size);
}

/* Checks that the operand fits its range, and trims the range to it. One with no elements stays all zero. */
static twq_status check_operand(const twq_device *device, const sized_operand *operand, uint64_t depth) {
    const char *role = operand->role;
    const uint64_t *counts = operand->counts;
    twq_range range = operand->given->range;
    if (range.buffer || range.size > 0) {
        TRY(range_check(device, range, role));
    }
    if (range.offset % ATTENTION_ELEMENT_BYTES != 0) {
        return FAIL(TWQ_ERROR_INVALID, "%s has offset %" PRIu64 ", but its elements need a multiple of %d",
                    role, range.offset, ATTENTION_ELEMENT_BYTES);
    }
    if (counts[0] == 0 || counts[1] == 0 || counts[2] == 0) {
        return TWQ_OK;
    }
    attention_operand *checked = operand->checked;
    uint64_t size = 0;
    if (!settle_strides(operand, depth) || !measure(operand, depth, &size)) {
        return FAIL(TWQ_ERROR_INVALID, "the dimensions and strides of %s overflow 64 bits", role);
    }
    if (checked->row_stride < depth) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s has row stride %" PRIu64 ", but its rows hold %" PRIu64 " elements", role,
                    checked->row_stride, depth);
    }
    if (!range.buffer) {
        return FAIL(TWQ_ERROR_INVALID, "%s has no buffer", role);
    }
    if (size > range.size) {
        return FAIL(TWQ_ERROR_INVALID,
                    "%s needs %" PRIu64 " bytes (%" PRIu64 " sequences of %" PRIu64 " heads of %" PRIu64
                    " rows of %" PRIu64 " elements), but its range has %" PRIu64,
                    role, size, counts[0], counts[1], counts[2], depth, range.size);
    }
    checked->range.size = size;
    return TWQ_OK;
}

static twq_status check_lengths(const twq_device *device, twq_range given, attention_problem *problem) {
    if (!given.buffer && given.size == 0) {
        return TWQ_OK;
    }
    TRY(range_check(device, given, "key_lengths"));
    uint64_t size = problem->batch * sizeof(uint32_t);
    if (given.offset % sizeof(uint32_t) != 0) {
        return FAIL(TWQ_ERROR_INVALID, "key_lengths has offset %" PRIu64 ", but u32 needs a multiple of 4",
                    given.offset);
    }
    if (given.size < size) {
        return FAIL(TWQ_ERROR_INVALID,
                    "key_lengths needs %" PRIu64
                    " bytes, a u32 for each sequence, but its range has %" PRIu64,
                    size, given.size);
    }
    problem->key_lengths = (twq_range){given.buffer, given.offset, size};
    return TWQ_OK;
}

/* The elements from the start of the first row to the end of the last, along the axes whose strides are below
 * `limit`. */
static uint64_t nested_elements(const sized_operand *operand, uint64_t depth, uint64_t limit) {
    uint64_t nested = depth;
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t stride = stride_of(operand->checked, axis);
        nested += stride < limit ? (operand->counts[axis] - 1) * stride : 0;
    }
    return nested;
}

/* The axes may nest in any order. Each one's stride must step over all that the other axes with no larger
 * stride cover. */
static bool rows_are_distinct(const sized_operand *out, uint64_t depth) {
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t stride = stride_of(out->checked, axis);
        uint64_t steps = out->counts[axis] - 1;
        if (steps > 0 && stride < nested_elements(out, depth, stride + 1) - steps * stride) {
            return false;
        }
    }
    return true;
}

/* Whether the axes with strides of `pitch` or more all move by whole multiples of it. */
static bool keeps_its_columns(const sized_operand *operand, uint64_t pitch) {
    for (size_t axis = 0; axis < AXES; axis++) {
        uint64_t stride = stride_of(operand->checked, axis);
        if (operand->counts[axis] > 1 && stride >= pitch && stride % pitch != 0) {
            return false;
        }
    }
    return true;
}

/* Whether two operands whose ranges interleave take different columns of the same rows, `pitch` apart. */
static bool lie_side_by_side(const sized_operand *first, const sized_operand *second, uint64_t depth,
                             uint64_t pitch) {
    uint64_t first_start = range_extent(first->checked->range).start;
    uint64_t second_start = range_extent(second->checked->range).start;
    const sized_operand *left = first_start <= second_start ? first : second;
    const sized_operand *right = left == first ? second : first;
    uint64_t distance = max_u64(first_start, second_start) - min_u64(first_start, second_start);
    uint64_t column = distance / ATTENTION_ELEMENT_BYTES % pitch;
    return distance % ATTENTION_ELEMENT_BYTES == 0 && keeps_its_columns(left, pitch) &&
           keeps_its_columns(right, pitch) && column >= nested_elements(left, depth, pitch) &&
           column + nested_elements(right, depth, pitch) <= pitch;
}

static bool operands_overlap(const sized_operand *input, const sized_operand *out, uint64_t depth) {
    if (!ranges_overlap(input->checked->range, out->checked->range)) {
        return false;
    }
    for (size_t axis = 0; axis < AXES; axis++) {
        const uint64_t pitches[] = {stride_of(input->checked, axis), stride_of(out->checked, axis)};
        for (size_t index = 0; index < COUNT_OF(pitches); index++) {
            if (pitches[index] > 0 && lie_side_by_side(input, out, depth, pitches[index])) {
                return false;
            }
        }
    }
    return true;
}

/* `out` is the last of the operands, and the inputs come before it. */
static twq_status check_overlap(const sized_operand *operands, const sized_operand *out,
                                const attention_problem *problem) {
    if (!rows_are_distinct(out, problem->depth)) {
        return FAIL(TWQ_ERROR_INVALID,
                    "the rows of the output overlap each other: its strides are %" PRIu64 " (batch), %" PRIu64
                    " (head) and %" PRIu64 " (row)",
                    out->given->batch_stride, out->given->head_stride, out->given->row_stride);
    }
    for (const sized_operand *input = operands; input < out; input++) {
        if (operands_overlap(input, out, problem->depth)) {
            return FAIL(TWQ_ERROR_INVALID, "the output overlaps %s", input->role);
        }
    }
    if (ranges_overlap(problem->key_lengths, problem->out.range)) {
        return FAIL(TWQ_ERROR_INVALID, "the output overlaps key_lengths");
    }
    return TWQ_OK;
}

twq_status attention_check(const twq_device *device, const twq_attention_shape *shape,
                           const twq_attention_desc *desc, attention_problem *problem) {
    TRY(check_options(desc));
    TRY(check_shape(shape));
    uint64_t reach = desc->window > 0 ? desc->window - 1 : UINT64_MAX;
    *problem = (attention_problem){
        .batch = (uint32_t)shape->batch,
        .heads = (uint32_t)shape->heads,
        .key_heads = (uint32_t)shape->key_heads,
        .queries = (uint32_t)shape->queries,
        .keys = (uint32_t)shape->keys,
        .depth = (uint32_t)shape->depth,
        .type = desc->type,
        .scale = (float)(desc->scale != 0 ? desc->scale : 1 / sqrt((double)shape->depth)),
        .before = (uint32_t)min_u64(reach, shape->keys),
        .after = desc->flags & TWQ_ATTENTION_CAUSAL ? 0 : (uint32_t)min_u64(reach, shape->queries),
    };
    const sized_operand operands[] = {
        {"Q", &desc->q, &problem->q, {shape->batch, shape->heads, shape->queries}},
        {"K", &desc->k, &problem->k, {shape->batch, shape->key_heads, shape->keys}},
        {"V", &desc->v, &problem->v, {shape->batch, shape->key_heads, shape->keys}},
        {"the output", &desc->out, &problem->out, {shape->batch, shape->heads, shape->queries}},
    };
    for (size_t index = 0; index < COUNT_OF(operands); index++) {
        TRY(check_operand(device, &operands[index], shape->depth));
    }
    TRY(check_lengths(device, desc->key_lengths, problem));
    if (attention_is_empty(problem)) {
        return TWQ_OK;
    }
    TRY(check_overlap(operands, &operands[COUNT_OF(operands) - 1], problem));
    if (shape->keys == 0) {
        problem->k = (attention_operand){problem->q.range,
                                         .row_stride = round_up(shape->depth, ATTENTION_VECTOR_BYTES)};
        problem->v = problem->k;
    }
    return TWQ_OK;
}
