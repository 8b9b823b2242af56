/* Describing a GPU's SMs (on AMD, its compute units), so that the runtime can compute occupancy. Only NVIDIA
 * and AMD have extensions that give the figures. */
#include "backends/vulkan/physical.h"

enum {
    NVIDIA_WARP_SIZE = 32,
    NVIDIA_REGISTERS = 65536,
    NVIDIA_PARTITIONS = 4,
    NVIDIA_REGISTER_GRANULE = 256,
    AMD_GROUPS = 16, /* a compute unit has one barrier for each resident workgroup */
    AMD_SHARED_BYTES = 65536,
    AMD_SHARED_GRANULE = 512,
};

/* NVIDIA's driver reports only the number of SMs and their warps. The other figures depend on the
 * architecture, which this table infers from the PCI device id. */
static const struct nvidia_architecture {
    uint32_t first_id;
    uint32_t last_id;
    uint32_t groups; /* the most workgroups that are resident on one SM */
    uint32_t shared_granule;
} nvidia_architectures[] = {
    {0x1b00, 0x1dff, 32, 256}, /* Pascal GP10x and Volta */
    {0x1e00, 0x1fff, 16, 256}, /* Turing TU10x and TU117 */
    {0x2080, 0x20ff, 32, 128}, /* Ampere GA100 */
    {0x2180, 0x21ff, 16, 256}, /* Turing TU116 */
    {0x2200, 0x22ff, 16, 128}, /* Ampere GA102 */
    {0x2300, 0x237f, 32, 128}, /* Hopper */
    {0x2400, 0x25ff, 16, 128}, /* Ampere GA103 to GA107 */
    {0x2680, 0x28ff, 24, 128}, /* Ada */
    {0x2900, 0x29ff, 32, 128}, /* Blackwell GB100 */
    {0x2b00, 0x2fff, 24, 128}, /* Blackwell GB20x */
};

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
            /* Under this driver, a whole SM has only as much shared memory as one workgroup may use. That is
             * less than under CUDA. */
            info->sm_shared_bytes =
                figure(physical->v10.limits.maxComputeSharedMemorySize, TWQ_ORIGIN_COMPUTED);
            physical->described.sm = (sm_model){
                .partitions = NVIDIA_PARTITIONS,
                .register_granule = NVIDIA_REGISTER_GRANULE,
                .shared_granule = known->shared_granule,
            };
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
    info->sm_groups = figure(AMD_GROUPS, TWQ_ORIGIN_COMPUTED);
    info->sm_shared_bytes = figure(AMD_SHARED_BYTES, TWQ_ORIGIN_COMPUTED);
    physical->described.sm = (sm_model){
        .partitions = core->simdPerComputeUnit,
        .register_granule = core->vgprAllocationGranularity * core->wavefrontSize,
        .shared_granule = AMD_SHARED_GRANULE,
    };
}

void vulkan_describe_sm(vulkan_physical *physical) {
    if (physical->sm_builtins.shaderSMCount > 0) {
        describe_nvidia(physical);
    } else if (physical->amd_core.simdPerComputeUnit > 0) {
        describe_amd(physical);
    }
}
