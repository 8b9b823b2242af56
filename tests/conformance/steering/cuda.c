/* What is particular to steering on CUDA: the kinds of kernels and streams, where setters go, and that the
 * host never waits. */
#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <twinq_cuda.h>
#include <unistd.h>

#include "conformance/steering/kernels.h"

enum { LARGE_SHARED_BYTES = 60000, STEERING_VERSION = 12040 };

/* `plain` and `paired` do what the shader `census` does. Each kernel takes one binding and one word. */
static const char source[] =
    "__device__ void count(unsigned *census, unsigned weight) {\n"
    "    atomicAdd(census, weight);\n"
    "    if (threadIdx.x > 0) return;\n"
    "    atomicAdd(census + 1, 1 + blockIdx.x + 100 * blockIdx.y + 10000 * blockIdx.z);\n"
    "    if (blockIdx.x + blockIdx.y + blockIdx.z > 0) return;\n"
    "    census[2] += gridDim.x, census[3] += gridDim.y, census[4] += gridDim.z;\n"
    "}\n"
    "__global__ void plain(unsigned *census, unsigned weight) {\n"
    "    extern __shared__ volatile unsigned room[];\n"
    "    room[14000 + threadIdx.x] = weight;\n"
    "    count(census, room[14000 + threadIdx.x]);\n"
    "}\n"
    "#if __CUDA_ARCH__ >= 900\n"
    "__global__ void __cluster_dims__(2, 1, 1) paired(unsigned *census, unsigned weight) {\n"
    "    count(census, weight);\n"
    "}\n"
    "#endif\n"
    "__global__ void mark_sm(unsigned *marks, unsigned) {\n"
    "    unsigned sm;\n"
    "    asm(\"mov.u32 %0, %%smid;\" : \"=r\"(sm));\n"
    "    marks[sm] = 1;\n"
    "}\n"
    "__global__ void add_late(unsigned *word, unsigned addend) {\n"
    "    for (long long start = clock64(); clock64() - start < 200000;) {}\n"
    "    if (threadIdx.x == 0) *word += addend;\n"
    "}\n"
    /* It waits for the host to set word 0, and sets word 1 to what it saw, but gives up after some seconds.
     */
    "__global__ void gate(volatile unsigned *words, unsigned) {\n"
    "    for (long long start = clock64(); !words[0] && clock64() - start < 10000000000;) {}\n"
    "    words[1] = words[0];\n"
    "}\n";

static const twq_size3 GRIDS[] = {{6, 3, 2}, {0, 1, 1}, {2, UINT32_MAX, 1}, {2000, 1, 1}};

static twq_kernel *create_native(fixture *f, const char *entry, uint32_t shared_bytes) {
    const twq_argument arguments[] = {twq_binding_argument(0, TWQ_ACCESS_READ_WRITE),
                                      twq_param_argument(0, 4)};
    const twq_cuda_desc *cuda =
        TWQ_DESC(twq_cuda_desc, .source = source, .entry = entry, .workgroup_size = {CENSUS_GROUP_SIZE, 1, 1},
                 .shared_bytes = shared_bytes, .arguments = arguments, .argument_count = COUNT(arguments));
    twq_kernel *kernel = NULL;
    OK(twq_kernel_create(f->device, TWQ_DESC(twq_kernel_desc, .cuda = cuda, .flags = TWQ_KERNEL_NO_ADDRESSES),
                         &kernel));
    return kernel;
}

static twq_range make_zeros(fixture *f, uint64_t size) {
    twq_range zeros = twq_whole(make_buffer(f, NULL, size));
    OK(twq_fill(f->queue, zeros, "", 1));
    OK(twq_queue_finish(f->queue));
    return zeros;
}

static void launch_once(twq_queue *queue, twq_kernel *kernel, twq_range binding, uint32_t word) {
    OK(twq_launch(queue, kernel, twq_groups(1, 1, 1),
                  TWQ_DESC(twq_launch_desc, .bindings = &binding, .binding_count = 1, .params = &word,
                           .params_size = sizeof word)));
}

static void expect_each_grid(census *expected, uint32_t weight) {
    for (size_t i = 0; i < COUNT(GRIDS); i++) {
        census_add(expected, GRIDS[i].y == UINT32_MAX ? twq_groups(0, 0, 0) : GRIDS[i], weight);
    }
}

/* Launches with each grid on the queue, in a replay, in a traced replay and in a repeat. The launches of the
 * graph get other params in between, which every form of it must take. */
static void check_every_way(fixture *f, twq_queue *queue, twq_kernel *kernel, const char *what) {
    twq_buffer *grids = make_buffer(f, GRIDS, sizeof GRIDS);
    twq_range counts = make_zeros(f, sizeof(census));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (size_t i = 0; i < COUNT(GRIDS); i++) {
        OK(launch_census(queue, kernel, twq_part(grids, i * GRID_BYTES, GRID_BYTES), counts, 1));
        OK(launch_census(recorder, kernel, twq_part(grids, i * GRID_BYTES, GRID_BYTES), counts, 1));
    }
    OK(twq_graph_seal(graph));
    census expected = {0};
    expect_each_grid(&expected, 1);
    for (uint32_t weight = 2; weight < 4; weight++) {
        for (size_t i = 0; i < COUNT(GRIDS); i++) {
            OK(twq_graph_update_params(graph, i, &weight, sizeof weight));
        }
        OK(twq_replay(queue, graph));
        OK(twq_replay_until(queue, graph, twq_part(grids, 0, 4), TWQ_STOP_IF_ZERO, 3));
        char path[] = "/tmp/twinq-trace-XXXXXX";
        close(mkstemp(path));
        OK(twq_trace_begin(f->context));
        OK(twq_replay(queue, graph));
        OK(twq_queue_finish(queue));
        OK(twq_trace_end(f->context, path));
        unlink(path);
        for (int pass = 0; pass < 5; pass++) {
            expect_each_grid(&expected, weight);
        }
    }
    twq_graph_destroy(graph);
    expect_census(queue, counts, expected, what);
}

static void check_streams(fixture *f, twq_kernel *kernel) {
    int ordinal = 0;
    cudaStream_t streams[] = {NULL, cudaStreamPerThread, NULL};
    OK(twq_cuda_get_ordinal(f->device, &ordinal));
    cr_assert_eq(cudaSetDevice(ordinal), cudaSuccess);
    cr_assert_eq(cudaStreamCreate(&streams[0]), cudaSuccess);
    for (size_t i = 0; i < COUNT(streams); i++) {
        twq_queue *queue = NULL;
        OK(twq_cuda_wrap_stream(f->device, streams[i], &queue));
        check_every_way(f, queue, kernel, "a wrapped stream");
        twq_queue_destroy(queue);
    }
    cr_assert_eq(cudaStreamDestroy(streams[0]), cudaSuccess);
}

static void expect_sms(fixture *f, twq_queue *queue, twq_kernel *mark, uint64_t most) {
    uint32_t marks[1024];
    twq_buffer *grids = make_buffer(f, GRIDS, sizeof GRIDS);
    twq_range marked = make_zeros(f, sizeof marks);
    OK(launch_census(queue, mark, twq_part(grids, 3 * GRID_BYTES, GRID_BYTES), marked, 0));
    OK(twq_read(queue, marks, marked.buffer, 0, sizeof marks));
    uint64_t used = 0;
    for (size_t i = 0; i < COUNT(marks); i++) {
        used += marks[i];
    }
    cr_expect(used > 0 && used <= most, "it ran on %d SMs", (int)used);
}

static void check_partition(fixture *f, twq_kernel *kernel) {
    twq_queue *partition = NULL;
    twq_queue *wrapped = NULL;
    cudaStream_t stream = NULL;
    twq_queue_info info = {.struct_size = sizeof info};
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    OK(twq_queue_get_info(partition, &info));
    OK(twq_cuda_get_stream(partition, &stream));
    OK(twq_cuda_wrap_stream(f->device, stream, &wrapped));
    check_every_way(f, partition, kernel, "a partition");
    twq_kernel *mark = create_native(f, "mark_sm", 0);
    expect_sms(f, partition, mark, info.sm_count.value);
    expect_sms(f, wrapped, mark, info.sm_count.value);
    twq_queue_destroy(wrapped);
    twq_queue_destroy(partition);
    twq_kernel_destroy(mark);
}

static void check_package(fixture *f) {
    void *package = NULL;
    size_t size = 0;
    OK(twq_compile(
        f->context, TWQ_DESC(twq_kernel_desc, .glsl = census_source), TWQ_OUTPUT_PACKAGE,
        TWQ_DESC(twq_compile_desc, .architectures = &f->info.compute_capability, .architecture_count = 1),
        &package, &size));
    check_every_way(f, f->queue,
                    make_kernel(f, TWQ_DESC(twq_kernel_desc, .package = package, .package_size = size)),
                    "a package");
    twq_free(package);
}

enum { PLACES = 3, RANDOM_PASSES = 4 };

/* What a random graph works on, or what it should have made of that. */
typedef struct places {
    twq_size3 grids[PLACES];
    census counts[PLACES];
    uint32_t passes_left;
} places;

/* A random graph has indirect launches, and slow kernels that change a grid or a count just before they end.
 * One command in `writer_rarity` changes a grid. This adds one pass of it to `model`, and records it unless
 * `recorder` is NULL. */
static void walk_random_graph(twq_queue *recorder, twq_kernel *const *kernels, twq_buffer *buffer,
                              uint32_t length, uint32_t writer_rarity, places *model) {
    uint64_t seed = length;
    for (uint32_t i = 0; i < length; i++) {
        twq_size3 *grid = &model->grids[random_below(&seed, PLACES)];
        census *counts = &model->counts[random_below(&seed, PLACES)];
        uint32_t *word = NULL;
        if (random_below(&seed, writer_rarity) == 0) {
            word = &grid->x;
        } else if (random_below(&seed, 8) == 0) {
            word = &counts->invocations;
        }
        if (word) {
            *word += 1;
        } else {
            census_add(counts, *grid, i);
        }
        if (recorder && word) {
            launch_once(recorder, kernels[1], twq_part(buffer, (char *)word - (char *)model, 4), 1);
        } else if (recorder) {
            OK(launch_census(recorder, kernels[0], twq_part(buffer, (char *)grid - (char *)model, GRID_BYTES),
                             twq_part(buffer, (char *)counts - (char *)model, sizeof *counts), i));
        }
    }
}

/* The grids start empty. The word that stops the repeat is written late too. */
static void check_random_graph(fixture *f, twq_kernel *const *kernels, uint32_t length,
                               uint32_t writer_rarity) {
    places model = {.grids = {{0, 1, 1}, {0, 2, 1}, {1, 1, 1}}, .passes_left = RANDOM_PASSES};
    twq_buffer *buffer = make_buffer(f, &model, sizeof model);
    twq_range left = twq_part(buffer, offsetof(places, passes_left), 4);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (int pass = 0; pass < RANDOM_PASSES; pass++) {
        walk_random_graph(pass == 0 ? recorder : NULL, kernels, buffer, length, writer_rarity, &model);
        model.passes_left--;
    }
    launch_once(recorder, kernels[1], left, UINT32_MAX);
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    OK(twq_replay_until(f->queue, graph, left, TWQ_STOP_IF_ZERO, 100));
    twq_graph_destroy(graph);
    places got;
    OK(twq_read(f->queue, &got, buffer, 0, sizeof got));
    cr_expect(memcmp(&got, &model, sizeof got) == 0, "a graph of %u commands", length);
}

static void check_random_graphs(fixture *f, twq_kernel *kernel) {
    twq_kernel *const kernels[] = {kernel, create_native(f, "add_late", 0)};
    for (uint32_t length = 0; length < 40; length++) {
        check_random_graph(f, kernels, length, 2 + length % 5);
    }
    check_random_graph(f, kernels, 300, 60);
    check_random_graph(f, kernels, 5000, 100); /* which is cut into pieces */
    twq_kernel_destroy(kernels[1]);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, steering_cuda, kernels_and_streams) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    allow_reports();
    twq_kernel *kernel = create_native(f, "plain", LARGE_SHARED_BYTES);
    check_every_way(f, f->queue, kernel, "a native kernel");
    check_streams(f, kernel);
    check_random_graphs(f, kernel);
    if (f->info.features & TWQ_FEATURE_PARTITIONS) {
        check_partition(f, kernel);
    }
    twq_kernel_destroy(kernel);
    if (f->info.compute_capability >= 90) {
        kernel = create_native(f, "paired", 0);
        check_every_way(f, f->queue, kernel, "clusters");
        twq_kernel_destroy(kernel);
    }
    check_package(f);
}

static twq_graph *record_one(fixture *f, twq_kernel *kernel, twq_range grid, twq_range counts) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(launch_census(recorder, kernel, grid, counts, 1));
    OK(twq_graph_seal(graph));
    return graph;
}

static twq_graph *record_clear(fixture *f) {
    twq_image *image = NULL;
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_image_create(f->device, TWQ_DESC(twq_image_desc, .format = TWQ_FORMAT_R32UI, .width = 8), &image));
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_image_clear(recorder, twq_level(image, 0), &(uint32_t){1}, sizeof(uint32_t)));
    OK(twq_graph_seal(graph));
    twq_image_destroy(image);
    return graph;
}

/* The backend puts off destroying such graphs, until it has some and the queues are idle, or has very many.
 */
static void check_many_graphs(fixture *f, twq_kernel *kernel, twq_range grid) {
    twq_range counts = make_zeros(f, sizeof(census));
    census expected = {0};
    for (int i = 0; i < 300; i++) {
        twq_graph *graph = record_one(f, kernel, grid, counts);
        OK(twq_replay_until(f->queue, graph, twq_part(grid.buffer, 0, 4), TWQ_STOP_IF_NONZERO, 2));
        twq_graph_destroy(graph);
        census_add(&expected, GRIDS[0], 1);
    }
    expect_census(f->queue, counts, expected, "many graphs");
}

/* The queue is held up by a kernel that only the host can end. If any call waited, that would give up. */
BACKEND_TEST(TWQ_BACKEND_CUDA, steering_cuda, the_host_never_waits) {
    NEED(f, TWQ_FEATURE_CUDA_SOURCE);
    int version = 0;
    cr_assert_eq(cudaDriverGetVersion(&version), cudaSuccess);
    SKIP_UNLESS(f, version >= STEERING_VERSION && CUDART_VERSION >= STEERING_VERSION,
                "before CUDA 12.4 the host steers");
    SKIP_UNLESS(f, !getenv("TWINQ_CHECKED"), "a checked device repeats from the host");
    twq_kernel *gate = create_native(f, "gate", 0);
    twq_kernel *kernel = make_census(f);
    twq_range grid = twq_whole(make_buffer(f, GRIDS, GRID_BYTES));
    twq_range counts = make_zeros(f, sizeof(census));
    void *pointer = NULL;
    twq_range words = twq_whole(make_mapped_buffer(f, TWQ_MEMORY_READBACK, 8, &pointer));
    volatile uint32_t *gate_words = pointer;
    gate_words[0] = 0;
    twq_graph *clearing = record_clear(f);
    twq_queue *other = NULL;
    OK(twq_queue_create(f->device, NULL, &other));
    twq_graph *finished = record_one(f, kernel, grid, counts);
    OK(twq_replay(other, finished));
    OK(launch_census(other, kernel, grid, counts, 1));
    OK(twq_queue_finish(other));

    launch_once(f->queue, gate, words, 0);
    twq_graph_destroy(finished);
    twq_queue_destroy(other);
    twq_graph *graph = record_one(f, kernel, grid, counts);
    census expected = {0};
    for (uint32_t weight = 1; weight <= 10; weight++) {
        OK(launch_census(f->queue, kernel, grid, counts, weight));
        OK(twq_graph_update_params(graph, 0, &weight, sizeof weight));
        OK(twq_replay(f->queue, graph));
        OK(twq_replay_until(f->queue, graph, twq_part(grid.buffer, 0, 4), TWQ_STOP_IF_ZERO, weight + 1));
        for (uint32_t i = 0; i < weight + 3 + 2 * (weight == 1); i++) {
            census_add(&expected, GRIDS[0], weight);
        }
    }
    OK(twq_replay_until(f->queue, clearing, twq_part(grid.buffer, 0, 4), TWQ_STOP_IF_ZERO, 3));
    gate_words[0] = 1;
    expect_census(f->queue, counts, expected, "behind the gate");
    cr_expect_eq(gate_words[1], 1, "a call waited for the device");
    twq_graph_destroy(graph);
    twq_graph_destroy(clearing);
    twq_kernel_destroy(gate);
    check_many_graphs(f, kernel, grid);
}
#else
typedef int nothing_to_test; /* C forbids an empty file */
#endif
