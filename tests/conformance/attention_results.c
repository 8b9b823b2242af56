/* Tests attention's results, with every choice of every kernel set forced in turn. */
#include "support/attention_trial.h"

enum { MAX_BATCH = 3 };

/* What decides which kernels are compiled. Many shapes run through each such form. */
typedef struct form {
    twq_type type;
    uint64_t least_depth, most_depth;
    uint64_t multiple; /* of the depth and of the padding, so it decides the alignment */
    /* Only a thorough form has fewer than five rows for each key head, which takes more kernels. Only such a
     * form tries the shaders on CUDA, where they are slow to compile and rarely run. */
    bool is_thorough;
} form;

static bool on_cpu(const fixture *f) {
    return f->info.type == TWQ_DEVICE_CPU;
}

static uint64_t random_between(uint64_t *seed, uint64_t least, uint64_t most) {
    return least + random_below(seed, most - least + 1);
}

/* A third of the sizes are at or next to a multiple of a tile. */
static uint64_t random_size(uint64_t *seed, uint64_t most) {
    uint64_t tile = most >= 512 ? 128 : 16;
    if (most > 2 * tile && random_below(seed, 3) == 0) {
        return random_between(seed, 1, most / tile) * tile + random_below(seed, 3) - 1;
    }
    return random_between(seed, 1, most);
}

static twq_attention_shape random_shape(const fixture *f, const form *wanted, uint64_t *seed) {
    static const uint64_t groups[] = {1, 1, 2, 3, 4, 8};
    bool decodes = random_below(seed, 3) == 0;
    uint64_t group = groups[random_below(seed, COUNT(groups))];
    uint64_t most_rows = on_cpu(f) ? 100 : 600;
    twq_attention_shape shape = {.batch = random_between(seed, 1, MAX_BATCH)};
    shape.key_heads = random_between(seed, 1, shape.batch < MAX_BATCH ? 2 : 1);
    shape.heads = shape.key_heads * group;
    shape.queries = random_size(seed, decodes ? 3 : most_rows / group);
    shape.queries += !wanted->is_thorough && shape.queries * group < 5 ? 4 : 0;
    shape.keys = random_size(seed, (on_cpu(f) ? 120 : 640) * (decodes ? 5 : 1));
    uint64_t step = wanted->multiple;
    shape.depth =
        random_between(seed, (wanted->least_depth + step - 1) / step, wanted->most_depth / step) * step;
    return shape;
}

static attention_case random_case(const fixture *f, const form *wanted, uint64_t *seed,
                                  uint32_t lengths[MAX_BATCH]) {
    attention_case given = {.shape = random_shape(f, wanted, seed), .type = wanted->type};
    given.causal = random_below(seed, 2);
    given.window = random_below(seed, 3) == 0 ? random_size(seed, given.shape.keys) : 0;
    given.scale = random_below(seed, 4) == 0 ? 0.21 : 0;
    given.layout = random_below(seed, ATTENTION_LAYOUT_COUNT);
    /* Rows that are meant to be unaligned get an odd multiple of padding, which also moves their start. */
    given.padding = wanted->multiple * (wanted->multiple < 8 ? 1 : random_below(seed, 2));
    given.scores = random_below(seed, 2) ? ATTENTION_ORDINARY : random_below(seed, ATTENTION_SCORES_COUNT);
    given.seed = random_next(seed);
    if (given.layout != ATTENTION_SHARED && random_below(seed, 2)) {
        for (size_t sequence = 0; sequence < MAX_BATCH; sequence++) {
            lengths[sequence] = (uint32_t)random_size(seed, given.shape.keys + given.shape.keys / 4);
        }
        given.lengths = lengths;
    }
    return given;
}

static size_t try_forms(fixture *f, const form *forms, size_t count, int trials, uint64_t seed) {
    size_t splitting = 0;
    for (const form *wanted = forms; wanted < forms + count; wanted++) {
        for (int trial = 0; trial < trials; trial++) {
            uint32_t lengths[MAX_BATCH];
            attention_case given = random_case(f, wanted, &seed, lengths);
            splitting += wanted->is_thorough || f->info.backend == TWQ_BACKEND_VULKAN
                             ? attention_try_every_choice(f, given)
                             : attention_try_default_set(f, given);
        }
    }
    return splitting;
}

/* No key at all, sequences with no key or fewer keys than queries, lengths past the keys, and narrow windows.
 */
static void try_edges(fixture *f, uint64_t depth) {
    const uint32_t lengths[] = {0, 1, 17, UINT32_MAX};
    const attention_case cases[] = {
        {.shape = {2, 2, 1, 5, 0, depth}},
        {.shape = {4, 2, 1, 40, 70, depth}, .lengths = lengths},
        {.shape = {4, 2, 1, 40, 70, depth}, .lengths = lengths, .causal = true},
        {.shape = {4, 4, 1, 1, 600, depth}, .lengths = lengths, .causal = true, .layout = ATTENTION_CACHE},
        {.shape = {1, 1, 1, 150, 20, depth}, .causal = true},
        {.shape = {1, 1, 1, 150, 20, depth}, .window = 3},
        {.shape = {1, 2, 2, 140, 140, depth}, .causal = true, .window = 1, .layout = ATTENTION_PACKED},
        {.shape = {1, 4, 1, 3, 300, depth}, .window = UINT64_MAX, .scores = ATTENTION_RISING},
        {.shape = {1, 4, 1, 3, 300, depth}, .scores = ATTENTION_HUGE, .scale = 0x1p64},
        {.shape = {1, 4, 1, 30, 100, depth}, .causal = true, .scale = 0x1p-64},
    };
    for (size_t index = 0; index < COUNT(cases); index++) {
        attention_case given = cases[index];
        given.type = TWQ_TYPE_F16;
        given.seed = index;
        attention_try_every_choice(f, given);
    }
}

DEVICE_TEST(attention, random_shapes) {
    static const form for_cpus[] = {{TWQ_TYPE_F16, 8, 32, 8, false}};
    static const form for_gpus[] = {{TWQ_TYPE_F16, 128, 128, 8, true}, {TWQ_TYPE_F16, 40, 64, 8, false}};
    size_t splitting = on_cpu(f) ? try_forms(f, for_cpus, COUNT(for_cpus), 24, 1)
                                 : try_forms(f, for_gpus, COUNT(for_gpus), 20, 1);
    cr_assert_gt(splitting, 0);
    try_edges(f, on_cpu(f) ? 32 : 128);
}

DEVICE_TEST(attention, takes_any_depth) {
    static const form for_gpus[] = {{TWQ_TYPE_BF16, 104, 128, 8, false},
                                    {TWQ_TYPE_F16, 72, 96, 8, false},
                                    {TWQ_TYPE_BF16, 136, 192, 8, false},
                                    {TWQ_TYPE_F16, 256, 256, 8, false}};
    if (!on_cpu(f)) {
        try_forms(f, for_gpus, COUNT(for_gpus), 5, 2);
    }
    attention_try(f, (attention_case){.shape = {2, 2, 2, 1, 30, 1}, .type = TWQ_TYPE_F16}, NULL);
}

DEVICE_TEST(attention, takes_unaligned_rows) {
    static const form for_cpus[] = {{TWQ_TYPE_BF16, 33, 64, 1, false}};
    static const form for_gpus[] = {
        {TWQ_TYPE_F16, 1, 32, 1, false}, {TWQ_TYPE_F16, 97, 128, 1, false}, {TWQ_TYPE_BF16, 34, 64, 2, true}};
    if (on_cpu(f)) {
        try_forms(f, for_cpus, COUNT(for_cpus), 10, 3);
    } else {
        try_forms(f, for_gpus, COUNT(for_gpus), 5, 3);
        attention_try(f, (attention_case){.shape = {1, 2, 1, 150, 300, 255}, .type = TWQ_TYPE_BF16}, NULL);
    }
}
