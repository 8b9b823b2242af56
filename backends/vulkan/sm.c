/* Describing a GPU's SMs (on AMD, its compute units), so that the runtime can compute occupancy and the
 * library can size its kernels. Only NVIDIA and AMD have extensions that give the figures. For Turnip and
 * Asahi, these are the totals that their compilers' statistics count up to. */
#include "backends/vulkan/statistics.h"
#include "shader/cuda_binary/cubin.h"
#include "shader/cuda_image.h"

enum {
    NVIDIA_WARP_SIZE = 32,
    NVIDIA_REGISTERS = 65536,
    NVIDIA_PARTITIONS = 4,
    NVIDIA_REGISTER_GRANULE = 256,
    HOPPER_FIRST_ID = 0x2300, /* a PCI device id */
    HOPPER_ARCHITECTURE = 90,
    AMD_BARRIERS = 16,
    AMD_SHARED_BYTES = 65536,
    AMD_SHARED_GRANULE = 512,
    AMD_FIRST_RDNA4_ID = 0x7550, /* a PCI device id */
    RDNA3_OPERAND_LANES = 16,
    ADRENO_SUBGROUPS = 16,
    ADRENO_SHARED_GRANULE = 1024,
    ADRENO_REGISTERS = 192,
    APPLE_THREADS = 1024,
    APPLE_REGISTERS = 128,
    VENDOR_INTEL = 0x8086,
};

/* The drivers report only the number of SMs and their warps. The other figures depend on the architecture,
 * which this table infers from the PCI device id. */
static const struct nvidia_architecture {
    uint32_t first_id;
    uint32_t last_id;
    uint32_t groups; /* the most workgroups that are resident on one SM */
    uint32_t shared_granule;
    uint32_t shared_kib; /* of one SM */
} nvidia_architectures[] = {
    {0x1b00, 0x1dff, 32, 256, 96},           /* Pascal GP10x and Volta */
    {0x1e00, 0x1fff, 16, 256, 64},           /* Turing TU10x and TU117 */
    {0x2080, 0x20ff, 32, 128, 164},          /* Ampere GA100 */
    {0x2180, 0x21ff, 16, 256, 64},           /* Turing TU116 */
    {0x2200, 0x22ff, 16, 128, 100},          /* Ampere GA102 */
    {HOPPER_FIRST_ID, 0x237f, 32, 128, 228}, /* Hopper */
    {0x2400, 0x25ff, 16, 128, 100},          /* Ampere GA103 to GA107 */
    {0x2680, 0x28ff, 24, 128, 100},          /* Ada */
    {0x2900, 0x29ff, 32, 128, 228},          /* Blackwell GB100 */
    {0x2b00, 0x2fff, 24, 128, 100},          /* Blackwell GB20x */
};

/* What is known only from running it, on Hopper under NVIDIA's own driver. Cubins can be imported, and a
 * queue of the graphics family gets ahead of those of the compute family. */
static void describe_hopper(vulkan_physical *physical, const struct nvidia_architecture *hopper) {
    if (physical->graphics_family == physical->compute_family) {
        return;
    }
    physical->has_priority = true;
    cuda_image built = cuda_built_image_for(HOPPER_ARCHITECTURE);
    if (built.architecture == HOPPER_ARCHITECTURE && !built.is_ptx &&
        physical->features.listed[EXTENSION_BINARY_IMPORT] && physical->features.v12.bufferDeviceAddress) {
        physical->described.cubins = (cubin_import){
            .architecture = HOPPER_ARCHITECTURE,
            .max_shared_bytes = (uint32_t)(hopper->shared_kib * KIB - CUBIN_RESERVED_SHARED_BYTES),
            .sm_shared_bytes = (uint32_t)(hopper->shared_kib * KIB),
        };
    }
}

static void describe_nvidia(vulkan_physical *physical) {
    twq_device_info *info = &physical->described.info;
    info->sm_count = figure(physical->sm_builtins.shaderSMCount, TWQ_ORIGIN_DRIVER);
    info->sm_threads =
        figure((uint64_t)physical->sm_builtins.shaderWarpsPerSM * NVIDIA_WARP_SIZE, TWQ_ORIGIN_DRIVER);
    for (size_t i = 0; i < COUNT_OF(nvidia_architectures); i++) {
        const struct nvidia_architecture *known = &nvidia_architectures[i];
        if (physical->v10.deviceID >= known->first_id && physical->v10.deviceID <= known->last_id) {
            info->sm_groups = figure(known->groups, TWQ_ORIGIN_COMPUTED);
            info->sm_registers = figure(NVIDIA_REGISTERS, TWQ_ORIGIN_COMPUTED);
            /* Under NVIDIA's own driver, a whole SM has only as much shared memory as one workgroup may use.
             * That is less than under CUDA. */
            bool has_all = physical->v12.driverID == VK_DRIVER_ID_MESA_NVK;
            info->sm_shared_bytes =
                figure(has_all ? known->shared_kib * KIB : physical->v10.limits.maxComputeSharedMemorySize,
                       TWQ_ORIGIN_COMPUTED);
            physical->described.sm = (sm_model){
                .partitions = NVIDIA_PARTITIONS,
                .register_granule = NVIDIA_REGISTER_GRANULE,
                .shared_granule = known->shared_granule,
            };
            if (known->first_id == HOPPER_FIRST_ID &&
                physical->v12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY) {
                describe_hopper(physical, known);
            }
        }
    }
}

static void describe_amd(vulkan_physical *physical) {
    const VkPhysicalDeviceShaderCorePropertiesAMD *core = &physical->amd_core;
    twq_device_info *info = &physical->described.info;
    /* This product includes the compute units that are fused off, so it serves only if there is no active
     * count. */
    uint64_t total = (uint64_t)core->shaderEngineCount * core->shaderArraysPerEngineCount *
                     core->computeUnitsPerShaderArray;
    uint32_t active = physical->amd_core2.activeComputeUnitCount;
    uint64_t lanes = (uint64_t)core->simdPerComputeUnit * core->wavefrontSize;
    info->sm_count = active ? figure(active, TWQ_ORIGIN_DRIVER) : figure(total, TWQ_ORIGIN_COMPUTED);
    info->sm_threads = figure(lanes * core->wavefrontsPerSimd, TWQ_ORIGIN_DRIVER);
    info->sm_registers = figure(lanes * core->vgprsPerSimd, TWQ_ORIGIN_DRIVER);
    info->sm_groups = figure(AMD_BARRIERS, TWQ_ORIGIN_COMPUTED);
    info->sm_shared_bytes = figure(AMD_SHARED_BYTES, TWQ_ORIGIN_COMPUTED);
    physical->described.sm = (sm_model){
        .partitions = core->simdPerComputeUnit,
        .slot_threads = core->wavefrontSize,
        .register_granule = core->vgprAllocationGranularity * core->wavefrontSize,
        .shared_granule = AMD_SHARED_GRANULE,
        .groups_count_barriers = true,
        .paired = core->simdPerComputeUnit == RDNA_SIMDS,
        .invocation_registers = core->maxVgprAllocation,
        .operand_lanes = physical->v10.deviceID < AMD_FIRST_RDNA4_ID ? RDNA3_OPERAND_LANES : 0,
    };
}

static void describe_adreno(vulkan_physical *physical) {
    twq_device_info *info = &physical->described.info;
    info->sm_threads = figure((uint64_t)ADRENO_SUBGROUPS * info->max_subgroup_size, TWQ_ORIGIN_COMPUTED);
    info->sm_shared_bytes = figure(info->max_shared_bytes, TWQ_ORIGIN_COMPUTED);
    physical->described.sm = (sm_model){
        .slot_threads = info->max_subgroup_size,
        .shared_granule = ADRENO_SHARED_GRANULE,
        .invocation_registers = ADRENO_REGISTERS,
    };
}

static void describe_apple(vulkan_physical *physical) {
    physical->described.info.sm_threads = figure(APPLE_THREADS, TWQ_ORIGIN_COMPUTED);
    physical->described.sm = (sm_model){.invocation_registers = APPLE_REGISTERS};
}

/* No driver says how many subgroups an Xe-core holds, or how many cores there are. */
static void describe_intel(vulkan_physical *physical) {
    physical->described.sm = (sm_model){
        .invocation_registers = INTEL_SUBGROUP_REGISTERS,
        .prefers_small_subgroups = true,
        .lacks_scalar_registers = true,
    };
}

void vulkan_describe_sm(vulkan_physical *physical) {
    physical->described.reports_spills = vulkan_reports_spills(physical);
    if (physical->sm_builtins.shaderSMCount > 0) {
        describe_nvidia(physical);
    } else if (physical->amd_core.simdPerComputeUnit > 0) {
        describe_amd(physical);
    } else if (physical->v12.driverID == VK_DRIVER_ID_MESA_TURNIP) {
        describe_adreno(physical);
    } else if (physical->v12.driverID == DRIVER_ASAHI) {
        describe_apple(physical);
    } else if (physical->v10.vendorID == VENDOR_INTEL) {
        describe_intel(physical);
    }
    physical->described.sm.has_f16_dot =
        physical->features.float_dot.shaderMixedFloatDotProductFloat16AccFloat32;
}
