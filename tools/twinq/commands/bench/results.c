#include "commands/bench/results.h"

#include "measure/statistics.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    double scale; /* converts from seconds, or from operations or bytes per second */
    bool is_rate;
} UNITS[] = {
    /* clang-format off */
    [UNIT_TFLOPS] = {"TFLOP/s", 1e-12, true},
    [UNIT_GBPS] = {"GB/s", 1e-9, true},
    [UNIT_MICROSECONDS] = {"us", 1e6, false},
    [UNIT_MILLISECONDS] = {"ms", 1e3, false},
    [UNIT_PERCENT] = {"%", 1, false},
    /* clang-format on */
};

static const double NOISY_SPREAD = 0.1;

void results_begin(json_t *document, bool quick) {
    static const char *const lists[] = {"notes",     "scenarios", "verdicts", "predictions",
                                        "summaries", "results",   "overlaps", "timelines"};
    json_object_set_new(document, "quick", json_boolean(quick));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_object_set_new(document, lists[i], json_array());
    }
}

json_t *results_add(bench *b, const char *list, const char *variant_name) {
    const char *case_name = b->case_name ? b->case_name : "all";
    json_t *entry = json_pack("{s:s, s:s*, s:s, s:s*}", "scenario", b->scenario, "case",
                              variant_name ? case_name : NULL, "device", b->info.id, "variant", variant_name);
    json_array_append_new(json_object_get(b->document, list), entry);
    return entry;
}

void results_set_number(json_t *entry, const char *key, double value) {
    if (isfinite(value)) {
        json_object_set_new(entry, key, json_real(value));
    }
}

void results_set_sweep(json_t *entry, sweep_point point) {
    if (point.name) {
        json_object_set_new(
            entry, "sweep",
            json_pack("{s:s, s:s, s:f}", "name", point.name, "axis", point.axis, "x", point.x));
    }
}

static double value_at(const variant *v, unit in, double seconds) {
    double amount = v->amount > 0 ? v->amount : 1;
    return UNITS[in].scale * (UNITS[in].is_rate ? amount / seconds : seconds / amount);
}

double variant_value(const variant *v, unit in) {
    return value_at(v, in, v->seconds);
}

json_t *bench_report_figure(bench *b, const char *variant_name, double value, unit in) {
    json_t *entry = results_add(b, "results", variant_name);
    results_set_number(entry, "value", value);
    json_object_set_new(entry, "unit", json_string(UNITS[in].name));
    results_set_number(entry, "spread", 0);
    json_object_set_new(entry, "verified", json_true());
    return entry;
}

void bench_report_problem(bench *b, const char *variant_name, problem cause) {
    json_t *entry = results_add(b, "results", variant_name);
    json_object_set_new(entry, cause.is_failure ? "failed" : "skipped", json_text(cause.text));
    if (cause.is_failure) {
        json_object_set_new(entry, "verified", json_false());
        b->failed = true;
    }
}

static void set_ratio(json_t *entry, const variant *v, const variant *variants, size_t count, unit in) {
    for (const variant *other = variants; v->ratio_to && other < variants + count; other++) {
        if (was_measured(other) && strcmp(other->name, v->ratio_to) == 0) {
            double ratio = variant_value(v, in) / variant_value(other, in);
            results_set_number(entry, "ratio", UNITS[in].is_rate ? ratio : 1 / ratio);
            json_object_set_new(entry, "ratio_to", json_string(other->name));
        }
    }
}

void bench_report(bench *b, const variant *variants, size_t count, unit in) {
    for (const variant *v = variants; v < variants + count; v++) {
        if (v->problem.text) {
            bench_report_problem(b, v->name, v->problem);
            continue;
        }
        json_t *entry = bench_report_figure(b, v->name, variant_value(v, in), in);
        results_set_number(entry, "spread", v->spread);
        if (!v->is_reference) {
            json_object_set_new(entry, "better", json_string(UNITS[in].is_rate ? "higher" : "lower"));
        }
        results_set_number(entry, "seconds", v->seconds);
        json_object_set_new(entry, "samples", json_unsigned(v->samples));
        set_ratio(entry, v, variants, count, in);
        if (v->predicted_seconds > 0) {
            results_set_number(entry, "predicted", value_at(v, in, v->predicted_seconds));
        }
        if (v->detail) {
            json_object_set_new(entry, "detail", json_text(v->detail));
        }
        results_set_sweep(entry, v->sweep);
    }
}

void bench_compare(bench *b, variant *variants, size_t count, unit in) {
    bench_measure(b, variants, count);
    bench_report(b, variants, count, in);
}

double bench_report_summary(bench *b, const char *name, const double *ratios, size_t count) {
    if (count == 0) {
        return NAN;
    }
    double lowest = INFINITY;
    for (size_t i = 0; i < count; i++) {
        lowest = fmin(lowest, ratios[i]);
    }
    double mean = geometric_mean(ratios, count);
    json_t *entry = results_add(b, "summaries", NULL);
    json_object_set_new(entry, "name", json_string(name));
    json_object_set_new(entry, "cases", json_unsigned(count));
    results_set_number(entry, "geometric_mean", mean);
    results_set_number(entry, "lowest", lowest);
    return mean;
}

/* Returns the median spread of the scenario's timings on this device. */
static double typical_spread(bench *b) {
    const json_t *results = json_object_get(b->document, "results");
    double *spreads = bench_allocate(b, json_array_size(results), sizeof *spreads);
    size_t count = 0;
    size_t index;
    json_t *result;
    json_array_foreach(results, index, result) {
        if (json_object_get(result, "samples") && text_is(result, "scenario", b->scenario) &&
            text_is(result, "device", b->info.id)) {
            spreads[count++] = number_at(result, "spread");
        }
    }
    return count ? summarize(spreads, count).median : 0;
}

void bench_verdict(bench *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    double spread = typical_spread(b);
    const char *sentence = text;
    if (spread > NOISY_SPREAD) {
        sentence = bench_text(b, "(Unsure: the samples spread by %.0f%%.) %s", 100 * spread, text);
    }
    json_object_set_new(results_add(b, "verdicts", NULL), "text", json_text(sentence));
    free(text);
}

json_t *bench_timeline(bench *b, const char *variant_name) {
    json_t *spans = json_array();
    json_object_set_new(results_add(b, "timelines", variant_name), "spans", spans);
    return spans;
}

void timeline_add(json_t *spans, const char *lane, const char *label, double start, double end) {
    json_array_append_new(
        spans, json_pack("{s:s, s:s, s:f, s:f}", "lane", lane, "label", label, "start", start, "end", end));
}
