/* The byte format of packages and of cache entries: a row of 64-bit numbers and counted byte strings. */
#ifndef TWINQ_SHADER_RECORD_H
#define TWINQ_SHADER_RECORD_H

#include "base/text.h"

void record_put_number(text *out, uint64_t number);
void record_put_bytes(text *out, const void *data, size_t size);
/* NULL differs from "". */
void record_put_string(text *out, const char *string);
void record_put_strings(text *out, const char *const *strings, size_t count);

/* Ends a record with a checksum. */
void record_seal(text *out);

/* A read past the end fails the reader, and gives zeros and empty strings from then on. */
typedef struct record_reader {
    const unsigned char *next;
    size_t left;
    bool failed;
} record_reader;

/* The reader has failed from the start unless the checksum is right. */
record_reader record_open_sealed(const void *data, size_t size);

uint64_t record_get_number(record_reader *reader);
/* They lie in the record, at any alignment, with a zero byte after them. */
bytes record_get_bytes(record_reader *reader);

/* FNV-1a: it notices damage, but is no defence against forgery. */
uint64_t record_hash(const void *data, size_t size);

#endif
