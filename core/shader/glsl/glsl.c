#include "shader/glsl/glsl.h"

#include <glslang/Include/glslang_c_interface.h>
#include <glslang/Public/resource_limits_c.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>

#include "base/exceptions.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/thread.h"
#include "base/text.h"
#include "shader/limits.h"
#include "shader/record.h"
#include "shader/sdk.h"

/* The state behind glslang's #include callbacks. */
typedef struct includer {
    const twq_kernel_desc *desc;
    include_list *paths;
    const char *open_paths[SHADER_MAX_INCLUDE_DEPTH + 1]; /* the shader, then the file at each depth */
    size_t include_count;
    size_t total_bytes;
    twq_status status; /* the first failure, which glslang's callbacks cannot return */
    arena memory;
} includer;

void include_list_free(include_list *included) {
    for (size_t i = 0; i < included->count; i++) {
        free(included->items[i].path);
        free(included->items[i].contents.data);
    }
    free(included->items);
}

/* Copies a path so that it can stand between the quotes of a #line directive. */
static char *quotable_name(arena *memory, const char *path) {
    char *name = arena_copy(memory, path, strlen(path));
    for (char *at = name; at && *at; at++) {
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ') {
            *at = '_';
        }
    }
    return name;
}

/* Finds a path in the list, or reads the file and adds it. A missing file is listed too, with no contents. */
static twq_status try_path(include_list *paths, const char *path, const included_file **file) {
    for (size_t i = 0; i < paths->count; i++) {
        if (strcmp(paths->items[i].path, path) == 0) {
            *file = &paths->items[i];
            return TWQ_OK;
        }
    }
    TRY(ARRAY_PUSH(paths, (included_file){0}));
    included_file *added = &paths->items[paths->count - 1];
    *file = added;
    added->path = string_copy(path);
    if (!added->path) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    twq_status status = file_read(path, SHADER_MAX_BYTES, &added->contents);
    if (status != TWQ_OK) {
        return status == TWQ_ERROR_FILE ? TWQ_OK : status;
    }
    TRY(source_check_text(path, added->contents));
    return error_prefix(glsl_check_nesting(added->contents.data, false), "%s", path);
}

static twq_status count_include(includer *state, const included_file *file, size_t depth) {
    state->total_bytes += file->contents.size;
    state->include_count++;
    if (depth > SHADER_MAX_INCLUDE_DEPTH) {
        return FAIL(TWQ_ERROR_LIMIT, "%s is included deeper than the limit of %d: does it include itself?",
                    file->path, SHADER_MAX_INCLUDE_DEPTH);
    }
    if (state->include_count > SHADER_MAX_INCLUDES) {
        return FAIL(TWQ_ERROR_LIMIT, "the shader includes more files than the limit of %d",
                    SHADER_MAX_INCLUDES);
    }
    if (state->total_bytes > SHADER_MAX_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "with %s the shader is past the limit of %d bytes", file->path,
                    SHADER_MAX_BYTES);
    }
    return TWQ_OK;
}

/* Leaves *result NULL if there is no such file. */
static twq_status include_path(includer *state, const char *path, size_t depth,
                               glsl_include_result_t **result) {
    if (!path) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    const included_file *file = NULL;
    TRY(try_path(state->paths, path, &file));
    if (!file->contents.data) {
        return TWQ_OK;
    }
    TRY(count_include(state, file, depth));
    state->open_paths[depth] = path;
    const char *name = quotable_name(&state->memory, path);
    const char *code = glsl_guard_once(&state->memory, source_skip_mark(file->contents.data));
    *result = name && code ? ARENA_NEW(&state->memory, glsl_include_result_t, 1) : NULL;
    if (!*result) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    **result = (glsl_include_result_t){name, code, strlen(code)};
    return TWQ_OK;
}

/* glslang calls this first for #include "name". It looks beside the file that has the directive. */
static glsl_include_result_t *include_beside(void *user, const char *name, const char *parent, size_t depth) {
    (void)parent;
    includer *state = user;
    glsl_include_result_t *result = NULL;
    if (state->status == TWQ_OK) {
        const char *base = state->open_paths[depth - 1];
        int directory_length = path_is_absolute(name) ? 0 : path_folder_length(base);
        const char *path = arena_format(&state->memory, "%.*s%s", directory_length, base, name);
        state->status = include_path(state, path, depth, &result);
    }
    return result;
}

/* glslang calls this for #include <name>, and for a quoted name that was not found. It
 * searches the include directories. */
static glsl_include_result_t *include_searched(void *user, const char *name, const char *parent,
                                               size_t depth) {
    if (path_is_absolute(name)) {
        return include_beside(user, name, parent, depth);
    }
    includer *state = user;
    glsl_include_result_t *result = NULL;
    for (size_t i = 0; i < state->desc->include_directory_count && !result && state->status == TWQ_OK; i++) {
        const char *directory = state->desc->include_directories[i];
        const char *path =
            arena_format(&state->memory, "%s" PATH_SEPARATOR "%s", directory[0] ? directory : ".", name);
        state->status = include_path(state, path, depth, &result);
    }
    return result;
}

/* glslang calls this to release a result. The arena frees them all at the end. */
static int keep_include(void *user, glsl_include_result_t *result) {
    (void)user;
    (void)result;
    return 0;
}

/* Returns the position after the #version line and any comment that starts on it. Returns NULL if the code
 * does not begin with such a line. */
static const char *skip_version(const char *code) {
    code = glsl_skip_blanks(code);
    if (*code != '#' || strncmp(glsl_skip_blanks(code + 1), "version", strlen("version")) != 0) {
        return NULL;
    }
    while (*code && *code != '\r' && *code != '\n') {
        const char *comment_end = code[0] == '/' && code[1] == '*' ? strstr(code + 2, "*/") : NULL;
        if (code[0] == '/' && code[1] == '/') {
            code += strcspn(code, "\r\n");
        } else {
            code = comment_end ? comment_end + 2 : code + 1;
        }
    }
    code += *code == '\r';
    return code + (*code == '\n');
}

static size_t count_lines(const char *code, const char *end) {
    size_t count = 0;
    for (; code < end; code++) {
        count += code[0] == '\n' || (code[0] == '\r' && code[1] != '\n');
    }
    return count;
}

/* Inserts the defines and the include extension after the #version line. glslang's own preamble cannot do
 * this: it would come before #version, and be applied a second time to the preprocessed code. */
static twq_status splice_preamble(const shader_source *source, const char *name, bytes *spliced) {
    const char *code = source->data;
    const char *body = skip_version(code);
    if (!body) {
        return FAIL(TWQ_ERROR_COMPILE, "%s:%zu: a shader must begin with a line such as #version 450", name,
                    count_lines(code, glsl_skip_blanks(code)) + 1);
    }
    text out = {0};
    text_append(&out, code, (size_t)(body - code));
    text_format(&out, "\n#extension GL_GOOGLE_include_directive : enable\n#line 1 \"<defines>\"\n");
    for (size_t i = 0; i < source->desc.define_count; i++) {
        const char *define = source->desc.defines[i];
        size_t length = strcspn(define, "=");
        text_format(&out, "#define %.*s %s\n", (int)length, define,
                    define[length] ? define + length + 1 : "1");
    }
    text_format(&out, "#line %zu \"%s\"\n%s\n", count_lines(code, body) + 1, name, body);
    return text_finish(&out, spliced);
}

static bool line_has(const char *line, size_t length, const char *words) {
    size_t size = strlen(words);
    for (size_t i = 0; i + size <= length; i++) {
        if (memcmp(line + i, words, size) == 0) {
            return true;
        }
    }
    return false;
}

/* Keeps the lines that say what is wrong, without glslang's labels and its closing count. */
static twq_status fail_with_log(const char *log, const char *name) {
    static const char label[] = "ERROR: ";
    TRY(sdk_check_glsl_log(log));
    error_set("%s", "");
    for (const char *line = log; *line; line += strspn(line, "\n")) {
        size_t length = strcspn(line, "\n");
        bool is_noise =
            line_has(line, length, "compilation terminated") || line_has(line, length, "No code generated");
        if (!is_noise && strncmp(line, label, strlen(label)) == 0) {
            const char *message = line + strlen(label);
            /* Until the inserted #line takes effect, glslang calls the file "0". */
            bool is_unnamed = strncmp(message, "0:", 2) == 0;
            message += is_unnamed;
            error_append("%s%s%.*s", twq_last_error()[0] ? "\n" : "", is_unnamed ? name : "",
                         (int)(line + length - message), message);
        }
        line += length;
    }
    return twq_last_error()[0] ? TWQ_ERROR_COMPILE : FAIL(TWQ_ERROR_COMPILE, "%s: %s", name, log);
}

static twq_status parse(glslang_shader_t *unit, const glslang_input_t *input, const includer *state,
                        const char *name) {
    bool preprocessed = glslang_shader_preprocess(unit, input);
    TRY(state->status);
    if (!preprocessed) {
        return fail_with_log(glslang_shader_get_info_log(unit), name);
    }
    const char *code = glslang_shader_get_preprocessed_code(unit);
    if (strlen(code) > SHADER_MAX_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "%s expands past the limit of %d bytes", name, SHADER_MAX_BYTES);
    }
    TRY(error_prefix(glsl_check_nesting(code, true), "%s", name));
    return glslang_shader_parse(unit, input) ? TWQ_OK
                                             : fail_with_log(glslang_shader_get_info_log(unit), name);
}

static twq_status generate(glslang_program_t *program, const char *name, bytes *spirv) {
    if (!glslang_program_link(program, GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT)) {
        return error_prefix(fail_with_log(glslang_program_get_info_log(program), name), "%s", name);
    }
    glslang_program_set_source_file(program, GLSLANG_STAGE_COMPUTE, name);
    glslang_spv_options_t options = {.generate_debug_info = true, .disable_optimizer = true};
    glslang_program_SPIRV_generate_with_options(program, GLSLANG_STAGE_COMPUTE, &options);
    const char *messages = glslang_program_SPIRV_get_messages(program);
    if (messages && (strstr(messages, "error") || strstr(messages, "Missing functionality"))) {
        return FAIL(TWQ_ERROR_COMPILE, "%s: %s", name, messages);
    }
    spirv->size = glslang_program_SPIRV_get_size(program) * sizeof(uint32_t);
    spirv->data = memory_copy(glslang_program_SPIRV_get_ptr(program), spirv->size);
    return spirv->data ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

typedef struct glslang_job {
    const glslang_input_t *input;
    const char *name;
    bytes *spirv;
    glslang_shader_t *unit;
    glslang_program_t *program;
} glslang_job;

/* glslang builds its tables of built-in symbols when it first sees a version of GLSL, and keeps them. It
 * holds a lock of its own meanwhile, which an exception would leave locked for good. So the tables are built
 * by themselves before the compile, which needs less memory than isolate has found to be available. If that
 * fails even so, later compiles are refused rather than left waiting. */
static shared_lock tables_lock = SHARED_LOCK_INITIALIZER;
static bool tables_broken;

static twq_status build_tables(void *input) {
    static bool started;
    if (!started) {
        started = glslang_initialize_process();
    }
    glslang_shader_t *unit = glslang_shader_create(input);
    glslang_shader_preprocess(unit, input);
    glslang_shader_delete(unit);
    return TWQ_OK;
}

/* Builds the tables for the shader's #version line, unless that line has been seen lately. */
static twq_status prepare_tables(glslang_input_t input) {
    enum { REMEMBERED_LINES = 64 };
    static _Atomic uint64_t prepared_lines[REMEMBERED_LINES]; /* the hashes of the lines already seen */
    const char *line = glsl_skip_blanks(input.code);
    size_t length = (size_t)(skip_version(line) - line);
    uint64_t hash = record_hash(line, length);
    if (atomic_load(&prepared_lines[hash % REMEMBERED_LINES]) == hash) {
        return TWQ_OK;
    }
    input.code = memory_copy(line, length);
    if (!input.code) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    shared_lock_own(&tables_lock);
    tables_broken = tables_broken || catch_exceptions(build_tables, &input) != TWQ_OK;
    atomic_store(&prepared_lines[hash % REMEMBERED_LINES], hash);
    shared_lock_leave(&tables_lock);
    free((void *)input.code);
    return TWQ_OK;
}

static twq_status run_glslang(void *argument) {
    glslang_job *job = argument;
    if (tables_broken) {
        return FAIL(TWQ_ERROR_OUT_OF_HOST_MEMORY, "glslang ran out of host memory while it started, so this "
                                                  "process cannot compile GLSL any more");
    }
    job->unit = glslang_shader_create(job->input);
    job->program = glslang_program_create();
    twq_status status = parse(job->unit, job->input, job->input->callbacks_ctx, job->name);
    if (status == TWQ_OK) {
        glslang_program_add_shader(job->program, job->unit);
        status = generate(job->program, job->name, job->spirv);
    }
    return status;
}

static twq_status compile(const char *code, includer *state, const char *name, bool is_1_6, bytes *spirv) {
    /* The device's limits are checked later, with its own figures. */
    glslang_resource_t resources = *glslang_default_resource();
    resources.max_compute_work_group_size_x = INT_MAX;
    resources.max_compute_work_group_size_y = INT_MAX;
    resources.max_compute_work_group_size_z = INT_MAX;
    const glslang_input_t input = {
        .language = GLSLANG_SOURCE_GLSL,
        .stage = GLSLANG_STAGE_COMPUTE,
        .client = GLSLANG_CLIENT_VULKAN,
        .client_version = is_1_6 ? GLSLANG_TARGET_VULKAN_1_3 : GLSLANG_TARGET_VULKAN_1_2,
        .target_language = GLSLANG_TARGET_SPV,
        .target_language_version = is_1_6 ? GLSLANG_TARGET_SPV_1_6 : GLSLANG_TARGET_SPV_1_5,
        .code = code,
        .default_version = 450,
        .default_profile = GLSLANG_NO_PROFILE,
        .messages = GLSLANG_MSG_SPV_RULES_BIT | GLSLANG_MSG_VULKAN_RULES_BIT,
        .resource = &resources,
        .callbacks = {include_searched, include_beside, keep_include},
        .callbacks_ctx = state,
    };
    TRY(prepare_tables(input));
    glslang_job job = {.input = &input, .name = name, .spirv = spirv};
    shared_lock_share(&tables_lock);
    twq_status status = catch_exceptions(run_glslang, &job);
    glslang_program_delete(job.program);
    glslang_shader_delete(job.unit);
    shared_lock_leave(&tables_lock);
    return status;
}

twq_status glsl_compile(const shader_source *source, include_list *included, bytes *spirv) {
    const char *path = source->desc.path ? source->desc.path : "<glsl>";
    TRY(error_prefix(glsl_check_nesting(source->data, false), "%s", path));
    includer state = {
        .desc = &source->desc, .paths = included, .open_paths = {path}, .total_bytes = source->size};
    const char *name = quotable_name(&state.memory, path);
    bytes code = {0};
    twq_status status = name ? splice_preamble(source, name, &code) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status == TWQ_OK) {
        status = compile(code.data, &state, name, false, spirv);
    }
    /* SPIR-V 1.6 needs Vulkan 1.3, so it is only for a shader whose extensions demand it. */
    if (status == TWQ_ERROR_COMPILE &&
        strstr(twq_last_error(), "not supported for current targeted SPIR-V")) {
        state.include_count = 0;
        state.total_bytes = source->size;
        status = compile(code.data, &state, name, true, spirv);
    }
    free(code.data);
    arena_free(&state.memory);
    return status;
}
