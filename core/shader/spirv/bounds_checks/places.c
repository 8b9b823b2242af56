#include "shader/spirv/bounds_checks/places.h"

#include <spirv/unified1/GLSL.std.450.h>

#include "base/numbers.h"

static const spirv_instruction *definition(const place_finder *finder, uint32_t id) {
    return spirv_definition(finder->module, id);
}

static uint32_t held_type(const place_finder *finder, uint32_t variable) {
    return spirv_variable_type(finder->module, definition(finder, variable));
}

/* The length of an array of buffers. It is 0 if the variable is a single buffer. */
static uint64_t buffer_count(const place_finder *finder, uint32_t variable) {
    return finder->types.facts[held_type(finder, variable)].length;
}

static uint32_t block_type(const place_finder *finder, uint32_t variable) {
    uint32_t held = held_type(finder, variable);
    return buffer_count(finder, variable) > 0 ? definition(finder, held)->words[2] : held;
}

static bool is_uniform_block(const place_finder *finder, uint32_t variable) {
    return spirv_is_variable_in(definition(finder, variable), SpvStorageClassUniform) &&
           !spirv_lookup(finder->module, block_type(finder, variable))->is_buffer_block;
}

/* The bytes between the parts of an array, a matrix or a vector. */
static uint32_t part_stride(const place_finder *finder, place whole) {
    return type_stride(&finder->types, whole.type, whole.member);
}

/* Moves a place by one index of an access chain. */
static twq_status apply_index(place_finder *finder, place *at, uint32_t index) {
    const spirv_instruction *whole = definition(finder, at->type);
    uint64_t constant = 0;
    /* A constant this small cannot be negative, whatever its width. */
    bool is_small_constant = spirv_constant(finder->module, index, &constant) && constant <= INT8_MAX;
    at->last_stride = spirv_lookup(finder->module, at->type)->array_stride;
    if (whole->opcode == SpvOpTypeStruct) {
        at->member = &spirv_lookup(finder->module, at->type)->members[constant];
        at->offset += at->member->offset;
        at->type = whole->uses[constant];
        return TWQ_OK;
    }
    if (!at->member) {
        at->element = index;
    } else if (is_small_constant) {
        at->offset += constant * part_stride(finder, *at);
    } else {
        place_term term = {at->terms, index, part_stride(finder, *at)};
        at->terms = arena_copy(&finder->memory, &term, sizeof term);
        if (!at->terms) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    at->type = whole->words[2];
    return TWQ_OK;
}

static twq_status follow(place_finder *finder, const spirv_instruction *in) {
    place *found = &finder->places[in->result];
    if (spirv_is_variable_in(in, SpvStorageClassStorageBuffer) ||
        spirv_is_variable_in(in, SpvStorageClassUniform)) {
        *found = (place){.variable = in->result, .type = held_type(finder, in->result)};
    } else if (in->opcode == SpvOpAccessChain || in->opcode == SpvOpInBoundsAccessChain ||
               in->opcode == SpvOpCopyObject) {
        *found = finder->places[in->uses[0]];
        for (uint32_t i = 1; i < in->use_count && found->variable; i++) {
            TRY(apply_index(finder, found, in->uses[i]));
        }
    }
    return TWQ_OK;
}

static twq_type narrowest_storable(const spirv_module *module) {
    if (spirv_has_capability(module, SpvCapabilityStorageBuffer8BitAccess,
                             SpvCapabilityUniformAndStorageBuffer8BitAccess)) {
        return TWQ_TYPE_U8;
    }
    bool stores_halves = spirv_has_capability(module, SpvCapabilityStorageBuffer16BitAccess,
                                              SpvCapabilityUniformAndStorageBuffer16BitAccess);
    return stores_halves ? TWQ_TYPE_U16 : TWQ_TYPE_U32;
}

twq_status places_find(const spirv_module *module, place_finder *finder) {
    *finder = (place_finder){
        .module = module,
        .unit = narrowest_storable(module),
        .is_nonuniform =
            spirv_has_capability(module, SpvCapabilityShaderNonUniform, SpvCapabilityShaderNonUniform),
    };
    finder->types =
        (reflection){.module = module, .facts = ARENA_NEW(&finder->memory, id_facts, module->id_count)};
    finder->places = ARENA_NEW(&finder->memory, place, module->id_count);
    finder->measures = ARENA_NEW(&finder->memory, uint32_t, module->id_count);
    if (!finder->types.facts || !finder->places || !finder->measures) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(reflect_types(&finder->types));
    FOR_EACH_INSTRUCTION(in, module) {
        TRY(follow(finder, in));
    }
    return TWQ_OK;
}

void places_free(place_finder *finder) {
    arena_free(&finder->memory);
}

place place_of_component(const place_finder *finder, place vector, uint32_t component) {
    vector.offset += (uint64_t)component * part_stride(finder, vector);
    vector.type = definition(finder, vector.type)->words[2];
    return vector;
}

uint64_t place_extent(const place_finder *finder, place at) {
    const spirv_instruction *type = definition(finder, at.type);
    if (type->opcode == SpvOpTypeVector) {
        return (uint64_t)(type->words[3] - 1) * part_stride(finder, at) +
               finder->types.facts[at.type].alignment;
    }
    return type_extent(&finder->types, at.type, at.member);
}

static uint64_t least_bound_bytes(const place_finder *finder, uint32_t variable) {
    return finder->types.facts[block_type(finder, variable)].extent;
}

bool place_may_overrun(const place_finder *finder, place at, uint64_t size) {
    return at.terms || at.offset + size > least_bound_bytes(finder, at.variable);
}

bool place_may_lack_buffer(const place_finder *finder, place at) {
    uint64_t constant = 0;
    if (!spirv_constant(finder->module, at.element, &constant)) {
        return at.element != 0;
    }
    twq_type type = spirv_scalar_type(finder->module, definition(finder, at.element)->type);
    bool is_negative = spirv_type_is_signed(type) && spirv_sign_extend(constant, type) < 0;
    return is_negative || constant >= buffer_count(finder, at.variable);
}

static uint32_t word_constant(spirv_editor *editor, uint64_t value) {
    return edit_constant(editor, TWQ_TYPE_U32, 0, min_u64(value, UINT32_MAX));
}

static uint32_t buffer_pointer_type(spirv_editor *editor, uint32_t pointee) {
    return edit_declare(editor, SpvOpTypePointer, 0, WORDS(SpvStorageClassStorageBuffer, pointee));
}

/* Declares a block that holds nothing but an array of units, whose length gives the size of the binding. */
static uint32_t declare_measuring_block(const place_finder *finder, spirv_editor *editor) {
    uint32_t unit = edit_number_type(editor, finder->unit);
    uint32_t array = edit_new_id(editor);
    uint32_t block = edit_new_id(editor);
    spirv_emit(&editor->added[EDIT_DECLARATIONS], SpvOpTypeRuntimeArray, WORDS(array, unit));
    spirv_emit(&editor->added[EDIT_DECLARATIONS], SpvOpTypeStruct, WORDS(block, array));
    text *decorations = &editor->added[EDIT_DECORATIONS];
    spirv_emit(decorations, SpvOpDecorate,
               WORDS(array, SpvDecorationArrayStride, (uint32_t)twq_type_size(finder->unit)));
    spirv_emit(decorations, SpvOpMemberDecorate, WORDS(block, 0, SpvDecorationOffset, 0));
    spirv_emit(decorations, SpvOpMemberDecorate, WORDS(block, 0, SpvDecorationNonWritable));
    spirv_emit(decorations, SpvOpDecorate, WORDS(block, SpvDecorationBlock));
    return block;
}

static uint32_t declare_measure(const place_finder *finder, spirv_editor *editor, uint32_t variable) {
    uint32_t held = finder->measuring_block;
    if (buffer_count(finder, variable) > 0) {
        held = edit_declare(editor, SpvOpTypeArray, 0,
                            WORDS(held, word_constant(editor, buffer_count(finder, variable))));
    }
    uint32_t pointer = buffer_pointer_type(editor, held);
    uint32_t measure = edit_new_id(editor);
    const spirv_id *original = spirv_lookup(finder->module, variable);
    spirv_emit(&editor->added[EDIT_DECLARATIONS], SpvOpVariable,
               WORDS(pointer, measure, SpvStorageClassStorageBuffer));
    text *decorations = &editor->added[EDIT_DECORATIONS];
    spirv_emit(decorations, SpvOpDecorate, WORDS(measure, SpvDecorationDescriptorSet, original->set));
    spirv_emit(decorations, SpvOpDecorate, WORDS(measure, SpvDecorationBinding, original->binding));
    return measure;
}

void place_ask_for_size(place_finder *finder, place at) {
    /* Until places_declare gives the measure its id, a 1 stands in for it. */
    finder->measures[at.variable] = !is_uniform_block(finder, at.variable);
}

void places_declare(place_finder *finder, spirv_editor *editor, text *variables) {
    finder->measuring_block = declare_measuring_block(finder, editor);
    for (uint32_t id = 1; id < finder->module->id_count; id++) {
        if (finder->measures[id]) {
            finder->measures[id] = declare_measure(finder, editor, id);
            text_append(variables, &finder->measures[id], sizeof(uint32_t));
        }
    }
}

uint32_t place_emit_word(const place_finder *finder, spirv_editor *editor, uint32_t integer) {
    if (integer >= finder->module->id_count) {
        return integer;
    }
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t type = definition(finder, integer)->type;
    twq_type number = spirv_scalar_type(finder->module, type);
    if (spirv_type_width(number) <= 32) {
        return EDIT_VALUE(editor, spirv_type_width(number) == 32 ? SpvOpBitcast : SpvOpSConvert, word,
                          integer);
    }
    uint32_t largest = edit_constant(editor, number, 0, UINT32_MAX);
    uint32_t fits = EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), integer, largest);
    return EDIT_VALUE(editor, SpvOpUConvert, word,
                      EDIT_VALUE(editor, SpvOpSelect, type, fits, integer, largest));
}

uint32_t place_emit_has_buffer(const place_finder *finder, spirv_editor *editor, place at) {
    uint32_t element = place_emit_word(finder, editor, at.element);
    uint32_t count = word_constant(editor, buffer_count(finder, at.variable));
    return EDIT_VALUE(editor, SpvOpULessThan, edit_bool_type(editor), element, count);
}

/* This is a minimum and not a selection by place_emit_has_buffer, which a compiler would drop inside the
 * branch that has the same condition. lavapipe 25.0 does so, and then fetches the descriptor even if the
 * branch is not taken. */
uint32_t place_emit_safe_element(const place_finder *finder, spirv_editor *editor, place at) {
    uint32_t element = place_emit_word(finder, editor, at.element);
    uint32_t last = word_constant(editor, buffer_count(finder, at.variable) - 1);
    return EDIT_VALUE(editor, SpvOpExtInst, edit_number_type(editor, TWQ_TYPE_U32), edit_extended_set(editor),
                      GLSLstd450UMin, element, last);
}

uint32_t place_emit_pointer(const place_finder *finder, spirv_editor *editor, place at, uint32_t type,
                            const uint32_t *operands, uint32_t operand_count) {
    uint32_t pointer = edit_emit(editor, SpvOpAccessChain, type, 0, operands, operand_count);
    if (at.element && finder->is_nonuniform) {
        spirv_emit(&editor->added[EDIT_DECORATIONS], SpvOpDecorate, WORDS(pointer, SpvDecorationNonUniform));
    }
    return pointer;
}

/* A pointer to the measuring block of the place's binding. */
static uint32_t emit_measure(const place_finder *finder, spirv_editor *editor, place at) {
    uint32_t measure = finder->measures[at.variable];
    if (!at.element) {
        return measure;
    }
    uint32_t element =
        place_may_lack_buffer(finder, at) ? place_emit_safe_element(finder, editor, at) : at.element;
    return place_emit_pointer(finder, editor, at, buffer_pointer_type(editor, finder->measuring_block),
                              WORDS(measure, element));
}

void place_emit_idle_read(const place_finder *finder, spirv_editor *editor, place at) {
    if (finder->measures[at.variable]) {
        uint32_t unit = edit_number_type(editor, finder->unit);
        uint32_t zero = word_constant(editor, 0);
        uint32_t measure = emit_measure(finder, editor, at);
        uint32_t first =
            EDIT_VALUE(editor, SpvOpAccessChain, buffer_pointer_type(editor, unit), measure, zero, zero);
        EDIT_VALUE(editor, SpvOpLoad, unit, first);
    }
}

/* Emits the size of the place's binding. A uniform block has no run-time array, so it ends where its last
 * member does. */
static uint32_t emit_bound_bytes(const place_finder *finder, spirv_editor *editor, place at) {
    if (!finder->measures[at.variable]) {
        return word_constant(editor, least_bound_bytes(finder, at.variable));
    }
    uint32_t measure = emit_measure(finder, editor, at);
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t units = EDIT_VALUE(editor, SpvOpArrayLength, word, measure, 0);
    return EDIT_VALUE(editor, SpvOpIMul, word, units, word_constant(editor, twq_type_size(finder->unit)));
}

/* Subtracts `count` times `stride` from the bytes that are left, and clears `fits` if there were not that
 * many. Dividing what is left, instead of adding up the offset, means that nothing can overflow. */
static void emit_take(spirv_editor *editor, uint32_t count, uint64_t stride, uint32_t *left, uint32_t *fits) {
    uint32_t word = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t truth = edit_bool_type(editor);
    if (stride > 0) {
        uint32_t stride_id = word_constant(editor, stride);
        uint32_t most = EDIT_VALUE(editor, SpvOpUDiv, word, *left, stride_id);
        *fits = EDIT_VALUE(editor, SpvOpLogicalAnd, truth, *fits,
                           EDIT_VALUE(editor, SpvOpULessThanEqual, truth, count, most));
        *left =
            EDIT_VALUE(editor, SpvOpISub, word, *left, EDIT_VALUE(editor, SpvOpIMul, word, count, stride_id));
    }
}

uint32_t place_emit_fits(const place_finder *finder, spirv_editor *editor, place at, uint64_t size) {
    uint32_t fits = place_may_lack_buffer(finder, at)
                        ? place_emit_has_buffer(finder, editor, at)
                        : edit_declare(editor, SpvOpConstantTrue, edit_bool_type(editor), NULL, 0);
    uint32_t left = emit_bound_bytes(finder, editor, at);
    emit_take(editor, word_constant(editor, at.offset + size), 1, &left, &fits);
    for (const place_term *term = at.terms; term; term = term->next) {
        emit_take(editor, place_emit_word(finder, editor, term->index), term->stride, &left, &fits);
    }
    return fits;
}
