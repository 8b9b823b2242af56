/* Tests buffers that share memory. Hazards, overlap checks and lifetimes must follow the memory, through
 * whichever buffer it is reached. */
#include <stdlib.h>
#include <twinq_cuda.h>

#include "support/kernels.h"
#include "support/overlays.h"

#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

enum { PART_BYTES = 4096, WHOLE_BYTES = 4 * PART_BYTES };

static twq_buffer *create_labelled(const fixture *f, const char *label, uint64_t size, uint32_t flags) {
    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = size, .flags = flags, .label = label),
                         &buffer));
    return buffer;
}

static overlay wrap_at(const fixture *f, char *handle, uint64_t start, uint64_t size) {
    overlay made = {.start = start};
    OK(wrap_handle(f, handle + start, size, &made.buffer));
    return made;
}

DEVICE_TEST(aliases, host_memory_wrapped_several_times) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    char *memory = aligned_alloc(page, 6 * page);
    /* Each buffer's first page and number of pages. */
    const size_t pages[][2] = {{1, 2}, {1, 2}, {2, 2}, {5, 1}, {0, 6}, {3, 1}};
    overlay overlays[COUNT(pages)];
    for (size_t i = 0; i < COUNT(pages); i++) {
        uint64_t start = pages[i][0] * page;
        overlays[i] = (overlay){wrap_host_memory(f, memory + start, pages[i][1] * page), start};
    }
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, 3);
    check_overlays(f, overlays + 3, 3); /* the remaining three must still be pinned */
    close_overlays(f, overlays + 3, 3);
    free(memory);
}

DEVICE_TEST(aliases, transfers_through_two_buffers_keep_their_order) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    uint32_t *memory = aligned_alloc(page, page);
    const overlay twice[] = {{wrap_host_memory(f, memory, page), 0}, {wrap_host_memory(f, memory, page), 0}};
    for (int recorded = 0; recorded < 2; recorded++) {
        twq_graph *graph = NULL;
        twq_queue *queue = f->queue;
        if (recorded) {
            OK(twq_graph_create(f->device, NULL, &graph, &queue));
        }
        memory[0] = 0;
        for (uint32_t value = 1; value <= 2; value++) {
            OK(twq_fill(queue, twq_part(twice[value - 1].buffer, 0, 1024), &value, sizeof value));
        }
        if (recorded) {
            OK(twq_graph_seal(graph));
            OK(twq_replay(f->queue, graph));
        }
        OK(twq_queue_finish(f->queue));
        cr_assert_eq(memory[0], 2, "%s", recorded ? "in a graph" : "on a queue");
        twq_graph_destroy(graph);
    }
    close_overlays(f, twice, COUNT(twice));
    free(memory);
}

DEVICE_TEST(aliases, a_mapped_pointer_as_host_memory) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    char *pointer = NULL;
    twq_buffer *mapped = NULL;
    OK(twq_buffer_create(
        f->device, TWQ_DESC(twq_buffer_desc, .size = 4 * page + 1, .memory = TWQ_MEMORY_READBACK), &mapped));
    OK(twq_buffer_get_pointer(mapped, (void **)&pointer));
    uint64_t start = page - (uintptr_t)pointer % page;
    twq_buffer *view = wrap_host_memory(f, pointer + start, 2 * page);
    twq_buffer *refused = NULL;
    FAILS(twq_buffer_create(f->device,
                            TWQ_DESC(twq_buffer_desc, .size = 4 * page, .host_memory = pointer + start),
                            &refused),
          TWQ_ERROR_INVALID, "do not lie within");
    OK(twq_fill(f->queue, twq_part(view, 1, 4), "abcd", 4));
    OK(twq_queue_finish(f->queue));
    cr_assert_eq(memcmp(pointer + start + 1, "abcd", 4), 0);
    FAILS(twq_copy(f->queue, twq_part(view, 0, 8), twq_part(mapped, start + 7, 8)), TWQ_ERROR_INVALID,
          "one memory");
    OK(twq_copy(f->queue, twq_part(view, 0, 8), twq_part(mapped, start + 8, 8)));

    twq_buffer_destroy(mapped);
    const overlay overlays[] = {{view, 0}, {wrap_host_memory(f, pointer + start + page, page), page}};
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, COUNT(overlays));
}

DEVICE_TEST(aliases, reading_and_writing_a_buffer_through_its_own_pointer) {
    enum { MOVED_BYTES = 5 << 20, SHIFT = 8 };
    char *mapped = NULL;
    char *expected = malloc(MOVED_BYTES + SHIFT);
    twq_buffer *buffer = make_mapped_buffer(f, TWQ_MEMORY_READBACK, MOVED_BYTES + SHIFT, (void **)&mapped);
    random_bytes(&(uint64_t){1}, expected, MOVED_BYTES + SHIFT);
    memcpy(mapped, expected, MOVED_BYTES + SHIFT);
    FAILS(twq_write(f->queue, buffer, SHIFT, mapped, MOVED_BYTES), TWQ_ERROR_INVALID, "overlap");
    FAILS(twq_read(f->queue, mapped + SHIFT, buffer, 0, MOVED_BYTES), TWQ_ERROR_INVALID, "overlap");
    OK(twq_write(f->queue, buffer, 0, mapped + SHIFT, MOVED_BYTES));
    OK(twq_read(f->queue, mapped, buffer, SHIFT, MOVED_BYTES - SHIFT));
    cr_assert_eq(memcmp(mapped, expected + 2 * SHIFT, MOVED_BYTES - SHIFT), 0);
    free(expected);
}

DEVICE_TEST(aliases, a_view_of_a_buffer_is_ordered_with_it_and_keeps_it) {
    twq_buffer *owner = create_labelled(f, "viewed", WHOLE_BYTES, 0);
    char *handle = vendor_handle(f, owner);
    /* A CUDA pointer can be wrapped at an offset, but a VkBuffer only from its start. */
    uint64_t middle = f->info.backend == TWQ_BACKEND_CUDA ? PART_BYTES + 256 : 0;
    const overlay overlays[] = {
        {owner, 0}, wrap_at(f, handle, 0, WHOLE_BYTES), wrap_at(f, handle, middle, PART_BYTES)};
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, 2);
    cr_assert(is_allocated(f, handle, "viewed", WHOLE_BYTES));
    check_overlays(f, &overlays[2], 1);
    close_overlays(f, &overlays[2], 1);
    cr_assert_not(is_allocated(f, handle, "viewed", WHOLE_BYTES));
}

BACKEND_TEST(TWQ_BACKEND_CUDA, aliases, a_fill_of_a_view_at_an_odd_pointer_cuda) {
    char got[9] = "";
    twq_buffer *owner = make_buffer(f, "--------", 8);
    overlay view = wrap_at(f, vendor_handle(f, owner), 1, 6);
    OK(twq_fill(f->queue, twq_part(view.buffer, 1, 5), "abcd", 4));
    OK(twq_read(f->queue, got, owner, 0, 8));
    cr_assert_str_eq(got, "--abcda-");
    close_overlays(f, &view, 1);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, aliases, an_eight_byte_fill_of_a_view_at_an_odd_pointer_cuda) {
    char got[17] = "";
    twq_buffer *owner = make_buffer(f, "----------------", 16);
    overlay view = wrap_at(f, vendor_handle(f, owner), 5, 11);
    OK(twq_fill(f->queue, twq_part(view.buffer, 1, 9), "abcdefgh", 8));
    OK(twq_read(f->queue, got, owner, 0, 16));
    cr_assert_str_eq(got, "------abcdefgha-");
    close_overlays(f, &view, 1);
}

#if TWINQ_WITH_CUDA
BACKEND_TEST(TWQ_BACKEND_CUDA, aliases, views_of_a_tensor_cuda) {
    int ordinal = 0;
    void *tensor = NULL;
    OK(twq_cuda_get_ordinal(f->device, &ordinal));
    cr_assert(cudaSetDevice(ordinal) == cudaSuccess && cudaMalloc(&tensor, WHOLE_BYTES) == cudaSuccess);
    const overlay overlays[] = {wrap_at(f, tensor, 0, WHOLE_BYTES), wrap_at(f, tensor, 0, WHOLE_BYTES),
                                wrap_at(f, tensor, 512, PART_BYTES),
                                wrap_at(f, tensor, PART_BYTES, PART_BYTES)};
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, COUNT(overlays));
    cr_assert_eq(cudaFree(tensor), cudaSuccess);
}
#endif

BACKEND_TEST(TWQ_BACKEND_CUDA, aliases, a_buffer_shared_twice_cuda) {
    NEED(f, TWQ_FEATURE_SHARING);
    char selector[64];
    snprintf(selector, sizeof selector, "vulkan:%s", f->info.uuid);
    fixture vulkan = fixture_open(f->context, selector);
    twq_buffer *original = create_labelled(&vulkan, "original", WHOLE_BYTES, TWQ_BUFFER_SHAREABLE);
    overlay overlays[3] = {0};
    OK(twq_buffer_share(original, f->device, &overlays[0].buffer));
    OK(twq_buffer_share(original, f->device, &overlays[1].buffer));
    overlays[2] = wrap_at(f, vendor_handle(f, overlays[1].buffer), PART_BYTES, PART_BYTES);
    FAILS(twq_copy_between(f->queue, twq_whole(overlays[2].buffer), vulkan.queue,
                           twq_part(original, PART_BYTES + 4, PART_BYTES)),
          TWQ_ERROR_INVALID, "one memory");
    twq_buffer_destroy(original);
    fixture_close(&vulkan);
    check_overlays(f, overlays, COUNT(overlays));
    close_overlays(f, overlays, COUNT(overlays));
}

DEVICE_TEST(aliases, host_memory_on_two_devices) {
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    uint32_t *memory = aligned_alloc(page, page);
    fixture other = fixture_open(f->context, f->info.id);
    twq_buffer *theirs = wrap_host_memory(&other, memory, page);
    overlay ours = {wrap_host_memory(f, memory, page), 0};
    FAILS(twq_copy_between(f->queue, twq_part(ours.buffer, 4, 8), other.queue, twq_part(theirs, 0, 8)),
          TWQ_ERROR_INVALID, "one memory");
    memory[0] = 5;
    OK(twq_copy_between(f->queue, twq_part(ours.buffer, 4, 4), other.queue, twq_part(theirs, 0, 4)));
    twq_buffer_destroy(theirs);
    fixture_close(&other);
    cr_assert_eq(read_word(f->queue, ours.buffer, 4), 5);
    close_overlays(f, &ours, 1);
    free(memory);
}

static twq_matrix floats_at(twq_buffer *buffer, uint64_t offset, uint64_t leading) {
    return (twq_matrix){twq_part(buffer, offset, twq_whole(buffer).size - offset), TWQ_TYPE_F32, 0, leading};
}

DEVICE_TEST(aliases, gemm_sees_overlap_through_another_buffer) {
    float cells[2][4] = {{1, 2, 10, 10}, {3, 4, 10, 10}};
    twq_buffer *owner = make_buffer(f, cells, sizeof cells);
    overlay view = wrap_at(f, vendor_handle(f, owner), 0, sizeof cells);
    const twq_shape shape = {2, 2, 2};
    twq_matrix a = floats_at(owner, 0, 4);
    twq_matrix b = floats_at(make_buffer(f, (float[6]){1, 2, 3, 4}, 6 * sizeof(float)), 0, 2);
    twq_gemm_desc desc = *TWQ_DESC(twq_gemm_desc, .a = a, .b = b, .out = floats_at(view.buffer, 4, 4));
    FAILS(twq_gemm(f->queue, shape, 1, 0, &desc), TWQ_ERROR_INVALID, "the output overlaps A");

    desc.out = floats_at(view.buffer, 8, 4);
    twq_gemm_desc same_output = desc;
    same_output.out = floats_at(owner, 8, 4);
    const twq_gemm_problem group[] = {{shape, 1, 0, &desc}, {shape, 1, 0, &same_output}};
    FAILS(twq_gemm_grouped(f->queue, group, COUNT(group)), TWQ_ERROR_INVALID,
          "the output of product 1 overlaps the output of product 0");

    /* The output lies beside A, and C is the output, seen through the other buffer. */
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    desc.c = same_output.out;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_gemm(recorder, twq_mnk(2, 2, 1), 1, 1, &desc));
    OK(twq_graph_seal(graph));
    FAILS(twq_graph_update_gemm(graph, 0, twq_mnk(2, 2, 3), 1, 1), TWQ_ERROR_INVALID,
          "the output overlaps A");
    OK(twq_graph_update_gemm(graph, 0, shape, 1, 1));
    OK(twq_replay(f->queue, graph));
    OK(twq_read(f->queue, cells, owner, 0, sizeof cells));
    cr_assert(cells[0][2] == 17 && cells[0][3] == 20 && cells[1][2] == 25 && cells[1][3] == 32);
    twq_graph_destroy(graph);
    close_overlays(f, &view, 1);
}

/* A launch with no reaches stores through the address of `addressed`, and a copy reads `alias` after it. */
static void check_store_reaches_alias(fixture *f, twq_buffer *addressed, twq_buffer *alias) {
    twq_buffer *table = make_buffer(f, NULL, sizeof(uint64_t));
    twq_buffer *copied = make_buffer(f, NULL, sizeof(uint32_t));
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    launch_indirect_store(recorder, make_indirect_store(f), table, 0);
    OK(twq_copy(recorder, twq_whole(copied), twq_part(alias, 0, sizeof(uint32_t))));
    /* This buffer has no address, so its fill does not depend on the launch. */
    OK(twq_fill(recorder, twq_whole(make_buffer(f, NULL, 4)), "", 1));
    twq_graph_info info = seal_graph(graph);

    uint64_t address = 0;
    OK(twq_buffer_get_address(addressed, &address));
    OK(twq_write(f->queue, table, 0, &address, sizeof address));
    OK(twq_fill(f->queue, twq_whole(alias), "", 1));
    OK(twq_replay(f->queue, graph));
    cr_assert_eq(read_word(f->queue, copied, 0), 7);
    OK(twq_graph_get_info(graph, &info));
    cr_assert_eq(info.dependency_count, 1);
    twq_graph_destroy(graph);
}

DEVICE_TEST(aliases, a_launch_by_address_is_ordered_with_every_alias) {
    NEED(f, TWQ_FEATURE_ADDRESSES);
    for (int through_view = 0; through_view < 2; through_view++) {
        twq_buffer *owner = make_buffer(f, NULL, PART_BYTES);
        overlay view = wrap_at(f, vendor_handle(f, owner), 0, PART_BYTES);
        check_store_reaches_alias(f, through_view ? view.buffer : owner, through_view ? owner : view.buffer);
        close_overlays(f, &view, 1);
    }
    NEED(f, TWQ_FEATURE_HOST_MEMORY);
    size_t page = f->info.host_memory_alignment;
    void *memory = aligned_alloc(page, page);
    const overlay twice[] = {{wrap_host_memory(f, memory, page), 0}, {wrap_host_memory(f, memory, page), 0}};
    check_store_reaches_alias(f, twice[0].buffer, twice[1].buffer);
    close_overlays(f, twice, COUNT(twice));
    free(memory);
}
