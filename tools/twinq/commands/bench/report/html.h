/* twinq bench --html writes the JSON document as one page that needs no script and no other file. */
#ifndef TWINQ_COMMAND_BENCH_REPORT_HTML_H
#define TWINQ_COMMAND_BENCH_REPORT_HTML_H

#include "common/json.h"

/* Writes to a path that output_claim has accepted. */
int html_write(const json_t *document, const char *path);

#endif
