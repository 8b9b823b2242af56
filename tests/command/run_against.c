/* twinq run --against, which holds a kernel against its port. */
#include "command/program.h"

COMMAND_SUITE(run_against);

/* Like saxpy.comp, with other names and a smaller workgroup. It is wrong from element WRONG on. */
static void write_port(const char *slots, const char *params) {
    char source[1024];
    snprintf(source, sizeof source,
             "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
             "layout(local_size_x = 16) in;\n%s\nlayout(push_constant) uniform P { %s };\n"
             "void main() { uint i = gl_GlobalInvocationID.x;\n"
             "    if (i < count) to[i] += factor * from[i] + float(i >= WRONG); }\n",
             slots, params);
    folder_write("port.comp", source);
}

#define FROM(slot) "layout(binding = " #slot ") buffer From { float from[]; };"
#define TO(slot) "layout(binding = " #slot ") buffer To { float to[]; };"
#define INPUTS "--groups 4 --buffer 1=random:f32:256 --buffer 0=random:f32:256 --push n=250 --push a=2 "
#define AGAINST "twinq run saxpy.comp " INPUTS "--against port.comp "
#define ON_ONE "--device vulkan:0 -D WRONG=999 "

Test(run_against, a_port_gets_the_same_inputs) {
    write_port(FROM(0) TO(1), "uint count; float factor;");
    const char *text =
        succeeds("twinq run saxpy.comp " INPUTS "--save 1=a.bin --against port.comp -D WRONG=999 "
                 "--save 1=b.bin --json run.json; cmp a.bin b.bin");
    EXPECT_IN(text, "identical to saxpy.comp on");
    EXPECT_IN(text, "buffer 1 (To) is buffer 1 (ys), count is n, factor is a");
    const json_t *document = get_json("run.json");
    cr_expect_eq(value_at(document, "kernels.1.groups.0"), 16);
    cr_expect_eq(json_array_size(at(document, "results")), 2 * json_array_size(at(document, "devices")));
    cr_expect_null(json_object_get(document, "pairs"));
}

Test(run_against, it_says_where_they_differ) {
    write_port(FROM(0) TO(1), "uint count; float factor;");
    shell_result end = shell(AGAINST "--device vulkan:0 -D WRONG=200 --json run.json");
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.err, "port.comp: buffer 1 (To) differs at element 200: saxpy.comp on vulkan:0 has");
    EXPECT_IN(end.err, "50 of 256 f32 elements differ, up to element 249");
    cr_expect_eq(value_at(get_json("run.json"), "results.1.buffers.1.last_differing_element"), 249);
    succeeds(AGAINST "--device vulkan:0 -D WRONG=200 --atol 1.01");
}

Test(run_against, another_order_is_stated) {
    write_port(FROM(1) TO(0), "float factor; uint count;");
    refuses(AGAINST ON_ONE, 2, "factor of port.comp (f32, 4 bytes) cannot take the value of n");
    succeeds(AGAINST ON_ONE "--buffer To=same:ys --push factor=2 --push count=250");
}

Test(run_against, a_number_is_converted_to_the_ports_size) {
    write_port(FROM(0) TO(1), "uint64_t count; float factor;");
    succeeds(AGAINST ON_ONE);
}

Test(run_against, refuses_what_it_cannot_pair) {
    write_port(FROM(0) TO(1), "uint count; float factor; uint more;");
    refuses(AGAINST ON_ONE, 2, "2 values for 3 params");
    succeeds(AGAINST ON_ONE "--push more=1");
    refuses(AGAINST ON_ONE "--buffer 0=zeros:4", 2, "2 buffers left for 1 place");
    refuses(AGAINST ON_ONE "--buffer 0=zeros:4 --buffer 1=zeros:4", 2, "nothing to compare");
    refuses(AGAINST ON_ONE "--buffer 0=same:zs", 2, "saxpy.comp has no slot \"zs\"");
    refuses("twinq run saxpy.comp --device vulkan:0 --buffer 0=same:1", 2, "after --against");
    refuses("twinq run --against port.comp saxpy.comp", 2, "must follow the first kernel");
}

#define NATIVE "saxpy.cu --entry saxpy --block 32 "

static void write_native(void) {
    folder_write("saxpy.cu", "__global__ void saxpy(unsigned n, float a, const float *x, float *y) {\n"
                             "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    if (i < n) y[i] += a * x[i];\n"
                             "}\n");
}

Test(run_against, a_native_kernel_needs_its_device) {
    write_native();
    refuses("twinq run saxpy.comp " INPUTS "--device vulkan --against " NATIVE, 1, "needs a CUDA device");
}

Test(run_against, a_native_kernel_and_its_shader) {
    need_device("cuda");
    write_native();
    write_port(FROM(0) TO(1), "uint count; float factor;");
    succeeds("twinq run saxpy.comp " INPUTS "--against " NATIVE);
#define NATIVE_FIRST    \
    "twinq run " NATIVE \
    "--groups 8 --push 0=u32:250 --push 1=f32:2 --buffer 2=random:f32:256 --buffer 3=zeros:1K "
    const json_t *document = succeeds_with_json(NATIVE_FIRST "--against saxpy.comp --json -");
    cr_expect_gt(json_array_size(at(document, "results")), json_array_size(at(document, "devices")));
    shell_result end = shell(NATIVE_FIRST "--against port.comp -D WRONG=7");
    cr_expect_eq(end.status, 1);
    EXPECT_IN(end.err, "differs at element 7: saxpy.cu on cuda:0 has");
    EXPECT_IN(end.err, "243 of 256 f32 elements");
}
