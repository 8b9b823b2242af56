/* Computing occupancy: how many workgroups of a kernel fit on one SM at once, and which
 * resource limits that number. */
#include <math.h>

#include "base/numbers.h"
#include "base/options.h"
#include "runtime/kernel/kernel.h"
#include "shader/cuda_binary/cubin.h"

static bool known(twq_figure value) {
    return value.origin != TWQ_ORIGIN_UNAVAILABLE;
}

/* It takes either the driver's count of resident subgroups, or a whole model of the SM. */
static bool can_compute(const twq_kernel *kernel) {
    const twq_device_info *info = &kernel->device->info;
    const kernel_report *report = &kernel->report;
    bool modelled = kernel->device->sm.partitions > 0 && known(report->registers) &&
                    known(report->shared_bytes) && known(info->sm_registers) && known(info->sm_shared_bytes);
    return report->subgroup_size > 0 && known(info->sm_threads) &&
           (modelled || known(report->resident_subgroups));
}

static uint32_t in_granules(uint64_t amount, uint32_t granule) {
    return (uint32_t)round_up(amount, max_u64(granule, 1));
}

/* How many times `each` goes into the `total` of this many SMs. There is no limit if the total is not known,
 * or if none of it is needed. */
static uint64_t how_many_fit(uint64_t sms, twq_figure total, uint64_t each) {
    return known(total) && each > 0 ? sms * total.value / each : UINT64_MAX;
}

/* The workgroups that the registers of this many SMs allow. */
static uint64_t register_bound(const twq_kernel *kernel, uint64_t sms, uint64_t subgroups,
                               uint64_t subgroup_registers) {
    /* What holds the driver's count below the other bounds can only be registers of some kind. */
    uint64_t bound = how_many_fit(sms, kernel->report.resident_subgroups, subgroups);
    uint64_t partitions = kernel->device->sm.partitions;
    if (partitions == 0 || subgroup_registers == 0) {
        return bound;
    }
    /* All of a subgroup's registers lie in one partition, so each partition's remainder is wasted. */
    uint64_t partition_subgroups = kernel->device->info.sm_registers.value / partitions / subgroup_registers;
    return min_u64(bound, sms * partitions * partition_subgroups / subgroups);
}

/* The resource with the least bound. A compiler that counts resident subgroups gives a kernel all the
 * registers that the other limits leave. Its registers then tie with the true limit, and must lose. */
static twq_limiter find_limiter(const uint64_t *bounds, bool registers_lose_ties) {
    twq_limiter found = TWQ_LIMITER_THREADS;
    for (twq_limiter other = TWQ_LIMITER_REGISTERS; other <= TWQ_LIMITER_GROUP_SLOTS; other++) {
        bool wins_tie = registers_lose_ties && found == TWQ_LIMITER_REGISTERS;
        if (bounds[other] < bounds[found] || (wins_tie && bounds[other] == bounds[found])) {
            found = other;
        }
    }
    return found;
}

static twq_occupancy compute(const twq_kernel *kernel, twq_size3 groups) {
    const twq_device_info *info = &kernel->device->info;
    const sm_model *sm = &kernel->device->sm;
    const kernel_report *report = &kernel->report;
    twq_size3 size = kernel->interface.workgroup_size;
    /* An imported cubin has the shared memory that it would have under CUDA. */
    bool is_imported = kernel_is_imported(kernel);
    uint32_t shared_reserved = is_imported ? CUBIN_RESERVED_SHARED_BYTES : sm->shared_reserved;
    twq_figure sm_shared_bytes = is_imported
                                     ? figure(kernel->device->cubins.sm_shared_bytes, TWQ_ORIGIN_COMPUTED)
                                     : info->sm_shared_bytes;
    uint64_t subgroups = divide_up((uint64_t)size.x * size.y * size.z, report->subgroup_size);
    uint64_t subgroup_registers =
        in_granules(report->registers.value * report->subgroup_size, sm->register_granule);
    twq_occupancy result = {
        .group_threads = (uint32_t)(subgroups * max_u64(report->subgroup_size, sm->slot_threads)),
        .group_registers = (uint32_t)(subgroups * subgroup_registers),
        .group_shared_bytes =
            in_granules(kernel_shared_bytes(kernel).value + shared_reserved, sm->shared_granule),
    };
    uint64_t sms = sm->paired && result.group_shared_bytes == 0 ? 2 : 1;
    uint64_t group_slots = sm->groups_count_barriers && subgroups == 1 ? 0 : 1;
    const uint64_t bounds[] = {
        [TWQ_LIMITER_THREADS] = how_many_fit(sms, info->sm_threads, result.group_threads),
        [TWQ_LIMITER_REGISTERS] = register_bound(kernel, sms, subgroups, subgroup_registers),
        [TWQ_LIMITER_SHARED_MEMORY] = how_many_fit(sms, sm_shared_bytes, result.group_shared_bytes),
        [TWQ_LIMITER_GROUP_SLOTS] = how_many_fit(sms, info->sm_groups, group_slots),
    };
    result.limiter = find_limiter(bounds, known(report->resident_subgroups));
    double resident = (double)max_u64(bounds[result.limiter], 1) / (double)sms;
    result.resident_groups = figure(max_u64((uint64_t)resident, 1), TWQ_ORIGIN_COMPUTED);
    if (known(report->resident_groups)) {
        result.resident_groups = report->resident_groups;
        resident = (double)report->resident_groups.value;
    }
    result.occupancy = resident * result.group_threads / (double)info->sm_threads.value;
    double grid = (double)groups.x * groups.y * groups.z;
    result.waves = known(info->sm_count) ? grid / (resident * (double)info->sm_count.value) : NAN;
    return result;
}

twq_status twq_kernel_get_occupancy(twq_kernel *kernel, twq_size3 groups, twq_occupancy *occupancy) {
    REQUIRE(kernel);
    twq_occupancy own = can_compute(kernel) ? compute(kernel, groups) : (twq_occupancy){0};
    return WRITE_INFO(twq_occupancy, occupancy, &own);
}
