/* Subgroup operations. The lanes that take part are those in the variable `lanes`, which control.c keeps up
 * to date. */
#include <string.h>

#include "backends/cuda/translate/formula.h"

/* The flags for a pattern that takes its operands whole, with no conversion. */
enum { UNCONVERTED = FORMULA_WHOLE | FORMULA_MOVES };

/* The first operand of these is the scope, and $a is the one after it. */
static const formula formulas[] = {
    {SpvOpGroupNonUniformElect, "lane_id() == first_lane(lanes)", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformAll, "(bool)__all_sync(lanes, $a)", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformAny, "(bool)__any_sync(lanes, $a)", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformAllEqual, "all_equal(lanes, $a)", .flags = FORMULA_WHOLE},
    {SpvOpGroupNonUniformBallot, "as_ballot(__ballot_sync(lanes, $a))", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformInverseBallot, "ballot_bit($a, lane_id())", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformBallotBitExtract, "ballot_bit($a, $b)", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformBallotFindLSB, "($T)first_lane($a.e[0])", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformBallotFindMSB, "($T)last_lane($a.e[0])", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformBroadcast, "shuffle(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformBroadcastFirst, "shuffle(lanes, $a, first_lane(lanes))", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformShuffle, "shuffle(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformShuffleXor, "shuffle_xor(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformShuffleUp, "shuffle_up(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformShuffleDown, "shuffle_down(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformQuadBroadcast, "shuffle(lanes, $a, $b, 4)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformQuadSwap, "shuffle_xor(lanes, $a, $b + 1)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformRotateKHR, "shuffle(lanes, $a, lane_id() + $b)", .flags = FORMULA_MOVES},
};

/* The instructions of the older extensions, of quad control and of the partition have no scope operand. */
static const formula unscoped_formulas[] = {
    {SpvOpSubgroupAllKHR, "(bool)__all_sync(lanes, $a)", .flags = UNCONVERTED},
    {SpvOpSubgroupAnyKHR, "(bool)__any_sync(lanes, $a)", .flags = UNCONVERTED},
    {SpvOpSubgroupAllEqualKHR, "all_equal(lanes, $a)", .flags = FORMULA_WHOLE},
    {SpvOpSubgroupBallotKHR, "as_ballot(__ballot_sync(lanes, $a))", .flags = UNCONVERTED},
    {SpvOpSubgroupFirstInvocationKHR, "shuffle(lanes, $a, first_lane(lanes))", .flags = FORMULA_MOVES},
    {SpvOpSubgroupReadInvocationKHR, "shuffle(lanes, $a, $b)", .flags = FORMULA_MOVES},
    {SpvOpGroupNonUniformPartitionNV, "as_ballot(lanes_with_equal(lanes, $a))", .flags = FORMULA_WHOLE},
    {SpvOpGroupNonUniformQuadAllKHR, "!quad_any(lanes, !$a)", .flags = UNCONVERTED},
    {SpvOpGroupNonUniformQuadAnyKHR, "quad_any(lanes, $a)", .flags = UNCONVERTED},
};

typedef struct reduction {
    SpvOp opcode;
    const char *operation; /* a struct of device/subgroup.cuh */
    const char *operand;   /* the placeholder, which says whether the operand is signed */
    const char *identity;  /* what the first lane gets from an exclusive scan */
} reduction;

static const reduction reductions[] = {
    {SpvOpGroupNonUniformIAdd, "sum_of", "$a", "0"},
    {SpvOpGroupNonUniformFAdd, "sum_of", "$a", "0"},
    {SpvOpGroupNonUniformIMul, "product_of", "$a", "1"},
    {SpvOpGroupNonUniformFMul, "product_of", "$a", "1"},
    {SpvOpGroupNonUniformSMin, "least_of", "$A", "~(~0ull << $M)"},
    {SpvOpGroupNonUniformUMin, "least_of", "$a", "~0ull"},
    {SpvOpGroupNonUniformFMin, "least_of", "$a", "infinity()"},
    {SpvOpGroupNonUniformSMax, "greatest_of", "$A", "~0ull << $M"},
    {SpvOpGroupNonUniformUMax, "greatest_of", "$a", "0"},
    {SpvOpGroupNonUniformFMax, "greatest_of", "$a", "-infinity()"},
    {SpvOpGroupNonUniformBitwiseAnd, "and_of", "$a", "~0ull"},
    {SpvOpGroupNonUniformBitwiseOr, "or_of", "$a", "0"},
    {SpvOpGroupNonUniformBitwiseXor, "xor_of", "$a", "0"},
    {SpvOpGroupNonUniformLogicalAnd, "and_of", "$a", "true"},
    {SpvOpGroupNonUniformLogicalOr, "or_of", "$a", "false"},
    {SpvOpGroupNonUniformLogicalXor, "xor_of", "$a", "false"},
};

static const reduction *find_reduction(SpvOp opcode) {
    for (size_t i = 0; i < COUNT_OF(reductions); i++) {
        if (reductions[i].opcode == opcode) {
            return &reductions[i];
        }
    }
    return NULL;
}

static const formula *find_formula(SpvOp opcode, uint32_t *first_operand) {
    const formula *scoped = formula_find(formulas, COUNT_OF(formulas), opcode);
    *first_operand = scoped != NULL;
    return scoped ? scoped : formula_find(unscoped_formulas, COUNT_OF(unscoped_formulas), opcode);
}

bool subgroup_is_operation(const spirv_instruction *in) {
    uint32_t first_operand = 0;
    return in->opcode == SpvOpGroupNonUniformBallotBitCount || find_reduction(in->opcode) ||
           find_formula(in->opcode, &first_operand);
}

bool subgroup_needs_lanes(translator *t, const spirv_instruction *in) {
    if (in->opcode == SpvOpControlBarrier) {
        return constant_required(t, operand_word(t, in, 0), "an execution scope") != SpvScopeWorkgroup;
    }
    uint32_t first_operand = 0;
    const formula *found = find_formula(in->opcode, &first_operand);
    return found ? strstr(found->pattern, "lanes") != NULL : find_reduction(in->opcode) != NULL;
}

static uint32_t cluster_size(translator *t, uint32_t id) {
    uint32_t size = constant_required(t, id, "a cluster size");
    if (size == 0 || size & (size - 1)) {
        refuse_malformed(t, "a cluster size is not a power of two");
    }
    /* A cluster larger than the subgroup is undefined, but may stand in code that this
     * subgroup size never reaches. */
    return (uint32_t)min_u64(size, SUBGROUP_LANES);
}

/* The lanes of a partitioned operation's subset. Its ballot may also name lanes that do not take part. */
static const char *define_subset(translator *t, const spirv_instruction *in) {
    return define_temporary(
        t, "u32", phrase(t, "lanes & %s", parenthesize(t, use_component(t, operand_word(t, in, 3), 0))));
}

static const char *reduction_pattern(translator *t, const spirv_instruction *in, const reduction *used) {
    switch (operand_word(t, in, 1)) {
    case SpvGroupOperationReduce:
        return phrase(t, "reduce<%s>(lanes, %s)", used->operation, used->operand);
    case SpvGroupOperationClusteredReduce:
        return phrase(t, "reduce<%s, %u>(lanes, %s)", used->operation,
                      cluster_size(t, operand_word(t, in, 3)), used->operand);
    case SpvGroupOperationInclusiveScan:
        return phrase(t, "inclusive_scan<%s>(lanes, %s)", used->operation, used->operand);
    case SpvGroupOperationExclusiveScan:
        return phrase(t, "exclusive_scan<%s>(lanes, %s, %s)", used->operation, used->operand, used->identity);
    case SpvGroupOperationPartitionedReduceNV:
        return phrase(t, "reduce_subset<%s>(lanes, %s, %s)", used->operation, define_subset(t, in),
                      used->operand);
    case SpvGroupOperationPartitionedInclusiveScanNV:
        return phrase(t, "scan_by_links<%s, 32>(lanes, %s, %s)", used->operation, define_subset(t, in),
                      used->operand);
    case SpvGroupOperationPartitionedExclusiveScanNV:
        return phrase(t, "exclusive_scan_subset<%s>(lanes, %s, %s, %s)", used->operation,
                      define_subset(t, in), used->operand, used->identity);
    default:
        refuse_malformed(t, "a group operation is unknown");
    }
}

static const char *bit_count_pattern(translator *t, const spirv_instruction *in) {
    switch (operand_word(t, in, 1)) {
    case SpvGroupOperationInclusiveScan:
        return "($T)__popc($a.e[0] & ~(~1u << lane_id()))";
    case SpvGroupOperationExclusiveScan:
        return "($T)__popc($a.e[0] & ~(~0u << lane_id()))";
    default:
        return "($T)__popc($a.e[0])";
    }
}

bool emit_subgroup(translator *t, const spirv_instruction *in) {
    if (!subgroup_is_operation(in)) {
        return false;
    }
    uint32_t first = 0;
    const formula *found = find_formula(in->opcode, &first);
    const reduction *reducing = find_reduction(in->opcode);
    if ((!found || first) &&
        constant_required(t, operand_word(t, in, 0), "an execution scope") != SpvScopeSubgroup) {
        refuse_feature(t, "group operations beyond a subgroup");
    }
    formula used = found ? *found : (formula){.flags = reducing ? 0 : UNCONVERTED};
    used.helper = HELPER_SUBGROUP;
    uint32_t count = in->operand_count - first;
    if (!found) {
        used.pattern = reducing ? reduction_pattern(t, in, reducing) : bit_count_pattern(t, in);
        first = 2;
        count = in->operand_count > first;
    } else if (in->opcode == SpvOpGroupNonUniformRotateKHR && count > 2) {
        used.pattern = phrase(t, "shuffle(lanes, $a, lane_id() + $b, %u)", cluster_size(t, in->operands[3]));
    }
    define_variable(t, in, formula_text(t, in, &used, type_of_id(t, in->type), in->operands + first, count));
    return true;
}
