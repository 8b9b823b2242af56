#include "commands/bench/report/html.h"

#include "base/os/command/libc.h"
#include "commands/bench/report/page.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/text.h"

extern const char report_style[]; /* page.css, embedded by CMakeLists.txt */

static json_t *of_scenario(const page *p, const char *list, const json_t *scenario) {
    return entries_where(json_object_get(p->document, list), "scenario", text_at(scenario, "name"));
}

static void put_alerts(const page *p) {
    FOR_EACH_ENTRY(note, json_object_get(p->document, "notes")) {
        page_put(p, "<p class=alert>%s</p>\n", json_string_value(note));
    }
    FOR_EACH_ENTRY(result, json_object_get(p->document, "results")) {
        if (json_object_get(result, "failed")) {
            page_put(p, "<p class='alert loss'>Failed on %s: %s, %s: %s</p>\n", text_at(result, "device"),
                     text_at(result, "scenario"), text_at(result, "case"), text_at(result, "failed"));
        }
    }
    const json_t *baseline = json_object_get(p->document, "baseline");
    if (baseline) {
        page_put(p,
                 "<p class='alert %s'>Against %s: %.0f compared, %.0f worse and %.0f better beyond the "
                 "noise.</p>\n",
                 number_at(baseline, "losses") > 0 ? "loss" : "", text_at(baseline, "path"),
                 number_at(baseline, "compared"), number_at(baseline, "losses"),
                 number_at(baseline, "gains"));
    }
    json_t *missing = GROUPED_BY(json_object_get(baseline, "missing"), "reason");
    FOR_EACH_ENTRY(group, missing) {
        page_put(p, "<p class='alert loss'>Missing: %s</p>\n", text_at(json_array_get(group, 0), "reason"));
    }
    json_decref(missing);
}

static void put_header(const page *p) {
    page_put(p,
             "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
             "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
             "<title>twinq benchmark: %s</title>\n<style>\n",
             text_at(json_array_get(p->devices, 0), "name"));
    fputs(report_style, p->out);
    page_put(p, "</style>\n<body class=devices-%zu>\n<header><h1>twinq benchmark</h1><ul>",
             json_array_size(p->devices));
    FOR_EACH_ENTRY(device, p->devices) {
        page_put(p, "<li>");
        page_put_device(p, device_index);
        page_put(p, "%s <span class=notes>%s, %s, %s</span>", text_at(device, "name"),
                 text_at(device, "type"), bytes_text((uint64_t)number_at(device, "device_local_bytes")).text,
                 text_at(device, "driver"));
    }
    page_put(p, "</ul>\n");
    put_alerts(p);
    page_put(p, "</header>\n");
}

/* Writes a device's verdicts or, if it has none, the reason why the scenario was skipped. */
static void put_verdict_cell(const page *p, const json_t *verdicts, const json_t *results,
                             const char *device) {
    page_put(p, "<td>");
    FOR_EACH_ENTRY(verdict, verdicts) {
        if (text_is(verdict, "device", device)) {
            page_put(p, "<p>%s</p>", text_at(verdict, "text"));
        }
    }
    const json_t *first = entry_where(results, "device", device);
    if (!entry_where(verdicts, "device", device) && json_object_get(first, "skipped")) {
        page_put(p, "<p class=notes>Skipped: %s</p>", text_at(first, "skipped"));
    }
}

static void put_prediction_row(const page *p) {
    const json_t *scores = json_object_get(p->document, "predictions");
    if (json_array_size(scores) == 0) {
        return;
    }
    page_put(p, "<tr><th>predictions<p class=notes>Does the model of overlap hold?</p>");
    FOR_EACH_ENTRY(device, p->devices) {
        const json_t *score = entry_where(scores, "device", text_at(device, "id"));
        page_put(p, "<td>");
        if (score) {
            page_put(
                p,
                "<p>The predicted speed-up was within %.0f%% of the measured one in %.0f of %.0f cases.</p>",
                100 * number_at(score, "tolerance"), number_at(score, "within"), number_at(score, "cases"));
        }
    }
}

static void put_verdicts(const page *p) {
    page_put(p, "<section><h2>Verdicts</h2>");
    page_open_table(p, "verdicts", (const char *const[]){"question", NULL});
    FOR_EACH_ENTRY(scenario, json_object_get(p->document, "scenarios")) {
        json_t *verdicts = of_scenario(p, "verdicts", scenario);
        json_t *results = of_scenario(p, "results", scenario);
        page_put(p, "<tr><th><a href='#%s'>%s</a><p class=notes>%s</p>", text_at(scenario, "name"),
                 text_at(scenario, "name"), text_at(scenario, "question"));
        FOR_EACH_ENTRY(device, p->devices) {
            put_verdict_cell(p, verdicts, results, text_at(device, "id"));
        }
        page_put(p, "\n");
        json_decref(results);
        json_decref(verdicts);
    }
    put_prediction_row(p);
    page_put(p, "</table></div></section>\n");
}

static void put_summaries(const page *p, const json_t *summaries) {
    if (json_array_size(summaries) == 0) {
        return;
    }
    page_open_table(p, "summaries", (const char *const[]){"geometric mean of the ratios", NULL});
    json_t *rows = GROUPED_BY(summaries, "name");
    FOR_EACH_ENTRY(row, rows) {
        page_put(p, "<tr><th>%s", text_at(json_array_get(row, 0), "name"));
        FOR_EACH_ENTRY(device, p->devices) {
            const json_t *summary = entry_where(row, "device", text_at(device, "id"));
            page_put(p, "<td>");
            if (summary) {
                page_put(p, "<b>%.2f×</b> <span class=notes>lowest %.2f, of %.0f</span>",
                         number_at(summary, "geometric_mean"), number_at(summary, "lowest"),
                         number_at(summary, "cases"));
            }
        }
        page_put(p, "\n");
    }
    json_decref(rows);
    page_put(p, "</table></div>\n");
}

static void put_scenario(const page *p, const json_t *scenario) {
    json_t *results = of_scenario(p, "results", scenario);
    json_t *overlaps = of_scenario(p, "overlaps", scenario);
    json_t *timelines = of_scenario(p, "timelines", scenario);
    json_t *summaries = of_scenario(p, "summaries", scenario);
    page_put(p, "<section id='%s'><h2>%s <span>%s</span></h2>\n", text_at(scenario, "name"),
             text_at(scenario, "name"), text_at(scenario, "question"));
    put_summaries(p, summaries);
    bool has_curves = page_put_curves(p, results, overlaps);
    page_put_timelines(p, timelines);
    /* If there are curves, they show the main result, and the long table starts folded. */
    if (has_curves) {
        page_put(p, "<details><summary>All figures</summary>");
        page_put_bars(p, results, overlaps);
        page_put(p, "</details>");
    } else {
        page_put_bars(p, results, overlaps);
    }
    page_put(p, "</section>\n");
    json_decref(summaries);
    json_decref(timelines);
    json_decref(overlaps);
    json_decref(results);
}

int html_write(const json_t *document, const char *path) {
    char *text = NULL;
    size_t size = 0;
    page p = {or_out_of_memory(open_memstream(&text, &size)), document, json_object_get(document, "devices")};
    put_header(&p);
    put_verdicts(&p);
    FOR_EACH_ENTRY(scenario, json_object_get(document, "scenarios")) {
        put_scenario(&p, scenario);
    }
    page_put(
        &p,
        "<footer>twinq %s%s. Each figure is a median ± its interquartile range, from runs whose outputs were "
        "checked. A pale bar is a yardstick or a derived figure; a tick is a prediction.</footer>\n</html>\n",
        text_at(document, "version"),
        json_is_true(json_object_get(document, "quick")) ? ", a quick run" : "");
    int status = fclose(p.out) == 0 ? output_write(path, text, size) : fail("out of host memory");
    free(text);
    return status;
}
