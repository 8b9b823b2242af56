/* Works out the size and the scalar type of every type. A type is declared after its parts, so one pass is
 * enough, except for pointers that are declared forward. */
#include "base/numbers.h"
#include "shader/limits.h"
#include "shader/reflect/reflect.h"

static uint64_t capped_product(uint64_t count, uint64_t size) {
    uint64_t product = 0;
    return __builtin_mul_overflow(count, size, &product) ? HUGE_BYTES : min_u64(product, HUGE_BYTES);
}

static uint64_t matrix_extent(const reflection *state, const spirv_instruction *matrix,
                              const spirv_member *member) {
    uint64_t columns = matrix->words[3];
    uint64_t rows = spirv_definition(state->module, matrix->words[2])->words[3];
    uint64_t scalar_size = state->facts[matrix->result].alignment;
    return member->row_major ? (rows - 1) * member->matrix_stride + columns * scalar_size
                             : (columns - 1) * member->matrix_stride + rows * scalar_size;
}

uint64_t type_extent(const reflection *state, uint32_t type, const spirv_member *member) {
    uint64_t last_element = 0;
    const spirv_instruction *found = spirv_definition(state->module, type);
    for (; found->opcode == SpvOpTypeArray; found = spirv_definition(state->module, found->words[2])) {
        last_element += capped_product(state->facts[found->result].length - 1,
                                       spirv_lookup(state->module, found->result)->array_stride);
    }
    const id_facts *facts = &state->facts[found->result];
    uint64_t extent = facts->packed_size;
    if (found->opcode == SpvOpTypeMatrix) {
        extent = matrix_extent(state, found, member);
    } else if (found->opcode == SpvOpTypeStruct) {
        extent = facts->extent;
    }
    return min_u64(last_element + extent, HUGE_BYTES);
}

uint32_t type_stride(const reflection *state, uint32_t type, const spirv_member *member) {
    SpvOp kind = spirv_definition(state->module, type)->opcode;
    if (kind != SpvOpTypeMatrix && kind != SpvOpTypeVector) {
        return spirv_lookup(state->module, type)->array_stride;
    }
    /* MatrixStride separates the columns of a column-major matrix, and the components within a column of a
     * row-major one. The other direction is packed. */
    bool uses_matrix_stride = member->matrix_stride && member->row_major == (kind == SpvOpTypeVector);
    return uses_matrix_stride ? member->matrix_stride : state->facts[type].alignment;
}

static id_facts scalar_facts(twq_type type, uint32_t size) {
    return (id_facts){.scalar = type, .packed_size = size, .alignment = size};
}

/* The facts for a part of a composite. A pointer's are made here, because a struct may hold a pointer type
 * that is declared after it. */
static id_facts part_facts(const reflection *state, uint32_t type) {
    bool is_pointer = spirv_definition(state->module, type)->opcode == SpvOpTypePointer;
    id_facts facts = is_pointer ? scalar_facts(TWQ_TYPE_U64, sizeof(uint64_t)) : state->facts[type];
    facts.alignment = (uint32_t)max_u64(facts.alignment, 1);
    return facts;
}

static id_facts repeated_facts(const reflection *state, uint32_t element, uint64_t count) {
    id_facts facts = part_facts(state, element);
    facts.length = count;
    facts.packed_size = capped_product(count, facts.packed_size);
    facts.depth++;
    return facts;
}

static id_facts struct_facts(const reflection *state, const spirv_instruction *type) {
    const spirv_member *members = spirv_lookup(state->module, type->result)->members;
    id_facts facts = {.alignment = 1};
    for (uint32_t i = 0; i < type->use_count; i++) {
        id_facts part = part_facts(state, type->uses[i]);
        facts.scalar = i == 0 || facts.scalar == part.scalar ? part.scalar : TWQ_TYPE_NONE;
        facts.alignment = (uint32_t)max_u64(facts.alignment, part.alignment);
        facts.depth = (uint32_t)max_u64(facts.depth, part.depth + 1);
        facts.packed_size =
            min_u64(round_up(facts.packed_size, part.alignment) + part.packed_size, HUGE_BYTES);
        facts.extent =
            max_u64(facts.extent, members[i].offset + type_extent(state, type->uses[i], &members[i]));
    }
    facts.packed_size = round_up(facts.packed_size, facts.alignment);
    return facts;
}

static twq_status type_facts(const reflection *state, const spirv_instruction *type, id_facts *facts) {
    uint64_t length = 0;
    switch (type->opcode) {
    case SpvOpTypeBool:
        *facts = scalar_facts(TWQ_TYPE_U32, sizeof(uint32_t));
        break;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        *facts = scalar_facts(spirv_scalar_type(state->module, type->result), type->words[2] / 8);
        break;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        *facts = repeated_facts(state, type->words[2], type->words[3]);
        break;
    case SpvOpTypeArray:
        if (!spirv_constant(state->module, type->words[3], &length)) {
            return FAIL(TWQ_ERROR_UNSUPPORTED, "the length of an array does not fold to a constant: shifts, "
                                               "bit operations and comparisons fold only at 32 bits");
        }
        *facts = repeated_facts(state, type->words[2], length);
        break;
    case SpvOpTypeRuntimeArray:
        *facts = repeated_facts(state, type->words[2], 0);
        break;
    case SpvOpTypeStruct:
        *facts = struct_facts(state, type);
        break;
    default:
        *facts = part_facts(state, type->result);
    }
    return TWQ_OK;
}

twq_status reflect_types(reflection *state) {
    FOR_EACH_INSTRUCTION(type, state->module) {
        if (type->result && !type->in_function && !type->type) {
            TRY(type_facts(state, type, &state->facts[type->result]));
            if (state->facts[type->result].depth > SHADER_MAX_NESTING) {
                return FAIL(TWQ_ERROR_LIMIT, "types nest deeper than the limit of %d", SHADER_MAX_NESTING);
            }
        }
    }
    /* A struct that holds a forward-declared pointer gets its true extent only now that the
     * pointer has a size. */
    FOR_EACH_INSTRUCTION(type, state->module) {
        if (type->opcode == SpvOpTypeStruct) {
            state->facts[type->result] = struct_facts(state, type);
        }
    }
    return TWQ_OK;
}
