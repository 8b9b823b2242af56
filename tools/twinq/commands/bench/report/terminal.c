#include "commands/bench/report/terminal.h"

#include "common/memory.h"
#include "common/progress.h"
#include "common/table.h"
#include "common/text.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Columns have at least these widths, so that the scenarios' parts line up as one table. */
enum { CASE_WIDTH = 32, VARIANT_WIDTH = 18, DEVICE_WIDTH = 36 };

typedef struct section {
    const json_t *document;
    const json_t *devices;
    const char *scenario;
    table rows;
    json_t *problems; /* a set of the lines that explain "skipped" and "FAILED" */
} section;

void print_heading(const json_t *document) {
    erase_progress();
    table devices = {0};
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(document, "devices"), index, entry) {
        table_cell(&devices, "%s", text_at(entry, "id"));
        table_remark(&devices, "%s (%s)", text_at(entry, "name"), text_at(entry, "type"));
    }
    json_array_foreach(json_object_get(document, "notes"), index, entry) {
        table_remark(&devices, "%s", json_string_value(entry));
    }
    table_print(&devices);
    puts("Each figure is a median ± its interquartile range, from runs whose outputs were checked.");
    fflush(stdout);
}

/* Returns the first entry of `list`, within the section's scenario and on `device`, that has the same `key`
 * and `second_key` as `like`. A NULL `second_key` or `device` matches any. */
static const json_t *find(const section *part, const char *list, const json_t *like, const char *key,
                          const char *second_key, const json_t *device) {
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(part->document, list), index, entry) {
        if (text_is(entry, "scenario", part->scenario) && text_is(entry, key, text_at(like, key)) &&
            (!second_key || text_is(entry, second_key, text_at(like, second_key))) &&
            (!device || text_is(entry, "device", text_at(device, "id")))) {
            return entry;
        }
    }
    return NULL;
}

/* The symbols are padded here, because printf would count their two bytes as two columns. */
static const char *printed_unit(const json_t *result) {
    if (text_is(result, "unit", "us")) {
        return "µs     ";
    }
    return text_is(result, "unit", "x") ? "×      " : text_at(result, "unit");
}

static short_text describe_result(const json_t *result) {
    if (!json_object_get(result, "value")) {
        return format_short("%s", json_object_get(result, "skipped") ? "skipped" : " FAILED");
    }
    short_text note = {0};
    if (json_object_get(result, "ratio")) {
        note =
            format_short("%s× %s", number_text(number_at(result, "ratio")).text, text_at(result, "ratio_to"));
    }
    double spread = 100 * number_at(result, "spread");
    short_text noise = spread > 0 ? format_short("±%.1f%%", spread) : format_short("%s", "");
    return format_short("%7s %-7s %-*s %s", number_text(number_at(result, "value")).text,
                        printed_unit(result), spread > 0 ? 7 : 6, noise.text, note.text);
}

static short_text describe_prediction(const json_t *result) {
    return format_short("%7s %s", number_text(number_at(result, "predicted")).text, printed_unit(result));
}

static short_text describe_detail(const json_t *result) {
    return format_short("%s", text_at(result, "detail"));
}

static short_text describe_overlap(const json_t *overlap) {
    return format_short("%7ld %% saved, %ld%% hidden", lround(100 * number_at(overlap, "saved")),
                        lround(100 * number_at(overlap, "hidden")));
}

static short_text describe_predicted_speedup(const json_t *overlap) {
    return format_short("%7s × (%s)", number_text(number_at(overlap, "predicted_speedup")).text,
                        text_at(overlap, "cause"));
}

static short_text describe_summary(const json_t *ratios) {
    short_text mean = number_text(number_at(ratios, "geometric_mean"));
    if (number_at(ratios, "cases") == 1) {
        return format_short("%7s ×", mean.text);
    }
    return format_short("%7s ×, lowest %s", mean.text, number_text(number_at(ratios, "lowest")).text);
}

/* A kind of row. For each device, a row shows that device's counterpart of a given entry. */
typedef struct row_kind {
    const char *list;
    const char *key, *second_key; /* the members in which counterparts agree */
    const char *needed;           /* an entry without this member leaves its cell empty */
    short_text (*describe)(const json_t *entry);
} row_kind;

static const row_kind RESULT_ROW = {"results", "case", "variant", "variant", describe_result};
static const row_kind PREDICTION_ROW = {"results", "case", "variant", "predicted", describe_prediction};
static const row_kind DETAIL_ROW = {"results", "case", "variant", "detail", describe_detail};
static const row_kind OVERLAP_ROW = {"overlaps", "case", "variant", "saved", describe_overlap};
static const row_kind SPEEDUP_ROW = {"overlaps", "case", "variant", "predicted_speedup",
                                     describe_predicted_speedup};
static const row_kind SUMMARY_ROW = {"summaries", "name", NULL, "name", describe_summary};

static void trim_end(char *text) {
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--) {
        text[length - 1] = '\0';
    }
}

static void add_row(section *part, const row_kind *kind, const json_t *like, const char *first,
                    const char *second) {
    size_t count = json_array_size(part->devices);
    short_text *cells = allocate(count, sizeof *cells);
    bool shows_any = false;
    for (size_t i = 0; i < count; i++) {
        const json_t *entry =
            find(part, kind->list, like, kind->key, kind->second_key, json_array_get(part->devices, i));
        if (json_object_get(entry, kind->needed)) {
            cells[i] = kind->describe(entry);
            trim_end(cells[i].text);
            shows_any = true;
        }
    }
    if (shows_any) {
        table_cell(&part->rows, "%s", first);
        table_cell(&part->rows, "%s", second);
        for (size_t i = 0; i < count; i++) {
            table_cell(&part->rows, "%s", cells[i].text);
        }
        table_end_row(&part->rows);
    }
    free(cells);
}

static void note_problem(section *part, const json_t *result) {
    const char *device = text_at(result, "device");
    char *line = NULL;
    if (json_object_get(result, "skipped")) {
        line = format_text("skipped on %s: %s", device, text_at(result, "skipped"));
    } else if (json_object_get(result, "failed")) {
        line =
            format_text("FAILED on %s: %s: %s", device, text_at(result, "case"), text_at(result, "failed"));
    }
    if (line) {
        json_object_set_new(part->problems, line, json_null());
        free(line);
    }
}

/* Adds the rows of one case, given its first result. */
static void add_case(section *part, const json_t *first) {
    size_t index;
    json_t *result;
    json_array_foreach(json_object_get(part->document, "results"), index, result) {
        if (!text_is(result, "scenario", part->scenario) ||
            !text_is(result, "case", text_at(first, "case"))) {
            continue;
        }
        note_problem(part, result);
        if (result == find(part, "results", result, "case", "variant", NULL)) {
            add_row(part, &RESULT_ROW, result, result == first ? text_at(result, "case") : "",
                    text_at(result, "variant"));
            add_row(part, &PREDICTION_ROW, result, "", "  predicted");
            add_row(part, &SPEEDUP_ROW, result, "", "  predicted");
            add_row(part, &OVERLAP_ROW, result, "", "  overlap");
            add_row(part, &DETAIL_ROW, result, "", "  with");
        }
    }
}

static void add_column_titles(section *part) {
    table_cell(&part->rows, "%-*s", CASE_WIDTH, "case");
    table_cell(&part->rows, "%-*s", VARIANT_WIDTH, "variant");
    size_t index;
    json_t *device;
    json_array_foreach(part->devices, index, device) {
        bool is_last = index + 1 == json_array_size(part->devices);
        short_text title =
            format_short("%s%s", text_at(device, "id"), text_is(device, "type", "cpu") ? " (a CPU)" : "");
        table_cell(&part->rows, "%-*s", is_last ? 0 : DEVICE_WIDTH, title.text);
    }
    table_end_row(&part->rows);
}

void print_scenario(const json_t *document, const json_t *scenario) {
    section part = {.document = document,
                    .devices = json_object_get(document, "devices"),
                    .scenario = text_at(scenario, "name"),
                    .rows = {.indent = 2},
                    .problems = json_object()};
    add_column_titles(&part);
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(document, "results"), index, entry) {
        if (entry == find(&part, "results", entry, "case", NULL, NULL)) {
            add_case(&part, entry);
        }
    }
    json_array_foreach(json_object_get(document, "summaries"), index, entry) {
        if (entry == find(&part, "summaries", entry, "name", NULL, NULL)) {
            add_row(&part, &SUMMARY_ROW, entry, text_at(entry, "name"), "geometric mean");
        }
    }
    const char *line;
    json_object_foreach(part.problems, line, entry) {
        table_remark(&part.rows, "%s", line);
    }
    json_array_foreach(json_object_get(document, "verdicts"), index, entry) {
        if (text_is(entry, "scenario", part.scenario)) {
            table_remark(&part.rows, "=> %s: %s", text_at(entry, "device"), text_at(entry, "text"));
        }
    }
    erase_progress();
    printf("\n%s: %s\n", part.scenario, text_at(scenario, "question"));
    table_print(&part.rows);
    fflush(stdout);
    json_decref(part.problems);
}

void print_ending(const json_t *document) {
    size_t index;
    json_t *score;
    json_array_foreach(json_object_get(document, "predictions"), index, score) {
        double cases = number_at(score, "cases");
        double within = number_at(score, "within");
        printf("%s%s: the predicted speed-up was within %.0f%% of the measured one in %.0f of %.0f cases "
               "(%.0f%%).\n",
               index == 0 ? "\n" : "", text_at(score, "device"), 100 * number_at(score, "tolerance"), within,
               cases, 100 * within / cases);
    }
}
