#include "command/program.h"

COMMAND_SUITE(compile);

Test(compile, package_holds_its_variants) {
    json_t *document =
        succeeds_with_json("twinq compile saxpy.comp -o saxpy.twq --variant '' --variant 0=2 --json -");
    size_t size = 0;
    get_file("saxpy.twq", &size);
    cr_expect_eq(value_at(document, "package.bytes"), (double)size);
    folder_write_bytes("x.bin", (float[]){1, 2, 3, 4}, 4 * sizeof(float));
    succeeds("rm saxpy.comp; twinq run saxpy.twq --const 0=2 --buffer 0=x.bin --buffer 1=x.bin --push n=4 "
             "--push a=10 --save 1=y.bin");
    cr_expect_arr_eq(get_file("y.bin", NULL), ((float[]){11, 22, 3, 4}), 4 * sizeof(float));
    refuses("twinq inspect saxpy.twq --const 0=3 --device vulkan", 1, "constants");
}

Test(compile, depfile_lists_the_included_files) {
    succeeds("mkdir 'my headers'; touch 'my headers/inner.glsl' 'my headers/unused.glsl'");
    folder_write("my headers/outer.glsl", "\xef\xbb\xbf#include \"inner.glsl\"\r\n");
    folder_write(
        "main.comp",
        "#version 450\n  #  include <outer.glsl>\n#if 0\n#include \"absent.glsl\"\n#endif\nvoid main() {}\n");
    succeeds("twinq compile main.comp -I 'my headers' -o 'a b.twq' --depfile rule");
    cr_expect_str_eq(
        succeeds("sed \"s|$(pwd -P)|.|\" rule"),
        "a\\ b.twq: \\\n  ./main.comp \\\n  ./my\\ headers/outer.glsl \\\n  ./my\\ headers/inner.glsl\n");
}
