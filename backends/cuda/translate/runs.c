/* Finds where an epilogue reads a "run": an array whose index is the column plus something that is the same
 * along a whole row of the output. device/runs.cuh makes such loads cheap.
 *
 * It steps through the function once, entering calls, and tracks how each value depends on the column. With
 * no loop or switch, glslang puts every block after all those that can lead to it. So the last store that was
 * seen is the one that a load reads, provided that no branch can have skipped it. */
#include "backends/cuda/translate/translator.h"
#include "shader/epilogue.h"

/* A kernel holds up to 128 copies of a short epilogue. Its calls count as if they were inlined. */
enum { MAX_SHORT_INSTRUCTIONS = 250 };

typedef enum dependence {
    VARYING,     /* anything else, or not known */
    FIXED,       /* the same for a whole row */
    WITH_COLUMN, /* the column plus a fixed 32-bit integer */
} dependence;

/* Stands for the block of a store that always happens. */
enum { EVERY_PATH = 0 };

typedef struct tracked {
    dependence is;     /* for a pointer, that of its address */
    uint32_t variable; /* for a pointer into a local variable, that variable */
    bool is_part;      /* and whether it points to only a part */
    dependence holds;  /* for a local variable, that of its contents */
    uint32_t block;    /* and where those were stored */
    uint32_t visits;
} tracked;

typedef struct walk {
    translator *t;
    tracked *ids;
    uint32_t exchange;
    uint32_t blocks; /* the count so far, which numbers the current one */
    uint32_t steps;
} walk;

static tracked *at(walk *w, const spirv_instruction *in, uint32_t operand) {
    return &w->ids[operand_word(w->t, in, operand)];
}

static bool are_fixed(const walk *w, const uint32_t *ids, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (w->ids[ids[i]].is != FIXED) {
            return false;
        }
    }
    return true;
}

static void follow_access_chain(walk *w, const spirv_instruction *in, tracked *result) {
    const tracked *base = at(w, in, 0);
    uint32_t last = in->operands[in->operand_count - 1];
    result->variable = base->variable;
    result->is_part = true;
    result->is = are_fixed(w, in->uses, in->use_count) ? FIXED : VARYING;
    state_of(w->t, in->result)->is_run =
        result->visits == 1 && w->ids[last].is == WITH_COLUMN && are_fixed(w, in->uses, in->use_count - 1);
}

static dependence argument_of(walk *w, const spirv_instruction *load) {
    static const dependence arguments[] = {VARYING, FIXED, WITH_COLUMN, FIXED}; /* see shader/epilogue.h */
    const spirv_instruction *chain = definition_of(w->t, load->operands[0]);
    uint64_t index = 0;
    if (chain->opcode == SpvOpAccessChain) {
        constant_scalar(w->t, operand_word(w->t, chain, 1), &index);
    }
    return index < COUNT_OF(arguments) ? arguments[index] : VARYING;
}

static dependence loaded(walk *w, const spirv_instruction *in) {
    const tracked *pointer = at(w, in, 0);
    if (pointer->is != FIXED || !pointer->variable) {
        return pointer->is;
    }
    if (pointer->variable == w->exchange) {
        return argument_of(w, in);
    }
    const tracked *variable = &w->ids[pointer->variable];
    return variable->block == EVERY_PATH || variable->block == w->blocks ? variable->holds : VARYING;
}

static dependence computed(walk *w, const spirv_instruction *in) {
    if (in->opcode == SpvOpPhi || in->opcode == SpvOpUndef) {
        return VARYING;
    }
    if (are_fixed(w, in->uses, in->use_count)) {
        return FIXED;
    }
    if (in->opcode == SpvOpBitcast && definition_of(w->t, in->type)->opcode == SpvOpTypeInt) {
        return at(w, in, 0)->is;
    }
    if (in->opcode != SpvOpIAdd && in->opcode != SpvOpISub) {
        return VARYING;
    }
    if (at(w, in, 1)->is == FIXED) {
        return at(w, in, 0)->is;
    }
    return in->opcode == SpvOpIAdd && at(w, in, 0)->is == FIXED ? at(w, in, 1)->is : VARYING;
}

static void forget_contents(walk *w, const spirv_instruction *in) {
    for (uint32_t i = 0; i < in->use_count; i++) {
        w->ids[w->ids[in->uses[i]].variable].holds = VARYING;
    }
}

static void take_step(walk *w, const spirv_instruction *in, bool on_every_path) {
    tracked *result = &w->ids[in->result];
    result->visits++;
    if (in->opcode == SpvOpVariable) {
        *result = (tracked){.is = FIXED, .variable = in->result};
    } else if (in->opcode == SpvOpAccessChain) {
        follow_access_chain(w, in, result);
    } else if (in->opcode == SpvOpLoad) {
        result->is = loaded(w, in);
    } else if (in->opcode == SpvOpStore && !at(w, in, 0)->is_part) {
        tracked *variable = &w->ids[at(w, in, 0)->variable];
        variable->holds = at(w, in, 1)->is;
        variable->block = on_every_path ? EVERY_PATH : w->blocks;
    } else if (in->type && definition_of(w->t, in->type)->opcode == SpvOpTypePointer) {
        w->steps = MAX_SHORT_INSTRUCTIONS; /* stores through it could not be followed */
    } else {
        forget_contents(w, in);
        result->is = in->type ? computed(w, in) : VARYING;
    }
}

/* Returns the dependence of the function's result. `call` is NULL for the entry point. */
// NOLINTNEXTLINE(misc-no-recursion): the limit on steps bounds the depth
static dependence walk_function(walk *w, uint32_t function, const spirv_instruction *call,
                                bool on_every_path) {
    dependence returned = VARYING;
    uint32_t parameters = 0;
    uint32_t returns = 0;
    bool has_branched = false;
    for (const spirv_instruction *in = definition_of(w->t, function) + 1;
         in->opcode != SpvOpFunctionEnd && w->steps < MAX_SHORT_INSTRUCTIONS; in++) {
        w->steps++;
        if (in->opcode == SpvOpFunctionParameter && call) {
            w->ids[in->result] = *at(w, call, ++parameters);
        } else if (in->opcode == SpvOpFunctionCall) {
            w->ids[in->result].is =
                walk_function(w, operand_word(w->t, in, 0), in, on_every_path && !has_branched);
        } else if (in->opcode == SpvOpReturnValue) {
            returned = returns++ == 0 ? at(w, in, 0)->is : VARYING;
        } else if (in->opcode == SpvOpLoopMerge || in->opcode == SpvOpSwitch) {
            w->steps = MAX_SHORT_INSTRUCTIONS;
        } else if (in->opcode == SpvOpBranch || in->opcode == SpvOpBranchConditional) {
            has_branched = true;
        } else if (in->opcode == SpvOpLabel) {
            w->blocks += has_branched;
        } else {
            take_step(w, in, on_every_path && !has_branched);
        }
    }
    w->blocks += has_branched;
    return returned;
}

void runs_find(translator *t) {
    walk w = {t, TRANSLATOR_NEW(t, tracked, t->module.id_count), .blocks = EVERY_PATH + 1};
    FOR_EACH_INSTRUCTION(in, &t->module) {
        if (in->result && !in->in_function) {
            bool is_local = spirv_is_variable_in(in, SpvStorageClassPrivate);
            w.ids[in->result] = (tracked){.is = FIXED, .variable = is_local ? in->result : 0};
            w.exchange = is_local && epilogue_is_exchange(&t->module, in) ? in->result : w.exchange;
        }
    }
    walk_function(&w, t->entry.function, NULL, true);
    t->is_short_epilogue = w.steps < MAX_SHORT_INSTRUCTIONS;
}
