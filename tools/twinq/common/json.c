#include "common/json.h"

#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { INDENT = 2, SIGNIFICANT_DIGITS = 9 };

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    if (value) {
        return value;
    }
    char *ascii = format_text("%s", text);
    for (char *next = ascii; *next; next++) {
        if (!isascii((unsigned char)*next)) {
            *next = '?';
        }
    }
    value = json_string(ascii);
    free(ascii);
    return value;
}

json_t *json_finite(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_unsigned(uint64_t value) {
    return json_integer(value > INT64_MAX ? INT64_MAX : (json_int_t)value);
}

json_t *json_figure(twq_figure figure) {
    json_t *value = figure.origin == TWQ_ORIGIN_UNAVAILABLE ? json_null() : json_unsigned(figure.value);
    return json_pack("{s:o, s:s}", "value", value, "origin", origin_name(figure.origin));
}

json_t *json_size3(twq_size3 size) {
    return json_pack("[I, I, I]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

json_t *json_new_array(json_t *object, const char *key) {
    json_t *array = json_array();
    json_object_set_new(object, key, array);
    return array;
}

const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

bool text_is(const json_t *object, const char *key, const char *text) {
    return strcmp(text_at(object, key), text) == 0;
}

double number_at(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : NAN;
}

int json_write(const json_t *document, const char *path) {
    char *text =
        or_out_of_memory(json_dumps(document, JSON_INDENT(INDENT) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)));
    size_t length = strlen(text);
    text[length] = '\n';
    int status = output_write(path, text, length + 1);
    free(text);
    return status;
}
