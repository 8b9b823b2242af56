/* Declares variables of every storage class. A global variable is declared when it is first used. */
#include <inttypes.h>

#include "backends/cuda/translate/translator.h"
#include "shader/epilogue.h"

/* This is far above what any GPU offers, and within the 32 bits of a shared address. */
static const uint64_t max_shared_bytes = 16 * MIB;

typedef struct shared_variable {
    struct shared_variable *next;
    const char *name;
    uint64_t offset;
    uint64_t size;
    uint32_t alignment;
    bool aliased; /* it is a block, and all blocks start at the same address */
    bool zeroed;
} shared_variable;

static const struct {
    const char *expression;
    SpvBuiltIn built_in;
    bool uniform; /* it is the same in all the lanes of a subgroup */
} built_ins[] = {
    {"workgroup_count()", SpvBuiltInNumWorkgroups, true},
    {"vec<u32, 3>{{size_x, size_y, size_z}}", SpvBuiltInWorkgroupSize, true},
    {"workgroup_id()", SpvBuiltInWorkgroupId, true},
    {"local_id()", SpvBuiltInLocalInvocationId, false},
    {"global_id()", SpvBuiltInGlobalInvocationId, false},
    {"local_index()", SpvBuiltInLocalInvocationIndex, false},
    {"32", SpvBuiltInSubgroupSize, true},
    {"(size_x * size_y * size_z + 31) / 32", SpvBuiltInNumSubgroups, true},
    {"local_index() / 32", SpvBuiltInSubgroupId, true},
    {"lane_id()", SpvBuiltInSubgroupLocalInvocationId, false},
    {"as_ballot(1u << lane_id())", SpvBuiltInSubgroupEqMask, false},
    {"as_ballot(~0u << lane_id())", SpvBuiltInSubgroupGeMask, false},
    {"as_ballot(~1u << lane_id())", SpvBuiltInSubgroupGtMask, false},
    {"as_ballot(~(~1u << lane_id()))", SpvBuiltInSubgroupLeMask, false},
    {"as_ballot(~(~0u << lane_id()))", SpvBuiltInSubgroupLtMask, false},
    {"0", SpvBuiltInDeviceIndex, true},
    {"special_nwarpid()", SpvBuiltInWarpsPerSMNV, true},
    {"special_nsmid()", SpvBuiltInSMCountNV, true},
    {"special_warpid()", SpvBuiltInWarpIDNV, false},
    {"special_smid()", SpvBuiltInSMIDNV, false},
};

/* Returns the length of the table if the built-in is not in it. */
static size_t find_built_in(SpvBuiltIn built_in) {
    size_t index = 0;
    while (index < COUNT_OF(built_ins) && built_ins[index].built_in != built_in) {
        index++;
    }
    return index;
}

bool built_in_is_uniform(SpvBuiltIn built_in) {
    size_t index = find_built_in(built_in);
    return index < COUNT_OF(built_ins) && built_ins[index].uniform;
}

static bool is_array(const type *of) {
    return of->kind == TYPE_ARRAY || of->kind == TYPE_RUNTIME_ARRAY;
}

/* The block that a variable is, or is an array of. */
static const type *block_type(translator *t, const type *pointer) {
    const type *pointee = type_pointee(t, pointer);
    return is_array(pointee) ? pointee->element : pointee;
}

bool variable_is_uniform_block(translator *t, const type *pointer) {
    return pointer->storage == SpvStorageClassUniform &&
           decorations_of(t, block_type(t, pointer)->id)->is_block;
}

static void declare_local(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    type *pointee = type_pointee(t, pointer);
    if (t->options->is_epilogue && epilogue_is_exchange(&t->module, in)) {
        value_declare(t, in->result, pointer, "exchange");
        return;
    }
    uint32_t contents_id = uses_constant_contents(t, in->result);
    if (contents_id && pointee->kind > TYPE_COOPERATIVE) {
        /* A lookup table stays in device memory, instead of being copied to each invocation. */
        value *table = value_declare(t, in->result, pointer, use_argument(t, contents_id));
        table->pointer.access = ACCESS_CONSTANT;
        return;
    }
    /* The variable is cleared, because C lets the compiler drop code that reads an unset one. An array is
     * not, because that could cost time. */
    const char *initializer = pointee->kind == TYPE_ARRAY ? "" : "{}";
    if (in->operand_count > 1) {
        initializer = phrase(t, " = %s", use_operand(t, in, 1));
    }
    section *to = pointer->storage == SpvStorageClassFunction ? &t->body : &t->prologue;
    emit_line_to(t, to, "%s %s%s;", type_name(t, pointee), name, initializer);
    value_declare(t, in->result, pointer, name);
}

static void declare_built_in(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    const spirv_id *decorated = decorations_of(t, in->result);
    if (!decorated->is_built_in) {
        refuse_feature(t, "inputs that are not built-in variables");
    }
    size_t index = find_built_in(decorated->built_in);
    if (index == COUNT_OF(built_ins)) {
        const char *unknown = spirv_built_in_name(decorated->built_in);
        refuse_feature(t, phrase(t, "the built-in variable %s", unknown));
    }
    emit_line_to(t, &t->prologue, "%s %s = %s;", type_name(t, type_pointee(t, pointer)), name,
                 built_ins[index].expression);
    value_declare(t, in->result, pointer, name);
}

/* Declares a variable that starts at an address aligned for the widest access. Returns its facts. */
static pointer_facts *declare_aligned(translator *t, const spirv_instruction *in, type *pointer,
                                      const char *name) {
    pointer_facts *facts = &value_declare(t, in->result, pointer, name)->pointer;
    facts->alignment = WIDEST_ACCESS_BYTES;
    facts->access = decorations_of(t, in->result)->is_coherent ? ACCESS_COHERENT : ACCESS_PLAIN;
    return facts;
}

static void find_slots(translator *t, const spirv_id *decorated, pointer_facts *facts) {
    const shader_interface *interface = &t->shader->interface;
    for (size_t slot = interface->slot_count; slot-- > 0;) {
        const twq_binding_info *info = &interface->slots[slot].info;
        if (info->set == decorated->set && info->binding == decorated->binding) {
            facts->first_slot = (uint32_t)slot;
            facts->binding_slots++;
        }
    }
    if (facts->binding_slots == 0) {
        refuse_malformed(t, "a buffer or an image is not in the shader's interface");
    }
}

static void declare_buffer(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    const spirv_id *decorated = decorations_of(t, in->result);
    pointer_facts *facts = declare_aligned(t, in, pointer, name);
    facts->is_read_only = (decorated->forbidden & TWQ_ACCESS_WRITE) != 0;
    facts->is_restrict = decorated->is_restrict;
    facts->range = RANGE_INSIDE;
    if (variable_is_uniform_block(t, pointer)) {
        facts->access = ACCESS_CONSTANT;
    }
    find_slots(t, decorated, facts);
    facts->is_buffer_array = is_array(facts->layout.type);
    if (!facts->is_buffer_array) {
        emit_line_to(t, &t->prologue, "const buffer_pointer %s = bind(arguments.bindings[%u], ragged);", name,
                     facts->first_slot);
    }
}

static void declare_image(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    if (block_type(t, pointer)->kind != TYPE_IMAGE) {
        refuse_feature(t, "uniform variables that are neither blocks, images nor samplers");
    }
    pointer_facts *facts = &value_declare(t, in->result, pointer, name)->pointer;
    find_slots(t, decorations_of(t, in->result), facts);
    image_declare(t, in, name, facts);
}

static void declare_params(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    if (t->shader->interface.params_size == 0) {
        refuse_malformed(t, "a push-constant block is not in the shader's interface");
    }
    emit_line_to(t, &t->prologue, "const near_pointer %s = {(char *)arguments.params};", name);
    declare_aligned(t, in, pointer, name)->in_params = true;
}

static void declare_shared(translator *t, const spirv_instruction *in, type *pointer, const char *name) {
    const type *pointee = type_pointee(t, pointer);
    if (pointee->size > max_shared_bytes) {
        translator_fail(t, TWQ_ERROR_LIMIT, "a shared variable has more than %" PRIu64 " bytes",
                        max_shared_bytes);
    }
    shared_variable *added = TRANSLATOR_NEW(t, shared_variable, 1);
    *added = (shared_variable){
        .next = t->shared_variables,
        .name = name,
        .size = max_u64(pointee->size, 1),
        .aliased = decorations_of(t, pointee->id)->is_block,
        .zeroed = in->operand_count > 1,
    };
    /* A large variable is aligned for the widest access. place_shared sorts by alignment, so the small ones
     * need no padding. */
    added->alignment = added->size >= WIDEST_ACCESS_BYTES ? WIDEST_ACCESS_BYTES : pointee->alignment;
    t->shared_variables = added;
    declare_aligned(t, in, pointer, name)->alignment = added->alignment;
}

void variable_declare(translator *t, const spirv_instruction *in) {
    type *pointer = type_of_id(t, in->type);
    const type *pointee = type_pointee(t, pointer);
    const char *given = decorations_of(t, in->result)->name;
    /* A block that has no instance name lends its own name to its variable. */
    given = given && given[0] ? given : decorations_of(t, pointee->id)->name;
    const char *name = identifier_from(t, given, "variable", in->result);
    switch (pointer->storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
        declare_local(t, in, pointer, name);
        break;
    case SpvStorageClassInput:
        declare_built_in(t, in, pointer, name);
        break;
    case SpvStorageClassStorageBuffer:
    case SpvStorageClassUniform:
        declare_buffer(t, in, pointer, name);
        break;
    case SpvStorageClassUniformConstant:
        declare_image(t, in, pointer, name);
        break;
    case SpvStorageClassPushConstant:
        declare_params(t, in, pointer, name);
        break;
    case SpvStorageClassWorkgroup:
        declare_shared(t, in, pointer, name);
        break;
    default:
        refuse_feature(t, phrase(t, "the storage class %s", spirv_storage_class_name(pointer->storage)));
    }
}

/* Gives each shared variable its offset, and returns the total size. Sets `aliased` if any is a block. */
static uint64_t place_shared(translator *t, bool *aliased) {
    uint64_t total = 0;
    for (const shared_variable *next = t->shared_variables; next; next = next->next) {
        total = next->aliased ? max_u64(total, next->size) : total;
        *aliased |= next->aliased;
    }
    for (uint32_t alignment = WIDEST_ACCESS_BYTES; alignment > 0; alignment /= 2) {
        for (shared_variable *next = t->shared_variables; next; next = next->next) {
            if (!next->aliased && next->alignment == alignment) {
                next->offset = round_up(total, alignment);
                total = next->offset + next->size;
            }
        }
    }
    if (total > max_shared_bytes) {
        translator_fail(t, TWQ_ERROR_LIMIT, "shared variables have more than %" PRIu64 " bytes",
                        max_shared_bytes);
    }
    return total;
}

void variables_declare_shared(translator *t, section *to) {
    bool aliased = false;
    uint64_t total = place_shared(t, &aliased);
    /* Separate arrays tell the compiler more about aliasing. But it pads them in an order of its own, so near
     * the limit of static shared memory they are pooled into one array. */
    bool pooled = aliased || total > TRANSLATED_STATIC_SHARED_BYTES - KIB;
    if (total > TRANSLATED_STATIC_SHARED_BYTES) {
        emit_line_to(t, &t->declarations, "extern \"C\" { __device__ unsigned %s = %" PRIu64 "; }",
                     TRANSLATED_SHARED_SYMBOL, total);
        emit_line_to(t, to, "extern __shared__ __align__(16) char shared[];");
    } else if (pooled) {
        emit_line_to(t, to, "__shared__ __align__(16) char shared[%" PRIu64 "];", total);
    }
    bool zeroed = false;
    for (const shared_variable *next = t->shared_variables; next; next = next->next) {
        if (pooled) {
            emit_line_to(t, to, "const near_pointer %s = {shared + %" PRIu64 "};", next->name, next->offset);
        } else {
            emit_line_to(t, to, "__shared__ __align__(%u) char %s_bytes[%" PRIu64 "];", next->alignment,
                         next->name, next->size);
            emit_line_to(t, to, "const near_pointer %s = {%s_bytes};", next->name, next->name);
        }
        if (next->zeroed) {
            emit_line_to(t, to, "clear<%u>(%s, %" PRIu64 ");", next->alignment, next->name, next->size);
            zeroed = true;
        }
    }
    if (zeroed) {
        emit_line_to(t, to, "__syncthreads();");
    }
}
