#include "runtime/device/selector.h"

#include <string.h>

#include "base/ascii.h"

/* A longer number after the backend is part of a device's name, such as 4090, and not an index. */
enum { MAX_INDEX_DIGITS = 2 };

/* What follows the prefix, in any letter case; NULL if the string does not begin with it. */
static const char *after(const char *string, const char *prefix) {
    for (; *prefix; string++, prefix++) {
        if (ascii_lower(*string) != ascii_lower(*prefix)) {
            return NULL;
        }
    }
    return string;
}

static bool contains(const char *string, const char *part) {
    for (; *string; string++) {
        if (after(string, part)) {
            return true;
        }
    }
    return false;
}

/* Dashes do not count, nor does the "GPU-" that nvidia-smi puts in front. */
static bool is_uuid(const char *pattern, const char *uuid) {
    const char *bare = after(pattern, "gpu-");
    for (pattern = bare ? bare : pattern;; pattern++, uuid++) {
        pattern += strspn(pattern, "-");
        uuid += strspn(uuid, "-");
        if (!*pattern || ascii_lower(*pattern) != ascii_lower(*uuid)) {
            return !*pattern && !*uuid;
        }
    }
}

selector selector_parse(const char *spelled) {
    selector parsed = {.whole = spelled, .pattern = spelled};
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        const char *rest = after(spelled, backend_get(which)->name);
        if (rest && (*rest == '\0' || *rest == ':')) {
            parsed.backend = which;
            parsed.pattern = rest + (*rest == ':');
        }
    }
    const char *rest = after(parsed.pattern, "all");
    if (rest && *rest == '\0') {
        parsed.pattern = rest;
    }
    return parsed;
}

bool selector_matches(const selector *wanted, const adapter *entry) {
    const twq_device_info *info = &entry->info;
    if (wanted->backend && wanted->backend != info->backend) {
        return false;
    }
    if (entry->hidden) {
        return is_uuid(wanted->pattern, info->uuid) || strcmp(wanted->whole, info->id) == 0;
    }
    size_t length = strlen(wanted->pattern);
    if (length == 0) {
        return true;
    }
    if (wanted->backend && length <= MAX_INDEX_DIGITS && strspn(wanted->pattern, "0123456789") == length) {
        return strcmp(strchr(info->id, ':') + 1, wanted->pattern) == 0;
    }
    return is_uuid(wanted->pattern, info->uuid) || contains(info->name, wanted->pattern);
}
