/* Computing occupancy: how many workgroups of a kernel fit on one SM at once, and which
 * resource limits that number. */
#include "base/numbers.h"
#include "base/options.h"
#include "runtime/kernel/kernel.h"

static bool known(twq_figure value) {
    return value.origin != TWQ_ORIGIN_UNAVAILABLE;
}

static bool can_compute(const twq_kernel *kernel) {
    const twq_device_info *info = &kernel->device->info;
    return kernel->device->sm.partitions > 0 && kernel->report.subgroup_size > 0 &&
           known(kernel->report.registers) && known(kernel->report.shared_bytes) && known(info->sm_count) &&
           known(info->sm_threads) && known(info->sm_registers) && known(info->sm_shared_bytes);
}

/* How many times `each` goes into `total`. A workgroup that needs none of a resource is not limited by it. */
static uint64_t how_many_fit(uint64_t total, uint64_t each) {
    return each > 0 ? total / each : UINT32_MAX;
}

static twq_occupancy compute(const twq_kernel *kernel, twq_size3 groups) {
    const twq_device_info *info = &kernel->device->info;
    const sm_model *sm = &kernel->device->sm;
    const kernel_report *report = &kernel->report;
    twq_size3 size = kernel->interface.workgroup_size;
    uint64_t subgroups = divide_up((uint64_t)size.x * size.y * size.z, report->subgroup_size);
    uint64_t subgroup_registers =
        round_up(report->registers.value * report->subgroup_size, sm->register_granule);
    twq_occupancy result = {
        .group_threads = (uint32_t)(subgroups * report->subgroup_size),
        .group_registers = (uint32_t)(subgroups * subgroup_registers),
        .group_shared_bytes =
            (uint32_t)round_up(report->shared_bytes.value + sm->shared_reserved, sm->shared_granule),
    };
    /* All of a subgroup's registers lie in one partition of the register file, so each
     * partition's remainder is wasted. */
    uint64_t partition_subgroups =
        how_many_fit(info->sm_registers.value / sm->partitions, subgroup_registers);
    /* How many workgroups each resource allows. The smallest of these is the limit. */
    const uint64_t bounds[] = {
        [TWQ_LIMITER_NONE] = UINT64_MAX,
        [TWQ_LIMITER_THREADS] = how_many_fit(info->sm_threads.value, result.group_threads),
        [TWQ_LIMITER_REGISTERS] = how_many_fit(partition_subgroups * sm->partitions, subgroups),
        [TWQ_LIMITER_SHARED_MEMORY] = how_many_fit(info->sm_shared_bytes.value, result.group_shared_bytes),
        [TWQ_LIMITER_GROUP_SLOTS] = known(info->sm_groups) ? info->sm_groups.value : UINT64_MAX,
    };
    for (twq_limiter limiter = 0; limiter < COUNT_OF(bounds); limiter++) {
        if (bounds[limiter] < bounds[result.limiter]) {
            result.limiter = limiter;
        }
    }
    result.resident_groups = known(report->resident_groups)
                                 ? report->resident_groups
                                 : figure(max_u64(bounds[result.limiter], 1), TWQ_ORIGIN_COMPUTED);
    double resident = (double)result.resident_groups.value;
    result.occupancy = resident * result.group_threads / (double)info->sm_threads.value;
    result.waves = (double)groups.x * groups.y * groups.z / (resident * (double)info->sm_count.value);
    return result;
}

twq_status twq_kernel_get_occupancy(twq_kernel *kernel, twq_size3 groups, twq_occupancy *occupancy) {
    REQUIRE(kernel);
    twq_occupancy own = can_compute(kernel) ? compute(kernel, groups) : (twq_occupancy){0};
    return WRITE_INFO(twq_occupancy, occupancy, &own);
}
