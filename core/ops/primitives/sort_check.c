/* Checks a sort's arguments, and turns them into a problem. */
#include <inttypes.h>
#include <limits.h>

#include "ops/common/element_types.h"
#include "ops/primitives/arrays.h"
#include "ops/primitives/sort.h"

static twq_status check_options(const twq_sort_desc *desc) {
    if (desc->reserved != 0) {
        return FAIL(TWQ_ERROR_INVALID, "reserved is %" PRIu32 ", but must be 0", desc->reserved);
    }
    if (desc->order > TWQ_SORT_DESCENDING) {
        return FAIL(TWQ_ERROR_INVALID, "order is %" PRIu32 ", which is not a twq_sort_order", desc->order);
    }
    TRY(array_check_type("the keys", desc->key_type));
    if (array_is_given(desc->values) || array_is_given(desc->out_values) || desc->value_type) {
        static const twq_type allowed[] = {TWQ_TYPE_U32, TWQ_TYPE_I32, TWQ_TYPE_F32,
                                           TWQ_TYPE_U64, TWQ_TYPE_I64, TWQ_TYPE_F64};
        TRY(element_type_check("the values", desc->value_type, allowed, COUNT_OF(allowed)));
    }
    return TWQ_OK;
}

static twq_status check_bits(const twq_sort_desc *desc, sort_problem *problem) {
    const element_type *type = element_type_of(desc->key_type);
    uint32_t key_bits = type->bytes * CHAR_BIT;
    if (desc->first_bit >= key_bits || desc->bit_count > key_bits - desc->first_bit) {
        return FAIL(TWQ_ERROR_INVALID,
                    "first_bit is %" PRIu32 " and bit_count is %" PRIu32 ", but a key of %s has only %" PRIu32
                    " bits",
                    desc->first_bit, desc->bit_count, type->name, key_bits);
    }
    problem->first_bit = desc->first_bit;
    problem->end_bit = desc->bit_count ? desc->first_bit + desc->bit_count : key_bits;

    uint64_t sign = UINT64_C(1) << (key_bits - 1);
    bool is_signed = desc->key_type != TWQ_TYPE_U32 && desc->key_type != TWQ_TYPE_U64;
    problem->is_float = !type->is_integer;
    problem->inverted_bits = (is_signed ? sign : 0) ^ (problem->is_descending ? sign | (sign - 1) : 0);
    return TWQ_OK;
}

static twq_status check_array(const twq_device *device, uint64_t count, twq_type type, named_array in,
                              named_array out, sort_array *array) {
    array->element_bytes = element_type_of(type)->bytes;
    TRY(array_check(device, in.range, count, array->element_bytes, in.role, &array->in));
    array->out = array->in;
    if (array_is_given(out.range)) {
        TRY(array_check(device, out.range, count, array->element_bytes, out.role, &array->out));
    }
    return TWQ_OK;
}

/* An array that is sorted in place counts only as an output, under the name of its input. */
static twq_status check_apart(const sort_problem *problem) {
    const sort_array *keys = &problem->arrays[SORT_KEYS];
    const sort_array *values = &problem->arrays[SORT_VALUES];
    bool keys_stay = arrays_coincide(keys->in, keys->out);
    bool values_stay = arrays_coincide(values->in, values->out);
    const named_array arrays[] = {
        {keys_stay ? "keys" : "out_keys", keys->out},
        {values_stay ? "values" : "out_values", values->out},
        {"keys", keys_stay ? (twq_range){0} : keys->in},
        {"values", values_stay ? (twq_range){0} : values->in},
        {"device_count", problem->device_count},
    };
    return arrays_check_apart(arrays, SORT_ARRAYS, COUNT_OF(arrays));
}

twq_status sort_check(const twq_device *device, uint64_t count, const twq_sort_desc *desc,
                      sort_problem *problem) {
    TRY(check_options(desc));
    *problem = (sort_problem){.count = count,
                              .device_count = desc->device_count,
                              .key_type = desc->key_type,
                              .is_descending = desc->order == TWQ_SORT_DESCENDING};
    TRY(check_bits(desc, problem));
    TRY(check_array(device, count, desc->key_type, (named_array){"keys", desc->keys},
                    (named_array){"out_keys", desc->out_keys}, &problem->arrays[SORT_KEYS]));
    if (desc->value_type) {
        TRY(check_array(device, count, desc->value_type, (named_array){"values", desc->values},
                        (named_array){"out_values", desc->out_values}, &problem->arrays[SORT_VALUES]));
    }
    TRY(array_check_device_count(device, desc->device_count));
    return check_apart(problem);
}
