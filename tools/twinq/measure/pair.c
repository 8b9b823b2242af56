#include "measure/pair.h"

#include "common/errors.h"
#include "common/table.h"
#include "common/text.h"
#include "measure/predict.h"
#include "measure/statistics.h"

#include <math.h>
#include <stdio.h>

static int predict_pair(const target *t, const kernel_specs *specs, const pair_times *times,
                        prediction *result) {
    predict_job jobs[MAX_KERNELS];
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        twq_size3 groups = specs->items[i].groups;
        jobs[i] = (predict_job){
            .groups = (uint64_t)groups.x * groups.y * groups.z,
            .occupancy = {.struct_size = sizeof(twq_occupancy)},
            .seconds = times ? times->alone[i] : 0,
        };
        RETURN_IF_FAILED(check(twq_kernel_get_occupancy(t->kernels[i], groups, &jobs[i].occupancy)));
    }
    *result =
        predict_overlap(t->info, predict_parallel_queues(t->info, t->queues, MAX_KERNELS), jobs, MAX_KERNELS);
    return 0;
}

static void describe_times(json_t *pair, const pair_times *times) {
    gain gained = overlap_gain(times->alone, MAX_KERNELS, times->in_turn, times->together);
    json_object_set_new(pair, "in_turn_seconds", json_finite(times->in_turn));
    json_object_set_new(pair, "together_seconds", json_finite(times->together));
    json_object_set_new(pair, "measured_speedup", json_finite(gained.speedup));
    json_object_set_new(pair, "saved", json_finite(gained.saved));
    json_object_set_new(pair, "hidden", json_finite(gained.hidden));
}

int pair_describe(const target *t, const setup *s, const kernel_specs *specs, const pair_times *times) {
    prediction predicted;
    RETURN_IF_FAILED(predict_pair(t, specs, times, &predicted));
    json_t *pair =
        json_pack("{s:s, s:o, s:o, s:s, s:o}", "device", t->info->id, "can_share",
                  predicted.known ? json_boolean(predicted.can_share) : json_null(), "predicted_speedup",
                  json_finite(predicted.known ? predicted.speedup : NAN), "cause",
                  predicted.known ? predicted.cause : "unknown", "reason", json_text(predicted.reason));
    if (times) {
        describe_times(pair, times);
    }
    json_t *pairs = json_object_get(s->document, "pairs");
    json_array_append_new(pairs ? pairs : json_new_array(s->document, "pairs"), pair);
    return 0;
}

static short_text speedup_text(double speedup) {
    return format_short("%.2fx", speedup);
}

static short_text percent_text(double share) {
    return format_short("%ld%%", lround(100 * share));
}

static void add_row(table *t, const json_t *pairs, const char *label, const char *key,
                    short_text (*format)(double)) {
    if (!json_object_get(json_array_get(pairs, 0), key)) {
        return;
    }
    table_cell(t, "%s", label);
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        double value = number_at(json_array_get(pairs, i), key);
        table_cell(t, "%s", isnan(value) ? "unavailable" : format(value).text);
    }
    table_end_row(t);
}

static const char *sharing_text(const json_t *can_share) {
    if (json_is_null(can_share)) {
        return "no prediction";
    }
    return json_is_true(can_share) ? "they can share the device" : "they cannot share the device";
}

void pairs_print(const setup *s) {
    const json_t *pairs = json_object_get(s->document, "pairs");
    if (!pairs) {
        return;
    }
    printf("\nBoth kernels, on two queues\n");
    table t = {.indent = 2, .alignment = "lr"};
    table_cell(&t, "%s", "");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        table_cell(&t, "%s", text_at(json_array_get(pairs, i), "device"));
    }
    table_end_row(&t);
    add_row(&t, pairs, "in turn", "in_turn_seconds", seconds_text);
    add_row(&t, pairs, "together", "together_seconds", seconds_text);
    add_row(&t, pairs, "predicted speed-up", "predicted_speedup", speedup_text);
    add_row(&t, pairs, "measured speed-up", "measured_speedup", speedup_text);
    add_row(&t, pairs, "time saved", "saved", percent_text);
    add_row(&t, pairs, "shorter kernel hidden", "hidden", percent_text);
    table_print(&t);
    putchar('\n');
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        printf("  On %s, %s: %s.\n", text_at(pair, "device"),
               sharing_text(json_object_get(pair, "can_share")), text_at(pair, "reason"));
    }
}
