/* Helpers for Jansson's JSON values. main.c makes Jansson allocate through common/memory.h, so its calls
 * cannot fail for lack of memory. */
#ifndef TWINQ_COMMAND_JSON_H
#define TWINQ_COMMAND_JSON_H

#include <jansson.h>
#include <stdbool.h>
#include <twinq.h>

/* The schema's number goes up only when a field changes its meaning, not when a field is added. */
enum { JSON_SCHEMA = 1 };

/* Makes a string of any text. Use it for text from users and drivers, because json_string and json_pack's "s"
 * refuse what is not UTF-8. */
json_t *json_text(const char *text);

/* Makes a number, or null for a NaN or an infinity, which JSON cannot hold. */
json_t *json_finite(double value);

/* Makes an integer, clamped to the largest that Jansson can hold. */
json_t *json_unsigned(uint64_t value);

/* Makes {"value": 132, "origin": "driver"}. The value is null if the origin is "unavailable". */
json_t *json_figure(twq_figure figure);

/* Makes the array [x, y, z]. */
json_t *json_size3(twq_size3 size);

/* Adds an empty array to `object`, which owns it, and returns the array. */
json_t *json_new_array(json_t *object, const char *key);

/* Returns a member's text, or "" if the member is missing or not a string. */
const char *text_at(const json_t *object, const char *key);

bool text_is(const json_t *object, const char *key, const char *text);

/* Returns a member's value, or NaN if the member is missing or not a number. */
double number_at(const json_t *object, const char *key);

/* Writes to a path that output_claim has accepted. */
int json_write(const json_t *document, const char *path);

#endif
