/* Tests reduce, scan and select at sizes that only a GPU gets through. */
#include "conformance/primitive_trial.h"

/* These have more tiles than a GPU runs at once. */
static void repeat_large_trials(fixture *f) {
    enum { ELEMENTS = 9000000 };
    const primitive_form forms[] = {
        {CALL_SCAN, TWQ_REDUCE_SUM, TWQ_TYPE_F32, TWQ_TYPE_F32, 0, false},
        {CALL_SELECT, TWQ_REDUCE_SUM, TWQ_TYPE_U32, TWQ_TYPE_U32, TWQ_TYPE_U8, false},
        {CALL_REDUCE, TWQ_REDUCE_SUM, TWQ_TYPE_F32, TWQ_TYPE_F32, 0, false},
    };
    for (size_t index = 0; index < COUNT(forms); index++) {
        primitive_call call = forms[index].call;
        primitive_trial large = {.form = forms[index],
                                 .count = ELEMENTS,
                                 .data = DATA_RANDOM,
                                 .is_aligned = true,
                                 .kind = TWQ_SCAN_INCLUSIVE,
                                 .in_place = call == CALL_SCAN,
                                 .total_bytes = call == CALL_REDUCE ? 0 : 4,
                                 .percent_selected = 40};
        uint64_t hash = primitive_trial_run(f, &large);
        /* Only NVIDIA's tiles are large enough that the stalled plan takes this many elements. */
        large.kernel = call != CALL_REDUCE && f->info.vendor_id == 0x10de ? "stalled_look_back" : NULL;
        cr_assert_eq(primitive_trial_run(f, &large), hash);
    }
}

DEVICE_TEST(primitives, repeat_their_bits_on_large_arrays) {
    NEED(f, TWQ_FEATURE_SHADERS);
    SKIP_UNLESS(f, f->info.type != TWQ_DEVICE_CPU, "it would take too long on a CPU");
    repeat_large_trials(f);
}

#define HUGE_COUNT ((UINT64_C(1) << 32) + 100003)
#define MARKED ((UINT64_C(1) << 32) + 77)

static uint64_t read_element(fixture *f, twq_buffer *buffer, uint64_t index, uint64_t element_bytes) {
    uint64_t bits = 0;
    OK(twq_read(f->queue, &bits, buffer, index * element_bytes, element_bytes));
    return bits;
}

/* Every element is 3, but for a 10 at MARKED. */
static void reduce_and_scan_huge(fixture *f, twq_buffer *words, twq_buffer *results) {
    OK(twq_fill(f->queue, twq_whole(words), &(uint32_t){3}, 4));
    OK(twq_write(f->queue, words, MARKED * 4, &(uint32_t){10}, 4));
    twq_reduce_desc desc = {.struct_size = sizeof desc,
                            .in = twq_whole(words),
                            .out = twq_whole(results),
                            .type = TWQ_TYPE_U32,
                            .out_type = TWQ_TYPE_U64};
    OK(twq_reduce(f->queue, TWQ_REDUCE_SUM, HUGE_COUNT, &desc));
    cr_assert_eq(read_element(f, results, 0, 8), 3 * HUGE_COUNT + 7);
    OK(twq_reduce(f->queue, TWQ_REDUCE_ARGMAX, HUGE_COUNT, &desc));
    cr_assert_eq(read_element(f, results, 0, 8), MARKED);

    const uint64_t offsets[] = {5, MARKED + 1, HUGE_COUNT};
    desc.offsets = twq_whole(make_buffer(f, offsets, sizeof offsets));
    desc.offset_type = TWQ_TYPE_U64;
    desc.segment_count = 2;
    OK(twq_reduce(f->queue, TWQ_REDUCE_SUM, HUGE_COUNT, &desc));
    cr_assert_eq(read_element(f, results, 0, 8), 3 * (MARKED + 1 - 5) + 7);
    cr_assert_eq(read_element(f, results, 1, 8), 3 * (HUGE_COUNT - MARKED - 1));

    OK(twq_scan(
        f->queue, TWQ_REDUCE_SUM, TWQ_SCAN_EXCLUSIVE, HUGE_COUNT,
        TWQ_DESC(twq_scan_desc, .in = twq_whole(words), .out = twq_whole(words), .type = TWQ_TYPE_U32)));
    const uint64_t samples[] = {0, 1234567890, UINT32_MAX, MARKED, MARKED + 1, HUGE_COUNT - 1};
    for (const uint64_t *index = samples; index < samples + COUNT(samples); index++) {
        cr_assert_eq(read_element(f, words, *index, 4), (uint32_t)(3 * *index + (*index > MARKED ? 7 : 0)));
    }
}

/* The two halves of `words` are the input and the output. All but two elements are selected. */
static void select_huge(fixture *f, twq_buffer *words, twq_buffer *results) {
    twq_buffer *flags = make_buffer(f, NULL, HUGE_COUNT);
    OK(twq_fill(f->queue, twq_whole(flags), &(uint8_t){1}, 1));
    OK(twq_write(f->queue, flags, 1000, (uint8_t[2]){0}, 2));
    OK(twq_fill(f->queue, twq_whole(words), &(uint16_t){3}, 2));
    OK(twq_write(f->queue, words, MARKED * 2, &(uint16_t){10}, 2));
    OK(twq_select(f->queue, HUGE_COUNT,
                  TWQ_DESC(twq_select_desc, .in = twq_part(words, 0, HUGE_COUNT * 2),
                           .flags = twq_whole(flags), .out = twq_part(words, HUGE_COUNT * 2, HUGE_COUNT * 2),
                           .selected_count = twq_part(results, 0, 8), .type = TWQ_TYPE_F16)));
    cr_assert_eq(read_element(f, results, 0, 8), HUGE_COUNT - 2);
    cr_assert_eq(read_element(f, words, HUGE_COUNT + MARKED - 2, 2), 10);
}

DEVICE_TEST(primitives, count_past_32_bits) {
    NEED(f, TWQ_FEATURE_SHADERS);
    twq_figure free_bytes = {0};
    OK(twq_device_get_free_memory(f->device, &free_bytes));
    SKIP_UNLESS(f,
                f->info.type != TWQ_DEVICE_CPU && f->info.max_buffer_bytes >= HUGE_COUNT * 4 &&
                    free_bytes.value >= HUGE_COUNT * 8,
                "it needs a GPU with 32 GiB free and buffers of 16 GiB");
    twq_buffer *words = make_buffer(f, NULL, HUGE_COUNT * 4);
    twq_buffer *results = make_buffer(f, NULL, 16);
    reduce_and_scan_huge(f, words, results);
    select_huge(f, words, results);
}
