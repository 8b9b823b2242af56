/* Finds the constructs in which the lanes of a subgroup may take different paths, so that only those pay for
 * lane masks. Values, variables and constructs are the nodes of a graph in which divergence spreads from the
 * values that differ by nature. Whatever is in doubt is divergent. */
#include "cuda/translate/flow.h"

typedef struct dependent {
    struct dependent *next;
    divergence *node;
} dependent;

typedef struct analysis {
    translator *t;
    function *function;
    divergence source; /* what differs by nature depends on this */
} analysis;

static void depends(analysis *a, divergence *node, divergence *on) {
    dependent *edge = TRANSLATOR_NEW(a->t, dependent, 1);
    *edge = (dependent){.next = on->dependents, .node = node};
    on->dependents = edge;
}

static divergence *node_of(analysis *a, uint32_t id) {
    return &entry_of(a->t, id)->divergence;
}

/* The variable or parameter behind a pointer to local memory, else 0. */
static uint32_t local_root(translator *t, uint32_t id) {
    uint32_t root_id = entry_of(t, id)->root_id;
    const type *of = root_id ? type_of_value(t, root_id) : NULL;
    return of && of->kind == TYPE_POINTER && pointer_is_local(of) ? root_id : 0;
}

/* Whether all lanes read the same from the same address. Memory that is written meanwhile may not be. */
static bool is_steady(translator *t, uint32_t pointer_id) {
    uint32_t root_id = entry_of(t, pointer_id)->root_id;
    if (!root_id) {
        return false;
    }
    const decorations *decorated = &entry_of(t, root_id)->decorations;
    const type *pointer = type_of_value(t, root_id);
    const type *pointee = type_pointee(t, pointer);
    switch (pointer->storage) {
    case SpvStorageClassFunction:
    case SpvStorageClassPrivate:
    case SpvStorageClassPushConstant:
        return true;
    case SpvStorageClassInput:
        return built_in_is_uniform(decorated->values[DECORATION_BUILT_IN]);
    case SpvStorageClassUniform:
    case SpvStorageClassStorageBuffer:
        return variable_is_uniform_block(t, pointer) ||
               (!t->has_coherent_memory &&
                (is_decorated(decorated, DECORATION_READ_ONLY) || pointee->read_only));
    default:
        return false;
    }
}

/* Whether the result is the same in all the lanes that take part, whatever the operands. */
static bool is_collective(translator *t, const instruction *in) {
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

static bool differs_by_nature(translator *t, const instruction *in) {
    switch (in->opcode) {
    case SpvOpLoad:
        /* Memory operands may make it volatile. */
        return !is_steady(t, operand_word(t, in, 0)) ||
               (in->operand_count > 1 && !local_root(t, in->operands[0]));
    case SpvOpCooperativeMatrixLoadKHR:
    case SpvOpCooperativeMatrixMulAddKHR:
    case SpvOpReadClockKHR:
    case SpvOpAtomicFAddEXT:
    case SpvOpAtomicFMinEXT:
    case SpvOpAtomicFMaxEXT:
        return true;
    default:
        return (in->opcode >= SpvOpAtomicLoad && in->opcode <= SpvOpAtomicXor) || subgroup_involves_lane(in);
    }
}

static void link_call(analysis *a, const instruction *call, construct *within) {
    function *callee = function_of(a->t, operand_word(a->t, call, 0));
    depends(a, &callee->root->divergence, &within->divergence);
    depends(a, node_of(a, call->result_id), &callee->result_divergence);
    const instruction *parameter = callee->definition + 1;
    for (uint32_t i = 1; i < call->operand_count && parameter->opcode == SpvOpFunctionParameter; i++) {
        divergence *passed = node_of(a, parameter++->result_id);
        depends(a, passed, node_of(a, call->operands[i]));
        uint32_t root_id = local_root(a->t, call->operands[i]);
        if (root_id) {
            depends(a, node_of(a, root_id), passed);
        }
    }
}

/* The local variable that an instruction writes through a pointer operand, else 0. */
static uint32_t written_root(translator *t, const instruction *in) {
    if (in->opcode == SpvOpStore || in->opcode == SpvOpCopyMemory) {
        return local_root(t, operand_word(t, in, 0));
    }
    return in->opcode == SpvOpExtInst ? local_root(t, in->operands[in->operand_count - 1]) : 0;
}

static void link_node(analysis *a, divergence *node, const instruction *in, construct *within) {
    depends(a, node, &within->divergence);
    if (is_collective(a->t, in)) {
        return;
    }
    for (uint32_t i = 0; i < in->id_count; i++) {
        depends(a, node, node_of(a, in->ids[i]));
    }
    if (differs_by_nature(a->t, in) || in->opcode == SpvOpCopyMemory) {
        depends(a, node, &a->source);
    }
}

static void link_block(analysis *a, const block *linked) {
    for (const instruction *in = linked->label; in != linked->terminator; in++) {
        a->t->current = in;
        /* Through the label, a phi depends on the constructs that its inputs come from. */
        if (in->result_id) {
            link_node(a, node_of(a, in->result_id), in, linked->owner);
        }
        uint32_t root_id = written_root(a->t, in);
        if (root_id) {
            link_node(a, node_of(a, root_id), in, linked->owner);
        }
        if (in->opcode == SpvOpFunctionCall) {
            link_call(a, in, linked->owner);
        }
    }
}

static void link_exit(analysis *a, const step *exit, construct *within) {
    if (exit->branch->opcode == SpvOpReturnValue) {
        depends(a, &a->function->result_divergence, node_of(a, operand_word(a->t, exit->branch, 0)));
    }
    /* Lanes that leave the entry point never meet the others again. */
    if (exit->construct->parent || a->function->next) {
        depends(a, &exit->construct->divergence, &within->divergence);
    }
}

static void link_steps(analysis *a, const step *steps, construct *within) {
    for (const step *next = steps; next; next = next->next) {
        construct *inner = next->construct;
        switch (next->kind) {
        case STEP_BLOCK:
            link_block(a, next->block);
            break;
        case STEP_IF:
            depends(a, &within->divergence, node_of(a, operand_word(a->t, next->branch, 0)));
            link_steps(a, next->then_steps, within);
            link_steps(a, next->else_steps, within);
            break;
        case STEP_EXIT:
            link_exit(a, next, within);
            break;
        case STEP_CONSTRUCT:
            depends(a, &inner->divergence, &within->divergence);
            if (inner->kind == CONSTRUCT_SWITCH) {
                depends(a, &inner->divergence, node_of(a, operand_word(a->t, inner->header->terminator, 0)));
            } else if (inner->kind == CONSTRUCT_CASE) {
                depends(a, &within->divergence, &inner->divergence);
            }
            link_steps(a, inner->steps, inner);
            break;
        }
    }
}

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
    if (!function_of(t, t->entry_point_id)->root->needs_lanes) {
        return;
    }
    analysis a = {.t = t};
    for (a.function = t->first_function; a.function; a.function = a.function->next) {
        depends(&a, &a.function->result_divergence, &a.function->root->divergence);
        link_steps(&a, a.function->root->steps, a.function->root);
    }
    spread(&a.source);
}
