#include "backends/cuda/translate/translator.h"
#include "shader/limits.h"

enum { BOOL_BYTES = 4, POINTER_BYTES = 8 };

/* Sizes are capped here. That is far past any device's memory, and low enough that sums cannot overflow. */
static const uint64_t size_ceiling = UINT64_C(1) << 44;

/* A value with more scalars than this cannot fit in the 512 KiB of local memory that CUDA gives a thread. */
static const uint64_t max_value_scalars = 512 * KIB;

static uint64_t capped_product(uint64_t a, uint64_t b) {
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? size_ceiling : min_u64(product, size_ceiling);
}

static type *any_type(translator *t, uint32_t id) {
    type *found = state_of(t, id)->type;
    if (!found) {
        refuse_malformed(t, "an id is not a type");
    }
    return found;
}

type *type_of_id(translator *t, uint32_t id) {
    type *found = any_type(t, id);
    if (found->refusal) {
        refuse_feature(t, found->refusal);
    }
    return found;
}

type *type_of_value(translator *t, uint32_t value_id) {
    return type_of_id(t, definition_of(t, value_id)->type);
}

type *type_pointee(translator *t, const type *pointer) {
    if (pointer->kind != TYPE_POINTER) {
        refuse_malformed(t, "an operand is not a pointer");
    }
    return type_of_id(t, pointer->pointee_id);
}

type *type_element(translator *t, const type *composite, uint64_t index) {
    if (composite->kind == TYPE_STRUCT && index < composite->count) {
        return composite->members[index].layout.type;
    }
    if (!composite->element) {
        refuse_malformed(t, "an index reaches into a type that has no such part");
    }
    return composite->element;
}

type *type_scalar(type *of) {
    while (type_is_vector(of) || of->kind == TYPE_MATRIX) {
        of = of->element;
    }
    return of;
}

layout layout_element(translator *t, layout of, uint64_t index) {
    type *element = type_element(t, of.type, index);
    if (of.type->kind == TYPE_STRUCT) {
        return of.type->members[index].layout;
    }
    of.type = element;
    return of;
}

uint64_t layout_stride(layout of) {
    if (of.matrix_stride && of.type->kind == TYPE_MATRIX) {
        return of.row_major ? type_scalar(of.type)->size : of.matrix_stride;
    }
    bool column_of_row_major = of.matrix_stride && of.row_major && of.type->kind == TYPE_VECTOR;
    return column_of_row_major ? of.matrix_stride : of.type->stride;
}

static uint64_t layout_size(layout of) {
    if (of.type->kind != TYPE_MATRIX || !of.matrix_stride) {
        return of.type->size;
    }
    return (uint64_t)of.matrix_stride * (of.row_major ? of.type->element->count : of.type->count);
}

static void read_scalar(type *made, type_kind kind, uint32_t size) {
    made->kind = kind;
    made->width = size * 8;
    made->size = made->alignment = size;
    made->scalar_count = 1;
}

static void read_number(translator *t, const spirv_instruction *in, type *made, type_kind kind) {
    uint32_t width = operand_word(t, in, 0);
    made->number = spirv_scalar_type(&t->module, in->result);
    made->is_signed = spirv_type_is_signed(made->number);
    made->is_bf16 = made->number == TWQ_TYPE_BF16;
    if (made->number == TWQ_TYPE_NONE) {
        bool has_encoding = kind == TYPE_FLOAT && in->operand_count > 1;
        made->refusal = has_encoding && width >= 16
                            ? phrase(t, "floats of encoding %u", in->operands[1])
                            : phrase(t, "%u-bit %s", width, kind == TYPE_FLOAT ? "floats" : "integers");
        width = 8; /* so that the types which hold it still get a layout */
    }
    read_scalar(made, kind, width / 8);
}

/* Passes a part's refusal, alignment and depth on to the composite that holds it. */
static void add_part(translator *t, type *made, const type *part) {
    made->refusal = made->refusal ? made->refusal : part->refusal;
    made->alignment = max_u64(made->alignment, part->alignment);
    made->depth = max_u64(made->depth, part->depth + 1);
    if (made->depth > SHADER_MAX_NESTING) {
        translator_fail(t, TWQ_ERROR_LIMIT, "types nest more than %d deep", SHADER_MAX_NESTING);
    }
}

static void read_sequence(translator *t, const spirv_instruction *in, type *made, type_kind kind,
                          uint64_t count) {
    uint32_t array_stride = decorations_of(t, made->id)->array_stride;
    made->kind = kind;
    made->element = any_type(t, operand_word(t, in, 0));
    made->count = (uint32_t)count;
    add_part(t, made, made->element);
    made->stride = array_stride ? array_stride : made->element->size;
    made->size = capped_product(made->stride, count);
    made->scalar_count = capped_product(made->element->scalar_count, count);
    /* Aligning such a vector to its size lets it move in one access. */
    if (kind == TYPE_VECTOR && (count == 2 || count == 4)) {
        made->alignment = max_u64(made->alignment, min_u64(made->size, WIDEST_ACCESS_BYTES));
    }
}

/* Reads a constant operand of a type, such as its length. If it is not a plain constant,
 * the type becomes unsupported. */
static uint32_t read_size(translator *t, type *made, uint32_t id) {
    uint64_t size = 0;
    if (!constant_scalar(t, id, &size)) {
        made->refusal = "a type whose size is a specialization expression that cannot be folded";
    } else if (size > UINT32_MAX) {
        made->refusal = "arrays of 2^32 elements or more";
    }
    return made->refusal ? 1 : (uint32_t)size;
}

static bool is_tile_size(uint32_t size) {
    return size == 8 || size == 16 || size == 32;
}

static void read_cooperative(translator *t, const spirv_instruction *in, type *made) {
    uint32_t scope = read_size(t, made, operand_word(t, in, 1));
    made->rows = read_size(t, made, operand_word(t, in, 2));
    made->columns = read_size(t, made, operand_word(t, in, 3));
    made->use = read_size(t, made, operand_word(t, in, 4));
    if (!made->refusal && scope != SpvScopeSubgroup) {
        made->refusal = "cooperative matrices of workgroup scope (NV cooperative matrix 2)";
    } else if (!made->refusal && (!is_tile_size(made->rows) || !is_tile_size(made->columns))) {
        made->refusal = phrase(t, "cooperative matrices of %ux%u elements", made->rows, made->columns);
    }
    read_sequence(t, in, made, TYPE_COOPERATIVE,
                  made->refusal ? 1 : made->rows * made->columns / SUBGROUP_LANES);
}

static void place_member(translator *t, type *made, member *placed) {
    const spirv_member *decorated = placed->decorations;
    const type *held = placed->layout.type;
    add_part(t, made, held);
    placed->layout.matrix_stride = decorated->matrix_stride;
    placed->layout.row_major = decorated->row_major;
    placed->offset = decorated->has_offset ? decorated->offset : round_up(made->size, held->alignment);
    made->size = min_u64(max_u64(made->size, placed->offset + layout_size(placed->layout)), size_ceiling);
    made->scalar_count = min_u64(made->scalar_count + held->scalar_count, size_ceiling);
    made->read_only &= (decorated->forbidden & TWQ_ACCESS_WRITE) != 0;
}

static void read_struct(translator *t, const spirv_instruction *in, type *made) {
    made->kind = TYPE_STRUCT;
    made->count = in->operand_count;
    made->members = TRANSLATOR_NEW(t, member, made->count);
    made->read_only = true;
    for (uint32_t i = 0; i < made->count; i++) {
        member *next = &made->members[i];
        next->decorations = &decorations_of(t, made->id)->members[i];
        next->name = identifier_from(t, next->decorations->name, "member", i);
        next->layout.type = any_type(t, in->operands[i]);
        place_member(t, made, next);
    }
    made->size = round_up(made->size, made->alignment);
}

static void read_pointer(translator *t, const spirv_instruction *in, type *made) {
    read_scalar(made, TYPE_POINTER, POINTER_BYTES);
    made->storage = operand_word(t, in, 0);
    made->pointee_id = operand_word(t, in, 1);
    made->stride = decorations_of(t, made->id)->array_stride;
}

static const char *feature_of_type(translator *t, SpvOp opcode) {
    switch (opcode) {
    case SpvOpTypeTensorLayoutNV:
    case SpvOpTypeTensorViewNV:
        return "tensor layouts (NV cooperative matrix 2)";
    default:
        return phrase(t, "the type Op%s", spirv_opcode_name(opcode));
    }
}

static void read_type(translator *t, const spirv_instruction *in) {
    type *made = TRANSLATOR_NEW(t, type, 1);
    *made = (type){.id = in->result, .alignment = 1};
    switch (in->opcode) {
    case SpvOpTypeVoid:
        break;
    case SpvOpTypeBool:
        read_scalar(made, TYPE_BOOL, BOOL_BYTES);
        break;
    case SpvOpTypeInt:
        read_number(t, in, made, TYPE_INTEGER);
        break;
    case SpvOpTypeFloat:
        read_number(t, in, made, TYPE_FLOAT);
        break;
    case SpvOpTypePointer:
        read_pointer(t, in, made);
        break;
    case SpvOpTypeImage:
    case SpvOpTypeSampledImage:
    case SpvOpTypeSampler:
        made->kind = TYPE_IMAGE;
        break;
    case SpvOpTypeVector:
        read_sequence(t, in, made, TYPE_VECTOR, operand_word(t, in, 1));
        break;
    case SpvOpTypeMatrix:
        read_sequence(t, in, made, TYPE_MATRIX, operand_word(t, in, 1));
        break;
    case SpvOpTypeArray:
        read_sequence(t, in, made, TYPE_ARRAY, read_size(t, made, operand_word(t, in, 1)));
        break;
    case SpvOpTypeRuntimeArray:
        read_sequence(t, in, made, TYPE_RUNTIME_ARRAY, 0);
        break;
    case SpvOpTypeCooperativeMatrixKHR:
        read_cooperative(t, in, made);
        break;
    case SpvOpTypeStruct:
        read_struct(t, in, made);
        break;
    default:
        made->refusal = feature_of_type(t, in->opcode);
    }
    state_of(t, in->result)->type = made;
}

static bool declares_type(const spirv_instruction *in) {
    return in->result && !in->type && in->opcode != SpvOpLabel && in->opcode != SpvOpString &&
           in->opcode != SpvOpExtInstImport && in->opcode != SpvOpDecorationGroup;
}

/* Marks a type and its parts as lying in shared memory, and records the strides of its arrays. */
static void note_shared(type *held) {
    if (held->in_shared) {
        return;
    }
    held->in_shared = true;
    if (held->kind == TYPE_STRUCT) {
        for (uint32_t i = 0; i < held->count; i++) {
            note_shared(held->members[i].layout.type);
        }
    } else if (held->kind == TYPE_ARRAY) {
        uint64_t *stride = &held->element->shared_stride;
        *stride = *stride == 0 || *stride == held->stride ? held->stride : MIXED_STRIDES;
        note_shared(held->element);
    }
}

static void read_shared_variables(translator *t) {
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (spirv_is_variable_in(in, SpvStorageClassWorkgroup)) {
            type *held = any_type(t, any_type(t, in->type)->pointee_id);
            t->has_shared_blocks |= decorations_of(t, held->id)->is_block;
            note_shared(held);
        }
    }
}

void types_build(translator *t) {
    /* Pointers go first, because a struct may hold one that is declared after it. */
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (in->opcode == SpvOpTypePointer) {
            read_type(t, in);
        }
    }
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (declares_type(in) && in->opcode != SpvOpTypePointer) {
            read_type(t, in);
        }
    }
    read_shared_variables(t);
}

static const char *declare_struct(translator *t, const type *of) {
    const char **member_types = TRANSLATOR_NEW(t, const char *, of->count);
    for (uint32_t i = 0; i < of->count; i++) {
        member_types[i] = type_name(t, of->members[i].layout.type);
    }
    const char *name = identifier_of(t, of->id, "record");
    emit_line_to(t, &t->declarations, "struct %s {", name);
    for (uint32_t i = 0; i < of->count; i++) {
        emit_line_to(t, &t->declarations, "    %s %s;", member_types[i], of->members[i].name);
    }
    emit_line_to(t, &t->declarations, "};");
    return name;
}

static const char *pointer_name(translator *t, const type *pointer) {
    if (pointer_is_local(pointer)) {
        refuse_feature(t, "pointers to local variables as values");
    }
    switch (pointer->storage) {
    case SpvStorageClassPhysicalStorageBuffer:
        return "u64";
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassUniform:
        return "buffer_pointer";
    case SpvStorageClassUniformConstant:
        return "image_value";
    case SpvStorageClassImage:
        return "texel_place";
    default:
        return "near_pointer";
    }
}

static const char *make_name(translator *t, const type *of) {
    switch (of->kind) {
    case TYPE_VOID:
        return "void";
    case TYPE_BOOL:
        return "bool";
    case TYPE_INTEGER:
        return phrase(t, "u%u", of->width);
    case TYPE_FLOAT:
        if (type_is_narrow(of)) {
            need_helper(t, HELPER_HALF);
            return of->is_bf16 ? "bfloat" : "half";
        }
        return of->width == 32 ? "float" : "double";
    case TYPE_POINTER:
        return pointer_name(t, of);
    case TYPE_IMAGE:
        return "image_value";
    case TYPE_STRUCT:
        return declare_struct(t, of);
    case TYPE_RUNTIME_ARRAY:
        refuse_feature(t, "run-time arrays as values");
    default:
        return phrase(t, "%s<%s, %u>", of->kind == TYPE_ARRAY ? "array" : "vec", type_name(t, of->element),
                      of->count);
    }
}

const char *type_name(translator *t, type *of) {
    if (of->scalar_count > max_value_scalars) {
        translator_fail(t, TWQ_ERROR_LIMIT, "a variable or value has more than %u scalars",
                        (unsigned)max_value_scalars);
    }
    if (!of->name) {
        of->name = make_name(t, of);
    }
    return of->name;
}
