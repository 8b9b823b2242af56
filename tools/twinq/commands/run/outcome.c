#include "commands/run/outcome.h"

#include "commands/run/image_file.h"
#include "commands/run/samplers.h"
#include "common/elements.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"

#include <math.h>
#include <stdio.h>

enum { PREVIEW_ELEMENTS = 6 };

/* A buffer as one kernel left it on one device. */
typedef struct contents {
    const outcome *kernel;
    const char *device;
    const char *data;
} contents;

static contents reference_of(const outcome *o, size_t index) {
    const buffer_argument *same_as = o->arguments->buffers[index].same_as;
    if (same_as) {
        o = o->original;
        index = (size_t)(same_as - o->arguments->buffers);
    }
    return (contents){o, o->reference_id, o->reference[index]};
}

static void append_value(char **text, contents held, bool names_kernel, const comparison *c) {
    append_text(text, "%s%s%s has %s", names_kernel ? held.kernel->arguments->spec->path : "",
                names_kernel ? " on " : "", held.device, element_text(c->type, held.data, c->first).text);
}

/* Says where an element is: "element 7", or for an image "texel (3, 4).g". */
static short_text element_place(const buffer_argument *buffer, size_t index) {
    if (!buffer->is_image) {
        return format_short("element %zu", index);
    }
    uint32_t channels = buffer->format.channels;
    return format_short("texel %s.%c", texel_text(buffer->extent, index / channels).text,
                        "rgba"[index % channels]);
}

static char *describe_disagreement(const buffer_argument *buffer, contents reference, contents found,
                                   const comparison *c) {
    char *text = format_text("%s: %s differs at %s: ", spec_name(found.kernel->arguments->spec),
                             buffer->label, element_place(buffer, c->first).text);
    append_value(&text, reference, reference.kernel != found.kernel, c);
    append_text(&text, ", ");
    append_value(&text, found, reference.kernel != found.kernel, c);
    append_text(&text, "; %zu of %zu %s elements differ", c->differing, c->count, twq_type_name(c->type));
    if (c->differing > 1) {
        append_text(&text, ", up to %s", element_place(buffer, c->last).text);
    }
    if (c->type != buffer->type) {
        append_text(&text, " (--type names their real type)");
    } else if (c->has_reals && isfinite(c->largest_absolute)) {
        append_text(&text, ", by at most %.2g, or %.2g relative (see --atol and --rtol)", c->largest_absolute,
                    c->largest_relative);
    }
    return text;
}

static json_t *comparison_json(const buffer_argument *buffer, const char *reference, const char *data,
                               const comparison *c) {
    json_t *object = json_pack("{s:o, s:o, s:s, s:o, s:b, s:o}", buffer->place.by_address ? "param" : "slot",
                               json_unsigned(buffer->place.index), "name", json_text(buffer->name), "type",
                               twq_type_name(c->type), "count", json_unsigned(c->count), "identical",
                               c->identical, "differing", json_unsigned(c->differing));
    if (buffer->format.id) {
        json_object_set_new(object, "format", json_string(twq_format_name(buffer->format.id)));
    }
    if (buffer->is_image) {
        json_object_set_new(object, "size", json_size3(buffer->extent));
    }
    if (c->has_reals) {
        json_object_set_new(object, "max_absolute_difference", json_finite(c->largest_absolute));
        json_object_set_new(object, "max_relative_difference", json_finite(c->largest_relative));
    }
    if (c->differing) {
        json_object_set_new(object, "first_difference",
                            json_pack("{s:o, s:o, s:o}", "element", json_unsigned(c->first), "value",
                                      element_json(c->type, data, c->first), "reference_value",
                                      element_json(c->type, reference, c->first)));
        json_object_set_new(object, "last_differing_element", json_unsigned(c->last));
    }
    if (c->differing && buffer->is_image) {
        uint32_t channels = buffer->format.channels;
        json_object_update_new(json_object_get(object, "first_difference"),
                               json_pack("{s:o, s:o}", "texel",
                                         json_size3(texel_position(buffer->extent, c->first / channels)),
                                         "channel", json_unsigned(c->first % channels)));
    }
    return object;
}

static void compare_buffer(outcome *o, size_t index, contents found, json_t *result) {
    const buffer_argument *buffer = &o->arguments->buffers[index];
    contents reference = reference_of(o, index);
    tolerance allowed = o->allowed;
    allowed.steps = buffer->type == buffer->format.stored_type ? buffer->format.steps : 0;
    comparison c = compare_buffers(buffer->type, reference.data, found.data, buffer->size, allowed);
    json_array_append_new(json_object_get(result, "buffers"),
                          comparison_json(buffer, reference.data, found.data, &c));
    if (!c.identical) {
        json_object_set_new(result, "identical", json_false());
    }
    if (c.differing) {
        json_object_set_new(result, "agrees", json_false());
        APPEND(o->disagreements, o->disagreement_count, describe_disagreement(buffer, reference, found, &c));
    }
}

int outcome_add_device(outcome *o, const trial *self, const target *t, json_t *result) {
    size_t count = o->arguments->buffer_count;
    bool is_first = !o->reference;
    if (is_first) {
        o->reference_id = t->info->id;
        o->reference = allocate(count, sizeof *o->reference);
    }
    if (!is_first || o->original) {
        json_object_update_new(result, json_pack("{s:s, s:b, s:b, s:[]}", "reference",
                                                 (o->original ? o->original : o)->reference_id, "agrees",
                                                 true, "identical", true, "buffers"));
    }
    int status = 0;
    for (size_t i = 0; !status && i < count; i++) {
        char *data = NULL;
        status = trial_read(self, i, &data);
        if (!status && (!is_first || o->arguments->buffers[i].same_as)) {
            compare_buffer(o, i, (contents){o, t->info->id, data}, result);
        }
        if (is_first) {
            o->reference[i] = data;
        } else {
            free(data);
        }
    }
    return status;
}

static const char *agreement_text(const json_t *result) {
    if (!json_object_get(result, "reference")) {
        return "";
    }
    if (json_is_true(json_object_get(result, "identical"))) {
        return "identical to ";
    }
    return json_is_true(json_object_get(result, "agrees")) ? "within the tolerance of " : "DIFFERS from ";
}

void outcome_add_time(outcome *o, const target *t, double seconds, json_t *result) {
    bool timed = t->info->features & TWQ_FEATURE_TIMING;
    json_object_set_new(result, "seconds", json_finite(seconds));
    json_object_set_new(result, "clock", json_string(timed ? "device" : "host"));
    table_cell(&o->devices, "%s", t->info->id);
    table_cell(&o->devices, "%s", t->info->name);
    table_cell(&o->devices, "%s%s", seconds_text(seconds).text, timed ? "" : " by the host's clock");
    table_remark(&o->devices, "%s%s%s%s", agreement_text(result),
                 o->original ? o->original->arguments->spec->path : "", o->original ? " on " : "",
                 text_at(result, "reference"));
}

static void add_preview(table *t, const buffer_argument *buffer, const char *data) {
    twq_type type = comparable_type(buffer->type, buffer->size);
    size_t count = buffer->size / twq_type_size(type);
    char *values = NULL;
    for (size_t i = 0; i < count && i < PREVIEW_ELEMENTS; i++) {
        append_text(&values, "%s%s", i ? " " : "", element_text(type, data, i).text);
    }
    table_cell(t, "%s", buffer->label);
    if (buffer->is_image) {
        table_cell(t, "%s %s", twq_format_name(buffer->format.id), size3_text(buffer->extent).text);
    } else {
        table_cell(t, "%s[%zu]", twq_type_name(type), count);
    }
    table_remark(t, "%s%s", values ? values : "", count > PREVIEW_ELEMENTS ? " ..." : "");
    free(values);
}

static void add_samplers(table *t, const arguments *a) {
    for (size_t slot = 0; slot < a->info->binding_count; slot++) {
        if (a->binding_infos[slot].access && slot_takes_sampler(&a->binding_infos[slot])) {
            char *name = numbered_name(slot, a->binding_infos[slot].name);
            table_cell(t, "sampler %s", name);
            table_remark(t, "%s", sampler_text(a->samplers[slot]).text);
            free(name);
        }
    }
}

void outcome_print(outcome *o) {
    o->devices.indent = 2;
    o->devices.alignment = "llr";
    table_print(&o->devices);
    table previews = {.indent = 2};
    for (size_t i = 0; i < o->arguments->buffer_count; i++) {
        /* An image that is only read is shown too, since it may have been converted. */
        if (o->arguments->buffers[i].is_written || o->arguments->buffers[i].is_image) {
            add_preview(&previews, &o->arguments->buffers[i], o->reference[i]);
        }
    }
    add_samplers(&previews, o->arguments);
    table_print(&previews);
    if (o->original) {
        table pairing = {.indent = 2};
        table_remark(&pairing, "inputs from %s: %s", o->original->arguments->spec->path,
                     o->arguments->pairing);
        table_print(&pairing);
    }
}

static bool reads_16_bit_png(const arguments *a) {
    bool found = false;
    for (size_t i = 0; i < a->buffer_count; i++) {
        found |= a->buffers[i].is_from_16_bit_png;
    }
    return found;
}

static int save_buffer(const arguments *a, const buffer_argument *buffer, const char *data) {
    if (buffer->is_image && png_is_named(buffer->save_path)) {
        return image_file_write_png(buffer->save_path, &buffer->format, buffer->extent, data,
                                    reads_16_bit_png(a));
    }
    if (!npy_is_named(buffer->save_path)) {
        return output_write(buffer->save_path, data, buffer->size);
    }
    return npy_write(buffer->save_path, comparable_type(buffer->type, buffer->size), &buffer->array, data,
                     buffer->size);
}

int outcome_save(const outcome *o) {
    int status = 0;
    for (size_t i = 0; i < o->arguments->buffer_count; i++) {
        const buffer_argument *buffer = &o->arguments->buffers[i];
        if (buffer->save_path && save_buffer(o->arguments, buffer, o->reference[i]) != 0) {
            status = EXIT_FAILED;
        }
    }
    return status;
}

void outcome_release(outcome *o) {
    for (size_t i = 0; o->reference && i < o->arguments->buffer_count; i++) {
        free(o->reference[i]);
    }
    free((void *)o->reference);
    for (size_t i = 0; i < o->disagreement_count; i++) {
        free(o->disagreements[i]);
    }
    free((void *)o->disagreements);
    table_clear(&o->devices);
}
