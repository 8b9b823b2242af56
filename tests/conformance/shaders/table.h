/* A shader made from a table of expressions, each beside the value that the host expects of it.
 *
 * Every invocation has three operands. The table's function is called once to collect the GLSL, and then once
 * for each invocation to collect the expected values. */
#ifndef TWINQ_TESTS_TABLE_H
#define TWINQ_TESTS_TABLE_H

#include "conformance/shaders/probe.h"

/* The last subgroup of a workgroup is partial, whatever its size. */
enum { TABLE_WORKGROUP = 75, TABLE_GROUPS = 3, TABLE_INVOCATIONS = TABLE_WORKGROUP * TABLE_GROUPS };

typedef struct operands {
    uint64_t a, b, c;
} operands;

typedef struct table table;

typedef struct rows {
    const probe *t;
    const table *of;
    const operands *all; /* of every invocation */
    size_t invocation;
    operands in; /* of this one */
    struct row *items;
    size_t count;
    bool guarded_off; /* set by the table: the guard keeps this invocation from the rows */
} rows;

struct table {
    probe_shader shader; /* its glsl holds the extensions and declarations; bindings 0 and 1 are taken */
    const char *setup;   /* statements before the rows; the operands are the uvec2s in_a, in_b and in_c */
    const char *guard;   /* a condition that the rows run under */
    twq_type type;       /* of the results: 32 bits unless it says otherwise */
    uint64_t (*operand)(uint64_t *random, twq_type type);
    void (*list)(rows *r);
    probe_buffer buffers[PROBE_MAX_BUFFERS - 2]; /* from binding 2 on */
    probe_buffer params;
};

/* An integer or a bool, compared in the width of the table's type. */
void row(rows *r, const char *glsl, uint64_t expected);

/* The error may be `tolerance` times the expected value, or times 1 if that is larger. NaN equals NaN. */
void real_row(rows *r, const char *glsl, double expected, double tolerance);

/* Unless the condition holds, the last row's value is undefined: it must only be stored. */
void defined_if(rows *r, bool condition);

void table_run(probe *t, const table *description);

/* Operands that favour the edges of the type's range. */
uint64_t edgy_integer(uint64_t *random, twq_type type);

static inline uint64_t low_bits(uint64_t value, unsigned count) {
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

static inline int64_t sign_extend(uint64_t value, unsigned width) {
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (int64_t)((low_bits(value, width) ^ sign) - sign);
}

#endif
