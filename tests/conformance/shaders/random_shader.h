/* Seeded random shaders of integer arithmetic, nested control flow and subgroup operations. Each is a tree
 * that is both printed as GLSL and interpreted on the host, a subgroup at a time. */
#ifndef TWINQ_TESTS_RANDOM_SHADER_H
#define TWINQ_TESTS_RANDOM_SHADER_H

#include <stddef.h>
#include <stdint.h>

enum {
    RANDOM_VARIABLES = 4,        /* how many each invocation loads, changes and stores */
    RANDOM_UNIFORM_VARIABLE = 3, /* this one starts as the workgroup's number */
    RANDOM_WORKGROUP = 75,       /* so that the last subgroup is partial */
    RANDOM_MAX_LANES = 64,
    RANDOM_MAX_DEPTH = 4,
    RANDOM_MAX_NODES = 4096,
};

typedef enum node_kind {
    /* Expressions. */
    CONSTANT,
    VARIABLE,
    COUNTER,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    AND,
    OR,
    XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SHIFT_SIGNED,
    MINIMUM,
    SIGNED_MAXIMUM,
    SIGNED_LESS,
    BIT_COUNT,
    HIGHEST_BIT,
    SELECT,
    /* Expressions on the active lanes. */
    GROUP_ADD,
    GROUP_MINIMUM,
    GROUP_INCLUSIVE_XOR,
    GROUP_EXCLUSIVE_ADD,
    GROUP_FIRST,
    GROUP_LAST,
    GROUP_BALLOT,
    GROUP_ANY,
    GROUP_ELECT,
    /* Statements. */
    ASSIGN,
    IF,
    FOR,
    DO_WHILE,
    SWITCH,
    CASE,
    CALL,
    BREAK,
    CONTINUE,
    RETURN,
} node_kind;

typedef struct node {
    node_kind kind;
    uint32_t value; /* a constant, a variable, a loop's depth, a case's label or a function */
    const struct node *parts[3];
    const struct node *next; /* in a list of statements */
} node;

enum { RANDOM_FUNCTIONS = 2 };

typedef struct random_shader {
    node nodes[RANDOM_MAX_NODES];
    size_t node_count;
    const node *functions[RANDOM_FUNCTIONS]; /* each may call those before it; the last is main */
} random_shader;

void random_shader_generate(uint64_t seed, random_shader *shader);

/* Returns the shader's GLSL, which the caller frees. */
char *random_shader_print(const random_shader *shader);

/* Does to one workgroup's variables what the shader does. */
void random_shader_interpret(const random_shader *shader, uint32_t subgroup_size, uint32_t workgroup,
                             uint32_t variables[RANDOM_WORKGROUP][RANDOM_VARIABLES]);

#endif
