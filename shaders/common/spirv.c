#include "shaders/common/spirv.h"

#include "shaders/common/registers.h"

twq_status spirv_kernel_build(twq_device *device, const spirv_kernel *wanted, twq_kernel **kernel) {
    twq_constant constants[SPIRV_MAX_CONSTANTS];
    for (uint32_t id = 0; id < wanted->constant_count; id++) {
        constants[id] = twq_integer_constant(id, wanted->constants[id]);
    }
    twq_kernel_desc desc = {
        .struct_size = sizeof desc,
        .spirv = wanted->module.data,
        .spirv_size = *wanted->module.size,
        .constants = constants,
        .constant_count = wanted->constant_count,
        .subgroup_size = shader_subgroup_size(device),
        .label = wanted->label,
    };
    builtin_request request = {.desc = desc,
                               .overlaps_launch = wanted->overlaps_launch,
                               .resident_groups = wanted->resident_groups,
                               .is_pruned = wanted->is_pruned,
                               .epilogue = wanted->epilogue};
    return builtin_get(device, &request, kernel);
}
