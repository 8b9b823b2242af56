/* Decides which unroll hints to pass on. NVRTC obeys a hint whatever it costs, and takes minutes over a loop
 * of thousands of iterations. So a hint is passed on only if the loop is known to be short, or if unrolling
 * may keep an array in registers. The other loops are left to the compiler's own judgement. */
#include "backends/cuda/translate/flow.h"

enum { MAX_CHEAP_TRIPS = 64, MAX_UNROLLED_INSTRUCTIONS = 8192 };

bool unroll_would_fix_index(translator *t, const spirv_instruction *in) {
    if (in->opcode != SpvOpAccessChain && in->opcode != SpvOpInBoundsAccessChain) {
        return false;
    }
    bool varies = false;
    for (uint32_t i = 1; i < in->use_count; i++) {
        varies |= !constant_is(t, in->uses[i]);
    }
    return varies && pointer_is_local(type_of_id(t, in->type));
}

/* Whether the iteration starts by comparing an integer with a constant. If so, gives that constant. */
static bool find_bound(translator *t, const construct *iteration, uint64_t *bound) {
    const statement *test = iteration->statements;
    while (test && test->kind == STATEMENT_BLOCK) {
        test = test->next;
    }
    if (!test || test->kind != STATEMENT_IF) {
        return false;
    }
    const spirv_instruction *comparison = definition_of(t, operand_word(t, test->branch, 0));
    bool on_integers = comparison->opcode >= SpvOpIEqual && comparison->opcode <= SpvOpSLessThanEqual;
    return on_integers && constant_scalar(t, operand_word(t, comparison, 1), bound);
}

/* The largest constant that the continue block adds to anything, or 0 if it adds none. */
static uint64_t constant_increment(translator *t, const block *continuing) {
    uint64_t largest = 0;
    for (const spirv_instruction *in = continuing->label; in < continuing->terminator; in++) {
        uint64_t added = 0;
        if (in->opcode == SpvOpIAdd && constant_scalar(t, operand_word(t, in, 1), &added)) {
            largest = max_u64(largest, added);
        }
    }
    return largest;
}

/* Estimates the trip count from the loop's bound and increment. A wrong estimate affects only speed. */
static bool is_worth_unrolling(translator *t, const construct *loop) {
    uint64_t bound = 0;
    if (!find_bound(t, loop->statements->construct, &bound)) {
        return loop->indexes_locals;
    }
    const spirv_instruction *merge = loop->header->merge;
    uint64_t increment = constant_increment(t, block_of(t, operand_word(t, merge, 1)));
    uint64_t trips = increment ? bound / increment : 0;
    ptrdiff_t size = block_of(t, merge->operands[0])->label - merge;
    return trips <= MAX_CHEAP_TRIPS || size <= (ptrdiff_t)(MAX_UNROLLED_INSTRUCTIONS / trips);
}

void emit_unroll_hint(translator *t, const construct *loop) {
    const spirv_instruction *merge = loop->header->merge;
    uint32_t control = operand_word(t, merge, 2);
    if (control & SpvLoopControlDontUnrollMask) {
        emit_line(t, "#pragma unroll 1");
    } else if (control & SpvLoopControlPartialCountMask) {
        /* Each control from DependencyLength up has one parameter, in the order of the bits. */
        uint32_t earlier = control & (SpvLoopControlPartialCountMask - SpvLoopControlDependencyLengthMask);
        uint32_t count = operand_word(t, merge, 3 + __builtin_popcount(earlier));
        emit_line(t, "#pragma unroll %u", (unsigned)min_u64(max_u64(count, 1), MAX_CHEAP_TRIPS));
    } else if (control & SpvLoopControlUnrollMask && is_worth_unrolling(t, loop)) {
        emit_line(t, "#pragma unroll");
    }
}
