/* Turns each function's blocks and branches into the tree that flow.h describes.
 *
 * The walk follows branches from the first block. Before it enters a construct, it marks the blocks that end
 * or repeat the construct. A branch to a marked block becomes an exit, and any other target
 * is walked next. */
#include "backends/cuda/translate/flow.h"

enum { MAX_NESTING = 1024 };

/* Where the next statement goes: the end of a list of statements, within a construct. */
typedef struct cursor {
    construct *within;
    statement **link;
} cursor;

static statement *add_statement(translator *t, cursor *at, statement added) {
    statement *made = TRANSLATOR_NEW(t, statement, 1);
    *made = added;
    *at->link = made;
    at->link = &made->next;
    return made;
}

static construct *new_construct(translator *t, construct_kind kind, construct *parent, block *header) {
    construct *made = TRANSLATOR_NEW(t, construct, 1);
    *made = (construct){.kind = kind,
                        .parent = parent,
                        .depth = parent ? parent->depth + 1 : 1,
                        .number = t->temporary_count++,
                        .header = header};
    return made;
}

static cursor add_construct(translator *t, cursor *at, construct *added) {
    add_statement(t, at, (statement){.kind = STATEMENT_CONSTRUCT, .construct = added});
    return (cursor){added, &added->statements};
}

static void add_exit(translator *t, cursor *at, construct *target, const spirv_instruction *branch) {
    for (construct *left = at->within; left != target; left = left->parent) {
        if (!left->parent) {
            refuse_feature(t, "a branch between constructs that are not nested");
        }
        left->escapes = true;
    }
    target->exit_count++;
    add_statement(t, at, (statement){.kind = STATEMENT_EXIT, .construct = target, .branch = branch});
}

/* The construct around `inner`, or `inner` itself, whose parent is `parent`. It is NULL if there is none. */
static construct *enclosing(construct *inner, const construct *parent) {
    while (inner && inner->parent != parent) {
        inner = inner->parent;
    }
    return inner;
}

static bool is_exit(const block *target) {
    return target->ends || target->starts_case;
}

/* Follows a branch. Returns the target if it is the next block to walk, or NULL if the branch ends the
 * current list of statements. */
static block *follow(translator *t, cursor *at, block *target, const spirv_instruction *branch) {
    if (target->ends) {
        add_exit(t, at, target->ends, branch);
    } else if (target->starts_case) {
        construct *into = target->starts_case;
        construct *from = enclosing(at->within, into->parent);
        if (!from || from == into || (from->falls_into ? from->falls_into != into : into->is_fallen_into)) {
            refuse_feature(t, "a branch into a case that is not a fall-through");
        }
        from->falls_into = into;
        into->is_fallen_into = true;
        add_exit(t, at, from, branch);
    } else if (!target->repeats) {
        return target;
    } else if (target->repeats != at->within) {
        refuse_feature(t, "a back edge from within a nested construct");
    }
    return NULL;
}

static void walk(translator *t, cursor *at, block *next);

static void walk_arm(translator *t, construct *within, statement **statements, block *target,
                     const spirv_instruction *branch) {
    cursor arm = {within, statements};
    walk(t, &arm, follow(t, &arm, target, branch));
}

/* Adds a conditional branch that heads no selection, such as a loop's test. Returns the block to
 * go on with. */
static block *add_conditional(translator *t, cursor *at, const spirv_instruction *branch) {
    block *taken = block_of(t, operand_word(t, branch, 1));
    block *other = block_of(t, operand_word(t, branch, 2));
    if (taken == other) {
        return follow(t, at, taken, branch);
    }
    /* The side that leaves goes into the if, so that the other can follow without nesting. */
    bool negated = is_exit(other) && (!is_exit(taken) || taken->ends == at->within);
    statement *choice =
        add_statement(t, at, (statement){.kind = STATEMENT_IF, .branch = branch, .negated = negated});
    block *first = negated ? other : taken;
    block *second = negated ? taken : other;
    walk_arm(t, at->within, &choice->then_statements, first, branch);
    if (is_exit(first)) {
        return follow(t, at, second, branch);
    }
    walk_arm(t, at->within, &choice->else_statements, second, branch);
    return NULL;
}

/* Adds the two arms of a selection's header. One of them may be empty. */
static void add_arms(translator *t, cursor *at, const spirv_instruction *branch) {
    block *taken = block_of(t, operand_word(t, branch, 1));
    block *other = block_of(t, operand_word(t, branch, 2));
    if (taken == other) {
        walk(t, at, follow(t, at, taken, branch));
        return;
    }
    bool negated = taken->ends == at->within;
    statement *choice =
        add_statement(t, at, (statement){.kind = STATEMENT_IF, .branch = branch, .negated = negated});
    walk_arm(t, at->within, &choice->then_statements, negated ? other : taken, branch);
    walk_arm(t, at->within, &choice->else_statements, negated ? taken : other, branch);
}

/* Finds the block at which a selection's two arms meet before its merge block, or returns NULL if they do
 * not. Such a block lies on the first arm, so only that one is searched. */
static block *find_join(translator *t, const block *header) {
    const block *from = header;
    block *next = block_of(t, operand_word(t, header->terminator, 1));
    while (next->label > from->label && !is_exit(next)) {
        bool merges = from != header && from->merge;
        if (next->earlier_predecessors > 1 && !merges) {
            return next;
        }
        from = next;
        const spirv_instruction *branch = from->merge ? from->merge : from->terminator;
        if (branch->opcode == SpvOpBranchConditional) {
            block *taken = block_of(t, operand_word(t, branch, 1));
            next = is_exit(taken) ? block_of(t, operand_word(t, branch, 2)) : taken;
        } else if (from->merge || branch->opcode == SpvOpBranch) {
            next = block_of(t, operand_word(t, branch, 0));
        }
    }
    return NULL;
}

static void add_selection(translator *t, cursor *at, block *header) {
    block *join = find_join(t, header);
    if (!join) {
        add_arms(t, at, header->terminator);
        return;
    }
    construct *arms = new_construct(t, CONSTRUCT_SELECTION, at->within, header);
    cursor inner = add_construct(t, at, arms);
    join->ends = arms;
    add_arms(t, &inner, header->terminator);
    join->ends = NULL;
    walk(t, at, arms->exit_count > 0 ? join : NULL);
}

static block *add_terminator(translator *t, cursor *at, const spirv_instruction *terminator) {
    t->current = terminator;
    switch (terminator->opcode) {
    case SpvOpBranch:
        return follow(t, at, block_of(t, operand_word(t, terminator, 0)), terminator);
    case SpvOpBranchConditional:
        return add_conditional(t, at, terminator);
    case SpvOpReturn:
    case SpvOpReturnValue:
    case SpvOpUnreachable:
        add_exit(t, at, enclosing(at->within, NULL), terminator);
        return NULL;
    default:
        refuse_instruction(t, terminator);
    }
}

/* Adds a block, and tells the constructs around it what its instructions need. */
static void add_block(translator *t, cursor *at, block *added) {
    if (added->owner) {
        t->current = added->terminator;
        refuse_feature(t, "control flow that is not structured");
    }
    added->owner = at->within;
    add_statement(t, at, (statement){.kind = STATEMENT_BLOCK, .block = added});
    for (const spirv_instruction *in = added->label; in != added->terminator; in++) {
        t->current = in;
        const construct *callee =
            in->opcode == SpvOpFunctionCall ? function_of(t, operand_word(t, in, 0))->root : NULL;
        bool needs_lanes = callee ? callee->needs_lanes : subgroup_needs_lanes(t, in);
        for (construct *c = at->within; needs_lanes && c && !c->needs_lanes; c = c->parent) {
            c->needs_lanes = true;
        }
        bool indexes_locals = callee ? callee->indexes_locals : unroll_would_fix_index(t, in);
        for (construct *c = at->within; indexes_locals && c && !c->indexes_locals; c = c->parent) {
            c->indexes_locals = true;
        }
    }
}

/* Returns the case that starts at a target of the switch. A new case is also appended to `cases`. */
static construct *case_of(translator *t, construct *owner, block *target, construct **cases, size_t *count) {
    if (target->starts_case && target->starts_case->parent == owner) {
        return target->starts_case;
    }
    construct *made = new_construct(t, CONSTRUCT_CASE, owner, target);
    if (!is_exit(target)) {
        target->starts_case = made;
    }
    cases[(*count)++] = made;
    return made;
}

static size_t find_cases(translator *t, construct *owner, const spirv_instruction *branch,
                         construct **cases) {
    size_t count = 0;
    uint32_t literal_words = type_of_value(t, operand_word(t, branch, 0))->width > 32 ? 2 : 1;
    for (uint32_t i = 2; i < branch->operand_count; i += literal_words + 1) {
        block *target = block_of(t, operand_word(t, branch, i + literal_words));
        construct *owning = case_of(t, owner, target, cases, &count);
        case_literal *literal = TRANSLATOR_NEW(t, case_literal, 1);
        literal->bits =
            branch->operands[i] | (literal_words == 2 ? (uint64_t)branch->operands[i + 1] << 32 : 0);
        literal->next = owning->literals;
        owning->literals = literal;
    }
    case_of(t, owner, block_of(t, operand_word(t, branch, 1)), cases, &count)->is_default = true;
    return count;
}

static void add_cases(translator *t, cursor *at, const spirv_instruction *branch) {
    construct **cases = TRANSLATOR_NEW(t, construct *, branch->operand_count);
    size_t count = find_cases(t, at->within, branch, cases);
    for (size_t i = 0; i < count; i++) {
        block *start = cases[i]->header;
        cursor inner = {cases[i], &cases[i]->statements};
        walk(t, &inner, start->starts_case == cases[i] ? start : follow(t, &inner, start, branch));
    }
    /* A case must stand just before the one that it falls into. */
    size_t placed = 0;
    for (size_t i = 0; i < count; i++) {
        for (construct *next = cases[i]; next && !cases[i]->is_fallen_into; next = next->falls_into) {
            add_construct(t, at, next);
            placed++;
        }
        if (cases[i]->header->starts_case == cases[i]) {
            cases[i]->header->starts_case = NULL;
        }
    }
    if (placed != count) {
        refuse_malformed(t, "cases fall through in a circle");
    }
}

static void add_loop(translator *t, cursor *at, block *header) {
    construct *loop = at->within;
    construct *iteration = new_construct(t, CONSTRUCT_ITERATION, loop, header);
    block *continue_target = block_of(t, operand_word(t, header->merge, 1));
    cursor inner = add_construct(t, at, iteration);
    add_block(t, &inner, header);
    continue_target->ends = iteration;
    walk(t, &inner, add_terminator(t, &inner, header->terminator));
    continue_target->ends = NULL;
    if (continue_target != header && iteration->exit_count > 0) {
        construct *started = header->starts_case;
        header->starts_case = NULL;
        header->repeats = loop;
        walk(t, at, continue_target);
        header->repeats = NULL;
        header->starts_case = started;
    }
}

/* Adds the construct that the block heads. Returns the block to go on with. */
static block *add_structured(translator *t, cursor *at, block *header) {
    construct_kind kind = CONSTRUCT_SELECTION;
    if (header->merge->opcode == SpvOpLoopMerge) {
        kind = CONSTRUCT_LOOP;
    } else if (header->terminator->opcode == SpvOpSwitch) {
        kind = CONSTRUCT_SWITCH;
    }
    if (kind != CONSTRUCT_LOOP) {
        add_block(t, at, header);
    }
    t->current = header->merge;
    construct *made = new_construct(t, kind, at->within, header);
    cursor inner = add_construct(t, at, made);
    block *merge = block_of(t, operand_word(t, header->merge, 0));
    construct *also_ends = merge->ends;
    merge->ends = made;
    if (kind == CONSTRUCT_LOOP) {
        add_loop(t, &inner, header);
    } else if (kind == CONSTRUCT_SWITCH) {
        add_cases(t, &inner, header->terminator);
    } else {
        add_selection(t, &inner, header);
    }
    merge->ends = also_ends;
    return made->exit_count > 0 ? follow(t, at, merge, header->merge) : NULL;
}

static void walk(translator *t, cursor *at, block *next) {
    t->walk_depth++;
    if (t->walk_depth > MAX_NESTING) {
        translator_fail(t, TWQ_ERROR_LIMIT, "control flow nests more than %d deep", MAX_NESTING);
    }
    while (next) {
        if (next->merge) {
            next = add_structured(t, at, next);
        } else {
            add_block(t, at, next);
            next = add_terminator(t, at, next->terminator);
        }
    }
    t->walk_depth--;
}

void structure_build(translator *t) {
    for (function *built = t->first_function; built; built = built->next) {
        built->root = new_construct(t, CONSTRUCT_FUNCTION, NULL, built->first_block);
        walk(t, &(cursor){built->root, &built->root->statements}, built->first_block);
    }
}
