/* KHR cooperative matrices, on tensor cores. device/cooperative.cuh says which lane holds which element. */
#include <inttypes.h>
#include <string.h>

#include "backends/cuda/translate/translator.h"

/* These are the shapes of NVIDIA's Vulkan driver, so that one shader suits both backends. */
static const twq_matrix_shape offered[] = {
    {16, 16, 16, TWQ_TYPE_F16, TWQ_TYPE_F32},  {16, 8, 16, TWQ_TYPE_F16, TWQ_TYPE_F32},
    {16, 8, 8, TWQ_TYPE_F16, TWQ_TYPE_F32},    {16, 16, 16, TWQ_TYPE_F16, TWQ_TYPE_F16},
    {16, 8, 16, TWQ_TYPE_F16, TWQ_TYPE_F16},   {16, 8, 8, TWQ_TYPE_F16, TWQ_TYPE_F16},
    {16, 16, 16, TWQ_TYPE_BF16, TWQ_TYPE_F32}, {16, 16, 32, TWQ_TYPE_U8, TWQ_TYPE_U32},
    {16, 8, 32, TWQ_TYPE_U8, TWQ_TYPE_U32},    {16, 16, 32, TWQ_TYPE_I8, TWQ_TYPE_I32},
    {16, 8, 32, TWQ_TYPE_I8, TWQ_TYPE_I32},
};

static bool is_available(const twq_matrix_shape *shape, uint32_t architecture) {
    return shape->input_type != TWQ_TYPE_BF16 || translates_bf16(architecture);
}

size_t translate_matrix_shapes(uint32_t architecture, twq_matrix_shape *shapes, size_t capacity) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(offered) && count < capacity; i++) {
        if (is_available(&offered[i], architecture)) {
            shapes[count++] = offered[i];
        }
    }
    return count;
}

static type *matrix_type(translator *t, uint32_t type_id) {
    type *matrix = type_of_id(t, type_id);
    if (matrix->kind != TYPE_COOPERATIVE) {
        refuse_malformed(t, "an operand is not a cooperative matrix");
    }
    need_helper(t, HELPER_COOPERATIVE);
    return matrix;
}

/* Starts the call that loads or stores a matrix, up to its stride argument. The caller adds the rest. The
 * operand at `layout_index` is the layout, and the stride and the memory operands follow it. */
static const char *transfer_call(translator *t, const spirv_instruction *in, type *matrix,
                                 uint32_t layout_index) {
    const value *pointer = value_of(t, operand_word(t, in, 0));
    const type *pointee = type_pointee(t, pointer->type);
    uint32_t order = constant_required(t, operand_word(t, in, layout_index), "a cooperative matrix's layout");
    if (order != SpvCooperativeMatrixLayoutRowMajorKHR && order != SpvCooperativeMatrixLayoutColumnMajorKHR) {
        refuse_feature(t, "blocked layouts of cooperative matrices");
    }
    if (pointer_is_local(pointer->type)) {
        refuse_feature(t, "cooperative matrices in local memory");
    }
    pointer_facts facts = pointer->pointer;
    memory_operands_read(t, in, layout_index + 2, pointer->type, &facts);

    bool by_columns = matrix->use == SpvCooperativeMatrixUseMatrixBKHR;
    uint32_t depth = by_columns ? matrix->rows : matrix->columns;
    bool is_factor = matrix->use != SpvCooperativeMatrixUseMatrixAccumulatorKHR;
    const char *tiling =
        phrase(t, "tiling<%s, %u, %s, %u, %u>", type_name(t, matrix->element),
               by_columns ? matrix->columns : matrix->rows, by_columns ? "of_columns" : "of_rows", depth,
               is_factor && depth == 32 ? 4 : 2);
    bool along = by_columns == (order == SpvCooperativeMatrixLayoutColumnMajorKHR);
    bool in_shared = pointer->type->storage == SpvStorageClassWorkgroup;
    const char *verb = in_shared && facts.access == ACCESS_PLAIN ? "load_shared_matrix" : "load_matrix";
    if (in->opcode == SpvOpCooperativeMatrixStoreKHR) {
        verb = "store_matrix";
    } else if (along) {
        /* A block's fixed part may be too short for the matrix that starts in it. */
        facts.range = facts.range == RANGE_INSIDE ? RANGE_UNKNOWN : facts.range;
        ragged_note_load(t, &facts, WIDEST_ACCESS_BYTES);
    }
    const char *stride =
        layout_index + 1 < in->operand_count ? use_value(t, in->operands[layout_index + 1]) : "0u";
    return phrase(t, "%s<%s, %s%s>(%s, %" PRIu64 "ll * %s", verb, tiling, along ? "along" : "across",
                  memory_access_argument(facts.access), use_operand(t, in, 0), pointee->size, stride);
}

/* An integer matrix has no sign of its own, because each multiplication states one. */
static twq_type public_type(const type *matrix, bool is_signed) {
    return spirv_type_with_sign(matrix->element->number, is_signed);
}

static bool is_offered(const translator *t, const twq_matrix_shape *asked) {
    for (size_t i = 0; i < COUNT_OF(offered); i++) {
        if (memcmp(&offered[i], asked, sizeof *asked) == 0) {
            return is_available(asked, t->options->architecture);
        }
    }
    return false;
}

static void emit_multiply_add(translator *t, const spirv_instruction *in) {
    const type *a = matrix_type(t, definition_of(t, operand_word(t, in, 0))->type);
    const type *b = matrix_type(t, definition_of(t, operand_word(t, in, 1))->type);
    const type *c = matrix_type(t, definition_of(t, operand_word(t, in, 2))->type);
    const type *result = matrix_type(t, in->type);
    uint32_t flags = in->operand_count > 3 ? in->operands[3] : 0;
    twq_matrix_shape asked = {
        a->rows, b->columns, a->columns,
        public_type(a, flags & SpvCooperativeMatrixOperandsMatrixASignedComponentsKHRMask),
        public_type(c, flags & SpvCooperativeMatrixOperandsMatrixCSignedComponentsKHRMask)};
    twq_type second = public_type(b, flags & SpvCooperativeMatrixOperandsMatrixBSignedComponentsKHRMask);
    twq_type sum =
        public_type(result, flags & SpvCooperativeMatrixOperandsMatrixResultSignedComponentsKHRMask);
    bool saturates = flags & SpvCooperativeMatrixOperandsSaturatingAccumulationKHRMask;
    if (!is_offered(t, &asked) || second != asked.input_type || sum != asked.sum_type) {
        refuse_feature(
            t, phrase(t, "the cooperative-matrix shape %ux%ux%u with %s times %s plus %s to %s on sm_%u",
                      asked.m, asked.n, asked.k, twq_type_name(asked.input_type), twq_type_name(second),
                      twq_type_name(asked.sum_type), twq_type_name(sum), t->options->architecture));
    }
    const char *operands =
        phrase(t, "%s, %s, %s", use_operand(t, in, 0), use_operand(t, in, 1), use_operand(t, in, 2));
    const char *input = asked.input_type == TWQ_TYPE_I8 ? "i8" : type_name(t, a->element);
    define_variable(t, in,
                    phrase(t, "multiply_add%s<%s, %u, %u>(%s)",
                           saturates && a->element->kind == TYPE_INTEGER ? "_saturated" : "", input, asked.n,
                           asked.k, operands));
}

bool emit_cooperative(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpCooperativeMatrixLoadKHR:
        define_variable(t, in, phrase(t, "%s)", transfer_call(t, in, matrix_type(t, in->type), 1)));
        return true;
    case SpvOpCooperativeMatrixStoreKHR: {
        type *matrix = matrix_type(t, definition_of(t, operand_word(t, in, 1))->type);
        emit_line(t, "%s, %s);", transfer_call(t, in, matrix, 2), use_operand(t, in, 1));
        return true;
    }
    case SpvOpCooperativeMatrixMulAddKHR:
        emit_multiply_add(t, in);
        return true;
    case SpvOpCooperativeMatrixLengthKHR:
        define_pure(t, in, phrase(t, "%uu", matrix_type(t, operand_word(t, in, 0))->count));
        return true;
    default:
        return false;
    }
}
