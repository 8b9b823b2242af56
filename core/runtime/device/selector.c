#include "runtime/device/selector.h"

#include <string.h>

#include "base/ascii.h"

/* A longer number after the backend is part of a device's name, such as 4090, and not an index. */
enum { MAX_INDEX_DIGITS = 2 };

/* Returns what follows the prefix, or NULL if the string does not begin with it. Letter case is ignored. */
static const char *skip_prefix(const char *string, const char *prefix) {
    size_t length = strlen(prefix);
    return ascii_equal_up_to(string, prefix, length) ? string + length : NULL;
}

static bool contains(const char *string, const char *part) {
    for (; *string; string++) {
        if (skip_prefix(string, part)) {
            return true;
        }
    }
    return false;
}

/* Whether the pattern is the whole UUID. Dashes and letter case are ignored, and so is the "GPU-" that
 * nvidia-smi prints in front. */
static bool matches_uuid(const char *pattern, const char *uuid) {
    const char *bare = skip_prefix(pattern, "gpu-");
    if (bare) {
        pattern = bare;
    }
    for (;; pattern++, uuid++) {
        pattern += strspn(pattern, "-");
        uuid += strspn(uuid, "-");
        if (!*pattern || ascii_lower(*pattern) != ascii_lower(*uuid)) {
            return !*pattern && !*uuid;
        }
    }
}

selector selector_parse(const char *written) {
    selector parsed = {.whole = written, .pattern = written};
    for (twq_backend which = 1; which <= BACKEND_COUNT; which++) {
        const char *rest = skip_prefix(written, backend_get(which)->name);
        if (rest && (*rest == '\0' || *rest == ':')) {
            parsed.backend = which;
            parsed.pattern = *rest == ':' ? rest + 1 : rest;
        }
    }
    if (ascii_equal(parsed.pattern, "all")) {
        parsed.pattern = "";
    }
    return parsed;
}

bool selector_matches(const selector *wanted, const adapter *entry) {
    const twq_device_info *info = &entry->info;
    if (wanted->backend && wanted->backend != info->backend) {
        return false;
    }
    if (entry->hidden) {
        return matches_uuid(wanted->pattern, info->uuid) || strcmp(wanted->whole, info->id) == 0;
    }
    size_t length = strlen(wanted->pattern);
    if (length == 0) {
        return true;
    }
    bool is_index = length <= MAX_INDEX_DIGITS && strspn(wanted->pattern, "0123456789") == length;
    if (wanted->backend && is_index) {
        return strcmp(strchr(info->id, ':') + 1, wanted->pattern) == 0;
    }
    return matches_uuid(wanted->pattern, info->uuid) || contains(info->name, wanted->pattern);
}
