/* Loads and stores. A value in memory is split into scalars by its layout. A run of neighbouring scalars then
 * moves in one wide access, wherever the address is known to be aligned for it. */
#include <inttypes.h>
#include <string.h>

#include "backends/cuda/translate/translator.h"

/* A value with more scalars than this is moved in a loop, one part at a time. */
enum { MAX_UNROLLED_SCALARS = 64 };

typedef struct scalar {
    type *type;
    uint64_t offset;
    const char *path; /* the C expression for this scalar within the value */
} scalar;

/* One load or store, with the scalars that it moves. */
typedef struct transfer {
    translator *t;
    bool stores;
    const char *pointer;
    pointer_facts facts;
    scalar scalars[MAX_UNROLLED_SCALARS];
    size_t count;
} transfer;

const char *memory_access_argument(access_kind access) {
    if (access == ACCESS_COHERENT) {
        return ", coherent";
    }
    return access == ACCESS_CONSTANT ? ", unchanging" : "";
}

uint32_t memory_operands_read(translator *t, const spirv_instruction *in, uint32_t index, const type *pointer,
                              pointer_facts *facts) {
    const uint32_t scoped = SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask;
    const uint32_t known = SpvMemoryAccessVolatileMask | SpvMemoryAccessAlignedMask | scoped |
                           SpvMemoryAccessNontemporalMask | SpvMemoryAccessNonPrivatePointerMask;
    if (index >= in->operand_count) {
        return index;
    }
    uint32_t mask = in->operands[index++];
    if (mask & ~known) {
        refuse_feature(t, phrase(t, "the memory operands 0x%x", mask & ~known));
    }
    if (mask & SpvMemoryAccessAlignedMask) {
        /* The lowest set bit is the promised alignment, capped at the widest access. */
        uint32_t promised = operand_word(t, in, index++) | WIDEST_ACCESS_BYTES;
        if ((promised & -promised) > facts->alignment) {
            facts->alignment = promised & -promised;
            facts->remainder = 0;
        }
    }
    /* Shared memory has no cache that could go stale, so barriers alone are enough to order it. */
    if (mask & SpvMemoryAccessVolatileMask ||
        (mask & scoped && pointer->storage != SpvStorageClassWorkgroup)) {
        facts->access = ACCESS_COHERENT;
    }
    return index + __builtin_popcount(mask & scoped);
}

static const char *part_path(translator *t, const type *whole, const char *path, uint32_t index) {
    return whole->kind == TYPE_STRUCT ? phrase(t, "%s.%s", path, whole->members[index].name)
                                      : phrase(t, "%s.e[%u]", path, index);
}

static uint64_t part_offset(layout whole, uint32_t index) {
    return whole.type->kind == TYPE_STRUCT ? whole.type->members[index].offset : index * layout_stride(whole);
}

static void list_scalars(transfer *x, layout of, uint64_t offset, const char *path) {
    if (of.type->kind == TYPE_POINTER && of.type->storage != SpvStorageClassPhysicalStorageBuffer) {
        refuse_feature(x->t, "pointers in memory, other than buffer addresses");
    }
    if (of.type->kind < TYPE_VECTOR && of.type->scalar_count > 0) {
        x->scalars[x->count++] = (scalar){of.type, offset, path};
    }
    for (uint32_t i = 0; i < of.type->count && of.type->scalar_count > 0; i++) {
        if (of.type->kind == TYPE_STRUCT && of.type->members[i].decorations->is_coherent) {
            x->facts.access = ACCESS_COHERENT;
        }
        list_scalars(x, layout_element(x->t, of, i), offset + part_offset(of, i),
                     part_path(x->t, of.type, path, i));
    }
}

/* How many scalars from `first` on can move in one access. They must be adjacent, of one size, and a power of
 * two in number, and the address must be aligned to their total size. */
static size_t run_length(const transfer *x, size_t first) {
    const scalar *start = &x->scalars[first];
    if (x->facts.access == ACCESS_COHERENT) {
        return 1;
    }
    uint64_t address = (x->facts.remainder + start->offset) | x->facts.alignment;
    uint64_t size = start->type->size;
    size_t length = 1;
    while (first + length < x->count && (length + 1) * size <= (address & -address) &&
           start[length].type->size == size && start[length].offset == start->offset + length * size) {
        length++;
    }
    while (length & (length - 1)) {
        length--;
    }
    return length;
}

/* The element type in which a run is accessed. That is its scalars' own type if they are all the same float
 * type, and otherwise an unsigned integer of their width. */
static const char *stored_type(translator *t, const scalar *run, size_t length) {
    bool is_one_float_type = run->type->kind == TYPE_FLOAT;
    for (size_t i = 1; i < length; i++) {
        is_one_float_type &= run[i].type == run->type;
    }
    return is_one_float_type ? type_name(t, run->type) : phrase(t, "u%u", run->type->width);
}

static const char *from_stored(translator *t, type *of, bool as_bits, const char *stored) {
    if (of->kind == TYPE_BOOL) {
        return phrase(t, "%s != 0", stored);
    }
    return as_bits && of->kind == TYPE_FLOAT ? phrase(t, "bit_cast<%s>(%s)", type_name(t, of), stored)
                                             : stored;
}

static const char *to_stored(translator *t, const type *of, bool as_bits, const char *held) {
    return as_bits && of->kind == TYPE_FLOAT ? phrase(t, "bit_cast<u%u>(%s)", of->width, held) : held;
}

/* The call that loads `length` scalars, or that stores them if `stored` is not NULL. */
static const char *access_text(const transfer *x, const char *c_type, const scalar *run, size_t length,
                               const char *stored) {
    translator *t = x->t;
    const pointer_facts *facts = &x->facts;
    bool checks = t->options->checks >= CHECK_BUFFERS;
    const char *where = pointer_offset(t, x->pointer, run->offset);
    where = checks && facts->range == RANGE_INSIDE ? phrase(t, "raw(%s)", where) : where;
    const char *kind = memory_access_argument(facts->access);
    /* An access that needs no check stands in the shader's own line and not in a helper's, because tools such
     * as racecheck name only the innermost line. */
    if (facts->access != ACCESS_CONSTANT && !facts->in_params &&
        (facts->range == RANGE_NONE || (!checks && !t->options->is_epilogue))) {
        const char *place = phrase(t, "*place<%s%s>(%s)", c_type, kind, where);
        return stored ? phrase(t, "%s = packed<%s%s>(%s)", place, c_type, kind, stored)
                      : phrase(t, "unpacked<%s>(%s)", c_type, place);
    }
    if (stored) {
        return phrase(t, "store<%s%s>(%s, %s)", c_type, kind, where, stored);
    }
    uint32_t size = (uint32_t)(length * run->type->size);
    if (checks && facts->range == RANGE_UNKNOWN && facts->access != ACCESS_COHERENT &&
        facts->alignment > size) {
        uint32_t within = (uint32_t)((facts->remainder + run->offset) % facts->alignment);
        ragged_note_load(t, facts, facts->alignment);
        return phrase(t, "load_member<%s, %u, %u%s>(%s)", c_type, facts->alignment, within, kind, where);
    }
    if (length > 1) {
        ragged_note_load(t, facts, size);
    }
    return phrase(t, "load<%s%s>(%s)", c_type, kind, where);
}

static void move_run(const transfer *x, const scalar *run, size_t length) {
    translator *t = x->t;
    const char *element = stored_type(t, run, length);
    bool as_bits = element[0] == 'u';
    const char *c_type = length > 1 ? phrase(t, "vec<%s, %zu>", element, length) : element;
    if (x->stores) {
        const char *parts[WIDEST_ACCESS_BYTES];
        for (size_t i = 0; i < length; i++) {
            parts[i] = to_stored(t, run[i].type, as_bits, run[i].path);
        }
        const char *stored = length > 1 ? phrase(t, "{{%s}}", phrase_join(t, parts, length, ", ")) : parts[0];
        emit_line(t, "%s;", access_text(x, c_type, run, length, stored));
        return;
    }
    const char *loaded = access_text(x, c_type, run, length, NULL);
    loaded = length > 1 ? define_temporary(t, c_type, loaded) : loaded;
    for (size_t i = 0; i < length; i++) {
        const char *part = length > 1 ? phrase(t, "%s.e[%zu]", loaded, i) : loaded;
        emit_line(t, "%s = %s;", run[i].path, from_stored(t, run[i].type, as_bits, part));
    }
}

static void move_small(translator *t, bool stores, const char *pointer, pointer_facts facts,
                       const char *path) {
    transfer x = {.t = t, .stores = stores, .pointer = pointer, .facts = facts};
    list_scalars(&x, facts.layout, 0, path);
    for (size_t first = 0, length = 0; first < x.count; first += length) {
        length = run_length(&x, first);
        move_run(&x, &x.scalars[first], length);
    }
}

/* Copies a value of any size between memory and the C expression `path`. */
static void move(translator *t, bool stores, const char *pointer, pointer_facts facts, const char *path) {
    const layout whole = facts.layout;
    if (whole.type->scalar_count <= MAX_UNROLLED_SCALARS) {
        move_small(t, stores, pointer, facts, path);
        return;
    }
    if (whole.type->kind != TYPE_STRUCT) {
        const char *index = phrase(t, "t%u", t->temporary_count++);
        emit_open(t, "for (u32 %s = 0; %s < %u; %s++) {", index, index, whole.type->count, index);
        facts.layout = layout_element(t, whole, 0);
        pointer_add_stride(&facts, layout_stride(whole));
        move(t, stores, phrase(t, "%s + %" PRIu64 "ll * %s", pointer, layout_stride(whole), index), facts,
             phrase(t, "%s.e[%s]", path, index));
        emit_close(t, "}");
        return;
    }
    for (uint32_t i = 0; i < whole.type->count; i++) {
        const member *next = &whole.type->members[i];
        pointer_facts part = facts;
        part.layout = next->layout;
        part.remainder = (uint32_t)((facts.remainder + next->offset) % facts.alignment);
        part.access = next->decorations->is_coherent ? ACCESS_COHERENT : facts.access;
        move(t, stores, pointer_offset(t, pointer, next->offset), part, part_path(t, whole.type, path, i));
    }
}

/* Returns the call that moves a whole number or vector in one access, or NULL if it takes several. */
static const char *single_access(translator *t, const char *pointer, pointer_facts facts,
                                 const char *stored) {
    type *of = facts.layout.type;
    const type *number = of->kind == TYPE_VECTOR ? of->element : of;
    if (number->kind != TYPE_INTEGER && number->kind != TYPE_FLOAT && number->kind != TYPE_POINTER) {
        return NULL;
    }
    transfer x = {.t = t, .pointer = pointer, .facts = facts};
    list_scalars(&x, facts.layout, 0, "");
    return run_length(&x, 0) == x.count ? access_text(&x, type_name(t, of), x.scalars, x.count, stored)
                                        : NULL;
}

static pointer_facts facts_for_access(translator *t, uint32_t pointer_id) {
    const value *pointer = value_of(t, pointer_id);
    type_name(t, type_pointee(t, pointer->type)); /* refuses a type that no C variable can hold */
    if (pointer->pointer.is_buffer_array) {
        refuse_feature(t, "a whole array of buffers as a value");
    }
    return pointer->pointer;
}

static void store_through(translator *t, uint32_t pointer_id, pointer_facts facts, const char *stored) {
    const char *pointer = use_argument(t, pointer_id);
    if (pointer_is_local(type_of_value(t, pointer_id))) {
        if (facts.vector) {
            emit_line(t, "set_component(%s, %s, %s);", facts.vector, facts.component, stored);
        } else if (facts.access != ACCESS_CONSTANT) {
            /* The one store to a lookup table is left out, because the table holds its contents already. */
            emit_line(t, "%s = %s;", pointer, stored);
        }
        return;
    }
    const char *access = single_access(t, pointer, facts, stored);
    if (access) {
        emit_line(t, "%s;", access);
        return;
    }
    /* Each scalar repeats the expression, so anything more than a name or a part of one is computed first. */
    if (strpbrk(stored, "({ *")) {
        stored = define_temporary(t, type_name(t, facts.layout.type), stored);
    }
    move(t, true, parenthesize(t, pointer), facts, stored);
}

void memory_store(translator *t, uint32_t pointer_id, const char *stored) {
    store_through(t, pointer_id, facts_for_access(t, pointer_id), stored);
}

static void emit_load(translator *t, const spirv_instruction *in) {
    uint32_t pointer_id = operand_word(t, in, 0);
    const type *pointer_type = type_of_value(t, pointer_id);
    pointer_facts facts = facts_for_access(t, pointer_id);
    const char *pointer = use_argument(t, pointer_id);
    if (pointer_is_local(pointer_type)) {
        define_pure(t, in,
                    facts.vector ? phrase(t, "component(%s, %s)", facts.vector, facts.component) : pointer);
        return;
    }
    memory_operands_read(t, in, 1, pointer_type, &facts);
    const char *access = single_access(t, pointer, facts, NULL);
    if (!access) {
        move(t, false, parenthesize(t, pointer), facts, define_variable(t, in, "{}")->name);
    } else if (pointer_type->storage == SpvStorageClassPushConstant) {
        define_pure(t, in, access);
    } else {
        define_variable(t, in, access);
    }
}

static void emit_store(translator *t, const spirv_instruction *in) {
    uint32_t pointer_id = operand_word(t, in, 0);
    const type *pointer_type = type_of_value(t, pointer_id);
    pointer_facts facts = facts_for_access(t, pointer_id);
    if (!pointer_is_local(pointer_type)) {
        memory_operands_read(t, in, 2, pointer_type, &facts);
    }
    store_through(t, pointer_id, facts, use_operand(t, in, 1));
}

static void emit_copy(translator *t, const spirv_instruction *in) {
    uint32_t target_id = operand_word(t, in, 0);
    uint32_t source_id = operand_word(t, in, 1);
    pointer_facts target = facts_for_access(t, target_id);
    pointer_facts source = facts_for_access(t, source_id);
    /* If there is only one set of memory operands, it applies to both the target and the source. */
    uint32_t second = memory_operands_read(t, in, 2, type_of_value(t, target_id), &target);
    memory_operands_read(t, in, second < in->operand_count ? second : 2, type_of_value(t, source_id),
                         &source);
    const char *copied = use_argument(t, source_id);
    if (!pointer_is_local(type_of_value(t, source_id))) {
        copied = define_temporary(t, type_name(t, source.layout.type), "{}");
        move(t, false, use_value(t, source_id), source, copied);
    }
    store_through(t, target_id, target, copied);
}

bool emit_memory(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpLoad:
        emit_load(t, in);
        return true;
    case SpvOpStore:
        emit_store(t, in);
        return true;
    case SpvOpCopyMemory:
        emit_copy(t, in);
        return true;
    default:
        return false;
    }
}
