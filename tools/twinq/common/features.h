/* Shows a set of TWQ_FEATURE_* bits as a list of names. */
#ifndef TWINQ_COMMAND_FEATURES_H
#define TWINQ_COMMAND_FEATURES_H

#include "common/json.h"
#include "common/table.h"

/* Returns a new array of the names. */
json_t *features_json(twq_features features);

/* Adds the label and the names to a table, wrapped over as many rows as a terminal's width needs. */
void features_add_rows(table *t, const char *label, twq_features features);

/* The same for any array of names, with `indent` before those of each row. */
void names_add_rows(table *t, const char *label, const char *indent, const json_t *names);

#endif
