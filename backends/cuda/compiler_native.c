/* Compiling a native kernel's source. source/program.h makes the versions of it that NVRTC is given in turn.
 */
#include "backends/cuda/compiler.h"
#include "backends/cuda/compiler_run.h"
#include "backends/cuda/source/program.h"
#include "shader/cuda_binary/symbols.h"

/* The file in which NVRTC reports what is wrong with the entry's name. */
#define ENTRY_FILE "__nv_name_map("

typedef struct native_compilation {
    source_program program;
    compiler_job job;
    arena version;          /* holds the text of the current version */
    compiler_result result; /* of the last run */
    char *best_log;         /* the one to report if no version compiles */
} native_compilation;

static twq_status run(native_compilation *state, const compiler_job *job) {
    compiler_result_free(&state->result);
    return compiler_run(job, &state->result);
}

static twq_status compile_version(native_compilation *state) {
    program_text written;
    arena_free(&state->version);
    TRY(program_write(&state->program, &state->version, &written));
    compiler_job *job = &state->job;
    job->source = written.source;
    job->header_names = written.header_names;
    job->header_contents = written.header_contents;
    job->header_count = written.header_count;
    memcpy((void *)&job->own_options[1], (const void *)written.options, sizeof written.options);
    return run(state, job);
}

static twq_status compile_versions(native_compilation *state) {
    for (;;) {
        twq_status status = compile_version(state);
        const char *log = state->result.log;
        if (status != TWQ_ERROR_COMPILE || !log) {
            return status;
        }
        if (!state->best_log || program_log_is_better(&state->program, log)) {
            free(state->best_log);
            state->best_log = state->result.log;
            state->result.log = NULL;
        }
        if (!program_revise(&state->program, log)) {
            error_set("%s", state->best_log);
            program_explain(&state->program, state->best_log);
            return status;
        }
    }
}

/* If the log's first error is in the entry's name, returns its message. The entry comes after all the source.
 */
static const char *find_entry_error(const char *log) {
    const char *error = strstr(log, "): error");
    const char *entry = strstr(log, ENTRY_FILE);
    return error && entry && entry < error ? error + strcspn(error + 3, ":") + strlen("): : ") : NULL;
}

/* The cubin has only those instances of a template that the device code itself asks for. */
static void list_templates(const source_outline *outline) {
    for (size_t i = 0; i < outline->kernel_templates.count; i++) {
        error_append("\n  %s<...>", outline->kernel_templates.items[i]);
    }
}

/* For an entry that is no expression of C++. It may still be a kernel's mangled name, or one of its
 * overloads. */
static twq_status find_entry_in_code(native_compilation *state, const char *reason) {
    compiler_job listing = state->job;
    listing.entry = NULL;
    listing.to_cubin = true;
    TRY(run(state, &listing));
    cubin_symbols kernels = {0};
    size_t index = 0;
    TRY(cubin_list_kernels(state->result.code, &state->version, &kernels));
    if (cubin_find_symbol(kernels, "kernel", state->job.entry, &index) != TWQ_OK) {
        if (kernels.count == 0 && state->program.outline.kernel_templates.count > 0) {
            error_set("the code has no kernel named \"%s\"; it has:", state->job.entry);
        }
        list_templates(&state->program.outline);
        error_append("\nNVRTC says of the name: %.*s", (int)strcspn(reason, "\n"), reason);
        return TWQ_ERROR_COMPILE;
    }
    listing.to_cubin = false;
    TRY(run(state, &listing));
    state->result.symbol = string_copy(kernels.items[index].mangled);
    return state->result.symbol ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

static twq_status compile(native_compilation *state, const twq_cuda_desc *desc) {
    int version = 0;
    TRY(cuda_compiler_load(&version));
    TRY(program_open(desc, compiler_toolkit_headers(), &state->program));
    state->job.path = state->program.files.first->path;
    twq_status status = compile_versions(state);
    const char *reason =
        status == TWQ_ERROR_COMPILE && state->best_log ? find_entry_error(state->best_log) : NULL;
    if (reason) {
        return find_entry_in_code(state, reason);
    }
    if (status == TWQ_ERROR_COMPILE && compiler_toolkit_headers()->count == 0 &&
        strstr(twq_last_error(), "cannot open source file")) {
        error_append("\nThe CUDA Toolkit's headers were not found beside NVRTC: set CUDA_HOME to a toolkit");
    }
    return status;
}

twq_status cuda_compile_source(const twq_cuda_desc *desc, uint32_t architecture, bytes *code, char **symbol) {
    native_compilation state = {.job = {
                                    .options = desc->options,
                                    .option_count = desc->option_count,
                                    .own_options = {LINE_INFO_OPTION},
                                    .uses_toolkit_headers = true,
                                    .architecture = architecture,
                                    .entry = desc->entry,
                                }};
    twq_status status = compile(&state, desc);
    if (status == TWQ_OK) {
        *code = state.result.code;
        *symbol = state.result.symbol;
    } else {
        compiler_result_free(&state.result);
    }
    free(state.best_log);
    arena_free(&state.version);
    program_free(&state.program);
    return status;
}

bool cuda_source_stands_alone(const twq_cuda_desc *desc) {
    int version = 0;
    source_files files = {0};
    bool stands_alone = cuda_compiler_load(&version) == TWQ_OK &&
                        files_read(desc, compiler_toolkit_headers(), &files) == TWQ_OK && files.stands_alone;
    files_free(&files);
    return stands_alone;
}
