/* Launches whose grids are in device memory. */
#include "conformance/debug/listener.h"
#include "conformance/steering/kernels.h"

static const twq_size3 GRIDS[] = {{1, 1, 1},   {5, 3, 2}, {0, 1, 1},   {3001, 1, 1}, {4, 0, 2},
                                  {1, 300, 1}, {4, 2, 0}, {1, 1, 300}, {0, 0, 0},    {7, 1, 1}};

static const census NOTHING = {0};

static twq_range make_counts(fixture *f) {
    return twq_whole(make_buffer(f, &NOTHING, sizeof NOTHING));
}

static twq_range nth_grid(twq_buffer *grids, size_t index) {
    return twq_part(grids, index * GRID_BYTES, GRID_BYTES);
}

static void check_queue(fixture *f, twq_queue *queue, twq_kernel *kernel) {
    twq_buffer *grids = make_buffer(f, GRIDS, sizeof GRIDS);
    twq_range counts = make_counts(f);
    OK(twq_queue_finish(f->queue));
    census expected = {0};
    for (uint32_t i = 0; i < COUNT(GRIDS); i++) {
        OK(launch_census(queue, kernel, nth_grid(grids, i), counts, i + 1));
        census_add(&expected, GRIDS[i], i + 1);
        expect_census(queue, counts, expected, "one at a time");
    }

    /* One place holds each grid in turn, with many launches pending. */
    twq_range place = twq_part(make_buffer(f, NULL, 64), 20, GRID_BYTES);
    for (uint32_t i = 0; i < 300; i++) {
        OK(twq_copy(queue, place, nth_grid(grids, i % COUNT(GRIDS))));
        OK(launch_census(queue, kernel, place, counts, 100 + i));
        census_add(&expected, GRIDS[i % COUNT(GRIDS)], 100 + i);
    }
    expect_census(queue, counts, expected, "many in a row");
}

static void check_places(fixture *f, twq_kernel *kernel) {
    twq_range counts = make_counts(f);
    census expected = {0};
    void *pointer = NULL;
    twq_buffer *mapped = make_mapped_buffer(f, TWQ_MEMORY_UPLOAD, sizeof GRIDS, &pointer);
    memcpy(pointer, GRIDS, sizeof GRIDS);
    OK(launch_census(f->queue, kernel, nth_grid(mapped, 1), counts, 1));
    census_add(&expected, GRIDS[1], 1);
    expect_census(f->queue, counts, expected, "mapped memory");

    /* The grid's buffer is destroyed while its launch is pending. */
    twq_buffer *brief = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = GRID_BYTES), &brief));
    OK(twq_write(f->queue, brief, 0, &GRIDS[5], GRID_BYTES));
    OK(launch_census(f->queue, kernel, twq_whole(brief), counts, 2));
    twq_buffer_destroy(brief);
    census_add(&expected, GRIDS[5], 2);
    expect_census(f->queue, counts, expected, "a destroyed buffer");

    /* Far more groups than run at once, of which the first overwrite the grid. */
    twq_size3 large = {20000, 2, 1};
    twq_range own = twq_part(counts.buffer, offsetof(census, grid), GRID_BYTES);
    OK(twq_write(f->queue, own.buffer, own.offset, &large, sizeof large));
    OK(launch_census(f->queue, kernel, own, counts, CENSUS_SPOILS_GRID));
    OK(launch_census(f->queue, kernel, own, counts, 3));
    census_add(&expected, large, CENSUS_SPOILS_GRID);
    census_add(&expected, twq_groups(1, 1, 1), 3);
    expect_census(f->queue, counts, expected, "a kernel that overwrites its grid");
}

static void check_limits(fixture *f, twq_kernel *kernel) {
    twq_size3 most = f->info.max_groups;
    const twq_size3 past[] = {{most.x + 1, 1, 1},
                              {1, most.y + 1, 1},
                              {1, 1, most.z + 1},
                              {UINT32_MAX, UINT32_MAX, UINT32_MAX},
                              {1, most.y < 100000 ? most.y : 1, 1}};
    twq_buffer *grids = make_buffer(f, past, sizeof past);
    twq_range counts = make_counts(f);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < COUNT(past); i++) {
        OK(launch_census(f->queue, kernel, nth_grid(grids, i), counts, 1));
        OK(launch_census(recorder, kernel, nth_grid(grids, i), counts, 2));
    }
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    census expected = {0};
    census_add(&expected, past[COUNT(past) - 1], 1);
    census_add(&expected, past[COUNT(past) - 1], 2);
    expect_census(f->queue, counts, expected, "past the limit, and at it");
}

static void check_refusals(fixture *f, twq_kernel *kernel) {
    twq_buffer *grids = make_buffer(f, GRIDS, sizeof GRIDS);
    twq_range counts = make_counts(f);
    FAILS(launch_census(f->queue, kernel, (twq_range){0}, counts, 1), TWQ_ERROR_INVALID,
          "the grid has no buffer");
    FAILS(launch_census(f->queue, kernel, twq_part(grids, 0, 16), counts, 1), TWQ_ERROR_INVALID,
          "the grid has 16 bytes, but must have 12");
    FAILS(launch_census(f->queue, kernel, twq_part(grids, 2, 12), counts, 1), TWQ_ERROR_INVALID,
          "not aligned to 4 bytes");
    FAILS(launch_census(f->queue, kernel, nth_grid(grids, COUNT(GRIDS)), counts, 1), TWQ_ERROR_INVALID,
          "has 120 bytes");
    FAILS(twq_launch_indirect(f->queue, kernel, nth_grid(grids, 0), NULL), TWQ_ERROR_INVALID, "params_size");
    expect_census(f->queue, counts, NOTHING, "refused");
}

DEVICE_TEST(steering, indirect_on_a_queue) {
    NEED(f, TWQ_FEATURE_SHADERS);
    allow_reports();
    twq_kernel *kernel = make_census(f);
    check_queue(f, f->queue, kernel);
    check_places(f, kernel);
    check_limits(f, kernel);
    check_refusals(f, kernel);
    if (f->info.features & TWQ_FEATURE_PARTITIONS) {
        twq_queue *partition = NULL;
        OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
        check_queue(f, partition, kernel);
        twq_queue_destroy(partition);
    }
}

enum { BRANCHES = 5, COUNTS_STRIDE = 256 };

/* Each branch launches twice from one place, which a kernel changes in between. The branches may overlap. */
static twq_graph *record_branches(fixture *f, twq_buffer *input, twq_buffer *counts, size_t *launches) {
    twq_kernel *kernel = make_census(f);
    twq_kernel *mix = make_mix(f);
    twq_range zeros = twq_part(make_counts(f).buffer, 0, GRID_BYTES);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    twq_range place = twq_whole(make_buffer(f, NULL, GRID_BYTES));
    OK(twq_copy(recorder, place, twq_whole(input)));
    for (size_t round = 0; round < 2; round++) {
        for (size_t i = 0; i < BRANCHES; i++) {
            OK(launch_census(recorder, kernel, place, twq_part(counts, i * COUNTS_STRIDE, sizeof(census)),
                             1));
            OK(twq_get_last_command(recorder, &launches[i]));
        }
        OK(launch_mix(recorder, mix, place, zeros, (mix_params){1, 1}));
    }
    OK(twq_graph_seal(graph));
    return graph;
}

static void replay_branches(fixture *f, twq_queue *queue) {
    static const char zeros[BRANCHES * COUNTS_STRIDE];
    twq_buffer *input = make_buffer(f, NULL, GRID_BYTES);
    twq_buffer *counts = make_buffer(f, zeros, sizeof zeros);
    size_t launches[BRANCHES];
    twq_graph *graph = record_branches(f, input, counts, launches);
    OK(twq_queue_finish(f->queue));
    FAILS(twq_graph_update_launch(graph, launches[0], twq_groups(1, 1, 1), NULL, 0), TWQ_ERROR_INVALID,
          "is indirect");

    census expected[BRANCHES] = {{0}};
    uint32_t weights[BRANCHES] = {1, 1, 1, 1, 1};
    for (uint32_t i = 0; i < 2 * COUNT(GRIDS); i++) {
        twq_size3 grid = GRIDS[i % COUNT(GRIDS)];
        if (i >= COUNT(GRIDS)) {
            weights[i % BRANCHES] = i;
            OK(twq_graph_update_params(graph, launches[i % BRANCHES], &i, sizeof i));
        }
        OK(twq_write(queue, input, 0, &grid, sizeof grid));
        OK(twq_replay(queue, graph));
        for (size_t branch = 0; branch < BRANCHES; branch++) {
            census_add(&expected[branch], grid, 1);
            census_add(&expected[branch], twq_groups(grid.x + 1, grid.y + 1, grid.z + 1), weights[branch]);
        }
    }
    twq_graph_destroy(graph);
    for (size_t i = 0; i < BRANCHES; i++) {
        expect_census(queue, twq_part(counts, i * COUNTS_STRIDE, sizeof(census)), expected[i], "a branch");
    }
}

DEVICE_TEST(steering, indirect_in_a_graph) {
    NEED(f, TWQ_FEATURE_SHADERS);
    allow_reports();
    replay_branches(f, f->queue);
    if (f->info.features & TWQ_FEATURE_PARTITIONS) {
        twq_queue *partition = NULL;
        OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
        replay_branches(f, partition);
        twq_queue_destroy(partition);
    }
}

LISTENER_TEST(steering, indirect_reports, TWQ_DEVICE_CHECKED) {
    fixture *f = &l->f;
    twq_kernel *kernel =
        make_shader(l, "layout(local_size_x = 1) in;\n"
                       "layout(binding = 0) buffer B { uint words[]; };\n"
                       "void main() { words[gl_WorkGroupID.x + 3 * gl_WorkGroupID.y] = 1; }\n");
    const twq_size3 grids[] = {{3, 1, 1}, {0, 0, 0}, {1, 1, UINT32_MAX}, {3, 0, 0}, {3, 2, 1}};
    const char *const reports[] = {
        "", "",
        "*launch \"run\" does nothing, because its grid is 1 x 1 x 4294967295 groups: max_groups of *\n",
        "*its grid is 3 x 0 x 0 groups: a dimension that is not used must be 1\n", "*(2,1,0)*\n"};
    twq_buffer *words = make_buffer(f, grids, sizeof grids);
    twq_range binding = twq_whole(make_zeros(l, 5 * sizeof(uint32_t)));
    const twq_launch_desc *desc =
        TWQ_DESC(twq_launch_desc, .bindings = &binding, .binding_count = 1, .label = "run");
    for (size_t i = 0; i < COUNT(grids); i++) {
        OK(twq_launch_indirect(f->queue, kernel, nth_grid(words, i), desc));
        expect_reports(l, "on a queue", reports[i]);
    }

    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_launch_indirect(recorder, kernel, nth_grid(words, 0), desc));
    OK(twq_graph_seal(graph));
    OK(twq_write(f->queue, words, 0, &(twq_size3){2, 2, UINT32_MAX}, GRID_BYTES));
    OK(twq_replay(f->queue, graph));
    twq_graph_destroy(graph);
    expect_reports(l, "in a graph", "*its grid is 2 x 2 x 4294967295 groups: max_groups of *\n");
}
