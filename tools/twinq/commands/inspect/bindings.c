#include "commands/inspect/bindings.h"

#include "common/errors.h"
#include "common/text.h"

#include <inttypes.h>

static const char *access_name(twq_access access) {
    static const char *const names[] = {"unused", "read", "write", "read-write"};
    return names[access & TWQ_ACCESS_READ_WRITE];
}

/* What each kind of slot is called in the report, and in the document. */
static const struct {
    const char *text;
    const char *key;
} slot_kinds[] = {
    [TWQ_SLOT_BUFFER] = {"storage", "buffer"},
    [TWQ_SLOT_STORAGE_IMAGE] = {"storage image", "storage_image"},
    [TWQ_SLOT_COMBINED_IMAGE] = {"image with sampler", "combined_image"},
    [TWQ_SLOT_SAMPLED_IMAGE] = {"sampled image", "sampled_image"},
    [TWQ_SLOT_SAMPLER] = {"sampler", "sampler"},
    [TWQ_SLOT_STORAGE_TEXELS] = {"storage texel buffer", "storage_texels"},
    [TWQ_SLOT_UNIFORM_TEXELS] = {"uniform texel buffer", "uniform_texels"},
};

static short_text kind_text(const twq_binding_info *info) {
    if (info->dimensions) {
        return format_short("%" PRIu32 "-D %s%s", info->dimensions, info->layered ? "layered " : "",
                            slot_kinds[info->kind].text);
    }
    return format_short("%s", info->kind == TWQ_SLOT_BUFFER && info->uniform ? "uniform"
                                                                             : slot_kinds[info->kind].text);
}

static const char *contents_text(const twq_binding_info *info) {
    if (info->format) {
        return twq_format_name(info->format);
    }
    if (info->type) {
        return twq_type_name(info->type);
    }
    return info->kind == TWQ_SLOT_BUFFER ? "mixed" : "";
}

int report_bindings(twq_kernel *kernel, size_t count, table *t, json_t *bindings) {
    for (size_t slot = 0; slot < count; slot++) {
        twq_binding_info info = {.struct_size = sizeof info};
        RETURN_IF_FAILED(check(twq_kernel_get_binding(kernel, slot, &info)));
        if (!info.access && !info.name[0]) {
            continue; /* a gap in the binding numbers */
        }
        const char *type = twq_type_name(info.type);
        table_cell(t, "slot %zu", slot);
        table_cell(t, "%s", info.name);
        table_cell(t, "%s", contents_text(&info));
        table_remark(t, "%s, %s, set %" PRIu32 " binding %" PRIu32 "%s%s%s", access_name(info.access),
                     kind_text(&info).text, info.set, info.binding,
                     info.unsized ? ", in an array with no size" : "", info.min_size ? ", at least " : "",
                     info.min_size ? bytes_text(info.min_size).text : "");
        json_array_append_new(
            bindings,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:s, s:b, s:s?, s:o, s:b, s:s, s:i, s:b, s:s?}", "slot",
                      json_unsigned(slot), "name", json_text(info.name), "set", json_unsigned(info.set),
                      "binding", json_unsigned(info.binding), "element", json_unsigned(info.element),
                      "access", access_name(info.access), "uniform", info.uniform, "type", type, "min_bytes",
                      json_unsigned(info.min_size), "unsized", info.unsized != 0, "kind",
                      slot_kinds[info.kind].key, "dimensions", info.dimensions, "layered", info.layered,
                      "format", twq_format_name(info.format)));
    }
    return 0;
}
