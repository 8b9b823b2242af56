/* Types, their layout in memory, and their names in CUDA C. */
#ifndef TWINQ_CUDA_TRANSLATE_TYPES_H
#define TWINQ_CUDA_TRANSLATE_TYPES_H

#include "backends/cuda/translate/ids.h"

enum { SUBGROUP_LANES = 32, WIDEST_ACCESS_BYTES = 16, FIRST_BF16_ARCHITECTURE = 80 };

/* A shared_stride: the arrays differ. */
#define MIXED_STRIDES UINT64_MAX

typedef enum type_kind {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_VECTOR,
    TYPE_COOPERATIVE, /* a vector of the elements that one lane holds */
    TYPE_MATRIX,
    TYPE_ARRAY,
    TYPE_RUNTIME_ARRAY,
    TYPE_STRUCT,
} type_kind;

/* A type as it lies in memory. A matrix's layout rides on the member that holds it. */
typedef struct layout {
    struct type *type;
    uint32_t matrix_stride; /* 0: the type's own stride */
    bool row_major;
} layout;

typedef struct member {
    layout layout;
    uint64_t offset;
    const char *name; /* in CUDA C */
    const spirv_member *decorations;
} member;

typedef struct type {
    type_kind kind;
    uint32_t id;
    const char *refusal; /* the unsupported feature that it is or holds */
    const char *name;    /* in CUDA C, once it has been asked for */

    uint32_t width;  /* of a number, in bits */
    twq_type number; /* for a number, its type in the public API */
    bool is_signed;
    bool is_bf16;

    struct type *element;
    uint32_t count; /* of elements or members */
    member *members;

    SpvStorageClass storage; /* of a pointer */
    uint32_t pointee_id;

    uint32_t rows, columns; /* of a cooperative matrix */
    SpvCooperativeMatrixUse use;

    /* From the decorations. Without them, as plain shared variables are laid out. */
    uint64_t size;
    uint64_t stride;
    uint32_t alignment;

    bool in_shared;         /* a shared variable is or holds one */
    uint64_t shared_stride; /* of the shared arrays that it is the element of; 0 if there are none */

    uint64_t scalar_count; /* saturates */
    uint32_t depth;
    bool read_only; /* a struct whose members all are */
} type;

void types_build(translator *t);

/* These refuse a type that is outside the profile. */
type *type_of_id(translator *t, uint32_t id);
type *type_of_value(translator *t, uint32_t value_id);
type *type_pointee(translator *t, const type *pointer);
type *type_element(translator *t, const type *composite, uint64_t index);

/* Declares the type if it is a struct. */
const char *type_name(translator *t, type *of);

/* The type of the numbers in a vector or matrix; any other type is its own. */
type *type_scalar(type *of);

static inline bool type_is_vector(const type *of) {
    return of->kind == TYPE_VECTOR || of->kind == TYPE_COOPERATIVE;
}

/* Whether it is a 16-bit float, which is computed on as a float unless the hardware has the operation. */
static inline bool type_is_narrow(const type *of) {
    return of->kind == TYPE_FLOAT && of->width == 16;
}

/* The layout of a composite's parts, and the bytes between those of anything but a struct. */
layout layout_element(translator *t, layout of, uint64_t index);
uint64_t layout_stride(layout of);

#endif
