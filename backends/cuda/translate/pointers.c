/* Access chains, and the other instructions that make or compare pointers.
 *
 * A pointer into a local variable becomes a C lvalue. Any other pointer becomes a byte address, which is
 * computed from the layout. */
#include <inttypes.h>

#include "backends/cuda/translate/translator.h"

/* An access chain while it is being followed. Constant indices add up in `offset`, which is written last. */
typedef struct chain {
    const char *text;
    uint64_t offset;
    pointer_facts facts;
    bool is_run; /* see runs.c */
} chain;

bool pointer_is_local(const type *pointer) {
    return pointer->storage == SpvStorageClassFunction || pointer->storage == SpvStorageClassPrivate ||
           pointer->storage == SpvStorageClassInput;
}

pointer_facts pointer_unknown(translator *t, const type *pointer) {
    bool in_buffer =
        pointer->storage == SpvStorageClassStorageBuffer || pointer->storage == SpvStorageClassUniform;
    return (pointer_facts){.layout = {.type = type_pointee(t, pointer)},
                           .access = in_buffer && t->has_coherent_memory ? ACCESS_COHERENT : ACCESS_PLAIN,
                           .range = in_buffer ? RANGE_UNKNOWN : RANGE_NONE,
                           .alignment = 1};
}

const char *pointer_offset(translator *t, const char *pointer, uint64_t offset) {
    return offset ? phrase(t, "%s + %" PRId64, pointer, (int64_t)offset) : pointer;
}

void pointer_add_stride(pointer_facts *facts, uint64_t stride) {
    if (stride % facts->alignment != 0) {
        facts->alignment = (uint32_t)(stride & -stride);
        facts->remainder %= facts->alignment;
    }
}

/* The C expression for an index below `count`. A constant is clamped. */
static const char *index_text(translator *t, uint32_t index_id, uint32_t count) {
    uint64_t constant = 0;
    if (constant_scalar(t, index_id, &constant)) {
        return phrase(t, "%" PRIu64, min_u64(constant, count - 1));
    }
    return use_argument(t, index_id);
}

static void index_local(translator *t, chain *c, uint32_t index_id) {
    const type *whole = c->facts.layout.type;
    const char *base = parenthesize(t, c->text);
    uint64_t constant = 0;
    bool is_constant = constant_scalar(t, index_id, &constant);
    c->facts.layout.type = type_element(t, whole, is_constant ? constant : UINT64_MAX);
    if (whole->kind == TYPE_STRUCT) {
        c->text = phrase(t, "%s.%s", base, whole->members[constant].name);
        return;
    }
    const char *index = index_text(t, index_id, whole->count);
    if (!is_constant && whole->kind == TYPE_VECTOR) {
        c->facts.vector = c->text;
        c->facts.component = index;
    }
    c->text = phrase(t, "%s.e[%s]", base, index);
}

/* Adds an index times a stride to the chain. The first index of an OpPtrAccessChain, which `moves_base`
 * marks, may be negative. No other valid index is, so an unsigned one may use all its bits. */
static void add_scaled(translator *t, chain *c, uint32_t index_id, uint64_t stride, bool moves_base) {
    const type *index_type = type_of_value(t, index_id);
    if (index_type->kind != TYPE_INTEGER) {
        refuse_malformed(t, "an index is not an integer");
    }
    bool is_signed = moves_base || index_type->is_signed;
    uint64_t constant = 0;
    if (constant_scalar(t, index_id, &constant)) {
        c->offset +=
            stride * (is_signed ? (uint64_t)spirv_sign_extend(constant, index_type->number) : constant);
        return;
    }
    const char *index = use_value(t, index_id);
    if (is_signed) {
        index = phrase(t, "(i%u)%s", index_type->width, index);
    }
    c->text = phrase(t, "%s + %" PRIu64 "ll * %s", c->text, stride, index);
    pointer_add_stride(&c->facts, stride);
}

static void enter_member(chain *c, const member *entered) {
    c->offset += entered->offset;
    c->facts.is_read_only |= (entered->decorations->forbidden & TWQ_ACCESS_WRITE) != 0;
    c->facts.is_restrict |= entered->decorations->is_restrict;
    if (entered->decorations->is_coherent) {
        c->facts.access = ACCESS_COHERENT;
    } else if (c->facts.access == ACCESS_PLAIN && c->facts.is_read_only && c->facts.is_restrict) {
        c->facts.access = ACCESS_CONSTANT;
    }
}

static void forget_range(pointer_facts *facts) {
    facts->range = facts->range == RANGE_INSIDE ? RANGE_UNKNOWN : facts->range;
}

/* Whether the index picks a scalar from a tightly packed run-time array. The `element` function of
 * device/bounds.cuh has a cheaper check for that. */
static bool is_plain_element(translator *t, const chain *c, uint32_t index_id) {
    const type *array = c->facts.layout.type;
    return (t->options->checks >= CHECK_BUFFERS || c->is_run) && c->facts.range == RANGE_INSIDE &&
           array->kind == TYPE_RUNTIME_ARRAY && array->element->kind < TYPE_VECTOR &&
           array->stride == array->element->size && !constant_is(t, index_id) &&
           type_of_value(t, index_id)->width == 32;
}

static void index_plain_element(translator *t, chain *c, uint32_t index_id) {
    uint64_t stride = c->facts.layout.type->stride;
    const char *start = c->is_run ? phrase(t, "runs.element<%u, ", t->run_count++) : "element<";
    c->text = phrase(t, "%s%" PRIu64 ", %s>(%s, %s)", start, stride,
                     type_of_value(t, index_id)->is_signed ? "i32" : "u32",
                     pointer_offset(t, c->text, c->offset), use_argument(t, index_id));
    c->facts.remainder = (uint32_t)((c->facts.remainder + c->offset) % c->facts.alignment);
    c->offset = 0;
    pointer_add_stride(&c->facts, stride);
}

static void index_memory(translator *t, chain *c, uint32_t index_id) {
    layout whole = c->facts.layout;
    uint64_t constant = UINT64_MAX;
    constant_scalar(t, index_id, &constant);
    layout part = layout_element(t, whole, constant);
    if (c->facts.is_buffer_array) {
        c->text = phrase(t, "bind(arguments.bindings + %u, %s, %u, ragged)", c->facts.first_slot,
                         use_argument(t, index_id), c->facts.binding_slots);
        c->facts.is_buffer_array = false;
    } else if (whole.type->kind == TYPE_STRUCT) {
        enter_member(c, &whole.type->members[constant]);
    } else if (is_plain_element(t, c, index_id)) {
        index_plain_element(t, c, index_id);
    } else {
        add_scaled(t, c, index_id, layout_stride(whole), false);
    }
    if (constant >= whole.type->count) {
        forget_range(&c->facts);
    }
    c->facts.layout = part;
}

/* The bytes by which pointer arithmetic moves. A pointer's ArrayStride counts only in memory that has an
 * explicit layout. Plain shared memory has none, so there the stride is that of the arrays which the pointer
 * can point into. */
static uint64_t element_stride(translator *t, const type *pointer) {
    const type *element = type_pointee(t, pointer);
    bool in_plain_shared = pointer->storage == SpvStorageClassWorkgroup && !t->has_shared_blocks;
    if (in_plain_shared && element->shared_stride == MIXED_STRIDES) {
        refuse_feature(t, "pointer arithmetic in shared arrays of one type that have different strides");
    }
    uint64_t stride = in_plain_shared ? element->shared_stride : pointer->stride;
    return stride ? stride : element->size;
}

static void define_pointer(translator *t, const spirv_instruction *in, const char *expression,
                           pointer_facts facts) {
    value *made = define_pure(t, in, expression);
    if (made->name) {
        facts.vector = NULL; /* the vector's expression may go out of scope before the pointer does */
    }
    made->pointer = facts;
}

static void emit_access_chain(translator *t, const spirv_instruction *in, bool moves_base) {
    const value *base = value_of(t, operand_word(t, in, 0));
    type_pointee(t, base->type); /* refuses a base that is not a pointer */
    chain c = {.text = use_operand(t, in, 0),
               .facts = base->pointer,
               .is_run = t->is_short_epilogue && state_of(t, in->result)->is_run};
    if (pointer_is_local(base->type) && moves_base) {
        refuse_feature(t, "arithmetic on pointers to local variables");
    } else if (!pointer_is_local(base->type)) {
        c.text = parenthesize(t, c.text);
    }
    if (moves_base) {
        forget_range(&c.facts);
        add_scaled(t, &c, operand_word(t, in, 1), element_stride(t, base->type), true);
    }
    for (uint32_t i = 1 + moves_base; i < in->operand_count; i++) {
        if (pointer_is_local(base->type)) {
            index_local(t, &c, in->operands[i]);
        } else {
            index_memory(t, &c, in->operands[i]);
        }
    }
    c.facts.remainder = (uint32_t)((c.facts.remainder + c.offset) % c.facts.alignment);
    define_pointer(t, in, pointer_offset(t, c.text, c.offset), c.facts);
}

static void emit_array_length(translator *t, const spirv_instruction *in) {
    const value *block = value_of(t, operand_word(t, in, 0));
    const type *holder = type_pointee(t, block->type);
    uint32_t index = operand_word(t, in, 1);
    const type *array = type_element(t, holder, index);
    if (block->type->storage == SpvStorageClassPhysicalStorageBuffer || holder->kind != TYPE_STRUCT ||
        array->stride == 0) {
        refuse_feature(t, "the length of an array outside a bound buffer");
    }
    define_pure(t, in,
                phrase(t, "array_length<%s>(%s, %" PRIu64 ")", type_name(t, type_of_id(t, in->type)),
                       pointer_offset(t, use_value(t, in->operands[0]), holder->members[index].offset),
                       array->stride));
}

static void emit_comparison(translator *t, const spirv_instruction *in) {
    type *pointer = type_of_value(t, operand_word(t, in, 0));
    type_name(t, pointer); /* refuses local pointers */
    const char *left = phrase(t, "raw(%s)", use_operand(t, in, 0));
    const char *right = phrase(t, "raw(%s)", use_operand(t, in, 1));
    if (in->opcode == SpvOpPtrDiff) {
        define_pure(t, in,
                    phrase(t, "(%s)((%s - %s) / %" PRIu64 ")", type_name(t, type_of_id(t, in->type)), left,
                           right, max_u64(element_stride(t, pointer), 1)));
    } else {
        define_pure(t, in, phrase(t, "%s %s %s", left, in->opcode == SpvOpPtrEqual ? "==" : "!=", right));
    }
}

bool emit_pointer(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpVariable:
        if (state_of(t, in->result)->user_count > 0) {
            variable_declare(t, in);
        }
        return true;
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
        emit_access_chain(t, in, false);
        return true;
    case SpvOpPtrAccessChain:
    case SpvOpInBoundsPtrAccessChain:
        emit_access_chain(t, in, true);
        return true;
    case SpvOpCopyObject:
        if (type_of_id(t, in->type)->kind != TYPE_POINTER) {
            return false;
        }
        emit_access_chain(t, in, false);
        return true;
    case SpvOpArrayLength:
        emit_array_length(t, in);
        return true;
    case SpvOpPtrEqual:
    case SpvOpPtrNotEqual:
    case SpvOpPtrDiff:
        emit_comparison(t, in);
        return true;
    default:
        return false;
    }
}
