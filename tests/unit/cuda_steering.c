/* Tests of which calls the CUDA backend makes for indirect launches and repeats, on a stand-in driver. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/steering/params.h"
#include "backends/cuda/steering/setters.h"
#include "unit/cuda_stand_in.h"

#define NEWER_FUNCTION "cuGraphConditionalHandleCreate"

static const char source[] = "#version 450\n"
                             "layout(binding = 0) buffer B { uint words[]; };\n"
                             "void main() { words[0]++; }\n";

typedef struct trial {
    fixture f;
    twq_kernel *kernel;
    twq_buffer *grid;
    twq_buffer *data;
    twq_graph *graph;
    twq_queue *recorder;
} trial;

static trial open_trial(const char *lacks) {
    trial t = {.f = fixture_open(stand_in_start((stand_in_driver){.version = CUDA_VERSION, .lacks = lacks}),
                                 "cuda")};
    t.kernel = make_kernel(&t.f, TWQ_DESC(twq_kernel_desc, .glsl = source));
    t.grid = make_buffer(&t.f, NULL, 64);
    t.data = make_buffer(&t.f, NULL, 64);
    OK(twq_graph_create(t.f.device, NULL, &t.graph, &t.recorder));
    return t;
}

static void close_trial(trial *t) {
    twq_graph_destroy(t->graph);
    stand_in_close(&t->f);
}

static void launch(const trial *t, twq_queue *queue, twq_range written) {
    OK(twq_launch_indirect(queue, t->kernel, twq_part(t->grid, 4, 12),
                           TWQ_DESC(twq_launch_desc, .bindings = &written, .binding_count = 1)));
}

static void skip_if_toolkit_is_old(void) {
    if (CUDA_VERSION < 12040) {
        cr_skip_test("this toolkit cannot steer a graph");
    }
}

/* Seals the graph and begins another. Returns the number of kernel nodes beyond those of its commands. */
static unsigned count_setters(trial *t) {
    twq_graph_info info = {.struct_size = sizeof info};
    stand_in.kernel_node_count = 0;
    OK(twq_graph_seal(t->graph));
    OK(twq_graph_get_info(t->graph, &info));
    twq_graph_destroy(t->graph);
    OK(twq_graph_create(t->f.device, NULL, &t->graph, &t->recorder));
    return stand_in.kernel_node_count - (unsigned)info.command_count;
}

Test(steering_calls, launches_share_a_setter_until_a_grid_is_written) {
    skip_if_toolkit_is_old();
    trial t = open_trial(NULL);
    for (int i = 0; i < 2 * SETTER_TARGETS + 1; i++) {
        launch(&t, t.recorder, twq_whole(t.data));
    }
    cr_expect_eq(count_setters(&t), 3);

    /* Both launches write words that lie just behind the grid. */
    launch(&t, t.recorder, twq_part(t.grid, 16, 4));
    OK(twq_fill(t.recorder, twq_part(t.grid, 16, 4), "", 1));
    launch(&t, t.recorder, twq_part(t.grid, 16, 4));
    cr_expect_eq(count_setters(&t), 1);

    launch(&t, t.recorder, twq_whole(t.data));
    OK(twq_fill(t.recorder, twq_part(t.grid, 15, 1), "", 1));
    launch(&t, t.recorder, twq_whole(t.data));
    cr_expect_eq(count_setters(&t), 2);

    launch(&t, t.recorder, twq_whole(t.grid));
    launch(&t, t.recorder, twq_whole(t.grid));
    cr_expect_eq(count_setters(&t), 2);

    /* The last launch joins two branches. */
    launch(&t, t.recorder, twq_part(t.data, 0, 16));
    launch(&t, t.recorder, twq_part(t.data, 16, 16));
    launch(&t, t.recorder, twq_whole(t.data));
    cr_expect_eq(count_setters(&t), 1);
    close_trial(&t);
}

Test(steering_calls, a_setter_is_no_second_root) {
    skip_if_toolkit_is_old();
    trial t = open_trial(NULL);
    OK(twq_fill(t.recorder, twq_whole(t.data), "", 1));
    OK(twq_fill(t.recorder, twq_whole(t.data), "x", 1));
    launch(&t, t.recorder, twq_whole(t.data));
    stand_in.root_node_count = 0;
    cr_expect_eq(count_setters(&t), 1);
    cr_expect_eq(stand_in.root_node_count, 1);
    close_trial(&t);
}

enum { NODES = 64 }; /* so a set of nodes fits in a word */

typedef struct random_graph {
    graph_node nodes[NODES];
    uint32_t dependencies[NODES][NODES];
    uint64_t ancestors[NODES];
    uint64_t writers;
} random_graph;

static void make_random_graph(uint64_t *seed, random_graph *graph) {
    static max_align_t buffer;
    static const step steps[] = {{.kind = STEP_FILL},
                                 {.kind = STEP_LAUNCH, .launch.indirect.buffer = (backend_buffer *)&buffer}};
    uint64_t writer_rarity = 2 + random_below(seed, 40);
    *graph = (random_graph){0};
    for (uint32_t i = 0; i < NODES; i++) {
        graph_node *node = &graph->nodes[i];
        *node = (graph_node){.work = &steps[random_below(seed, 2)],
                             .dependencies = graph->dependencies[i],
                             .writes_grids = random_below(seed, writer_rarity) == 0};
        graph->writers |= (uint64_t)node->writes_grids << i;
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            if (random_below(seed, 2 * (uint64_t)(i - earlier)) == 0) {
                graph->dependencies[i][node->dependency_count++] = earlier;
                graph->ancestors[i] |= graph->ancestors[earlier] | UINT64_C(1) << earlier;
            }
        }
    }
}

/* Returns the nodes that a setter at this origin follows. */
static uint64_t before_setter(const random_graph *graph, const setter_plan *plans, uint32_t origin) {
    uint64_t followed = 0;
    for (size_t i = 0; origin != NO_NODE && i < graph->nodes[origin].dependency_count; i++) {
        uint32_t earlier = graph->dependencies[origin][i];
        followed |= plans[earlier].precedes_setters ? graph->ancestors[earlier] | UINT64_C(1) << earlier : 0;
    }
    return followed;
}

Test(steering_calls, a_setter_runs_after_every_writer_and_before_its_launches) {
    static const shaped_node shaped[NODES];
    static random_graph graph;
    setter_plan plans[NODES];
    for (uint64_t seed = 1, round = 0; round < 300; round++) {
        make_random_graph(&seed, &graph);
        cuda_plan_setters(graph.nodes, shaped, NODES, plans);
        uint64_t unserved = 0;
        for (uint32_t i = 0; i < NODES; i++) {
            unserved |= (uint64_t)step_is_indirect(graph.nodes[i].work) << i;
        }
        for (uint32_t leader = 0; leader < NODES; leader++) {
            if (plans[leader].leader != leader) {
                continue;
            }
            uint64_t before = before_setter(&graph, plans, plans[leader].origin);
            uint64_t with_edges = 0;
            size_t count = 0;
            for (uint32_t i = leader; i != NO_NODE; i = plans[i].next_served, count++) {
                with_edges |= (uint64_t)plans[i].needs_setter_edge << i;
            }
            cr_assert_leq(count, SETTER_TARGETS);
            for (uint32_t i = leader; i != NO_NODE; i = plans[i].next_served) {
                cr_assert_eq(graph.ancestors[i] & graph.writers & ~before, 0, "it misses a writer");
                cr_assert_eq(before & ~graph.ancestors[i], 0, "it waits for more than its launch does");
                cr_assert((graph.ancestors[i] | UINT64_C(1) << i) & with_edges, "its launch does not wait");
                unserved ^= UINT64_C(1) << i;
            }
        }
        cr_assert_eq(unserved, 0);
    }
}

Test(steering_calls, a_queue_builds_one_launcher_and_a_repeat_is_one_launch) {
    skip_if_toolkit_is_old();
    trial t = open_trial(NULL);
    for (int i = 0; i < 5; i++) {
        launch(&t, t.f.queue, twq_whole(t.data));
    }
    cr_expect(stand_in.kernel_node_count == 2 && stand_in.graph_launch_count == 5);
    launch(&t, t.recorder, twq_whole(t.data));
    OK(twq_graph_seal(t.graph));
    OK(twq_replay_until(t.f.queue, t.graph, twq_part(t.data, 0, 4), TWQ_STOP_IF_ZERO, 1000000));
    cr_expect_eq(stand_in.graph_launch_count, 6);
    close_trial(&t);
}

Test(steering_calls, on_an_old_driver_the_host_reads_the_grid) {
    static const struct {
        twq_size3 grid;
        unsigned launches;
    } cases[] = {{{3, 2, 1}, 1}, {{3, 0, 1}, 0}, {{INT32_MAX, 1, 1}, 1}, {{1, 1, INT32_MAX + 1U}, 0}};
    trial t = open_trial(NEWER_FUNCTION);
    launch(&t, t.recorder, twq_whole(t.data));
    OK(twq_graph_seal(t.graph));
    for (size_t i = 0; i < COUNT(cases); i++) {
        stand_in.stored_grid = &cases[i].grid;
        stand_in.launch_count = 0;
        launch(&t, t.f.queue, twq_whole(t.data));
        OK(twq_replay(t.f.queue, t.graph));
        cr_expect_eq(stand_in.launch_count, 2 * cases[i].launches);
        cr_expect(!cases[i].launches || !memcmp(&stand_in.launched_grid, &cases[i].grid, sizeof(twq_size3)));
    }
    cr_expect_eq(stand_in.graph_launch_count, 0);
    close_trial(&t);
}
#endif
