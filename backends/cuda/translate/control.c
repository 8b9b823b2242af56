/* Writes a function's tree as C statements.
 *
 * CUDA's warp intrinsics need a mask of the lanes that take part. So wherever there are subgroup operations,
 * the variable `lanes` holds the lanes that are on the same path. A divergent construct saves it, narrows it
 * at each branch, and restores it at its end.
 *
 * Lanes that break, continue or return out of such a construct must also be removed from the mask of those
 * that stay. They cannot jump straight to their target. Instead they set the variable `leaving` to the
 * target's depth, and stop at the end of each construct on the way. There, one ballot tells the other lanes
 * that they have left. */
#include <inttypes.h>

#include "backends/cuda/translate/flow.h"

typedef struct writer {
    translator *t;
    function *function;
    construct *breakable; /* the construct that a C break would leave */
    bool has_flag;        /* the variable `leaving` is declared */
    bool has_result;      /* the variable `result` is declared */
} writer;

/* Whether the construct must narrow `lanes` at its branches. */
static bool splits_lanes(const construct *c) {
    return c->divergence.divergent && c->needs_lanes;
}

/* Whether lanes that escape from the construct must stop at its end for a ballot. A uniform construct
 * around it takes no ballot of its own, so the lanes that return must stop here for those further out too. */
static bool gathers_lanes(const construct *c) {
    if (!c->divergence.divergent || !c->escapes) {
        return false;
    }
    const construct *outer = c->parent;
    while (outer->parent && !outer->needs_lanes && !outer->divergence.divergent) {
        outer = outer->parent;
    }
    return outer->needs_lanes;
}

/* Names the second variable of a phi, which its predecessors write. The block copies it to the phi's own
 * variable, so all the phis of a block change at once. */
static const char *phi_variable(translator *t, const spirv_instruction *phi) {
    id_state *result = state_of(t, phi->result);
    const char *name = phrase(t, "next%u", phi->result);
    if (!result->has_phi_variable) {
        result->has_phi_variable = true;
        emit_hoisted(t, phrase(t, "%s %s{};", type_name(t, type_of_id(t, phi->type)), name));
    }
    return name;
}

static void write_block(translator *t, const block *written) {
    const spirv_instruction *end = written->merge ? written->merge : written->terminator;
    for (const spirv_instruction *in = written->label + 1; in < end; in++) {
        t->current = in;
        if (in->opcode == SpvOpPhi) {
            define_variable(t, in, phi_variable(t, in));
        } else {
            emit_instruction(t, in);
        }
    }
    t->current = written->terminator;
    for (const phi_input *input = written->phi_inputs; input; input = input->next) {
        emit_line(t, "%s = %s;", phi_variable(t, input->phi), use_argument(t, input->value_id));
    }
}

static void need_flag(writer *w) {
    if (!w->has_flag) {
        w->has_flag = true;
        emit_hoisted(w->t, "u32 leaving = 0;");
    }
}

/* The variable that holds a function's result on the way out, or NULL if it returns nothing. */
static const char *result_variable(writer *w) {
    type *returned = type_of_id(w->t, w->function->definition->type);
    if (returned->kind == TYPE_VOID) {
        return NULL;
    }
    if (!w->has_result) {
        w->has_result = true;
        emit_hoisted(w->t, phrase(w->t, "%s result{};", type_name(w->t, returned)));
    }
    return "result";
}

/* The C statement that jumps to the end of a construct. */
static const char *jump_to_end(writer *w, construct *target) {
    if (!target->parent) {
        return result_variable(w) ? "return result;" : "return;";
    }
    if (target == w->breakable) {
        return "break;";
    }
    target->has_label = true;
    return phrase(w->t, "goto end%u;", target->number);
}

/* Here and below, `last` says that nothing follows the statement before the end of `within`. */
static void write_exit(writer *w, const statement *exit, construct *within, bool last) {
    translator *t = w->t;
    construct *target = exit->construct;
    /* The exit goes only as far as the first construct at whose end the lanes must stop. */
    construct *stop = within;
    while (stop != target && !gathers_lanes(stop)) {
        stop = stop->parent;
    }
    if (exit->branch->opcode == SpvOpReturnValue) {
        const char *returned = use_operand(t, exit->branch, 0);
        if (stop == target) {
            emit_line(t, "return %s;", returned);
            return;
        }
        emit_line(t, "%s = %s;", result_variable(w), returned);
    }
    if (target->kind == CONSTRUCT_CASE && splits_lanes(target->parent)) {
        emit_line(t, "case%u = %u;", target->parent->number, target->falls_into->number);
    }
    if (stop != target) {
        need_flag(w);
        target->receives_flag = true;
        emit_line(t, "leaving = %u;", target->depth);
    }
    bool falls_there = last && stop == within && within->kind != CONSTRUCT_LOOP;
    if (!falls_there) {
        emit_line(t, "%s", jump_to_end(w, stop));
    }
}

static void write_statements(writer *w, const statement *statements, construct *within, bool last);

static bool does_nothing(const statement *statements, const construct *within, bool last) {
    return !statements || (last && statements->kind == STATEMENT_EXIT && statements->construct == within &&
                           within->kind == CONSTRUCT_SELECTION);
}

static void write_if(writer *w, const statement *choice, construct *within, bool last) {
    translator *t = w->t;
    t->current = choice->branch;
    const char *condition = use_operand(t, choice->branch, 0);
    if (splits_lanes(within) && choice->divergence.divergent) {
        emit_line(t, "lanes = lanes_that_agree(lanes, %s);", condition);
    }
    emit_open(t, "if (%s) {", choice->negated ? phrase(t, "!%s", parenthesize(t, condition)) : condition);
    write_statements(w, choice->then_statements, within, last);
    if (!does_nothing(choice->else_statements, within, last)) {
        emit_else(t);
        write_statements(w, choice->else_statements, within, last);
    }
    emit_close(t, "}");
}

static void write_loop(writer *w, construct *loop) {
    construct *outer = w->breakable;
    w->t->current = loop->header->merge;
    emit_unroll_hint(w->t, loop);
    emit_open(w->t, "for (;;) {");
    w->breakable = loop;
    write_statements(w, loop->statements, loop, true);
    w->breakable = outer;
    emit_close(w->t, "}");
}

/* An iteration needs a scope of its own only if a jump to its end could pass a declaration. */
static void write_iteration(writer *w, construct *iteration) {
    const statement *final = iteration->statements;
    while (final->next) {
        final = final->next;
    }
    bool runs_through =
        final->kind == STATEMENT_EXIT && final->construct == iteration && iteration->exit_count == 1;
    bool scoped = !runs_through || gathers_lanes(iteration) ||
                  (iteration->divergence.divergent && iteration->parent->needs_lanes);
    if (scoped) {
        emit_open(w->t, "{");
    }
    write_statements(w, iteration->statements, iteration, true);
    if (scoped) {
        emit_close(w->t, "}");
    }
}

static const char *case_labels(translator *t, const construct *labelled) {
    uint32_t width = type_of_value(t, operand_word(t, labelled->parent->header->terminator, 0))->width;
    size_t count = labelled->is_default;
    for (const case_literal *literal = labelled->literals; literal; literal = literal->next) {
        count++;
    }
    const char **labels = TRANSLATOR_NEW(t, const char *, count);
    size_t unset = count;
    if (labelled->is_default) {
        labels[--unset] = "default:";
    }
    for (const case_literal *literal = labelled->literals; literal; literal = literal->next) {
        uint64_t bits = width < 64 ? literal->bits & ((UINT64_C(1) << width) - 1) : literal->bits;
        labels[--unset] = phrase(t, "case %" PRIu64 ":", bits);
    }
    return phrase_join(t, labels, count, " ");
}

/* If the switch splits the lanes, the C switch only records each lane's case. The cases then run one after
 * another, each behind a ballot, so that lanes which fall through join those that start there. */
static void write_switch(writer *w, construct *written) {
    translator *t = w->t;
    t->current = written->header->terminator;
    if (splits_lanes(written)) {
        emit_line(t, "u32 case%u;", written->number);
    }
    emit_open(t, "switch (%s) {", use_operand(t, written->header->terminator, 0));
    if (splits_lanes(written)) {
        for (const statement *next = written->statements; next; next = next->next) {
            emit_line(t, "%s case%u = %u; break;", case_labels(t, next->construct), written->number,
                      next->construct->number);
        }
        emit_close(t, "}");
        write_statements(w, written->statements, written, true);
        return;
    }
    construct *outer = w->breakable;
    w->breakable = written;
    write_statements(w, written->statements, written, true);
    w->breakable = outer;
    emit_close(t, "}");
}

static void write_end(writer *w, const construct *ended) {
    if (ended->has_label) {
        emit_line(w->t, "end%u:;", ended->number);
    }
    if (ended->receives_flag) {
        emit_line(w->t, "if (leaving == %u) leaving = 0;", ended->depth);
    }
}

static void write_case(writer *w, construct *written) {
    translator *t = w->t;
    uint32_t number = written->parent->number;
    if (splits_lanes(written->parent)) {
        emit_line(t, "lanes = __ballot_sync(lanes%u, case%u == %u);", number, number, written->number);
        emit_open(t, "if (case%u == %u) {", number, written->number);
    } else {
        emit_open(t, "%s {", case_labels(t, written));
    }
    write_statements(w, written->statements, written, true);
    emit_close(t, "}");
    write_end(w, written);
}

/* Removes the lanes that are leaving from the mask, and sends them on to their next stop. */
static void write_gathering(writer *w, const construct *ended) {
    need_flag(w);
    emit_line(w->t, "lanes = __ballot_sync(lanes%u, !leaving);", ended->number);
    /* Only a return from the entry point leaves a divergent construct for a uniform one. */
    construct *onward = ended->parent;
    while (onward->parent && !onward->divergence.divergent) {
        onward = onward->parent;
    }
    emit_line(w->t, "if (leaving) %s", jump_to_end(w, onward));
}

static void write_construct(writer *w, construct *written) {
    if (written->kind == CONSTRUCT_CASE) {
        write_case(w, written);
        return;
    }
    if (splits_lanes(written) || gathers_lanes(written)) {
        emit_line(w->t, "const u32 lanes%u = lanes;", written->number);
    }
    if (written->kind == CONSTRUCT_LOOP) {
        write_loop(w, written);
    } else if (written->kind == CONSTRUCT_ITERATION) {
        write_iteration(w, written);
    } else if (written->kind == CONSTRUCT_SWITCH) {
        write_switch(w, written);
    } else if (written->statements->kind == STATEMENT_IF) {
        write_statements(w, written->statements, written, true);
    } else {
        emit_open(w->t, "{");
        write_statements(w, written->statements, written, true);
        emit_close(w->t, "}");
    }
    write_end(w, written);
    if (gathers_lanes(written)) {
        write_gathering(w, written);
    } else if (splits_lanes(written)) {
        emit_line(w->t, "lanes = lanes%u;", written->number);
    }
}

static void write_statements(writer *w, const statement *statements, construct *within, bool last) {
    for (const statement *next = statements; next; next = next->next) {
        switch (next->kind) {
        case STATEMENT_BLOCK:
            write_block(w->t, next->block);
            break;
        case STATEMENT_CONSTRUCT:
            write_construct(w, next->construct);
            break;
        case STATEMENT_IF:
            write_if(w, next, within, last && !next->next);
            break;
        case STATEMENT_EXIT:
            write_exit(w, next, within, last);
            break;
        }
    }
}

void emit_function_body(translator *t, function *written) {
    writer w = {.t = t, .function = written};
    /* Only a function with no result may run off its end. */
    bool returns_nothing = type_of_id(t, written->definition->type)->kind == TYPE_VOID;
    write_statements(&w, written->root->statements, written->root, returns_nothing);
}
