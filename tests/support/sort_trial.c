#include "support/sort_trial.h"

#include <inttypes.h>
#include <stdlib.h>

enum { KEYS, VALUES, OUT_KEYS, OUT_VALUES, ARRAYS };
enum { GUARD_BYTES = 512, MOST_SHIFT = 7, FEW_KEYS = 6 };

/* An array in a buffer of its own. `bytes` is what the whole buffer should hold. */
typedef struct guarded {
    twq_range range;
    uint8_t *bytes;
    uint64_t buffer_size;
    size_t element_bytes;
} guarded;

typedef struct ranked {
    uint64_t rank, index;
} ranked;

static uint64_t low_bits(uint32_t count) {
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* How many bit patterns of the type come before this key. */
static uint64_t place_in_type(twq_type type, uint64_t key) {
    uint32_t bits = 8 * (uint32_t)twq_type_size(type);
    uint64_t negatives = UINT64_C(1) << (bits - 1);
    if (type == TWQ_TYPE_U32 || type == TWQ_TYPE_U64) {
        return key;
    }
    if (type == TWQ_TYPE_I32 || type == TWQ_TYPE_I64) {
        return (key + negatives) & low_bits(bits);
    }
    uint64_t magnitude = key % negatives;
    return key >= negatives ? negatives - 1 - magnitude : negatives + magnitude;
}

static int compare_ranked(const void *first, const void *second) {
    const ranked *a = first;
    const ranked *b = second;
    if (a->rank != b->rank) {
        return a->rank < b->rank ? -1 : 1;
    }
    return (a->index > b->index) - (a->index < b->index);
}

static uint8_t *element_at(const guarded *array, uint64_t index) {
    return array->bytes + array->range.offset + index * array->element_bytes;
}

/* The guards, and the outputs before they are written, hold random bytes. */
static guarded open_guarded(fixture *f, uint64_t *seed, twq_type type, uint64_t count) {
    guarded array = {.element_bytes = twq_type_size(type)};
    array.range.offset = GUARD_BYTES + random_below(seed, MOST_SHIFT + 1) / 2 * array.element_bytes;
    array.range.size = count * array.element_bytes;
    array.buffer_size = array.range.offset + array.range.size + GUARD_BYTES;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = array.buffer_size),
                         &array.range.buffer));
    array.bytes = malloc(array.buffer_size);
    random_bytes(seed, array.bytes, array.buffer_size);
    return array;
}

static void close_guarded(guarded *array) {
    twq_buffer_destroy(array->range.buffer);
    free(array->bytes);
}

static void draw_keys(const sort_trial *trial, uint64_t *seed, const guarded *keys) {
    uint64_t sign = UINT64_C(1) << (8 * keys->element_bytes - 1);
    const uint64_t few[FEW_KEYS] = {0, UINT64_MAX, sign, sign - 1, random_next(seed), random_next(seed)};
    size_t only = random_below(seed, FEW_KEYS);
    for (uint64_t i = 0; i < trial->count && trial->keys != KEYS_UNIFORM; i++) {
        uint64_t key = few[trial->keys == KEYS_EQUAL ? only : random_below(seed, FEW_KEYS)];
        if (trial->keys == KEYS_SKEWED) {
            key = random_next(seed);
            key &= random_next(seed);
            key &= random_next(seed);
        }
        memcpy(element_at(keys, i), &key, keys->element_bytes);
    }
}

static twq_sort_desc open_arrays(fixture *f, const sort_trial *trial, guarded *arrays) {
    uint64_t seed = trial->seed;
    const bool exists[ARRAYS] = {true, trial->value_type != TWQ_TYPE_NONE, trial->moves_keys,
                                 trial->value_type != TWQ_TYPE_NONE && trial->moves_values};
    for (size_t i = 0; i < ARRAYS; i++) {
        twq_type type = i == KEYS || i == OUT_KEYS ? trial->key_type : trial->value_type;
        arrays[i] = exists[i] ? open_guarded(f, &seed, type, trial->count) : (guarded){0};
    }
    draw_keys(trial, &seed, &arrays[KEYS]);
    return (twq_sort_desc){.struct_size = sizeof(twq_sort_desc),
                           .keys = arrays[KEYS].range,
                           .values = arrays[VALUES].range,
                           .out_keys = arrays[OUT_KEYS].range,
                           .out_values = arrays[OUT_VALUES].range,
                           .key_type = trial->key_type,
                           .value_type = trial->value_type,
                           .order = trial->order,
                           .first_bit = trial->first_bit,
                           .bit_count = trial->bit_count,
                           .kernel = trial->kernel,
                           .kernel_set = trial->kernel_set};
}

static void permute(const guarded *from, const guarded *to, const ranked *order, uint64_t count) {
    size_t size = from->element_bytes;
    uint8_t *sorted = malloc(count * size + 1);
    for (uint64_t i = 0; i < count; i++) {
        memcpy(sorted + i * size, element_at(from, order[i].index), size);
    }
    memcpy(element_at(to->bytes ? to : from, 0), sorted, count * size);
    free(sorted);
}

static void sort_on_host(const sort_trial *trial, const guarded *arrays) {
    bool is_cut = trial->counter_bytes && trial->device_count < trial->count;
    uint64_t count = is_cut ? trial->device_count : trial->count;
    uint64_t mask = trial->bit_count ? low_bits(trial->bit_count) : UINT64_MAX;
    ranked *order = malloc((count + 1) * sizeof *order);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t key = 0;
        memcpy(&key, element_at(&arrays[KEYS], i), arrays[KEYS].element_bytes);
        uint64_t rank = place_in_type(trial->key_type, key) >> trial->first_bit & mask;
        order[i] = (ranked){trial->order == TWQ_SORT_DESCENDING ? UINT64_MAX - rank : rank, i};
    }
    qsort(order, count, sizeof *order, compare_ranked);
    permute(&arrays[KEYS], &arrays[OUT_KEYS], order, count);
    if (trial->value_type) {
        permute(&arrays[VALUES], &arrays[OUT_VALUES], order, count);
    }
    free(order);
}

static void sort_on_device(fixture *f, const sort_trial *trial, twq_sort_desc desc) {
    twq_buffer *counter = NULL;
    if (trial->counter_bytes) {
        const uint64_t words[] = {UINT64_MAX, trial->device_count, UINT64_MAX};
        OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = sizeof words), &counter));
        OK(twq_fill(f->queue, twq_whole(counter), words, sizeof *words));
        OK(twq_write(f->queue, counter, sizeof *words, &words[1], trial->counter_bytes));
        desc.device_count = twq_part(counter, sizeof *words, trial->counter_bytes);
    }
    if (trial->in_graph) {
        twq_graph *graph = NULL;
        twq_queue *recorder = NULL;
        OK(twq_graph_create(f->device, NULL, &graph, &recorder));
        OK(twq_sort(recorder, trial->count, &desc));
        OK(twq_graph_seal(graph));
        OK(twq_replay(f->queue, graph));
        twq_graph_destroy(graph);
    } else {
        OK(twq_sort(f->queue, trial->count, &desc));
    }
    twq_buffer_destroy(counter);
}

static void expect_bytes(fixture *f, const sort_trial *trial, const char *role, const guarded *array) {
    uint8_t *got = malloc(array->buffer_size);
    OK(twq_read(f->queue, got, array->range.buffer, 0, array->buffer_size));
    uint64_t byte = 0;
    while (byte < array->buffer_size && got[byte] == array->bytes[byte]) {
        byte++;
    }
    free(got);
    cr_assert_eq(
        byte, array->buffer_size,
        "byte %" PRId64 " of %s is wrong: %s, %" PRIu64 " of %s with %zu-byte values, order %" PRIu32
        ", bits %" PRIu32 "+%" PRIu32 ", device count %" PRIu64 " in %" PRIu32 " bytes, seed %" PRIu64,
        (int64_t)(byte - array->range.offset), role, trial->kernel ? trial->kernel : "default", trial->count,
        twq_type_name(trial->key_type), (size_t)twq_type_size(trial->value_type), trial->order,
        trial->first_bit, trial->bit_count, trial->device_count, trial->counter_bytes, trial->seed);
}

void sort_trial_run(fixture *f, const sort_trial *trial) {
    static const char *const roles[ARRAYS] = {"keys", "values", "out_keys", "out_values"};
    guarded arrays[ARRAYS];
    twq_sort_desc desc = open_arrays(f, trial, arrays);
    for (size_t i = 0; i < ARRAYS; i++) {
        if (arrays[i].bytes) {
            OK(twq_write(f->queue, arrays[i].range.buffer, 0, arrays[i].bytes, arrays[i].buffer_size));
        }
    }
    sort_on_device(f, trial, desc);
    sort_on_host(trial, arrays);
    for (size_t i = 0; i < ARRAYS; i++) {
        if (arrays[i].bytes) {
            expect_bytes(f, trial, roles[i], &arrays[i]);
        }
        close_guarded(&arrays[i]);
    }
}

sort_trial sort_trial_random(uint64_t *seed, twq_type key_type, twq_type value_type, uint64_t count) {
    sort_trial trial = {.count = count, .key_type = key_type, .value_type = value_type};
    trial.seed = random_next(seed);
    trial.order = random_below(seed, 2) ? TWQ_SORT_DESCENDING : TWQ_SORT_ASCENDING;
    trial.keys = random_below(seed, 2) ? KEYS_UNIFORM : (sort_keys)random_below(seed, KEYS_KINDS);
    trial.moves_keys = random_below(seed, 2);
    trial.moves_values = random_below(seed, 2);
    trial.in_graph = random_below(seed, 4) == 0;
    if (random_below(seed, 2)) {
        uint64_t key_bits = 8 * twq_type_size(key_type);
        trial.first_bit = (uint32_t)random_below(seed, key_bits);
        trial.bit_count = (uint32_t)random_below(seed, key_bits - trial.first_bit + 1);
    }
    if (random_below(seed, 3) == 0) {
        trial.counter_bytes = random_below(seed, 2) ? sizeof(uint64_t) : sizeof(uint32_t);
        /* The last has a low word that is less than the count, if it is a u64. */
        uint64_t huge = trial.counter_bytes == sizeof(uint64_t) ? UINT64_C(1) << 32 : UINT32_MAX;
        uint64_t part = random_below(seed, count + 1);
        const uint64_t counts[] = {0, part, part, part / 16, count + 1, huge};
        trial.device_count = counts[random_below(seed, COUNT(counts))];
    }
    return trial;
}

twq_choice sort_trial_choice(fixture *f, const sort_trial *trial, size_t index) {
    guarded arrays[ARRAYS];
    twq_sort_desc desc = open_arrays(f, trial, arrays);
    twq_choice choice = {.struct_size = sizeof choice};
    OK(twq_sort_get_choice(f->device, trial->count, &desc, index, &choice));
    for (size_t i = 0; i < ARRAYS; i++) {
        close_guarded(&arrays[i]);
    }
    return choice;
}

/* ---- Huge sorts ---- */

/* The periods are primes, so they fall in step with no tile, and not with each other. */
enum { KEY_PERIOD = 65521, VALUE_PERIOD = 65519, WINDOWS = 64, WINDOW_ELEMENTS = 100000 };

/* Multiplying by an odd number keeps the elements of a period distinct, in 16 bits too. */
static uint64_t periodic_element(uint64_t index, uint64_t period, size_t bytes) {
    return index % period * UINT64_C(0x9e3779b1) & low_bits(8 * (uint32_t)bytes);
}

static twq_range periodic_array(fixture *f, uint64_t period, size_t bytes, uint64_t count) {
    uint8_t *block = malloc(period * bytes);
    for (uint64_t i = 0; i < period; i++) {
        uint64_t element = periodic_element(i, period, bytes);
        memcpy(block + i * bytes, &element, bytes);
    }
    uint64_t size = count * bytes;
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size), &buffer));
    OK(twq_write(f->queue, buffer, 0, block, period * bytes));
    for (uint64_t filled = period * bytes; filled < size; filled *= 2) {
        uint64_t more = size - filled < filled ? size - filled : filled;
        OK(twq_copy(f->queue, twq_part(buffer, filled, more), twq_part(buffer, 0, more)));
    }
    free(block);
    return twq_whole(buffer);
}

/* Checks a part of a sorted array. `order` has the first period's keys in their order, each with the place of
 * its first occurrence in the result as its rank. */
static void expect_window(fixture *f, twq_range array, uint64_t period, size_t bytes, const ranked *order,
                          uint64_t first) {
    uint8_t *got = malloc(WINDOW_ELEMENTS * bytes);
    OK(twq_read(f->queue, got, array.buffer, first * bytes, WINDOW_ELEMENTS * bytes));
    size_t run = 0;
    uint64_t wrong = 0;
    for (uint64_t place = first; place < first + WINDOW_ELEMENTS; place++) {
        while (run + 1 < KEY_PERIOD && order[run + 1].rank <= place) {
            run++;
        }
        uint64_t source = order[run].index + (place - order[run].rank) * KEY_PERIOD;
        uint64_t expected = periodic_element(source, period, bytes);
        wrong += memcmp(got + (place - first) * bytes, &expected, bytes) != 0;
    }
    free(got);
    cr_assert_eq(wrong, 0, "%" PRIu64 " elements from %" PRIu64 " on are wrong", wrong, first);
}

void sort_trial_run_huge(fixture *f, twq_type key_type, bool has_values, uint64_t count, twq_kernel_set set) {
    size_t key_bytes = twq_type_size(key_type);
    twq_range keys = periodic_array(f, KEY_PERIOD, key_bytes, count);
    twq_range values = has_values ? periodic_array(f, VALUE_PERIOD, sizeof(uint32_t), count) : (twq_range){0};
    OK(twq_sort(f->queue, count,
                TWQ_DESC(twq_sort_desc, .keys = keys, .values = values, .key_type = key_type,
                         .value_type = has_values ? TWQ_TYPE_U32 : TWQ_TYPE_NONE, .kernel_set = set)));

    ranked *order = malloc(KEY_PERIOD * sizeof *order);
    for (uint64_t i = 0; i < KEY_PERIOD; i++) {
        order[i] = (ranked){place_in_type(key_type, periodic_element(i, KEY_PERIOD, key_bytes)), i};
    }
    qsort(order, KEY_PERIOD, sizeof *order, compare_ranked);
    for (uint64_t i = 0, place = 0; i < KEY_PERIOD; i++) {
        order[i].rank = place;
        place += count / KEY_PERIOD + (order[i].index < count % KEY_PERIOD);
    }
    uint64_t windows = count / WINDOW_ELEMENTS < WINDOWS ? count / WINDOW_ELEMENTS : WINDOWS;
    for (uint64_t window = 0; window <= windows; window++) {
        uint64_t first = (count - WINDOW_ELEMENTS) * window / windows;
        expect_window(f, keys, KEY_PERIOD, key_bytes, order, first);
        if (has_values) {
            expect_window(f, values, VALUE_PERIOD, sizeof(uint32_t), order, first);
        }
    }
    free(order);
    twq_buffer_destroy(keys.buffer);
    twq_buffer_destroy(values.buffer);
}
