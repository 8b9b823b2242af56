#include "shaders/attention/geometry.h"

#include "shaders/attention/params.h"
#include "shaders/common/registers.h"

/* The sizes and limits that the shaders' code sets. */
enum {
    CELL_BYTES = 16,
    CHUNK_REGISTERS = 4,
    WORD_BYTES = 4,
    MIN_FRAGMENT_SIDE = 8,
    MAX_FRAGMENT_SIDE = 32,
    TEAM_ROWS = 4, /* of tiled.comp */
    MIN_TILED_KEYS = 4,
    MIN_TEAM_KEYS = 2, /* of decode.comp */
};

static const attention_shader_tuning *const tuned = &attention_shader_tuned;

static uint32_t round_up_to_power_of_two(uint32_t value) {
    uint32_t power = 1;
    while (power < value) {
        power *= 2;
    }
    return power;
}

static uint32_t row_chunks(const attention_shader_geometry *geometry) {
    return geometry->depth / ATTENTION_CHUNK_ELEMENTS;
}

/* The shared memory of this many rows of Q, K or V. */
static uint32_t staged_bytes(const attention_shader_geometry *geometry, uint32_t rows) {
    return rows * (row_chunks(geometry) + 1) * CELL_BYTES;
}

/* The registers that hold a step of K or V on its way from memory. Two-byte loads each take one. */
static uint32_t fetch_registers(const attention_shader_geometry *geometry, uint32_t chunks) {
    return chunks * CHUNK_REGISTERS * (geometry->alignment == ATTENTION_ELEMENT_BYTES ? 2 : 1);
}

bool attention_shader_is_lean(const twq_device *device) {
    return shader_has_register_budget(device) && device->sm.invocation_registers <= tuned->max_lean_registers;
}

static uint32_t staging_registers(const twq_device *device, const attention_shader_geometry *geometry) {
    if (attention_shader_is_lean(device)) {
        return 0;
    }
    uint64_t chunks = (uint64_t)geometry->step_keys * row_chunks(geometry);
    return fetch_registers(geometry, (uint32_t)divide_up(chunks, geometry->invocations));
}

static uint32_t max_invocations(const twq_device *device) {
    return (uint32_t)min_u64(device->info.max_invocations, device->info.max_workgroup_size.x);
}

/* Notes what a form of the kernel needs, and says whether the device has that. */
static bool fits(const twq_device *device, uint32_t shared_bytes, uint32_t registers,
                 attention_shader_geometry *geometry) {
    uint64_t budget = shader_has_register_budget(device)
                          ? shader_register_budget(device, geometry->invocations)
                          : tuned->assumed_registers;
    geometry->shared_bytes = shared_bytes;
    geometry->would_spill =
        registers + (device->sm.lacks_scalar_registers ? tuned->uniform_registers : 0) > budget;
    return !geometry->would_spill && shared_bytes <= device->info.max_shared_bytes;
}

/* Each of the three sizing functions tries forms from the fastest to the smallest. It leaves the first that
 * fits, or else the last. */

static bool try_decode(const twq_device *device, uint32_t team_keys, attention_shader_geometry *geometry) {
    uint32_t subgroup_size = shader_subgroup_size(device);
    uint32_t team_lanes = (uint32_t)min_u64(row_chunks(geometry), subgroup_size);
    uint32_t lane_chunks = row_chunks(geometry) / team_lanes;
    geometry->step_keys = geometry->invocations / team_lanes * team_keys;
    uint32_t steps_held = attention_shader_is_lean(device) ? 1 : 2;
    uint32_t results = geometry->invocations / subgroup_size * geometry->tile_rows;
    uint32_t row_registers = 2 * lane_chunks * ATTENTION_CHUNK_ELEMENTS + team_keys + 2;
    return fits(device, results * (geometry->depth + 2) * WORD_BYTES,
                geometry->tile_rows * row_registers +
                    steps_held * fetch_registers(geometry, team_keys * lane_chunks) +
                    tuned->decode_other_registers,
                geometry);
}

static void size_decode(const twq_device *device, const attention_problem *problem,
                        attention_shader_geometry *geometry) {
    const attention_shader_variant *variant = geometry->variant;
    uint32_t subgroup_size = shader_subgroup_size(device);
    geometry->depth = round_up_to_power_of_two(geometry->depth);
    bool on_cpu = device->info.type == TWQ_DEVICE_CPU;
    uint64_t most_rows = min_u64(on_cpu ? tuned->cpu_max_decode_rows : variant->rows,
                                 min_u64(row_chunks(geometry), subgroup_size));
    geometry->invocations =
        (uint32_t)min_u64(variant->width, max_u64(max_invocations(device) / subgroup_size, 1)) *
        subgroup_size;
    uint32_t rows = round_up_to_power_of_two((uint32_t)min_u64(attention_shader_rows(problem), most_rows));
    for (; rows > 0; rows /= 2) {
        geometry->tile_rows = rows;
        for (uint32_t keys = on_cpu ? MIN_TEAM_KEYS : variant->keys; keys >= MIN_TEAM_KEYS; keys /= 2) {
            if (try_decode(device, keys, geometry)) {
                return;
            }
        }
    }
}

static bool try_tiled(const twq_device *device, attention_shader_geometry *geometry) {
    uint32_t teams = geometry->tile_rows / TEAM_ROWS;
    geometry->invocations = teams * row_chunks(geometry);
    uint32_t member_keys = (uint32_t)divide_up(geometry->step_keys, row_chunks(geometry));
    uint32_t exchanged_bytes = (teams * geometry->step_keys + geometry->invocations) * CELL_BYTES +
                               geometry->tile_rows * 2 * WORD_BYTES;
    return fits(device, staged_bytes(geometry, geometry->tile_rows + geometry->step_keys) + exchanged_bytes,
                TEAM_ROWS * ATTENTION_CHUNK_ELEMENTS + member_keys * (TEAM_ROWS + ATTENTION_CHUNK_ELEMENTS) +
                    staging_registers(device, geometry) + tuned->tiled_other_registers,
                geometry);
}

static uint32_t most_step_keys(const twq_device *device, const attention_shader_variant *variant) {
    return device->info.type == TWQ_DEVICE_CPU ? tuned->cpu_max_step_keys : variant->keys;
}

/* Halves the step or the tile, whichever is longer. */
static void size_tiled(const twq_device *device, attention_shader_geometry *geometry) {
    const attention_shader_variant *variant = geometry->variant;
    uint64_t teams = min_u64(variant->width, max_invocations(device)) / row_chunks(geometry);
    geometry->tile_rows = (uint32_t)min_u64(variant->rows, teams * TEAM_ROWS);
    geometry->step_keys = most_step_keys(device, variant);
    while (!try_tiled(device, geometry) && geometry->step_keys > MIN_TILED_KEYS) {
        if (geometry->shared_bytes > device->info.max_shared_bytes &&
            geometry->tile_rows > geometry->step_keys) {
            geometry->tile_rows = geometry->tile_rows / (2 * TEAM_ROWS) * TEAM_ROWS;
        } else {
            geometry->step_keys /= 2;
        }
    }
}

static bool is_usable_side(uint32_t side) {
    return side >= MIN_FRAGMENT_SIDE && side <= MAX_FRAGMENT_SIDE && (side & (side - 1)) == 0;
}

static uint32_t volume(const twq_matrix_shape *shape) {
    return shape ? shape->m * shape->n * shape->k : 0;
}

/* Without conversions, the weights pass through an accumulator of 16 bits. twinq can carry one of bf16 in one
 * of f16. */
static bool has_narrow_sums(const twq_device_info *info, const twq_matrix_shape *like) {
    for (size_t index = 0; index < info->matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &info->matrix_shapes[index];
        if (shape->sum_type == TWQ_TYPE_F16 && shape->m == like->m && shape->n == like->n) {
            return true;
        }
    }
    return false;
}

static bool is_usable_fragment(const twq_device *device, const twq_matrix_shape *shape,
                               const attention_shader_geometry *geometry) {
    if (!is_usable_side(shape->m) || !is_usable_side(shape->n) || !is_usable_side(shape->k) ||
        shape->m > shader_subgroup_size(device)) {
        return false;
    }
    if (geometry->converts) {
        return shape->k == shape->n;
    }
    return (shape->k == shape->n || shape->k == 2 * shape->n) && has_narrow_sums(&device->info, shape);
}

static const twq_matrix_shape *find_fragment(const twq_device *device, twq_type type,
                                             const attention_shader_geometry *geometry) {
    const twq_matrix_shape *best = NULL;
    for (size_t index = 0; index < device->info.matrix_shape_count; index++) {
        const twq_matrix_shape *shape = &device->info.matrix_shapes[index];
        if (shape->input_type == type && shape->sum_type == TWQ_TYPE_F32 && volume(shape) > volume(best) &&
            is_usable_fragment(device, shape, geometry)) {
            best = shape;
        }
    }
    return best;
}

static bool try_matrix(const twq_device *device, attention_shader_geometry *geometry) {
    const twq_matrix_shape *fragment = geometry->fragment;
    uint32_t lanes = shader_subgroup_size(device);
    uint32_t operand_lanes = device->sm.operand_lanes ? device->sm.operand_lanes : lanes;
    uint32_t subgroups = geometry->invocations / lanes;
    uint32_t part_rows = geometry->variant->rows * fragment->m;
    geometry->tile_rows = subgroups / geometry->column_parts * part_rows;

    uint32_t strip_bytes = fragment->m * (fragment->k + 1) * WORD_BYTES;
    uint32_t sum_columns = geometry->depth / geometry->column_parts + geometry->step_keys + 2 * fragment->n;
    uint32_t factor_elements = part_rows * geometry->depth + (part_rows + fragment->n) * fragment->k;
    return fits(device,
                staged_bytes(geometry, (subgroups > 1 ? 2 : 1) * geometry->step_keys) +
                    subgroups * strip_bytes,
                part_rows * sum_columns / lanes + factor_elements / 2 / operand_lanes +
                    (geometry->fetches_far ? 2 : 1) * staging_registers(device, geometry) +
                    tuned->matrix_other_registers,
                geometry);
}

static bool can_halve_columns(const attention_shader_geometry *geometry) {
    uint32_t parts = 2 * geometry->column_parts;
    return geometry->variant->width % parts == 0 && geometry->depth % (parts * geometry->fragment->k) == 0;
}

static bool try_matrix_steps(const twq_device *device, attention_shader_geometry *geometry) {
    const attention_shader_variant *variant = geometry->variant;
    uint32_t keys = (uint32_t)max_u64(most_step_keys(device, variant), geometry->fragment->k);
    for (; keys >= geometry->fragment->k; keys /= 2) {
        geometry->step_keys = keys;
        if (try_matrix(device, geometry) &&
            (keys <= tuned->min_crowded_keys ||
             attention_shader_resident(device, geometry) == variant->resident)) {
            return true;
        }
    }
    return false;
}

/* Returns false if the device has no fragments for it. So it does if a subgroup has too few registers for
 * several bands of rows, since another variant has a single one. */
static bool size_matrix(const twq_device *device, twq_type type, attention_shader_geometry *geometry) {
    const attention_shader_variant *variant = geometry->variant;
    geometry->converts = (device->info.features & TWQ_FEATURE_COOPERATIVE_MATRIX2) != 0;
    geometry->fragment = find_fragment(device, type, geometry);
    if (!geometry->fragment ||
        (device->info.type == TWQ_DEVICE_CPU && geometry->depth > tuned->cpu_max_matrix_depth)) {
        return false;
    }
    geometry->invocations = variant->width * shader_subgroup_size(device);
    geometry->fetches_far = variant->rows == 1 && geometry->depth <= tuned->max_far_depth;
    if (variant->rows > 1) {
        return try_matrix_steps(device, geometry);
    }
    while (!try_matrix_steps(device, geometry) && can_halve_columns(geometry)) {
        geometry->column_parts *= 2;
    }
    return true;
}

static uint32_t shared_alignment(const attention_problem *problem) {
    uint32_t bits = attention_row_alignment(&problem->q) | attention_row_alignment(&problem->k) |
                    attention_row_alignment(&problem->v) | attention_row_alignment(&problem->out) |
                    problem->depth * ATTENTION_ELEMENT_BYTES;
    if (bits % ATTENTION_VECTOR_BYTES == 0) {
        return ATTENTION_VECTOR_BYTES;
    }
    return bits % WORD_BYTES == 0 ? WORD_BYTES : ATTENTION_ELEMENT_BYTES;
}

bool attention_shader_size(const twq_device *device, const attention_problem *problem,
                           const attention_shader_variant *variant, attention_shader_geometry *geometry) {
    const twq_device_info *info = &device->info;
    const uint32_t *depth = attention_shader_depths;
    while (*depth < problem->depth) {
        depth++;
    }
    *geometry = (attention_shader_geometry){
        .variant = variant, .alignment = shared_alignment(problem), .depth = *depth, .column_parts = 1};
    switch (variant->family) {
    case ATTENTION_SHADER_DECODE:
        size_decode(device, problem, geometry);
        break;
    case ATTENTION_SHADER_MATRIX:
        if (!size_matrix(device, problem->type, geometry)) {
            return false;
        }
        break;
    case ATTENTION_SHADER_TILED:
    case ATTENTION_SHADER_BOUND:
        size_tiled(device, geometry);
        break;
    }
    return geometry->invocations <= max_invocations(device) &&
           geometry->shared_bytes <= info->max_shared_bytes;
}

uint64_t attention_shader_resident(const twq_device *device, const attention_shader_geometry *geometry) {
    twq_figure shared = device->info.sm_shared_bytes;
    uint64_t by_shared = shared.origin ? shared.value / geometry->shared_bytes : UINT64_MAX;
    return max_u64(min_u64(geometry->variant->resident, by_shared), 1);
}
