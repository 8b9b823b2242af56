/* twq_compile, which compiles a shader ahead of time and without a device: to SPIR-V, to native code, or to a
 * package that holds both. */
#include <inttypes.h>

#include "base/numbers.h"
#include "base/options.h"
#include "base/os/isolate.h"
#include "runtime/kernel/compile_query.h"
#include "runtime/kernel/monitor.h"
#include "runtime/kernel/shader.h"

/* These are compute capabilities: 80 stands for sm_80. */
enum { DEFAULT_ARCHITECTURE = 80, LOWEST_ARCHITECTURE = 75 };

static twq_status check_request(const twq_kernel_desc *kernel, twq_output output,
                                const twq_compile_desc *desc) {
    if (output < TWQ_OUTPUT_SPIRV || output > TWQ_OUTPUT_CONSTANTS) {
        return FAIL(TWQ_ERROR_INVALID, "%" PRIu32 " is no TWQ_OUTPUT_* value", output);
    }
    if (kernel->cuda) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "twq_compile takes shaders only, not native CUDA kernels");
    }
    TRY(options_check_flags("twq_compile_desc", desc->device_flags, TWQ_DEVICE_CHECKED));
    if (!desc->constant_sets && desc->constant_set_count > 0) {
        return FAIL(TWQ_ERROR_INVALID, "constant_sets is NULL, but its count is %zu",
                    desc->constant_set_count);
    }
    if (output != TWQ_OUTPUT_PACKAGE && desc->constant_set_count > 1) {
        return FAIL(TWQ_ERROR_INVALID, "only a package can hold %zu sets of constants",
                    desc->constant_set_count);
    }
    if (!desc->architectures && desc->architecture_count > 0) {
        return FAIL(TWQ_ERROR_INVALID, "architectures is NULL, but its count is %zu",
                    desc->architecture_count);
    }
    for (size_t i = 0; i < desc->architecture_count; i++) {
        if (desc->architectures[i] < LOWEST_ARCHITECTURE) {
            return FAIL(TWQ_ERROR_UNSUPPORTED, "architecture %" PRIu32 " is below the lowest, %d",
                        desc->architectures[i], LOWEST_ARCHITECTURE);
        }
    }
    return TWQ_OK;
}

/* Compiles with the first backend that can do so without a device. */
static twq_status compile_to_native(const compile_request *request, bytes *code) {
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        const backend *table = backend_get(which);
        if (table->compile) {
            return table->compile(request, code);
        }
    }
    return FAIL(TWQ_ERROR_UNSUPPORTED, "no backend can compile a shader without a device");
}

/* Compiles a shader to native code, and appends that either as it is or as an entry of a package. */
static twq_status append_native_code(const compile_request *request, uint32_t monitor, bool is_packaged,
                                     text *out) {
    package_code made = {
        .image = {request->architecture, .is_ptx = request->target == TARGET_PTX},
        .checks = request->checks,
        .monitor = monitor,
    };
    TRY(compile_to_native(request, &made.code));
    if (is_packaged) {
        package_put_code(out, &made);
    } else {
        text_append(out, made.code.data, made.code.size);
    }
    free(made.code.data);
    return TWQ_OK;
}

/* Appends a cubin for each architecture, and PTX for the lowest of them, which the driver can compile for any
 * newer GPU. */
static twq_status append_packaged_code(compile_request request, uint32_t monitor,
                                       const twq_compile_desc *desc, text *out) {
    uint32_t lowest = UINT32_MAX;
    for (size_t i = 0; i < desc->architecture_count; i++) {
        request.architecture = desc->architectures[i];
        TRY(append_native_code(&request, monitor, true, out));
        lowest = (uint32_t)min_u64(lowest, request.architecture);
    }
    request.target = TARGET_PTX;
    request.architecture = lowest;
    return append_native_code(&request, monitor, true, out);
}

/* Appends the native code for ordinary devices or for checked ones. */
static twq_status append_code(twq_context *context, const shader_source *source, const shader *module,
                              bool checked, twq_output output, const twq_compile_desc *desc, text *out) {
    monitored_shader *monitored = NULL;
    bool compiled = false;
    TRY(monitored_create(context, module, monitor_options_of_packages(checked), &monitored, &compiled));
    const compile_request request = {
        .module = monitored ? &monitored->module : module,
        .target = output == TWQ_OUTPUT_CUDA ? TARGET_SOURCE : TARGET_CUBIN,
        .architecture = desc->architecture_count > 0 ? desc->architectures[0] : DEFAULT_ARCHITECTURE,
        .checks = bounds_checks_for(&source->desc, checked),
    };
    twq_status status = output == TWQ_OUTPUT_PACKAGE
                            ? append_packaged_code(request, monitor_tag(module, checked), desc, out)
                            : append_native_code(&request, 0, false, out);
    monitored_free(monitored);
    return status;
}

static twq_status append_output(twq_context *context, const shader_source *source, const shader *module,
                                twq_output output, const twq_compile_desc *desc, text *out) {
    bool checked = desc->device_flags & TWQ_DEVICE_CHECKED;
    if (output == TWQ_OUTPUT_SPIRV) {
        text_append(out, module->words, shader_words(module).size);
        return TWQ_OK;
    }
    if (output != TWQ_OUTPUT_PACKAGE) {
        return append_code(context, source, module, checked, output, desc, out);
    }
    /* A package for checked devices runs on ordinary ones too. */
    size_t kinds = desc->architecture_count == 0 ? 0 : 1 + checked;
    package_put_variant(out, &source->desc, module, kinds * (desc->architecture_count + 1));
    for (size_t kind = 0; kind < kinds; kind++) {
        TRY(append_code(context, source, module, kind == 1, output, desc, out));
    }
    return TWQ_OK;
}

/* Compiles the source with its current constants. */
static twq_status compile_one(twq_context *context, const shader_source *source, twq_output output,
                              const twq_compile_desc *desc, text *out) {
    loaded_shader loaded;
    twq_status status = shader_load(context, source, &loaded);
    if (status == TWQ_OK) {
        status = append_output(context, source, &loaded.module, output, desc, out);
    }
    shader_free(&loaded.module);
    return status;
}

/* Compiles the source once for each set of constants, or once with its own constants if there are no sets. */
static twq_status compile_sets(twq_context *context, shader_source *source, twq_output output,
                               const twq_compile_desc *desc, text *out) {
    size_t count = max_u64(desc->constant_set_count, 1);
    if (output == TWQ_OUTPUT_PACKAGE) {
        package_put_start(out, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (desc->constant_set_count > 0) {
            const twq_constant_set *set = &desc->constant_sets[i];
            TRY(source_set_constants(source, set->constants, set->constant_count));
        }
        twq_status status = compile_one(context, source, output, desc, out);
        if (status != TWQ_OK) {
            return count > 1 ? error_prefix(status, "constant set %zu", i) : status;
        }
    }
    if (output == TWQ_OUTPUT_PACKAGE) {
        record_seal(out);
    }
    return TWQ_OK;
}

/* The argument of the task run_job. */
typedef struct compile_job {
    twq_context *context;
    shader_source *source;
    twq_output output;
    const twq_compile_desc *desc;
    text *out;
} compile_job;

static twq_status run_job(void *argument) {
    const compile_job *job = argument;
    if (job->source->kind == SOURCE_NONE) {
        return FAIL(TWQ_ERROR_INVALID, "there is no shader to compile: set glsl, spirv, package or path");
    }
    switch (job->output) {
    case TWQ_OUTPUT_INCLUDES:
        return query_includes(job->source, job->out);
    case TWQ_OUTPUT_CONSTANTS:
        return query_constants(job->source, job->out);
    default:
        return compile_sets(job->context, job->source, job->output, job->desc, job->out);
    }
}

twq_status twq_compile(twq_context *context, const twq_kernel_desc *kernel, twq_output output,
                       const twq_compile_desc *desc, void **data, size_t *size) {
    REQUIRE(data);
    *data = NULL;
    REQUIRE(size);
    *size = 0;
    REQUIRE(context);
    twq_kernel_desc own_kernel;
    twq_compile_desc own;
    TRY(READ_DESC(twq_kernel_desc, kernel, &own_kernel));
    TRY(READ_DESC(twq_compile_desc, desc, &own));
    TRY(check_request(&own_kernel, output, &own));

    shader_source source;
    text out = {0};
    bytes result = {0};
    twq_status status = source_open(&own_kernel, &source);
    if (status == TWQ_OK) {
        status = isolate_compiler(run_job, &(compile_job){context, &source, output, &own, &out});
    }
    if (status == TWQ_OK) {
        status = text_finish(&out, &result);
    }
    text_free(&out);
    source_free(&source);
    *data = result.data;
    *size = result.size;
    return status;
}

void twq_free(void *data) {
    free(data);
}
