/* Reduce, scan and select. Their inputs repeat a short block, so the host finds any result from one period.
 * Long outputs are checked in evenly spaced segments, including both ends. */
#include "base/numbers.h"
#include "commands/bench/primitives/primitive.h"
#include "commands/bench/work/data.h"
#include "common/elements.h"

#include <math.h>

enum { CHECKED_SEGMENTS = 32, SEGMENT_ELEMENTS = 4096 };

/* The error that a sum of f32 may have, as a share of the sum. All the elements are positive. */
static const double SUM_TOLERANCE = 2e-5;

static twq_range repeated_array(bench *b, const primitive_arrays *arrays, const data *source) {
    twq_range array = primitive_array(b, arrays, arrays->count * twq_type_size(source->type));
    data_fill(b, source, arrays->queue, array.buffer);
    return array;
}

/* Returns a random block in which `change` has been applied to each element. */
static data changed_data(bench *b, twq_type type, uint64_t seed, double (*change)(double)) {
    data random = data_random(b, type, seed);
    void *block = bench_allocate(b, random.period, twq_type_size(type));
    double *values = bench_allocate(b, random.period, sizeof *values);
    for (size_t i = 0; i < random.period; i++) {
        values[i] = change(random.values[i]);
        element_set(type, block, i, values[i]);
    }
    return (data){type, random.period, block, values};
}

/* Compares the first `count` elements of the output, which are u32, with what `expected` gives. */
static void check_segments(bench *b, const job *work, twq_queue *queue, uint64_t count,
                           uint32_t (*expected)(const void *state, uint64_t index), const void *state) {
    uint64_t length = min_u64(count, SEGMENT_ELEMENTS);
    uint64_t last_segment = min_u64(CHECKED_SEGMENTS - 1, count / SEGMENT_ELEMENTS);
    for (uint64_t segment = 0; segment <= last_segment && length > 0; segment++) {
        uint64_t first = segment ? (count - length) * segment / last_segment : 0;
        const uint32_t *got = job_read(b, work, queue, first * sizeof *got, length * sizeof *got);
        for (uint64_t i = 0; i < length; i++) {
            job_expect(b, work, first + i, got[i], expected(state, first + i), 0);
        }
    }
}

/* ---- Reduce ---- */

static void prepare_reduce(bench *b, primitive_arrays *arrays) {
    arrays->elements = changed_data(b, TWQ_TYPE_F32, 1, fabs);
    arrays->in = repeated_array(b, arrays, &arrays->elements);
    primitive_create_outputs(b, arrays, sizeof(float), 0);
    arrays->bytes = (double)arrays->in.size;
}

static twq_status call_reduce(const primitive_run *run, twq_queue *queue, size_t index, twq_choice *choice) {
    const primitive_arrays *arrays = run->arrays;
    const twq_reduce_desc *desc =
        TWQ_DESC(twq_reduce_desc, .in = arrays->in, .out = arrays->out, .type = TWQ_TYPE_F32,
                 .kernel = run->kernel, .kernel_set = run->kernel_set);
    return choice ? twq_reduce_get_choice(arrays->device, TWQ_REDUCE_SUM, arrays->count, desc, index, choice)
                  : twq_reduce(queue, TWQ_REDUCE_SUM, arrays->count, desc);
}

static void check_reduce(bench *b, const job *work, twq_queue *queue) {
    const primitive_arrays *arrays = arrays_of(work);
    const data *elements = &arrays->elements;
    double sum = 0;
    for (size_t i = 0; i < elements->period; i++) {
        uint64_t repeats = arrays->count / elements->period + (i < arrays->count % elements->period);
        sum += (double)repeats * elements->values[i];
    }
    const float *got = job_read(b, work, queue, 0, sizeof *got);
    job_expect(b, work, 0, *got, sum, SUM_TOLERANCE * sum);
}

const primitive REDUCE_F32 = {"reduce f32", "reduce", CUB_REDUCE, prepare_reduce, call_reduce, check_reduce};

/* ---- Scan ---- */

static void prepare_scan(bench *b, primitive_arrays *arrays) {
    arrays->elements = data_random(b, TWQ_TYPE_U32, 1);
    arrays->in = repeated_array(b, arrays, &arrays->elements);
    primitive_create_outputs(b, arrays, arrays->in.size, 0);
    arrays->bytes = 2 * (double)arrays->in.size;
}

static twq_status call_scan(const primitive_run *run, twq_queue *queue, size_t index, twq_choice *choice) {
    const primitive_arrays *arrays = run->arrays;
    const twq_scan_desc *desc =
        TWQ_DESC(twq_scan_desc, .in = arrays->in, .out = arrays->out, .type = TWQ_TYPE_U32,
                 .kernel = run->kernel, .kernel_set = run->kernel_set);
    return choice ? twq_scan_get_choice(arrays->device, TWQ_REDUCE_SUM, TWQ_SCAN_EXCLUSIVE, arrays->count,
                                        desc, index, choice)
                  : twq_scan(queue, TWQ_REDUCE_SUM, TWQ_SCAN_EXCLUSIVE, arrays->count, desc);
}

/* The exclusive scan of one period. It has one more element, which is the period's total. */
typedef struct period_sums {
    size_t period;
    uint32_t *before;
} period_sums;

static uint32_t sum_before(const void *state, uint64_t index) {
    const period_sums *sums = state;
    return (uint32_t)(index / sums->period * sums->before[sums->period]) + sums->before[index % sums->period];
}

static void check_scan(bench *b, const job *work, twq_queue *queue) {
    const primitive_arrays *arrays = arrays_of(work);
    size_t period = arrays->elements.period;
    period_sums sums = {period, bench_allocate(b, period + 1, sizeof(uint32_t))};
    for (size_t i = 0; i < period; i++) {
        sums.before[i + 1] = sums.before[i] + (uint32_t)arrays->elements.values[i];
    }
    check_segments(b, work, queue, arrays->count, sum_before, &sums);
}

const primitive SCAN_U32 = {"scan u32", "scan", CUB_SCAN, prepare_scan, call_scan, check_scan};

/* ---- Select ---- */

/* Where the flags of one period are set. */
typedef struct period_selection {
    const primitive_arrays *arrays;
    uint32_t *places;
    size_t place_count;
    uint64_t selected; /* in the whole array */
} period_selection;

static period_selection select_in_period(bench *b, const primitive_arrays *arrays) {
    size_t period = arrays->flags.period;
    period_selection found = {.arrays = arrays, .places = bench_allocate(b, period, sizeof(uint32_t))};
    for (uint32_t i = 0; i < period; i++) {
        if (arrays->flags.values[i] != 0) {
            found.places[found.place_count++] = i;
            found.selected += arrays->count / period + (i < arrays->count % period);
        }
    }
    return found;
}

static double lowest_bit(double value) {
    return fmod(value, 2);
}

static void prepare_select(bench *b, primitive_arrays *arrays) {
    arrays->elements = data_random(b, TWQ_TYPE_U32, 1);
    arrays->flags = changed_data(b, TWQ_TYPE_U8, 2, lowest_bit);
    arrays->in = repeated_array(b, arrays, &arrays->elements);
    arrays->second_in = repeated_array(b, arrays, &arrays->flags);
    primitive_create_outputs(b, arrays, arrays->in.size, sizeof(uint32_t));
    uint64_t written = select_in_period(b, arrays).selected * PRIMITIVE_ELEMENT_BYTES;
    arrays->bytes = (double)(arrays->in.size + arrays->second_in.size + written);
}

static twq_status call_select(const primitive_run *run, twq_queue *queue, size_t index, twq_choice *choice) {
    const primitive_arrays *arrays = run->arrays;
    const twq_select_desc *desc =
        TWQ_DESC(twq_select_desc, .in = arrays->in, .flags = arrays->second_in, .out = arrays->out,
                 .selected_count = arrays->second_out, .type = TWQ_TYPE_U32, .kernel = run->kernel,
                 .kernel_set = run->kernel_set);
    return choice ? twq_select_get_choice(arrays->device, arrays->count, desc, index, choice)
                  : twq_select(queue, arrays->count, desc);
}

static uint32_t selected_element(const void *state, uint64_t index) {
    const period_selection *found = state;
    uint64_t place =
        index / found->place_count * found->arrays->flags.period + found->places[index % found->place_count];
    return (uint32_t)data_at(&found->arrays->elements, place);
}

static void check_select(bench *b, const job *work, twq_queue *queue) {
    const primitive_arrays *arrays = arrays_of(work);
    period_selection found = select_in_period(b, arrays);
    const uint32_t *count = job_read(b, work, queue, arrays->second_out.offset, sizeof *count);
    job_expect(b, work, arrays->count, *count, (double)found.selected, 0);
    check_segments(b, work, queue, found.selected, selected_element, &found);
}

const primitive SELECT_U32 = {"select u32", "select", CUB_SELECT, prepare_select, call_select, check_select};
