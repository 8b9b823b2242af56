#include "commands/run/request.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/parse.h"
#include "common/text.h"

#include <ctype.h>
#include <inttypes.h>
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

/* Adds a request, and sets *details to what follows "zeros:" or "random:", or else to NULL. */
static buffer_request *add_contents(request *r, assignment flag, const char **details) {
    const char *zeros = after_prefix(flag.value, "zeros:");
    const char *random = after_prefix(flag.value, "random:");
    buffer_request added = {.flag = flag, .same_as = after_prefix(flag.value, "same:")};
    *details = zeros ? zeros : random;
    if (*details) {
        added.source = zeros ? SOURCE_ZEROS : SOURCE_RANDOM;
    } else {
        added.source = added.same_as ? SOURCE_SAME : SOURCE_FILE;
    }
    APPEND(r->buffers, r->buffer_count, added);
    return &r->buffers[r->buffer_count - 1];
}

int request_buffer(request *r, const char *text) {
    assignment flag;
    RETURN_IF_FAILED(
        parse_assignment("--buffer", "SLOT=FILE, SLOT=zeros:BYTES or SLOT=random:TYPE:COUNT", text, &flag));
    const char *details = NULL;
    buffer_request *buffer = add_contents(r, flag, &details);
    if (buffer->source == SOURCE_ZEROS && !strchr(details, ':')) {
        return parse_bytes("--buffer", details, MAX_BUFFER_BYTES, &buffer->size);
    }
    return details ? parse_elements(details, buffer) : 0;
}

static int parse_extent(const char *text, buffer_request *image) {
    uint32_t sides[] = {1, 1, 1};
    for (const char *next = text; image->rank < COUNT_OF(sides) && isdigit((unsigned char)*next);) {
        char *end = NULL;
        unsigned long long side = strtoull(next, &end, 10);
        if (side == 0 || side > UINT32_MAX || (*end && tolower((unsigned char)*end) != 'x')) {
            break;
        }
        sides[image->rank++] = (uint32_t)side;
        if (!*end) {
            image->extent = twq_groups(sides[0], sides[1], sides[2]);
            return 0;
        }
        next = end + 1;
    }
    return usage_error(
        "--image: \"%s\" is not a size such as 640x480, of one to three numbers from 1 to %" PRIu32, text,
        UINT32_MAX);
}

int request_image(request *r, const char *text) {
    assignment flag;
    RETURN_IF_FAILED(parse_assignment("--image", "SLOT=FILE or SLOT=zeros:FORMAT:WIDTHxHEIGHT", text, &flag));
    const char *details = NULL;
    buffer_request *image = add_contents(r, flag, &details);
    image->is_image = true;
    const char *colon = details ? strchr(details, ':') : NULL;
    if (colon) {
        short_text format = format_short("%.*s", (int)(colon - details), details);
        RETURN_IF_FAILED(parse_format("--image", format.text, &image->format));
    }
    return details ? parse_extent(colon ? colon + 1 : details, image) : 0;
}

int request_format(request *r, const char *text) {
    return add_assignment(&r->formats, "--format", "SLOT=FORMAT", text);
}

int request_sampler(request *r, const char *text) {
    return add_assignment(&r->samplers, "--sampler", "SLOT=WORD[,WORD]..., such as 0=linear,repeat", text);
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
    release_assignments(&r->formats);
    release_assignments(&r->samplers);
}
