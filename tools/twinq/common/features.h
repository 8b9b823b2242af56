/* Sets of TWQ_FEATURE_* bits, by name. */
#ifndef TWINQ_COMMAND_FEATURES_H
#define TWINQ_COMMAND_FEATURES_H

#include "common/json.h"
#include "common/table.h"

json_t *features_json(twq_features features);

/* Adds rows of two cells, as many as the names need to fit a terminal. */
void features_add_rows(table *t, const char *label, twq_features features);

#endif
