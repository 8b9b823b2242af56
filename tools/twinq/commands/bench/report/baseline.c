#include "commands/bench/report/baseline.h"

#include "commands/bench/report/entries.h"
#include "commands/bench/report/missing.h"
#include "common/errors.h"
#include "common/input.h"
#include "common/memory.h"
#include "common/table.h"
#include "common/text.h"
#include "measure/statistics.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A change counts as noise up to a floor plus the noise of the two runs' spreads. The floor
 * covers what varies between runs but not within one: the GPU's clock, where memory is placed and, on
 * a CPU, other programs. */
static const double GPU_NOISE_FLOOR = 0.05;
static const double CPU_NOISE_FLOOR = 0.25;

static const char *const IDENTITY[] = {"scenario", "case", "variant", "device", NULL};

/* Returns the name of a member that the result lacks or that is invalid, or NULL if there is none. */
static const char *damage_of(const json_t *result) {
    for (const char *const *key = IDENTITY; *key; key++) {
        if (!json_is_string(json_object_get(result, *key))) {
            return *key;
        }
    }
    if (json_object_get(result, "skipped") || json_object_get(result, "failed")) {
        return NULL;
    }
    if (isnan(number_at(result, "value"))) {
        return "value";
    }
    if (json_object_get(result, "spread") && !(number_at(result, "spread") >= 0)) {
        return "spread";
    }
    return json_is_string(json_object_get(result, "unit")) ? NULL : "unit";
}

static int check_document(const char *path, const json_t *baseline) {
    const json_t *results = json_object_get(baseline, "results");
    const char *command = text_at(baseline, "command");
    if (command[0] && !text_is(baseline, "command", "bench")) {
        return fail("--baseline: %s is from twinq %s, not from twinq bench --json", path, command);
    }
    if (number_at(baseline, "schema") > JSON_SCHEMA) {
        return fail("--baseline: %s has schema %g, from a newer twinq; this one reads up to %d", path,
                    number_at(baseline, "schema"), JSON_SCHEMA);
    }
    if (number_at(baseline, "schema") != JSON_SCHEMA || !json_is_array(results)) {
        return fail(
            "--baseline: %s is not from twinq bench --json: it lacks \"schema\": 1 or a list \"results\"",
            path);
    }
    FOR_EACH_ENTRY(result, results) {
        if (damage_of(result)) {
            return fail("--baseline: %s is damaged: result %zu has no valid \"%s\"", path, result_index + 1,
                        damage_of(result));
        }
    }
    return json_array_size(results) > 0 ? 0 : fail("--baseline: %s has no results", path);
}

int baseline_load(const char *path, json_t **baseline) {
    char *text = NULL;
    size_t size = 0;
    int status = input_read(path, &text, &size);
    if (!status) {
        const char *start = skip_byte_order_mark(text);
        json_error_t error;
        *baseline = json_loadb(start, size - (size_t)(start - text), 0, &error);
        status = *baseline
                     ? check_document(path, *baseline)
                     : fail("--baseline: %s is not JSON in UTF-8: line %d: %s", path, error.line, error.text);
    }
    free(text);
    return status;
}

uint64_t baseline_fitted_gemm_size(const json_t *baseline, const twq_device_info *device) {
    const json_t *earlier = entry_where(json_object_get(baseline, "devices"), "id", device->id);
    double size = number_at(earlier, "fitted_gemm_size");
    return text_is(earlier, "name", device->name) && size >= 1 && size <= INT32_MAX ? (uint64_t)size : 0;
}

/* Kernels that are calibrated to a length always take the same time, so for an entry of "overlaps" the value
 * to compare is the speed-up. */
static json_t *as_result(json_t *entry, const char *list) {
    return strcmp(list, "overlaps") == 0 ? overlap_as_result(entry) : json_incref(entry);
}

static json_t *index_measured(const json_t *baseline, const char *list) {
    json_t *index = json_object();
    FOR_EACH_ENTRY(entry, json_object_get(baseline, list)) {
        json_t *result = as_result(entry, list);
        if (number_at(result, "value") > 0 && !json_is_false(json_object_get(result, "verified"))) {
            char *identity = entry_identity(result, IDENTITY);
            json_object_set(index, identity, result);
            free(identity);
        }
        json_decref(result);
    }
    return index;
}

static double noise_between(const json_t *now, const json_t *before, const json_t *device) {
    double floor = text_is(device, "type", "cpu") ? CPU_NOISE_FLOOR : GPU_NOISE_FLOOR;
    return floor + spread_noise(fmax(0, number_at(now, "spread")), fmax(0, number_at(before, "spread")));
}

/* Returns the result's "baseline" member. A yardstick or a derived figure has no "better", and gets NULL,
 * because a change in it says nothing about twinq. */
static json_t *compare_result(const json_t *now, const json_t *before, const json_t *device) {
    double old_value = number_at(before, "value");
    if (!json_object_get(now, "value")) {
        return json_object_get(before, "better")
                   ? json_pack("{s:f, s:s}", "value", old_value, "change", "loss")
                   : NULL;
    }
    if (!json_object_get(now, "better") || !text_is(now, "unit", text_at(before, "unit"))) {
        return NULL;
    }
    double ratio = number_at(now, "value") / old_value;
    double speed = text_is(now, "better", "higher") ? ratio : 1 / ratio;
    double noise = noise_between(now, before, device);
    const char *change = "none";
    if (speed > 1 + noise) {
        change = "gain";
    } else if (1 / speed > 1 + noise) {
        change = "loss";
    }
    return json_pack("{s:f, s:o, s:o, s:s}", "value", old_value, "speed", json_finite(speed), "noise",
                     json_finite(noise), "change", change);
}

static void add_change_row(table *t, const json_t *now, const json_t *before, const json_t *comparison) {
    if (text_is(comparison, "change", "none")) {
        return;
    }
    table_cell(t, "%s", text_is(comparison, "change", "loss") ? "LOSS" : "gain");
    for (const char *const *key = IDENTITY; *key; key++) {
        table_cell(t, "%s", text_at(now, *key));
    }
    short_text was = number_text(number_at(before, "value"));
    if (json_object_get(now, "value")) {
        table_remark(t, "%s -> %s %s: %.2f times the speed, noise %.0f%%", was.text,
                     number_text(number_at(now, "value")).text, entry_unit(now),
                     number_at(comparison, "speed"), 100 * number_at(comparison, "noise"));
    } else {
        table_remark(t, "%s %s -> %s", was.text, entry_unit(before),
                     json_object_get(now, "failed") ? "failed" : "skipped");
    }
}

static void add_cautions(table *t, const json_t *baseline, const json_t *document) {
    FOR_EACH_ENTRY(device, json_object_get(document, "devices")) {
        const json_t *earlier =
            entry_where(json_object_get(baseline, "devices"), "id", text_at(device, "id"));
        if (earlier && !text_is(earlier, "name", text_at(device, "name"))) {
            table_remark(t, "%s was other hardware then: %s.", text_at(device, "id"),
                         text_at(earlier, "name"));
        }
    }
    if (json_is_true(json_object_get(baseline, "quick")) !=
        json_is_true(json_object_get(document, "quick"))) {
        table_remark(t, "Only one of the runs was --quick, which sizes the work differently.");
    }
}

typedef struct tally {
    int compared, losses, gains;
    table changes;
    json_t *unmatched; /* the baseline's results that this run lacks, by identity */
} tally;

static void compare_list(const json_t *baseline, const json_t *document, const char *list, tally *seen) {
    json_t *earlier = index_measured(baseline, list);
    FOR_EACH_ENTRY(entry, json_object_get(document, list)) {
        json_t *now = as_result(entry, list);
        char *identity = entry_identity(now, IDENTITY);
        const json_t *before = json_object_get(earlier, identity);
        const json_t *device =
            entry_where(json_object_get(document, "devices"), "id", text_at(now, "device"));
        json_t *comparison = before ? compare_result(now, before, device) : NULL;
        if (comparison) {
            json_object_set_new(entry, "baseline", comparison);
            seen->compared++;
            seen->losses += text_is(comparison, "change", "loss");
            seen->gains += text_is(comparison, "change", "gain");
            add_change_row(&seen->changes, now, before, comparison);
        }
        json_object_del(earlier, identity);
        free(identity);
        json_decref(now);
    }
    json_object_update(seen->unmatched, earlier);
    json_decref(earlier);
}

static json_t *list_missing(json_t *unmatched, const json_t *baseline, const json_t *document,
                            const run_scope *scope) {
    json_t *missing = json_array();
    const char *identity;
    json_t *result;
    json_object_foreach(unmatched, identity, result) {
        char *reason = missing_reason(result, baseline, document, scope);
        if (reason) {
            json_t *entry = json_pack("{s:o}", "reason", json_text(reason));
            for (const char *const *key = IDENTITY; *key; key++) {
                json_object_set(entry, *key, json_object_get(result, *key));
            }
            json_array_append_new(missing, entry);
        }
        free(reason);
    }
    return missing;
}

static void add_missing_rows(table *t, const json_t *missing, size_t left_out) {
    json_t *groups = GROUPED_BY(missing, "reason");
    FOR_EACH_ENTRY(group, groups) {
        table_cell(t, "LOSS");
        table_remark(t, "%s missing: %s", count_text(json_array_size(group), "result").text,
                     text_at(json_array_get(group, 0), "reason"));
    }
    json_decref(groups);
    if (left_out > 0) {
        table_remark(t, "This run did not ask for %s of the baseline.", count_text(left_out, "result").text);
    }
}

void baseline_compare(const json_t *baseline, const char *path, json_t *document, const run_scope *scope) {
    tally seen = {.changes.indent = 2, .unmatched = json_object()};
    compare_list(baseline, document, "results", &seen);
    compare_list(baseline, document, "overlaps", &seen);
    json_t *missing = list_missing(seen.unmatched, baseline, document, scope);
    size_t missing_count = json_array_size(missing);
    json_object_set_new(document, "baseline",
                        json_pack("{s:o, s:i, s:o, s:i, s:o}", "path", json_text(path), "compared",
                                  seen.compared, "losses", json_unsigned((size_t)seen.losses + missing_count),
                                  "gains", seen.gains, "missing", missing));
    printf("\nAgainst the baseline: %d compared, %d worse and %d better beyond the noise, %zu missing.\n",
           seen.compared, seen.losses, seen.gains, missing_count);
    add_missing_rows(&seen.changes, missing, json_object_size(seen.unmatched) - missing_count);
    add_cautions(&seen.changes, baseline, document);
    table_print(&seen.changes);
    json_decref(seen.unmatched);
}

int baseline_judge(const json_t *document) {
    const json_t *outcome = json_object_get(document, "baseline");
    const json_t *missing = json_object_get(outcome, "missing");
    if (json_array_size(missing) > 0) {
        return fail("a loss against %s, with %s missing: %s", text_at(outcome, "path"),
                    count_text(json_array_size(missing), "result").text,
                    text_at(json_array_get(missing, 0), "reason"));
    }
    if (number_at(outcome, "compared") == 0) {
        return fail("--baseline: %s has no result with a scenario, case, variant and device of this run",
                    text_at(outcome, "path"));
    }
    if (number_at(outcome, "losses") > 0) {
        return fail("a loss beyond the noise against %s, in %.0f of %.0f results", text_at(outcome, "path"),
                    number_at(outcome, "losses"), number_at(outcome, "compared"));
    }
    return 0;
}
