/* Tests that a large graph's dependencies and scratch memory stay in proportion to its commands. */
#include <stdlib.h>

#include "conformance/gemm_trial.h"
#include "support/kernels.h"
#include "support/overlays.h"

enum { CELL_BYTES = 256, MOST_SCRATCH_BUFFERS = 16 };

static twq_range cell(twq_buffer *buffer, size_t index) {
    return twq_part(buffer, index * CELL_BYTES, sizeof(uint32_t));
}

/* On CUDA, a graph of this size is split into several of the driver's graphs, and an update must find the
 * right one. */
DEVICE_TEST(graph_growth, thousands_of_readers_and_then_a_writer) {
    enum { READERS = 4500 };
    twq_kernel *mix = make_mix(f);
    twq_buffer *source = make_buffer(f, &(uint32_t){100}, sizeof(uint32_t));
    uint32_t(*cells)[CELL_BYTES / 4] = calloc(READERS, CELL_BYTES);
    twq_buffer *results = make_buffer(f, cells, READERS * CELL_BYTES);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < READERS; i++) {
        OK(launch_mix(recorder, mix, cell(results, i), twq_whole(source), (mix_params){0}));
    }
    OK(twq_fill(recorder, twq_whole(source), &(uint32_t){1000}, sizeof(uint32_t)));
    twq_graph_info info = seal_graph(graph);
    cr_assert(info.dependency_count <= 2 * READERS && info.depth <= 6, "%zu dependencies, depth %zu",
              info.dependency_count, info.depth);
    OK(twq_replay(f->queue, graph));
    for (uint32_t i = 0; i < READERS; i++) {
        OK(twq_graph_update_launch(graph, i, twq_groups(1, 1, 1), &(mix_params){1, i}, sizeof(mix_params)));
    }
    OK(twq_replay(f->queue, graph));
    OK(twq_read(f->queue, cells, results, 0, READERS * CELL_BYTES));
    for (uint32_t i = 0; i < READERS; i++) {
        cr_assert_eq(cells[i][0], 1100 + i);
    }
    twq_graph_destroy(graph);
    free(cells);
}

/* Launch i writes every LAUNCHES-th word from word i on, and the copy reads one word of launch 3. */
DEVICE_TEST(graph_growth, interleaved_reaches_conflict_only_where_they_meet) {
    enum { LAUNCHES = 64, REACHES = 500 };
    twq_kernel *idle = make_kernel(f, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}"));
    twq_buffer *words = make_buffer(f, NULL, sizeof(uint32_t) * LAUNCHES * REACHES);
    twq_reach reaches[REACHES];
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < LAUNCHES; i++) {
        for (size_t j = 0; j < REACHES; j++) {
            reaches[j] = (twq_reach){.range = twq_part(words, 4 * (j * LAUNCHES + i), 4)};
        }
        OK(twq_launch(recorder, idle, twq_groups(1, 1, 1),
                      TWQ_DESC(twq_launch_desc, .reaches = reaches, .reach_count = REACHES)));
    }
    OK(twq_copy(recorder, twq_whole(make_buffer(f, NULL, 4)), twq_part(words, 4 * (77 * LAUNCHES + 3), 4)));
    cr_assert_eq(seal_graph(graph).dependency_count, 1);
    twq_graph_destroy(graph);
}

/* Products of ones, with a small output and a k that is deep enough to be split. */
typedef struct deep_products {
    fixture *f;
    twq_buffer *ones;
    twq_buffer *outputs;
    uint64_t step; /* product i has a k of (i + 1) * step */
    twq_graph *graph;
} deep_products;

enum { PRODUCTS = 40, SIDE = 16, OUTPUT_BYTES = SIDE * SIDE * sizeof(float) };

static deep_products open_products(fixture *f) {
    deep_products made = {.f = f, .step = is_gpu(f) ? 4001 : 501};
    made.ones = make_buffer(f, NULL, PRODUCTS * made.step * SIDE * sizeof(uint16_t));
    made.outputs = make_buffer(f, NULL, PRODUCTS * OUTPUT_BYTES);
    OK(twq_fill(f->queue, twq_whole(made.ones), &(uint16_t){0x3c00}, sizeof(uint16_t)));
    return made;
}

static twq_shape shape_of(const deep_products *test, size_t index) {
    return twq_mnk(SIDE, SIDE, (index + 1) * test->step);
}

static twq_gemm_desc desc_of(const deep_products *test, size_t output) {
    twq_matrix ones = {twq_whole(test->ones), .type = TWQ_TYPE_F16};
    return *TWQ_DESC(
        twq_gemm_desc, .a = ones, .b = ones,
        .out = {twq_part(test->outputs, output * OUTPUT_BYTES, OUTPUT_BYTES), .type = TWQ_TYPE_F32});
}

static uint64_t largest_scratch(const deep_products *test) {
    uint64_t largest = 0;
    twq_gemm_desc desc = desc_of(test, 0);
    for (size_t i = 0; i < PRODUCTS; i++) {
        uint64_t need =
            choice_of(test->f, &(twq_gemm_problem){shape_of(test, i), 1, 0, &desc}, 0).scratch_bytes;
        largest = need > largest ? need : largest;
    }
    cr_assert_gt(largest, 0);
    return largest;
}

/* Records all the products. Product i adds to output i % chains, so the products of a chain depend on each
 * other. Unless `rising` is set, they are all too shallow to need scratch memory. */
static twq_graph_info seal_chains(deep_products *test, size_t chains, bool rising) {
    twq_queue *recorder = NULL;
    twq_graph_destroy(test->graph);
    OK(twq_graph_create(test->f->device, NULL, &test->graph, &recorder));
    for (size_t i = 0; i < PRODUCTS; i++) {
        twq_gemm_desc desc = desc_of(test, i % chains);
        OK(twq_gemm(recorder, rising ? shape_of(test, i) : twq_mnk(SIDE, SIDE, 16), 1, 1, &desc));
    }
    return seal_graph(test->graph);
}

static void check_chains(const deep_products *test, size_t chains) {
    static float got[PRODUCTS][SIDE * SIDE];
    uint64_t sums[PRODUCTS] = {0};
    OK(twq_fill(test->f->queue, twq_whole(test->outputs), "", 1));
    OK(twq_replay(test->f->queue, test->graph));
    OK(twq_read(test->f->queue, got, test->outputs, 0, sizeof got));
    for (size_t i = 0; i < PRODUCTS; i++) {
        sums[i % chains] += shape_of(test, i).k;
    }
    for (size_t i = 0; i < PRODUCTS; i++) {
        for (size_t element = 0; element < COUNT(got[i]); element++) {
            if (got[i][element] != sums[i]) {
                cr_assert_fail("element %zu of output %zu is %g, not %lu", element, i, got[i][element],
                               sums[i]);
            }
        }
    }
}

DEVICE_TEST(graph_growth, scratch_memory_follows_concurrency) {
    deep_products test = open_products(f);
    uint64_t largest = largest_scratch(&test);
    cr_assert_eq(seal_chains(&test, 1, true).scratch_bytes, largest);
    check_chains(&test, 1);

    twq_graph_info info = seal_chains(&test, 4, true);
    cr_assert(info.scratch_bytes <= 4 * largest && info.depth == PRODUCTS / 4);
    cr_assert_eq(info.dependency_count, PRODUCTS - 4);
    check_chains(&test, 4);

    info = seal_chains(&test, PRODUCTS, true);
    cr_assert(info.scratch_bytes <= MOST_SCRATCH_BUFFERS * largest &&
              info.depth <= PRODUCTS / MOST_SCRATCH_BUFFERS + 1);
    check_chains(&test, PRODUCTS);
    twq_graph_destroy(test.graph);
}

DEVICE_TEST(graph_growth, updates_share_scratch_memory) {
    deep_products test = open_products(f);
    uint64_t largest = largest_scratch(&test);
    for (size_t chains = 1; chains <= 2; chains++) {
        twq_graph_info info = seal_chains(&test, chains, false);
        for (size_t i = 0; i < PRODUCTS; i++) {
            OK(twq_graph_update_gemm(test.graph, i, shape_of(&test, i), 1, 1));
            if (i % 10 == 0) {
                /* This replay is still in flight while later updates grow the scratch buffers. */
                OK(twq_replay(f->queue, test.graph));
            }
        }
        OK(twq_graph_get_info(test.graph, &info));
        cr_assert(info.scratch_bytes >= largest && info.scratch_bytes <= chains * largest * 5 / 4,
                  "%lu bytes for %zu chains that need %lu", info.scratch_bytes, chains, largest);
        check_chains(&test, chains);
    }
    twq_graph_destroy(test.graph);
}
