/* Turns a shader's buffers, images and samplers into the slots that a launch binds.
 *
 * Slots are ordered by set and binding. An array takes a slot for each element, variables on the
 * same binding share their slots, and a binding that is skipped within a set leaves an unused slot. */
#include <inttypes.h>
#include <string.h>

#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/reflect/reflect.h"
#include "shader/spirv/images.h"
#include "shader/spirv/notes.h"

typedef struct bound_variable {
    shader_slot slot; /* for an array, the slot of its first element */
    uint64_t element_count;
    size_t order; /* its position among the module's bound variables */
} bound_variable;

typedef ARRAY(bound_variable) variable_list;

static void describe_image(const spirv_module *module, uint32_t type, twq_binding_info *info) {
    spirv_image_type image = spirv_describe_image(module, type);
    info->kind = image.kind;
    info->dimensions = image.dimensions;
    info->layered = image.layered;
    info->format = image.format;
    info->type = image.type;
}

static twq_status describe_variable(const reflection *state, const spirv_instruction *variable,
                                    bound_variable *described) {
    const spirv_id *id = spirv_lookup(state->module, variable->result);
    uint32_t type = spirv_variable_type(state->module, variable);
    const spirv_instruction *outer = spirv_definition(state->module, type);
    if (id->set >= SHADER_MAX_SETS) {
        return FAIL(TWQ_ERROR_LIMIT, "set %" PRIu32 " is past the limit of %d sets", id->set,
                    SHADER_MAX_SETS);
    }
    uint32_t block_type = outer->opcode == SpvOpTypeArray ? outer->words[2] : type;
    const spirv_id *block = spirv_lookup(state->module, block_type);
    const char *block_name =
        block->name && !spirv_is_opaque(state->module, variable->result) ? block->name : "";
    described->element_count = outer->opcode == SpvOpTypeArray ? state->facts[type].length : 1;
    described->slot.block_name = block_name;
    described->slot.info = (twq_binding_info){
        .struct_size = sizeof(twq_binding_info),
        .name = id->name && id->name[0] ? id->name : block_name,
        .set = id->set,
        .binding = id->binding,
        .access = state->facts[variable->result].access,
        .uniform = spirv_is_variable_in(variable, SpvStorageClassUniform) && !block->is_buffer_block,
        .type = state->facts[block_type].scalar,
        .min_size = state->facts[block_type].extent,
    };
    if (spirv_is_variable_in(variable, SpvStorageClassUniformConstant)) {
        describe_image(state->module, type, &described->slot.info);
    } else if (described->slot.info.uniform) {
        described->slot.info.access = described->slot.info.access ? TWQ_ACCESS_READ : 0;
    }
    return TWQ_OK;
}

/* Sorts by set and binding. Within one binding, the first variable that the code uses comes first. */
static int compare_variables(const void *left, const void *right) {
    const bound_variable *a = left;
    const bound_variable *b = right;
    const uint64_t keys_a[] = {a->slot.info.set, a->slot.info.binding, !a->slot.info.access, a->order};
    const uint64_t keys_b[] = {b->slot.info.set, b->slot.info.binding, !b->slot.info.access, b->order};
    for (size_t i = 0; i < COUNT_OF(keys_a); i++) {
        if (keys_a[i] != keys_b[i]) {
            return keys_a[i] < keys_b[i] ? -1 : 1;
        }
    }
    return 0;
}

static bool is_for_sampling(twq_slot_kind kind) {
    return kind == TWQ_SLOT_COMBINED_IMAGE || kind == TWQ_SLOT_SAMPLED_IMAGE || kind == TWQ_SLOT_SAMPLER;
}

/* An image and a sampler on one binding make a combined slot, which is how HLSL spells one. */
static twq_status merge_images(twq_binding_info *info, const twq_binding_info *other) {
    twq_binding_info first = info->kind == TWQ_SLOT_SAMPLER ? *other : *info;
    const twq_binding_info *second = other->kind == TWQ_SLOT_SAMPLER ? &first : other;
    bool combines = info->kind != other->kind && is_for_sampling(info->kind) && is_for_sampling(other->kind);
    if ((info->kind != other->kind && !combines) || first.dimensions != second->dimensions ||
        first.layered != second->layered || first.type != second->type ||
        (info->format && other->format && info->format != other->format)) {
        return FAIL(TWQ_ERROR_COMPILE,
                    "\"%s\" and \"%s\" share set %" PRIu32 ", binding %" PRIu32
                    ", but differ in their kind, dimensions, type or format",
                    info->name, other->name, info->set, info->binding);
    }
    *info = first;
    info->kind = combines ? TWQ_SLOT_COMBINED_IMAGE : info->kind;
    info->format = info->format ? info->format : other->format;
    info->access |= other->access;
    return TWQ_OK;
}

/* Adds what another variable on the same binding needs to the first one. */
static twq_status merge_alias(bound_variable *leader, const bound_variable *alias) {
    twq_binding_info *info = &leader->slot.info;
    const twq_binding_info *other = &alias->slot.info;
    leader->element_count = max_u64(leader->element_count, alias->element_count);
    if (!other->access) {
        return TWQ_OK;
    }
    if (info->kind != TWQ_SLOT_BUFFER || other->kind != TWQ_SLOT_BUFFER) {
        return merge_images(info, other);
    }
    if (info->uniform != other->uniform) {
        return FAIL(TWQ_ERROR_COMPILE,
                    "set %" PRIu32 ", binding %" PRIu32 " is both a uniform block and a storage block",
                    info->set, info->binding);
    }
    info->access |= other->access;
    info->type = info->type == other->type ? info->type : TWQ_TYPE_NONE;
    info->min_size = max_u64(info->min_size, other->min_size);
    return TWQ_OK;
}

static twq_status list_variables(const reflection *state, variable_list *variables) {
    FOR_EACH_INSTRUCTION(variable, state->module) {
        if (spirv_is_variable_in(variable, SpvStorageClassStorageBuffer) ||
            spirv_is_variable_in(variable, SpvStorageClassUniform) ||
            (variable->opcode == SpvOpVariable && spirv_is_opaque(state->module, variable->result))) {
            bound_variable described = {.order = variables->count};
            TRY(describe_variable(state, variable, &described));
            TRY(ARRAY_PUSH(variables, described));
        }
    }
    if (variables->count > 0) {
        qsort(variables->items, variables->count, sizeof *variables->items, compare_variables);
    }
    return TWQ_OK;
}

/* Keeps the names of all the variables, and then leaves one variable for each binding. */
static twq_status merge_aliases(shader *result, variable_list *variables) {
    shader_interface *interface = &result->interface;
    interface->variables = ARENA_NEW(&result->memory, shader_slot, variables->count);
    if (!interface->variables) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    interface->variable_count = variables->count;
    size_t kept = 0;
    for (size_t i = 0; i < variables->count; i++) {
        const bound_variable *variable = &variables->items[i];
        const twq_binding_info *last = kept > 0 ? &variables->items[kept - 1].slot.info : NULL;
        interface->variables[i] = variable->slot;
        if (last && last->set == variable->slot.info.set && last->binding == variable->slot.info.binding) {
            TRY(merge_alias(&variables->items[kept - 1], variable));
        } else {
            variables->items[kept++] = *variable;
        }
    }
    variables->count = kept;
    return TWQ_OK;
}

/* The first binding of a variable's set that the variables before it have not taken. */
static uint32_t first_free_binding(const variable_list *variables, size_t index) {
    const twq_binding_info *previous = index > 0 ? &variables->items[index - 1].slot.info : NULL;
    return previous && previous->set == variables->items[index].slot.info.set ? previous->binding + 1 : 0;
}

static twq_status place_slots(shader *result, const variable_list *variables) {
    uint64_t count = 0;
    for (size_t i = 0; i < variables->count; i++) {
        const bound_variable *variable = &variables->items[i];
        count += variable->slot.info.binding - first_free_binding(variables, i);
        count += min_u64(variable->element_count, UINT32_MAX);
        if (count > SHADER_MAX_SLOTS) {
            return FAIL(TWQ_ERROR_LIMIT,
                        "set %" PRIu32 ", binding %" PRIu32 " lies past the limit of %d slots",
                        variable->slot.info.set, variable->slot.info.binding, SHADER_MAX_SLOTS);
        }
    }
    shader_slot *slot = ARENA_NEW(&result->memory, shader_slot, count);
    if (!slot) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    result->interface.slots = slot;
    result->interface.slot_count = count;
    for (size_t i = 0; i < variables->count; i++) {
        const bound_variable *variable = &variables->items[i];
        for (uint32_t gap = first_free_binding(variables, i); gap < variable->slot.info.binding; gap++) {
            *slot++ = shader_unused_slot(variable->slot.info.set, gap);
        }
        for (uint32_t element = 0; element < variable->element_count; element++) {
            *slot = variable->slot;
            slot->info.element = element;
            slot++;
        }
    }
    return TWQ_OK;
}

static void mark_unsized(const spirv_module *module, const shader_interface *interface) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        uint32_t set = 0;
        uint32_t binding = 0;
        bool is_note = note_read_unsized_array(instruction, &set, &binding);
        for (size_t i = 0; is_note && i < interface->slot_count; i++) {
            twq_binding_info *info = &interface->slots[i].info;
            info->unsized |= info->set == set && info->binding == binding;
        }
    }
}

twq_status reflect_slots(reflection *state) {
    variable_list variables = {0};
    twq_status status = list_variables(state, &variables);
    if (status == TWQ_OK) {
        status = merge_aliases(state->result, &variables);
    }
    if (status == TWQ_OK) {
        status = place_slots(state->result, &variables);
    }
    mark_unsized(state->module, &state->result->interface);
    free(variables.items);
    return status;
}
