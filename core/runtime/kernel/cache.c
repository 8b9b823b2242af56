/* A file is named after the hash of its key. It holds the whole key and the value, with a checksum, so
 * neither a damaged file nor a collision of hashes can give a wrong result. Files are renamed into place, so
 * processes need no lock. */
#include "runtime/kernel/cache.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/numbers.h"
#include "base/os/build_id.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "base/os/result_file.h"

#define ENTRY_SUFFIX ".twq"

enum {
    HASH_DIGITS = 16,
    NAME_CAPACITY = 64,
    /* The folder is listed again each time that an eighth of the cache's bound has been written, and an
     * eviction frees that much. So a write takes constant time on average, and the writes of other
     * processes are still noticed. */
    SLACK_DIVISOR = 8,
};

typedef struct cached_file {
    char name[NAME_CAPACITY];
    uint64_t size;
    uint64_t last_used; /* its modification time, which every hit updates */
} cached_file;

typedef struct listing {
    ARRAY(cached_file) files;
    uint64_t total_size;
} listing;

void cache_begin_key(text *key, const char *kind) {
    bytes build = build_id();
    record_put_string(key, kind);
    record_put_string(key, twq_version());
    record_put_bytes(key, build.data, build.size);
}

/* Writes the path of a key's file. Returns false if there is no cache, or if the key
 * or the path is unusable. */
static bool entry_path(const twq_context *context, const text *key, char path[PATH_CAPACITY]) {
    if (!cache_enabled(context) || key->failed) {
        return false;
    }
    int length = snprintf(path, PATH_CAPACITY, "%s" PATH_SEPARATOR "%0*" PRIx64 ENTRY_SUFFIX,
                          context->desc.cache_directory, HASH_DIGITS, record_hash(key->data, key->size));
    return length < PATH_CAPACITY;
}

bytes cache_get(const twq_context *context, const text *key, bytes *file) {
    char path[PATH_CAPACITY];
    if (!entry_path(context, key, path) || file_read(path, context->desc.cache_bytes, file) != TWQ_OK) {
        return (bytes){0};
    }
    record_reader reader = record_open_sealed(file->data, file->size);
    bytes stored_key = record_get_bytes(&reader);
    if (stored_key.size != key->size || memcmp(stored_key.data, key->data, key->size) != 0) {
        return (bytes){0};
    }
    file_touch(path);
    return record_get_bytes(&reader);
}

/* The folder may hold other files too, which must not be evicted. The name is not matched to its end, so a
 * temporary file that a killed writer left behind counts as an entry, and is evicted in time. */
static bool is_entry_name(const char *name) {
    return strspn(name, "0123456789abcdef") == HASH_DIGITS &&
           strncmp(name + HASH_DIGITS, ENTRY_SUFFIX, strlen(ENTRY_SUFFIX)) == 0 &&
           strlen(name) < NAME_CAPACITY;
}

static void list_file(void *user, const char *name, uint64_t size, uint64_t modified) {
    if (!is_entry_name(name)) {
        return;
    }
    listing *found = user;
    cached_file file = {.size = size, .last_used = modified};
    memcpy(file.name, name, strlen(name) + 1);
    if (ARRAY_PUSH(&found->files, file) == TWQ_OK) {
        found->total_size += size;
    }
}

static int compare_last_use(const void *left, const void *right) {
    return compare_u64(((const cached_file *)left)->last_used, ((const cached_file *)right)->last_used);
}

/* Deletes the least recently used files until the total size is down to `target`. */
static void evict(const char *directory, listing *found, uint64_t target) {
    qsort(found->files.items, found->files.count, sizeof(cached_file), compare_last_use);
    for (size_t i = 0; i < found->files.count && found->total_size > target; i++) {
        char path[PATH_CAPACITY + NAME_CAPACITY];
        snprintf(path, sizeof path, "%s" PATH_SEPARATOR "%s", directory, found->files.items[i].name);
        file_remove(path);
        found->total_size -= found->files.items[i].size;
    }
}

/* Prepares for writing `size` bytes. Usually it only counts them. Once the context's allowance is used up, it
 * creates the folder if necessary, measures it, and evicts entries if it is too large. */
static void make_room(twq_context *context, uint64_t size) {
    if (atomic_fetch_sub(&context->cache_room, (int64_t)size) >= (int64_t)size) {
        return;
    }
    uint64_t bound = context->desc.cache_bytes;
    uint64_t slack = bound / SLACK_DIVISOR;
    listing found = {.total_size = size};
    directory_create(context->desc.cache_directory);
    directory_visit(context->desc.cache_directory, list_file, &found);
    if (found.total_size > bound && found.files.count > 0) {
        evict(context->desc.cache_directory, &found, bound - slack);
    }
    atomic_store(&context->cache_room, (int64_t)min_u64(bound - found.total_size, slack));
    free(found.files.items);
}

void cache_put(twq_context *context, const text *key, bytes value) {
    char path[PATH_CAPACITY];
    if (!entry_path(context, key, path)) {
        return;
    }
    text entry = {0};
    record_put_bytes(&entry, key->data, key->size);
    record_put_bytes(&entry, value.data, value.size);
    record_seal(&entry);
    if (!entry.failed && entry.size <= context->desc.cache_bytes) {
        make_room(context, entry.size);
        if (file_replace(path, entry.data, entry.size, false) != 0) {
            atomic_store(&context->cache_room, 0); /* the folder may be gone, so check it at the next write */
        }
    }
    text_free(&entry);
}
