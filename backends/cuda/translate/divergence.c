/* Finds the divergent constructs: those in which lanes that enter together may take different paths. Only
 * they need lane masks, and the compiler can still unroll the rest.
 *
 * Values, variables and constructs are the nodes of a graph. An edge says that one node is divergent if
 * another is. One walk over the functions adds the edges. Divergence then spreads along them from its
 * sources, such as the invocation's id. Whatever is in doubt counts as divergent. */
#include "backends/cuda/translate/flow.h"

/* An edge of the graph. */
typedef struct dependent {
    struct dependent *next;
    divergence *node;
} dependent;

/* The body of a construct, or one side of an if. It is closed once the walk has passed its end. */
typedef struct statement_list {
    const construct *owner;
    bool is_closed;
} statement_list;

/* A write to a local variable. Its edges are added last, when the variable's lifetime is known. */
typedef struct local_write {
    struct local_write *next;
    uint32_t root_id;
    construct *within;
    function *function;
} local_write;

typedef struct analysis {
    translator *t;
    function *function;
    construct *just_ended; /* the construct whose paths the next block's phis join */
    local_write *writes;
    statement_list whole_function;
    divergence source; /* every source of divergence depends on this node */
} analysis;

/* Records that `node` is divergent if `on` is. */
static void depends(analysis *a, divergence *node, divergence *on) {
    dependent *edge = TRANSLATOR_NEW(a->t, dependent, 1);
    *edge = (dependent){.next = on->dependents, .node = node};
    on->dependents = edge;
}

static divergence *node_of(analysis *a, uint32_t id) {
    return &state_of(a->t, id)->divergence;
}

/* The variable or parameter that a pointer to local memory points into. It is 0 for any other id. */
static uint32_t local_root(translator *t, uint32_t id) {
    uint32_t root_id = state_of(t, id)->root_id;
    const type *of = root_id ? type_of_value(t, root_id) : NULL;
    return of && of->kind == TYPE_POINTER && pointer_is_local(of) ? root_id : 0;
}

/* Whether all lanes that load from one address get the same value. They may not if other invocations write
 * that memory. */
static bool is_uniform_memory(translator *t, uint32_t pointer_id) {
    uint32_t root_id = state_of(t, pointer_id)->root_id;
    if (!root_id) {
        return false;
    }
    const spirv_id *decorated = decorations_of(t, root_id);
    const type *pointer = type_of_value(t, root_id);
    const type *pointee = type_pointee(t, pointer);
    switch (pointer->storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassPushConstant:
    case SpvStorageClassUniformConstant:
        return true;
    case SpvStorageClassInput:
        return built_in_is_uniform(decorated->built_in);
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
        return variable_is_uniform_block(t, pointer) ||
               (!t->has_coherent_memory && ((decorated->forbidden & TWQ_ACCESS_WRITE) || pointee->read_only));
    default:
        return false;
    }
}

/* Whether the result is the same in all the lanes that take part, whatever the operands. */
static bool is_collective(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpGroupNonUniformAll:
    case SpvOpGroupNonUniformAny:
    case SpvOpGroupNonUniformAllEqual:
    case SpvOpGroupNonUniformBallot:
    case SpvOpGroupNonUniformBroadcastFirst:
        return true;
    default:
        return in->opcode >= SpvOpGroupNonUniformIAdd && in->opcode <= SpvOpGroupNonUniformLogicalXor &&
               operand_word(t, in, 1) == SpvGroupOperationReduce;
    }
}

static bool is_source_of_divergence(translator *t, const spirv_instruction *in) {
    switch (in->opcode) {
    case SpvOpLoad:
        return !is_uniform_memory(t, operand_word(t, in, 0)) ||
               (in->operand_count > 1 &&
                in->operands[1] & (SpvMemoryAccessVolatileMask | SpvMemoryAccessMakePointerVisibleMask));
    case SpvOpCopyMemory:
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixMulAddKHR:
    case SpvOpImageRead:
    case SpvOpReadClockKHR:
        return true;
    default:
        return spirv_is_atomic(in->opcode) || (subgroup_is_operation(in) && !is_collective(t, in));
    }
}

/* Makes a node depend on a value that it uses. It also depends on each construct that the value has outlived,
 * because the lanes of a divergent loop may have computed the value in different iterations. */
static void link_use(analysis *a, divergence *node, uint32_t id) {
    depends(a, node, node_of(a, id));
    for (construct *left = state_of(a->t, id)->home; left && left->is_closed; left = left->parent) {
        depends(a, node, &left->divergence);
    }
}

static void link_operands(analysis *a, divergence *node, const spirv_instruction *in) {
    for (uint32_t i = 0; i < in->use_count && !is_collective(a->t, in); i++) {
        link_use(a, node, in->uses[i]);
    }
    if (is_source_of_divergence(a->t, in)) {
        depends(a, node, &a->source);
    }
}

static void note_write(analysis *a, uint32_t root_id, construct *within) {
    local_write *added = TRANSLATOR_NEW(a->t, local_write, 1);
    *added = (local_write){a->writes, root_id, within, a->function};
    a->writes = added;
}

/* Tracks the lifetimes of the local variables that an instruction uses. A variable lives in the list of
 * statements that first stores to the whole of it, unless some use lies outside that list. Then it lives in
 * the whole function. */
static void note_accesses(analysis *a, const spirv_instruction *in, statement_list *list) {
    for (uint32_t i = 0; i < in->use_count; i++) {
        uint32_t root_id = local_root(a->t, in->uses[i]);
        if (!root_id) {
            continue;
        }
        id_state *variable = state_of(a->t, root_id);
        bool sets_whole = in->opcode == SpvOpStore && i == 0 && in->uses[0] == root_id &&
                          definition_of(a->t, root_id)->opcode == SpvOpVariable;
        if (!variable->lifetime && sets_whole) {
            variable->lifetime = list;
        } else if (!variable->lifetime || variable->lifetime->is_closed) {
            variable->lifetime = &a->whole_function;
        }
    }
}

static void link_call(analysis *a, const spirv_instruction *call, construct *within) {
    function *callee = function_of(a->t, operand_word(a->t, call, 0));
    depends(a, &callee->caller_divergence, &a->function->caller_divergence);
    for (construct *around = within; around; around = around->parent) {
        depends(a, &callee->caller_divergence, &around->divergence);
    }
    depends(a, node_of(a, call->result), &callee->result_divergence);
    const spirv_instruction *parameter = callee->definition + 1;
    for (uint32_t i = 1; i < call->operand_count && parameter->opcode == SpvOpFunctionParameter; i++) {
        const id_state *passed = state_of(a->t, parameter->result);
        link_use(a, node_of(a, parameter->result), call->operands[i]);
        uint32_t root_id = local_root(a->t, call->operands[i]);
        if (root_id && passed->write_count > 0) {
            depends(a, node_of(a, root_id), node_of(a, parameter->result));
            note_write(a, root_id, within);
        }
        parameter++;
    }
}

/* The local variable that an instruction writes through a pointer operand, or 0 if there is none. */
static uint32_t written_root(translator *t, const spirv_instruction *in) {
    if (in->opcode == SpvOpStore || in->opcode == SpvOpCopyMemory) {
        return local_root(t, operand_word(t, in, 0));
    }
    return in->opcode == SpvOpExtInst ? local_root(t, in->uses[in->use_count - 1]) : 0;
}

static void link_block(analysis *a, const block *linked, statement_list *list) {
    for (const spirv_instruction *in = linked->label + 1; in < linked->terminator; in++) {
        a->t->current = in;
        note_accesses(a, in, list);
        if (in->opcode == SpvOpPhi && a->just_ended) {
            depends(a, node_of(a, in->result), &a->just_ended->divergence);
        }
        if (in->result && in->opcode != SpvOpPhi) {
            link_operands(a, node_of(a, in->result), in);
        }
        if (in->result && in->opcode != SpvOpVariable) {
            state_of(a->t, in->result)->home = linked->owner;
        }
        uint32_t root_id = written_root(a->t, in);
        if (root_id) {
            link_operands(a, node_of(a, root_id), in);
            note_write(a, root_id, linked->owner);
        }
        if (in->opcode == SpvOpFunctionCall) {
            link_call(a, in, linked->owner);
        }
    }
    for (const phi_input *input = linked->phi_inputs; input; input = input->next) {
        link_use(a, node_of(a, input->phi->result), input->value_id);
    }
    a->just_ended = NULL;
}

static void link_exit(analysis *a, const statement *exit, construct *within) {
    if (exit->branch->opcode == SpvOpReturnValue) {
        link_use(a, &a->function->result_divergence, operand_word(a->t, exit->branch, 0));
    }
    /* Lanes that leave the entry point never meet the others again. */
    bool meets_again = exit->construct->parent || a->function->next;
    for (construct *left = within; meets_again && left != exit->construct; left = left->parent) {
        depends(a, &left->parent->divergence, &left->divergence);
    }
}

static void link_statements(analysis *a, statement *statements, construct *within);

static void link_construct(analysis *a, construct *inner) {
    if (inner->kind == CONSTRUCT_SWITCH) {
        link_use(a, &inner->divergence, operand_word(a->t, inner->header->terminator, 0));
    } else if (inner->kind == CONSTRUCT_CASE) {
        depends(a, &inner->parent->divergence, &inner->divergence);
        depends(a, &inner->divergence, &inner->parent->divergence);
    }
    link_statements(a, inner->statements, inner);
    inner->is_closed = true;
    a->just_ended = inner;
}

static void link_statements(analysis *a, statement *statements, construct *within) {
    statement_list *list = TRANSLATOR_NEW(a->t, statement_list, 1);
    list->owner = within;
    for (statement *next = statements; next; next = next->next) {
        switch (next->kind) {
        case STATEMENT_BLOCK:
            link_block(a, next->block, list);
            break;
        case STATEMENT_IF:
            link_use(a, &next->divergence, operand_word(a->t, next->branch, 0));
            depends(a, &within->divergence, &next->divergence);
            link_statements(a, next->then_statements, within);
            link_statements(a, next->else_statements, within);
            break;
        case STATEMENT_EXIT:
            link_exit(a, next, within);
            break;
        case STATEMENT_CONSTRUCT:
            link_construct(a, next->construct);
            break;
        }
    }
    list->is_closed = true;
}

/* A variable becomes divergent if it is written inside a divergent construct within its lifetime, because
 * only some lanes make that write. */
static void link_write(analysis *a, const local_write *write) {
    id_state *variable = state_of(a->t, write->root_id);
    bool is_private = type_of_value(a->t, write->root_id)->storage == SpvStorageClassPrivate;
    const construct *lifetime = is_private ? NULL : variable->lifetime->owner;
    bool outlives_call = is_private || definition_of(a->t, write->root_id)->opcode == SpvOpFunctionParameter;
    for (construct *around = write->within; around != lifetime; around = around->parent) {
        if (around->parent || outlives_call) {
            depends(a, &variable->divergence, &around->divergence);
        }
    }
    if (is_private) {
        depends(a, &variable->divergence, &write->function->caller_divergence);
    }
}

/* Marks every node that can be reached from the source. */
static void spread(divergence *source) {
    for (divergence *pending = source; pending;) {
        const dependent *edge = pending->dependents;
        pending = pending->next_pending;
        for (; edge; edge = edge->next) {
            if (!edge->node->divergent) {
                edge->node->divergent = true;
                edge->node->next_pending = pending;
                pending = edge->node;
            }
        }
    }
}

void divergence_find(translator *t) {
    if (!function_of(t, t->entry.function)->root->needs_lanes) {
        return;
    }
    analysis a = {.t = t};
    for (a.function = t->first_function; a.function; a.function = a.function->next) {
        depends(&a, &a.function->result_divergence, &a.function->root->divergence);
        link_statements(&a, a.function->root->statements, a.function->root);
    }
    for (const local_write *write = a.writes; write; write = write->next) {
        link_write(&a, write);
    }
    spread(&a.source);
}
