#include "shaders/gemm/geometry.h"

#include <limits.h>

#include "shaders/common/registers.h"
#include "shaders/gemm/params.h"

/* The limits that the shaders' code sets. */
enum {
    MIN_FRAGMENT_SIDE = 8,
    MAX_FRAGMENT_SIDE = 32,
    MIN_INVOCATIONS = 32,
    MIN_PIPELINED_SLICES = 2,
    MIN_TILE_SIDE = GEMM_VECTOR_BYTES, /* one 16-byte load of the narrowest type */
    MIN_GEMV_LOADS = 4,
    MAX_GEMV_PART_M = 4, /* each row has an address and a chunk of its own, in registers */
    WORD_BYTES = 4,
    WINDOW_WORDS = 3,
    PARKED_BYTES = sizeof(gemm_task) + 16, /* see parking.glsl */
};

static bool is_usable_side(uint32_t side) {
    return side >= MIN_FRAGMENT_SIDE && side <= MAX_FRAGMENT_SIDE && (side & (side - 1)) == 0;
}

static uint32_t volume(const twq_matrix_shape *shape) {
    return shape ? shape->m * shape->n * shape->k : 0;
}

const twq_matrix_shape *gemm_shader_fragment(const twq_device *device, const gemm_problem *problem) {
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

/* The shared memory that fragments.glsl takes for one step of one input. A fragment's row takes 16 bytes even
 * if it has only 8, and each row of the step ends with 16 bytes of padding. */
static uint64_t khr_input_bytes(uint64_t rows, uint64_t columns, uint32_t fragment_columns,
                                uint32_t element_bytes) {
    uint64_t spread = fragment_columns * element_bytes < GEMM_VECTOR_BYTES ? 2 : 1;
    return rows * (columns * element_bytes * spread + GEMM_VECTOR_BYTES);
}

/* The shared memory of a kernel on the matrix units. nv2.comp declares none, but its driver needs as much as
 * khr.comp. */
static uint64_t matrix_shared_bytes(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    const twq_matrix_shape *fragment = geometry->fragment;
    twq_shape tile = geometry->tile;
    uint32_t size = problem->a.element_bytes;
    uint64_t a = problem->a.transposed ? khr_input_bytes(tile.k, tile.m, fragment->m, size)
                                       : khr_input_bytes(tile.m, tile.k, fragment->k, size);
    uint64_t b = problem->b.transposed ? khr_input_bytes(tile.n, tile.k, fragment->k, size)
                                       : khr_input_bytes(tile.k, tile.n, fragment->n, size);
    /* The epilogue reuses the memory for one row of fragments from each subgroup, with padded rows. */
    uint64_t epilogue_row = tile.n * WORD_BYTES + (uint64_t)geometry->grid_n * 2 * GEMM_VECTOR_BYTES;
    return max_u64(a + b, (uint64_t)geometry->grid_m * fragment->m * epilogue_row);
}

static uint64_t shared_bytes(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    uint64_t elements = geometry->tile.k * (geometry->tile.m + geometry->tile.n);
    switch (geometry->variant->family) {
    case GEMM_SHADER_KHR:
    case GEMM_SHADER_NV2:
        return matrix_shared_bytes(problem, geometry);
    case GEMM_SHADER_LEAN_KHR:
        return matrix_shared_bytes(problem, geometry) + PARKED_BYTES;
    case GEMM_SHADER_TILED:
    case GEMM_SHADER_BOUND:
        return 2 * elements * WORD_BYTES; /* two stages, widened to the sums' type */
    case GEMM_SHADER_LEAN_TILED:
    case GEMM_SHADER_LEAN_BOUND:
        return elements * WORD_BYTES + PARKED_BYTES;
    case GEMM_SHADER_DOT:
        return elements * problem->a.element_bytes + PARKED_BYTES;
    case GEMM_SHADER_F64:
    case GEMM_SHADER_F64_BOUND:
    case GEMM_SHADER_F64_EMULATED:
        return (elements + geometry->tile.k) * sizeof(double);
    case GEMM_SHADER_GEMV:
        /* It holds the sums of half the invocations, and this is the most that those can be. */
        return (uint64_t)geometry->invocations / 2 * gemm_shader_tuned.gemv_max_sums * WORD_BYTES;
    }
    UNREACHABLE();
}

/* The registers of an invocation that hold its share of a step on its way from memory. */
static uint64_t fetch_registers(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    uint64_t depth_bytes = geometry->tile.k * problem->a.element_bytes;
    uint64_t round_bytes = (uint64_t)geometry->invocations * GEMM_VECTOR_BYTES;
    uint64_t chunks = divide_up(geometry->tile.m * depth_bytes, round_bytes) +
                      divide_up(geometry->tile.n * depth_bytes, round_bytes);
    return chunks * (GEMM_VECTOR_BYTES / WORD_BYTES) * (geometry->alignment == 1 ? 2 : 1);
}

/* The registers in which gather.glsl keeps the window of each of an invocation's rows of A, its position
 * within them, and the distance of a step. */
static uint64_t window_registers(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    if (!gemm_is_gathered(problem)) {
        return 0;
    }
    uint64_t step_bytes = geometry->tile.m * geometry->tile.k * problem->a.element_bytes;
    uint64_t rows = divide_up(step_bytes, (uint64_t)geometry->invocations * GEMM_VECTOR_BYTES);
    return (rows + 2) * WINDOW_WORDS;
}

/* The registers of an invocation that hold the inputs which are being multiplied. */
static uint64_t operand_registers(const twq_device *device, const gemm_problem *problem,
                                  const gemm_shader_geometry *geometry) {
    uint64_t part_m = geometry->tile.m / geometry->grid_m;
    uint64_t part_n = geometry->tile.n / geometry->grid_n;
    const twq_matrix_shape *fragment = geometry->fragment;
    if (!fragment) {
        return part_m + part_n;
    }
    uint64_t lanes = device->sm.operand_lanes ? device->sm.operand_lanes : shader_subgroup_size(device);
    uint64_t depth_words = fragment->k * problem->a.element_bytes / WORD_BYTES;
    /* lean_khr.comp holds one fragment of A at a time. */
    uint64_t rows = gemm_shader_is_lean(geometry->variant) ? fragment->m : part_m;
    /* An input whose rows do not run along k is loaded one element at a time, and packed. */
    uint64_t packed_inputs = problem->a.transposed + !problem->b.transposed;
    return (rows + part_n) * depth_words / lanes + packed_inputs * WORD_BYTES / problem->a.element_bytes;
}

/* The columns of the output that an invocation of gemv.comp sums. */
static uint32_t gemv_part_n(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    return problem->b.transposed ? geometry->loads : GEMM_VECTOR_BYTES / problem->a.element_bytes;
}

/* The weights or other elements of B that 16 bytes hold. */
static uint32_t chunk_of_b(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    uint32_t bits = geometry->weight_bits > 0 ? geometry->weight_bits : problem->a.element_bytes * CHAR_BIT;
    return GEMM_VECTOR_BYTES * CHAR_BIT / bits;
}

/* The registers of an invocation of gemv.comp that hold its sums, its chunks of B, and the matching chunks
 * and a widened quad of each row of A. Of a B that is not transposed, compilers keep about two chunks
 * widened. */
static uint64_t gemv_registers(const gemm_problem *problem, const gemm_shader_geometry *geometry) {
    uint64_t part_n = gemv_part_n(problem, geometry);
    uint64_t chunks_of_row = chunk_of_b(problem, geometry) * problem->a.element_bytes / GEMM_VECTOR_BYTES;
    uint64_t chunks =
        geometry->loads * (geometry->alignment == 1 ? 2ULL : 1) + geometry->part_m * (chunks_of_row + 1);
    uint64_t widened = problem->b.transposed ? 0 : 2 * part_n;
    return geometry->part_m * part_n + chunks * (GEMM_VECTOR_BYTES / WORD_BYTES) + widened;
}

/* An estimate of the registers that an invocation needs. */
static uint64_t registers(const twq_device *device, const gemm_problem *problem,
                          const gemm_shader_geometry *geometry) {
    const gemm_shader_tuning *tuned = &gemm_shader_tuned;
    uint64_t converting = (geometry->alignment < GEMM_VECTOR_BYTES ? tuned->aligning_registers : 0) +
                          (geometry->weight_bits > 0 ? tuned->widening_registers : 0);
    if (geometry->variant->family == GEMM_SHADER_GEMV) {
        return gemv_registers(problem, geometry) + converting + tuned->other_registers;
    }
    converting += window_registers(problem, geometry);
    uint64_t sums = geometry->tile.m * geometry->tile.n / geometry->invocations;
    uint64_t operands = operand_registers(device, problem, geometry);
    uint64_t fetched = fetch_registers(problem, geometry);
    if (gemm_shader_is_f64(geometry->variant)) {
        return 2 * (sums + operands) + fetched + tuned->other_registers; /* an f64 takes two */
    }
    if (gemm_shader_is_lean(geometry->variant)) {
        return sums + max_u64(operands, fetched) + converting + tuned->lean_other_registers;
    }
    if (device->sm.lacks_scalar_registers) {
        /* A pipelined kernel's uniform values alone would take half of Intel's registers. */
        return UINT64_MAX;
    }
    /* A pipeline holds two slices of operands, and the next step. */
    return sums + 2 * operands + fetched + converting + tuned->other_registers;
}

static bool fits_registers(const twq_device *device, const gemm_problem *problem,
                           const gemm_shader_geometry *geometry) {
    return !shader_has_register_budget(device) ||
           registers(device, problem, geometry) <= shader_register_budget(device, geometry->invocations);
}

/* Halves the step until it fits both shared memory and the registers, or else until it fits shared memory. */
static bool fit_depth(const twq_device *device, const gemm_problem *problem, uint64_t min_depth,
                      gemm_shader_geometry *geometry) {
    while (shared_bytes(problem, geometry) > device->info.max_shared_bytes) {
        geometry->tile.k /= 2;
        if (geometry->tile.k < min_depth) {
            return false;
        }
    }
    uint64_t full_depth = geometry->tile.k;
    while (geometry->tile.k >= min_depth && !fits_registers(device, problem, geometry)) {
        geometry->tile.k /= 2;
    }
    geometry->would_spill = geometry->tile.k < min_depth;
    if (geometry->would_spill) {
        geometry->tile.k = full_depth;
    }
    return true;
}

/* Divides a lean variant's tile among subgroups, whatever their size and the fragments' shape. The parts are
 * as square as can be, so that each fragment is used most often. Returns false if a part is less than a
 * fragment. */
static bool divide_tile(uint32_t subgroup_size, gemm_shader_geometry *geometry) {
    const twq_matrix_shape *fragment = geometry->fragment;
    twq_shape part = geometry->tile;
    for (uint32_t threads = subgroup_size; threads < geometry->invocations; threads *= 2) {
        bool halves_n = part.n > fragment->n && (part.n >= part.m || part.m == fragment->m);
        *(halves_n ? &part.n : &part.m) /= 2;
    }
    if (part.m < fragment->m || part.n < fragment->n || subgroup_size > geometry->invocations) {
        return false;
    }
    geometry->grid_m = (uint32_t)(geometry->tile.m / part.m);
    geometry->grid_n = (uint32_t)(geometry->tile.n / part.n);
    return true;
}

/* Sets the workgroup and the tile at its full depth. */
static bool size_tile(const twq_device *device, gemm_shader_geometry *geometry) {
    const gemm_shader_variant *variant = geometry->variant;
    const twq_matrix_shape *fragment = geometry->fragment;
    geometry->grid_m = variant->grid_m;
    geometry->grid_n = variant->grid_n;
    geometry->invocations = variant->grid_m * variant->grid_n;
    twq_shape *tile = &geometry->tile;
    if (!fragment || gemm_shader_is_lean(variant)) {
        *tile =
            twq_mnk((uint64_t)variant->grid_m * variant->part_m, (uint64_t)variant->grid_n * variant->part_n,
                    (uint64_t)variant->step_k * (fragment ? fragment->k : 1));
        return !fragment || divide_tile(shader_subgroup_size(device), geometry);
    }
    uint64_t most = device->info.type == TWQ_DEVICE_CPU ? gemm_shader_tuned.cpu_max_fragments : UINT64_MAX;
    geometry->invocations *= shader_subgroup_size(device);
    tile->m = max_u64(variant->grid_m * min_u64(variant->part_m, most) * fragment->m, MIN_TILE_SIDE);
    tile->n = max_u64(variant->grid_n * min_u64(variant->part_n, most) * fragment->n, MIN_TILE_SIDE);
    tile->k = min_u64(variant->step_k, most) * fragment->k;
    return true;
}

/* Sets the loads and the rows of an invocation of gemv.comp. An unaligned chunk takes two loads, so such a B
 * gets the fewest. So does a device that is short of registers, and if that is not enough, it gets fewer
 * rows. */
static void size_gemv_part(const twq_device *device, const gemm_problem *problem,
                           gemm_shader_geometry *geometry) {
    const gemm_shader_variant *variant = geometry->variant;
    bool b_is_aligned = geometry->alignment == GEMM_VECTOR_BYTES || geometry->weight_bits > 0;
    geometry->loads = b_is_aligned ? variant->step_k : MIN_GEMV_LOADS;
    uint32_t most_rows = gemm_shader_tuned.gemv_max_sums / gemv_part_n(problem, geometry);
    geometry->part_m = (uint32_t)min_u64(min_u64(variant->part_m, MAX_GEMV_PART_M), most_rows);
    if (!fits_registers(device, problem, geometry)) {
        geometry->loads = MIN_GEMV_LOADS;
    }
    while (geometry->part_m > 1 && !fits_registers(device, problem, geometry)) {
        geometry->part_m /= 2;
    }
}

static bool size_gemv(const twq_device *device, const gemm_problem *problem, gemm_shader_geometry *geometry) {
    const gemm_shader_variant *variant = geometry->variant;
    size_gemv_part(device, problem, geometry);
    geometry->grid_m = variant->part_m / geometry->part_m;
    geometry->grid_n = problem->b.transposed ? 1 : variant->part_n;
    uint64_t along_k = geometry->invocations / (geometry->grid_m * geometry->grid_n);
    geometry->tile.m = variant->part_m;
    geometry->tile.n = (uint64_t)geometry->grid_n * gemv_part_n(problem, geometry);
    geometry->tile.k = along_k * (problem->b.transposed ? chunk_of_b(problem, geometry) : geometry->loads);
    return shared_bytes(problem, geometry) <= device->info.max_shared_bytes;
}

bool gemm_shader_size(const twq_device *device, const gemm_problem *problem, gemm_shader_geometry *geometry) {
    const twq_device_info *info = &device->info;
    if (!size_tile(device, geometry) || geometry->invocations < MIN_INVOCATIONS ||
        geometry->invocations > info->max_invocations || geometry->invocations > info->max_workgroup_size.x) {
        return false;
    }
    if (geometry->variant->family == GEMM_SHADER_GEMV) {
        return size_gemv(device, problem, geometry);
    }
    bool lean = gemm_shader_is_lean(geometry->variant);
    uint64_t slice_depth = geometry->fragment ? geometry->fragment->k : 1;
    uint64_t min_depth = max_u64(slice_depth * (lean ? 1 : MIN_PIPELINED_SLICES),
                                 GEMM_VECTOR_BYTES / problem->a.element_bytes);
    uint64_t *depth = &geometry->tile.k;
    if (geometry->variant->family == GEMM_SHADER_DOT) {
        *depth /= problem->a.element_bytes; /* its step is given in bytes */
    }
    *depth = max_u64(*depth, min_depth);
    if ((geometry->fragment || lean) && geometry->alignment == 1 && *depth > min_depth) {
        *depth /= 2; /* an unaligned load in flight takes twice the registers */
    }
    return fit_depth(device, problem, min_depth, geometry);
}
