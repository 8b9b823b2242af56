#include "ops/primitives/problem.h"

#include "ops/common/element_types.h"
#include "ops/primitives/arrays.h"

typedef struct type_facts {
    uint64_t least, greatest; /* the bits of the extreme numbers */
    twq_type widest_sum;
} type_facts;

/* clang-format off */
static const type_facts facts[ELEMENT_TYPE_COUNT] = {
    [TWQ_TYPE_U32]  = {0,                  0xffffffff,         TWQ_TYPE_U64},
    [TWQ_TYPE_I32]  = {0x80000000,         0x7fffffff,         TWQ_TYPE_I64},
    [TWQ_TYPE_U64]  = {0,                  0xffffffffffffffff, TWQ_TYPE_U64},
    [TWQ_TYPE_I64]  = {0x8000000000000000, 0x7fffffffffffffff, TWQ_TYPE_I64},
    [TWQ_TYPE_F16]  = {0xfc00,             0x7c00,             TWQ_TYPE_F32},
    [TWQ_TYPE_BF16] = {0xff80,             0x7f80,             TWQ_TYPE_F32},
    [TWQ_TYPE_F32]  = {0xff800000,         0x7f800000,         TWQ_TYPE_F32},
    [TWQ_TYPE_F64]  = {0xfff0000000000000, 0x7ff0000000000000, TWQ_TYPE_F64},
};
/* clang-format on */

const char *reduction_name(twq_reduction reduction) {
    static const char *const names[] = {
        [TWQ_REDUCE_SUM] = "sum",       [TWQ_REDUCE_MIN] = "min",       [TWQ_REDUCE_MAX] = "max",
        [TWQ_REDUCE_ARGMIN] = "argmin", [TWQ_REDUCE_ARGMAX] = "argmax", [TWQ_REDUCE_DOT] = "dot",
    };
    return names[reduction];
}

twq_status primitive_check_types(primitive_problem *problem, twq_type out_type) {
    TRY(array_check_type("the elements", problem->type));
    /* The first is the default. */
    twq_type allowed[] = {problem->type, problem->type};
    if (reduction_adds(problem->reduction)) {
        allowed[0] = element_type_of(problem->type)->sum_type;
        allowed[1] = facts[problem->type].widest_sum;
    } else if (reduction_gives_index(problem->reduction)) {
        allowed[0] = TWQ_TYPE_U32;
        allowed[1] = TWQ_TYPE_U64;
    }
    problem->out_type = out_type ? out_type : allowed[0];
    return element_type_check("the results", problem->out_type, allowed, COUNT_OF(allowed));
}

uint64_t primitive_identity(const primitive_problem *problem) {
    if (reduction_adds(problem->reduction)) {
        return 0;
    }
    const type_facts *result = &facts[problem->out_type];
    return problem->reduction == TWQ_REDUCE_MAX ? result->least : result->greatest;
}
