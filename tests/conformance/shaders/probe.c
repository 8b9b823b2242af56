#include "conformance/shaders/probe.h"

#include <stdio.h>
#include <stdlib.h>

#include "support/folder.h"

/* What shaders are compiled for when there is no device. */
enum { ARCHITECTURE = 80 };

/* The matrix shapes that the translator must offer for that architecture. */
static const twq_matrix_shape cuda_shapes[] = {
    {16, 16, 16, TWQ_TYPE_F16, TWQ_TYPE_F32},  {16, 16, 16, TWQ_TYPE_F16, TWQ_TYPE_F16},
    {16, 8, 8, TWQ_TYPE_F16, TWQ_TYPE_F32},    {16, 16, 32, TWQ_TYPE_I8, TWQ_TYPE_I32},
#if TWINQ_WITH_BFLOAT16
    {16, 16, 16, TWQ_TYPE_BF16, TWQ_TYPE_F32},
#endif
};

const char *probe_describe(const probe *t) {
    static _Thread_local char description[64];
    snprintf(description, sizeof description, "%s, %s", t->f->info.id,
             t->optimized ? "optimised" : "as written");
    return description;
}

static bool succeeds(const probe *t, const probe_shader *shader, twq_status status) {
    cr_expect_eq(status, TWQ_OK, "%s (%s): %s", shader->name, probe_describe(t), twq_last_error());
    return status == TWQ_OK;
}

static spv_binary assemble(const char *assembly) {
    spv_context tools =
        spvContextCreate(strstr(assembly, "; Version: 1.5") ? SPV_ENV_VULKAN_1_2 : SPV_ENV_VULKAN_1_0);
    spv_binary binary = NULL;
    spv_diagnostic diagnostic = NULL;
    spvTextToBinary(tools, assembly, strlen(assembly), &binary, &diagnostic);
    cr_assert_not_null(binary, "line %zu: %s", diagnostic->position.line + 1, diagnostic->error);
    spvContextDestroy(tools);
    return binary;
}

spv_binary probe_optimize(const void *words, size_t size) {
    spv_optimizer_t *optimizer = spvOptimizerCreate(SPV_ENV_VULKAN_1_2);
    spv_optimizer_options options = spvOptimizerOptionsCreate();
    spv_binary binary = NULL;
    spvOptimizerOptionsSetRunValidator(options, false);
    spvOptimizerOptionsSetPreserveBindings(options, true);
    spvOptimizerRegisterPerformancePasses(optimizer);
    cr_assert_eq(spvOptimizerRun(optimizer, words, size / sizeof(uint32_t), &binary, options), SPV_SUCCESS);
    spvOptimizerOptionsDestroy(options);
    spvOptimizerDestroy(optimizer);
    return binary;
}

/* The fuzzer starts from the modules that are left in $TWINQ_SEED_DIR. */
static void save_seed(const probe *t, const probe_shader *shader, const void *words, size_t size) {
    const char *folder = getenv("TWINQ_SEED_DIR");
    if (folder) {
        char path[4096];
        snprintf(path, sizeof path, "%s/%s %zu%s.spv", folder, shader->name, t->kernel_count,
                 t->optimized ? " optimised" : "");
        folder_write_bytes(path, words, size);
    }
}

static void compile_for_cuda(const probe *t, const probe_shader *shader, const twq_kernel_desc *desc) {
    const twq_compile_desc *options = TWQ_DESC(twq_compile_desc, .architectures = (uint32_t[]){ARCHITECTURE},
                                               .architecture_count = 1, .device_flags = t->device_flags);
    bool reads_ptx = TWINQ_WITH_CUDA && (shader->ptx_has || shader->ptx_lacks);
    twq_output output = TWINQ_WITH_CUDA ? TWQ_OUTPUT_CUBIN : TWQ_OUTPUT_CUDA;
    void *code = NULL;
    size_t size = 0;
    twq_status status =
        twq_compile(t->f->context, desc, reads_ptx ? TWQ_OUTPUT_PACKAGE : output, options, &code, &size);
    if (succeeds(t, shader, status) && reads_ptx) {
        /* The cubin before it holds a copy of the PTX too, but with a zero byte after each line. */
        static const char directive[] = ".address_size 64\n";
        const char *ptx = memmem(code, size, directive, strlen(directive));
        cr_assert_not_null(ptx);
        cr_expect(!shader->ptx_has || strstr(ptx, shader->ptx_has), "%s (%s): its PTX lacks %s", shader->name,
                  probe_describe(t), shader->ptx_has);
        cr_expect(!shader->ptx_lacks || !strstr(ptx, shader->ptx_lacks), "%s (%s): its PTX has %s",
                  shader->name, probe_describe(t), shader->ptx_lacks);
    }
    twq_free(code);
}

static void use_binary(twq_kernel_desc *desc, spv_binary binary) {
    *desc = *TWQ_DESC(twq_kernel_desc, .spirv = binary->code,
                      .spirv_size = binary->wordCount * sizeof(uint32_t), .label = desc->label);
}

static twq_kernel_desc describe(const probe_shader *shader) {
    twq_kernel_desc desc = *TWQ_DESC(twq_kernel_desc, .glsl = shader->glsl, .spirv = shader->spirv,
                                     .spirv_size = shader->spirv_size, .defines = shader->defines,
                                     .constants = shader->constants, .constant_count = shader->constant_count,
                                     .label = shader->name);
    while (desc.define_count < COUNT(shader->defines) && shader->defines[desc.define_count]) {
        desc.define_count++;
    }
    return desc;
}

static twq_kernel *create(probe *t, const probe_shader *shader, const twq_kernel_desc *desc) {
    fixture *f = t->f;
    twq_kernel *kernel = NULL;
    if (!f->device) {
        compile_for_cuda(t, shader, desc);
        return NULL;
    }
    twq_status status = twq_kernel_create(f->device, desc, &kernel);
    if (status == TWQ_ERROR_UNSUPPORTED && shader->is_optional && !probe_on_cuda(t)) {
        snprintf(t->lacking, sizeof t->lacking, "%s", twq_last_error());
        cr_log_info("skipped: %s", t->lacking);
        t->refused_count++;
    } else if (succeeds(t, shader, status)) {
        f->kernels = realloc(f->kernels, (f->kernel_count + 1) * sizeof(twq_kernel *));
        f->kernels[f->kernel_count++] = kernel;
    }
    return kernel;
}

bool probe_needs(probe *t, twq_features features) {
    if (!probe_has(t, features)) {
        snprintf(t->lacking, sizeof t->lacking, "%s", reason_for_lack(t->f, features));
    }
    return probe_has(t, features);
}

twq_kernel *probe_compile(probe *t, const probe_shader *shader) {
    if (!probe_needs(t, shader->needs)) {
        cr_log_info("%s: skipped, for %s", shader->name, t->lacking);
        return NULL;
    }
    t->kernel_count++;
    twq_kernel_desc desc = describe(shader);
    spv_binary assembled = shader->assembly ? assemble(shader->assembly) : NULL;
    if (assembled) {
        use_binary(&desc, assembled);
    }
    void *words = NULL;
    size_t size = 0;
    twq_kernel *kernel = NULL;
    if (succeeds(t, shader, twq_compile(t->f->context, &desc, TWQ_OUTPUT_SPIRV, NULL, &words, &size))) {
        spv_binary optimized = t->optimized ? probe_optimize(words, size) : NULL;
        if (optimized) {
            use_binary(&desc, optimized);
        }
        save_seed(t, shader, optimized ? desc.spirv : words, optimized ? desc.spirv_size : size);
        kernel = create(t, shader, &desc);
        spvBinaryDestroy(optimized);
    }
    twq_free(words);
    spvBinaryDestroy(assembled);
    return kernel;
}

bool probe_run(probe *t, const probe_shader *shader, const probe_launch *launch) {
    twq_kernel *kernel = probe_compile(t, shader);
    if (!kernel) {
        return false;
    }
    twq_range bindings[PROBE_MAX_BUFFERS];
    size_t count = 0;
    for (; count < PROBE_MAX_BUFFERS && launch->buffers[count].data; count++) {
        bindings[count] =
            twq_whole(make_buffer(t->f, launch->buffers[count].data, launch->buffers[count].size));
    }
    OK(twq_launch(t->f->queue, kernel, launch->groups,
                  TWQ_DESC(twq_launch_desc, .bindings = bindings, .binding_count = count,
                           .params = launch->params.data, .params_size = launch->params.size)));
    for (size_t i = 0; i < count; i++) {
        OK(twq_read(t->f->queue, launch->buffers[i].data, bindings[i].buffer, 0, bindings[i].size));
    }
    return true;
}

void probe_expect_words(const probe *t, const char *what, const void *got, const void *expected,
                        size_t size) {
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t words[2];
        memcpy(&words[0], (const char *)got + at, sizeof(uint32_t));
        memcpy(&words[1], (const char *)expected + at, sizeof(uint32_t));
        if (words[0] != words[1]) {
            cr_expect_fail("%s (%s): word %zu is %#x (%g), not %#x (%g)", what, probe_describe(t),
                           at / sizeof(uint32_t), words[0], bits_float(words[0]), words[1],
                           bits_float(words[1]));
            return;
        }
    }
}

void probe_on_device(fixture *f, void (*body)(probe *t)) {
    NEED(f, TWQ_FEATURE_SHADERS);
    static probe as_written; /* it holds the reason for a skip, which is read after this returns */
    as_written = (probe){.f = f, .lacking = "the device can run none of the shaders"};
    body(&as_written);
    body(&(probe){.f = f, .optimized = true});
    SKIP_UNLESS(f, as_written.kernel_count > as_written.refused_count, as_written.lacking);
}

void probe_without_device(void (*body)(probe *t)) {
    fixture f = {.info = {.id = "nvrtc",
                          .driver = "",
                          .backend = TWQ_BACKEND_CUDA,
                          .features = ~(TWQ_FEATURE_COOPERATIVE_MATRIX2 |
                                        (TWINQ_WITH_BFLOAT16 ? 0 : TWQ_FEATURE_BFLOAT16)),
                          .max_shared_bytes = 96 << 10,
                          .subgroup_size = 32,
                          .matrix_shapes = cuda_shapes,
                          .matrix_shape_count = COUNT(cuda_shapes)}};
    OK(twq_context_create(NULL, &f.context));
    probe_on_device(&f, body);
    twq_context_destroy(f.context);
    if (f.skipped) {
        cr_skip_test("%s", f.skipped);
    }
}
