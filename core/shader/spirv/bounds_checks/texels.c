/* Adds bounds checks to the accesses to images and texel buffers. Each access moves into a function of its
 * own, so that the shader's blocks stay as they are:
 *
 *     T access(bool is_inside, index, operands...) { if (is_inside) { return the access; } return 0; }
 *
 * Out of range, the alpha of a format that has none is then set to 1. */
#include "base/formats.h"
#include "base/numbers.h"
#include "shader/spirv/bounds_checks/bounds_checks.h"
#include "shader/spirv/rewrite/float_bits.h"
#include "shader/spirv/rewrite/image_code.h"

/* The test, the index, and more ids than any access has. */
enum { MAX_ARGUMENTS = 12, ALPHA = 3 };

typedef struct texel_checker {
    const shader_interface *interface;
    texel_check_request request;
    spirv_editor *editor;
    uint32_t bits; /* the variable of the buffer of SLOT_* bits, or 0 */
} texel_checker;

static bool is_texel_buffer(twq_slot_kind kind) {
    return kind == TWQ_SLOT_STORAGE_TEXELS || kind == TWQ_SLOT_UNIFORM_TEXELS;
}

static bool is_checked(twq_slot_kind kind, const texel_check_request *request) {
    if (is_texel_buffer(kind)) {
        return request->texel_buffers || request->has_stand_ins;
    }
    return request->images && kind != TWQ_SLOT_BUFFER && kind != TWQ_SLOT_SAMPLER;
}

bool texel_checks_need_bits(const shader_slot *slot, const texel_check_request *request) {
    const twq_binding_info *info = &slot->info;
    return info->access && is_checked(info->kind, request) &&
           (((info->access & TWQ_ACCESS_READ) && !info->format) ||
            (is_texel_buffer(info->kind) && request->has_stand_ins));
}

static uint32_t word(const texel_checker *c, uint32_t value) {
    return edit_constant(c->editor, TWQ_TYPE_U32, 0, value);
}

/* The block's types are declared anew, because equal ones of the shader may have other decorations. */
static void declare_bits(texel_checker *c, text *variables) {
    spirv_editor *editor = c->editor;
    text *declarations = &editor->added[EDIT_DECLARATIONS];
    text *decorations = &editor->added[EDIT_DECORATIONS];
    uint32_t element = image_vector_type(editor, TWQ_TYPE_U32, SLOTS_PER_VECTOR);
    uint32_t length = word(c, (uint32_t)divide_up(c->interface->slot_count, SLOTS_PER_VECTOR));
    uint32_t array = edit_new_id(editor);
    uint32_t block = edit_new_id(editor);
    spirv_emit(declarations, SpvOpTypeArray, WORDS(array, element, length));
    spirv_emit(declarations, SpvOpTypeStruct, WORDS(block, array));
    c->bits = edit_declare_variable(editor, SpvStorageClassUniform, block, variables);
    spirv_emit(decorations, SpvOpDecorate,
               WORDS(array, SpvDecorationArrayStride, SLOTS_PER_VECTOR * sizeof(uint32_t)));
    spirv_emit(decorations, SpvOpDecorate, WORDS(block, SpvDecorationBlock));
    spirv_emit(decorations, SpvOpMemberDecorate, WORDS(block, 0, SpvDecorationOffset, 0));
    spirv_emit(decorations, SpvOpDecorate, WORDS(c->bits, SpvDecorationDescriptorSet, c->request.set));
    spirv_emit(decorations, SpvOpDecorate, WORDS(c->bits, SpvDecorationBinding, c->request.binding));
}

static uint32_t first_slot(const texel_checker *c, spirv_origin image) {
    const spirv_id *variable = spirv_lookup(c->editor->module, image.variable);
    return (uint32_t)interface_find_slot(c->interface, variable->set, variable->binding);
}

/* Emits the test of whether the image's slot lacks one of the SLOT_* bits. */
static uint32_t emit_lacks_bit(const texel_checker *c, spirv_origin image, uint32_t bit) {
    spirv_editor *editor = c->editor;
    uint32_t type = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t slot = word(c, first_slot(c, image));
    if (image.index) {
        slot = EDIT_VALUE(editor, SpvOpIAdd, type, slot,
                          image_emit_component(editor, image.index, 0, TWQ_TYPE_U32));
    }
    uint32_t vector = EDIT_VALUE(editor, SpvOpUDiv, type, slot, word(c, SLOTS_PER_VECTOR));
    uint32_t component = EDIT_VALUE(editor, SpvOpUMod, type, slot, word(c, SLOTS_PER_VECTOR));
    uint32_t pointer_type = edit_declare(editor, SpvOpTypePointer, 0, WORDS(SpvStorageClassUniform, type));
    uint32_t pointer =
        EDIT_VALUE(editor, SpvOpAccessChain, pointer_type, c->bits, word(c, 0), vector, component);
    uint32_t masked =
        EDIT_VALUE(editor, SpvOpBitwiseAnd, type, EDIT_VALUE(editor, SpvOpLoad, type, pointer), word(c, bit));
    return EDIT_VALUE(editor, SpvOpIEqual, edit_bool_type(editor), masked, word(c, 0));
}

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
static uint32_t emit_alpha(const texel_checker *c, const spirv_instruction *read, uint32_t texel,
                           uint32_t is_inside) {
    spirv_editor *editor = c->editor;
    const spirv_instruction *vector = spirv_definition(editor->module, read->type);
    spirv_origin image = spirv_find_origins(editor->module, read->uses[0]).image;
    const format_facts *declared = format_find(c->interface->slots[first_slot(c, image)].info.format);
    if (vector->opcode != SpvOpTypeVector || vector->operands[1] <= ALPHA ||
        (declared && declared->channels > ALPHA)) {
        return texel;
    }
    uint32_t is_kept = declared ? is_inside
                                : EDIT_VALUE(editor, SpvOpLogicalOr, edit_bool_type(editor), is_inside,
                                             emit_lacks_bit(c, image, SLOT_LACKS_ALPHA));
    twq_type number = spirv_scalar_type(editor->module, read->type);
    uint32_t one = edit_constant(editor, number, 0, number == TWQ_TYPE_F32 ? float_encode(1, number) : 1);
    uint32_t alpha = EDIT_VALUE(editor, SpvOpCompositeExtract, vector->operands[0], texel, ALPHA);
    alpha = EDIT_VALUE(editor, SpvOpSelect, vector->operands[0], is_kept, alpha, one);
    return EDIT_VALUE(editor, SpvOpCompositeInsert, read->type, alpha, texel, ALPHA);
}

static bool may_be_stand_in(const texel_checker *c, const spirv_module *module, uint32_t image) {
    return c->request.has_stand_ins && is_texel_buffer(spirv_image_of(module, image).kind);
}

/* The instruction with the coordinates, if this is an access that needs a check. Otherwise NULL. */
static const spirv_instruction *checked_texel(const texel_checker *c, const spirv_module *module,
                                              const spirv_instruction *in) {
    const spirv_instruction *texel = spirv_texel_of_atomic(module, in);
    if (!texel && spirv_addresses_texel(in->opcode) && in->opcode != SpvOpImageTexelPointer) {
        texel = in;
    }
    twq_slot_kind kind = texel ? spirv_image_of(module, texel->uses[0]).kind : TWQ_SLOT_BUFFER;
    return is_checked(kind, &c->request) || (texel != in && is_texel_buffer(kind)) ? texel : NULL;
}

static bool asks_size_of_stand_in(const texel_checker *c, const spirv_module *module,
                                  const spirv_instruction *in) {
    return in->opcode == SpvOpImageQuerySize && may_be_stand_in(c, module, in->uses[0]);
}

static void check_access(const texel_checker *c, const spirv_instruction *access,
                         const spirv_instruction *texel) {
    spirv_editor *editor = c->editor;
    uint32_t is_inside = image_emit_test(editor, texel).is_inside;
    if (may_be_stand_in(c, editor->module, texel->uses[0])) {
        uint32_t is_real =
            emit_lacks_bit(c, spirv_find_origins(editor->module, texel->uses[0]).image, SLOT_IS_EMPTY);
        is_inside = EDIT_VALUE(editor, SpvOpLogicalAnd, edit_bool_type(editor), is_inside, is_real);
    }
    uint32_t value = emit_call(editor, access, texel, is_inside);
    if (access->type) {
        value = access == texel ? emit_alpha(c, access, value, is_inside) : value;
        edit_emit(editor, SpvOpCopyObject, access->type, access->result, WORDS(value));
    }
}

static void rewrite_entry_point(texel_checker *c, const spirv_instruction *entry) {
    text inputs = {0};
    text others = {0};
    for (size_t slot = 0; slot < c->interface->slot_count && !c->bits; slot++) {
        if (texel_checks_need_bits(&c->interface->slots[slot], &c->request)) {
            declare_bits(c, &others);
        }
    }
    edit_require_capability(c->editor, SpvCapabilityImageQuery);
    edit_emit_entry_point(c->editor, entry, &inputs, &others);
}

static bool rewrite(spirv_editor *editor, const spirv_instruction *in, void *user) {
    texel_checker *c = user;
    c->editor = editor;
    const spirv_instruction *texel = checked_texel(c, editor->module, in);
    if (in->opcode == SpvOpEntryPoint) {
        rewrite_entry_point(c, in);
    } else if (texel) {
        check_access(c, in, texel);
    } else if (asks_size_of_stand_in(c, editor->module, in)) {
        uint32_t is_real =
            emit_lacks_bit(c, spirv_find_origins(editor->module, in->uses[0]).image, SLOT_IS_EMPTY);
        uint32_t size = EDIT_VALUE(editor, SpvOpImageQuerySize, in->type, in->uses[0]);
        image_emit_zero_unless(editor, is_real, in->type, size, in->result);
    } else {
        return false;
    }
    return true;
}

static twq_status add_checks(texel_checker *c, const spirv_module *module, bytes *words) {
    bool has_checks = false;
    FOR_EACH_INSTRUCTION(in, module) {
        has_checks |= checked_texel(c, module, in) || asks_size_of_stand_in(c, module, in);
    }
    return has_checks ? spirv_edit(module, rewrite, c, words) : TWQ_OK;
}

twq_status shader_add_texel_checks(const shader *module, texel_check_request request, bytes *words) {
    *words = (bytes){0};
    if (!interface_uses_images(&module->interface)) {
        return TWQ_OK;
    }
    texel_checker c = {.interface = &module->interface, .request = request};
    spirv_module parsed;
    twq_status status = spirv_parse(shader_words(module), &parsed);
    if (status == TWQ_OK) {
        status = add_checks(&c, &parsed, words);
    }
    spirv_free(&parsed);
    return status;
}
