/* The kernels of cuda/gemm: which exist, what they take of a device, and loading them. */
#include <stdio.h>

#include "base/embedded.h"
#include "cuda/gemm/planner.h"
#include "ops/common/builtin.h"

EMBEDDED(gemm_cuda_fma);
EMBEDDED(gemm_cuda_mma);
EMBEDDED(gemm_cuda_wgmma);
EMBEDDED(gemm_cuda_repack);
EMBEDDED(gemm_cuda_sum);

enum {
    ANY_SIZE = 1 | 2 | 4,
    AMPERE = 80, /* brings cp.async, bf16 and TF32 */
    HOPPER = 90, /* brings overlapped launches; wgmma is its alone */
    TURING_MAX_WIDTH = 128,
    COPY_CACHE_BYTES = 64 * 1024,
    LABEL_BYTES = 64,
};

const gemm_cuda_variant gemm_cuda_variants[] = {
    {"wgmma_128x256_pair", GEMM_CUDA_PAIR, 128, 256, 384, ANY_SIZE, 1, 0.95},
    {"wgmma_128x224_pair", GEMM_CUDA_PAIR, 128, 224, 384, ANY_SIZE, 1, 0.94},
    {"wgmma_128x192_pair", GEMM_CUDA_PAIR, 128, 192, 384, ANY_SIZE, 1, 0.93},
    {"wgmma_128x160_pair", GEMM_CUDA_PAIR, 128, 160, 384, ANY_SIZE, 1, 0.91},
    {"wgmma_128x128_pair", GEMM_CUDA_PAIR, 128, 128, 384, ANY_SIZE, 1, 0.88},
    {"wgmma_64x128_pair", GEMM_CUDA_PAIR, 64, 128, 256, ANY_SIZE, 1, 0.8},
    {"wgmma_128x256", GEMM_CUDA_TENSOR, 128, 256, 384, ANY_SIZE, 1, 0.93},
    {"wgmma_128x128", GEMM_CUDA_TENSOR, 128, 128, 384, ANY_SIZE, 1, 0.86},
    {"wgmma_128x64", GEMM_CUDA_TENSOR, 128, 64, 384, ANY_SIZE, 1, 0.7},
    {"wgmma_64x128", GEMM_CUDA_TENSOR, 64, 128, 256, ANY_SIZE, 1, 0.8},
    {"wgmma_64x64", GEMM_CUDA_TENSOR, 64, 64, 256, ANY_SIZE, 1, 0.6},
    {"wgmma_128x256_copy", GEMM_CUDA_COPY, 128, 256, 384, ANY_SIZE, 1, 0.75},
    {"wgmma_128x128_copy", GEMM_CUDA_COPY, 128, 128, 512, ANY_SIZE, 1, 0.7},
    {"wgmma_64x64_copy", GEMM_CUDA_COPY, 64, 64, 384, ANY_SIZE, 1, 0.4},
    {"mma_128x256", GEMM_CUDA_MMA, 128, 256, 256, 2, 1, 0.85},
    {"mma_128x128", GEMM_CUDA_MMA, 128, 128, 128, ANY_SIZE, 2, 0.8},
    {"mma_64x128", GEMM_CUDA_MMA, 64, 128, 128, ANY_SIZE, 2, 0.6},
    {"fma_128x128", GEMM_CUDA_FMA, 128, 128, 128, 2 | 4, 2, 0.8},
    {"fma_64x64", GEMM_CUDA_FMA, 64, 64, 128, ANY_SIZE, 4, 0.6},
};
const size_t gemm_cuda_variant_count = COUNT_OF(gemm_cuda_variants);

/* The architecture whose code the device runs: the newest in this build that is not newer than it. */
static uint32_t code_architecture(const twq_device *device) {
    static const uint32_t built[] = {TWINQ_CUDA_ARCHITECTURES};
    uint32_t newest = 0;
    for (size_t index = 0; index < COUNT_OF(built) && built[index] <= device->info.compute_capability;
         index++) {
        newest = built[index];
    }
    return newest;
}

static uint32_t stage_bytes(const gemm_cuda_variant *variant) {
    return (divide_up(variant->height, CUDA_PANEL_ROWS) + divide_up(variant->width, CUDA_PANEL_ROWS)) *
           CUDA_PANEL_BYTES;
}

/* What a wgmma kernel keeps in shared memory besides its stages. */
static uint32_t wgmma_own_bytes(const gemm_cuda_variant *variant) {
    return variant->height / CUDA_SLAB_ROWS * CUDA_SLAB_BYTES + CUDA_WGMMA_BARRIER_BYTES;
}

uint32_t gemm_cuda_stages(const twq_device *device, const gemm_cuda_variant *variant) {
    if (!gemm_cuda_is_wgmma(variant)) {
        return code_architecture(device) >= AMPERE ? CUDA_MMA_STAGES : CUDA_MMA_STAGES_BEFORE_80;
    }
    uint32_t room = device->info.max_shared_bytes - wgmma_own_bytes(variant);
    if (variant->family == GEMM_CUDA_COPY) {
        /* Copies of under 16 bytes pass through L1, which is what shared memory leaves over. */
        room -= COPY_CACHE_BYTES;
    }
    return min_u64(room / stage_bytes(variant), CUDA_WGMMA_MAX_STAGES);
}

uint32_t gemm_cuda_shared_bytes(const twq_device *device, const gemm_cuda_variant *variant) {
    if (variant->family == GEMM_CUDA_FMA) {
        return 0;
    }
    uint32_t stages = gemm_cuda_stages(device, variant) * stage_bytes(variant);
    return gemm_cuda_is_wgmma(variant) ? stages + wgmma_own_bytes(variant) : stages;
}

static twq_units units_of(const gemm_cuda_variant *variant) {
    return variant->family == GEMM_CUDA_FMA ? TWQ_UNITS_ORDINARY : TWQ_UNITS_MATRIX;
}

bool gemm_cuda_is_available(const twq_device *device, const gemm_problem *problem,
                            const gemm_cuda_variant *variant) {
    if (!(variant->element_sizes & problem->a.element_bytes) ||
        !gemm_allows(problem, units_of(variant), !gemm_cuda_is_wgmma(variant))) {
        return false;
    }
    if (variant->family == GEMM_CUDA_FMA) {
        return true;
    }
    twq_type type = problem->a.type;
    if (type == TWQ_TYPE_F32 && !(problem->flags & TWQ_GEMM_ALLOW_TF32)) {
        return false;
    }
    uint32_t architecture = code_architecture(device);
    if (gemm_cuda_is_wgmma(variant)) {
        return architecture == HOPPER && device->info.compute_capability == HOPPER;
    }
    bool on_any_card = (type == TWQ_TYPE_F16 || type == TWQ_TYPE_I8) && variant->width <= TURING_MAX_WIDTH;
    return (architecture >= AMPERE || on_any_card) &&
           gemm_cuda_shared_bytes(device, variant) <= device->info.max_shared_bytes;
}

gemm_plan gemm_cuda_plain_plan(const gemm_problem *problem, const gemm_cuda_variant *variant) {
    uint64_t depth = variant->family == GEMM_CUDA_FMA ? CUDA_FMA_STEP_ELEMENTS / variant->height
                                                      : CUDA_PANEL_ROW_BYTES / problem->a.element_bytes;
    return (gemm_plan){
        .name = variant->name,
        .variant = variant,
        .units = units_of(variant),
        .portable = !gemm_cuda_is_wgmma(variant),
        .packs_along_k = problem->a.element_bytes != 2,
        .tile = {variant->height, variant->width, depth},
        .split_k = 1,
    };
}

#define FATBIN(name) .struct_size = sizeof(twq_cuda_desc), .binary = (name), .binary_size = name##_size

static twq_status load(twq_device *device, const twq_cuda_desc *cuda, twq_kernel **kernel) {
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "gemm %s", cuda->entry);
    builtin_request request = {
        .desc = {.struct_size = sizeof request.desc, .cuda = cuda, .label = label},
        .overlaps_launch = code_architecture(device) >= HOPPER,
    };
    return kernel_get_builtin(device, &request, kernel);
}

twq_status gemm_cuda_multiplier(twq_device *device, const gemm_cuda_variant *variant, twq_type type,
                                twq_kernel **kernel) {
    twq_cuda_desc cuda = {FATBIN(gemm_cuda_wgmma), .entry = variant->name};
    char entry[LABEL_BYTES / 2];
    if (!gemm_cuda_is_wgmma(variant)) {
        bool ordinary = variant->family == GEMM_CUDA_FMA;
        bool half = ordinary && (type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16);
        (void)snprintf(entry, sizeof entry, "%s_%s", variant->name, half ? "half" : twq_type_name(type));
        cuda = ordinary ? (twq_cuda_desc){FATBIN(gemm_cuda_fma), .entry = entry}
                        : (twq_cuda_desc){FATBIN(gemm_cuda_mma), .entry = entry};
    }
    cuda.workgroup_size.x = variant->threads;
    cuda.shared_bytes = gemm_cuda_shared_bytes(device, variant);
    return load(device, &cuda, kernel);
}

twq_status gemm_cuda_repacker(twq_device *device, twq_kernel **kernel) {
    twq_cuda_desc cuda = {FATBIN(gemm_cuda_repack), .entry = "repack",
                          .workgroup_size.x = CUDA_REPACK_THREADS};
    return load(device, &cuda, kernel);
}

twq_status gemm_cuda_summer(twq_device *device, twq_kernel **kernel) {
    twq_cuda_desc cuda = {FATBIN(gemm_cuda_sum), .entry = "sum_splits", .workgroup_size.x = CUDA_SUM_THREADS};
    return load(device, &cuda, kernel);
}
