/* Filters and groups the flat lists of the benchmark's JSON document. Unless a function says otherwise,
 * release the JSON value that it returns with json_decref. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_ENTRIES_H
#define TWINQ_COMMAND_BENCH_REPORT_ENTRIES_H

#include "common/json.h"

/* Loops over a JSON array, which may be NULL. It declares `entry`, and its position as `entry_index`. */
#define FOR_EACH_ENTRY(entry, list)                                                        \
    for (size_t entry##_index = 0; entry##_index < json_array_size(list); entry##_index++) \
        for (json_t * (entry) = json_array_get(list, entry##_index); (entry); (entry) = NULL)

/* Returns the entries whose member `key` is this text. */
json_t *entries_where(const json_t *list, const char *key, const char *text);

/* Groups the entries that agree in the text members named by `keys`, which ends in NULL. Returns a list of
 * lists, in order of first appearance. */
json_t *entries_grouped(const json_t *list, const char *const *keys);
#define GROUPED_BY(list, ...) entries_grouped(list, (const char *const[]){__VA_ARGS__, NULL})

/* Joins the members named by `keys` into one string, for use as a key. Release it with free. */
char *entry_identity(const json_t *entry, const char *const *keys);

/* Returns the first entry whose member `key` is this text, or NULL. The list still owns it. */
json_t *entry_where(const json_t *list, const char *key, const char *text);

/* Returns the largest number in the member `key`, or 0. */
double entries_largest(const json_t *list, const char *key);

/* Converts an entry of "overlaps" to the form of a result, whose value is the speed-up. */
json_t *overlap_as_result(json_t *overlap);

/* Returns a result's unit as people write it, such as "µs" for "us". */
const char *entry_unit(const json_t *result);

#endif
