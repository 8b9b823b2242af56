/* Generates a random shader, and prints it as GLSL. */
#include <stdio.h>

#include "conformance/shaders/random_shader.h"
#include "support/fixture.h"

enum { STATEMENTS_PER_FUNCTION = 14, EXPRESSION_DEPTH = 2, CASE_LABELS = 5 };

typedef struct generator {
    uint64_t random;
    random_shader *shader;
    uint32_t function;
    int statements_left;
} generator;

/* What surrounds the statement that is being generated. */
typedef struct scope {
    uint32_t depth, loops;
    /* In a switch, Vulkan leaves open which lanes run together, so no subgroup operation goes there. */
    bool in_switch;
    bool can_break;
    /* The operands are to be equal in all lanes, unless divergent control flow has changed them. */
    bool looks_uniform;
} scope;

static uint32_t pick(generator *g, uint32_t bound) {
    return (uint32_t)random_below(&g->random, bound);
}

static node *add_node(generator *g, node_kind kind, uint32_t value) {
    node *added = &g->shader->nodes[g->shader->node_count++];
    *added = (node){.kind = kind, .value = value};
    return added;
}

static size_t operand_count(node_kind kind) {
    if (kind <= COUNTER || kind == GROUP_ELECT) {
        return 0;
    }
    return kind == SELECT ? 3 : 1 + (kind < BIT_COUNT);
}

static const node *make_leaf(generator *g, scope at) {
    uint32_t choice = pick(g, 6);
    if (choice == 0) {
        uint32_t bits = (uint32_t)random_next(&g->random);
        return add_node(g, CONSTANT, bits >> pick(g, 32));
    }
    return choice == 1 && at.loops > 0
               ? add_node(g, COUNTER, pick(g, at.loops))
               : add_node(g, VARIABLE,
                          at.looks_uniform ? RANDOM_UNIFORM_VARIABLE : pick(g, RANDOM_VARIABLES));
}

static const node *make_expression(generator *g, scope at, int depth) {
    if (depth == 0) {
        return make_leaf(g, at);
    }
    bool is_collective = !at.in_switch && pick(g, 4) == 0;
    node_kind kind =
        is_collective ? GROUP_ADD + pick(g, GROUP_ELECT - GROUP_ADD + 1) : ADD + pick(g, SELECT - ADD + 1);
    node *made = add_node(g, kind, 0);
    at.looks_uniform &= !is_collective;
    for (size_t i = 0; i < operand_count(kind); i++) {
        made->parts[i] = make_expression(g, at, (int)pick(g, (uint32_t)depth));
    }
    return made;
}

static node *make_statements(generator *g, scope at);

static const node *make_cases(generator *g, scope at) {
    node *first = NULL;
    uint32_t start = pick(g, CASE_LABELS);
    for (uint32_t i = 0; i < 3; i++) {
        node *label = add_node(g, CASE, (start + 2 * i) % CASE_LABELS); /* 0 is the default */
        node *body = make_statements(g, at);
        label->parts[0] = body;
        label->parts[1] = pick(g, 2) ? add_node(g, BREAK, 0) : NULL;
        label->next = first;
        first = label;
    }
    return first;
}

/* Makes a conditional return, continue or break. */
static node *make_exit(generator *g, scope at) {
    const node_kind kinds[] = {RETURN, at.loops ? CONTINUE : RETURN, at.can_break ? BREAK : RETURN};
    node *made = add_node(g, IF, 0);
    at.looks_uniform = pick(g, 3) == 0;
    made->parts[0] = make_expression(g, at, 1);
    made->parts[1] = add_node(g, kinds[pick(g, 5) == 0 ? 0 : 1 + pick(g, 2)], 0);
    return made;
}

static node *make_statement(generator *g, scope at) {
    static const node_kind kinds[] = {
        ASSIGN, ASSIGN, ASSIGN, IF, IF, FOR, DO_WHILE, SWITCH, CALL, BREAK, BREAK,
    };
    g->statements_left--;
    bool must_be_simple = g->statements_left < 0 || at.depth == RANDOM_MAX_DEPTH;
    node_kind kind = must_be_simple ? ASSIGN : kinds[pick(g, COUNT(kinds))];
    if (kind == BREAK && at.depth > 0) {
        return make_exit(g, at);
    }
    if (kind == CALL && g->function > 0 && !at.in_switch) {
        return add_node(g, CALL, pick(g, g->function));
    }
    node *made = add_node(g, kind >= CALL ? ASSIGN : kind, at.loops);
    at.looks_uniform = pick(g, made->kind == ASSIGN ? 6 : 2) == 0;
    made->parts[0] = make_expression(g, at, EXPRESSION_DEPTH);
    scope inner = {
        .depth = at.depth + 1,
        .loops = at.loops + (kind == FOR || kind == DO_WHILE),
        .in_switch = at.in_switch || kind == SWITCH,
        .can_break = at.can_break || kind != IF,
    };
    if (made->kind == ASSIGN) {
        made->value = at.looks_uniform ? RANDOM_UNIFORM_VARIABLE : pick(g, RANDOM_UNIFORM_VARIABLE);
    } else if (kind == SWITCH) {
        made->parts[1] = make_cases(g, inner);
    } else {
        made->parts[1] = make_statements(g, inner);
        made->parts[2] = kind == IF && pick(g, 2) ? make_statements(g, inner) : NULL;
    }
    return made;
}

static node *make_statements(generator *g, scope at) {
    node *first = make_statement(g, at);
    node *last = first;
    for (uint32_t left = at.depth == 0 ? 4 : pick(g, 3); left > 0; left--) {
        node *next = make_statement(g, at);
        last->next = next;
        last = next;
    }
    return first;
}

void random_shader_generate(uint64_t seed, random_shader *shader) {
    generator g = {.random = seed, .shader = shader};
    shader->node_count = 0;
    for (; g.function < RANDOM_FUNCTIONS; g.function++) {
        g.statements_left = STATEMENTS_PER_FUNCTION * (int)(g.function + 1) / RANDOM_FUNCTIONS + 4;
        shader->functions[g.function] = make_statements(&g, (scope){0});
    }
}

/* $0 to $2 stand for a node's parts, and # for its value. */
static const char *const patterns[] = {
    [CONSTANT] = "#u",
    [VARIABLE] = "v#",
    [COUNTER] = "i#",
    [ADD] = "($0 + $1)",
    [SUBTRACT] = "($0 - $1)",
    [MULTIPLY] = "($0 * $1)",
    [DIVIDE] = "($0 / ($1 | 1u))",
    [REMAINDER] = "($0 % ($1 | 1u))",
    [AND] = "($0 & $1)",
    [OR] = "($0 | $1)",
    [XOR] = "($0 ^ $1)",
    [SHIFT_LEFT] = "($0 << ($1 & 31u))",
    [SHIFT_RIGHT] = "($0 >> ($1 & 31u))",
    [SHIFT_SIGNED] = "uint(int($0) >> ($1 & 31u))",
    [MINIMUM] = "min($0, $1)",
    [SIGNED_MAXIMUM] = "uint(max(int($0), int($1)))",
    [SIGNED_LESS] = "uint(int($0) < int($1))",
    [BIT_COUNT] = "uint(bitCount($0))",
    [HIGHEST_BIT] = "uint(findMSB($0))",
    [SELECT] = "mix($2, $1, odd($0))",
    [GROUP_ADD] = "subgroupAdd($0)",
    [GROUP_MINIMUM] = "subgroupMin($0)",
    [GROUP_INCLUSIVE_XOR] = "subgroupInclusiveXor($0)",
    [GROUP_EXCLUSIVE_ADD] = "subgroupExclusiveAdd($0)",
    [GROUP_FIRST] = "subgroupBroadcastFirst($0)",
    [GROUP_LAST] = "subgroupShuffle($0, subgroupBallotFindMSB(subgroupBallot(true)))",
    [GROUP_BALLOT] = "subgroupBallot(odd($0)).x",
    [GROUP_ANY] = "uint(subgroupAny($0 % 16u == 0u))",
    [GROUP_ELECT] = "uint(subgroupElect())",
    [ASSIGN] = "v# = v# * 5u + $0;\n",
    [IF] = "if (odd($0)) {\n$1} else {\n$2}\n",
    [FOR] = "for (uint i# = 0u, n# = $0 % 4u; i# < n#; i#++) {\n$1}\n",
    [DO_WHILE] = "{ uint i# = $0 % 3u; do {\n$1} while (i#-- > 0u); }\n",
    [SWITCH] = "switch ($0 % 5u) {\n$1}\n",
    [CASE] = "case #u:\n$0$1",
    [CALL] = "f#();\n",
    [BREAK] = "break;\n",
    [CONTINUE] = "continue;\n",
    [RETURN] = "save();\nreturn;\n",
};

static void print_nodes(FILE *out, const node *at) {
    for (; at; at = at->next) {
        const char *pattern = at->kind == CASE && at->value == 0 ? "default:\n$0$1" : patterns[at->kind];
        for (; *pattern; pattern++) {
            if (*pattern == '$') {
                print_nodes(out, at->parts[*++pattern - '0']);
            } else if (*pattern == '#') {
                fprintf(out, "%u", at->value);
            } else {
                fputc(*pattern, out);
            }
        }
    }
}

/* The variables lie in a buffer, in shared memory and in private memory. */
static const char *const declarations = "#version 450\n"
                                        "#extension GL_EXT_maximal_reconvergence : require\n"
                                        "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
                                        "#extension GL_KHR_shader_subgroup_ballot : require\n"
                                        "#extension GL_KHR_shader_subgroup_shuffle : require\n"
                                        "#extension GL_KHR_shader_subgroup_vote : require\n"
                                        "layout(binding = 0) buffer Variables { uvec4 variables[]; };\n"
                                        "shared uint own[128];\n"
                                        "#define saved variables[gl_GlobalInvocationID.x]\n"
                                        "#define v0 saved.x\n"
                                        "#define v1 own[gl_LocalInvocationIndex]\n"
                                        "uint v2, v3;\n"
                                        "bool odd(uint x) { return bitCount(x) % 2 == 1; }\n"
                                        "void save() { saved.yzw = uvec3(v1, v2, v3); }\n";

char *random_shader_print(const random_shader *shader) {
    char *glsl = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&glsl, &size);
    fprintf(out, "%slayout(local_size_x = %d) in;\n", declarations, RANDOM_WORKGROUP);
    for (int i = 0; i < RANDOM_FUNCTIONS - 1; i++) {
        fprintf(out, "void f%d() {\n", i);
        print_nodes(out, shader->functions[i]);
        fprintf(out, "}\n");
    }
    fprintf(
        out,
        "void main() [[maximally_reconverges]] {\nv1 = saved.y;\nv2 = saved.z;\nv3 = gl_WorkGroupID.x;\n");
    print_nodes(out, shader->functions[RANDOM_FUNCTIONS - 1]);
    fprintf(out, "v2 += subgroupAdd(v0);\nsave();\n}\n");
    fclose(out);
    return glsl;
}
