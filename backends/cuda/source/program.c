#include "backends/cuda/source/program.h"

#include "backends/cuda/compiler_run.h"
#include "backends/cuda/source/selection.h"

enum { MAX_REVISIONS = 8 };

static token_range code_of(const source_tokens *tokens) {
    return (token_range){tokens->code.items, tokens->code.items + tokens->code.count};
}

twq_status program_open(const twq_cuda_desc *desc, const toolkit_headers *toolkit, source_program *program) {
    source_files *files = &program->files;
    program->outline.defaults_to_device =
        compiler_has_option(desc->options, desc->option_count, DEFAULT_DEVICE_OPTION);
    TRY(files_read(desc, toolkit, files));
    for (source_file *file = files->first; file; file = file->next) {
        TRY(file->knows_nvrtc ? TWQ_OK : outline_add_file(&program->outline, file->path, &file->tokens));
    }
    outline_finish(&program->outline);
    token_range entry = code_of(&files->arguments);
    for (const token *at = entry.begin; at < entry.end; at++) {
        if (at->name) {
            at->name->is_demanded = true;
        }
    }
    program->is_whole = !program->outline.has_main;
    return TWQ_OK;
}

void program_free(source_program *program) {
    outline_free(&program->outline);
    files_free(&program->files);
}

static twq_status find_needs(const source_files *files, library_needs *needs) {
    bool opens_std = false;
    for (const source_file *file = files->first; file; file = file->next) {
        opens_std |= !file->knows_nvrtc && library_opens_std(code_of(&file->tokens));
    }
    TRY(library_add_needs(needs, code_of(&files->arguments), opens_std));
    for (const source_file *file = files->first; file; file = file->next) {
        TRY(file->knows_nvrtc ? TWQ_OK : library_add_needs(needs, code_of(&file->tokens), opens_std));
    }
    for (const source_name *name = files->names.first; name; name = name->next) {
        for (const source_macro *macro = name->macros; macro && name->is_used; macro = macro->next) {
            TRY(library_add_needs(needs, macro->body, opens_std));
        }
    }
    for (const source_file *file = files->first; file; file = file->next) {
        library_narrow_std(needs, code_of(&file->tokens));
    }
    return TWQ_OK;
}

/* Moves text into the arena. Returns NULL if memory has run out. */
static const char *keep_text(arena *memory, text *written) {
    const char *kept = written->failed ? NULL : arena_copy(memory, written->data, written->size);
    text_free(written);
    return kept;
}

static twq_status add_header(program_text *written, const char *name, const char *contents) {
    written->header_names[written->header_count] = name;
    written->header_contents[written->header_count++] = contents;
    return contents ? TWQ_OK : FAIL_HOST_MEMORY();
}

static twq_status add_prelude(const source_program *program, arena *memory, program_text *written) {
    library_needs needs = {.long_long_integers = program->long_long_integers};
    text prelude = {0};
    twq_status status = find_needs(&program->files, &needs);
    if (status == TWQ_OK) {
        library_write_prelude(&needs, &prelude);
        status = add_header(written, PRELUDE_NAME, keep_text(memory, &prelude));
    }
    library_free_needs(&needs);
    return status;
}

/* Makes messages and debugging tools give a header's own path. */
static void write_line_directive(const char *path, text *out) {
    text_format(out, "#line 1 \"");
    for (const char *at = path; *at; at++) {
        text_format(out, *at == '"' || *at == '\\' || *at == '\n' ? "\\%03o" : "%c", (unsigned char)*at);
    }
    text_format(out, "\"\n");
}

twq_status program_write(source_program *program, arena *memory, program_text *written) {
    size_t header_count = library_header_count + program->files.count;
    *written = (program_text){
        .header_names = ARENA_NEW(memory, const char *, header_count),
        .header_contents = ARENA_NEW(memory, const char *, header_count),
    };
    /* nvcc includes the C library before every file. One that was written for NVRTC may define its own. */
    if (!program->is_whole || program->files.has_host_headers) {
        written->options[0] = "--pre-include=" PRELUDE_NAME;
    }
    if (!program->is_whole) {
        written->options[1] = DEFAULT_DEVICE_OPTION; /* for the constexpr functions */
    }
    if (!written->header_names || !written->header_contents) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    selection_make(&program->outline, &program->files.names);
    TRY(add_prelude(program, memory, written));
    for (size_t i = 0; i < library_header_count; i++) {
        TRY(add_header(written, library_headers[i].name, library_headers[i].contents));
    }
    text contents = {0};
    for (const source_file *file = program->files.first->next; file; file = file->next) {
        write_line_directive(file->path, &contents);
        tokens_write(&file->tokens, program->is_whole, &contents);
        TRY(add_header(written, file->name, keep_text(memory, &contents)));
    }
    tokens_write(&program->files.first->tokens, program->is_whole, &contents);
    written->source = keep_text(memory, &contents);
    return written->source ? TWQ_OK : FAIL_HOST_MEMORY();
}

bool program_log_is_better(const source_program *program, const char *log) {
    return !selection_caused(&program->outline, &program->files.names, log);
}

static bool redeclares_integers(const char *log) {
    static const char *const types[] = {"\"int64_t\"", "\"uint64_t\"", "\"intptr_t\"", "\"uintptr_t\""};
    static const char phrase[] = "invalid redeclaration of type name ";
    for (const char *at = strstr(log, phrase); at; at = strstr(at + 1, phrase)) {
        for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
            if (strncmp(at + strlen(phrase), types[i], strlen(types[i])) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool program_revise(source_program *program, const char *log) {
    if (!program->long_long_integers && redeclares_integers(log)) {
        program->long_long_integers = true;
        return true;
    }
    if (program->is_whole) {
        program->is_whole = false;
        return true;
    }
    return program->revision_count++ < MAX_REVISIONS &&
           selection_revise(&program->outline, &program->files.names, log);
}

void program_explain(const source_program *program, const char *log) {
    const token *header = program->files.system_header;
    if (header) {
        error_append(
            "\n%.*s was left out as a header of the host's: if device code needs it, add its folder to "
            "the include directories",
            (int)header->length, header->text);
    }
    const source_name *name = selection_find_host_name(&program->files.names, log);
    if (name) {
        error_append("\n\"%.*s\" is host code: device code can use only what is __device__, __constant__, "
                     "constexpr or const",
                     (int)name->length, name->text);
    }
}
