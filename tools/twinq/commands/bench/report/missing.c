#include "commands/bench/report/missing.h"

#include "base/os/command/libc.h"
#include "commands/bench/report/entries.h"
#include "common/text.h"

#include <ctype.h>
#include <string.h>

/* Applies the library's rules for selectors to a device that is gone, since the library can match only
 * devices that are present. A selector that is an id never matches here: had it named the missing device, the
 * run would already have failed. */
static bool would_select(const char *selector, const char *id, const json_t *device) {
    size_t backend_length = strcspn(id, ":");
    if (strncasecmp(selector, id, backend_length) == 0 && strchr(":", selector[backend_length])) {
        selector += backend_length + (selector[backend_length] == ':');
        if (isdigit((unsigned char)selector[0]) && strlen(selector) <= 2) {
            return false;
        }
    }
    const char *uuid = text_at(device, "uuid");
    return !selector[0] || strcasecmp(selector, "all") == 0 ||
           strcasestr(text_at(device, "name"), selector) || (uuid[0] && strcasestr(selector, uuid));
}

static bool is_device_wanted(const run_scope *scope, const char *id, const json_t *device) {
    for (size_t i = 0; i < scope->selector_count; i++) {
        if (would_select(scope->selectors[i], id, device)) {
            return true;
        }
    }
    return scope->selector_count == 0;
}

/* Returns the entry of a whole scenario or a whole case that was skipped or failed, if there
 * is one for `result`. */
static const json_t *find_problem(const json_t *document, const json_t *result) {
    FOR_EACH_ENTRY(entry, json_object_get(document, "results")) {
        if (!json_object_get(entry, "value") && text_is(entry, "variant", "all") &&
            text_is(entry, "scenario", text_at(result, "scenario")) &&
            text_is(entry, "device", text_at(result, "device")) &&
            (text_is(entry, "case", "all") || text_is(entry, "case", text_at(result, "case")))) {
            return entry;
        }
    }
    return NULL;
}

/* --quick and GEMM's options decide which cases and variants a scenario has. Files of version 0.1 do not
 * record GEMM's options. */
static bool asks_for_same_cases(const json_t *baseline, const json_t *document, const char *scenario) {
    return json_is_true(json_object_get(baseline, "quick")) ==
               json_is_true(json_object_get(document, "quick")) &&
           (strcmp(scenario, "gemm") != 0 ||
            json_equal(json_object_get(baseline, "gemm_options"), json_object_get(document, "gemm_options")));
}

char *missing_reason(const json_t *result, const json_t *baseline, const json_t *document,
                     const run_scope *scope) {
    const char *scenario = text_at(result, "scenario");
    const char *case_name = text_at(result, "case");
    const char *id = text_at(result, "device");
    bool has_scenario = entry_where(json_object_get(document, "scenarios"), "name", scenario);
    if ((!has_scenario && scope->names_scenarios) ||
        !passes_filters(case_name, scope->case_filters, scope->case_filter_count)) {
        return NULL;
    }
    if (!entry_where(json_object_get(document, "devices"), "id", id)) {
        const json_t *device = entry_where(json_object_get(baseline, "devices"), "id", id);
        if (!is_device_wanted(scope, id, device)) {
            return NULL;
        }
        return format_text("the device %s (%s) is gone", id, device ? text_at(device, "name") : "unnamed");
    }
    if (!has_scenario) {
        return format_text("the scenario %s is gone", scenario);
    }
    const json_t *problem = find_problem(document, result);
    if (problem) {
        bool failed = json_object_get(problem, "failed");
        return format_text(
            "%s, %s on %s %s: %s", scenario, text_is(problem, "case", "all") ? "every case" : case_name, id,
            failed ? "failed" : "was skipped", text_at(problem, failed ? "failed" : "skipped"));
    }
    /* A result without "better" is a yardstick or a derived figure. */
    if (!json_object_get(result, "better") || !asks_for_same_cases(baseline, document, scenario)) {
        return NULL;
    }
    return format_text("%s, %s, %s on %s was not measured", scenario, case_name, text_at(result, "variant"),
                       id);
}
