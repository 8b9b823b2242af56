/* Tests that NVRTC can fuse an epilogue with each file of CUDA kernels. They need no GPU: a Vulkan device is
 * told that it imports cubins, and nothing is loaded. */
#include "support/fixture.h"

#if TWINQ_WITH_CUDA
#include "base/embedded.h"
#include "cuda/common/fuse.h"
#include "cuda/gemm/launch.h"
#include "shader/cuda_binary/cubin.h"

EMBEDDED(gemm_cuda_fma_source);
EMBEDDED(gemm_cuda_gemv_fma_source);
EMBEDDED(gemm_cuda_gemv_mma_source);
EMBEDDED(gemm_cuda_mma_source);
EMBEDDED(gemm_cuda_sum_source);
EMBEDDED(gemm_cuda_wgmma_source);

/* Its names are ones that the kernels use too. */
static const char gated[] =
    "#version 450\n"
    "#extension GL_EXT_shader_16bit_storage : require\n"
    "layout(binding = 0) readonly buffer Tile { float rows[]; };\n"
    "layout(binding = 1) readonly buffer Window { float columns[]; };\n"
    "layout(binding = 2) readonly buffer Slab { float16_t gate[]; };\n"
    "layout(push_constant) uniform Ring { uint launch; };\n"
    "float epilogue(float value, uint row, uint column, uint batch) {\n"
    "    return value * rows[row] * columns[column] * float(gate[row * launch + column]);\n"
    "}\n";
enum { ARGUMENT_BYTES = 3 * sizeof(fused_binding) + FUSED_ALIGNMENT };

/* `own_bytes` is the size of the kernel's parameters up to the epilogue's arguments. */
static void expect_fused(fixture *f, uint32_t architecture, builtin_code source, const char *entry,
                         size_t own_bytes) {
    f->device->cubins.architecture = architecture;
    twq_kernel *function = NULL;
    OK(twq_gemm_create_epilogue(f->device, TWQ_DESC(twq_kernel_desc, .glsl = gated), &function));
    bytes code = {0};
    uint32_t form = TWQ_TYPE_F16 << CUDA_FORM_TYPE_SHIFT;
    OK(fuse_compile(&(cubin_kernel){.entry = entry, .epilogue = function, .source = source, .form = form},
                    &code));
    argument_layout layout = {0};
    OK(cubin_read_layout(code, entry, &layout));
    cr_assert(layout.count == 1);
    size_t size = layout.items[0].size;
    cr_expect(size >= own_bytes + ARGUMENT_BYTES &&
                  size < own_bytes + ARGUMENT_BYTES + _Alignof(cuda_wgmma_launch),
              "%s takes %zu bytes", entry, size);
    cubin_resources resources;
    OK(cubin_read_resources(code, entry, &resources));
    cr_expect(resources.registers > 16 && resources.registers <= 255 && resources.code_bytes % 16 == 0, "%s",
              entry);
    FAILS(cubin_read_resources(code, "missing", &resources), TWQ_ERROR_COMPILE, "resources of missing");
    free(layout.items);
    free(code.data);
    twq_kernel_destroy(function);
}

BACKEND_TEST(TWQ_BACKEND_VULKAN, fuse, every_file_compiles_with_an_epilogue) {
    NEED(f, TWQ_FEATURE_STORAGE16);
    size_t plain = sizeof(cuda_gemm_launch);
    expect_fused(f, 75, (builtin_code)BUILTIN_CODE(gemm_cuda_fma_source), "fma_64x64_i8", plain);
    expect_fused(f, 75, (builtin_code)BUILTIN_CODE(gemm_cuda_gemv_fma_source), "gemv_fma_8x4_bf16", plain);
    expect_fused(f, 80, (builtin_code)BUILTIN_CODE(gemm_cuda_gemv_mma_source), "gemv_mma_bf16_i4", plain);
    expect_fused(f, 80, (builtin_code)BUILTIN_CODE(gemm_cuda_mma_source), "mma_64x128_i8", plain);
    expect_fused(f, 90, (builtin_code)BUILTIN_CODE(gemm_cuda_sum_source), "sum_f32", sizeof(cuda_sum_launch));
    expect_fused(f, 90, (builtin_code)BUILTIN_CODE(gemm_cuda_wgmma_source), "wgmma_64x64",
                 offsetof(cuda_wgmma_launch, gemm) + plain);
}
#endif
