/* Tests buffers over the program's own mappings: read-only ones, files, and addresses that are used again. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/kernels.h"
#include "support/overlays.h"

#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#include <twinq_cuda.h>
#endif

enum { PART_BYTES = 1 << 16, PART_WORDS = PART_BYTES / 4, READ_WRITE = PROT_READ | PROT_WRITE };

/* Maps a file, or fresh pages if `file` is -1. Unless `old` is NULL, the mapping replaces the one at that
 * address. */
static uint32_t *map_parts(void *old, size_t parts, int protection, int file) {
    int flags = (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (old ? MAP_FIXED : 0);
    void *mapped = mmap(old, parts * PART_BYTES, protection, flags, file, 0);
    cr_assert_neq(mapped, MAP_FAILED);
    return mapped;
}

/* A file of one part, which begins with this word. */
static int make_file(uint32_t word) {
    int file = memfd_create("twinq test", 0);
    cr_assert(file >= 0 && write(file, &word, sizeof word) == sizeof word &&
              ftruncate(file, PART_BYTES) == 0);
    return file;
}

static void check_writes_are_refused(fixture *f, twq_queue *queue, twq_buffer *constant, twq_buffer *other) {
    twq_range to = twq_part(constant, 0, 4);
    twq_range from = twq_part(other, 0, 4);
    twq_matrix input = {from, .type = TWQ_TYPE_F32};
    twq_gemm_problem product = {
        {1, 1, 1}, 1, 0, TWQ_DESC(twq_gemm_desc, .a = input, .b = input, .out = {to, .type = TWQ_TYPE_F32})};
    twq_kernel *mix = make_mix(f);
    const twq_range bindings[] = {from, from};
    const twq_launch_desc *reaching =
        TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = 2, .params = &(mix_params){0},
                 .params_size = sizeof(mix_params), .reaches = &(twq_reach){.range = to}, .reach_count = 1);
    FAILS(twq_fill(queue, to, "", 1), TWQ_ERROR_INVALID, "read-only");
    FAILS(twq_copy(queue, to, from), TWQ_ERROR_INVALID, "read-only");
    FAILS(launch_mix(queue, mix, to, from, (mix_params){0}), TWQ_ERROR_INVALID, "read-only");
    FAILS(twq_launch(queue, mix, twq_groups(1, 1, 1), reaching), TWQ_ERROR_INVALID, "read-only");
    FAILS(twq_gemm(queue, product.shape, 1, 0, product.desc), TWQ_ERROR_INVALID, "read-only");
    FAILS(twq_gemm_grouped(queue, &product, 1), TWQ_ERROR_INVALID, "read-only");
}

DEVICE_TEST(host_memory, a_read_only_file_is_read_and_never_written) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    int file = make_file(40);
    uint32_t *mapped = map_parts(NULL, 1, PROT_READ, file);
    close(file);
    overlay twice[2] = {0};
    twq_status status = twq_buffer_create(
        f->device, TWQ_DESC(twq_buffer_desc, .size = PART_BYTES, .host_memory = mapped), &twice[0].buffer);
    if (status != TWQ_OK && f->info.backend == TWQ_BACKEND_VULKAN && f->info.type != TWQ_DEVICE_CPU) {
        FAILS(status, TWQ_ERROR_UNSUPPORTED, "read-only");
        munmap(mapped, PART_BYTES);
        SKIP_UNLESS(f, false, "the driver takes no read-only memory");
    }
    OK(status);
    twice[1].buffer = wrap_host_memory(f, mapped, PART_BYTES);
    twq_buffer *constant = twice[1].buffer;
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    check_writes_are_refused(f, f->queue, constant, word);
    check_writes_are_refused(f, recorder, constant, word);
    FAILS(twq_write(f->queue, constant, 0, "x", 1), TWQ_ERROR_INVALID, "read-only");
    FAILS(twq_copy_between(f->queue, twq_part(constant, 0, 4), f->queue, twq_whole(word)), TWQ_ERROR_INVALID,
          "read-only");

    OK(twq_copy(recorder, twq_whole(word), twq_part(twice[0].buffer, 0, 4)));
    OK(launch_mix(recorder, make_mix(f), twq_whole(word), twq_whole(constant), (mix_params){1, 2}));
    OK(twq_graph_seal(graph));
    OK(twq_replay(f->queue, graph));
    cr_assert_eq(read_word(f->queue, word, 0), 82);
    cr_assert_eq(read_word(f->queue, constant, 0), 40);
    twq_graph_destroy(graph);
    close_overlays(f, twice, COUNT(twice));
    munmap(mapped, PART_BYTES);
}

DEVICE_TEST(host_memory, memory_that_cannot_be_read_is_refused) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    uint32_t *mapped = map_parts(NULL, 3, READ_WRITE, -1);
    const twq_buffer_desc *desc = TWQ_DESC(twq_buffer_desc, .size = 3 * PART_BYTES, .host_memory = mapped);
    twq_buffer *buffer = NULL;
    map_parts(mapped + PART_WORDS, 1, PROT_NONE, -1);
    FAILS(twq_buffer_create(f->device, desc, &buffer), TWQ_ERROR_INVALID, "not all of that is readable");
    munmap(mapped + PART_WORDS, PART_BYTES);
    FAILS(twq_buffer_create(f->device, desc, &buffer), TWQ_ERROR_INVALID, "not all of that is readable");
    munmap(mapped, 3 * PART_BYTES);
}

DEVICE_TEST(host_memory, a_file_that_is_mapped_twice_is_ordered) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    int file = make_file(0);
    uint32_t *mappings[] = {map_parts(NULL, 1, READ_WRITE, file), map_parts(NULL, 1, READ_WRITE, file)};
    close(file);
    const overlay twice[] = {{wrap_host_memory(f, mappings[0], PART_BYTES), 0},
                             {wrap_host_memory(f, mappings[1], PART_BYTES), 0}};
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_fill(recorder, twq_part(twice[0].buffer, 0, 4), &(uint32_t){9}, 4));
    OK(twq_fill(recorder, twq_part(twice[0].buffer, 4, 4), &(uint32_t){8}, 4));
    OK(twq_copy(recorder, twq_whole(word), twq_part(twice[1].buffer, 0, 4)));
    cr_assert_eq(seal_graph(graph).depth, 2);
    OK(twq_replay(f->queue, graph));
    cr_assert_eq(read_word(f->queue, word, 0), 9);
    twq_graph_destroy(graph);
    close_overlays(f, twice, COUNT(twice));
    munmap(mappings[0], PART_BYTES);
    munmap(mappings[1], PART_BYTES);
}

/* The first part's old pages stay pinned, because a neighbouring buffer that a graph uses shares their
 * registration. A new buffer at that address must still see the new pages. */
BACKEND_TEST(TWQ_BACKEND_CUDA, host_memory, new_pages_at_a_pinned_address_are_the_ones_read_cuda) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    uint32_t *mapped = map_parts(NULL, 2, READ_WRITE, -1);
    twq_buffer *whole = wrap_host_memory(f, mapped, 2 * PART_BYTES);
    twq_buffer *neighbour = wrap_host_memory(f, mapped + PART_WORDS, PART_BYTES);
    twq_buffer *word = make_buffer(f, NULL, 4);
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_copy(recorder, twq_whole(word), twq_part(neighbour, 0, 4)));
    OK(twq_graph_seal(graph));
    twq_buffer_destroy(whole);
    for (uint32_t frame = 1; frame <= 3; frame++) {
        map_parts(mapped, 1, READ_WRITE, -1)[0] = frame;
        mapped[PART_WORDS] = 10 * frame;
        OK(twq_replay(f->queue, graph));
        if (frame == 1) {
            OK(twq_queue_finish(f->queue)); /* the later replays stay in flight */
        }
        twq_buffer *fresh = wrap_host_memory(f, mapped, PART_BYTES);
        cr_assert_eq(read_word(f->queue, fresh, 0), frame);
        cr_assert_eq(read_word(f->queue, word, 0), 10 * frame);
        twq_buffer_destroy(fresh);
    }
    twq_buffer *refused = NULL;
    map_parts(mapped, 1, PROT_NONE, -1);
    FAILS(twq_buffer_create(f->device,
                            TWQ_DESC(twq_buffer_desc, .size = PART_BYTES, .host_memory = mapped + PART_WORDS),
                            &refused),
          TWQ_ERROR_INVALID, "pinned as one piece");
    twq_graph_destroy(graph);
    twq_buffer_destroy(neighbour);
    munmap(mapped, 2 * PART_BYTES);
}

#if TWINQ_WITH_CUDA
BACKEND_TEST(TWQ_BACKEND_CUDA, host_memory, memory_that_the_program_pinned_stays_pinned_cuda) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    int ordinal = 0;
    uint32_t *mapped = map_parts(NULL, 2, READ_WRITE, -1);
    OK(twq_cuda_get_ordinal(f->device, &ordinal));
    cr_assert_eq(cudaSetDevice(ordinal), cudaSuccess);
    cr_assert_eq(cudaHostRegister(mapped, PART_BYTES, cudaHostRegisterMapped), cudaSuccess);
    const overlay overlays[] = {{wrap_host_memory(f, mapped, PART_BYTES), 0},
                                {wrap_host_memory(f, mapped, 2 * PART_BYTES), 0}};
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, COUNT(overlays));
    cr_assert_eq(cudaHostUnregister(mapped), cudaSuccess);
    /* This fails if twinq has left its own part pinned. */
    cr_assert_eq(cudaHostRegister(mapped, 2 * PART_BYTES, cudaHostRegisterDefault), cudaSuccess);
    cr_assert_eq(cudaHostUnregister(mapped), cudaSuccess);
    munmap(mapped, 2 * PART_BYTES);
}
#endif
