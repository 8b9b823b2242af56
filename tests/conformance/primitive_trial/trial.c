/* Lays a trial out in a buffer, and runs it. */
#include <inttypes.h>
#include <stdlib.h>

#include "conformance/primitive_trial/parts.h"

enum { VECTOR_BYTES = 16, GUARD_BYTES = 64, POISON = 0xa5 };

const char *trial_in_words(const primitive_trial *asked) {
    static const char *const calls[] = {"reduce", "scan", "select"};
    static char words[256];
    (void)snprintf(words, sizeof words,
                   "%s %" PRIu32 " of %" PRIu64 " %s to %s by %s (seed %" PRIu64 ", segments %" PRIu64
                   " or of %" PRIu64 ", device count %" PRIu64 " in %" PRIu32 " bytes)",
                   calls[asked->form.call], asked->form.reduction, asked->count,
                   twq_type_name(asked->form.type), twq_type_name(asked->form.out_type),
                   asked->kernel ? asked->kernel : "default", asked->seed, asked->segment_count,
                   asked->segment_length, asked->device_count, asked->device_count_bytes);
    return words;
}

static trial_array place(const primitive_trial *trial, trial_layout *layout, uint64_t *seed, uint64_t count,
                         size_t element_bytes) {
    uint64_t offset = (layout->size + GUARD_BYTES) / VECTOR_BYTES * VECTOR_BYTES;
    if (!trial->is_aligned && element_bytes > 0) {
        offset += random_below(seed, VECTOR_BYTES / element_bytes) * element_bytes;
    }
    layout->size = offset + count * element_bytes;
    return (trial_array){offset, count, (uint32_t)element_bytes};
}

static uint64_t count_results(const primitive_trial *trial) {
    if (trial->form.call != CALL_REDUCE) {
        return trial->count;
    }
    if (trial->form.has_offsets) {
        return trial->segment_count;
    }
    return trial->segment_length ? (trial->count + trial->segment_length - 1) / trial->segment_length : 1;
}

static trial_layout lay_out(const primitive_trial *trial) {
    primitive_form form = trial->form;
    size_t in_bytes = twq_type_size(form.type);
    size_t out_bytes = twq_type_size(form.out_type);
    uint64_t seed = ~trial->seed;
    trial_layout layout = {0};
    layout.in = place(trial, &layout, &seed, trial->selects_indices ? 0 : trial->count, in_bytes);
    if (form.call == CALL_SELECT) {
        layout.second = place(trial, &layout, &seed, trial->count, twq_type_size(form.flag_type));
    } else if (form.reduction == TWQ_REDUCE_DOT) {
        layout.second = place(trial, &layout, &seed, trial->count, in_bytes);
    }
    if (form.has_offsets) {
        layout.offsets =
            place(trial, &layout, &seed, trial->segment_count + 1, twq_type_size(trial->offset_type));
    }
    layout.device_count =
        place(trial, &layout, &seed, trial->device_count_bytes > 0, trial->device_count_bytes);
    layout.out = trial->in_place ? layout.in : place(trial, &layout, &seed, count_results(trial), out_bytes);
    layout.total = place(trial, &layout, &seed, trial->total_bytes > 0,
                         form.call == CALL_SELECT ? trial->total_bytes : out_bytes);
    layout.size += GUARD_BYTES;
    return layout;
}

static twq_range range_of(twq_buffer *buffer, trial_array array) {
    return array.count ? twq_part(buffer, array.offset, array.count * array.element_bytes) : (twq_range){0};
}

static twq_status enqueue(twq_queue *queue, const primitive_trial *trial, const trial_layout *layout,
                          twq_buffer *buffer) {
    primitive_form form = trial->form;
    twq_range in = range_of(buffer, layout->in);
    twq_range second = range_of(buffer, layout->second);
    twq_range out = range_of(buffer, layout->out);
    twq_range total = range_of(buffer, layout->total);
    twq_range device_count = range_of(buffer, layout->device_count);
    if (form.call == CALL_REDUCE) {
        return twq_reduce(queue, form.reduction, trial->count,
                          TWQ_DESC(twq_reduce_desc, .in = in, .factors = second, .out = out,
                                   .type = form.type, .out_type = form.out_type,
                                   .segment_length = trial->segment_length,
                                   .offsets = range_of(buffer, layout->offsets),
                                   .segment_count = trial->segment_count, .offset_type = trial->offset_type,
                                   .device_count = device_count, .kernel = trial->kernel));
    }
    if (form.call == CALL_SCAN) {
        return twq_scan(queue, form.reduction, trial->kind, trial->count,
                        TWQ_DESC(twq_scan_desc, .in = in, .out = out, .type = form.type,
                                 .out_type = form.out_type, .total = total, .device_count = device_count,
                                 .kernel = trial->kernel));
    }
    return twq_select(queue, trial->count,
                      TWQ_DESC(twq_select_desc, .in = in, .flags = second, .out = out,
                               .selected_count = total, .type = form.type, .flag_type = form.flag_type,
                               .device_count = device_count, .kernel = trial->kernel));
}

/* A graph is replayed twice, so that the second replay finds the scratch memory used. */
static void execute(fixture *f, const primitive_trial *trial, const trial_layout *layout, twq_buffer *buffer,
                    const uint8_t *image) {
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    if (trial->in_graph) {
        OK(twq_graph_create(f->device, NULL, &graph, &recorder));
        OK(enqueue(recorder, trial, layout, buffer));
        OK(twq_graph_seal(graph));
        OK(twq_write(f->queue, buffer, 0, image, layout->size));
        OK(twq_replay(f->queue, graph));
    }
    OK(twq_write(f->queue, buffer, 0, image, layout->size));
    OK(graph ? twq_replay(f->queue, graph) : enqueue(f->queue, trial, layout, buffer));
    twq_graph_destroy(graph);
}

static uint64_t hash_array(const uint8_t *image, trial_array array, uint64_t hash) {
    for (uint64_t index = 0; index < array.count; index++) {
        hash = (hash ^ bits_at(image, array, index)) * 0x100000001b3 + (hash >> 32);
    }
    return hash;
}

uint64_t primitive_trial_run(fixture *f, const primitive_trial *trial) {
    trial_layout layout = lay_out(trial);
    uint8_t *before = malloc(layout.size);
    uint8_t *after = malloc(layout.size);
    cr_assert(before && after);
    memset(before, POISON, layout.size);
    trial_fill_inputs(trial, &layout, before);

    twq_buffer *buffer = NULL;
    OK(twq_buffer_create(f->device, TWQ_DESC(twq_buffer_desc, .size = layout.size), &buffer));
    execute(f, trial, &layout, buffer, before);
    OK(twq_read(f->queue, after, buffer, 0, layout.size));
    twq_buffer_destroy(buffer);

    uint64_t hash = hash_array(after, layout.out, hash_array(after, layout.total, 0));
    trial_check_outputs(trial, &layout, before, after);
    free(before);
    free(after);
    return hash;
}

/* ---- Random trials ---- */

static bool draw_chance(uint64_t *seed, uint64_t one_in) {
    return random_below(seed, one_in) == 0;
}

/* Every order of magnitude is about as likely, and sizes next to a power of two are common. */
static uint64_t draw_size(uint64_t *seed, uint64_t most) {
    uint64_t scale = most >> random_below(seed, 64 - (uint64_t)__builtin_clzll(most | 1));
    uint64_t power = UINT64_C(1) << (63 - __builtin_clzll(scale | 1));
    return draw_chance(seed, 3) ? power - 1 + random_below(seed, 3) : random_below(seed, scale + 1);
}

static primitive_form draw_relative(uint64_t *seed, primitive_form form) {
    static const twq_type by_size[][3] = {[2] = {TWQ_TYPE_F16, TWQ_TYPE_BF16, TWQ_TYPE_BF16},
                                          [4] = {TWQ_TYPE_U32, TWQ_TYPE_I32, TWQ_TYPE_F32},
                                          [8] = {TWQ_TYPE_U64, TWQ_TYPE_I64, TWQ_TYPE_F64}};
    const twq_type *types = by_size[twq_type_size(form.type)];
    if (form.call == CALL_SELECT || !form_adds(form)) {
        bool gives_index = form.reduction == TWQ_REDUCE_ARGMIN;
        form.type = types[random_below(seed, 3)];
        form.out_type = gives_index ? form.out_type : form.type;
        if (form.call != CALL_SELECT && draw_chance(seed, 2)) {
            form.reduction = gives_index ? TWQ_REDUCE_ARGMAX : TWQ_REDUCE_MAX;
        }
    } else if (form.type == TWQ_TYPE_F16) {
        form.type = types[random_below(seed, 2)];
    } else if (!type_is_float(form.type) && draw_chance(seed, 2)) {
        form.type = types[1];
        form.out_type = by_size[twq_type_size(form.out_type)][1];
    }
    return form;
}

primitive_trial primitive_trial_draw(uint64_t *seed, primitive_form form, uint64_t most) {
    static const uint32_t percents[] = {0, 1, 50, 50, 90, 100};
    primitive_trial trial = {.form = draw_relative(seed, form)};
    trial.seed = random_next(seed);
    trial.count = draw_chance(seed, 3) ? most - random_below(seed, most / 2) : draw_size(seed, most);
    trial.data = (primitive_data)random_below(seed, DATA_EXTREME + 1);
    trial.is_aligned = draw_chance(seed, 2);
    trial.in_graph = draw_chance(seed, 5);
    if (draw_chance(seed, 3)) {
        trial.device_count_bytes = draw_chance(seed, 2) ? 4 : 8;
        /* The large ones have small low halves. */
        uint64_t large = UINT64_C(1) << (trial.device_count_bytes * 8 - 1);
        trial.device_count = draw_chance(seed, 4) ? large : draw_size(seed, trial.count);
    }
    if (form.has_offsets) {
        trial.segment_count = draw_size(seed, most / 8);
        trial.offset_type = draw_chance(seed, 2) ? TWQ_TYPE_U32 : TWQ_TYPE_U64;
        trial.spread = (offset_spread)random_below(seed, OFFSETS_GARBAGE + 1);
    } else if (form.call == CALL_REDUCE) {
        trial.segment_length = draw_chance(seed, 3) ? 0 : draw_size(seed, trial.count);
    } else if (form.call == CALL_SCAN) {
        trial.kind = draw_chance(seed, 2) ? TWQ_SCAN_INCLUSIVE : TWQ_SCAN_EXCLUSIVE;
        trial.in_place = trial.form.type == trial.form.out_type && draw_chance(seed, 3);
        trial.total_bytes = draw_chance(seed, 2);
    } else {
        trial.total_bytes = draw_chance(seed, 2) ? 4 : 8;
        trial.percent_selected = percents[random_below(seed, COUNT(percents))];
        trial.selects_indices =
            (trial.form.type == TWQ_TYPE_U32 || trial.form.type == TWQ_TYPE_U64) && draw_chance(seed, 2);
    }
    return trial;
}

void primitive_trials_run(fixture *f, primitive_form form, const char *prefix, unsigned count,
                          uint64_t most) {
    char plan[32];
    char stalled[32];
    (void)snprintf(plan, sizeof plan, "%s%s", prefix,
                   form.call != CALL_REDUCE ? "look_back"
                   : form.has_offsets       ? "shares"
                                            : "teams");
    (void)snprintf(stalled, sizeof stalled, "%sstalled_look_back", prefix);
    uint64_t seed =
        (((form.call * 8 + form.reduction) * 16 + form.type) * 16 + form.out_type) * 16 + form.flag_type;
    for (unsigned index = 0; index < count; index++) {
        primitive_trial trial = primitive_trial_draw(&seed, form, most);
        trial.kernel = plan;
        uint64_t hash = primitive_trial_run(f, &trial);
        if (form.call != CALL_REDUCE) {
            trial.kernel = stalled;
            cr_assert_eq(primitive_trial_run(f, &trial), hash, "%s: the bits differ", trial_in_words(&trial));
        }
    }
}
