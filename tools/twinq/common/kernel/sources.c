#include "common/kernel/sources.h"

#include "base/os/command/file_status.h"
#include "base/os/environment.h"
#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"
#include "common/output.h"

#include <string.h>

/* The library reads a shader's file once per query and per device, but a pipe can be read only once. So a
 * piped shader is copied to an in-memory file, which lasts as long as the command. */
static int copy_if_piped(kernel_spec *spec) {
    if (file_status_of_path(spec->path).kind != FILE_PIPE) {
        return 0;
    }
    char *data = NULL;
    size_t size = 0;
    int status = input_read(spec->path, &data, &size);
    int error = status ? 0 : stream_in_memory(data, size, &spec->copy_path);
    free(data);
    return error ? fail("cannot keep a copy of %s: %s", spec->path, strerror(error)) : status;
}

static int find_includes(kernel_spec *spec, twq_context *context) {
    twq_kernel_desc shader = spec_describe(spec, NULL);
    void *list = NULL;
    size_t size = 0;
    int status = check(twq_compile(context, &shader, TWQ_OUTPUT_INCLUDES, NULL, &list, &size));
    for (size_t at = 0; !status && at < size;) {
        const char *path = (char *)list + at;
        at += strlen(path) + 1;
        APPEND(spec->includes, spec->include_count, format_text("%s", path));
        status = output_protect(path);
    }
    twq_free(list);
    return status;
}

static int read_constants(kernel_spec *spec, twq_context *context) {
    twq_kernel_desc shader = spec_describe(spec, NULL);
    RETURN_IF_FAILED(declarations_load(&spec->declarations, context, &shader, spec->path));
    for (size_t i = 0; i < spec->constant_flag_count; i++) {
        RETURN_IF_FAILED(
            constants_parse(&spec->constants, &spec->declarations, "--const", spec->constant_flags[i]));
    }
    return 0;
}

static int examine_shader(kernel_spec *spec, twq_context *context, unsigned wanted) {
    RETURN_IF_FAILED(copy_if_piped(spec));
    if ((wanted & WANT_INCLUDES) || output_replacing("*")) {
        RETURN_IF_FAILED(find_includes(spec, context));
    }
    if ((wanted & WANT_DECLARATIONS) || spec->constant_flag_count > 0) {
        RETURN_IF_FAILED(read_constants(spec, context));
    }
    return 0;
}

/* NVRTC does not report which files it has read, so any file that is named like a header may be an input. */
static int protect_headers(const kernel_spec *spec) {
    const char *header = output_replacing("*.@(h|hh|hpp|hxx|cuh|cu|inc|inl|ipp)");
    return header ? usage_error("%s may be included by %s, so it cannot be a result", header, spec->path) : 0;
}

/* A traced context would overwrite the file that TWINQ_TRACE names, and that file may still prove to be one
 * that a shader includes. */
static int create_untraced_context(twq_context **context) {
    const char *value = environment_get("TWINQ_TRACE");
    char *trace = value ? format_text("%s", value) : NULL;
    environment_set("TWINQ_TRACE", NULL);
    int status = check(twq_context_create(NULL, context));
    if (!environment_set("TWINQ_TRACE", trace)) {
        status = fail("out of host memory");
    }
    free(trace);
    return status;
}

int sources_examine(kernel_specs *specs, unsigned wanted) {
    twq_context *context = NULL;
    int status = create_untraced_context(&context);
    for (kernel_spec *spec = specs->items; !status && spec < specs->items + specs->count; spec++) {
        status = spec->is_native ? protect_headers(spec) : examine_shader(spec, context, wanted);
    }
    twq_context_destroy(context);
    return status;
}
