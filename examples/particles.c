/* A particle simulation that the GPU steers. One graph drops the particles that have died, sorts the rest by
 * depth, and moves them. The number of live particles never comes to the host: it sizes the selection, the
 * sort and the launch, and the graph repeats until the last mortal particle has died.
 *
 * The program then times that graph beside one that is recorded for the exact number that is left. */
#include <math.h>
#include <stdbool.h>
#include <time.h>

#include "example.h"

enum {
    BORN = 65536,
    IMMORTAL_EVERY = 4,
    IMMORTALS = BORN / IMMORTAL_EVERY,
    LONGEST_LIFE = 12,
    DEPTH_BITS = 16,
    DEPTH_MASK = (1 << DEPTH_BITS) - 1
};

/* A particle whose life is 0 never dies. */
typedef struct particle {
    uint32_t depth, speed, life;
} particle;

/* What a step leaves for the next. No particle is born later, so a grid that covers one step covers the next.
 */
typedef struct control {
    twq_size3 grid;
    uint32_t moved;   /* the number of particles that it has moved */
    uint32_t mortals; /* how many of those are yet to be dropped */
} control;

/* An entry of a list has a particle's depth in its high word, and its index in the low one. */
static const char step_source[] =
    "#version 450\n"
    "layout(local_size_x = 256) in;\n"
    "struct Particle { uint depth, speed, life; };\n"
    "layout(binding = 0) buffer Particles { Particle particles[]; };\n"
    "layout(binding = 1) writeonly buffer Control { uvec3 grid; uint moved_count, mortals; };\n"
    "layout(binding = 2) readonly buffer List { uvec2 list[]; };\n"
    "layout(binding = 3) writeonly buffer Moved { uvec2 moved[]; };\n"
    "layout(binding = 4) writeonly buffer Lives { uint lives[]; };\n"
    "layout(binding = 5) readonly buffer Live { uint live; };\n"
    "layout(push_constant) uniform Params { uint immortals; };\n"
    "void main() {\n"
    "    uint i = gl_GlobalInvocationID.x;\n"
    "    if (i == 0) {\n"
    "        grid = uvec3((live + 255) / 256, 1, 1);\n"
    "        moved_count = live;\n"
    "        mortals = live - immortals;\n"
    "    }\n"
    "    if (i >= live) return;\n"
    "    uint index = list[i].x;\n"
    "    Particle p = particles[index];\n"
    "    lives[i] = uint(p.life != 1);\n"
    "    p = Particle((p.depth + p.speed) & 0xffff, p.speed, max(p.life, 1) - 1);\n"
    "    particles[index] = p;\n"
    "    moved[i] = uvec2(index, p.depth);\n"
    "}\n";

typedef struct simulation {
    gpu on;
    uint32_t capacity;
    twq_kernel *step;
    twq_buffer *particles, *control, *list, *moved, *lives, *live;
} simulation;

/* With `exact` as 0, the device steers the graph. Otherwise the graph is only for that many particles. */
static twq_graph *record(const simulation *s, uint32_t exact) {
    twq_graph *graph;
    twq_queue *recorder;
    TRY(twq_graph_create(s->on.device, NULL, &graph, &recorder));
    twq_range bindings[] = {twq_whole(s->particles), twq_whole(s->control), twq_whole(s->list),
                            twq_whole(s->moved),     twq_whole(s->lives),   twq_whole(s->live)};
    uint32_t immortals = IMMORTALS;
    const twq_launch_desc *step = TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 6,
                                           .params = &immortals, .params_size = sizeof immortals);
    twq_select_desc select = {.struct_size = sizeof select,
                              .in = twq_whole(s->moved),
                              .flags = twq_whole(s->lives),
                              .out = twq_whole(s->list),
                              .selected_count = twq_whole(s->live),
                              .type = TWQ_TYPE_U64,
                              .flag_type = TWQ_TYPE_U32};
    twq_sort_desc sort = {.struct_size = sizeof sort,
                          .keys = twq_whole(s->list),
                          .key_type = TWQ_TYPE_U64,
                          .first_bit = 32,
                          .bit_count = DEPTH_BITS};
    if (exact) {
        TRY(twq_select(recorder, exact, &select));
        TRY(twq_sort(recorder, exact, &sort));
        TRY(twq_launch(recorder, s->step, twq_grid(s->step, exact, 1, 1), step));
    } else {
        select.device_count = twq_part(s->control, offsetof(control, moved), sizeof(uint32_t));
        sort.device_count = twq_whole(s->live);
        TRY(twq_select(recorder, s->capacity, &select));
        TRY(twq_sort(recorder, s->capacity, &sort));
        TRY(twq_launch_indirect(recorder, s->step, twq_part(s->control, 0, sizeof(twq_size3)), step));
    }
    TRY(twq_graph_seal(graph));
    return graph;
}

static particle born(uint32_t index) {
    uint32_t life = index % IMMORTAL_EVERY == 0 ? 0 : 1 + index / IMMORTAL_EVERY % LONGEST_LIFE;
    return (particle){(index * 2654435761U) >> DEPTH_BITS, index % 1001, life};
}

static void populate(const simulation *s) {
    static particle particles[BORN];
    static uint64_t entries[BORN];
    for (uint32_t i = 0; i < BORN; i++) {
        particles[i] = born(i);
        entries[i] = (uint64_t)particles[i].depth << 32 | i;
    }
    TRY(twq_write(s->on.queue, s->particles, 0, particles, sizeof particles));
    TRY(twq_write(s->on.queue, s->moved, 0, entries, sizeof entries));
    TRY(twq_fill(s->on.queue, twq_whole(s->lives), &(uint32_t){1}, sizeof(uint32_t)));
    TRY(twq_write(s->on.queue, s->control, 0, &(control){twq_grid(s->step, BORN, 1, 1), BORN, 0},
                  sizeof(control)));
}

/* The list must hold each immortal particle once, in the order of the depths that they have after `steps`. */
static void check(const simulation *s, uint32_t steps) {
    static uint64_t list[IMMORTALS];
    bool is_listed[BORN] = {false};
    uint32_t live;
    TRY(twq_read(s->on.queue, &live, s->live, 0, sizeof live));
    TRY(twq_read(s->on.queue, list, s->list, 0, sizeof list));
    bool is_right = live == IMMORTALS;
    for (size_t i = 0; i < live && is_right; i++) {
        uint32_t index = (uint32_t)list[i];
        particle p = born(index);
        is_right = index < BORN && p.life == 0 && !is_listed[index] &&
                   list[i] >> 32 == ((p.depth + steps * p.speed) & DEPTH_MASK) &&
                   (i == 0 || list[i] >> 32 >= list[i - 1] >> 32);
        is_listed[index % BORN] = true;
    }
    if (!is_right) {
        fprintf(stderr, "the list of %u particles is wrong after %u steps\n", live, steps);
        exit(1);
    }
}

static double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double microseconds_per_step(twq_queue *queue, twq_graph *graph, uint32_t steps) {
    double start = seconds_now();
    for (uint32_t i = 0; i < steps; i++) {
        TRY(twq_replay(queue, graph));
    }
    TRY(twq_queue_finish(queue));
    return (seconds_now() - start) * 1e6 / steps;
}

int main(int argc, char **argv) {
    simulation s = {.on = gpu_open(argc > 1 ? argv[1] : NULL)};
    bool is_cpu = s.on.info.type == TWQ_DEVICE_CPU;
    s.capacity = is_cpu ? 2 * BORN : 4 << 20;
    TRY(twq_kernel_create(s.on.device, TWQ_DESC(twq_kernel_desc, .glsl = step_source), &s.step));
    s.particles = device_buffer(&s.on, NULL, s.capacity * sizeof(particle));
    s.list = device_buffer(&s.on, NULL, s.capacity * sizeof(uint64_t));
    s.moved = device_buffer(&s.on, NULL, s.capacity * sizeof(uint64_t));
    s.lives = device_buffer(&s.on, NULL, s.capacity * sizeof(uint32_t));
    s.control = device_buffer(&s.on, NULL, sizeof(control));
    s.live = device_buffer(&s.on, NULL, sizeof(uint32_t));
    populate(&s);

    twq_graph *steered = record(&s, 0);
    twq_range mortals = twq_part(s.control, offsetof(control, mortals), sizeof(uint32_t));
    TRY(twq_replay_until(s.on.queue, steered, mortals, TWQ_STOP_IF_ZERO, 1000));
    check(&s, LONGEST_LIFE);

    /* The two take turns, and the best round of each counts. */
    twq_graph *graphs[] = {steered, record(&s, IMMORTALS)};
    double best[] = {INFINITY, INFINITY};
    uint32_t rounds = is_cpu ? 2 : 40;
    uint32_t steps = is_cpu ? 1 : 500;
    for (uint32_t round = 0; round < rounds; round++) {
        best[round % 2] = fmin(best[round % 2], microseconds_per_step(s.on.queue, graphs[round % 2], steps));
    }
    check(&s, LONGEST_LIFE + rounds * steps);
    printf("%s: with %d of %u particles alive, a step takes %.1f us, and %.1f us with exact grids\n",
           s.on.info.id, IMMORTALS, s.capacity, best[0], best[1]);

    twq_buffer *buffers[] = {s.particles, s.control, s.list, s.moved, s.lives, s.live};
    for (size_t i = 0; i < sizeof buffers / sizeof(twq_buffer *); i++) {
        twq_buffer_destroy(buffers[i]);
    }
    twq_graph_destroy(graphs[0]);
    twq_graph_destroy(graphs[1]);
    twq_kernel_destroy(s.step);
    gpu_close(&s.on);
    return 0;
}
