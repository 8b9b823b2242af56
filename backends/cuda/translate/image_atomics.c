/* Atomics on storage images. device/image_atomic.cuh explains why some of them take a lock. */
#include "backends/cuda/translate/translator.h"
#include "shader/spirv/images.h"

typedef struct texel_update {
    const char *name;    /* in `enum class update` */
    const char *operand; /* the implied operand, if the instruction has none */
    SpvOp opcode;
    bool negates;
    bool can_reduce; /* `sured` has the operation */
} texel_update;

static const texel_update updates[] = {
    {"add", .opcode = SpvOpAtomicIAdd, .can_reduce = true},
    {"add", .opcode = SpvOpAtomicISub, .negates = true, .can_reduce = true},
    {"add", "1", .opcode = SpvOpAtomicIIncrement, .can_reduce = true},
    {"add", "1", .opcode = SpvOpAtomicIDecrement, .negates = true, .can_reduce = true},
    {"min_signed", .opcode = SpvOpAtomicSMin, .can_reduce = true},
    {"min_unsigned", .opcode = SpvOpAtomicUMin, .can_reduce = true},
    {"max_signed", .opcode = SpvOpAtomicSMax, .can_reduce = true},
    {"max_unsigned", .opcode = SpvOpAtomicUMax, .can_reduce = true},
    {"bit_and", .opcode = SpvOpAtomicAnd, .can_reduce = true},
    {"bit_or", .opcode = SpvOpAtomicOr, .can_reduce = true},
    {"bit_xor", .opcode = SpvOpAtomicXor},
    {"exchange", .opcode = SpvOpAtomicExchange},
    {"exchange", .opcode = SpvOpAtomicStore},
};

static const texel_update *find_update(SpvOp opcode) {
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        if (updates[i].opcode == opcode) {
            return &updates[i];
        }
    }
    return NULL;
}

/* The pointer to the storage image that an atomic works on, or 0 for any other instruction. */
static uint32_t atomic_image(translator *t, const spirv_instruction *in) {
    const spirv_instruction *pointer = t->images.needs_locks ? spirv_texel_of_atomic(&t->module, in) : NULL;
    bool on_image =
        pointer && spirv_image_of(&t->module, pointer->operands[0]).kind == TWQ_SLOT_STORAGE_IMAGE;
    return on_image ? pointer->operands[0] : 0;
}

static bool takes_lock(translator *t, const spirv_instruction *in, uint32_t image_id) {
    const texel_update *update = find_update(in->opcode);
    return in->opcode != SpvOpAtomicLoad &&
           (!update || !update->can_reduce || state_of(t, in->result)->user_count > 0 ||
            spirv_image_of(&t->module, image_id).layered);
}

static bool may_be_in_slot(translator *t, uint32_t image_id, const twq_binding_info *slot) {
    const spirv_id *variable = decorations_of(t, spirv_find_origins(&t->module, image_id).image.variable);
    return variable->set == slot->set && variable->binding == slot->binding;
}

/* Lists the slots on which some atomic of the shader takes a lock, with commas between them. */
static const char *list_locked_slots(translator *t) {
    const char **listed = TRANSLATOR_NEW(t, const char *, t->images.slot_count);
    FOR_EACH_INSTRUCTION(in, &t->module) {
        uint32_t image_id = atomic_image(t, in);
        for (size_t i = 0; image_id && takes_lock(t, in, image_id) && i < t->images.slot_count; i++) {
            if (!listed[i] && may_be_in_slot(t, image_id, &t->shader->interface.slots[i].info)) {
                listed[i] = phrase(t, "%zu", i);
            }
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < t->images.slot_count; i++) {
        if (listed[i]) {
            listed[count++] = listed[i];
        }
    }
    return phrase_join(t, listed, count, ", ");
}

const char *image_atomic_call(translator *t, const spirv_instruction *in) {
    uint32_t image_id = atomic_image(t, in);
    if (!image_id) {
        return NULL;
    }
    const char *shape = image_shape(t, image_id);
    const char *place = use_operand(t, in, 0);
    need_helper(t, HELPER_IMAGE_ATOMIC);
    if (in->opcode == SpvOpAtomicLoad) {
        return phrase(t, "load_texel_word<%s>(%s)", shape, place);
    }
    if (in->opcode == SpvOpAtomicCompareExchange) {
        return phrase(t, "compare_exchange_texel<%s>(%s, arguments.locks, %s, %s)", shape, place,
                      use_operand(t, in, 5), use_operand(t, in, 4));
    }
    const texel_update *update = find_update(in->opcode);
    if (!update) {
        refuse_instruction(t, in);
    }
    const char *call = phrase(t, "texel<%s, update::%s>(%s, arguments.locks, %s%s", shape, update->name,
                              place, update->negates ? "0u - " : "",
                              update->operand ? update->operand : use_value(t, operand_word(t, in, 3)));
    if (takes_lock(t, in, image_id)) {
        return phrase(t, "update_%s)", call);
    }
    t->locked_slots = t->locked_slots ? t->locked_slots : list_locked_slots(t);
    return phrase(t, "reduce_%s, is_among<%s>(arguments.images, %s))", call, t->locked_slots, place);
}
