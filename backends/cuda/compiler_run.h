/* Loading NVRTC, and running it once. */
#ifndef TWINQ_CUDA_COMPILER_RUN_H
#define TWINQ_CUDA_COMPILER_RUN_H

#include "backend.h"
#include "base/os/gpu_software.h"

/* Lets compute-sanitizer and Nsight name lines. It changes no instruction. */
#define LINE_INFO_OPTION "--generate-line-info"
#define DEFAULT_DEVICE_OPTION "--device-as-default-execution-space"

typedef struct compiler_job {
    const char *source;
    const char *path; /* names the source in messages */
    /* The headers that NVRTC gets from memory. */
    const char **header_names;
    const char **header_contents;
    size_t header_count;
    /* The program's options, and twinq's, which may end early in NULL. The architecture is added unless the
     * program's have one. */
    const char *const *options;
    size_t option_count;
    const char *own_options[4];
    bool uses_toolkit_headers;

    uint32_t architecture;
    bool is_portable; /* it needs no instruction that only this architecture has */
    bool to_ptx;
    bool to_cubin; /* even for an older architecture, if NVRTC does not know this one */
    /* An expression that names a kernel, to be instantiated and mangled, or NULL. */
    const char *entry;
} compiler_job;

/* The caller frees all three, whatever the outcome. */
typedef struct compiler_result {
    bytes code;
    char *symbol; /* the entry's mangled name */
    char *log;    /* set only if the source has errors; it is then the error message too */
} compiler_result;

/* These need cuda_compiler_load to have succeeded. */
twq_status compiler_run(const compiler_job *job, compiler_result *result);
const toolkit_headers *compiler_toolkit_headers(void);

void compiler_result_free(compiler_result *result);

/* Whether a program's options include one of twinq's own, in its long or its short spelling. */
bool compiler_has_option(const char *const *options, size_t count, const char *own);

#endif
