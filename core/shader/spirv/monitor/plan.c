#include "shader/spirv/monitor/plan.h"

#include "base/numbers.h"
#include "shader/spirv/images.h"

/* An access through an address is not checked if it is larger than this, because each sink must hold it. */
enum { MOST_SINK_BYTES = 64 * 1024 };

typedef struct planner {
    monitor_plan *plan;
    const spirv_module *module;
    bool *holds_barrier; /* by function */
    shared_area **areas; /* by variable */
    shared_area *blocks;
    bool *has_unseen_writes;
} planner;

static uint32_t constant_of(const spirv_module *module, uint32_t id) {
    uint64_t value = 0;
    spirv_constant(module, id, &value);
    return (uint32_t)value;
}

bool monitor_is_barrier(const spirv_module *module, const spirv_instruction *instruction, SpvScope scope) {
    return instruction->opcode == SpvOpControlBarrier &&
           constant_of(module, instruction->operands[0]) == scope;
}

static bool reaches_barrier(const planner *p, const spirv_instruction *in) {
    return monitor_is_barrier(p->module, in, SpvScopeWorkgroup) ||
           (in->opcode == SpvOpFunctionCall && p->holds_barrier[in->operands[0]]);
}

static void find_functions_with_barriers(planner *p) {
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        uint32_t function = 0;
        FOR_EACH_INSTRUCTION(in, p->module) {
            function = in->opcode == SpvOpFunction ? in->result : function;
            if (!p->holds_barrier[function] && reaches_barrier(p, in)) {
                p->holds_barrier[function] = has_changed = true;
            }
        }
    }
}

static twq_status add_area(planner *p, const spirv_instruction *variable) {
    const path *whole = &p->plan->finder.paths[variable->result];
    shared_area *area = whole->is_packed ? NULL : p->blocks;
    area = area ? area : ARENA_NEW(&p->plan->memory, shared_area, 1);
    if (!area) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    p->blocks = whole->is_packed ? p->blocks : area;
    p->plan->has_shared_blocks |= !whole->is_packed;
    area->bytes = (uint32_t)max_u64(area->bytes, path_extent(&p->plan->finder, whole));
    area->starts_written |= variable->operand_count > 1;
    p->areas[variable->result] = area;
    return TWQ_OK;
}

static bool is_in_bound_buffer(const planner *p, const path *at) {
    const spirv_instruction *root = spirv_definition(p->module, at->root);
    return spirv_is_variable_in(root, SpvStorageClassStorageBuffer) ||
           spirv_is_variable_in(root, SpvStorageClassUniform);
}

static bool is_on_binding(const planner *p, size_t slot, uint32_t variable) {
    const twq_binding_info *info = &p->plan->interface->slots[slot].info;
    const spirv_id *decorated = spirv_lookup(p->module, variable);
    return info->set == decorated->set && info->binding == decorated->binding;
}

static uint32_t first_slot(const planner *p, uint32_t variable) {
    const spirv_id *decorated = spirv_lookup(p->module, variable);
    return (uint32_t)interface_find_slot(p->plan->interface, decorated->set, decorated->binding);
}

/* Notes that the memory behind a pointer is used in a way that the monitor does not see. */
static void lose_track(planner *p, const path *at) {
    if (p->areas[at->root]) {
        p->areas[at->root]->is_unwatched = true;
    } else if (is_in_bound_buffer(p, at)) {
        for (size_t slot = 0; slot < p->plan->interface->slot_count; slot++) {
            p->has_unseen_writes[slot] |= is_on_binding(p, slot, at->root);
        }
    }
}

/* What an instruction does through the pointer at a position among its ids, or 0 if it passes that on. */
static uint32_t access_mode(SpvOp opcode, uint32_t position) {
    if (position > 0) {
        return opcode == SpvOpCopyMemory && position == 1 ? MODE_READS : 0;
    }
    switch (opcode) {
    case SpvOpLoad:
    case SpvOpCooperativeMatrixLoadKHR:
        return MODE_READS;
    case SpvOpStore:
    case SpvOpCopyMemory:
    case SpvOpCooperativeMatrixStoreKHR:
        return MODE_WRITES;
    case SpvOpAtomicLoad:
        return MODE_ATOMIC | MODE_READS;
    case SpvOpAtomicStore:
    case SpvOpAtomicExchange:
        return MODE_ATOMIC | MODE_WRITES;
    default:
        return spirv_is_atomic(opcode) ? MODE_ATOMIC | MODE_READS | MODE_WRITES : 0;
    }
}

/* Returns false for a matrix that the whole workgroup holds, which is not followed. */
static bool measure_matrix(const planner *p, planned_site *access) {
    const spirv_instruction *in = access->instruction;
    const spirv_instruction *matrix =
        spirv_definition(p->module, in->type ? in->type : spirv_definition(p->module, in->operands[1])->type);
    const uint32_t *layout = in->operands + (in->type ? 1 : 2);
    bool by_rows = constant_of(p->module, *layout) == SpvCooperativeMatrixLayoutRowMajorKHR;
    uint32_t layout_word = (uint32_t)(layout - in->words);
    access->site.is_matrix = true;
    access->site.alignment = (uint32_t)twq_type_size(spirv_scalar_type(p->module, matrix->result));
    access->rows = (matrix_rows){
        .count = constant_of(p->module, matrix->words[by_rows ? 4 : 5]),
        .stride_word = layout_word + 1 < in->word_count ? layout_word + 1 : 0,
        .unit_bytes = access->size,
    };
    access->size = constant_of(p->module, matrix->words[by_rows ? 5 : 4]) * access->site.alignment;
    return constant_of(p->module, matrix->words[3]) == SpvScopeSubgroup;
}

static uint32_t common_divisor(uint32_t a, uint32_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

static void fit_cells_to(const planned_site *access) {
    uint32_t size = common_divisor(access->area->cell_bytes, access->size);
    size = common_divisor(size, (uint32_t)access->at->offset);
    size = common_divisor(size, access->rows.unit_bytes);
    for (uint32_t i = 0; i < access->at->step_count; i++) {
        size = common_divisor(size, access->at->steps[i].is_variable ? access->at->steps[i].stride : 0);
    }
    access->area->cell_bytes = size;
}

/* The size of the smallest scalar in a type. */
static uint32_t least_alignment(const spirv_module *module, uint32_t type) {
    uint32_t least = sizeof(uint64_t);
    uint32_t types = spirv_lookup(module, type)->scalar_types;
    for (twq_type scalar = 1; types >> scalar; scalar++) {
        least = types >> scalar & 1 ? (uint32_t)min_u64(least, twq_type_size(scalar)) : least;
    }
    return least;
}

/* Chooses the kind of an access's site, from the memory that it goes to. */
static void classify(planner *p, planned_site *access) {
    const path *at = access->at;
    monitored_shader *result = p->plan->result;
    SpvOp opcode = access->instruction->opcode;
    access->size = path_extent(&p->plan->finder, at);
    access->site.alignment = (uint32_t)min_u64(least_alignment(p->module, at->type), access->size);
    bool moves_matrix = opcode == SpvOpCooperativeMatrixLoadKHR || opcode == SpvOpCooperativeMatrixStoreKHR;
    bool is_seen = access->site.mode && access->size > 0 && (!moves_matrix || measure_matrix(p, access));
    uint64_t size = (uint64_t)access->size * max_u64(access->rows.count, 1);
    if (at->storage == SpvStorageClassPhysicalStorageBuffer) {
        if (is_seen && size <= MOST_SINK_BYTES) {
            access->site.kind = SITE_ADDRESS;
            result->follows_addresses = true;
            result->sink_bytes = (uint32_t)max_u64(result->sink_bytes, size);
        } else {
            result->has_unseen_address_writes |=
                (access->site.mode & MODE_WRITES) || opcode == SpvOpCooperativeMatrixStoreTensorNV;
        }
    } else if (!is_seen) {
        lose_track(p, at);
    } else if (is_in_bound_buffer(p, at)) {
        access->site.kind = SITE_BUFFER;
        p->plan->has_bound_matrices |= moves_matrix;
        access->site.slot = first_slot(p, at->root);
    } else if (p->areas[at->root]) {
        access->site.kind = SITE_SHARED;
        access->area = p->areas[at->root];
        fit_cells_to(access);
    }
}

static twq_status plan_pointer_use(planner *p, const spirv_instruction *in, uint32_t position) {
    planned_site access = {
        .instruction = in,
        .site = {.kind = SITE_LOCAL, .mode = access_mode(in->opcode, position)},
        .at = &p->plan->finder.paths[in->uses[position]],
        .pointer_word = in->use_positions[position],
    };
    /* Loading an image touches none of its texels. */
    access.site.mode = access.at->storage == SpvStorageClassUniformConstant ? 0 : access.site.mode;
    classify(p, &access);
    /* No call can stand before a phi or a variable, and an address that is only passed on may be anything. */
    bool can_check = in->opcode != SpvOpPhi && in->opcode != SpvOpVariable &&
                     access.at->storage != SpvStorageClassPhysicalStorageBuffer;
    bool is_needed = access.site.kind != SITE_LOCAL || (can_check && path_has_variable_index(access.at));
    return is_needed ? ARRAY_PUSH(&p->plan->sites, access) : TWQ_OK;
}

/* A vector that is a value has no pointer, so it gets a path of its own. */
static twq_status plan_component(planner *p, const spirv_instruction *in) {
    bool reads = in->opcode == SpvOpVectorExtractDynamic;
    uint32_t type = spirv_definition(p->module, in->uses[0])->type;
    const path_step step = {.index = in->uses[reads ? 1 : 2],
                            .whole = type,
                            .is_variable = true,
                            .length = spirv_definition(p->module, type)->words[3]};
    const path whole = {
        .root = in->uses[0], .steps = arena_copy(&p->plan->memory, &step, sizeof step), .step_count = 1};
    const path *at = arena_copy(&p->plan->memory, &whole, sizeof whole);
    if (!whole.steps || !at) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    return ARRAY_PUSH(
        &p->plan->sites,
        (planned_site){in, .site = {.kind = SITE_LOCAL, .mode = reads ? MODE_READS : MODE_WRITES}, .at = at});
}

/* A pointer to a texel is checked where it is made, for all the atomics that go through it. */
static uint32_t texel_mode(const spirv_instruction *access) {
    if (access->opcode != SpvOpImageTexelPointer) {
        return access->opcode == SpvOpImageWrite ? MODE_WRITES : MODE_READS;
    }
    uint32_t mode = 0;
    for (const spirv_instruction *in = access; in->opcode != SpvOpFunctionEnd; in++) {
        if (spirv_is_atomic(in->opcode) && in->uses[0] == access->result) {
            mode |= access_mode(in->opcode, 0) & (mode ? MODE_WRITES : UINT32_MAX);
        }
    }
    return mode;
}

static twq_status plan_texel(planner *p, const spirv_instruction *in) {
    spirv_origin image = spirv_find_origins(p->module, in->uses[0]).image;
    monitor_site site = {.kind = SITE_TEXEL,
                         .mode = texel_mode(in),
                         .slot = first_slot(p, image.variable),
                         .is_in_array = image.index != 0};
    p->plan->has_texels = true;
    return ARRAY_PUSH(&p->plan->sites, (planned_site){in, .site = site});
}

static twq_status plan_checks(planner *p, const spirv_instruction *in) {
    monitor_plan *plan = p->plan;
    plan->has_phases |= monitor_is_barrier(p->module, in, SpvScopeSubgroup);
    plan->has_matrices |= in->opcode == SpvOpTypeCooperativeMatrixKHR;
    if (spirv_is_variable_in(in, SpvStorageClassWorkgroup)) {
        return add_area(p, in);
    }
    if (in->opcode == SpvOpVectorExtractDynamic || in->opcode == SpvOpVectorInsertDynamic) {
        return plan_component(p, in);
    }
    bool compares = in->opcode >= SpvOpPtrEqual && in->opcode <= SpvOpPtrDiff;
    bool uses_memory = (in->in_function || in->opcode == SpvOpVariable) && !path_is_extended_by(in) &&
                       !compares && in->opcode != SpvOpArrayLength;
    for (uint32_t i = 0; uses_memory && i < in->use_count; i++) {
        if (plan->finder.paths[in->uses[i]].root) {
            TRY(plan_pointer_use(p, in, i));
        }
    }
    if (spirv_addresses_texel(in->opcode)) {
        return plan_texel(p, in);
    }
    if (!reaches_barrier(p, in)) {
        return TWQ_OK;
    }
    site_kind kind = in->opcode == SpvOpFunctionCall ? SITE_CALL : SITE_BARRIER;
    return ARRAY_PUSH(&plan->sites,
                      (planned_site){in, .number = plan->barrier_count++, .site = {.kind = kind}});
}

/* A plain read that an atomic on the same variable follows, with no barrier between them, is the usual start
 * of a compare-and-swap loop, or a test of whether the atomic is needed. So it counts as an atomic itself. */
static void mark_atomic_reads(monitor_plan *plan) {
    uint32_t stretch = 1;
    const spirv_instruction *later = plan->module->instructions.items + plan->module->instructions.count;
    for (size_t i = plan->sites.count; i-- > 0;) {
        planned_site *access = &plan->sites.items[i];
        while (later > access->instruction) {
            stretch += (--later)->opcode == SpvOpFunctionEnd;
        }
        stretch += access->site.kind == SITE_BARRIER || access->site.kind == SITE_CALL;
        if (access->site.kind != SITE_SHARED) {
            continue;
        }
        if (access->site.mode & MODE_ATOMIC) {
            access->area->atomic_ahead = stretch;
            plan->has_shared_atomics = true;
        } else if (access->site.mode == MODE_READS && access->area->atomic_ahead == stretch) {
            access->site.mode |= MODE_ATOMIC;
        }
    }
}

/* Numbers the cells of the areas that are watched. The accesses to the others keep only their indices'
 * checks. */
static void assign_cells(monitor_plan *plan) {
    for (planned_site *access = plan->sites.items; access < plan->sites.items + plan->sites.count; access++) {
        shared_area *area = access->area;
        if (area && area->is_unwatched) {
            access->site.kind = SITE_LOCAL;
        } else if (area) {
            plan->has_phases |= access->site.is_matrix;
            access->site.mode |= area->starts_written ? MODE_STARTS_WRITTEN : 0;
        }
        if (area && !area->is_unwatched && !area->has_cells) {
            area->has_cells = true;
            area->first_cell = plan->cell_count;
            plan->cell_count += (uint32_t)divide_up(area->bytes, area->cell_bytes);
        }
    }
}

/* The barriers have their numbers already. */
static void number_sites(monitor_plan *plan) {
    uint32_t next = plan->barrier_count;
    for (planned_site *site = plan->sites.items; site < plan->sites.items + plan->sites.count; site++) {
        if (site->site.kind != SITE_BARRIER && site->site.kind != SITE_CALL) {
            site->number = next++;
        }
    }
}

static twq_status begin_checks(planner *p) {
    monitor_plan *plan = p->plan;
    TRY(paths_find(plan->module, &plan->memory, &plan->finder));
    p->holds_barrier = ARENA_NEW(&plan->memory, bool, plan->module->id_count);
    p->areas = ARENA_NEW(&plan->memory, shared_area *, plan->module->id_count);
    p->has_unseen_writes = ARENA_NEW(&plan->result->module.memory, bool, plan->interface->slot_count);
    if (!p->holds_barrier || !p->areas || !p->has_unseen_writes) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    plan->result->has_unseen_writes = p->has_unseen_writes;
    find_functions_with_barriers(p);
    return TWQ_OK;
}

twq_status monitor_plan_sites(monitor_plan *plan) {
    planner p = {.plan = plan, .module = plan->module};
    TRY(ARRAY_RESERVE(&plan->sites, 1));
    if (plan->result->checks) {
        TRY(begin_checks(&p));
    }
    FOR_EACH_INSTRUCTION(in, plan->module) {
        if (spirv_is_printf(plan->module, in)) {
            plan->result->prints = true;
            TRY(ARRAY_PUSH(&plan->sites, (planned_site){in, .site = {.kind = SITE_PRINT}}));
        } else if (plan->result->checks) {
            TRY(plan_checks(&p, in));
        }
    }
    mark_atomic_reads(plan);
    assign_cells(plan);
    number_sites(plan);
    return TWQ_OK;
}
