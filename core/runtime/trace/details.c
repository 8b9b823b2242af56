#include "runtime/trace/details.h"

#include <inttypes.h>

/* The length of the multi-byte UTF-8 sequence that starts here, or 0 if it is malformed. That includes a
 * sequence that is longer than necessary, a surrogate, and a value beyond Unicode. */
static size_t utf8_sequence_length(const unsigned char *at) {
    static const uint32_t least_code_point[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (at[0] < 0xc0 || at[0] >= 0xf8) {
        return 0;
    }
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    uint32_t code_point = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80) {
            return 0;
        }
        code_point = code_point << 6 | (at[i] & 0x3f);
    }
    bool is_surrogate = code_point >= 0xd800 && code_point <= 0xdfff;
    return code_point >= least_code_point[length] && code_point <= 0x10ffff && !is_surrogate ? length : 0;
}

void json_append_escaped(text *out, const char *string) {
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        size_t length = *at < 0x80 ? 1 : utf8_sequence_length(at);
        if (length == 0 || *at < ' ' || *at == '"' || *at == '\\') {
            text_format(out, "\\u%04x", length == 0 ? 0xfffd : *at);
            at++;
        } else {
            text_append(out, at, length);
            at += length;
        }
    }
}

static void begin_member(text *details, const char *key) {
    text_format(details, "%s\"%s\":", details->size > 0 ? "," : "", key);
}

void details_add_string(text *details, const char *key, const char *value) {
    begin_member(details, key);
    text_append(details, "\"", 1);
    json_append_escaped(details, value);
    text_append(details, "\"", 1);
}

void details_add_number(text *details, const char *key, uint64_t value) {
    begin_member(details, key);
    text_format(details, "%" PRIu64, value);
}

void details_add_text(text *details, const char *key, text *value) {
    details->failed |= value->failed;
    details_add_string(details, key, value->data ? value->data : "");
    text_free(value);
}

static void add_launch(text *details, const operation *work) {
    details_add_string(details, "kernel", work->kernel->label);
    if (work->indirect.buffer) {
        details_add_string(details, "groups", "indirect");
        return;
    }
    for (size_t i = 0; i < work->steps.count; i++) {
        const step *next = &work->steps.items[i];
        if (next->kind == STEP_LAUNCH && next->launch.kernel == work->kernel->backend_object) {
            twq_size3 groups = next->launch.groups;
            begin_member(details, "groups");
            text_format(details, "\"%ux%ux%u\"", groups.x, groups.y, groups.z);
            return;
        }
    }
}

void details_add_operation(text *details, const operation *work) {
    if (work->summary) {
        work->kind->describe(work->summary, details);
    } else if (work->kind == &launch_operation) {
        add_launch(details, work);
    } else if (work->kind == &copy_operation || work->kind == &fill_operation) {
        details_add_number(details, "bytes", work->uses.items[0].range.size);
    }
}
