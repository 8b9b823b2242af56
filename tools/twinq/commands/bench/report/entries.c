#include "commands/bench/report/entries.h"

#include "common/memory.h"
#include "common/text.h"

#include <math.h>

json_t *entries_where(const json_t *list, const char *key, const char *text) {
    json_t *found = json_array();
    FOR_EACH_ENTRY(entry, list) {
        if (text_is(entry, key, text)) {
            json_array_append(found, entry);
        }
    }
    return found;
}

char *entry_identity(const json_t *entry, const char *const *keys) {
    char *identity = NULL;
    for (; *keys; keys++) {
        append_text(&identity, "%s\n", text_at(entry, *keys));
    }
    return identity;
}

json_t *entries_grouped(const json_t *list, const char *const *keys) {
    json_t *groups = json_array();
    json_t *index = json_object();
    FOR_EACH_ENTRY(entry, list) {
        char *identity = entry_identity(entry, keys);
        json_t *group = json_object_get(index, identity);
        if (!group) {
            group = json_new_array(index, identity);
            json_array_append(groups, group);
        }
        json_array_append(group, entry);
        free(identity);
    }
    json_decref(index);
    return groups;
}

json_t *entry_where(const json_t *list, const char *key, const char *text) {
    FOR_EACH_ENTRY(entry, list) {
        if (text_is(entry, key, text)) {
            return entry;
        }
    }
    return NULL;
}

double entries_largest(const json_t *list, const char *key) {
    double largest = 0;
    FOR_EACH_ENTRY(entry, list) {
        largest = fmax(largest, number_at(entry, key));
    }
    return largest;
}

json_t *overlap_as_result(json_t *overlap) {
    json_t *result =
        json_pack("{s:O*, s:O*, s:s, s:s}", "value", json_object_get(overlap, "speedup"), "predicted",
                  json_object_get(overlap, "predicted_speedup"), "unit", "x", "better", "higher");
    json_object_update(result, overlap);
    return result;
}

const char *entry_unit(const json_t *result) {
    if (text_is(result, "unit", "us")) {
        return "µs";
    }
    return text_is(result, "unit", "x") ? "×" : text_at(result, "unit");
}
