/* Draws results as an HTML table, with a row for each case and variant and a bar for each device. */
#include "commands/bench/report/page.h"
#include "common/text.h"

#include <math.h>

/* Rates share a scale across the cases. Times differ too much for that, so each case has its own. */
static double full_scale(const json_t *result, const json_t *of_case, const json_t *of_scenario) {
    bool is_time = text_is(result, "unit", "us") || text_is(result, "unit", "ms");
    json_t *alike = entries_where(is_time ? of_case : of_scenario, "unit", text_at(result, "unit"));
    double largest = fmax(entries_largest(alike, "value"), entries_largest(alike, "predicted"));
    json_decref(alike);
    return largest > 0 ? largest : 1;
}

static void put_change(const page *p, const json_t *entry) {
    const json_t *baseline = json_object_get(entry, "baseline");
    if (json_object_get(baseline, "speed") && !text_is(baseline, "change", "none")) {
        page_put(p, "<span class='%s'>%.2f× the baseline</span> ", text_at(baseline, "change"),
                 number_at(baseline, "speed"));
    }
}

static void put_overlap(const page *p, const json_t *overlap) {
    if (json_object_get(overlap, "predicted_speedup")) {
        page_put(p, "<span title='%s'>predicted %.2f×</span> ", text_at(overlap, "reason"),
                 number_at(overlap, "predicted_speedup"));
    }
    /* Rounding to an integer first makes a small loss read 0 rather than -0. */
    page_put(p, "<span>%.0f%% saved, %.0f%% hidden</span> ",
             (double)lround(100 * number_at(overlap, "saved")),
             (double)lround(100 * number_at(overlap, "hidden")));
    put_change(p, overlap);
}

static void put_notes(const page *p, const json_t *result, const json_t *overlaps) {
    if (number_at(result, "spread") > 0) {
        page_put(p, "<span>±%.1f%%</span> ", 100 * number_at(result, "spread"));
    }
    if (json_object_get(result, "ratio")) {
        page_put(p, "<span>%s× %s</span> ", number_text(number_at(result, "ratio")).text,
                 text_at(result, "ratio_to"));
    }
    if (json_object_get(result, "predicted")) {
        page_put(p, "<span>predicted %s</span> ", number_text(number_at(result, "predicted")).text);
    }
    FOR_EACH_ENTRY(overlap, overlaps) {
        if (text_is(overlap, "case", text_at(result, "case")) &&
            text_is(overlap, "variant", text_at(result, "variant")) &&
            text_is(overlap, "device", text_at(result, "device"))) {
            put_overlap(p, overlap);
        }
    }
    put_change(p, result);
}

static void put_bar(const page *p, const json_t *result, size_t device, double scale) {
    page_put(p,
             "<b>%s <small>%s</small></b><span class='track c%zu' title='%s'><i%s style='width:%.1f%%'></i>",
             number_text(number_at(result, "value")).text, entry_unit(result), device % PAGE_COLORS,
             text_at(result, "detail"), json_object_get(result, "better") ? "" : " class=pale",
             100 * fmax(0, number_at(result, "value")) / scale);
    if (json_object_get(result, "predicted")) {
        page_put(p, "<u style='left:%.1f%%'></u>", 100 * fmax(0, number_at(result, "predicted")) / scale);
    }
    page_put(p, "</span>");
}

static void put_row(const page *p, const json_t *row, const json_t *of_case, const json_t *all,
                    const json_t *overlaps) {
    page_put(p, "<td class=variant>%s", text_at(json_array_get(row, 0), "variant"));
    FOR_EACH_ENTRY(device, p->devices) {
        const json_t *result = entry_where(row, "device", text_at(device, "id"));
        page_put(p, "<td>");
        if (json_object_get(result, "value")) {
            page_put(p, "<div class=figure>");
            put_bar(p, result, device_index, full_scale(result, of_case, all));
            page_put(p, "<span class=notes>");
            put_notes(p, result, overlaps);
            page_put(p, "</span></div>");
        } else if (json_object_get(result, "failed")) {
            page_put(p, "<span class=loss>failed: %s</span>", text_at(result, "failed"));
        } else if (result) {
            page_put(p, "<span class=skipped title='%s'>skipped: %s</span>", text_at(result, "skipped"),
                     text_at(result, "skipped"));
        }
    }
    page_put(p, "\n");
}

void page_put_bars(const page *p, const json_t *results, const json_t *overlaps) {
    if (json_array_size(results) == 0) {
        return;
    }
    page_open_table(p, "bars", (const char *const[]){"case", "variant", NULL});
    json_t *cases = GROUPED_BY(results, "case");
    FOR_EACH_ENTRY(of_case, cases) {
        json_t *rows = GROUPED_BY(of_case, "variant");
        page_put(p, "<tbody>");
        FOR_EACH_ENTRY(row, rows) {
            page_put(p, "<tr>");
            if (row_index == 0) {
                page_put(p, "<th rowspan=%zu>%s", json_array_size(rows),
                         text_at(json_array_get(row, 0), "case"));
            }
            put_row(p, row, of_case, results, overlaps);
        }
        json_decref(rows);
    }
    json_decref(cases);
    page_put(p, "</table></div>\n");
}
