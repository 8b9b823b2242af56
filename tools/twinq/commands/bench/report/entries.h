/* Sorting out the flat lists of the benchmark's JSON document. Results are new; release them with
 * json_decref. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_ENTRIES_H
#define TWINQ_COMMAND_BENCH_REPORT_ENTRIES_H

#include "common/json.h"

/* Declares `entry` and walks a JSON array, which may be NULL. */
#define FOR_EACH_ENTRY(entry, list)                                                        \
    for (size_t entry##_index = 0; entry##_index < json_array_size(list); entry##_index++) \
        for (json_t * (entry) = json_array_get(list, entry##_index); (entry); (entry) = NULL)

/* The entries whose member `key` is this text. */
json_t *entries_where(const json_t *list, const char *key, const char *text);

/* A list of lists, each of entries that agree in the text members named by `keys`, which ends in NULL. The
 * order is that of first appearance. */
json_t *entries_grouped(const json_t *list, const char *const *keys);
#define GROUPED_BY(list, ...) entries_grouped(list, (const char *const[]){__VA_ARGS__, NULL})

/* The members named by `keys` as one text, equal for entries that agree in them. Release it with free. */
char *entry_identity(const json_t *entry, const char *const *keys);

/* The first entry whose member `key` is this text, or NULL. The list keeps it. */
json_t *entry_where(const json_t *list, const char *key, const char *text);

/* The largest number in the member `key`, or 0. */
double entries_largest(const json_t *list, const char *key);

/* An entry of "overlaps" in the form of a result, whose value is the speed-up. */
json_t *overlap_as_result(json_t *overlap);

/* A result's unit as people write it. */
const char *entry_unit(const json_t *result);

#endif
