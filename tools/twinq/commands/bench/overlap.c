#include "commands/bench/overlap.h"

#include "base/numbers.h"

#include <math.h>

static const double PREDICTION_TOLERANCE = 0.15;
static const char *const SCORED_SCENARIOS[] = {"queues", "saturation", "resources"};

overlap overlap_report(bench *b, const variant *alone, size_t count, bool alike, const variant *in_turn,
                       const variant *together, prediction predicted) {
    bool measured = was_measured(in_turn) && was_measured(together);
    double *seconds = bench_allocate(b, count, sizeof *seconds);
    for (size_t i = 0; i < count; i++) {
        measured = measured && was_measured(&alone[alike ? 0 : i]);
        seconds[i] = alone[alike ? 0 : i].seconds;
    }
    if (!measured) {
        return (overlap){0};
    }
    gain gained = overlap_gain(seconds, count, in_turn->seconds, together->seconds);
    json_t *entry = results_add(b, "overlaps", together->name);
    json_t *each = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(each, json_real(seconds[i]));
    }
    json_object_set_new(entry, "alone_seconds", each);
    results_set_number(entry, "in_turn_seconds", in_turn->seconds);
    results_set_number(entry, "together_seconds", together->seconds);
    results_set_number(entry, "speedup", gained.speedup);
    results_set_number(entry, "spread", hypot(in_turn->spread, together->spread));
    results_set_number(entry, "saved", gained.saved);
    results_set_number(entry, "hidden", gained.hidden);
    results_set_number(entry, "predicted_speedup", predicted.known ? predicted.speedup : NAN);
    json_object_set_new(entry, "cause", json_string(predicted.cause));
    json_object_set_new(entry, "reason", json_text(predicted.reason));
    results_set_sweep(entry, together->sweep);
    return (overlap){.measured = true, .gained = gained, .predicted = predicted};
}

static double elapsed(bench *b, twq_event *start, twq_event *end) {
    double seconds = 0;
    bench_try(b, twq_event_elapsed(start, end, &seconds));
    return seconds;
}

/* Enqueues jobs `first` to `end` - 1, which are on different queues, each between two timed events. On
 * NVIDIA's Vulkan driver, a timestamp that waits for one queue delays whatever the other queues submit after
 * it. So all the jobs are started before any of their end events is recorded. */
static void enqueue_between_events(bench *b, const variant *v, size_t first, size_t end, twq_event **events) {
    for (size_t i = first; i < end; i++) {
        events[2 * i] = bench_timed_event(b, variant_queue(b, v, i));
    }
    for (size_t i = first; i < end; i++) {
        job_enqueue(b, &v->jobs[i], variant_queue(b, v, i));
        bench_try(b, twq_queue_flush(variant_queue(b, v, i)));
    }
    for (size_t i = first; i < end; i++) {
        events[2 * i + 1] = bench_timed_event(b, variant_queue(b, v, i));
    }
}

/* A device that has timing may still have a queue family without timestamps. */
static bool has_timestamps(bench *b, const variant *v) {
    if (!(b->info.features & TWQ_FEATURE_TIMING)) {
        return false;
    }
    for (size_t i = 0; i < variant_queue_count(v); i++) {
        twq_queue_info info = {.struct_size = sizeof info};
        bench_try(b, twq_queue_get_info(variant_queue(b, v, i), &info));
        if (b->info.queue_families[info.family].timestamp_bits == 0) {
            return false;
        }
    }
    return true;
}

void overlap_timeline(bench *b, const variant *v) {
    if (!was_measured(v) || !has_timestamps(b, v)) {
        return;
    }
    size_t count = variant_job_count(v);
    twq_event **events = (twq_event **)bench_allocate(b, 2 * count, sizeof(twq_event *));
    for (size_t first = 0; first < count; first += variant_queue_count(v)) {
        enqueue_between_events(b, v, first, min_u64(first + variant_queue_count(v), count), events);
    }
    variant_finish(b, v);
    double origin = 0;
    for (size_t i = 0; i < count; i++) {
        origin = fmin(origin, elapsed(b, events[0], events[2 * i]));
    }
    if (!bench_is_ok(b)) {
        return;
    }
    json_t *spans = bench_timeline(b, v->name);
    for (size_t i = 0; i < count; i++) {
        timeline_add(spans, format_short("queue %zu", i % variant_queue_count(v)).text, v->jobs[i].label,
                     elapsed(b, events[0], events[2 * i]) - origin,
                     elapsed(b, events[0], events[2 * i + 1]) - origin);
    }
}

predict_job overlap_model(bench *b, const job *work) {
    predict_job model = {.groups = (uint64_t)work->groups.x * work->groups.y * work->groups.z,
                         .occupancy = {.struct_size = sizeof model.occupancy}};
    bench_try(b, twq_kernel_get_occupancy(work->kernel, work->groups, &model.occupancy));
    return model;
}

size_t overlap_parallel_queues(const bench *b, size_t count) {
    return predict_parallel_queues(&b->info, b->queues, count);
}

static prediction predict_from(bench *b, const overlap_desc *desc, const variant *alone) {
    double seconds[PREDICT_MAX_JOBS];
    for (size_t i = 0; i < desc->count; i++) {
        seconds[i] = alone[desc->alike ? 0 : i].seconds;
    }
    if (desc->predict) {
        return desc->predict(b, desc, seconds);
    }
    predict_job models[PREDICT_MAX_JOBS];
    for (size_t i = 0; i < desc->count; i++) {
        models[i] = desc->models[i];
        models[i].seconds = seconds[i];
    }
    return predict_overlap(&b->info, overlap_parallel_queues(b, desc->count), models, desc->count);
}

overlap bench_overlap(bench *b, const overlap_desc *desc) {
    if (!bench_is_ok(b)) {
        return (overlap){0};
    }
    variant variants[PREDICT_MAX_JOBS + 2];
    size_t alone_count = desc->alike ? 1 : desc->count;
    const variant base = {.jobs = desc->jobs, .flushes = true, .waits = true, .is_reference = true};
    for (size_t i = 0; i < alone_count; i++) {
        variants[i] = base;
        variants[i].name = desc->alike ? "each alone" : bench_text(b, "%s alone", desc->jobs[i].label);
        variants[i].jobs = &desc->jobs[i];
    }
    variant *in_turn = &variants[alone_count];
    *in_turn = base;
    in_turn->name = "in turn";
    in_turn->job_count = desc->count;
    variant *together = in_turn + 1;
    *together = base;
    together->name = "together";
    together->ratio_to = in_turn->name;
    together->sweep = desc->sweep;
    together->jobs = desc->fused ? desc->fused : desc->jobs;
    together->job_count = desc->fused ? 1 : desc->count;
    together->queue_count = together->job_count;

    bench_compare(b, variants, alone_count + 2, UNIT_MILLISECONDS);
    if (desc->has_timeline) {
        overlap_timeline(b, in_turn);
        overlap_timeline(b, together);
    }
    return overlap_report(b, variants, desc->count, desc->alike, in_turn, together,
                          predict_from(b, desc, variants));
}

static bool is_scored(const bench *b, const json_t *entry) {
    bool in_scenario = false;
    for (size_t i = 0; i < COUNT_OF(SCORED_SCENARIOS); i++) {
        in_scenario = in_scenario || text_is(entry, "scenario", SCORED_SCENARIOS[i]);
    }
    return in_scenario && text_is(entry, "device", b->info.id) && json_object_get(entry, "predicted_speedup");
}

void overlap_score_predictions(bench *b) {
    int cases = 0;
    int within = 0;
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(b->document, "overlaps"), index, entry) {
        if (is_scored(b, entry)) {
            double error = number_at(entry, "predicted_speedup") / number_at(entry, "speedup") - 1;
            cases++;
            within += fabs(error) <= PREDICTION_TOLERANCE;
        }
    }
    if (cases > 0) {
        json_array_append_new(json_object_get(b->document, "predictions"),
                              json_pack("{s:s, s:i, s:i, s:f}", "device", b->info.id, "cases", cases,
                                        "within", within, "tolerance", PREDICTION_TOLERANCE));
    }
}
