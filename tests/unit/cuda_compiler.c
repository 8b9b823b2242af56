/* Tests of compiling CUDA source with the NVRTC of this build's toolkit. They need no driver. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "backends/cuda/binary/cubin.h"
#include "backends/cuda/compiler.h"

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
#endif
