#include "planner/trial.h"

#include <inttypes.h>

#include "base/numbers.h"

/* clang-format off */
/*                              sm   SMs  KiB  GiB */
const described_gpu t4       = { 75,  40,  64,  16};
const described_gpu a100     = { 80, 108, 163,  40};
const described_gpu rtx_3090 = { 86,  82,  99,  24};
const described_gpu orin     = { 87,   8, 163,   8};
const described_gpu rtx_4090 = { 89, 128,  99,  24};
const described_gpu h100     = { 90, 132, 227,  80};
const described_gpu b200     = {100, 148, 227, 180};
const described_gpu thor     = {110,  20, 227, 128};
const described_gpu rtx_5090 = {120, 170,  99,  32};
/* clang-format on */

bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

planned_device planned_open(const described_gpu *gpu, bool has_nvrtc) {
    planned_device on = {.info = describe_gpu(gpu)};
    if (has_nvrtc) {
        describe_shaders(&on.info);
    }
    on.device = described_open(&on.info);
    cr_assert_not_null(on.device, "%s", twq_last_error());
    OK(twq_queue_create(on.device, NULL, &on.queue));
    return on;
}

planned_device planned_open_for_shaders(const described_gpu *gpu) {
    planned_device on = {.info = describe_gpu(gpu)};
    describe_shaders(&on.info);
    on.info.features &= ~TWQ_FEATURE_CUDA_KERNELS;
    on.device = described_open(&on.info);
    cr_assert_not_null(on.device, "%s", twq_last_error());
    OK(twq_queue_create(on.device, NULL, &on.queue));
    return on;
}

planned_device planned_open_importing(bool passes_check) {
    planned_device on = {.info = describe_gpu(&h100)};
    describe_shaders(&on.info);
    twq_device_info seen = on.info;
    seen.backend = TWQ_BACKEND_VULKAN;
    seen.features &= ~TWQ_FEATURE_CUDA_KERNELS;
    seen.compute_capability = 0;
    seen.max_shared_bytes = 48 * KIB;
    described_import =
        (cubin_import){.architecture = 90, .max_shared_bytes = 227 * KIB, .sm_shared_bytes = 228 * KIB};
    described_passes_check = passes_check;
    on.info.backend = seen.backend;
    on.device = described_open(&seen);
    cr_assert_not_null(on.device, "%s", twq_last_error());
    OK(twq_queue_create(on.device, NULL, &on.queue));
    return on;
}

void planned_close(planned_device *on) {
    twq_queue_destroy(on->queue);
    twq_device_destroy(on->device);
}

static twq_matrix make_matrix(const planned_device *on, twq_type type, uint64_t offset, uint64_t elements) {
    uint64_t size = twq_type_size(type);
    twq_buffer *buffer;
    OK(twq_buffer_create(on->device, TWQ_DESC(twq_buffer_desc, .size = (offset + elements) * size), &buffer));
    return (twq_matrix){.range = twq_part(buffer, offset * size, elements * size), .type = type};
}

static twq_matrix make_b(const planned_device *on, const planned_desc *setup, uint64_t elements) {
    if (!setup->weights) {
        return make_matrix(on, setup->type, setup->offset, elements);
    }
    twq_matrix weights =
        make_matrix(on, TWQ_TYPE_I8, 0, setup->weights == TWQ_TYPE_I4 ? elements / 2 : elements);
    weights.type = setup->weights;
    return weights;
}

void planned_gemm_open(planned_device *on, const planned_desc *setup, planned_gemm *gemm) {
    twq_shape shape = setup->shape;
    uint64_t products = max_u64(setup->batches, 1);
    uint64_t outputs = shape.m * shape.n;
    *gemm = (planned_gemm){.on = on};
    gemm->batch = (twq_batch){products, shape.m * shape.k, shape.n * shape.k, outputs, outputs, 0};
    gemm->desc = (twq_gemm_desc){
        .struct_size = sizeof gemm->desc,
        .a = make_matrix(on, setup->type, setup->offset, products * gemm->batch.a_stride),
        .b = make_b(on, setup, products * gemm->batch.b_stride),
        .out = make_matrix(on, setup->type, 0, products * outputs),
        .batches = &gemm->batch,
        .batch_levels = setup->batches > 0,
        .units = setup->units,
        .flags = setup->flags,
    };
    gemm->desc.a.transposed = setup->transposed_a;
    gemm->desc.b.transposed = setup->transposed_b;
    if (setup->weights) {
        gemm->desc.scales = make_matrix(on, setup->type, 0, products * shape.n).range;
    }
    if (setup->adds) {
        gemm->desc.c = make_matrix(on, setup->type, 0, products * outputs);
        gemm->desc.bias = make_matrix(on, setup->type, 0, shape.n).range;
    }
    gemm->problem = (twq_gemm_problem){shape, 1, setup->adds ? 2 : 0, &gemm->desc};
    (void)snprintf(gemm->description, sizeof gemm->description,
                   "sm_%u %s %" PRIu64 "x%" PRIu64 "x%" PRIu64 " %c%c offset %" PRIu64 " batches %" PRIu64
                   " flags %u",
                   on->info.compute_capability, twq_type_name(setup->type), shape.m, shape.n, shape.k,
                   setup->transposed_a ? 't' : 'n', setup->transposed_b ? 't' : 'n', setup->offset,
                   setup->batches, setup->flags);
}

void planned_gemm_close(planned_gemm *gemm) {
    const twq_gemm_desc *desc = &gemm->desc;
    const twq_range ranges[] = {desc->a.range,   desc->b.range, desc->c.range,
                                desc->out.range, desc->bias,    desc->scales};
    for (size_t index = 0; index < COUNT_OF(ranges); index++) {
        twq_buffer_destroy(ranges[index].buffer);
    }
    OK(twq_queue_finish(gemm->on->queue));
}

twq_gemm_choice planned_choice(const planned_gemm *gemm, size_t index) {
    twq_gemm_choice choice = {.struct_size = sizeof choice};
    OK(twq_gemm_get_choice(gemm->on->device, &gemm->problem, index, &choice, NULL));
    return choice;
}

void planned_run(const planned_gemm *gemm, const char *kernel) {
    twq_gemm_desc desc = gemm->desc;
    desc.kernel = kernel;
    recorded_launch_count = 0;
    OK(twq_gemm(gemm->on->queue, gemm->problem.shape, gemm->problem.alpha, gemm->problem.beta, &desc));
    cr_assert_leq(recorded_launch_count, MAX_RECORDED_LAUNCHES, "%s", gemm->description);
}
