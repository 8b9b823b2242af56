/* Turning a file that was written for nvcc into a program for NVRTC, which refuses all host code.
 *
 * The first version of the program is the file as it is, with other headers in place of the host's. If that
 * does not compile, the next has spaces in place of the host code, so that all else keeps its line and its
 * column. Later versions correct that choice by the compiler's errors. */
#ifndef TWINQ_CUDA_SOURCE_PROGRAM_H
#define TWINQ_CUDA_SOURCE_PROGRAM_H

#include "backends/cuda/source/declarations.h"
#include "backends/cuda/source/files.h"
#include "backends/cuda/source/library.h"

typedef struct source_program {
    source_files files;
    source_outline outline;
    bool is_whole;           /* this version keeps the host code */
    bool long_long_integers; /* as in library_needs */
    unsigned revision_count;
} source_program;

/* One version of a program, as NVRTC takes it. */
typedef struct program_text {
    const char *source;
    const char **header_names;
    const char **header_contents;
    size_t header_count;
    const char *options[2]; /* or NULL */
} program_text;

/* Fills a zeroed program, which the caller frees whatever the outcome. */
twq_status program_open(const twq_cuda_desc *desc, const toolkit_headers *toolkit, source_program *program);
void program_free(source_program *program);

/* Writes the current version into `memory`. */
twq_status program_write(source_program *program, arena *memory, program_text *written);

/* Whether the log of the current version tells the user what is wrong better than the one before it. */
bool program_log_is_better(const source_program *program, const char *log);

/* Moves on to the next version, given the log of the current one. Returns false if there is none. */
bool program_revise(source_program *program, const char *log);

/* Adds to the error message if the log misses something because it is host code. */
void program_explain(const source_program *program, const char *log);

#endif
