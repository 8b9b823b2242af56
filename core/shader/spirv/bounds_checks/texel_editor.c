#include "shader/spirv/bounds_checks/texel_editor.h"

#include "base/formats.h"
#include "base/numbers.h"

typedef struct texel_pass {
    bool (*picks)(const texel_editor *c, const spirv_module *module, const spirv_instruction *in);
    void (*replace)(const texel_editor *c, const spirv_instruction *in);
} texel_pass;

uint32_t slot_bits_of(twq_format format) {
    const format_facts *facts = format_find(format);
    if (!facts) {
        return 0;
    }
    bool is_normalized = facts->kind != CHANNEL_FLOAT && facts->kind != CHANNEL_INTEGER;
    return (facts->channels < 4 ? SLOT_LACKS_ALPHA : 0) | (is_normalized ? SLOT_IS_NORMALIZED : 0) |
           (facts->stored_type == TWQ_TYPE_F16 ? SLOT_HOLDS_HALVES : 0) |
           (32 - spirv_type_width(facts->stored_type)) << SLOT_SPARE_SHIFT;
}

bool texel_is_checked(twq_slot_kind kind, const texel_check_request *request) {
    if (slot_kind_is_texel_buffer(kind)) {
        return request->texel_buffers || request->has_stand_ins;
    }
    return request->images && kind != TWQ_SLOT_BUFFER && kind != TWQ_SLOT_SAMPLER;
}

bool texel_checks_need_bits(const shader_slot *slot, const texel_check_request *request) {
    const twq_binding_info *info = &slot->info;
    if (!info->access || info->kind == TWQ_SLOT_BUFFER) {
        return false;
    }
    bool needs_alpha = (info->access & TWQ_ACCESS_READ) && texel_is_checked(info->kind, request);
    bool converts = (info->access & TWQ_ACCESS_WRITE) && request->converts_stores;
    return (!info->format && (needs_alpha || converts)) ||
           (slot_kind_is_texel_buffer(info->kind) && request->has_stand_ins);
}

static uint32_t word(const texel_editor *c, uint32_t value) {
    return edit_constant(c->editor, TWQ_TYPE_U32, 0, value);
}

/* The block's types are declared anew, because equal ones of the shader may have other decorations. */
static void declare_bits(texel_editor *c, text *variables) {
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

static uint32_t first_slot(const texel_editor *c, const spirv_module *module, spirv_origin image) {
    const spirv_id *variable = spirv_lookup(module, image.variable);
    return (uint32_t)interface_find_slot(c->interface, variable->set, variable->binding);
}

twq_format texel_declared_format(const texel_editor *c, const spirv_module *module, uint32_t image) {
    return c->interface->slots[first_slot(c, module, spirv_find_origins(module, image).image)].info.format;
}

uint32_t texel_emit_bits(const texel_editor *c, spirv_origin image) {
    spirv_editor *editor = c->editor;
    uint32_t type = edit_number_type(editor, TWQ_TYPE_U32);
    uint32_t slot = word(c, first_slot(c, editor->module, image));
    if (image.index) {
        slot = EDIT_VALUE(editor, SpvOpIAdd, type, slot,
                          image_emit_component(editor, image.index, 0, TWQ_TYPE_U32));
    }
    uint32_t vector = EDIT_VALUE(editor, SpvOpUDiv, type, slot, word(c, SLOTS_PER_VECTOR));
    uint32_t component = EDIT_VALUE(editor, SpvOpUMod, type, slot, word(c, SLOTS_PER_VECTOR));
    uint32_t pointer_type = edit_declare(editor, SpvOpTypePointer, 0, WORDS(SpvStorageClassUniform, type));
    uint32_t pointer =
        EDIT_VALUE(editor, SpvOpAccessChain, pointer_type, c->bits, word(c, 0), vector, component);
    return EDIT_VALUE(editor, SpvOpLoad, type, pointer);
}

uint32_t texel_emit_lacks_bit(const texel_editor *c, spirv_origin image, uint32_t bit) {
    spirv_editor *editor = c->editor;
    uint32_t bits = texel_emit_bits(c, image);
    uint32_t masked =
        EDIT_VALUE(editor, SpvOpBitwiseAnd, edit_number_type(editor, TWQ_TYPE_U32), bits, word(c, bit));
    return EDIT_VALUE(editor, SpvOpIEqual, edit_bool_type(editor), masked, word(c, 0));
}

static void rewrite_entry_point(texel_editor *c, const spirv_instruction *entry) {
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
    texel_editor *c = user;
    c->editor = editor;
    if (in->opcode == SpvOpEntryPoint) {
        rewrite_entry_point(c, in);
        return true;
    }
    bool is_picked = c->pass->picks(c, editor->module, in);
    if (is_picked) {
        c->pass->replace(c, in);
    }
    return is_picked;
}

/* Gives no words if the pass picks no instruction. */
static twq_status run_pass(texel_editor c, bytes before, bytes *after) {
    spirv_module module;
    twq_status status = spirv_parse(before, &module);
    bool has_work = false;
    FOR_EACH_INSTRUCTION(in, &module) {
        has_work |= status == TWQ_OK && c.pass->picks(&c, &module, in);
    }
    if (has_work) {
        status = spirv_edit(&module, rewrite, &c, after);
    }
    spirv_free(&module);
    return status;
}

twq_status shader_add_texel_checks(const shader *module, texel_check_request request, bytes *words) {
    static const texel_pass passes[] = {{texel_needs_repair, texel_emit_repaired},
                                        {texel_needs_check, texel_emit_checked}};
    *words = (bytes){0};
    twq_status status = TWQ_OK;
    for (size_t i = 0; i < COUNT_OF(passes) && status == TWQ_OK && interface_uses_images(&module->interface);
         i++) {
        const texel_editor c = {.interface = &module->interface, .request = request, .pass = &passes[i]};
        bytes next = {0};
        status = run_pass(c, words->data ? *words : shader_words(module), &next);
        if (status != TWQ_OK || next.data) {
            free(words->data);
            *words = next;
        }
    }
    return status;
}
