#include "shaders/primitives/kernels.h"

#include "base/embedded.h"
#include "ops/common/element_types.h"
#include "shaders/common/registers.h"
#include "shaders/common/spirv.h"
#include "shaders/primitives/launch.h"
#include "shaders/primitives/tuning.h"

EMBEDDED(primitive_reduce);
EMBEDDED(primitive_reduce_bound);
EMBEDDED(primitive_reduce_f64);
EMBEDDED(primitive_reduce_offsets);
EMBEDDED(primitive_reduce_offsets_bound);
EMBEDDED(primitive_reduce_offsets_f64);
EMBEDDED(primitive_scan);
EMBEDDED(primitive_scan_bound);
EMBEDDED(primitive_scan_f64);
EMBEDDED(primitive_select);
EMBEDDED(primitive_select_bound);

/* A look-back publishes a node with up to 4 lanes. A run of a scan or a selection has at most 4 elements, so
 * that a run of any of its arrays is one access. */
enum { LEAST_LANES = 4, MOST_TILE_RUN_ELEMENTS = 4, LABEL_BYTES = 64 };

#define ADDRESS_FEATURES                                                                            \
    (TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | TWQ_FEATURE_STORAGE16 |     \
     TWQ_FEATURE_SUBGROUP_ARITHMETIC | TWQ_FEATURE_SUBGROUP_BALLOT | TWQ_FEATURE_SUBGROUP_SHUFFLE | \
     TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE | TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES)

typedef struct shader_modules {
    const char *name;
    builtin_code with_addresses, with_bindings, with_f64;
} shader_modules;

static const shader_modules *modules_for(const primitive_problem *problem) {
    static const shader_modules offsets = {"reduce offsets", BUILTIN_CODE(primitive_reduce_offsets),
                                           BUILTIN_CODE(primitive_reduce_offsets_bound),
                                           BUILTIN_CODE(primitive_reduce_offsets_f64)};
    static const shader_modules by_kind[] = {
        [PRIMITIVE_REDUCE] = {"reduce", BUILTIN_CODE(primitive_reduce), BUILTIN_CODE(primitive_reduce_bound),
                              BUILTIN_CODE(primitive_reduce_f64)},
        [PRIMITIVE_SCAN] = {"scan", BUILTIN_CODE(primitive_scan), BUILTIN_CODE(primitive_scan_bound),
                            BUILTIN_CODE(primitive_scan_f64)},
        [PRIMITIVE_SELECT] = {"select",
                              BUILTIN_CODE(primitive_select),
                              BUILTIN_CODE(primitive_select_bound),
                              {0}},
    };
    return problem->offsets.size > 0 ? &offsets : &by_kind[problem->kind];
}

static uint32_t arithmetic_of(const primitive_problem *problem) {
    if (!reduction_adds(problem->reduction)) {
        return reduction_gives_index(problem->reduction) ? PRIMITIVE_INDEX_OF_LEAST : PRIMITIVE_LEAST;
    }
    bool is_integer = problem->kind == PRIMITIVE_SELECT || element_type_of(problem->type)->is_integer;
    return is_integer ? PRIMITIVE_INTEGER_SUM : PRIMITIVE_FLOAT_SUM;
}

/* A subgroup needs no barrier, so it takes longer segments if there are enough of them to fill the device. */
static bool has_long_segments(const primitive_tuning *tuning, const primitive_problem *problem,
                              uint32_t element_bytes) {
    bool are_many = problem->segment_count >= tuning->many_segments;
    uint64_t least = are_many ? tuning->long_bytes_among_many : tuning->long_bytes;
    return problem->offsets.size == 0 && problem->segment_length * element_bytes >= least;
}

static primitive_size scan_size(const twq_device *device, const primitive_tuning *tuning,
                                uint32_t result_bytes) {
    if (device->info.compute_capability != 0 && tuning->translated_scan.runs != 0) {
        return tuning->translated_scan;
    }
    return result_bytes == sizeof(uint64_t) && tuning->wide_scan.runs != 0 ? tuning->wide_scan : tuning->scan;
}

primitive_geometry primitive_shader_geometry(const twq_device *device, const primitive_problem *problem,
                                             const primitive_variant *variant) {
    const primitive_tuning *tuning = primitive_tuning_for(&device->info);
    primitive_geometry geometry = {.arithmetic = arithmetic_of(problem),
                                   .most_parts = 1,
                                   .in_bytes = element_type_of(problem->type)->bytes,
                                   .result_bytes = element_type_of(problem->out_type)->bytes};
    geometry.run_elements =
        (uint32_t)min_u64(PRIMITIVE_VECTOR_BYTES / geometry.result_bytes, MOST_TILE_RUN_ELEMENTS);
    primitive_size size = scan_size(device, tuning, geometry.result_bytes);
    if (problem->kind == PRIMITIVE_REDUCE) {
        geometry.run_elements = PRIMITIVE_VECTOR_BYTES / geometry.in_bytes;
        geometry.is_long = has_long_segments(tuning, problem, geometry.in_bytes);
        size = geometry.is_long ? tuning->long_segments : tuning->short_segments;
        size = problem->offsets.size > 0 ? tuning->offset_segments : size;
        geometry.second_bytes = problem->reduction == TWQ_REDUCE_DOT ? geometry.in_bytes : 0;
    } else if (problem->kind == PRIMITIVE_SELECT) {
        size = tuning->select;
        geometry.most_parts = tuning->select_parts;
        geometry.second_bytes = element_type_of(problem->flag_type)->bytes;
        geometry.result_bytes = problem->count > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
    }

    geometry.runs = size.runs;
    geometry.resident_groups = variant->is_bound ? 0 : size.resident_groups;
    geometry.lanes = variant->is_bound ? tuning->bound_invocations : shader_subgroup_size(device);
    geometry.invocations =
        variant->is_bound ? geometry.lanes : (uint32_t)max_u64(size.invocations, geometry.lanes);
    while (geometry.invocations > min_u64(device->info.max_invocations, device->info.max_workgroup_size.x)) {
        geometry.invocations /= 2;
    }
    return geometry;
}

static bool has_addresses(const twq_device *device, const primitive_problem *problem) {
    /* The look-back has atomics with Device scope. A wrapped device may forbid those beside addresses, unless
     * it has the whole memory model. */
    twq_features needed =
        ADDRESS_FEATURES | (problem->kind == PRIMITIVE_REDUCE ? 0 : TWQ_FEATURE_MEMORY_MODEL);
    if ((device->info.features & needed) != needed || shader_subgroup_size(device) < LEAST_LANES) {
        return false;
    }
    const twq_range ranges[] = {problem->in,      problem->second,       problem->out,
                                problem->offsets, problem->device_count, problem->total};
    for (size_t index = 0; index < COUNT_OF(ranges); index++) {
        if (ranges[index].size > 0 && range_address(ranges[index]) == 0) {
            return false;
        }
    }
    return true;
}

bool primitive_shader_fits(plan_list *plans, const primitive_problem *problem,
                           const primitive_variant *variant) {
    return variant->is_bound ? primitive_can_bind(plans, problem) : has_addresses(plans->device, problem);
}

twq_status primitive_shader_build(twq_device *device, const primitive_problem *problem,
                                  const primitive_plan *plan, twq_kernel **kernel) {
    static const char *const arithmetic_names[] = {[PRIMITIVE_INTEGER_SUM] = " integer sum",
                                                   [PRIMITIVE_FLOAT_SUM] = " float sum",
                                                   [PRIMITIVE_LEAST] = " least",
                                                   [PRIMITIVE_INDEX_OF_LEAST] = " index of least"};
    static const char *const bits[] = {[0] = "", [1] = " 8", [2] = " 16", [4] = " 32", [8] = " 64"};
    const primitive_variant *variant = plan->variant;
    const shader_modules *modules = modules_for(problem);
    primitive_geometry geometry = primitive_shader_geometry(device, problem, variant);

    /* The other constants follow from these and the device. */
    char label[LABEL_BYTES];
    BUILTIN_LABEL(label, variant->is_bound ? "bound " : "", modules->name, geometry.is_long ? " long" : "",
                  arithmetic_names[geometry.arithmetic], bits[geometry.in_bytes],
                  geometry.second_bytes ? " with" : "", bits[geometry.second_bytes], " to",
                  bits[geometry.result_bytes]);
    *kernel = builtin_find_fused(device, NULL, label);
    if (*kernel) {
        return TWQ_OK;
    }

    builtin_code module = modules->with_addresses;
    if (variant->is_bound) {
        module = modules->with_bindings;
    } else if (geometry.arithmetic == PRIMITIVE_FLOAT_SUM && problem->type == TWQ_TYPE_F64 &&
               (device->info.features & TWQ_FEATURE_FLOAT64)) {
        module = modules->with_f64;
    }
    const uint32_t constants[PRIMITIVE_ID_COUNT] = {
        [PRIMITIVE_ID_INVOCATIONS] = geometry.invocations,
        [PRIMITIVE_ID_LANES] = geometry.lanes,
        [PRIMITIVE_ID_RUNS] = geometry.runs,
        [PRIMITIVE_ID_RUN_ELEMENTS] = geometry.run_elements,
        [PRIMITIVE_ID_ARITHMETIC] = geometry.arithmetic,
        [PRIMITIVE_ID_IN_BYTES] = geometry.in_bytes,
        [PRIMITIVE_ID_SECOND_BYTES] = geometry.second_bytes,
        [PRIMITIVE_ID_RESULT_BYTES] = geometry.result_bytes,
        [PRIMITIVE_ID_MOST_PARTS] = geometry.most_parts,
        [PRIMITIVE_ID_IS_LONG] = geometry.is_long,
    };
    spirv_kernel wanted = {.label = label,
                           .module = module,
                           .constants = constants,
                           .constant_count = PRIMITIVE_ID_COUNT,
                           .overlaps_launch = true,
                           .resident_groups = geometry.resident_groups,
                           .is_pruned = true};
    return spirv_kernel_build(device, &wanted, kernel);
}
