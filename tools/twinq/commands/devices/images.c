#include "commands/devices/images.h"

#include "common/features.h"
#include "common/memory.h"
#include "common/text.h"

#include <string.h>

static const struct {
    uint32_t bit;
    const char *name;
} USES[] = {
    {TWQ_FORMAT_CAN_SAMPLE, "sample"},
    {TWQ_FORMAT_CAN_FILTER, "filter"},
    {TWQ_FORMAT_CAN_STORE, "store"},
    {TWQ_FORMAT_CAN_ATOMIC, "atomic"},
    {TWQ_FORMAT_CAN_FETCH_BUFFER, "fetch_buffer"},
    {TWQ_FORMAT_CAN_STORE_BUFFER, "store_buffer"},
};

static twq_status describe_open_device(twq_device *device, json_t *images) {
    twq_image_limits limits = {.struct_size = sizeof limits};
    twq_status status = twq_device_get_image_limits(device, &limits);
    json_t *formats = json_object();
    for (twq_format format = TWQ_FORMAT_NONE + 1; status == TWQ_OK && twq_format_name(format); format++) {
        twq_format_info info = {.struct_size = sizeof info};
        status = twq_device_get_format(device, format, &info);
        json_t *uses = json_new_array(formats, twq_format_name(format));
        for (size_t i = 0; i < COUNT_OF(USES); i++) {
            if (info.uses & USES[i].bit) {
                json_array_append_new(uses, json_string(USES[i].name));
            }
        }
    }
    json_object_update_new(
        images, json_pack("{s:o, s:o, s:o, s:o, s:o, s:o}", "max_size_1d", json_unsigned(limits.max_size_1d),
                          "max_size_2d", json_unsigned(limits.max_size_2d), "max_size_3d",
                          json_unsigned(limits.max_size_3d), "max_layers", json_unsigned(limits.max_layers),
                          "max_buffer_texels", json_unsigned(limits.max_buffer_texels), "formats", formats));
    return status;
}

/* Opening a GPU can take a second, so of several that are alike only the first is opened. */
static json_t *describe(const setup *s, size_t index) {
    const twq_device_info *own = &s->devices[index];
    for (size_t i = 0; i < index; i++) {
        const twq_device_info *other = &s->devices[i];
        json_t *known = json_object_get(json_array_get(json_object_get(s->document, "devices"), i), "images");
        if (json_object_get(known, "formats") && other->backend == own->backend &&
            strcmp(other->name, own->name) == 0 && strcmp(other->driver, own->driver) == 0) {
            return json_incref(known);
        }
    }
    json_t *images = json_object();
    twq_device *device = NULL;
    if (setup_create_device(s, index, 0, &device) != TWQ_OK ||
        describe_open_device(device, images) != TWQ_OK) {
        json_object_clear(images);
        json_object_set_new(images, "unavailable", json_text(twq_last_error()));
    }
    twq_device_destroy(device);
    return images;
}

/* Adds a heading for one set of uses, and under it the formats that have just those. */
static void add_group(table *t, const char *label, json_t *formats, const json_t *uses) {
    char *heading = NULL;
    for (size_t i = 0; i < json_array_size(uses); i++) {
        append_text(&heading, "%s%s", i ? ", " : "", json_string_value(json_array_get(uses, i)));
    }
    table_cell(t, "%s", label);
    table_remark(t, "%s:", heading ? heading : "unsupported");
    free(heading);

    json_t *names = json_array();
    const char *name;
    json_t *own;
    json_object_foreach(formats, name, own) {
        if (json_equal(own, uses)) {
            json_array_append_new(names, json_string(name));
        }
    }
    names_add_rows(t, "", "  ", names);
    json_decref(names);
}

static void add_formats(table *t, json_t *formats) {
    const char *label = "formats";
    for (twq_format format = TWQ_FORMAT_NONE + 1; twq_format_name(format); format++) {
        const json_t *uses = json_object_get(formats, twq_format_name(format));
        twq_format first = TWQ_FORMAT_NONE + 1;
        while (!json_equal(json_object_get(formats, twq_format_name(first)), uses)) {
            first++;
        }
        if (first == format) {
            add_group(t, label, formats, uses);
            label = "";
        }
    }
}

void device_report_images(const setup *s, size_t index, table *t) {
    json_t *images = describe(s, index);
    json_object_set_new(json_array_get(json_object_get(s->document, "devices"), index), "images", images);
    table_cell(t, "image limits");
    if (!json_object_get(images, "formats")) {
        table_remark(t, "unavailable: %s", text_at(images, "unavailable"));
        return;
    }
    table_remark(t, "sides of %.0f in 1-D, %.0f in 2-D and %.0f in 3-D, %.0f layers",
                 number_at(images, "max_size_1d"), number_at(images, "max_size_2d"),
                 number_at(images, "max_size_3d"), number_at(images, "max_layers"));
    table_cell(t, "texel buffer limit");
    table_remark(t, "%.0f texels", number_at(images, "max_buffer_texels"));
    add_formats(t, json_object_get(images, "formats"));
}
