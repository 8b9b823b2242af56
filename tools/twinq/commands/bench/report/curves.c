/* Draws sweeps as line charts. A chart has a panel for each device, and its panels share their scales so that
 * the devices are easy to compare. */
#include "commands/bench/report/page.h"
#include "common/text.h"

#include <math.h>

enum { WIDTH = 540, HEIGHT = 270, LEFT = 52, RIGHT = 516, TOP = 12, BOTTOM = 226, TICKS = 5, LOG_TICKS = 9 };
/* An axis is logarithmic if its largest value is at least this many times its smallest. */
enum { LOGARITHMIC_FROM = 20 };

typedef struct axis {
    double low, high;
    bool logarithmic;
    double step; /* the difference between two ticks, or their ratio on a logarithmic axis */
} axis;

typedef struct chart {
    axis x, y;
    json_t *curves; /* the points, grouped by their curve */
} chart;

/* Fits an axis to two members of the points. If it is logarithmic, its ticks are powers of `base`. A base of
 * 0 keeps it linear. */
static axis fit_axis(const json_t *points, const char *key, const char *second_key, double base) {
    double low = INFINITY;
    double high = -INFINITY;
    FOR_EACH_ENTRY(point, points) {
        low = fmin(low, fmin(number_at(point, key), number_at(point, second_key)));
        high = fmax(high, fmax(number_at(point, key), number_at(point, second_key)));
    }
    if (base > 0 && low > 0 && high / low >= LOGARITHMIC_FROM) {
        double first = floor(log2(low) / log2(base));
        double last = ceil(log2(high) / log2(base));
        return (axis){pow(base, first), pow(base, last), true, pow(base, ceil((last - first) / LOG_TICKS))};
    }
    low = fmin(low, 0);
    high = high > low ? high : low + 1;
    double step = round_step(high - low, TICKS);
    return (axis){floor(low / step) * step, ceil(high / step) * step, false, step};
}

static double share_of(axis a, double value) {
    return a.logarithmic ? log(value / a.low) / log(a.high / a.low) : (value - a.low) / (a.high - a.low);
}

static double x_of(const chart *c, double value) {
    return LEFT + (RIGHT - LEFT) * share_of(c->x, value);
}

static double y_of(const chart *c, double value) {
    return BOTTOM - (BOTTOM - TOP) * share_of(c->y, value);
}

/* Returns a tick's value, or NaN past the last tick. */
static double tick_at(axis a, int index) {
    double value = a.logarithmic ? a.low * pow(a.step, index) : a.low + a.step * index;
    return share_of(a, value) < 1 + 1e-9 ? value : NAN;
}

static void put_axes(const page *p, const chart *c, const char *x_title) {
    for (int i = 0; !isnan(tick_at(c->y, i)); i++) {
        double y = y_of(c, tick_at(c->y, i));
        page_put(p, "<path class=grid d='M%.0f %.1fH%.0f'/><text class=end x=%.0f y=%.1f>%s</text>",
                 (double)LEFT, y, (double)RIGHT, LEFT - 6.0, y + 4,
                 format_short("%g", tick_at(c->y, i)).text);
    }
    for (int i = 0; !isnan(tick_at(c->x, i)); i++) {
        double x = x_of(c, tick_at(c->x, i));
        page_put(p, "<path class=grid d='M%.1f %.0fv4'/><text x=%.1f y=%.0f>%s</text>", x, (double)BOTTOM, x,
                 BOTTOM + 18.0, format_short("%g", tick_at(c->x, i)).text);
    }
    page_put(p, "<text x=%.0f y=%.0f>%s</text>\n", (LEFT + RIGHT) / 2.0, HEIGHT - 6.0, x_title);
}

static void put_line(const page *p, const chart *c, const json_t *points, const char *key) {
    page_put(p, "<polyline class='%s' points='", key);
    FOR_EACH_ENTRY(point, points) {
        if (json_object_get(point, key)) {
            page_put(p, "%.1f,%.1f ", x_of(c, number_at(point, "x")), y_of(c, number_at(point, key)));
        }
    }
    page_put(p, "'/>");
}

static void put_curve(const page *p, const chart *c, const json_t *points, size_t color) {
    page_put(p, "<g class=c%zu>", series_color(color));
    put_line(p, c, points, "predicted");
    put_line(p, c, points, "value");
    FOR_EACH_ENTRY(point, points) {
        page_put(p, "<circle cx=%.1f cy=%.1f r=3><title>%s, %s: %s %s</title></circle>",
                 x_of(c, number_at(point, "x")), y_of(c, number_at(point, "value")), text_at(point, "case"),
                 text_at(point, "variant"), number_text(number_at(point, "value")).text, entry_unit(point));
    }
    page_put(p, "</g>\n");
}

static void put_panel(const page *p, const chart *c, size_t device, const char *x_title) {
    page_put(p, "<div>");
    page_put_device(p, device);
    page_put(p, "<svg viewBox='0 0 %.0f %.0f' role=img>", (double)WIDTH, (double)HEIGHT);
    put_axes(p, c, x_title);
    FOR_EACH_ENTRY(curve, c->curves) {
        json_t *points = entries_where(curve, "device", text_at(json_array_get(p->devices, device), "id"));
        put_curve(p, c, points, curve_index);
        json_decref(points);
    }
    page_put(p, "</svg></div>\n");
}

static void put_chart(const page *p, const json_t *points) {
    const json_t *first = json_array_get(points, 0);
    bool is_share = text_is(first, "unit", "%") || text_is(first, "unit", "x");
    chart c = {fit_axis(points, "x", "x", 2), fit_axis(points, "value", "predicted", is_share ? 0 : 10),
               GROUPED_BY(points, "name")};
    page_put(p, "<figure><figcaption><b>%s</b>",
             json_object_get(first, "quantity") ? text_at(first, "quantity") : entry_unit(first));
    FOR_EACH_ENTRY(curve, c.curves) {
        page_put(p, "<span class='key line c%zu'>%s</span>", series_color(curve_index),
                 text_at(json_array_get(curve, 0), "name"));
    }
    if (entries_largest(points, "predicted") > 0) {
        page_put(p, "<span class='key line dashed'>predicted</span>");
    }
    page_put(p, "</figcaption><div class=panels>\n");
    FOR_EACH_ENTRY(device, p->devices) {
        if (entry_where(points, "device", text_at(device, "id"))) {
            put_panel(p, &c, device_index, text_at(first, "axis"));
        }
    }
    page_put(p, "</div></figure>\n");
    json_decref(c.curves);
}

/* Two roles in one kernel are plotted by the share that is hidden, and separate kernels by their speed-up. */
static json_t *overlap_point(json_t *overlap) {
    json_t *point = overlap_as_result(overlap);
    if (text_is(overlap, "scenario", "hybrid")) {
        json_object_del(point, "predicted");
        json_object_update_new(point, json_pack("{s:o, s:s, s:s}", "value",
                                                json_finite(100 * number_at(overlap, "hidden")), "unit", "%",
                                                "quantity", "Share of the shorter role hidden, %"));
    } else {
        json_object_set_new(point, "quantity", json_string("Speed-up over running in turn"));
    }
    return point;
}

/* Adds a point for each entry that has a sweep. A point is a result with its sweep's members merged in. */
static void add_points(json_t *points, const json_t *entries, json_t *(*make_point)(json_t *)) {
    FOR_EACH_ENTRY(entry, entries) {
        json_t *point = make_point(entry);
        if (json_object_update(point, json_object_get(entry, "sweep")) == 0 &&
            isfinite(number_at(point, "value"))) {
            json_array_append(points, point);
        }
        json_decref(point);
    }
}

static bool spans_an_axis(const json_t *points) {
    FOR_EACH_ENTRY(point, points) {
        if (number_at(point, "x") != number_at(json_array_get(points, 0), "x")) {
            return true;
        }
    }
    return false;
}

bool page_put_curves(const page *p, const json_t *results, const json_t *overlaps) {
    json_t *points = json_array();
    add_points(points, overlaps, overlap_point);
    if (json_array_size(points) == 0) {
        add_points(points, results, json_copy);
    }
    json_t *charts = GROUPED_BY(points, "axis", "unit");
    bool any = false;
    FOR_EACH_ENTRY(of_chart, charts) {
        if (spans_an_axis(of_chart)) {
            put_chart(p, of_chart);
            any = true;
        }
    }
    json_decref(charts);
    json_decref(points);
    return any;
}
