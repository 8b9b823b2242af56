/* The translator's one failure exit, and allocation and formatting that leave through it. */
#include "backends/cuda/translate/translator.h"

#include <stdio.h>
#include <string.h>

enum { REASON_CAPACITY = 512, SHORT_PHRASE_CAPACITY = 256 };

/* A small module can ask for a great deal of text, through large types that it copies often. */
static const size_t max_text_bytes = 512 * MIB;

void translator_fail(translator *t, twq_status status, const char *format, ...) {
    char reason[REASON_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    error_set("%s", reason);
    t->status = t->current ? spirv_locate(status, &t->module, t->current) : status;
    longjmp(t->failure, 1);
}

void refuse_feature(translator *t, const char *feature) {
    translator_fail(t, TWQ_ERROR_UNSUPPORTED, "the CUDA backend does not support %s", feature);
}

void refuse_instruction(translator *t, const spirv_instruction *in) {
    refuse_feature(t, phrase(t, "the instruction Op%s", spirv_opcode_name(in->opcode)));
}

void refuse_malformed(translator *t, const char *what) {
    translator_fail(t, TWQ_ERROR_COMPILE, "malformed SPIR-V: %s", what);
}

void *translator_allocate(translator *t, size_t count, size_t size) {
    void *allocation = arena_allocate(&t->memory, count, size);
    if (!allocation) {
        t->current = NULL;
        translator_fail(t, TWQ_ERROR_OUT_OF_HOST_MEMORY, "out of host memory");
    }
    return allocation;
}

static char *allocate_text(translator *t, size_t length) {
    t->text_bytes += length;
    if (t->text_bytes > max_text_bytes) {
        translator_fail(t, TWQ_ERROR_LIMIT, "the translation to CUDA takes more than %zu MiB of text",
                        (size_t)(max_text_bytes / MIB));
    }
    return TRANSLATOR_NEW(t, char, length + 1);
}

const char *phrase_list(translator *t, const char *format, va_list arguments) {
    /* Most phrases fit in the buffer, and then they are formatted only once. */
    char buffer[SHORT_PHRASE_CAPACITY];
    va_list first_try;
    va_copy(first_try, arguments);
    size_t length = (size_t)vsnprintf(buffer, sizeof buffer, format, first_try);
    va_end(first_try);
    char *result = allocate_text(t, length);
    if (length < sizeof buffer) {
        memcpy(result, buffer, length + 1);
    } else {
        vsnprintf(result, length + 1, format, arguments);
    }
    return result;
}

const char *phrase(translator *t, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *result = phrase_list(t, format, arguments);
    va_end(arguments);
    return result;
}

/* Copies a string with its terminating zero, and returns the position of that zero. */
static char *append(char *end, const char *string) {
    size_t length = strlen(string);
    memcpy(end, string, length + 1);
    return end + length;
}

const char *phrase_join(translator *t, const char *const *parts, size_t count, const char *separator) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) {
        length += strlen(parts[i]) + strlen(separator);
    }
    char *result = allocate_text(t, length);
    char *end = result;
    for (size_t i = 0; i < count; i++) {
        end = append(end, i > 0 ? separator : "");
        end = append(end, parts[i]);
    }
    return result;
}
