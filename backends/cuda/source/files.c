#include "backends/cuda/source/files.h"

#include <stdio.h>

#include "backends/cuda/source/library.h"
#include "base/os/file.h"
#include "shader/limits.h"
#include "shader/source.h"

/* Copies text without its byte-order mark, and with \n at the end of each line. */
static char *copy_lines(arena *memory, const char *contents) {
    contents = source_skip_mark(contents);
    char *copy = arena_allocate(memory, strlen(contents) + 1, 1);
    for (char *to = copy; copy && *contents; contents++) {
        if (contents[0] != '\r' || contents[1] != '\n') {
            *to++ = (char)(*contents == '\r' ? '\n' : *contents);
        }
    }
    return copy;
}

static twq_status add_file(source_files *files, const char *path, const char *contents) {
    source_file *file = ARENA_NEW(&files->memory, source_file, 1);
    if (!file) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    *(files->last ? &files->last->next : &files->first) = file;
    files->last = file;
    file->path = arena_format(&files->memory, "%s", path);
    file->name = arena_format(&files->memory, "twinq_file_%zu.h", files->count);
    file->include = arena_format(&files->memory, "<twinq_file_%zu.h>", files->count++);
    const char *lines = copy_lines(&files->memory, contents);
    if (!file->path || !file->name || !file->include || !lines) {
        return FAIL_HOST_MEMORY();
    }
    files->stands_alone &= !strstr(lines, "__has_include") && !strstr(lines, "include_next");
    return tokens_read(lines, &files->names, &file->tokens);
}

/* A place where a header may be. */
typedef struct candidate {
    char path[PATH_CAPACITY];
    file_identity identity;
    const char *library;
} candidate;

static bool try_folder(const char *folder, size_t length, const char *header, candidate *found) {
    /* The folder of the main file is among the options as "FOLDER/.". */
    length -= length > 0 && folder[length - 1] == '.' && (length == 1 || folder[length - 2] == '/');
    length = path_is_absolute(header) ? 0 : length;
    const char *separator = length == 0 || folder[length - 1] == '/' ? "" : PATH_SEPARATOR;
    return snprintf(found->path, PATH_CAPACITY, "%.*s%s%s", (int)length, folder, separator, header) <
               PATH_CAPACITY &&
           file_identify(found->path, &found->identity);
}

static bool find_in_options(const source_files *files, const char *header, candidate *found) {
    for (size_t i = 0; i < files->folders.count; i++) {
        if (try_folder(files->folders.items[i], strlen(files->folders.items[i]), header, found)) {
            return true;
        }
    }
    return false;
}

static bool toolkit_has(const toolkit_headers *toolkit, const char *header) {
    candidate found;
    for (size_t i = 0; i < toolkit->count && !path_is_absolute(header); i++) {
        if (try_folder(toolkit->folders[i], strlen(toolkit->folders[i]), header, &found)) {
            return true;
        }
    }
    return false;
}

static twq_status include_file(source_files *files, const candidate *found, token *directive) {
    files->stands_alone = false;
    for (const source_file *known = files->first->next; known; known = known->next) {
        if (file_identities_equal(known->identity, found->identity)) {
            directive->replacement = known->include;
            return TWQ_OK;
        }
    }
    bytes contents = {0};
    TRY(file_read(found->path, SHADER_MAX_FILE_BYTES, &contents));
    twq_status status = source_check_text(found->path, contents);
    if (status == TWQ_OK) {
        status = add_file(files, found->path, contents.data);
    }
    free(contents.data);
    TRY(status);
    files->last->identity = found->identity;
    files->last->library = found->library;
    directive->replacement = files->last->include;
    return TWQ_OK;
}

static twq_status include_from_options(source_files *files, const char *header, candidate *found,
                                       token *directive) {
    const char *rest = strchr(header, '/');
    found->library = NULL;
    if (rest && header[0] != '.' && rest > header) {
        found->library = arena_copy(&files->memory, found->path, strlen(found->path) - strlen(rest));
        TRY(found->library ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY);
    }
    return include_file(files, found, directive);
}

static void substitute_header(source_files *files, token *directive, const char *substitute) {
    directive->replacement = substitute;
    files->has_host_headers = true;
}

/* A header that is nowhere is left to NVRTC, which reports it unless an `#if` skips it. */
static twq_status resolve(source_files *files, const source_file *includer, token *directive) {
    char header[PATH_CAPACITY];
    snprintf(header, sizeof header, "%.*s", (int)directive->length - 2, directive->text + 1);
    candidate found = {.library = includer->library};
    bool is_quoted = directive->text[0] == '"';
    if (is_quoted && try_folder(includer->path, (size_t)path_folder_length(includer->path), header, &found)) {
        return include_file(files, &found, directive);
    }
    bool is_users = find_in_options(files, header, &found);
    bool is_toolkits = toolkit_has(files->toolkit, header);
    const char *substitute = library_substitute(header);
    const char *standard = library_standard_substitute(header);
    if (standard && !(is_quoted && is_users)) {
        substitute_header(files, directive, standard);
    } else if (substitute && (is_toolkits || !is_users)) {
        substitute_header(files, directive, substitute);
    } else if (is_toolkits) {
        files->stands_alone &= !is_users;
    } else if (is_users) {
        return include_from_options(files, header, &found, directive);
    } else if (strcmp(header, "cuda.h") == 0) {
        substitute_header(files, directive, PRELUDE_INCLUDE);
    } else if (system_has_header(header)) {
        files->system_header = directive;
        substitute_header(files, directive, PRELUDE_INCLUDE);
    } else {
        files->stands_alone = false;
    }
    return TWQ_OK;
}

/* Returns the value of the option at *index if it has one of two names, and moves past a separate value. */
static const char *option_value(const twq_cuda_desc *desc, size_t *index, const char *brief,
                                const char *full) {
    const char *option = desc->options[*index];
    size_t length = strlen(strncmp(option, full, strlen(full)) == 0 ? full : brief);
    if (strncmp(option, full, strlen(full)) != 0 && strncmp(option, brief, strlen(brief)) != 0) {
        return NULL;
    }
    if (option[length] == '\0' && *index + 1 < desc->option_count) {
        return desc->options[++*index];
    }
    return option + length + strspn(option + length, "= ");
}

static twq_status read_options(source_files *files, const twq_cuda_desc *desc, text *arguments) {
    for (size_t i = 0; i < desc->option_count; i++) {
        files->stands_alone &=
            !strstr(desc->options[i], "-include") || strstr(desc->options[i], "--include-path");
        const char *folder = option_value(desc, &i, "-I", "--include-path");
        const char *macro = folder ? NULL : option_value(desc, &i, "-D", "--define-macro");
        TRY(folder ? ARRAY_PUSH(&files->folders, folder) : TWQ_OK);
        if (macro) {
            int length = (int)strcspn(macro, "=");
            text_format(arguments, "#define %.*s %s\n", length, macro,
                        macro[length] ? macro + length + 1 : "");
        }
    }
    text_format(arguments, "%s\n", desc->entry);
    const char *lines = arguments->failed ? NULL : copy_lines(&files->memory, arguments->data);
    return lines ? tokens_read(lines, &files->names, &files->arguments) : FAIL_HOST_MEMORY();
}

static void mark_libraries(source_files *files) {
    for (const source_file *file = files->first; file; file = file->next) {
        if (file->library && !file->knows_nvrtc && strstr(file->tokens.text, "__CUDACC_RTC__")) {
            for (source_file *other = files->first; other; other = other->next) {
                other->knows_nvrtc |= other->library && strcmp(other->library, file->library) == 0;
            }
        }
    }
}

twq_status files_read(const twq_cuda_desc *desc, const toolkit_headers *toolkit, source_files *files) {
    files->toolkit = toolkit;
    files->stands_alone = true;
    text arguments = {0};
    twq_status status = read_options(files, desc, &arguments);
    text_free(&arguments);
    TRY(status);
    TRY(add_file(files, desc->path ? desc->path : "source.cu", desc->source));
    for (const source_file *file = files->first; file; file = file->next) {
        for (size_t i = 0; i < file->tokens.directives.count; i++) {
            token *directive = &file->tokens.directives.items[i];
            if (directive->kind == TOKEN_HEADER) {
                files->stands_alone &= directive->length > 0;
                TRY(directive->length > 0 ? resolve(files, file, directive) : TWQ_OK);
            }
        }
    }
    mark_libraries(files);
    return TWQ_OK;
}

void files_free(source_files *files) {
    names_free(&files->names);
    for (source_file *file = files->first; file; file = file->next) {
        tokens_free(&file->tokens);
    }
    tokens_free(&files->arguments);
    free((void *)files->folders.items);
    arena_free(&files->memory);
}
