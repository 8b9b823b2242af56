#include "shader/source.h"

#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "shader/limits.h"
#include "shader/package.h"
#include "shader/spirv/spirv.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

const char *source_skip_mark(const char *contents) {
    size_t length = strlen(BYTE_ORDER_MARK);
    return strncmp(contents, BYTE_ORDER_MARK, length) == 0 ? contents + length : contents;
}

twq_status source_check_text(const char *path, bytes contents) {
    if (memchr(contents.data, '\0', contents.size)) {
        return FAIL(TWQ_ERROR_COMPILE, "%s holds zero bytes: source text must be saved as UTF-8", path);
    }
    return TWQ_OK;
}

twq_status source_check_strings(const char *name, const char *const *strings, size_t count) {
    if (count > 0 && !strings) {
        return FAIL(TWQ_ERROR_INVALID, "%s is NULL, but its count is %zu", name, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (!strings[i]) {
            return FAIL(TWQ_ERROR_INVALID, "%s[%zu] is NULL", name, i);
        }
    }
    return TWQ_OK;
}

/* A define is spliced into the source, so it must stay one directive. */
static twq_status check_define(const char *define) {
    size_t name_length = strspn(define, NAME_CHARACTERS);
    bool starts_with_digit = define[0] >= '0' && define[0] <= '9';
    if (name_length == 0 || starts_with_digit || !strchr("=(", define[name_length])) {
        return FAIL(TWQ_ERROR_INVALID, "the define \"%s\" is neither NAME nor NAME=VALUE", define);
    }
    if (strpbrk(define, "\r\n") || define[strlen(define) - 1] == '\\') {
        return FAIL(TWQ_ERROR_INVALID, "the define %.*s runs past one line", (int)name_length, define);
    }
    return TWQ_OK;
}

static twq_status check_desc(const twq_kernel_desc *desc) {
    TRY(options_check_flags("twq_kernel_desc", desc->flags,
                            TWQ_KERNEL_NO_BOUNDS_CHECKS | TWQ_KERNEL_NO_ADDRESSES));
    if ((desc->glsl != NULL) + (desc->spirv != NULL) + (desc->package != NULL) > 1) {
        return FAIL(TWQ_ERROR_INVALID, "only one of glsl, spirv and package may be set");
    }
    if (!desc->spirv && desc->spirv_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "spirv is NULL, but spirv_size is %zu", desc->spirv_size);
    }
    if (!desc->package && desc->package_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "package is NULL, but package_size is %zu", desc->package_size);
    }
    if (!desc->array_lengths && desc->array_length_count > 0) {
        return FAIL(TWQ_ERROR_INVALID, "array_lengths is NULL, but its count is %zu",
                    desc->array_length_count);
    }
    TRY(source_check_strings("include_directories", desc->include_directories,
                             desc->include_directory_count));
    TRY(source_check_strings("defines", desc->defines, desc->define_count));
    for (size_t i = 0; i < desc->define_count; i++) {
        TRY(check_define(desc->defines[i]));
    }
    return TWQ_OK;
}

static int compare_constants(const void *left, const void *right) {
    return compare_u64(((const twq_constant *)left)->id, ((const twq_constant *)right)->id);
}

twq_status source_set_constants(shader_source *source, const twq_constant *constants, size_t count) {
    if (count > 0 && !constants) {
        return FAIL(TWQ_ERROR_INVALID, "constants is NULL, but its count is %zu", count);
    }
    if (count > SHADER_MAX_IDS) {
        return FAIL(TWQ_ERROR_LIMIT, "%zu constants are past the limit of %d", count, SHADER_MAX_IDS);
    }
    twq_constant *sorted = memory_copy(constants, count * sizeof *constants);
    if (!sorted) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    qsort(sorted, count, sizeof *sorted, compare_constants);
    free(source->sorted);
    source->desc.constants = source->sorted = sorted;
    source->desc.constant_count = count;
    for (size_t i = 0; i < count; i++) {
        if (sorted[i].kind > TWQ_CONSTANT_BITS) {
            return FAIL(TWQ_ERROR_INVALID, "constant %" PRIu32 " has the unknown kind %" PRIu32, sorted[i].id,
                        sorted[i].kind);
        }
        if (i > 0 && sorted[i].id == sorted[i - 1].id) {
            return FAIL(TWQ_ERROR_INVALID, "constant %" PRIu32 " is given twice", sorted[i].id);
        }
    }
    return TWQ_OK;
}

static void set_data(shader_source *source, source_kind kind, const void *data, size_t size) {
    source->kind = kind;
    source->data = data;
    source->size = size;
}

static void set_glsl(shader_source *source, const char *glsl) {
    const char *start = source_skip_mark(glsl);
    set_data(source, SOURCE_GLSL, start, strlen(start));
}

/* Says how to compile a file of a language that twinq has no compiler for. */
static twq_status check_language(const char *path) {
    static const struct {
        const char *extension;
        const char *language;
        const char *command;
    } languages[] = {
        {".hlsl", "HLSL",
         "dxc -spirv -T cs_6_2 -E main FILE -Fo OUT.spv, or glslang -D -V -S comp -e main FILE -o OUT.spv"},
        {".slang", "Slang", "slangc FILE -target spirv -o OUT.spv"},
    };
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (ascii_equal(path_extension(path), languages[i].extension)) {
            return FAIL(
                TWQ_ERROR_UNSUPPORTED,
                "%s is %s, which twinq takes once it is SPIR-V: compile it with %s, and give OUT.spv. In "
                "CMake, twinq_add_shader does that",
                path, languages[i].language, languages[i].command);
        }
    }
    return TWQ_OK;
}

static twq_status read_path(shader_source *source) {
    TRY(file_read(source->desc.path, SHADER_MAX_FILE_BYTES, &source->file));
    bytes file = source->file;
    if (spirv_has_magic(file.data, file.size)) {
        set_data(source, SOURCE_SPIRV, file.data, file.size);
    } else if (package_has_magic(file.data, file.size)) {
        set_data(source, SOURCE_PACKAGE, file.data, file.size);
    } else {
        TRY(check_language(source->desc.path));
        TRY(error_prefix(source_check_text(source->desc.path, file), "not GLSL, SPIR-V or a package"));
        set_glsl(source, file.data);
    }
    return TWQ_OK;
}

twq_status source_open(const twq_kernel_desc *desc, shader_source *source) {
    *source = (shader_source){.desc = *desc};
    TRY(check_desc(desc));
    TRY(source_set_constants(source, desc->constants, desc->constant_count));
    if (desc->glsl) {
        set_glsl(source, desc->glsl);
    } else if (desc->spirv) {
        set_data(source, SOURCE_SPIRV, desc->spirv, desc->spirv_size);
    } else if (desc->package) {
        set_data(source, SOURCE_PACKAGE, desc->package, desc->package_size);
    } else if (desc->path) {
        TRY(read_path(source));
    }
    if (source->kind != SOURCE_PACKAGE && source->size > SHADER_MAX_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "the shader has %zu bytes, past the limit of %d", source->size,
                    SHADER_MAX_BYTES);
    }
    return TWQ_OK;
}

void source_free(shader_source *source) {
    free(source->file.data);
    free(source->sorted);
}
