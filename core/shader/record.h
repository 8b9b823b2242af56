/* The byte format of packages and cache entries. A record is a sequence of 64-bit numbers and byte strings.
 * Each string has its length before it and a zero byte after it. */
#ifndef TWINQ_SHADER_RECORD_H
#define TWINQ_SHADER_RECORD_H

#include "base/text.h"

void record_put_number(text *out, uint64_t number);
void record_put_bytes(text *out, const void *data, size_t size);

/* NULL and "" give different records. */
void record_put_string(text *out, const char *string);
void record_put_strings(text *out, const char *const *strings, size_t count);

/* Ends a record with a checksum. */
void record_seal(text *out);

/* A read past the end sets `failed`. From then on, every read gives zero or an empty string. */
typedef struct record_reader {
    const unsigned char *next;
    size_t left;
    bool failed;
} record_reader;

/* Opens a record that was sealed. If its checksum is wrong, the reader starts out as failed. */
record_reader record_open_sealed(const void *data, size_t size);

uint64_t record_get_number(record_reader *reader);

/* The result points into the record. It may have any alignment, and a zero byte follows it. */
bytes record_get_bytes(record_reader *reader);

/* The FNV-1a hash. It detects accidental damage, but is no defence against forgery. */
uint64_t record_hash(const void *data, size_t size);

#endif
