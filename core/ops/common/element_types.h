/* The library's one table of element types. twq_type_name and twq_type_size read it too.
 *
 * Code that depends on a type asks this table, or has a table of its own that is indexed by twq_type. It
 * never infers a type from its size: f16 and bf16 have the same one, and so do i32 and f32. */
#ifndef TWINQ_OPS_COMMON_ELEMENT_TYPES_H
#define TWINQ_OPS_COMMON_ELEMENT_TYPES_H

#include <stdbool.h>
#include <twinq.h>

/* One more than the largest twq_type: the length of a table that is indexed by type. */
enum { ELEMENT_TYPE_COUNT = TWQ_TYPE_I4 + 1 };

typedef struct element_type {
    const char *name;
    uint32_t bytes; /* 0 for a type of less than a byte */
    bool is_integer;
    twq_type sum_type; /* the type in which sums of these elements, or of their products, are accumulated */
} element_type;

/* The table's entry. For TWQ_TYPE_NONE, and for a value that is no twq_type, every field is zero. */
const element_type *element_type_of(twq_type type);

/* The type's name for an error message. Unlike twq_type_name, it is never NULL. */
const char *element_type_describe(twq_type type);

/* A set of types, such as those that a kernel was built for. */
typedef uint32_t type_set;

#define TYPE_BIT(type) ((type_set)1 << (type))

static inline bool type_set_has(type_set types, twq_type type) {
    return type < ELEMENT_TYPE_COUNT && (types & TYPE_BIT(type));
}

/* Fails with a message such as "the type of A is u8, but must be f16 or f32", unless `type` is among the
 * `count` allowed ones. `role` names the operand. A type may be listed twice in a row. */
twq_status element_type_check(const char *role, twq_type type, const twq_type *allowed, size_t count);

#endif
