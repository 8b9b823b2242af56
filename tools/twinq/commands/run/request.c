#include "commands/run/request.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <string.h>

/* This is far more than any device has, yet multiplying it by an element's size cannot overflow. */
#define MAX_BUFFER_BYTES (UINT64_C(1) << 50)

static int parse_assignment(const char *flag, const char *form, const char *text, assignment *result) {
    const char *equals = strchr(text, '=');
    if (!equals || equals == text || !equals[1]) {
        return usage_error("%s: \"%s\" is not %s", flag, text, form);
    }
    *result = (assignment){format_text("%.*s", (int)(equals - text), text), equals + 1};
    return 0;
}

static int add_assignment(assignment_list *list, const char *flag, const char *form, const char *text) {
    assignment item;
    RETURN_IF_FAILED(parse_assignment(flag, form, text, &item));
    APPEND(list->items, list->count, item);
    return 0;
}

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static int parse_elements(const char *text, buffer_request *buffer) {
    const char *colon = strchr(text, ':');
    if (!colon) {
        return usage_error("--buffer: \"%s\" is not random:TYPE:COUNT, such as random:f32:1024",
                           buffer->flag.value);
    }
    short_text type = format_short("%.*s", (int)(colon - text), text);
    RETURN_IF_FAILED(parse_type("--buffer", type.text, &buffer->type));
    RETURN_IF_FAILED(parse_bytes("--buffer", colon + 1, MAX_BUFFER_BYTES, &buffer->size));
    buffer->size *= twq_type_size(buffer->type);
    return 0;
}

int request_buffer(request *r, const char *text) {
    assignment flag;
    RETURN_IF_FAILED(
        parse_assignment("--buffer", "SLOT=FILE, SLOT=zeros:BYTES or SLOT=random:TYPE:COUNT", text, &flag));
    APPEND(r->buffers, r->buffer_count, (buffer_request){.flag = flag});
    buffer_request *buffer = &r->buffers[r->buffer_count - 1];
    const char *zeros = after_prefix(flag.value, "zeros:");
    const char *random = after_prefix(flag.value, "random:");
    buffer->same_as = after_prefix(flag.value, "same:");
    if (buffer->same_as) {
        buffer->source = SOURCE_SAME;
        return 0;
    }
    if (zeros) {
        buffer->source = SOURCE_ZEROS;
        return strchr(zeros, ':') ? parse_elements(zeros, buffer)
                                  : parse_bytes("--buffer", zeros, MAX_BUFFER_BYTES, &buffer->size);
    }
    if (random) {
        buffer->source = SOURCE_RANDOM;
        return parse_elements(random, buffer);
    }
    return 0;
}

int request_push(request *r, const char *text) {
    if (text[0] != '@') {
        return add_assignment(&r->pushes, "--push", "NAME=VALUE or @FILE", text);
    }
    if (r->push_file || !text[1]) {
        return usage_error("--push takes one @FILE for each kernel");
    }
    r->push_file = text + 1;
    return 0;
}

int request_save(request *r, const char *text) {
    return add_assignment(&r->saves, "--save", "SLOT=FILE", text);
}

int request_type(request *r, const char *text) {
    return add_assignment(&r->types, "--type", "SLOT=TYPE", text);
}

static void release_assignments(assignment_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
    }
    free(list->items);
}

void request_release(request *r) {
    for (size_t i = 0; i < r->buffer_count; i++) {
        free(r->buffers[i].flag.name);
    }
    free(r->buffers);
    release_assignments(&r->pushes);
    release_assignments(&r->saves);
    release_assignments(&r->types);
}
