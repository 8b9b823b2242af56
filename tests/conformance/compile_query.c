/* Tests the outputs of twq_compile that list a shader's includes and constants. */
#include "support/fixture.h"
#include "support/folder.h"
#include "support/sdk.h"

TestSuite(compile_query, .init = folder_enter, .fini = folder_leave);

/* The literal's own zero byte ends the last string of the list. */
#define LIST(literal) literal, sizeof(literal)

static void expect_list(twq_context *context, const char *path, twq_output output, const char *list,
                        size_t size) {
    const twq_kernel_desc *desc =
        TWQ_DESC(twq_kernel_desc, .path = path, .include_directories = (const char *[]){"empty", "headers"},
                 .include_directory_count = 2);
    void *found = NULL;
    size_t found_size = 0;
    OK(twq_compile(context, desc, output, NULL, &found, &found_size));
    cr_assert_eq(found_size, size);
    cr_expect_arr_eq(found, list, size);
    twq_free(found);
}

/* glslang 16.2 still takes only small ids. */
#if GLSLANG_IS_AT_LEAST(16, 6)
#define LARGE_ID "70000"
#else
#define LARGE_ID "2000"
#endif

Test(compile_query, lists_of_glsl_and_of_a_package) {
    twq_context *context = test_context_open();
    folder_write("headers/outer.glsl", "#include \"inner.glsl\"\n#include \"inner.glsl\"\n");
    folder_write("headers/inner.glsl", "");
    folder_write("main.comp", "#version 450\n"
                              "#include \"outer.glsl\"\n"
                              "layout(constant_id = 3) const float SCALE = 1;\n"
                              "layout(constant_id = " LARGE_ID ") const bool FAST = true;\n"
                              "const bool DERIVED = !FAST;\n"
                              "void main() {}\n");
    expect_list(context, "main.comp", TWQ_OUTPUT_INCLUDES, LIST("headers/outer.glsl\0headers/inner.glsl"));
    expect_list(context, "main.comp", TWQ_OUTPUT_CONSTANTS, LIST("3 f32 SCALE\0" LARGE_ID " bool FAST"));

    void *data = NULL;
    size_t size = 0;
    OK(twq_compile(context, TWQ_DESC(twq_kernel_desc, .glsl = "#version 450\nvoid main() {}\n"),
                   TWQ_OUTPUT_PACKAGE, NULL, &data, &size));
    folder_write_bytes("main.twq", data, size);
    twq_free(data);
    expect_list(context, "main.twq", TWQ_OUTPUT_INCLUDES, "", 0);
    FAILS(twq_compile(context, TWQ_DESC(twq_kernel_desc, .path = "main.twq"), TWQ_OUTPUT_CONSTANTS, NULL,
                      &data, &size),
          TWQ_ERROR_UNSUPPORTED, "declares no constants");
    test_context_close(context);
}
