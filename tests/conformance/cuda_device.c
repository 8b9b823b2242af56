/* Tests what only a CUDA device shows: faults, partitions and the driver's occupancy. */
#include <stdlib.h>

#include "support/kernels.h"

static twq_kernel *make_native(fixture *f, const char *source, const char *entry, uint32_t threads,
                               uint32_t shared_bytes) {
    const twq_cuda_desc *cuda = TWQ_DESC(twq_cuda_desc, .source = source, .entry = entry,
                                         .workgroup_size = {threads, 1, 1}, .shared_bytes = shared_bytes);
    return make_kernel(f, TWQ_DESC(twq_kernel_desc, .cuda = cuda));
}

static twq_status launch_at(twq_queue *queue, twq_kernel *kernel, uint32_t groups, uint64_t address) {
    return twq_launch(queue, kernel, twq_groups(groups, 1, 1),
                      TWQ_DESC(twq_launch_desc, .params = &address, .params_size = sizeof address));
}

/* Marks the SM that it runs on. */
static const char mark_source[] = "__global__ void mark(unsigned *used) {\n"
                                  "    unsigned sm;\n"
                                  "    asm(\"mov.u32 %0, %%smid;\" : \"=r\"(sm));\n"
                                  "    used[sm] = 1;\n"
                                  "}\n";

/* The fault breaks the process's CUDA context for good, so fixture_close, which waits for the queue, would
 * fail. */
Test(cuda_device, a_fault_loses_the_device_and_names_the_kernel) {
    skip_without_device(TWQ_BACKEND_CUDA);
    fixture f = {.context = test_context_open()};
    OK(twq_device_create(f.context, TWQ_DESC(twq_device_desc, .selector = "cuda"), &f.device));
    OK(twq_queue_create(f.device, NULL, &f.queue));
    twq_kernel *mark = make_native(&f, mark_source, "mark", 32, 0);
    OK(launch_at(f.queue, mark, 1, 16));
    FAILS(twq_queue_finish(f.queue), TWQ_ERROR_DEVICE_LOST, "\"mark\"");
    twq_buffer *buffer = NULL;
    FAILS(twq_buffer_create(f.device, NULL, &buffer), TWQ_ERROR_DEVICE_LOST, "illegal memory access");
    FAILS(launch_at(f.queue, mark, 1, 16), TWQ_ERROR_DEVICE_LOST, "is lost");
    twq_kernel_destroy(mark);
    free(f.kernels);
    twq_queue_destroy(f.queue);
    twq_device_destroy(f.device);
    test_context_close(f.context);
}

BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_device, partitions_keep_to_their_sms) {
    NEED(f, TWQ_FEATURE_PARTITIONS);
    enum { MAX_SMS = 1024 };
    twq_kernel *mark = make_native(f, mark_source, "mark", 1024, 0);
    twq_queue *queues[2];
    uint32_t used[2][MAX_SMS] = {0};
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &queues[0]));
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .flags = TWQ_QUEUE_REMAINING_SMS), &queues[1]));
    for (size_t i = 0; i < 2; i++) {
        twq_buffer *marks = make_buffer(f, NULL, sizeof used[i]);
        uint64_t address = 0;
        twq_graph *graph = NULL;
        twq_queue *recorder = NULL;
        OK(twq_buffer_get_address(marks, &address));
        OK(twq_graph_create(f->device, NULL, &graph, &recorder));
        OK(launch_at(recorder, mark, 4096, address));
        OK(twq_graph_seal(graph));
        OK(twq_fill(queues[i], twq_whole(marks), "", 1));
        OK(launch_at(queues[i], mark, 4096, address));
        OK(twq_replay(queues[i], graph));
        OK(twq_read(queues[i], used[i], marks, 0, sizeof used[i]));
        twq_graph_destroy(graph);
    }
    twq_queue_info info = {.struct_size = sizeof info};
    OK(twq_queue_get_info(queues[0], &info));
    uint64_t counts[2] = {0};
    for (size_t sm = 0; sm < MAX_SMS; sm++) {
        counts[0] += used[0][sm];
        counts[1] += used[1][sm];
        cr_assert_not(used[0][sm] && used[1][sm], "both partitions ran on SM %zu", sm);
    }
    cr_assert_eq(counts[0], info.sm_count.value);
    cr_assert_gt(counts[1], 0, "nothing ran on the remaining SMs");
    twq_queue_destroy(queues[0]);
    twq_queue_destroy(queues[1]);
}

/* Each thread reads what another has written at the end of the shared memory. */
static const char last_words_source[] = "__global__ void last_words(unsigned *out) {\n"
                                        "    extern __shared__ unsigned words[];\n"
                                        "    unsigned size;\n"
                                        "    asm(\"mov.u32 %0, %%dynamic_smem_size;\" : \"=r\"(size));\n"
                                        "    words[size / 4 - 1 - threadIdx.x] = size + threadIdx.x;\n"
                                        "    __syncthreads();\n"
                                        "    out[threadIdx.x] = words[size / 4 - 2 + threadIdx.x];\n"
                                        "}\n";

/* Launches the kernel, or replays a graph of it. */
static void check_last_words(fixture *f, twq_queue *queue, twq_kernel *kernel, uint32_t size,
                             bool is_recorded) {
    uint32_t got[2] = {0};
    twq_buffer *out = make_buffer(f, got, sizeof got);
    OK(twq_queue_finish(f->queue));
    uint64_t address = 0;
    OK(twq_buffer_get_address(out, &address));
    twq_graph *graph = NULL;
    twq_queue *target = queue;
    if (is_recorded) {
        OK(twq_graph_create(f->device, NULL, &graph, &target));
    }
    OK(launch_at(target, kernel, 1, address));
    if (is_recorded) {
        OK(twq_graph_seal(graph));
        OK(twq_replay(queue, graph));
    }
    OK(twq_read(queue, got, out, 0, sizeof got));
    twq_graph_destroy(graph);
    cr_expect(got[0] == size + 1 && got[1] == size, "%u bytes gave %u and %u", size, got[0], got[1]);
}

/* An open Vulkan device lowers one of the driver's limits. */
BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_device, all_shared_memory_can_be_used_beside_vulkan) {
    skip_without_device(TWQ_BACKEND_VULKAN);
    NEED(f, TWQ_FEATURE_PARTITIONS);
    fixture beside = fixture_open(f->context, "vulkan");
    twq_queue *partition = NULL;
    OK(twq_queue_create(f->device, TWQ_DESC(twq_queue_desc, .sm_count = 8), &partition));
    static const uint32_t unused_bytes[] = {0, 1020, 1024};
    for (size_t i = 0; i < COUNT(unused_bytes); i++) {
        uint32_t size = f->info.max_shared_bytes - unused_bytes[i];
        twq_kernel *kernel = make_native(f, last_words_source, "last_words", 2, size);
        check_last_words(f, f->queue, kernel, size, false);
        check_last_words(f, f->queue, kernel, size, true);
        check_last_words(f, partition, kernel, size, false);
        check_last_words(f, partition, kernel, size, true);
    }
    twq_queue_destroy(partition);
    fixture_close(&beside);
}

/* A kernel that needs at least N registers. */
static const char hungry_source[] =
    "template <int N> __global__ void hungry(float *x) {\n"
    "    float held[N];\n"
    "#pragma unroll\n"
    "    for (int i = 0; i < N; i++) held[i] = x[i * 32 + threadIdx.x];\n"
    "    __syncthreads();\n"
    "#pragma unroll\n"
    "    for (int i = 0; i < N; i++) x[i * 33 + threadIdx.x] = held[N - 1 - i];\n"
    "}\n";

/* The number of resident workgroups comes from the driver. The limiter that twinq computes must explain
 * exactly that number. */
BACKEND_TEST(TWQ_BACKEND_CUDA, cuda_device, occupancy_agrees_with_the_driver) {
    const struct {
        const char *entry;
        uint32_t threads, shared_bytes;
        twq_limiter limiter;
    } cases[] = {
        {"hungry<1>", 1000, 0, TWQ_LIMITER_THREADS},
        {"hungry<1>", 32, 0, TWQ_LIMITER_GROUP_SLOTS},
        {"hungry<1>", 64, 32768, TWQ_LIMITER_SHARED_MEMORY},
        {"hungry<1>", 64, f->info.max_shared_bytes, TWQ_LIMITER_SHARED_MEMORY},
        {"hungry<100>", 256, 0, TWQ_LIMITER_REGISTERS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        twq_kernel *kernel =
            make_native(f, hungry_source, cases[i].entry, cases[i].threads, cases[i].shared_bytes);
        twq_occupancy got = {.struct_size = sizeof got};
        OK(twq_kernel_get_occupancy(kernel, twq_groups(3, (uint32_t)f->info.sm_count.value, 1), &got));
        const uint64_t bounds[] = {
            [TWQ_LIMITER_THREADS] = f->info.sm_threads.value / got.group_threads,
            [TWQ_LIMITER_REGISTERS] = f->info.sm_registers.value / got.group_registers,
            [TWQ_LIMITER_SHARED_MEMORY] =
                f->info.sm_shared_bytes.value / (got.group_shared_bytes ? got.group_shared_bytes : 1),
            [TWQ_LIMITER_GROUP_SLOTS] = f->info.sm_groups.value,
        };
        cr_assert_eq(got.resident_groups.origin, TWQ_ORIGIN_DRIVER);
        cr_assert_eq(got.limiter, cases[i].limiter, "case %zu has limiter %u", i, got.limiter);
        cr_assert_eq(got.resident_groups.value, bounds[got.limiter], "case %zu", i);
        cr_assert_float_eq(got.waves, 3.0 / (double)got.resident_groups.value, 1e-9);
    }
}
