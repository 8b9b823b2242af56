/* Sizes the GEMM shaders for a device, and builds them. */
#include <stdio.h>

#include "base/embedded.h"
#include "ops/common/builtin.h"
#include "shaders/gemm/planner.h"

EMBEDDED(gemm_khr_f16);
EMBEDDED(gemm_khr_bf16);
EMBEDDED(gemm_khr_i8);
EMBEDDED(gemm_nv2_f16);
EMBEDDED(gemm_nv2_bf16);
EMBEDDED(gemm_tiled);
EMBEDDED(gemm_tiled_bound);
EMBEDDED(gemm_sum);
EMBEDDED(gemm_sum_bound);
EMBEDDED(gemm_pack);

#define MODULE(name) ((twq_kernel_desc){.spirv = (name), .spirv_size = name##_size})

enum {
    VENDOR_NVIDIA = 0x10de,
    MIN_FRAGMENT_SIDE = 8,
    MAX_FRAGMENT_SIDE = 32,
    MIN_INVOCATIONS = 32,
    MIN_SLICES = 2,                    /* fragments of k in a step */
    MIN_TILE_SIDE = GEMM_VECTOR_BYTES, /* a chunk of the narrowest type */
    CPU_MAX_CELLS = 2,
    NV2_UNROLLED_STEPS = 8,
    LABEL_BYTES = 96,
};

/* The ids of the specialization constants. From CONSTANT_OWN on, each shader has its own. */
enum {
    CONSTANT_INVOCATIONS,
    CONSTANT_INPUT_TYPE,
    CONSTANT_TILE_M,
    CONSTANT_TILE_N,
    CONSTANT_TILE_K,
    CONSTANT_TRANSPOSED_A,
    CONSTANT_TRANSPOSED_B,
    CONSTANT_ALIGNMENT,
    CONSTANT_GROUPED,
    CONSTANT_PACKS_EVEN,
    CONSTANT_OWN,
    KHR_SUBGROUPS_M = CONSTANT_OWN,
    KHR_SUBGROUP_SIZE,
    KHR_FRAGMENT_M,
    KHR_FRAGMENT_N,
    KHR_FRAGMENT_K,
    CONSTANT_COUNT,
    NV2_UNROLLED = CONSTANT_OWN,
    NV2_OPTIONS,
    TILED_PART_M = CONSTANT_OWN,
};

static bool is_usable_side(uint32_t side) {
    return side >= MIN_FRAGMENT_SIDE && side <= MAX_FRAGMENT_SIDE && (side & (side - 1)) == 0;
}

static uint32_t volume(const twq_matrix_shape *shape) {
    return shape ? shape->m * shape->n * shape->k : 0;
}

const twq_matrix_shape *gemm_vulkan_fragment(const twq_device *device, const gemm_problem *problem) {
    const twq_matrix_shape *best = NULL;
    for (size_t index = 0; index < device->info.matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &device->info.matrix_shapes[index];
        if (shape->input_type == problem->a.type && shape->sum_type == problem->sum_type &&
            is_usable_side(shape->m) && is_usable_side(shape->n) && is_usable_side(shape->k) &&
            volume(shape) > volume(best)) {
            best = shape;
        }
    }
    return best;
}

uint32_t gemm_vulkan_alignment(const gemm_problem *problems, size_t count) {
    uint32_t alignment = GEMM_VECTOR_BYTES;
    for (size_t index = 0; index < count && alignment > 1; index++) {
        while (!gemm_is_aligned(&problems[index].a, alignment) ||
               !gemm_is_aligned(&problems[index].b, alignment)) {
            alignment = alignment == GEMM_VECTOR_BYTES ? GEMM_VECTOR_BYTES / 2 : 1;
        }
    }
    return alignment;
}

/* One input's part of khr.comp's shared memory. A fragment row of under 16 bytes still takes 16. */
static uint64_t khr_input_bytes(uint64_t rows, uint64_t columns, uint32_t fragment_row,
                                uint32_t element_bytes) {
    uint64_t spread = fragment_row * element_bytes < GEMM_VECTOR_BYTES ? 2 : 1;
    return rows * (columns * element_bytes * spread + GEMM_VECTOR_BYTES);
}

/* What the shader declares; the NV2 shader leaves it to the driver, which needs as much as the KHR one. */
static uint64_t shared_bytes(const gemm_problem *problem, const gemm_geometry *geometry) {
    const twq_matrix_shape *fragment = geometry->fragment;
    twq_shape tile = geometry->tile;
    if (!fragment) {
        return 2 * tile.k * (tile.m + tile.n) * sizeof(float);
    }
    uint32_t size = problem->a.element_bytes;
    uint64_t a = problem->a.transposed ? khr_input_bytes(tile.k, tile.m, fragment->m, size)
                                       : khr_input_bytes(tile.m, tile.k, fragment->k, size);
    uint64_t b = problem->b.transposed ? khr_input_bytes(tile.n, tile.k, fragment->k, size)
                                       : khr_input_bytes(tile.k, tile.n, fragment->n, size);
    const gemm_variant *variant = geometry->variant;
    uint64_t strip_row = tile.n * sizeof(float) + (uint64_t)variant->holders_n * 2 * GEMM_VECTOR_BYTES;
    return max_u64(a + b, (uint64_t)variant->holders_m * fragment->m * strip_row);
}

bool gemm_vulkan_size(const twq_device *device, const gemm_problem *problem, gemm_geometry *geometry) {
    static const twq_matrix_shape element = {.m = 1, .n = 1, .k = 1};
    const twq_device_info *info = &device->info;
    const gemm_variant *variant = geometry->variant;
    const twq_matrix_shape *cell = geometry->fragment ? geometry->fragment : &element;
    geometry->invocations =
        variant->holders_m * variant->holders_n * (geometry->fragment ? info->subgroup_size : 1);
    if (geometry->invocations < MIN_INVOCATIONS || geometry->invocations > info->max_invocations ||
        geometry->invocations > info->max_workgroup_size.x) {
        return false;
    }

    /* A CPU driver expands every product of fragments, and would take minutes to compile many. */
    bool few_cells = geometry->fragment && info->type == TWQ_DEVICE_CPU;
    uint64_t most_cells = few_cells ? CPU_MAX_CELLS : UINT64_MAX;
    twq_shape *tile = &geometry->tile;
    tile->m = max_u64(variant->holders_m * min_u64(variant->cells_m, most_cells) * cell->m, MIN_TILE_SIDE);
    tile->n = max_u64(variant->holders_n * min_u64(variant->cells_n, most_cells) * cell->n, MIN_TILE_SIDE);
    uint64_t min_depth =
        max_u64((uint64_t)MIN_SLICES * cell->k, GEMM_VECTOR_BYTES / problem->a.element_bytes);
    tile->k = max_u64(min_u64(variant->cells_k, most_cells) * cell->k, min_depth);
    if (geometry->fragment && geometry->alignment == 1 && tile->k > min_depth) {
        tile->k /= 2; /* each chunk in flight takes twice the registers */
    }
    for (; tile->k >= min_depth; tile->k /= 2) {
        if (shared_bytes(problem, geometry) <= info->max_shared_bytes) {
            return true;
        }
    }
    return false;
}

/* `values` holds the constants by id; those that every shader has are set here. */
static twq_status build(twq_device *device, twq_kernel_desc module, const char *label, twq_type input_type,
                        uint32_t values[CONSTANT_COUNT], twq_kernel **kernel) {
    values[CONSTANT_INPUT_TYPE] = input_type;
    values[CONSTANT_PACKS_EVEN] = device->info.vendor_id == VENDOR_NVIDIA;
    twq_constant constants[CONSTANT_COUNT];
    for (uint32_t id = 0; id < CONSTANT_COUNT; id++) {
        constants[id] = twq_integer_constant(id, values[id]);
    }
    builtin_request request = {.desc = module};
    request.desc.struct_size = sizeof request.desc;
    request.desc.constants = constants;
    request.desc.constant_count = CONSTANT_COUNT;
    request.desc.label = label;
    return kernel_get_builtin(device, &request, kernel);
}

static twq_kernel_desc multiplier_module(gemm_family family, twq_type type) {
    switch (family) {
    case GEMM_KHR:
        if (type == TWQ_TYPE_I8) {
            return MODULE(gemm_khr_i8);
        }
        return type == TWQ_TYPE_F16 ? MODULE(gemm_khr_f16) : MODULE(gemm_khr_bf16);
    case GEMM_NV2:
        return type == TWQ_TYPE_F16 ? MODULE(gemm_nv2_f16) : MODULE(gemm_nv2_bf16);
    case GEMM_TILED:
        return MODULE(gemm_tiled);
    default:
        return MODULE(gemm_tiled_bound);
    }
}

twq_status gemm_vulkan_multiplier(twq_device *device, const gemm_problem *problem,
                                  const gemm_geometry *geometry, uint32_t options, bool grouped,
                                  twq_kernel **kernel) {
    const gemm_variant *variant = geometry->variant;
    uint32_t values[CONSTANT_COUNT] = {
        [CONSTANT_INVOCATIONS] = geometry->invocations,  [CONSTANT_TILE_M] = (uint32_t)geometry->tile.m,
        [CONSTANT_TILE_N] = (uint32_t)geometry->tile.n,  [CONSTANT_TILE_K] = (uint32_t)geometry->tile.k,
        [CONSTANT_TRANSPOSED_A] = problem->a.transposed, [CONSTANT_TRANSPOSED_B] = problem->b.transposed,
        [CONSTANT_ALIGNMENT] = geometry->alignment,      [CONSTANT_GROUPED] = grouped,
    };
    char suffix[LABEL_BYTES / 4] = "";
    if (variant->family == GEMM_KHR) {
        values[KHR_SUBGROUPS_M] = variant->holders_m;
        values[KHR_SUBGROUP_SIZE] = device->info.subgroup_size;
        values[KHR_FRAGMENT_M] = geometry->fragment->m;
        values[KHR_FRAGMENT_N] = geometry->fragment->n;
        values[KHR_FRAGMENT_K] = geometry->fragment->k;
    } else if (variant->family == GEMM_NV2) {
        values[NV2_UNROLLED] = NV2_UNROLLED_STEPS;
        values[NV2_OPTIONS] = options;
        (void)snprintf(suffix, sizeof suffix, " options %u", options);
    } else {
        values[TILED_PART_M] = variant->cells_m;
    }
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "gemm %s %s %c%c align %u%s", variant->name,
                   twq_type_name(problem->a.type), problem->a.transposed ? 't' : 'n',
                   problem->b.transposed ? 't' : 'n', geometry->alignment, grouped ? " grouped" : suffix);
    return build(device, multiplier_module(variant->family, problem->a.type), label, problem->a.type, values,
                 kernel);
}

static twq_status build_helper(twq_device *device, twq_kernel_desc module, const char *name,
                               uint32_t invocations, twq_type input_type, twq_kernel **kernel) {
    uint32_t values[CONSTANT_COUNT] = {[CONSTANT_INVOCATIONS] = invocations};
    char label[LABEL_BYTES];
    (void)snprintf(label, sizeof label, "gemm %s %s", name, twq_type_name(input_type));
    return build(device, module, label, input_type, values, kernel);
}

twq_status gemm_vulkan_summer(twq_device *device, twq_type input_type, bool bound, twq_kernel **kernel) {
    return build_helper(device, bound ? MODULE(gemm_sum_bound) : MODULE(gemm_sum),
                        bound ? "bound_sum" : "sum", GEMM_SUM_INVOCATIONS, input_type, kernel);
}

twq_status gemm_vulkan_packer(twq_device *device, twq_type input_type, twq_kernel **kernel) {
    return build_helper(device, MODULE(gemm_pack), "pack", GEMM_PACK_INVOCATIONS, input_type, kernel);
}
