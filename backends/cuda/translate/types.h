/* Types, their layout in memory, and their names in CUDA C. */
#ifndef TWINQ_CUDA_TRANSLATE_TYPES_H
#define TWINQ_CUDA_TRANSLATE_TYPES_H

#include "backends/cuda/translate/ids.h"

enum { SUBGROUP_LANES = 32, WIDEST_ACCESS_BYTES = 16, FIRST_BF16_ARCHITECTURE = 80 };

static inline bool translates_bf16(uint32_t architecture) {
    return TWINQ_WITH_BFLOAT16 && architecture >= FIRST_BF16_ARCHITECTURE;
}

/* The shared_stride of a type that is the element of shared arrays with different strides. */
#define MIXED_STRIDES UINT64_MAX

/* The order matters, because code compares kinds: numbers and bools come first, then pointers and images,
 * then vectors, then the larger composites. */
typedef enum type_kind {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_INTEGER,
    TYPE_FLOAT,
    TYPE_POINTER,
    TYPE_IMAGE, /* an image, a sampler or the two together */
    TYPE_VECTOR,
    TYPE_COOPERATIVE, /* a cooperative matrix, held as a vector of one lane's elements */
    TYPE_MATRIX,
    TYPE_ARRAY,
    TYPE_RUNTIME_ARRAY,
    TYPE_STRUCT,
} type_kind;

/* A type as it lies in memory. SPIR-V puts a matrix's layout on the struct member that holds the matrix, so
 * the type alone does not give it. */
typedef struct layout {
    struct type *type;
    uint32_t matrix_stride; /* 0 if the type's own stride applies */
    bool row_major;
} layout;

typedef struct member {
    layout layout;
    uint64_t offset;
    const char *name; /* its name in CUDA C */
    const spirv_member *decorations;
} member;

typedef struct type {
    type_kind kind;
    uint32_t id;
    const char *refusal; /* the unsupported feature that it is or holds; NULL if it is supported */
    const char *name;    /* its name in CUDA C, once type_name has made it */

    uint32_t width;  /* for a scalar, its bits */
    twq_type number; /* for a number, its type in the public API */
    bool is_signed;
    bool is_bf16;

    struct type *element;
    uint32_t count; /* the number of its elements or members */
    member *members;

    /* These two are for a pointer. */
    SpvStorageClass storage;
    uint32_t pointee_id;

    /* These three are for a cooperative matrix. */
    uint32_t rows;
    uint32_t columns;
    SpvCooperativeMatrixUse use;

    /* Its layout in bytes. Offset and ArrayStride decorations set it. Without them, as in plain shared
     * variables, the parts follow each other, each at its own alignment. */
    uint64_t size;
    uint64_t stride;
    uint32_t alignment;

    bool in_shared;         /* some shared variable has this type, or holds it */
    uint64_t shared_stride; /* the stride of the shared arrays of this type; 0 if there are none */

    uint64_t scalar_count; /* the scalars in a value of this type, capped far above any limit */
    uint32_t depth;        /* how deeply its parts nest */
    bool read_only;        /* it is a struct whose members are all NonWritable */
} type;

/* Makes a `type` for each type that the module declares. An unsupported one is refused only when
 * it is used. */
void types_build(translator *t);

/* These find a type by its id, by a value, by a pointer to it, or as a part of another. The first three
 * refuse a type that is outside the profile. */
type *type_of_id(translator *t, uint32_t id);
type *type_of_value(translator *t, uint32_t value_id);
type *type_pointee(translator *t, const type *pointer);
type *type_element(translator *t, const type *composite, uint64_t index);

/* The type's name in CUDA C. A struct is declared when its name is first asked for. */
const char *type_name(translator *t, type *of);

/* The type of the numbers in a vector or a matrix. Any other type is returned as it is. */
type *type_scalar(type *of);

static inline bool type_is_vector(const type *of) {
    return of->kind == TYPE_VECTOR || of->kind == TYPE_COOPERATIVE;
}

/* Whether the type is f16 or bf16. Those are widened to f32 for any operation that the hardware lacks. */
static inline bool type_is_narrow(const type *of) {
    return of->kind == TYPE_FLOAT && of->width == 16;
}

/* The layout of one part of a composite. */
layout layout_element(translator *t, layout of, uint64_t index);

/* The bytes between the parts of a vector, a matrix or an array. */
uint64_t layout_stride(layout of);

#endif
