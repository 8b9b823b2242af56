/* Tests twinq beside a program's own CUDA code, and work that passes between the two APIs of one GPU. */
#if TWINQ_WITH_CUDA
#include <cuda_runtime_api.h>
#include <twinq_cuda.h>

#include "support/kernels.h"
#include "support/waits.h"

#define RUNTIME(call) cr_assert_eq(call, cudaSuccess)

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_interop, pointers_and_streams_pass_both_ways) {
    int ordinal = -1;
    void *own = NULL;
    void *from_twinq = NULL;
    cudaStream_t stream = NULL;
    twq_device *device = NULL;
    OK(twq_cuda_get_ordinal(f->device, &ordinal));
    FAILS(twq_cuda_wrap_device(f->context, 999, NULL, &device), TWQ_ERROR_NO_DEVICE, "ordinal 999");
    OK(twq_cuda_wrap_device(f->context, ordinal, NULL, &device));
    twq_device_destroy(device);
    RUNTIME(cudaSetDevice(ordinal));
    RUNTIME(cudaMalloc(&own, 64));
    RUNTIME(cudaStreamCreate(&stream));

    twq_queue *queue = NULL;
    twq_buffer *wrapped = NULL;
    twq_buffer *odd = NULL;
    uint32_t words[2] = {0};
    FAILS(twq_cuda_wrap_pointer(f->device, words, 4, &wrapped), TWQ_ERROR_INVALID, "not device memory");
    OK(twq_cuda_wrap_stream(f->device, stream, &queue));
    OK(twq_cuda_wrap_pointer(f->device, own, 4, &wrapped));
    OK(twq_cuda_wrap_pointer(f->device, (char *)own + 5, 3, &odd));
    twq_kernel *mix = make_mix(f);
    RUNTIME(cudaMemsetAsync(own, 1, 8, stream));
    OK(launch_mix(queue, mix, twq_whole(wrapped), twq_whole(wrapped), (mix_params){1, 1}));
    OK(twq_fill(queue, twq_whole(odd), "\x0a\x0b\x0c\x0d", 4));
    FAILS(launch_mix(queue, mix, twq_whole(odd), twq_whole(odd), (mix_params){0}), TWQ_ERROR_INVALID,
          "wrapped pointer");
    RUNTIME(cudaMemcpyAsync(words, own, 8, cudaMemcpyDeviceToHost, stream));
    RUNTIME(cudaStreamSynchronize(stream));
    cr_assert(words[0] == 0x02020203 && words[1] == 0x0c0b0a01, "%x %x", words[0], words[1]);
    twq_buffer_destroy(wrapped);
    twq_buffer_destroy(odd);
    twq_queue_destroy(queue);
    RUNTIME(cudaStreamDestroy(stream));
    RUNTIME(cudaFree(own));

    twq_buffer *word = make_buffer(f, NULL, 4);
    launch_slow_store(f, f->queue, word, 0x11111111);
    OK(twq_cuda_get_pointer(word, &from_twinq));
    OK(twq_cuda_get_stream(f->queue, &stream));
    RUNTIME(cudaMemsetAsync(from_twinq, 2, 1, stream));
    cr_assert_eq(read_word(f->queue, word, 0), 0x11111102);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_interop, both_apis_work_on_one_buffer) {
    NEED(f, TWQ_FEATURE_SHARING);
    char selector[64];
    snprintf(selector, sizeof selector, "vulkan:%s", f->info.uuid);
    twq_device *vulkan = NULL;
    twq_queue *vulkan_queue = NULL;
    twq_kernel *vulkan_mix = NULL;
    twq_buffer *original = NULL;
    twq_buffer *shared = NULL;
    OK(twq_device_create(f->context, TWQ_DESC(twq_device_desc, .selector = selector), &vulkan));
    OK(twq_queue_create(vulkan, NULL, &vulkan_queue));
    OK(twq_kernel_create(vulkan, TWQ_DESC(twq_kernel_desc, .glsl = mix_source), &vulkan_mix));
    const twq_buffer_desc *desc = TWQ_DESC(twq_buffer_desc, .size = 4, .flags = TWQ_BUFFER_SHAREABLE);
    FAILS(twq_buffer_create(f->device, desc, &original), TWQ_ERROR_UNSUPPORTED, "Vulkan device");
    OK(twq_buffer_create(vulkan, desc, &original));
    OK(twq_buffer_share(original, f->device, &shared));

    twq_kernel *cuda_mix = make_mix(f);
    uint32_t expected = 5;
    launch_slow_store(f, f->queue, shared, expected);
    for (int round = 0; round < 5; round++) {
        follow_queue(vulkan_queue, f->queue);
        OK(launch_mix(vulkan_queue, vulkan_mix, twq_whole(original), twq_whole(original),
                      (mix_params){1, 1}));
        follow_queue(f->queue, vulkan_queue);
        OK(launch_mix(f->queue, cuda_mix, twq_whole(shared), twq_whole(shared), (mix_params){2, 0}));
        expected = (2 * expected + 1) * 3;
    }
    /* The Vulkan launch is a replay from here on, and the host does the waiting. */
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(vulkan, NULL, &graph, &recorder));
    OK(launch_mix(recorder, vulkan_mix, twq_whole(original), twq_whole(original), (mix_params){1, 1}));
    OK(twq_graph_seal(graph));
    for (int round = 0; round < 2; round++) {
        OK(twq_queue_finish(f->queue));
        OK(twq_replay(vulkan_queue, graph));
        OK(twq_queue_finish(vulkan_queue));
        OK(launch_mix(f->queue, cuda_mix, twq_whole(shared), twq_whole(shared), (mix_params){2, 0}));
        expected = (2 * expected + 1) * 3;
    }
    twq_graph_destroy(graph);
    twq_buffer_destroy(original);
    twq_kernel_destroy(vulkan_mix);
    twq_queue_destroy(vulkan_queue);
    twq_device_destroy(vulkan);
    cr_assert_eq(read_word(f->queue, shared, 0), expected);
    twq_buffer_destroy(shared);
}
#else
typedef int nothing_to_test; /* C forbids an empty file */
#endif
