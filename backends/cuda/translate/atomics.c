/* Atomics, barriers and the clock. Each atomic becomes a relaxed one, between the fences that its memory
 * semantics ask for. */
#include <string.h>

#include "backends/cuda/translate/translator.h"

enum {
    ORDERS_BOTH = SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsSequentiallyConsistentMask,
    ACQUIRES = SpvMemorySemanticsAcquireMask | ORDERS_BOTH,
    RELEASES = SpvMemorySemanticsReleaseMask | ORDERS_BOTH,
    DEVICE_MEMORY = SpvMemorySemanticsUniformMemoryMask | SpvMemorySemanticsCrossWorkgroupMemoryMask |
                    SpvMemorySemanticsImageMemoryMask,
};

static const struct {
    const char *function;
    const char *operand; /* the implied operand, if the instruction has none */
    SpvOp opcode;
    bool is_signed;
} updates[] = {
    {"atomic_exchange", .opcode = SpvOpAtomicExchange},
    {"atomic_add", "1", .opcode = SpvOpAtomicIIncrement},
    {"atomic_subtract", "1", .opcode = SpvOpAtomicIDecrement},
    {"atomic_add", .opcode = SpvOpAtomicIAdd},
    {"atomic_subtract", .opcode = SpvOpAtomicISub},
    {"atomic_min", .opcode = SpvOpAtomicSMin, .is_signed = true},
    {"atomic_min", .opcode = SpvOpAtomicUMin},
    {"atomic_max", .opcode = SpvOpAtomicSMax, .is_signed = true},
    {"atomic_max", .opcode = SpvOpAtomicUMax},
    {"atomic_and", .opcode = SpvOpAtomicAnd},
    {"atomic_or", .opcode = SpvOpAtomicOr},
    {"atomic_xor", .opcode = SpvOpAtomicXor},
    {"atomic_add", .opcode = SpvOpAtomicFAddEXT},
};

/* Returns the fence that a scope and memory semantics need, or NULL if the semantics have none of
 * the bits in `orders`. */
static const char *fence_for(translator *t, uint32_t scope_id, uint32_t semantics_id, uint32_t orders,
                             bool on_device_memory) {
    uint32_t scope = constant_required(t, scope_id, "a memory scope");
    uint32_t semantics = constant_required(t, semantics_id, "memory semantics");
    if (!(semantics & orders) || scope == SpvScopeInvocation) {
        return NULL;
    }
    bool beyond_workgroup = scope != SpvScopeWorkgroup && scope != SpvScopeSubgroup;
    return beyond_workgroup && (on_device_memory || semantics & DEVICE_MEMORY) ? "fence_device();"
                                                                               : "fence_workgroup();";
}

static void emit_fence(translator *t, const char *fence) {
    if (fence) {
        emit_line(t, "%s", fence);
    }
}

/* The C type that an atomic works on. Refuses what CUDA has no atomics for. */
static const char *atomic_type(translator *t, const spirv_instruction *in) {
    const type *pointer = type_of_value(t, operand_word(t, in, 0));
    type *held = type_pointee(t, pointer);
    bool supported =
        held->kind == TYPE_INTEGER ? held->width >= 32 : held->kind == TYPE_FLOAT && !held->is_bf16;
    if (!supported || pointer_is_local(pointer)) {
        refuse_feature(
            t, phrase(t, "atomics on %s%s", pointer_is_local(pointer) ? "local " : "", type_name(t, held)));
    }
    return type_name(t, held);
}

/* The pointer that an atomic works on. A texel buffer is plain memory. */
static const char *atomic_place(translator *t, const spirv_instruction *in) {
    bool is_texel = type_of_value(t, operand_word(t, in, 0))->storage == SpvStorageClassImage;
    return is_texel ? phrase(t, "buffer_texel(%s)", use_operand(t, in, 0)) : use_operand(t, in, 0);
}

/* Whether the hardware's atomic add suits the shader's denormal modes. It flushes 32-bit denormals, and keeps
 * those of other widths. */
static bool hardware_adds_as_asked(const float_modes *modes, uint32_t width) {
    return !((modes->flush_denormals | (modes->preserve_denormals & 32)) & width);
}

/* Writes a float atomic as a compare-and-swap loop, which is needed for minimum, maximum and some denormal
 * modes. Returns NULL for any other instruction. */
static const char *float_loop_call(translator *t, const spirv_instruction *in) {
    bool adds = in->opcode == SpvOpAtomicFAddEXT;
    if (!adds && in->opcode != SpvOpAtomicFMinEXT && in->opcode != SpvOpAtomicFMaxEXT) {
        return NULL;
    }
    const type *number = type_of_id(t, in->type);
    if (adds && hardware_adds_as_asked(&t->float_modes, number->width)) {
        return NULL;
    }
    const char *c_type = atomic_type(t, in);
    const char *function = in->opcode == SpvOpAtomicFMinEXT ? "fmin" : "fmax";
    const char *flush = t->float_modes.flush_denormals & number->width ? "flush" : "";
    const char *widen = type_is_narrow(number) ? "widen" : "";
    const char *result =
        phrase(t, "%s(%s(%s(a)), %s(%s(b)))", adds ? "add<nearest>" : function, widen, flush, widen, flush);
    result = type_is_narrow(number) ? phrase(t, "narrow<half>(%s)", result) : result;
    need_helper(t, HELPER_MATH);
    need_helper(t, HELPER_ROUNDING);
    need_helper(t, HELPER_ATOMIC);
    return phrase(t, "atomic_combine<%s>(%s, %s, [](%s a, %s b) { return %s(%s); })", c_type,
                  atomic_place(t, in), use_operand(t, in, 3), c_type, c_type, flush, result);
}

/* Writes an atomic that the hardware has. Returns NULL if the instruction is not one. */
static const char *atomic_call(translator *t, const spirv_instruction *in) {
    if (in->opcode == SpvOpAtomicLoad) {
        return phrase(t, "load<%s, coherent>(%s)", atomic_type(t, in), atomic_place(t, in));
    }
    if (in->opcode == SpvOpAtomicStore) {
        return phrase(t, "store<%s, coherent>(%s, %s)", atomic_type(t, in), atomic_place(t, in),
                      use_operand(t, in, 3));
    }
    if (in->opcode == SpvOpAtomicCompareExchange) {
        need_helper(t, HELPER_ATOMIC);
        return phrase(t, "atomic_compare_exchange<%s>(%s, %s, %s)", atomic_type(t, in), atomic_place(t, in),
                      use_operand(t, in, 5), use_operand(t, in, 4));
    }
    for (size_t i = 0; i < COUNT_OF(updates); i++) {
        if (updates[i].opcode == in->opcode) {
            const char *c_type = atomic_type(t, in);
            need_helper(t, HELPER_ATOMIC);
            return phrase(t, "%s<%s>(%s, %s)", updates[i].function,
                          updates[i].is_signed ? phrase(t, "i%s", c_type + 1) : c_type, atomic_place(t, in),
                          updates[i].operand ? updates[i].operand : use_operand(t, in, 3));
        }
    }
    return NULL;
}

/* Writes the call between its release fence and its acquire fence. */
static void emit_ordered(translator *t, const spirv_instruction *in, const char *call) {
    uint32_t scope_id = operand_word(t, in, 1);
    uint32_t semantics_id = operand_word(t, in, 2);
    bool on_device = type_of_value(t, in->operands[0])->storage != SpvStorageClassWorkgroup;
    emit_fence(t, fence_for(t, scope_id, semantics_id, RELEASES, on_device));
    if (in->result && state_of(t, in->result)->user_count > 0) {
        define_variable(t, in, call);
    } else {
        emit_line(t, "%s;", call);
    }
    emit_fence(t, fence_for(t, scope_id, semantics_id, ACQUIRES, on_device));
}

static bool is_workgroup_barrier(translator *t, const spirv_instruction *in) {
    return in->opcode == SpvOpControlBarrier &&
           constant_required(t, operand_word(t, in, 0), "an execution scope") == SpvScopeWorkgroup;
}

/* `first` is the index of the memory scope among the operands. A control barrier already orders memory within
 * its workgroup or subgroup, so beside one only a device fence is written. */
static void emit_barrier_fence(translator *t, const spirv_instruction *in, uint32_t first,
                               bool beside_barrier) {
    const char *fence =
        fence_for(t, operand_word(t, in, first), operand_word(t, in, first + 1), ACQUIRES | RELEASES, false);
    if (fence && (!beside_barrier || strcmp(fence, "fence_device();") == 0)) {
        emit_fence(t, fence);
    }
}

static void emit_control_barrier(translator *t, const spirv_instruction *in) {
    bool whole_workgroup = is_workgroup_barrier(t, in);
    bool subgroup_memory = constant_required(t, operand_word(t, in, 1), "a memory scope") == SpvScopeSubgroup;
    emit_barrier_fence(t, in, 1, whole_workgroup || subgroup_memory);
    if (!whole_workgroup) {
        emit_line(t, "__syncwarp(lanes);");
    } else if (t->options->checks == CHECK_ALL) {
        /* __syncthreads hangs if the lanes of a warp come to different barriers, which the monitor must live
         * to report. */
        emit_line(t, "asm volatile(\"barrier.sync 0;\" ::: \"memory\");");
    } else {
        emit_line(t, "__syncthreads();");
    }
}

static void emit_clock(translator *t, const spirv_instruction *in) {
    bool of_device = constant_required(t, operand_word(t, in, 0), "a clock's scope") == SpvScopeDevice;
    define_variable(t, in,
                    phrase(t, "bit_cast<%s>(%s)", type_name(t, type_of_id(t, in->type)),
                           of_device ? "device_clock()" : "clock64()"));
}

bool emit_atomic(translator *t, const spirv_instruction *in) {
    if (in->opcode == SpvOpControlBarrier) {
        emit_control_barrier(t, in);
    } else if (in->opcode == SpvOpMemoryBarrier) {
        emit_barrier_fence(t, in, 0, is_workgroup_barrier(t, in + 1));
    } else if (in->opcode == SpvOpReadClockKHR) {
        emit_clock(t, in);
    } else {
        const char *call = image_atomic_call(t, in);
        call = call ? call : float_loop_call(t, in);
        call = call ? call : atomic_call(t, in);
        if (!call) {
            return false;
        }
        emit_ordered(t, in, call);
    }
    return true;
}
