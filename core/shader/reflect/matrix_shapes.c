/* Checks that a device supports the cooperative matrices that a shader uses. */
#include <inttypes.h>

#include "base/numbers.h"
#include "shader/reflect/reflect.h"

typedef struct matrix_type {
    uint64_t rows;
    uint64_t columns;
    uint64_t use;
    twq_type element;
} matrix_type;

static twq_status read_matrix(const spirv_module *module, uint32_t type_id, matrix_type *matrix) {
    const uint32_t *words = spirv_definition(module, type_id)->words;
    matrix->element = spirv_scalar_type(module, type_id);
    if (!spirv_constant(module, words[4], &matrix->rows) ||
        !spirv_constant(module, words[5], &matrix->columns) ||
        !spirv_constant(module, words[6], &matrix->use)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "the size of a cooperative matrix does not fold to a constant");
    }
    return TWQ_OK;
}

/* Ends the message of a refusal with the shapes that the device does have. */
static twq_status refuse_shape(const twq_device_info *device) {
    error_append(", but %s has", device->id);
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        const twq_matrix_shape *shape = &device->matrix_shapes[i];
        error_append("%s %" PRIu32 "x%" PRIu32 "x%" PRIu32 " %s with %s sums", i ? "," : "", shape->m,
                     shape->n, shape->k, twq_type_name(shape->input_type), twq_type_name(shape->sum_type));
    }
    error_append("%s", device->matrix_shape_count ? "" : " no matrix shape");
    return TWQ_ERROR_UNSUPPORTED;
}

/* An integer matrix has no sign of its own, because each multiplication states one. */
static bool shape_holds(const twq_matrix_shape *shape, const matrix_type *matrix) {
    bool is_a = matrix->use == SpvCooperativeMatrixUseMatrixAKHR;
    bool is_b = matrix->use == SpvCooperativeMatrixUseMatrixBKHR;
    /* Sums of bf16 products may be narrowed to bf16 for storing, although no product gives such a matrix. */
    bool is_input = is_a || is_b || (matrix->element == TWQ_TYPE_BF16 && shape->input_type == TWQ_TYPE_BF16);
    twq_type element = is_input ? shape->input_type : shape->sum_type;
    return matrix->rows == (is_b ? shape->k : shape->m) && matrix->columns == (is_a ? shape->k : shape->n) &&
           spirv_type_with_sign(element, false) == spirv_type_with_sign(matrix->element, false);
}

static twq_status check_type(const spirv_module *module, uint32_t type_id, const twq_device_info *device) {
    matrix_type matrix;
    TRY(read_matrix(module, type_id, &matrix));
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        if (shape_holds(&device->matrix_shapes[i], &matrix)) {
            return TWQ_OK;
        }
    }
    static const char *const uses[] = {"the factor A", "the factor B", "an accumulator"};
    error_set("the shader has a cooperative matrix of %" PRIu64 "x%" PRIu64 " %s as %s", matrix.rows,
              matrix.columns, twq_type_name(matrix.element), uses[min_u64(matrix.use, COUNT_OF(uses) - 1)]);
    return refuse_shape(device);
}

static twq_status check_product(const spirv_module *module, const spirv_instruction *product,
                                const twq_device_info *device) {
    /* A, B, C and the result, in the order of the bits that mark them as signed. */
    matrix_type matrices[4];
    uint32_t signs = product->word_count > 6 ? product->words[6] : 0;
    for (uint32_t i = 0; i < COUNT_OF(matrices); i++) {
        uint32_t type = i < 3 ? spirv_definition(module, product->uses[i])->type : product->type;
        TRY(read_matrix(module, type, &matrices[i]));
        matrices[i].element = spirv_type_with_sign(matrices[i].element, signs >> i & 1);
    }
    const matrix_type *a = &matrices[0];
    const matrix_type *b = &matrices[1];
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        const twq_matrix_shape *shape = &device->matrix_shapes[i];
        if (shape->m == a->rows && shape->n == b->columns && shape->k == a->columns &&
            shape->input_type == a->element && shape->input_type == b->element &&
            shape->sum_type == matrices[2].element && shape->sum_type == matrices[3].element) {
            return TWQ_OK;
        }
    }
    error_set("the shader multiplies cooperative matrices of %" PRIu64 "x%" PRIu64 "x%" PRIu64
              " %s by %s with %s sums",
              a->rows, b->columns, a->columns, twq_type_name(a->element), twq_type_name(b->element),
              twq_type_name(matrices[3].element));
    return refuse_shape(device);
}

/* The first value of a type that has its own line, or else the type itself. */
static const spirv_instruction *first_value(const spirv_module *module, const spirv_instruction *type) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->type == type->result && spirv_has_own_line(instruction)) {
            return instruction;
        }
    }
    return type;
}

static twq_status check_module(const spirv_module *module, const twq_device_info *device) {
    FOR_EACH_INSTRUCTION(instruction, module) {
        if (instruction->opcode == SpvOpCooperativeMatrixMulAddKHR) {
            TRY(spirv_locate(check_product(module, instruction, device), module, instruction));
        }
    }
    FOR_EACH_INSTRUCTION(instruction, module) {
        twq_status status = instruction->opcode == SpvOpTypeCooperativeMatrixKHR
                                ? check_type(module, instruction->result, device)
                                : TWQ_OK;
        if (status != TWQ_OK) {
            return spirv_locate(status, module, first_value(module, instruction));
        }
    }
    return TWQ_OK;
}

twq_status shader_check_matrices(const shader *module, const twq_device_info *device) {
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = check_module(&parsed, device);
    }
    spirv_free(&parsed);
    return status;
}
