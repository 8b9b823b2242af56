#include "shader/record.h"

#include <string.h>

#define FNV_OFFSET_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

uint64_t record_hash(const void *data, size_t size) {
    uint64_t hash = FNV_OFFSET_BASIS;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ ((const unsigned char *)data)[i]) * FNV_PRIME;
    }
    return hash;
}

void record_put_number(text *out, uint64_t number) {
    text_append(out, &number, sizeof number);
}

void record_put_bytes(text *out, const void *data, size_t size) {
    record_put_number(out, size);
    text_append(out, data, size);
    text_append(out, "", 1);
}

void record_put_string(text *out, const char *string) {
    record_put_bytes(out, string, string ? strlen(string) + 1 : 0);
}

void record_put_strings(text *out, const char *const *strings, size_t count) {
    record_put_number(out, count);
    for (size_t i = 0; i < count; i++) {
        record_put_string(out, strings[i]);
    }
}

void record_seal(text *out) {
    record_put_number(out, record_hash(out->data, out->size));
}

record_reader record_open_sealed(const void *data, size_t size) {
    uint64_t checksum = 0;
    if (size < sizeof checksum) {
        return (record_reader){.failed = true};
    }
    record_reader reader = {.next = data, .left = size - sizeof checksum};
    memcpy(&checksum, reader.next + reader.left, sizeof checksum);
    reader.failed = checksum != record_hash(data, reader.left);
    return reader;
}

uint64_t record_get_number(record_reader *reader) {
    uint64_t number = 0;
    reader->failed |= reader->left < sizeof number;
    if (!reader->failed) {
        memcpy(&number, reader->next, sizeof number);
        reader->next += sizeof number;
        reader->left -= sizeof number;
    }
    return number;
}

bytes record_get_bytes(record_reader *reader) {
    uint64_t size = record_get_number(reader);
    if (reader->failed || size >= reader->left || reader->next[size] != 0) {
        reader->failed = true;
        return (bytes){"", 0};
    }
    bytes found = {(void *)reader->next, size};
    reader->next += size + 1;
    reader->left -= size + 1;
    return found;
}
