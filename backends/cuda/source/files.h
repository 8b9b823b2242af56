/* Reading a CUDA file and the user's headers that it includes, and deciding what each `#include` gets.
 *
 * NVRTC receives the user's headers from memory, so that their host code can be left out too. Each has a name
 * of twinq's, to which its `#include` lines are changed. It finds the toolkit's headers by itself. */
#ifndef TWINQ_CUDA_SOURCE_FILES_H
#define TWINQ_CUDA_SOURCE_FILES_H

#include "backends/cuda/source/tokens.h"
#include "base/os/file_identity.h"
#include "base/os/gpu_software.h"

typedef struct source_file {
    struct source_file *next;
    const char *path;    /* as messages give it */
    const char *name;    /* by which NVRTC knows a header */
    const char *include; /* the same in angle brackets */
    file_identity identity;
    /* For a header such as <NAME/a.h>, and those that it finds beside itself, the path of the folder NAME. */
    const char *library;
    /* Some header of that library tests whether NVRTC compiles it, so all of it is left as it is. */
    bool knows_nvrtc;
    source_tokens tokens;
} source_file;

typedef struct source_files {
    source_file *first; /* the main file, which the headers follow */
    source_file *last;
    size_t count;
    /* The options' macros and the entry's name, as the text of a file that NVRTC does not get. */
    source_tokens arguments;
    source_names names;
    /* Nothing that it includes can change, short of a new toolkit. */
    bool stands_alone;
    bool has_host_headers;
    const token
        *system_header; /* the last that was left out only for lying in the system's folders, or NULL */
    ARRAY(const char *) folders; /* those that the options name */
    const toolkit_headers *toolkit;
    arena memory;
} source_files;

/* Fills a zeroed struct, which the caller frees whatever the outcome. */
twq_status files_read(const twq_cuda_desc *desc, const toolkit_headers *toolkit, source_files *files);
void files_free(source_files *files);

#endif
