#include "common/features.h"

#include "common/memory.h"
#include "common/text.h"

#include <string.h>

enum { ROW_WIDTH = 78 };

json_t *features_json(twq_features features) {
    json_t *names = json_array();
    for (twq_features bit = 1; bit; bit <<= 1) {
        if (twq_feature_name(features & bit)) {
            json_array_append_new(names, json_string(twq_feature_name(bit)));
        }
    }
    return names;
}

void names_add_rows(table *t, const char *label, const char *indent, const json_t *names) {
    char *row = NULL;
    for (size_t i = 0; i < json_array_size(names); i++) {
        append_text(&row, "%s%s", row ? " " : indent, json_string_value(json_array_get(names, i)));
        const json_t *next = json_array_get(names, i + 1);
        if (!next || strlen(row) + json_string_length(next) >= ROW_WIDTH) {
            table_cell(t, "%s", label);
            table_remark(t, "%s", row);
            label = "";
            free(row);
            row = NULL;
        }
    }
}

void features_add_rows(table *t, const char *label, twq_features features) {
    json_t *names = features_json(features);
    names_add_rows(t, label, "", names);
    json_decref(names);
}
