#include "backends/cuda/compiler_run.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

#include "backends/cuda/compiler.h"
#include "base/numbers.h"
#include "base/os/isolate.h"
#include "base/os/result_file.h"

enum {
    MAX_ARCHITECTURES = 128,
    FIRST_SPECIFIC_ARCHITECTURE = 90, /* the first that has an "a" target */
};

/* NVRTC aborts the process when it runs out of memory, so it is started only if this much is free. Its
 * library takes about 110 MiB, and compiling 450 KB of straight-line source was measured to take 170 MiB. */
#define NVRTC_BASE_BYTES (192 * MIB)
#define NVRTC_BYTES_PER_SOURCE_BYTE KIB

/* clang-format off */
#define NVRTC_FUNCTIONS(X) \
    X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
    X(nvrtcGetCUBIN) X(nvrtcGetCUBINSize) X(nvrtcGetErrorString) X(nvrtcGetLoweredName) \
    X(nvrtcGetNumSupportedArchs) X(nvrtcGetPTX) X(nvrtcGetPTXSize) X(nvrtcGetProgramLog) \
    X(nvrtcGetProgramLogSize) X(nvrtcGetSupportedArchs) X(nvrtcVersion)
/* clang-format on */

/* NVRTC's functions, and what is known about the loaded library. */
static struct {
#define NVRTC_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
    NVRTC_FUNCTIONS(NVRTC_MEMBER)
#undef NVRTC_MEMBER
    int version;                          /* 0 until loaded */
    int architectures[MAX_ARCHITECTURES]; /* those that it supports, ascending, then zeros */
    const char *path;                     /* the library's file, or NULL if that is unknown */
    toolkit_headers headers;
} nvrtc;

/* NVRTC may look for its second library only on the system's library path, which fails if it was itself found
 * through CUDA_HOME. It does accept one that is loaded already. */
static void load_builtins(int major, int minor) {
    int folder_length = nvrtc.path ? path_folder_length(nvrtc.path) : 0;
    if (folder_length > 0) {
        char path[PATH_CAPACITY];
        snprintf(path, sizeof path, "%.*s" NVRTC_BUILTINS_LIBRARY_FORMAT, folder_length, nvrtc.path, major,
                 minor);
        library_open(path);
    }
}

static twq_status load_nvrtc(void) {
    TRY(require_free_memory(NVRTC_BASE_BYTES));
    char name[32];
    snprintf(name, sizeof name, NVRTC_LIBRARY_FORMAT, CUDA_VERSION / 1000);
    void *library = toolkit_open_library(name);
    bool has_functions = library != NULL;
#define NVRTC_FIND(function) \
    has_functions = has_functions && library_function(library, #function, &nvrtc.function);
    NVRTC_FUNCTIONS(NVRTC_FIND)
#undef NVRTC_FIND
    int major = 0;
    int minor = 0;
    int count = 0;
    if (!has_functions || nvrtc.nvrtcVersion(&major, &minor) != NVRTC_SUCCESS ||
        nvrtc.nvrtcGetNumSupportedArchs(&count) != NVRTC_SUCCESS || count >= MAX_ARCHITECTURES ||
        nvrtc.nvrtcGetSupportedArchs(nvrtc.architectures) != NVRTC_SUCCESS) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "NVRTC (%s) is missing, so CUDA cannot compile shaders or source: install the "
                    "CUDA Toolkit, and set CUDA_HOME or the library path to it",
                    name);
    }
    nvrtc.path = library_path(library, "nvrtcVersion");
    load_builtins(major, minor);
    toolkit_find_headers(nvrtc.path, &nvrtc.headers);
    nvrtc.version = 1000 * major + 10 * minor;
    return TWQ_OK;
}

twq_status cuda_compiler_load(int *version) {
    static mutex lock = MUTEX_INITIALIZER;
    mutex_lock(&lock);
    twq_status status = nvrtc.version > 0 ? TWQ_OK : load_nvrtc();
    *version = nvrtc.version;
    mutex_unlock(&lock);
    return status;
}

const toolkit_headers *compiler_toolkit_headers(void) {
    return &nvrtc.headers;
}

/* The state of one run of NVRTC. */
typedef struct compilation {
    compiler_job job;
    arena memory;
    nvrtcProgram program;
    const char **options;
    int option_count;
} compilation;

static twq_status check_result(nvrtcResult result) {
    if (result == NVRTC_SUCCESS) {
        return TWQ_OK;
    }
    return FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? TWQ_ERROR_OUT_OF_HOST_MEMORY : TWQ_ERROR_COMPILE,
                "NVRTC: %s", nvrtc.nvrtcGetErrorString(result));
}

/* Lowers the job's architecture to the nearest one that NVRTC knows. If the two differ, the job produces PTX,
 * which the driver can still compile for the actual GPU. */
static twq_status choose_architecture(compiler_job *job) {
    uint32_t nearest = 0;
    for (const int *known = nvrtc.architectures; *known && (uint32_t)*known <= job->architecture; known++) {
        nearest = (uint32_t)*known;
    }
    if (nearest == 0) {
        return FAIL(TWQ_ERROR_UNSUPPORTED, "NVRTC needs sm_%d or later, not sm_%u", nvrtc.architectures[0],
                    job->architecture);
    }
    job->to_ptx |= nearest != job->architecture && !job->to_cubin;
    job->architecture = nearest;
    return TWQ_OK;
}

static twq_status add_option(compilation *run, const char *option) {
    run->options[run->option_count++] = option;
    return option ? TWQ_OK : FAIL_HOST_MEMORY();
}

/* Line information puts the source's absolute path into the PTX, and ptxas cannot read a quote there. */
static bool can_have_lines(const compiler_job *job) {
    result_file here;
    return !(job->path && strchr(job->path, '"')) &&
           (result_file_locate(&here, "source") != 0 || !strchr(here.path, '"'));
}

static const char *long_spelling(const char *option) {
    if (strcmp(option, "-lineinfo") == 0) {
        return LINE_INFO_OPTION;
    }
    return strcmp(option, "-default-device") == 0 ? DEFAULT_DEVICE_OPTION : option;
}

bool compiler_has_option(const char *const *options, size_t count, const char *own) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(long_spelling(options[i]), own) == 0) {
            return true;
        }
    }
    return false;
}

static twq_status gather_options(compilation *run) {
    const compiler_job *job = &run->job;
    run->options = ARENA_NEW(&run->memory, const char *,
                             job->option_count + COUNT_OF(job->own_options) + nvrtc.headers.count + 1);
    if (!run->options) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    bool has_architecture = false;
    for (size_t i = 0; i < job->option_count; i++) {
        const char *option = job->options[i];
        has_architecture |=
            strstr(option, "-arch") == option || strstr(option, "--gpu-architecture") == option;
        TRY(add_option(run, option));
    }
    for (size_t i = 0; i < COUNT_OF(job->own_options) && job->own_options[i]; i++) {
        /* Older versions of NVRTC refuse an option that is given twice. */
        if (compiler_has_option(job->options, job->option_count, job->own_options[i])) {
            continue;
        }
        if (strcmp(job->own_options[i], LINE_INFO_OPTION) != 0 || can_have_lines(job)) {
            TRY(add_option(run, job->own_options[i]));
        }
    }
    for (size_t i = 0; i < nvrtc.headers.count && job->uses_toolkit_headers; i++) {
        TRY(add_option(run, arena_format(&run->memory, "-I%s", nvrtc.headers.folders[i])));
    }
    if (has_architecture) {
        return TWQ_OK;
    }
    /* The architecture-specific targets, such as sm_90a, add instructions such as wgmma. Their code runs only
     * on exactly that architecture. */
    bool specific = !job->is_portable && !job->to_ptx && job->architecture >= FIRST_SPECIFIC_ARCHITECTURE;
    return add_option(run, arena_format(&run->memory, "-arch=%s_%u%s", job->to_ptx ? "compute" : "sm",
                                        job->architecture, specific ? "a" : ""));
}

/* Replaces the error message with the compiler's log, if there is one. */
static twq_status explain_failure(const compilation *run, twq_status status, char **log) {
    size_t size = 0;
    nvrtc.nvrtcGetProgramLogSize(run->program, &size);
    if (status != TWQ_ERROR_COMPILE || size <= 1) {
        return status;
    }
    *log = memory_allocate(size, 1);
    if (!*log) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    TRY(check_result(nvrtc.nvrtcGetProgramLog(run->program, *log)));
    if ((*log)[size - 2] == '\n') {
        (*log)[size - 2] = '\0';
    }
    return FAIL(status, "%s", *log);
}

static twq_status copy_code(const compilation *run, bytes *code) {
    size_t size = 0;
    if (!run->job.to_ptx) {
        TRY(check_result(nvrtc.nvrtcGetCUBINSize(run->program, &size)));
    }
    /* There is no cubin either if the caller's own options chose a virtual architecture. */
    bool is_ptx = size == 0;
    if (is_ptx) {
        TRY(check_result(nvrtc.nvrtcGetPTXSize(run->program, &size)));
    }
    char *data = memory_allocate(size + 1, 1);
    if (!data) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = check_result(is_ptx ? nvrtc.nvrtcGetPTX(run->program, data)
                                            : nvrtc.nvrtcGetCUBIN(run->program, data));
    if (status != TWQ_OK) {
        free(data);
        return status;
    }
    *code = (bytes){data, is_ptx ? strlen(data) : size};
    return TWQ_OK;
}

static twq_status run_nvrtc(compilation *run, compiler_result *result) {
    compiler_job *job = &run->job;
    TRY(require_free_memory(NVRTC_BASE_BYTES + NVRTC_BYTES_PER_SOURCE_BYTE * strlen(job->source)));
    TRY(choose_architecture(job));
    TRY(gather_options(run));
    TRY(check_result(nvrtc.nvrtcCreateProgram(&run->program, job->source, job->path, (int)job->header_count,
                                              job->header_contents, job->header_names)));
    TRY(job->entry ? check_result(nvrtc.nvrtcAddNameExpression(run->program, job->entry)) : TWQ_OK);
    twq_status status =
        check_result(nvrtc.nvrtcCompileProgram(run->program, run->option_count, run->options));
    if (status != TWQ_OK) {
        return explain_failure(run, status, &result->log);
    }
    if (job->entry) {
        const char *lowered = NULL;
        TRY(check_result(nvrtc.nvrtcGetLoweredName(run->program, job->entry, &lowered)));
        result->symbol = string_copy(lowered);
        if (!result->symbol) {
            return TWQ_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    return copy_code(run, &result->code);
}

twq_status compiler_run(const compiler_job *job, compiler_result *result) {
    compilation run = {.job = *job};
    *result = (compiler_result){0};
    twq_status status = run_nvrtc(&run, result);
    if (run.program) {
        nvrtc.nvrtcDestroyProgram(&run.program);
    }
    arena_free(&run.memory);
    return status;
}

void compiler_result_free(compiler_result *result) {
    free(result->code.data);
    free(result->symbol);
    free(result->log);
    *result = (compiler_result){0};
}
