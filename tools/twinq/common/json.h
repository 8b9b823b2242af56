/* JSON values. Jansson allocates as common/memory.h does, so its calls need no check for memory. */
#ifndef TWINQ_COMMAND_JSON_H
#define TWINQ_COMMAND_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <twinq.h>

/* Goes up only if a field changes its meaning; new fields leave it alone. */
enum { JSON_SCHEMA = 1 };

/* Use this for all text from users and drivers: json_string and json_pack's "s" refuse what is not UTF-8. */
json_t *json_text(const char *text);

/* null for a NaN or an infinity, which JSON cannot hold. */
json_t *json_finite(double value);

/* Stops at the largest integer that Jansson can hold. */
json_t *json_unsigned(uint64_t value);

/* {"value": 132, "origin": "driver"}; the value is null if the origin is "unavailable". */
json_t *json_figure(twq_figure figure);

/* [x, y, z] */
json_t *json_size3(twq_size3 size);

/* Gives `object` an empty array, and returns that. */
json_t *json_new_array(json_t *object, const char *key);

/* A member that is a string; "" if it is anything else or missing. */
const char *text_at(const json_t *object, const char *key);

bool text_is(const json_t *object, const char *key, const char *text);

/* A member that is a number; NaN if it is anything else or missing. */
double number_at(const json_t *object, const char *key);

/* Writes to a path that output_claim has accepted. */
int json_write(const json_t *document, const char *path);

#endif
