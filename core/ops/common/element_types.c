#include "ops/common/element_types.h"

#include "base/error.h"

/* clang-format off */
static const element_type element_types[ELEMENT_TYPE_COUNT] = {
    /*                  name   bytes  integer  sum type */
    [TWQ_TYPE_U8]   = {"u8",   1,     true,    TWQ_TYPE_U32},
    [TWQ_TYPE_I8]   = {"i8",   1,     true,    TWQ_TYPE_I32},
    [TWQ_TYPE_U16]  = {"u16",  2,     true,    TWQ_TYPE_U32},
    [TWQ_TYPE_I16]  = {"i16",  2,     true,    TWQ_TYPE_I32},
    [TWQ_TYPE_U32]  = {"u32",  4,     true,    TWQ_TYPE_U32},
    [TWQ_TYPE_I32]  = {"i32",  4,     true,    TWQ_TYPE_I32},
    [TWQ_TYPE_U64]  = {"u64",  8,     true,    TWQ_TYPE_U64},
    [TWQ_TYPE_I64]  = {"i64",  8,     true,    TWQ_TYPE_I64},
    [TWQ_TYPE_F16]  = {"f16",  2,     false,   TWQ_TYPE_F32},
    [TWQ_TYPE_BF16] = {"bf16", 2,     false,   TWQ_TYPE_F32},
    [TWQ_TYPE_F32]  = {"f32",  4,     false,   TWQ_TYPE_F32},
    [TWQ_TYPE_F64]  = {"f64",  8,     false,   TWQ_TYPE_F64},
    [TWQ_TYPE_I4]   = {"i4",   0,     true,    TWQ_TYPE_I32},
};
/* clang-format on */

_Static_assert(ELEMENT_TYPE_COUNT <= 32, "a type_set has a bit for each type");

const element_type *element_type_of(twq_type type) {
    return &element_types[type < ELEMENT_TYPE_COUNT ? type : TWQ_TYPE_NONE];
}

const char *twq_type_name(twq_type type) {
    return element_type_of(type)->name;
}

size_t twq_type_size(twq_type type) {
    return element_type_of(type)->bytes;
}

const char *element_type_describe(twq_type type) {
    const char *name = element_type_of(type)->name;
    if (name) {
        return name;
    }
    return type == TWQ_TYPE_NONE ? "not set" : "not a twq_type";
}

twq_status element_type_check(const char *role, twq_type type, const twq_type *allowed, size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (allowed[index] == type) {
            return TWQ_OK;
        }
    }
    error_set("the type of %s is %s, but must be %s", role, element_type_describe(type),
              element_type_describe(allowed[0]));
    for (size_t index = 1; index < count; index++) {
        if (allowed[index] != allowed[index - 1]) {
            bool is_last = allowed[index] == allowed[count - 1];
            error_append("%s%s", is_last ? " or " : ", ", element_type_describe(allowed[index]));
        }
    }
    return TWQ_ERROR_INVALID;
}
