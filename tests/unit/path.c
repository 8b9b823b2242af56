/* Tests of taking paths apart. */
#include "base/os/path.h"

#include <criterion/criterion.h>

Test(path, the_file_name_follows_the_last_separator) {
    cr_expect_str_eq(path_file_name("/a/b/c.txt"), "c.txt");
    cr_expect_str_eq(path_file_name("c.txt"), "c.txt");
    cr_expect_str_eq(path_file_name("a/"), "");
    cr_expect_eq(path_folder_length("/a/b/c.txt"), 5);
    cr_expect_eq(path_folder_length("c.txt"), 0);
}

Test(path, only_a_dot_in_the_file_name_begins_an_extension) {
    cr_expect_str_eq(path_extension("a/trace.1.json"), ".json");
    const char *plain = "a.d/trace";
    cr_expect_eq(path_extension(plain), plain + strlen(plain));
}
