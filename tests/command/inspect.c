/* twinq inspect, as a user runs it. */
#include "command/program.h"

COMMAND_SUITE(inspect);

Test(inspect, interface_and_resources) {
    const char *text = succeeds("twinq inspect saxpy.comp --const 0=128 --groups 1000,2 --json report.json");
    json_t *document = get_json("report.json");
    const json_t *kernel = at(document, "kernels.0");
    cr_expect_eq(value_at(kernel, "workgroup_size.0"), 128);
    cr_expect_eq(value_at(kernel, "groups.1"), 2);
    cr_expect_str_eq(string_at(kernel, "bindings.0.access"), "read");
    cr_expect_str_eq(string_at(kernel, "bindings.1.name"), "ys");
    cr_expect_str_eq(string_at(kernel, "bindings.1.access"), "read-write");
    cr_expect_str_eq(string_at(kernel, "params.1.name"), "a");
    cr_expect_str_eq(string_at(kernel, "params.1.type"), "f32");
    cr_expect_eq(value_at(kernel, "params.1.offset"), 4);
    cr_assert_eq(json_array_size(at(document, "results")), json_array_size(at(document, "devices")));
    size_t index;
    json_t *result;
    json_array_foreach(at(document, "results"), index, result) {
        EXPECT_IN(text, string_at(result, "device"));
        if (json_is_null(at(result, "resident_groups.value"))) {
            cr_expect(json_is_null(at(result, "occupancy")) && json_is_null(at(result, "waves")));
        } else {
            cr_expect(value_at(result, "occupancy") > 0 && value_at(result, "waves") > 0);
            EXPECT_IN(text, string_at(result, "limiter"));
        }
    }
}

Test(inspect, flags_belong_to_the_kernel_before_them) {
    folder_write("sized.comp", "#version 450\nlayout(local_size_x = SIZE) in;\nvoid main() {}\n");
    const char *text = succeeds(
        "twinq inspect -D SIZE=32 sized.comp --groups 1 sized.comp -D SIZE=96 --groups 7 --json pair.json");
    json_t *document = get_json("pair.json");
    cr_expect_eq(value_at(document, "kernels.0.workgroup_size.0"), 32);
    cr_expect_eq(value_at(document, "kernels.1.workgroup_size.0"), 96);
    cr_expect_eq(value_at(document, "kernels.1.groups.0"), 7);
    cr_assert_eq(json_array_size(at(document, "pairs")), json_array_size(at(document, "devices")));
    EXPECT_IN(text, string_at(document, "pairs.0.reason"));
}

Test(inspect, emits_cuda_with_no_gpu) {
    succeeds("mkdir headers; echo 'const uint MARK = 12345u;' >headers/mark.glsl");
    folder_write("marked.comp",
                 "#version 450\n#include \"mark.glsl\"\nlayout(binding = 0) buffer B { uint x; };\n"
                 "void main() { x = MARK; }\n");
    const char *source = succeeds(
        "CUDA_VISIBLE_DEVICES= VK_DRIVER_FILES=none twinq inspect marked.comp -I headers --emit cuda");
    EXPECT_IN(source, "__global__");
    EXPECT_IN(source, "12345");
}

Test(inspect, names_the_line_of_a_mistake) {
    folder_write("wrong.comp", "#version 450\nvoid main() {\n    missing = 1;\n}\n");
    shell_result end = shell("twinq inspect wrong.comp --device vulkan");
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.err, "wrong.comp:3");
    folder_write("native.cu", "__global__ void nothing() {}");
    refuses("twinq inspect native.cu --entry nothing --block 32 --device vulkan", 1, "needs a CUDA device");
}

Test(inspect, lists_constants_of_source_cache_and_package) {
    folder_write("tuned.comp", "#version 450\nlayout(local_size_x = 4, local_size_x_id = 9) in;\n"
                               "layout(constant_id = 3) const float SCALE = 0.1;\n"
                               "layout(constant_id = 1) const bool FAST = true;\n"
                               "layout(constant_id = 2) const int SHIFT = -2;\n"
                               "layout(binding = 0) buffer B { float y; };\n"
                               "void main() { y = FAST ? SCALE : SHIFT; }\n");
    succeeds("twinq compile tuned.comp --const 2=-7,1=false -o tuned.twq");
    const char *files[] = {"tuned.comp", "tuned.comp", "tuned.twq"};
    for (size_t i = 0; i < COUNT(files); i++) {
        char command[128];
        snprintf(command, sizeof command, "twinq inspect %s --const 2=-7,1=false --json report.json",
                 files[i]);
        const char *text = succeeds(command);
        EXPECT_IN(text, "false, default true");
        EXPECT_IN(text, "-7, default -2");
        EXPECT_IN(text, "0.1, the default");
        const json_t *constants = at(get_json("report.json"), "kernels.0.constants");
        cr_assert_eq(json_array_size(constants), 4);
        cr_expect(json_is_true(at(constants, "0.default")) && json_is_false(at(constants, "0.value")));
        cr_expect_str_eq(string_at(constants, "1.name"), "SHIFT");
        cr_expect_str_eq(string_at(constants, "1.type"), "i32");
        cr_expect_eq(value_at(constants, "1.value"), -7);
        cr_expect_eq((float)value_at(constants, "2.default"), 0.1F);
        cr_expect_eq(value_at(constants, "3.id"), 9);
        cr_expect_str_eq(string_at(constants, "3.name"), "local_size_x");
        cr_expect_eq(value_at(constants, "3.value"), 4);
    }
}
