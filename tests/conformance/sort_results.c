/* The results of sorts: every choice on random arrays, every type, the order of special floats, and counts
 * that need more than 32 bits. A sort has one right result, so these also show that it is repeatable. */
#include <math.h>

#include "support/sort_trial.h"

typedef struct type_pair {
    twq_type key, value;
} type_pair;

static bool is_gpu(const fixture *f) {
    return f->info.type != TWQ_DEVICE_CPU;
}

/* Half of the counts lie next to a multiple of 256, where a tile may end. */
static uint64_t random_count(uint64_t *seed, uint64_t most) {
    uint64_t count = 1 + random_below(seed, most);
    if (count > 512 && random_below(seed, 2)) {
        count = (count - 1) / 256 * 256 + random_below(seed, 3) - 1;
    }
    return count;
}

/* Which choices to run: those of one kernel set, whose names have `part` and lack `unless`. */
typedef struct choice_filter {
    twq_kernel_set set;
    const char *part, *unless;
} choice_filter;

static bool passes(choice_filter filter, const char *name) {
    return strstr(name, filter.part) && !(filter.unless && strstr(name, filter.unless));
}

/* Runs each such choice that fits `most` elements on that many, and on random smaller counts. */
static void run_choices(fixture *f, uint64_t *seed, type_pair types, uint64_t most, choice_filter filter,
                        size_t trials) {
    const sort_trial largest = {
        .count = most, .key_type = types.key, .value_type = types.value, .kernel_set = filter.set};
    size_t choice_count = sort_trial_choice(f, &largest, 0).choice_count;
    size_t ran = 0;
    for (size_t index = 0; index < choice_count; index++) {
        twq_choice choice = sort_trial_choice(f, &largest, index);
        for (size_t i = 0; i < trials && passes(filter, choice.name); i++, ran++) {
            sort_trial trial =
                sort_trial_random(seed, types.key, types.value, i == 0 ? most : random_count(seed, most));
            trial.kernel = choice.name;
            sort_trial_run(f, &trial);
        }
    }
    cr_assert_gt(ran, 0);
}

DEVICE_TEST(sort, shaders_with_subgroups_on_random_shapes) {
    NEED(f, TWQ_FEATURE_SHADERS | TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE16 |
                TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_ARITHMETIC);
    uint64_t seed = 15;
    const type_pair types = {TWQ_TYPE_I32, TWQ_TYPE_U32};
    const choice_filter single = {TWQ_KERNEL_SET_SHADERS, "single", "bound"};
    /* The smallest holds 8 elements in each lane of 8 subgroups, and on a GPU the others hold more. */
    uint64_t smallest = 64 * (uint64_t)(f->info.min_subgroup_size < 32 ? f->info.min_subgroup_size : 32);
    run_choices(f, &seed, types, smallest, single, 8);
    if (f->info.min_subgroup_size >= 32 && f->info.max_shared_bytes > 40000) {
        run_choices(f, &seed, types, 4096, single, 4);
        run_choices(f, &seed, types, 8192, single, 4);
    }
    run_choices(f, &seed, types, is_gpu(f) ? 300000 : 20000,
                (choice_filter){TWQ_KERNEL_SET_SHADERS, "tiles", "bound"}, 5);
}

DEVICE_TEST(sort, shaders_with_bindings) {
    NEED(f, TWQ_FEATURE_SHADERS);
    uint64_t seed = 16;
    const type_pair types = {TWQ_TYPE_I32, TWQ_TYPE_U32};
    run_choices(f, &seed, types, 1024, (choice_filter){TWQ_KERNEL_SET_SHADERS, "single_bound", NULL}, 8);
    run_choices(f, &seed, types, is_gpu(f) ? 300000 : 9000,
                (choice_filter){TWQ_KERNEL_SET_SHADERS, "tiles_bound", NULL}, 4);
}

/* The kernels depend on the sizes of keys and values, and on whether the keys are floats. */
static void run_types(fixture *f, twq_kernel_set set, const uint64_t *counts, size_t count_count) {
    /* clang-format off */
    static const type_pair pairs[] = {
        {TWQ_TYPE_U32, TWQ_TYPE_NONE}, {TWQ_TYPE_F32, TWQ_TYPE_F64}, {TWQ_TYPE_U64, TWQ_TYPE_I32},
        {TWQ_TYPE_I64, TWQ_TYPE_F32}, {TWQ_TYPE_F16, TWQ_TYPE_NONE}, {TWQ_TYPE_BF16, TWQ_TYPE_NONE},
        /* A CPU leaves out the rest, since compiling takes most of its time. */
        {TWQ_TYPE_F32, TWQ_TYPE_U32}, {TWQ_TYPE_F64, TWQ_TYPE_NONE}, {TWQ_TYPE_F64, TWQ_TYPE_U64},
        {TWQ_TYPE_F16, TWQ_TYPE_U32}, {TWQ_TYPE_BF16, TWQ_TYPE_I64},
    };
    /* clang-format on */
    enum { CPU_PAIRS = 6, TRIALS = 3 };
    uint64_t seed = 64;
    for (size_t pair = 0; pair < (is_gpu(f) ? COUNT(pairs) : CPU_PAIRS); pair++) {
        for (size_t i = 0; i < TRIALS * count_count; i++) {
            uint64_t count = counts[i / TRIALS] - random_below(&seed, counts[i / TRIALS] / 8);
            sort_trial trial = sort_trial_random(&seed, pairs[pair].key, pairs[pair].value, count);
            trial.kernel_set = set;
            sort_trial_run(f, &trial);
        }
    }
}

DEVICE_TEST(sort, every_type_with_shaders) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const uint64_t counts[] = {120, is_gpu(f) ? 100000 : 5000};
    run_types(f, TWQ_KERNEL_SET_SHADERS, counts, COUNT(counts));
}

DEVICE_TEST(sort, every_type_with_cubins) {
    sort_trial trial = {.count = 1 << 22, .key_type = TWQ_TYPE_U32};
    SKIP_UNLESS(f, is_gpu(f) && sort_trial_choice(f, &trial, 0).kernel_set == TWQ_KERNEL_SET_CUDA,
                "the device runs no cubins");
    const uint64_t counts[] = {120, 100000};
    run_types(f, TWQ_KERNEL_SET_CUDA, counts, COUNT(counts));

    /* Each size of tile has a kernel for each type, and runs with and without the launch for the starts. */
    static const type_pair narrow[] = {{TWQ_TYPE_F32, TWQ_TYPE_NONE},
                                       {TWQ_TYPE_I32, TWQ_TYPE_U32},
                                       {TWQ_TYPE_F16, TWQ_TYPE_NONE},
                                       {TWQ_TYPE_BF16, TWQ_TYPE_F32}};
    uint64_t seed = 90;
    for (size_t i = 0; i < COUNT(narrow); i++) {
        run_choices(f, &seed, narrow[i], 200000, (choice_filter){TWQ_KERNEL_SET_CUDA, "", NULL}, 3);
    }
}

/* A GPU's tiles change their size somewhere among these counts. Sorts in place by 20 or 5 bits repeat a pass.
 */
DEVICE_TEST(sort, few_of_a_large_capacity) {
    NEED(f, TWQ_FEATURE_SHADERS);
    uint64_t capacity = is_gpu(f) ? 1500000 : 20000;
    const uint64_t counts[] = {1, 1025, 2048, capacity / 90, capacity / 7, capacity / 4, capacity};
    for (uint32_t i = 0; i < COUNT(counts); i++) {
        sort_trial_run(f, &(sort_trial){.count = capacity,
                                        .key_type = TWQ_TYPE_I32,
                                        .value_type = TWQ_TYPE_U32,
                                        .first_bit = 3,
                                        .bit_count = i % 3 ? 20 : 5,
                                        .moves_values = i % 2,
                                        .counter_bytes = sizeof(uint32_t),
                                        .device_count = counts[i],
                                        .seed = i});
    }
}

DEVICE_TEST(sort, many_tiles_in_each_band) {
    NEED(f, TWQ_FEATURE_SHADERS);
    for (twq_kernel_set set = 0; set <= (is_gpu(f) ? TWQ_KERNEL_SET_SHADERS : 0);
         set += TWQ_KERNEL_SET_SHADERS) {
        sort_trial_run_huge(f, TWQ_TYPE_U32, is_gpu(f), is_gpu(f) ? 50000017 : 300007, set);
    }
}

DEVICE_TEST(sort, orders_zeros_infinities_and_nans) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const float rising[] = {-NAN, -INFINITY, -2, -1, -0x1p-149F, -0.0F, 0, 0x1p-149F, 1, 2, INFINITY, NAN};
    enum { KEYS = COUNT(rising), STRIDE = 5 };
    float keys[KEYS];
    for (size_t i = 0; i < KEYS; i++) {
        keys[i] = rising[i * STRIDE % KEYS];
    }
    twq_buffer *buffer = make_buffer(f, keys, sizeof keys);
    twq_buffer *values = make_buffer(f, (double[KEYS]){0}, sizeof(double[KEYS]));
    for (twq_sort_order order = TWQ_SORT_ASCENDING; order <= TWQ_SORT_DESCENDING; order++) {
        OK(twq_sort(f->queue, KEYS,
                    TWQ_DESC(twq_sort_desc, .keys = twq_whole(buffer), .values = twq_whole(values),
                             .key_type = TWQ_TYPE_F32, .value_type = TWQ_TYPE_F64, .order = order)));
        OK(twq_read(f->queue, keys, buffer, 0, sizeof keys));
        for (size_t i = 0; i < KEYS; i++) {
            const float *expected = &rising[order == TWQ_SORT_ASCENDING ? i : KEYS - 1 - i];
            cr_assert_arr_eq(&keys[i], expected, sizeof(float), "key %zu is %a", i, (double)keys[i]);
        }
    }
}

/* Where a buffer can hold them, there are more than 2^32 keys. Elsewhere the copies of the keys and the
 * values are too large for one buffer. */
DEVICE_TEST(sort, huge_counts) {
    NEED(f, TWQ_FEATURE_SHADERS);
    const uint64_t past_32_bits = (UINT64_C(1) << 32) + 300000007;
    bool has_large_buffers = f->info.max_buffer_bytes >= past_32_bits * sizeof(uint16_t);
    uint64_t count = has_large_buffers ? past_32_bits : f->info.max_buffer_bytes / 7;
    uint64_t bytes = count * (has_large_buffers ? sizeof(uint16_t) : 2 * sizeof(uint32_t));
    twq_figure free_bytes;
    OK(twq_device_get_free_memory(f->device, &free_bytes));
    SKIP_UNLESS(f, f->info.type == TWQ_DEVICE_DISCRETE && free_bytes.value > 4 * bytes,
                "it needs a discrete GPU with much free memory");
    sort_trial_run_huge(f, has_large_buffers ? TWQ_TYPE_F16 : TWQ_TYPE_U32, !has_large_buffers, count,
                        TWQ_KERNEL_SET_NONE);
}
