/* twinq run, as a user runs it. */
#include "command/program.h"

#include <math.h>
#include <stdlib.h>

COMMAND_SUITE(run);

#define SAXPY "twinq run saxpy.comp --device vulkan:0 "
#define BUFFERS "--buffer 0=zeros:16 --buffer 1=zeros:16 "

Test(run, computes_and_agrees_on_every_device) {
    enum { ELEMENTS = 1000 };
    const char *text =
        succeeds("twinq run saxpy.comp --groups 16 --buffer xs=random:f32:1000 --buffer 1=zeros:4000 "
                 "--push n=999 --push a=-2 --save 0=x.bin --save ys=y.bin --repeat 3 --json run.json");
    size_t size = 0;
    const float *x = (const void *)get_file("x.bin", NULL);
    const float *y = (const void *)get_file("y.bin", &size);
    cr_assert_eq(size, ELEMENTS * sizeof *y);
    for (size_t i = 0; i < ELEMENTS; i++) {
        cr_assert(x[i] != 0 && fabsf(x[i]) <= 1);
        cr_assert_eq(y[i], i < 999 ? -2 * x[i] : 0, "element %zu", i);
    }
    json_t *document = get_json("run.json");
    cr_expect(json_is_true(at(document, "agree")));
    cr_assert_eq(json_array_size(at(document, "results")), json_array_size(at(document, "devices")));
    size_t index;
    json_t *result;
    json_array_foreach(at(document, "results"), index, result) {
        cr_expect_gt(value_at(result, "seconds"), 0);
        cr_expect(index == 0 || json_is_true(at(result, "identical")));
    }
    EXPECT_IN(text, "f32[1000]");
}

Test(run, params_of_every_shape) {
    folder_write(
        "params.comp",
        "#version 450\n"
        "struct Inner { int low; bool flag; };\n"
        "layout(push_constant) uniform P { float first; vec3 triple; Inner inner; uint list[2]; } p;\n"
        "layout(set = 1, binding = 2) buffer Out { float values[]; };\n"
        "layout(constant_id = 4) const float SCALE = 1;\n"
        "void main() { values[0] = p.first * SCALE; values[1] = p.triple.z; values[2] = p.inner.low;\n"
        "    values[3] = float(p.inner.flag); values[4] = p.list[1]; }\n");
    succeeds(
        "twinq run params.comp --device vulkan:0 --buffer Out=zeros:f32:5 --const 4=0.5 --push first=3e0 "
        "--push triple=1,2,-3.5 --push inner.low=-2147483648 --push inner.flag=true --push list=0,0x10 "
        "--save Out=- >out.bin");
    cr_expect_arr_eq(get_file("out.bin", NULL), ((float[]){1.5F, -3.5F, -2147483648.0F, 1, 16}),
                     5 * sizeof(float));

    folder_write_bytes("x.bin", (float[]){1, 2}, 2 * sizeof(float));
    folder_write_bytes("params.bin", (uint32_t[]){1, 0}, 2 * sizeof(uint32_t));
    succeeds("cat x.bin | " SAXPY
             "--buffer 0=/dev/stdin --buffer 1=x.bin --push @params.bin --push a=4 --save 1=y.bin");
    cr_expect_arr_eq(get_file("y.bin", NULL), ((float[]){5, 2}), 2 * sizeof(float));
}

Test(run, refuses_wrong_buffers) {
    refuses(SAXPY "--buffer 0=zeros:16", 2, "slot 1 (ys)");
    refuses(SAXPY BUFFERS "--buffer 2=zeros:16", 2, "no slot \"2\"; it uses 0 (xs), 1 (ys)");
    refuses(SAXPY BUFFERS "--buffer xs=zeros:16", 2, "buffer 0 (xs) is given twice");
    refuses(SAXPY "--buffer 0=missing.bin", 1, "missing.bin: No such file");
    refuses(SAXPY "--buffer 0=zeros:16 --buffer 1=random:f32:1000G --push n=1 --push a=1", 1,
            "4294967296000");
}

Test(run, refuses_wrong_params) {
    refuses(SAXPY BUFFERS, 2, "lacks these params: n, a");
    refuses(SAXPY BUFFERS "--push count=1", 2, "it has n, a");
    refuses(SAXPY BUFFERS "--push n=-1", 2, "from 0 to 4294967295");
    refuses(SAXPY BUFFERS "--push a=1e39", 2, "too large for f32");
    refuses(SAXPY BUFFERS "--push a=1,5", 2, "takes 1 value");
    refuses(SAXPY BUFFERS "--push @saxpy.comp", 1, "take 8");
    refuses(SAXPY BUFFERS "--push n=4", 0, "gets 0 for the params that have no --push: a");
}

/* Every read of x but the first is out of range and must give 0, and most writes of y are
 * out of range too. */
Test(run, checked_makes_overruns_harmless) {
    folder_write_bytes("one.bin", (float[]){1}, sizeof(float));
    shell_result end =
        shell("twinq run saxpy.comp --checked --no-bounds-checks --groups 65535 --buffer 0=one.bin "
              "--buffer 1=zeros:1M --push n=0xffffffff --push a=3 --save 1=y.bin");
    cr_expect_eq(end.status, 1, "%s", end.err);
    size_t size = 0;
    const float *y = (const void *)get_file("y.bin", &size);
    cr_assert_eq(size, 1 << 20);
    size_t nonzero = 0;
    for (size_t i = 0; i < size / sizeof *y; i++) {
        nonzero += y[i] != 0;
    }
    cr_expect_eq(y[0], 3);
    cr_expect_eq(nonzero, 1);
}

Test(run, measures_a_pair) {
    const char *text =
        succeeds("twinq run saxpy.comp " BUFFERS "--push n=4 --push a=1 saxpy.comp --buffer 0=random:f32:64 "
                 "--buffer 1=zeros:256 --push n=64 --push a=1 --save 0=x.bin --save 1=y.bin --json "
                 "pair.json; cmp x.bin y.bin");
    const json_t *pair = at(get_json("pair.json"), "pairs.0");
    double speedup = value_at(pair, "in_turn_seconds") / value_at(pair, "together_seconds");
    cr_expect_float_eq(value_at(pair, "measured_speedup"), speedup, 1e-6 * speedup);
    EXPECT_IN(text, "predicted speed-up");
    EXPECT_IN(text, string_at(pair, "reason"));
}

static size_t count_devices(void) {
    return json_array_size(at(succeeds_with_json("twinq devices --json -"), "devices"));
}

/* A second copy of a driver's manifest makes the Vulkan loader list its device twice. */
static void need_two_devices(void) {
    if (count_devices() >= 2) {
        return;
    }
    if (shell("mkdir drivers; cp \"${VK_DRIVER_FILES:-${VK_ADD_DRIVER_FILES%%:*}}\" drivers/a.json; cp "
              "drivers/a.json drivers/b.json")
            .status == 0) {
        setenv("VK_DRIVER_FILES", "drivers", true);
    }
    if (count_devices() < 2) {
        cr_skip_test("there is only one device");
    }
}

/* A buffer's address is the one thing that two devices of a working machine see differently. */
Test(run, reports_a_disagreement) {
    folder_write("address.comp",
                 "#version 450\n"
                 "layout(push_constant) uniform P { uvec2 spare; };\n"
                 "layout(binding = 0) buffer Out { float values[]; };\n"
                 "void main() { values[2] = 1 + float((spare.x ^ spare.y) % 1000003u) / 1048576; }\n");
    need_two_devices();
#define ADDRESS "twinq run address.comp --buffer 0=zeros:16 --buffer spare=zeros:16 --json run.json"
    shell_result end = shell(ADDRESS);
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.err, "buffer 0 (Out) differs at element 2");
    const json_t *difference = at(get_json("run.json"), "results.1.buffers.0.first_difference");
    cr_expect_eq(value_at(difference, "element"), 2);
    cr_expect_neq(value_at(difference, "value"), value_at(difference, "reference_value"));
    succeeds(ADDRESS " --atol 1");
}

Test(run, native_kernel) {
    need_device("cuda");
    folder_write("saxpy.cu", "__global__ void saxpy(int n, float a, const float *x, float *y) {\n"
                             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    if (i < n) y[i] += a * x[i];\n"
                             "}\n");
    folder_write_bytes("x.bin", (float[]){1, 2, 3}, 3 * sizeof(float));
#define NATIVE "twinq run saxpy.cu --entry saxpy --block 2 --groups 2 --buffer 2=x.bin --buffer 3=x.bin "
    succeeds(NATIVE "--push 0=i32:3 --push 1=f32:10 --save 3=y.bin");
    cr_expect_arr_eq(get_file("y.bin", NULL), ((float[]){11, 22, 33}), 3 * sizeof(float));
    refuses(NATIVE "--device cuda --push 0=i32:3", 2, "lacks these arguments: 1");
    refuses(NATIVE "--device cuda --push 0=3", 2, "i32:3");
    refuses(NATIVE "--device cuda --push 1=f64:1", 2, "4 bytes");
}
