/* Tests of compiling CUDA source with the NVRTC of this build's toolkit. They need no driver. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/compiler.h"
#include "shader/cuda_binary/cubin.h"
#include "unit/shader_helpers.h"

static bytes compile_for(uint32_t architecture) {
    const twq_cuda_desc desc = {
        .source = "#include <cuda_fp16.h>\n"
                  "#include <stdint.h>\n"
                  "__global__ void halve(__half *x, int8_t by) { *x = __float2half(0.5f * by); }\n",
        .entry = "halve",
    };
    bytes code = {0};
    char *symbol = NULL;
    OK(cuda_compile_source(&desc, architecture, &code, &symbol));
    if (is_cubin(code.data, code.size)) {
        argument_layout layout = {0};
        OK(cubin_read_layout(code, symbol, &layout));
        cr_expect(layout.count == 2 && layout.items[1].offset == 8 && layout.items[1].size == 1);
        free(layout.items);
    }
    free(symbol);
    return code;
}

/* A driver refuses the PTX of a newer NVRTC, but takes its cubins. */
Test(cuda_compiler, a_gpu_that_nvrtc_knows_gets_a_cubin) {
    static const uint32_t architectures[] = {75, 87, 90};
    for (size_t i = 0; i < COUNT(architectures); i++) {
        bytes code = compile_for(architectures[i]);
        cr_expect(is_cubin(code.data, code.size), "sm_%u", architectures[i]);
        free(code.data);
    }
}

Test(cuda_compiler, a_later_gpu_gets_ptx) {
    bytes code = compile_for(990);
    cr_expect_not_null(strstr(code.data, ".target sm_"));
    free(code.data);
}

enum { TABLE_LENGTH = 4 };

/* Compiles a shader that indexes a table of four floats of this width, and looks for their bits in
 * the cubin. */
static twq_status compile_table(size_t width, const char *const values[4], const void *expected) {
    char assembly[2048];
    (void)snprintf(
        assembly, sizeof assembly,
        "OpCapability Float64 %s "
        "OpDecorate %%block BufferBlock "
        "OpMemberDecorate %%block 0 Offset 0 OpMemberDecorate %%block 1 Offset 8 "
        "OpDecorate %%buffer DescriptorSet 0 OpDecorate %%buffer Binding 0 %s "
        "%%real = OpTypeFloat %zu %%zero = OpConstant %%uint 0 %%four = OpConstant %%uint 4 "
        "%%a = OpConstant %%real %s %%b = OpConstant %%real %s "
        "%%c = OpConstant %%real %s %%d = OpConstant %%real %s "
        "%%array = OpTypeArray %%real %%four %%values = OpConstantComposite %%array %%a %%b %%c %%d "
        "%%block = OpTypeStruct %%uint %%real %%to_block = OpTypePointer Uniform %%block "
        "%%to_index = OpTypePointer Uniform %%uint %%to_result = OpTypePointer Uniform %%real "
        "%%to_array = OpTypePointer Function %%array %%to_element = OpTypePointer Function %%real "
        "%%buffer = OpVariable %%to_block Uniform %s "
        "%%table = OpVariable %%to_array Function OpStore %%table %%values "
        "%%at_index = OpAccessChain %%to_index %%buffer %%zero %%index = OpLoad %%uint %%at_index "
        "%%at_element = OpAccessChain %%to_element %%table %%index %%found = OpLoad %%real %%at_element "
        "%%at_result = OpAccessChain %%to_result %%buffer %%one OpStore %%at_result %%found" ASSEMBLY_END,
        ASSEMBLY_HEAD ASSEMBLY_SIZE, ASSEMBLY_TYPES, width, values[0], values[1], values[2], values[3],
        ASSEMBLY_MAIN);
    bytes words = assemble(SPV_ENV_VULKAN_1_0, assembly);
    twq_context *context = NULL;
    void *cubin = NULL;
    size_t size = 0;
    OK(twq_context_create(TWQ_DESC(twq_context_desc, .flags = TWQ_CONTEXT_NO_CACHE), &context));
    twq_status status =
        twq_compile(context, TWQ_DESC(twq_kernel_desc, .spirv = words.data, .spirv_size = words.size),
                    TWQ_OUTPUT_CUBIN, NULL, &cubin, &size);
    cr_expect(status != TWQ_OK || memmem(cubin, size, expected, 4 * width / 8),
              "the table of f%zu has other bits", width);
    twq_free(cubin);
    twq_context_destroy(context);
    free(words.data);
    return status;
}

Test(cuda_compiler, a_table_keeps_the_bits_of_infinities_nans_and_denormals) {
    OK(compile_table(32, (const char *[]){"-0x1p+128", "0x1.8p+128", "-0x1.8p+128", "-0x1.fffffcp-127"},
                     (uint32_t[]){0xff800000, 0x7fc00000, 0xffc00000, 0x807fffff}));
    OK(compile_table(64, (const char *[]){"0x1p+1024", "0x1.8p+1024", "-0x1.8p+1024", "0x1p-1074"},
                     (uint64_t[]){0x7ff0000000000000, 0x7ff8000000000000, 0xfff8000000000000, 1}));
}

Test(cuda_compiler, a_nans_payload_is_kept_or_refused_by_name) {
    int version = 0;
    OK(cuda_compiler_load(&version));
    twq_status status = compile_table(32, (const char *[]){"0x1.82468ap+128", "1", "2", "4"},
                                      (uint32_t[]){0x7fc12345, 0x3f800000, 0x40000000, 0x40800000});
    if (version >= 12040) {
        OK(status);
    } else {
        FAILS(status, TWQ_ERROR_COMPILE, "a_nan_with_a_payload_in_a_table_needs_cuda_12_4");
    }
}
#endif
