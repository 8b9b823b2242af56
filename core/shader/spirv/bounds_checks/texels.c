/* Adds bounds checks to the accesses to images and texel buffers. Each access moves into a function of its
 * own, so that the shader's blocks stay as they are:
 *
 *     T access(bool is_inside, index, operands...) { if (is_inside) { return the access; } return 0; }
 *
 * Out of range, the alpha of a format that has none is then set to 1. */
#include "base/formats.h"
#include "base/numbers.h"
#include "shader/spirv/bounds_checks/texel_editor.h"
#include "shader/spirv/rewrite/float_bits.h"

/* The test, the index, and more ids than any access has. */
enum { MAX_ARGUMENTS = 12, ALPHA = 3 };

/* What the function of an access takes: the test, and then the values that are not constants. */
typedef struct argument_list {
    uint32_t count;
    uint32_t values[MAX_ARGUMENTS];
    uint32_t types[MAX_ARGUMENTS];
    uint32_t parameters[MAX_ARGUMENTS];
} argument_list;

static void add_argument(const spirv_module *module, argument_list *list, uint32_t id) {
    const spirv_instruction *value = spirv_definition(module, id);
    if (value->in_function && list->count < MAX_ARGUMENTS) {
        list->values[list->count] = id;
        list->types[list->count++] = value->type;
    }
}

static uint32_t parameter_for(const argument_list *list, uint32_t id) {
    for (uint32_t i = 1; i < list->count; i++) {
        if (list->values[i] == id) {
            return list->parameters[i];
        }
    }
    return id;
}

/* Emits an instruction within the function, with `first` as its first id. */
static uint32_t emit_moved(spirv_editor *editor, const argument_list *list, const spirv_instruction *in,
                           uint32_t first) {
    uint32_t operands[MAX_ARGUMENTS];
    uint32_t count = (uint32_t)min_u64(in->operand_count, MAX_ARGUMENTS);
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = in->operands[i];
    }
    for (uint32_t i = 0; i < in->use_count; i++) {
        operands[in->words + in->use_positions[i] - in->operands] =
            i == 0 ? first : parameter_for(list, in->uses[i]);
    }
    if (!in->type) {
        spirv_emit(&editor->out, in->opcode, operands, count);
        return 0;
    }
    return edit_emit(editor, in->opcode, in->type, 0, operands, count);
}

/* `texel` is the instruction that has the coordinates: the access itself, or the pointer of an atomic. */
static void emit_body(spirv_editor *editor, const argument_list *list, const spirv_instruction *access,
                      const spirv_instruction *texel) {
    uint32_t inside = edit_new_id(editor);
    uint32_t merge = edit_new_id(editor);
    spirv_emit(&editor->out, SpvOpLabel, WORDS(edit_new_id(editor)));
    spirv_emit(&editor->out, SpvOpSelectionMerge, WORDS(merge, SpvSelectionControlMaskNone));
    spirv_emit(&editor->out, SpvOpBranchConditional, WORDS(list->parameters[0], inside, merge));
    spirv_emit(&editor->out, SpvOpLabel, WORDS(inside));
    spirv_origins origins = spirv_find_origins(editor->module, texel->uses[0]);
    origins.image.index = parameter_for(list, origins.image.index);
    uint32_t image =
        image_emit_operand(editor, origins, spirv_definition(editor->module, texel->uses[0])->type);
    uint32_t value = emit_moved(editor, list, texel, image);
    if (access != texel) {
        image_mark_non_uniform(editor, value, origins.image);
        value = emit_moved(editor, list, access, value);
    }
    SpvOp leave = value ? SpvOpReturnValue : SpvOpReturn;
    spirv_emit(&editor->out, leave, &value, value != 0);
    spirv_emit(&editor->out, SpvOpLabel, WORDS(merge));
    uint32_t zero = value ? edit_declare(editor, SpvOpConstantNull, access->type, NULL, 0) : 0;
    spirv_emit(&editor->out, leave, &zero, value != 0);
    spirv_emit(&editor->out, SpvOpFunctionEnd, NULL, 0);
}

/* Writes the access's function at the end of the module, and emits a call of it. */
static uint32_t emit_call(spirv_editor *editor, const spirv_instruction *access,
                          const spirv_instruction *texel, uint32_t is_inside) {
    const spirv_module *module = editor->module;
    argument_list list = {1, {is_inside}, {edit_bool_type(editor)}, {0}};
    add_argument(module, &list, spirv_find_origins(module, texel->uses[0]).image.index);
    for (uint32_t i = 1; i < texel->use_count; i++) {
        add_argument(module, &list, texel->uses[i]);
    }
    for (uint32_t i = 1; access != texel && i < access->use_count; i++) {
        add_argument(module, &list, access->uses[i]);
    }
    uint32_t type = access->type ? access->type : edit_declare(editor, SpvOpTypeVoid, 0, NULL, 0);
    uint32_t signature[1 + MAX_ARGUMENTS] = {type};
    uint32_t call[1 + MAX_ARGUMENTS] = {edit_new_id(editor)};
    for (uint32_t i = 0; i < list.count; i++) {
        signature[1 + i] = list.types[i];
        call[1 + i] = list.values[i];
    }
    uint32_t function_type = edit_declare(editor, SpvOpTypeFunction, 0, signature, 1 + list.count);

    text copy_so_far = editor->out;
    editor->out = editor->added[EDIT_FUNCTIONS];
    edit_emit(editor, SpvOpFunction, type, call[0], WORDS(SpvFunctionControlInlineMask, function_type));
    for (uint32_t i = 0; i < list.count; i++) {
        list.parameters[i] = edit_emit(editor, SpvOpFunctionParameter, list.types[i], 0, NULL, 0);
    }
    emit_body(editor, &list, access, texel);
    editor->added[EDIT_FUNCTIONS] = editor->out;
    editor->out = copy_so_far;
    return edit_emit(editor, SpvOpFunctionCall, type, 0, call, 1 + list.count);
}

/* Gives the texel that a read has produced an alpha of 1, if it was outside and its format has no alpha. */
static uint32_t emit_alpha(const texel_editor *c, const spirv_instruction *read, uint32_t texel,
                           uint32_t is_inside) {
    spirv_editor *editor = c->editor;
    const spirv_instruction *vector = spirv_definition(editor->module, read->type);
    spirv_origin image = spirv_find_origins(editor->module, read->uses[0]).image;
    const format_facts *declared = format_find(texel_declared_format(c, editor->module, read->uses[0]));
    if (vector->opcode != SpvOpTypeVector || vector->operands[1] <= ALPHA ||
        (declared && declared->channels > ALPHA)) {
        return texel;
    }
    uint32_t is_kept = declared ? is_inside
                                : EDIT_VALUE(editor, SpvOpLogicalOr, edit_bool_type(editor), is_inside,
                                             texel_emit_lacks_bit(c, image, SLOT_LACKS_ALPHA));
    twq_type number = spirv_scalar_type(editor->module, read->type);
    uint32_t one = edit_constant(editor, number, 0, number == TWQ_TYPE_F32 ? float_encode(1, number) : 1);
    uint32_t alpha = EDIT_VALUE(editor, SpvOpCompositeExtract, vector->operands[0], texel, ALPHA);
    alpha = EDIT_VALUE(editor, SpvOpSelect, vector->operands[0], is_kept, alpha, one);
    return EDIT_VALUE(editor, SpvOpCompositeInsert, read->type, alpha, texel, ALPHA);
}

static bool may_be_stand_in(const texel_editor *c, const spirv_module *module, uint32_t image) {
    return c->request.has_stand_ins && slot_kind_is_texel_buffer(spirv_image_of(module, image).kind);
}

/* The instruction with the coordinates, if this is an access that needs a check. Otherwise NULL. */
static const spirv_instruction *checked_texel(const texel_editor *c, const spirv_module *module,
                                              const spirv_instruction *in) {
    const spirv_instruction *texel = spirv_texel_of_atomic(module, in);
    if (!texel && spirv_addresses_texel(in->opcode) && in->opcode != SpvOpImageTexelPointer) {
        texel = in;
    }
    twq_slot_kind kind = texel ? spirv_image_of(module, texel->uses[0]).kind : TWQ_SLOT_BUFFER;
    return texel_is_checked(kind, &c->request) ||
                   (texel != in && c->request.buffer_atomics && slot_kind_is_texel_buffer(kind))
               ? texel
               : NULL;
}

static bool asks_size_of_stand_in(const texel_editor *c, const spirv_module *module,
                                  const spirv_instruction *in) {
    return in->opcode == SpvOpImageQuerySize && may_be_stand_in(c, module, in->uses[0]);
}

static void check_access(const texel_editor *c, const spirv_instruction *access,
                         const spirv_instruction *texel) {
    spirv_editor *editor = c->editor;
    uint32_t is_inside = image_emit_test(editor, texel).is_inside;
    if (may_be_stand_in(c, editor->module, texel->uses[0])) {
        uint32_t is_real =
            texel_emit_lacks_bit(c, spirv_find_origins(editor->module, texel->uses[0]).image, SLOT_IS_EMPTY);
        is_inside = EDIT_VALUE(editor, SpvOpLogicalAnd, edit_bool_type(editor), is_inside, is_real);
    }
    uint32_t value = emit_call(editor, access, texel, is_inside);
    if (access->type) {
        value = access == texel ? emit_alpha(c, access, value, is_inside) : value;
        edit_emit(editor, SpvOpCopyObject, access->type, access->result, WORDS(value));
    }
}

bool texel_needs_check(const texel_editor *c, const spirv_module *module, const spirv_instruction *in) {
    return checked_texel(c, module, in) || asks_size_of_stand_in(c, module, in);
}

void texel_emit_checked(const texel_editor *c, const spirv_instruction *in) {
    spirv_editor *editor = c->editor;
    const spirv_instruction *texel = checked_texel(c, editor->module, in);
    if (texel) {
        check_access(c, in, texel);
        return;
    }
    uint32_t is_real =
        texel_emit_lacks_bit(c, spirv_find_origins(editor->module, in->uses[0]).image, SLOT_IS_EMPTY);
    uint32_t size = EDIT_VALUE(editor, SpvOpImageQuerySize, in->type, in->uses[0]);
    image_emit_zero_unless(editor, is_real, in->type, size, in->result);
}
