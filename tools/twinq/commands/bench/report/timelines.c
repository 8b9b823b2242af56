/* Draws timelines, with a lane for each queue or SM.
 * All the variants and devices of a case share one time scale. */
#include "commands/bench/report/page.h"
#include "common/memory.h"
#include "common/text.h"

#include <math.h>

enum { WIDTH = 540, LEFT = 70, RIGHT = 516, AXIS_HEIGHT = 22, TICKS = 5 };
enum { LOWEST_LANE = 15, TALLEST_LANE = 60, ROW_HEIGHT = 4, LANE_GAP = 3 };

typedef struct canvas {
    double seconds; /* the time at the right edge */
    json_t *colors; /* maps each label of the case to a colour's index */
} canvas;

static double x_of(const canvas *c, double seconds) {
    return LEFT + (RIGHT - LEFT) * fmax(0, seconds) / c->seconds;
}

static void put_time_axis(const page *p, const canvas *c, double height) {
    double step = round_step(c->seconds, TICKS);
    bool in_milliseconds = step >= 1e-4;
    double scale = in_milliseconds ? 1e3 : 1e6;
    const char *unit = in_milliseconds ? " ms" : " µs";
    for (int i = 0; i * step <= c->seconds; i++) {
        double x = x_of(c, i * step);
        page_put(p, "<path class=grid d='M%.1f 0V%.1f'/><text x=%.1f y=%.1f>%s%s</text>", x, height + 4, x,
                 height + 17, format_short("%g", i * step * scale).text, i == 0 ? "" : unit);
    }
}

static void put_span(const page *p, const canvas *c, const json_t *span, double top, double height) {
    double start = number_at(span, "start");
    double end = number_at(span, "end");
    size_t color = (size_t)json_integer_value(json_object_get(c->colors, text_at(span, "label")));
    /* A very short span keeps a visible width, and a small gap separates neighbouring spans. */
    double width = fmax(0.7, x_of(c, end) - x_of(c, start) - 0.7);
    page_put(p, "<rect class=c%zu x=%.1f y=%.2f width=%.1f height=%.2f><title>%s: %s</title></rect>",
             series_color(color), x_of(c, start), top + 0.1 * height, width, 0.8 * height,
             text_at(span, "label"), seconds_text(end - start).text);
}

static int compare_starts(const void *first, const void *second) {
    double difference =
        number_at(*(json_t *const *)first, "start") - number_at(*(json_t *const *)second, "start");
    return (difference > 0) - (difference < 0);
}

/* The spans of one lane may overlap, as the workgroups of an SM do. This deals them into rows within which
 * none overlap, and returns the list of rows. */
static json_t *stack_in_rows(const json_t *lane) {
    size_t count = json_array_size(lane);
    json_t **spans = (json_t **)allocate(count, sizeof(json_t *));
    FOR_EACH_ENTRY(span, lane) {
        spans[span_index] = span;
    }
    qsort((void *)spans, count, sizeof(json_t *), compare_starts);
    double *ends = allocate(count, sizeof *ends);
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++) {
        size_t row = 0;
        while (row < json_array_size(rows) && ends[row] > number_at(spans[i], "start")) {
            row++;
        }
        if (row == json_array_size(rows)) {
            json_array_append_new(rows, json_array());
        }
        json_array_append(json_array_get(rows, row), spans[i]);
        ends[row] = number_at(spans[i], "end");
    }
    free(ends);
    free((void *)spans);
    return rows;
}

/* `rows` is from stack_in_rows. */
static void put_lane(const page *p, const canvas *c, const json_t *rows, double top, double row_height) {
    page_put(p, "<text class=end x=%.0f y=%.1f>%s</text>", LEFT - 6.0, top + 12,
             text_at(json_array_get(json_array_get(rows, 0), 0), "lane"));
    FOR_EACH_ENTRY(row, rows) {
        FOR_EACH_ENTRY(span, row) {
            put_span(p, c, span, top + row_height * (double)row_index, row_height);
        }
    }
    page_put(p, "\n");
}

static void put_panel(const page *p, const canvas *c, const json_t *timeline, size_t device) {
    const json_t *spans = json_object_get(timeline, "spans");
    json_t *lanes = GROUPED_BY(spans, "lane");
    double most_rows = 1;
    FOR_EACH_ENTRY(lane, lanes) {
        json_t *rows = stack_in_rows(lane);
        most_rows = fmax(most_rows, (double)json_array_size(rows));
        json_array_set_new(lanes, lane_index, rows);
    }
    double lane_height = fmin(TALLEST_LANE, fmax(LOWEST_LANE, most_rows * ROW_HEIGHT));
    double height = (lane_height + LANE_GAP) * (double)json_array_size(lanes);
    page_put(p, "<div>");
    page_put_device(p, device);
    page_put(p, "<span class=notes>%s: %s</span><svg viewBox='0 0 %.0f %.0f' role=img>",
             text_at(timeline, "variant"), seconds_text(entries_largest(spans, "end")).text, (double)WIDTH,
             height + AXIS_HEIGHT);
    put_time_axis(p, c, height);
    FOR_EACH_ENTRY(rows, lanes) {
        put_lane(p, c, rows, (lane_height + LANE_GAP) * (double)rows_index, lane_height / most_rows);
    }
    page_put(p, "</svg></div>\n");
    json_decref(lanes);
}

static canvas fit_canvas(const json_t *timelines) {
    canvas c = {.colors = json_object()};
    FOR_EACH_ENTRY(timeline, timelines) {
        FOR_EACH_ENTRY(span, json_object_get(timeline, "spans")) {
            c.seconds = fmax(c.seconds, number_at(span, "end"));
            if (!json_object_get(c.colors, text_at(span, "label"))) {
                json_object_set_new(c.colors, text_at(span, "label"),
                                    json_unsigned(json_object_size(c.colors)));
            }
        }
    }
    return c;
}

static void put_case(const page *p, const canvas *c, const json_t *timelines) {
    page_put(p, "<figure><figcaption><b>Timeline: %s</b>", text_at(json_array_get(timelines, 0), "case"));
    const char *label;
    json_t *color;
    json_object_foreach(c->colors, label, color) {
        page_put(p, "<span class='key c%zu'>%s</span>", series_color((size_t)json_integer_value(color)),
                 label);
    }
    page_put(p, "</figcaption>");
    json_t *variants = GROUPED_BY(timelines, "variant");
    FOR_EACH_ENTRY(of_variant, variants) {
        page_put(p, "<div class=panels>\n");
        FOR_EACH_ENTRY(device, p->devices) {
            const json_t *timeline = entry_where(of_variant, "device", text_at(device, "id"));
            if (timeline) {
                put_panel(p, c, timeline, device_index);
            } else {
                page_put(p, "<div></div>");
            }
        }
        page_put(p, "</div>");
    }
    page_put(p, "</figure>\n");
    json_decref(variants);
}

void page_put_timelines(const page *p, const json_t *timelines) {
    json_t *cases = GROUPED_BY(timelines, "case");
    FOR_EACH_ENTRY(of_case, cases) {
        canvas c = fit_canvas(of_case);
        if (c.seconds > 0) {
            put_case(p, &c, of_case);
        }
        json_decref(c.colors);
    }
    json_decref(cases);
}
