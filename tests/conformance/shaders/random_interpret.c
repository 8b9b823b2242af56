/* Interprets a random shader on the host. All the lanes of a subgroup run in lockstep, under a mask of the
 * active ones. */
#include <stdbool.h>

#include "conformance/shaders/random_shader.h"

typedef uint64_t lane_mask;

typedef struct lanes {
    uint32_t of[RANDOM_MAX_LANES];
} lanes;

/* One call of a function. */
typedef struct frame {
    const random_shader *shader;
    uint32_t (*variables)[RANDOM_VARIABLES]; /* by lane */
    lanes counters[RANDOM_MAX_DEPTH];
    lane_mask broken, continued;
} frame;

#define FOR_EACH_LANE(lane, mask)                                                                    \
    for (int lane = 0; (lane) < RANDOM_MAX_LANES; (lane)++) /* NOLINT(bugprone-macro-parentheses) */ \
        if ((mask) >> (lane)&1)                             /* NOLINT(readability-braces-around-statements) */

static uint32_t compute(node_kind kind, uint32_t a, uint32_t b, uint32_t c) {
    const uint32_t results[SELECT + 1] = {
        [ADD] = a + b,
        [SUBTRACT] = a - b,
        [MULTIPLY] = a * b,
        [DIVIDE] = a / (b | 1),
        [REMAINDER] = a % (b | 1),
        [AND] = a & b,
        [OR] = a | b,
        [XOR] = a ^ b,
        [SHIFT_LEFT] = a << (b & 31),
        [SHIFT_RIGHT] = a >> (b & 31),
        [SHIFT_SIGNED] = (uint32_t)((int32_t)a >> (b & 31)),
        [MINIMUM] = a < b ? a : b,
        [SIGNED_MAXIMUM] = (int32_t)a > (int32_t)b ? a : b,
        [SIGNED_LESS] = (int32_t)a < (int32_t)b,
        [BIT_COUNT] = (uint32_t)__builtin_popcount(a),
        [HIGHEST_BIT] = a ? 31 - (uint32_t)__builtin_clz(a) : UINT32_MAX,
        [SELECT] = __builtin_parity(a) ? b : c,
    };
    return results[kind];
}

static uint32_t collect(node_kind kind, const lanes *operand, lane_mask active, int own) {
    uint32_t results[GROUP_ELECT + 1] = {[GROUP_MINIMUM] = UINT32_MAX};
    FOR_EACH_LANE(lane, active) {
        uint32_t x = operand->of[lane];
        results[GROUP_ADD] += x;
        results[GROUP_MINIMUM] = compute(MINIMUM, results[GROUP_MINIMUM], x, 0);
        results[GROUP_INCLUSIVE_XOR] ^= lane <= own ? x : 0;
        results[GROUP_EXCLUSIVE_ADD] += lane < own ? x : 0;
        results[GROUP_LAST] = x;
        results[GROUP_BALLOT] |= (uint32_t)((uint64_t)__builtin_parity(x) << lane);
        results[GROUP_ANY] |= x % 16 == 0;
    }
    results[GROUP_FIRST] = operand->of[__builtin_ctzll(active)];
    results[GROUP_ELECT] = own == __builtin_ctzll(active);
    return results[kind];
}

static lanes evaluate(const frame *call, const node *expression, lane_mask active) {
    lanes result = {0};
    if (!expression) {
        return result;
    }
    lanes a = evaluate(call, expression->parts[0], active);
    lanes b = evaluate(call, expression->parts[1], active);
    lanes c = evaluate(call, expression->parts[2], active);
    FOR_EACH_LANE(lane, active) {
        if (expression->kind == CONSTANT) {
            result.of[lane] = expression->value;
        } else if (expression->kind == VARIABLE) {
            result.of[lane] = call->variables[lane][expression->value];
        } else if (expression->kind == COUNTER) {
            result.of[lane] = call->counters[expression->value].of[lane];
        } else if (expression->kind <= SELECT) {
            result.of[lane] = compute(expression->kind, a.of[lane], b.of[lane], c.of[lane]);
        } else {
            result.of[lane] = collect(expression->kind, &a, active, lane);
        }
    }
    return result;
}

/* Each run_ function returns the lanes that go on to the next statement. */
static lane_mask run_statements(frame *call, const node *statement, lane_mask active);

static lane_mask run_loop(frame *call, const node *loop, const lanes *operand, lane_mask active) {
    lane_mask outer_broken = call->broken, outer_continued = call->continued, finished = 0;
    call->broken = 0;
    for (uint32_t round = 0; active; round++) {
        FOR_EACH_LANE(lane, active) {
            uint32_t rounds = loop->kind == FOR ? operand->of[lane] % 4 : operand->of[lane] % 3 + 1;
            call->counters[loop->value].of[lane] = loop->kind == FOR ? round : rounds - 1 - round;
            finished |= (lane_mask)(round == rounds) << lane;
        }
        call->continued = 0;
        active = run_statements(call, loop->parts[1], active & ~finished);
        active |= call->continued;
    }
    finished |= call->broken;
    call->broken = outer_broken;
    call->continued = outer_continued;
    return finished;
}

static lane_mask lanes_with_label(const lanes *selector, uint32_t label, lane_mask active) {
    lane_mask chosen = 0;
    FOR_EACH_LANE(lane, active) {
        chosen |= (lane_mask)(selector->of[lane] % 5 == label) << lane;
    }
    return chosen;
}

static lane_mask run_switch(frame *call, const node *cases, const lanes *selector, lane_mask active) {
    lane_mask unmatched = active, running = 0, outer_broken = call->broken;
    bool has_default = false;
    for (const node *label = cases; label; label = label->next) {
        unmatched &= label->value ? ~lanes_with_label(selector, label->value, active) : active;
        has_default |= label->value == 0;
    }
    call->broken = has_default ? 0 : unmatched;
    for (const node *label = cases; label; label = label->next) {
        running |= label->value ? lanes_with_label(selector, label->value, active) : unmatched;
        running = run_statements(call, label->parts[1], run_statements(call, label->parts[0], running));
    }
    running |= call->broken;
    call->broken = outer_broken;
    return running;
}

static lane_mask run_if(frame *call, const node *statement, const lanes *condition, lane_mask active) {
    lane_mask taken = 0;
    FOR_EACH_LANE(lane, active) {
        taken |= (lane_mask)__builtin_parity(condition->of[lane]) << lane;
    }
    lane_mask going_on = run_statements(call, statement->parts[1], taken);
    return going_on | run_statements(call, statement->parts[2], active & ~taken);
}

static lane_mask run_statement(frame *call, const node *statement, lane_mask active) {
    lanes operand = evaluate(call, statement->parts[0], active);
    switch (statement->kind) {
    case ASSIGN:
        FOR_EACH_LANE(lane, active) {
            uint32_t *variable = &call->variables[lane][statement->value];
            *variable = *variable * 5 + operand.of[lane];
        }
        return active;
    case IF:
        return run_if(call, statement, &operand, active);
    case FOR:
    case DO_WHILE:
        return run_loop(call, statement, &operand, active);
    case SWITCH:
        return run_switch(call, statement->parts[1], &operand, active);
    case CALL:
        run_statements(&(frame){call->shader, .variables = call->variables},
                       call->shader->functions[statement->value], active);
        return active;
    default:
        call->broken |= statement->kind == BREAK ? active : 0;
        call->continued |= statement->kind == CONTINUE ? active : 0;
        return 0;
    }
}

static lane_mask run_statements(frame *call, const node *statement, lane_mask active) {
    for (; statement && active; statement = statement->next) {
        active = run_statement(call, statement, active);
    }
    return active;
}

void random_shader_interpret(const random_shader *shader, uint32_t subgroup_size, uint32_t workgroup,
                             uint32_t variables[RANDOM_WORKGROUP][RANDOM_VARIABLES]) {
    for (uint32_t i = 0; i < RANDOM_WORKGROUP; i++) {
        variables[i][RANDOM_UNIFORM_VARIABLE] = workgroup;
    }
    for (uint32_t first = 0; first < RANDOM_WORKGROUP; first += subgroup_size) {
        uint32_t count = RANDOM_WORKGROUP - first < subgroup_size ? RANDOM_WORKGROUP - first : subgroup_size;
        frame call = {shader, .variables = variables + first};
        lane_mask remaining = run_statements(&call, shader->functions[RANDOM_FUNCTIONS - 1],
                                             UINT64_MAX >> (RANDOM_MAX_LANES - count));
        uint32_t sum = 0;
        FOR_EACH_LANE(lane, remaining) {
            sum += call.variables[lane][0];
        }
        FOR_EACH_LANE(lane, remaining) {
            call.variables[lane][2] += sum;
        }
    }
}
