/* Element types and the comparison of buffers, which twinq run and the benchmark's checks rest on. */
#include "command/program.h"

#include "commands/run/compare.h"
#include "common/elements.h"

#include <criterion/redirect.h>
#include <math.h>

static uint16_t rounded(twq_type type, double value) {
    uint16_t bits = 0;
    element_set(type, &bits, 0, value);
    return bits;
}

static void expect_every_value_and_tie(twq_type type, uint16_t infinity) {
    for (uint16_t bits = 0; bits < infinity; bits++) {
        uint16_t pair[] = {bits, bits + 1};
        double low = element_get(type, pair, 0);
        double tie = (low + element_get(type, pair, 1)) / 2;
        bool right = rounded(type, low) == bits && rounded(type, -low) == (bits | 0x8000);
        right &=
            isinf(tie) || (rounded(type, tie) == bits + bits % 2 && rounded(type, nextafter(tie, 0)) == bits);
        if (!right) {
            cr_assert_fail("%s %#x", twq_type_name(type), bits);
        }
    }
    cr_expect_eq(rounded(type, 1e300), infinity);
    cr_expect_gt(rounded(type, NAN) & 0x7fff, infinity);
}

/* The library's list of types is the authority, so a type that is added there fails here until
 * it has a row. */
Test(elements, every_type_of_the_library_is_read_as_its_name_says) {
    for (twq_type type = TWQ_TYPE_U8; twq_type_name(type); type++) {
        const char *name = twq_type_name(type);
        cr_expect_eq(elements_in_bytes(type, bytes_of_elements(type, 6)), 6, "%s", name);
        cr_expect_eq(type_has_whole_bytes(type), type != TWQ_TYPE_I4, "%s", name);
        if (type == TWQ_TYPE_I4) {
            continue; /* only a GEMM's weights have this type, and tune_check reads those */
        }
        bool is_unsigned = name[0] == 'u';
        cr_expect_eq(type_is_signed_integer(type), name[0] == 'i', "%s", name);
        cr_expect_eq(type_is_real(type), strchr(name, 'f') != NULL, "%s", name);
        uint64_t elements[2] = {0};
        element_set(type, elements, 1, is_unsigned ? 200 : -100);
        cr_expect_eq(element_get(type, elements, 1), is_unsigned ? 200 : -100, "%s", name);
        cr_expect_eq(element_bits(type, elements, 0), 0, "%s", name);
        const char *code = element_type_of(type)->numpy_code;
        if (type == TWQ_TYPE_BF16) {
            cr_expect_null(code);
        } else {
            cr_expect_str_eq(code, format_short("%c%zu", name[0], twq_type_size(type)).text);
        }
    }
    cr_expect_eq(element_signed(TWQ_TYPE_I64, (int64_t[]){INT64_MIN}, 0), INT64_MIN);
}

Test(elements, an_unknown_type_is_not_guessed, .exit_code = 1, .init = cr_redirect_stderr) {
    element_get(UINT32_MAX, &(uint64_t){0}, 0);
}

Test(elements, sixteen_bit_reals) {
    expect_every_value_and_tie(TWQ_TYPE_F16, 0x7c00);
    expect_every_value_and_tie(TWQ_TYPE_BF16, 0x7f80);
    cr_expect_eq(rounded(TWQ_TYPE_F16, 1), 0x3c00);
    cr_expect_eq(rounded(TWQ_TYPE_F16, 0x1p-24), 1);
    cr_expect_eq(rounded(TWQ_TYPE_F16, 65519), 0x7bff);
    cr_expect_eq(rounded(TWQ_TYPE_F16, 65520), 0x7c00);
    cr_expect_eq(rounded(TWQ_TYPE_BF16, -3.140625), 0xc049);
}

Test(elements, reals_compare_within_a_tolerance) {
    const float reference[] = {NAN, 0, INFINITY, 100, 0, 1};
    const float other[] = {-NAN, -0.0F, INFINITY, 101, 0.25F, 1};
    comparison exact = compare_buffers(TWQ_TYPE_F32, reference, other, sizeof other, (tolerance){0});
    cr_expect(!exact.identical && exact.differing == 2 && exact.first == 3 && exact.largest_absolute == 1);
    cr_expect_eq(
        compare_buffers(TWQ_TYPE_F32, reference, other, sizeof other, (tolerance){.relative = 0.01}).first,
        4);
    cr_expect_eq(compare_buffers(TWQ_TYPE_F32, reference, other, sizeof other,
                                 (tolerance){.relative = 0.01, .absolute = 0.25})
                     .differing,
                 0);
    const float broken[] = {1, NAN, 1e38F};
    cr_expect_eq(compare_buffers(TWQ_TYPE_F32, reference, broken, sizeof broken,
                                 (tolerance){.relative = 1e9, .absolute = 1e9})
                     .differing,
                 3);
}

Test(elements, integers_and_untyped_bytes_compare_exactly) {
    const uint64_t reference[] = {7, UINT64_MAX};
    const uint64_t other[] = {7, UINT64_MAX - 1};
    cr_expect_eq(compare_buffers(TWQ_TYPE_U64, reference, other, sizeof other,
                                 (tolerance){.relative = 1, .absolute = 1})
                     .differing,
                 1);
    cr_expect_eq(compare_buffers(TWQ_TYPE_NONE, reference, other, sizeof other, (tolerance){0}).first, 2);
    cr_expect_eq(compare_buffers(TWQ_TYPE_F64, reference, other, 9, (tolerance){0}).first, 8);
    cr_expect_str_eq(element_text(TWQ_TYPE_U64, other, 1).text, "18446744073709551614");
    cr_expect_str_eq(element_text(TWQ_TYPE_I8, other, 8).text, "-2");
    cr_expect_str_eq(element_text(TWQ_TYPE_F32, (float[]){0.1F}, 0).text, "0.1");
    cr_expect_str_eq(element_text(TWQ_TYPE_F32, (float[]){1.0000001F}, 0).text, "1.0000001");
}
