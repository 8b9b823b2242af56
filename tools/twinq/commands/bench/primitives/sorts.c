/* Sorts of u32 keys, alone and with u32 values. Key i is a hash of i, and its value is i. The sorted arrays
 * go to other ranges, so every run has the same input. The whole output is checked. */
#include "base/numbers.h"
#include "commands/bench/primitives/primitive.h"

#include <inttypes.h>

/* The arrays pass through host memory in pieces of this many elements. */
enum { PIECE_ELEMENTS = 1 << 20, HALF_BITS = 32 };

/* The output function of SplitMix64. */
static uint64_t hash(uint64_t x) {
    x = (x + 1) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

/* A skewed key is the AND of four random words, so 60% of its bytes are zero. */
static uint32_t key_at(const primitive_arrays *arrays, uint64_t index) {
    uint64_t bits = hash(index);
    if (arrays->is_skewed) {
        bits &= hash(~index);
        bits &= bits >> HALF_BITS;
    }
    return (uint32_t)bits;
}

static uint32_t value_at(const primitive_arrays *arrays, uint64_t index) {
    (void)arrays;
    return (uint32_t)index;
}

static twq_range filled_array(bench *b, const primitive_arrays *arrays,
                              uint32_t (*element)(const primitive_arrays *, uint64_t)) {
    uint32_t *piece = bench_allocate(b, min_u64(arrays->count, PIECE_ELEMENTS), sizeof *piece);
    twq_range array = primitive_array(b, arrays, arrays->count * sizeof *piece);
    for (uint64_t first = 0; first < arrays->count && bench_is_ok(b); first += PIECE_ELEMENTS) {
        uint64_t length = min_u64(PIECE_ELEMENTS, arrays->count - first);
        for (uint64_t i = 0; i < length; i++) {
            piece[i] = element(arrays, first + i);
        }
        bench_try(
            b, twq_write(arrays->queue, array.buffer, first * sizeof *piece, piece, length * sizeof *piece));
    }
    return array;
}

static void prepare_keys(bench *b, primitive_arrays *arrays) {
    arrays->in = filled_array(b, arrays, key_at);
    primitive_create_outputs(b, arrays, arrays->in.size, 0);
    arrays->bytes = 2 * (double)arrays->in.size;
}

static void prepare_pairs(bench *b, primitive_arrays *arrays) {
    arrays->in = filled_array(b, arrays, key_at);
    arrays->second_in = filled_array(b, arrays, value_at);
    primitive_create_outputs(b, arrays, arrays->in.size, arrays->second_in.size);
    arrays->bytes = 2 * (double)(arrays->in.size + arrays->second_in.size);
}

static twq_status call_sort(const primitive_run *run, twq_queue *queue, size_t index, twq_choice *choice) {
    const primitive_arrays *arrays = run->arrays;
    const twq_sort_desc *desc =
        TWQ_DESC(twq_sort_desc, .keys = arrays->in, .values = arrays->second_in, .out_keys = arrays->out,
                 .out_values = arrays->second_out, .key_type = TWQ_TYPE_U32,
                 .value_type = arrays->second_in.buffer ? TWQ_TYPE_U32 : TWQ_TYPE_NONE, .kernel = run->kernel,
                 .kernel_set = run->kernel_set);
    return choice ? twq_sort_get_choice(arrays->device, arrays->count, desc, index, choice)
                  : twq_sort(queue, arrays->count, desc);
}

/* Returns the element of an output with this index. The elements must be asked for in order. */
static uint32_t next_element(bench *b, twq_queue *queue, twq_range array, uint32_t *piece, uint64_t index) {
    if (index % PIECE_ELEMENTS == 0) {
        uint64_t offset = index * sizeof *piece;
        bench_try(b, twq_read(queue, piece, array.buffer, array.offset + offset,
                              min_u64(PIECE_ELEMENTS * sizeof *piece, array.size - offset)));
    }
    return piece[index % PIECE_ELEMENTS];
}

/* The keys must never fall, and their hashes must have the same sum as the input's. */
static void check_keys(bench *b, const job *work, twq_queue *queue) {
    const primitive_arrays *arrays = arrays_of(work);
    uint32_t *keys = bench_allocate(b, min_u64(arrays->count, PIECE_ELEMENTS), sizeof *keys);
    uint32_t previous = 0;
    uint64_t difference = 0;
    for (uint64_t i = 0; i < arrays->count && bench_is_ok(b); i++) {
        uint32_t key = next_element(b, queue, arrays->out, keys, i);
        if (key < previous) {
            bench_fail(b, "%s: key %" PRIu64 " is less than the one before it", work->label, i);
        }
        previous = key;
        difference += hash(key) - hash(key_at(arrays, i));
    }
    if (difference != 0) {
        bench_fail(b, "%s: the sorted keys are not those of the input", work->label);
    }
}

/* Each pair must be one of the input's, and must be greater than the one before it, by key and then by value.
 * So none is repeated or lost, and the sort is stable. */
static void check_pairs(bench *b, const job *work, twq_queue *queue) {
    const primitive_arrays *arrays = arrays_of(work);
    uint32_t *keys = bench_allocate(b, min_u64(arrays->count, PIECE_ELEMENTS), sizeof *keys);
    uint32_t *values = bench_allocate(b, min_u64(arrays->count, PIECE_ELEMENTS), sizeof *values);
    uint64_t previous = 0;
    for (uint64_t i = 0; i < arrays->count && bench_is_ok(b); i++) {
        uint32_t key = next_element(b, queue, arrays->out, keys, i);
        uint32_t value = next_element(b, queue, arrays->second_out, values, i);
        uint64_t pair = (uint64_t)key << HALF_BITS | value;
        if (value >= arrays->count || key != key_at(arrays, value)) {
            bench_fail(b, "%s: pair %" PRIu64 " is not one of the input's", work->label, i);
        } else if (i > 0 && pair <= previous) {
            bench_fail(b, "%s: pair %" PRIu64 " is out of order", work->label, i);
        }
        previous = pair;
    }
}

const primitive SORT_U32 = {"sort u32", "sort", CUB_SORT_KEYS, prepare_keys, call_sort, check_keys};
const primitive SORT_U32_PAIRS = {"sort u32+u32", "sort",    CUB_SORT_PAIRS,
                                  prepare_pairs,  call_sort, check_pairs};
