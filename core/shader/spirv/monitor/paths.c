#include "shader/spirv/monitor/paths.h"

#include "base/numbers.h"
#include "shader/spirv/rewrite/image_code.h"

static const spirv_member no_member;
static const path_step no_steps[1];

static uint32_t saturated(uint64_t value) {
    return (uint32_t)min_u64(value, UINT32_MAX);
}

bool path_is_extended_by(const spirv_instruction *instruction) {
    return instruction->opcode == SpvOpAccessChain || instruction->opcode == SpvOpInBoundsAccessChain ||
           instruction->opcode == SpvOpCopyObject;
}

bool path_has_variable_index(const path *at) {
    bool found = false;
    for (uint32_t i = 0; i < at->step_count; i++) {
        found |= at->steps[i].is_variable;
    }
    return found;
}

uint32_t path_extent(const path_finder *finder, const path *at) {
    const id_facts *facts = &finder->types.facts[at->type];
    if (at->is_packed) {
        return saturated(facts->packed_size);
    }
    if (spirv_definition(finder->module, at->type)->opcode == SpvOpTypeVector) {
        return saturated((facts->length - 1) * type_stride(&finder->types, at->type, at->member) +
                         facts->alignment);
    }
    return saturated(type_extent(&finder->types, at->type, at->member));
}

static uint64_t packed_offset(const path_finder *finder, const spirv_instruction *whole, uint32_t member) {
    uint64_t offset = 0;
    for (uint32_t i = 0; i <= member; i++) {
        const id_facts *part = &finder->types.facts[whole->uses[i]];
        offset = round_up(offset, max_u64(part->alignment, 1)) + (i < member ? part->packed_size : 0);
    }
    return offset;
}

static bool is_known_in_range(const spirv_module *module, uint32_t index, uint64_t length, uint64_t *value) {
    twq_type type = spirv_scalar_type(module, spirv_definition(module, index)->type);
    return spirv_constant(module, index, value) && spirv_sign_extend(*value, type) >= 0 && *value < length;
}

/* Moves a path by one index. */
static path_step take_step(const path_finder *finder, path *at, uint32_t index) {
    const spirv_module *module = finder->module;
    const spirv_instruction *whole = spirv_definition(module, at->type);
    const spirv_instruction *guard =
        at->storage == SpvStorageClassUniformConstant ? image_index_guard(module, index) : NULL;
    index = guard ? guard->uses[1] : index;
    path_step step = {.index = index, .whole = at->type};
    uint64_t value = 0;
    if (whole->opcode == SpvOpTypeStruct) {
        spirv_constant(module, index, &value);
        step.constant = (uint32_t)value;
        at->member = &spirv_lookup(module, at->type)->members[value];
        at->offset += at->is_packed ? packed_offset(finder, whole, step.constant) : at->member->offset;
        at->type = whole->uses[value];
        return step;
    }
    /* A cooperative matrix has no length here, so its index is not checked. */
    at->type = whole->words[2];
    const spirv_id *part = spirv_lookup(module, at->type);
    step.length = saturated(finder->types.facts[step.whole].length);
    step.picks_buffer =
        (part->is_block || part->is_buffer_block) && at->member == &no_member &&
        (at->storage == SpvStorageClassStorageBuffer || at->storage == SpvStorageClassUniform);
    step.stride = at->is_packed ? saturated(finder->types.facts[at->type].packed_size)
                                : type_stride(&finder->types, step.whole, at->member);
    step.stride = step.picks_buffer ? 0 : step.stride;
    step.is_variable = whole->opcode != SpvOpTypeCooperativeMatrixKHR &&
                       !is_known_in_range(module, index, step.length, &value);
    if (!step.is_variable) {
        step.constant = (uint32_t)value;
        at->offset += value * step.stride;
    }
    return step;
}

static twq_status extend(path_finder *finder, const spirv_instruction *chain) {
    path at = finder->paths[chain->uses[0]];
    path_step *steps = ARENA_NEW(finder->memory, path_step, at.step_count + chain->use_count - 1);
    if (!steps) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < at.step_count; i++) {
        steps[i] = at.steps[i];
    }
    for (uint32_t i = 1; i < chain->use_count; i++) {
        steps[at.step_count++] = take_step(finder, &at, chain->uses[i]);
    }
    at.steps = steps;
    finder->paths[chain->result] = at;
    return TWQ_OK;
}

static path root_path(const spirv_module *module, uint32_t id, const spirv_instruction *pointer_type) {
    path root = {.root = id,
                 .storage = pointer_type->words[2],
                 .type = pointer_type->words[3],
                 .steps = no_steps,
                 .member = &no_member};
    root.is_packed = root.storage == SpvStorageClassWorkgroup && !spirv_lookup(module, root.type)->is_block;
    return root;
}

twq_status paths_find(const spirv_module *module, arena *memory, path_finder *finder) {
    *finder = (path_finder){
        .module = module,
        .types = {.module = module, .facts = ARENA_NEW(memory, id_facts, module->id_count)},
        .paths = ARENA_NEW(memory, path, module->id_count),
        .memory = memory,
    };
    if (!finder->types.facts || !finder->paths) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(reflect_types(&finder->types));
    FOR_EACH_INSTRUCTION(in, module) {
        const spirv_instruction *type = spirv_definition(module, in->type);
        if (type->opcode != SpvOpTypePointer || in->opcode == SpvOpFunction) {
            continue;
        }
        if (path_is_extended_by(in) && finder->paths[in->uses[0]].root) {
            TRY(extend(finder, in));
        } else {
            finder->paths[in->result] = root_path(module, in->result, type);
        }
    }
    return TWQ_OK;
}
