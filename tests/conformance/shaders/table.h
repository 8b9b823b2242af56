/* A table is a shader made from rows. Each row pairs a GLSL expression with its expected value.
 *
 * Every invocation has three random operands. The table's `list` function is called once to collect the GLSL,
 * and then once for each invocation to collect the expected values. */
#ifndef TWINQ_TESTS_TABLE_H
#define TWINQ_TESTS_TABLE_H

#include "conformance/shaders/probe.h"

/* The last subgroup of a workgroup is partial, whatever its size. */
enum { TABLE_WORKGROUP = 75, TABLE_GROUPS = 3, TABLE_INVOCATIONS = TABLE_WORKGROUP * TABLE_GROUPS };

typedef struct operands {
    uint64_t a, b, c;
} operands;

typedef struct table table;

/* What a table's `list` function is given, and adds its rows to. */
typedef struct rows {
    const probe *t;
    const table *of;
    const operands *all; /* the operands of every invocation */
    size_t invocation;   /* the invocation whose rows are being listed */
    operands in;         /* its operands */
    struct row *items;
    size_t count;
    bool guarded_off; /* `list` sets this if the guard is false for the invocation */
} rows;

struct table {
    /* Its `glsl` has only extensions and declarations. The table itself takes bindings 0 and 1. */
    probe_shader shader;
    /* Statements that run before the rows. They see the invocation's `id`, and its operands as the uvec2
     * values in_a, in_b and in_c. */
    const char *setup;
    const char *guard; /* a GLSL condition that the rows run under */
    twq_type type;     /* the type of the operands and results; by default, one of 32 bits */
    uint64_t (*operand)(uint64_t *random, twq_type type); /* by default, edge_integer */
    void (*list)(rows *r);
    probe_buffer buffers[PROBE_MAX_BUFFERS - 2]; /* from binding 2 on */
    probe_buffer params;
};

/* Adds a row whose value is an integer or a bool. It is compared in the width of the table's type. */
void row(rows *r, const char *glsl, uint64_t expected);

/* Adds a row whose value is a float. Its error may be `tolerance` times the larger of 1 and the expected
 * value. NaN equals NaN. */
void real_row(rows *r, const char *glsl, double expected, double tolerance);

/* Unless the condition holds, the last row's value is undefined: it must only be stored. */
void defined_if(rows *r, bool condition);

void table_run(probe *t, const table *description);

/* A random integer that is often next to 0, to the type's limits or to a power of two. */
uint64_t edge_integer(uint64_t *random, twq_type type);

static inline uint64_t low_bits(uint64_t value, unsigned count) {
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

static inline int64_t sign_extend(uint64_t value, unsigned width) {
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (int64_t)((low_bits(value, width) ^ sign) - sign);
}

#endif
