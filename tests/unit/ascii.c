/* Tests of comparing text without regard to letter case. */
#include "base/ascii.h"

#include <criterion/criterion.h>

Test(ascii, whole_strings_may_differ_only_in_case) {
    cr_expect(ascii_equal(".CuBIN", ".cubin"));
    cr_expect(ascii_equal("", ""));
    cr_expect_not(ascii_equal(".cu", ".cubin"));
    cr_expect_not(ascii_equal(".cubin", ".cu"));
    /* These pairs are as far apart as the two cases of a letter. */
    cr_expect_not(ascii_equal("@", "`"));
    cr_expect_not(ascii_equal("[", "{"));
}

Test(ascii, a_length_limits_the_comparison) {
    cr_expect(ascii_equal_up_to("GPU-1", "gpu-2", 4));
    cr_expect_not(ascii_equal_up_to("GPU-1", "gpu-2", 5));
    cr_expect_not(ascii_equal_up_to("GP", "gpu-", 4));
    cr_expect(ascii_equal_up_to("gp", "GP", 4));
}
