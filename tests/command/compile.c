/* twinq compile: its packages and its depfiles. */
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

/* The includes of a symbolic link are looked up beside the link, not beside its target. And only the compiler
 * can tell what is included, because of comments, continued lines and #if. */
Test(compile, depfile_lists_what_the_compiler_read) {
    succeeds("mkdir -p use real/deep; ln -s ../real/a.comp use/a.comp; ln -s real/deep short;"
             "touch use/lib.glsl real/lib.glsl use/second.glsl use/unused.glsl real/up.glsl");
    folder_write("real/a.comp", "#version 450\n"
                                "/* a comment */ #include \"lib.glsl\"\n"
                                "#include \\\n\"second.glsl\"\n"
                                "#ifdef NEVER\n#include \"unused.glsl\"\n#endif\n"
                                "#include <../up.glsl>\n"
                                "void main() {}\n");
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        cr_expect_str_eq(
            succeeds("twinq compile use/a.comp -I short -o a.twq --depfile - | sed \"s|$(pwd -P)|.|\""),
            "a.twq: \\\n  ./use/a.comp \\\n  ./use/lib.glsl \\\n  ./use/second.glsl \\\n"
            "  ./real/up.glsl\n");
    }
}

Test(compile, depfile_escapes_names) {
    folder_write("a#b$c:d\\ e.comp", saxpy_shader);
    EXPECT_IN(succeeds("twinq compile a#*.comp -o a.twq --depfile -"), "/a\\#b$$c\\:d\\\\\\ e.comp\n");
    EXPECT_IN(succeeds("twinq compile saxpy.comp -o 'a;b\nc' --depfile -"), "a?b?c: ");
}

Test(compile, bounds_checks_can_be_left_out_unless_the_device_is_checked) {
#define EMIT "twinq inspect saxpy.comp --emit cuda "
    cr_expect_str_neq(succeeds(EMIT "--no-bounds-checks"), succeeds(EMIT));
    cr_expect_str_eq(succeeds(EMIT "--no-bounds-checks --checked"), succeeds(EMIT "--checked"));
}

#if TWINQ_WITH_CUDA
Test(compile, in_a_folder_whose_name_has_a_quote) {
    succeeds("mkdir '5\" disk' && cd '5\" disk' && twinq compile ../saxpy.comp --arch 90 -o saxpy.twq");
}
#endif
