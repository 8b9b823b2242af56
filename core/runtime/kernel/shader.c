/* Which files a shader includes is known only after it has been compiled, so they cannot be part of the cache
 * key. Instead, the cached value lists every path that the compiler tried, with a hash of what it found
 * there. A hit counts only if all those files are unchanged. */
#include "runtime/kernel/shader.h"

#include <string.h>

#include "base/os/file.h"
#include "runtime/kernel/cache.h"
#include "shader/build.h"
#include "shader/limits.h"

static void make_key(const shader_source *source, text *key) {
    const twq_kernel_desc *desc = &source->desc;
    char compilers[256];
    shader_describe_compilers(compilers, sizeof compilers);
    cache_begin_key(key, "shader");
    record_put_string(key, compilers);
    record_put_number(key, source->kind);
    record_put_number(key, source->trusted);
    record_put_number(key, source->is_pruned);
    record_put_number(key, source->is_packaged);
    record_put_bytes(key, source->data, source->size);
    record_put_string(key, desc->entry);
    record_put_bytes(key, desc->constants, desc->constant_count * sizeof *desc->constants);
    record_put_bytes(key, desc->array_lengths, desc->array_length_count * sizeof *desc->array_lengths);
    if (source->kind == SOURCE_GLSL) {
        record_put_string(key, desc->path);
        record_put_strings(key, desc->defines, desc->define_count);
        record_put_strings(key, desc->include_directories, desc->include_directory_count);
    }
}

/* The hash of a file's contents, or 0 for a file that does not exist. */
static uint64_t fingerprint(bytes contents) {
    return contents.data ? record_hash(contents.data, contents.size) : 0;
}

/* Reads the list of paths from a cached value, and compares each file with its fingerprint. */
static bool includes_unchanged(record_reader *value) {
    bool unchanged = true;
    for (uint64_t left = record_get_number(value); left > 0 && unchanged; left--) {
        bytes contents = {0};
        twq_status status = file_read(record_get_bytes(value).data, SHADER_MAX_BYTES, &contents);
        unchanged = (status == TWQ_OK || status == TWQ_ERROR_FILE) &&
                    fingerprint(contents) == record_get_number(value) && !value->failed;
        free(contents.data);
    }
    return unchanged;
}

/* Caches the list of included files, the features that the module needs, and its SPIR-V. */
static void store(twq_context *context, const text *key, const include_list *included, const shader *module) {
    text value = {0};
    record_put_number(&value, included->count);
    for (size_t i = 0; i < included->count; i++) {
        record_put_string(&value, included->items[i].path);
        record_put_number(&value, fingerprint(included->items[i].contents));
    }
    record_put_number(&value, module->interface.features);
    record_put_bytes(&value, module->words, shader_words(module).size);
    if (!value.failed) {
        cache_put(context, key, (bytes){value.data, value.size});
    }
    text_free(&value);
}

static twq_status build_and_store(twq_context *context, const shader_source *source, const text *key,
                                  shader *module) {
    include_list included = {0};
    twq_status status = shader_build(source, &included, module);
    if (status == TWQ_OK && cache_enabled(context)) {
        store(context, key, &included, module);
    }
    include_list_free(&included);
    return status;
}

static twq_status load(twq_context *context, const shader_source *source, loaded_shader *loaded) {
    text key = {0};
    bytes file = {0};
    if (cache_enabled(context)) {
        make_key(source, &key);
    }
    bytes found = cache_get(context, &key, &file);
    record_reader value = {.next = found.data, .left = found.size};
    /* After a miss the value is empty, so reading it sets value.failed. */
    bool unchanged = includes_unchanged(&value);
    twq_features features = record_get_number(&value);
    bytes words = record_get_bytes(&value);
    loaded->compiled = !unchanged || value.failed;
    twq_status status = loaded->compiled ? build_and_store(context, source, &key, &loaded->module)
                                         : shader_restore(words.data, words.size, features, &loaded->module);
    free(file.data);
    text_free(&key);
    return status;
}

twq_status shader_load(twq_context *context, const shader_source *source, loaded_shader *loaded) {
    *loaded = (loaded_shader){0};
    if (source->kind != SOURCE_PACKAGE) {
        return load(context, source, loaded);
    }
    TRY(package_find_variant(source, &loaded->variant));
    shader_source packaged = *source;
    packaged.kind = SOURCE_SPIRV;
    packaged.is_packaged = true;
    packaged.data = loaded->variant.spirv.data;
    packaged.size = loaded->variant.spirv.size;
    TRY(load(context, &packaged, loaded));
    loaded->compiled = false; /* a package's SPIR-V is only validated */
    return TWQ_OK;
}
