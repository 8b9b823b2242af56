#include "commands/devices/devices.h"

#include "base/os/command/libc.h"
#include "commands/devices/images.h"
#include "common/errors.h"
#include "common/features.h"
#include "common/memory.h"
#include "common/setup.h"
#include "common/table.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char help[] =
    "Usage: twinq devices [OPTION]...\n"
    "Lists the devices of both APIs in ranked order, says which one is the default and why,\n"
    "and names the cause if a backend is unusable or limited.\n"
    "\n" SETUP_HELP;

/* Returns the id that the same GPU has under the other API, or NULL. */
static const char *twin_of(const setup *s, const twq_device_info *device) {
    for (size_t i = 0; i < s->device_count; i++) {
        const twq_device_info *other = &s->devices[i];
        if (other->backend != device->backend && strcmp(other->uuid, device->uuid) == 0) {
            return other->id;
        }
    }
    return NULL;
}

static json_t *limits_json(const twq_device_info *device) {
    const struct {
        const char *key;
        uint64_t value;
    } limits[] = {
        /* Memory. */
        {"max_buffer_bytes", device->max_buffer_bytes},
        {"max_binding_bytes", device->max_binding_bytes},
        {"max_uniform_bytes", device->max_uniform_bytes},
        {"binding_alignment", device->binding_alignment},
        {"uniform_alignment", device->uniform_alignment},
        /* Kernels. */
        {"max_bindings", device->max_bindings},
        {"max_params_bytes", device->max_params_bytes},
        {"max_shared_bytes", device->max_shared_bytes},
        {"max_invocations", device->max_invocations},
    };
    json_t *object = json_pack("{s:o, s:o}", "max_groups", json_size3(device->max_groups),
                               "max_workgroup_size", json_size3(device->max_workgroup_size));
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        json_object_set_new(object, limits[i].key, json_unsigned(limits[i].value));
    }
    return object;
}

static void describe_lists(json_t *object, const twq_device_info *device) {
    json_t *heaps = json_new_array(object, "heaps");
    for (size_t i = 0; i < device->heap_count; i++) {
        const twq_heap *heap = &device->heaps[i];
        json_array_append_new(heaps, json_pack("{s:o, s:b, s:b}", "bytes", json_unsigned(heap->bytes),
                                               "device_local", heap->device_local, "host_visible",
                                               heap->host_visible));
    }
    json_t *families = json_new_array(object, "queue_families");
    for (size_t i = 0; i < device->queue_family_count; i++) {
        const twq_queue_family *family = &device->queue_families[i];
        json_array_append_new(families, json_pack("{s:i, s:b, s:b, s:i}", "queue_count", family->queue_count,
                                                  "compute", family->compute, "graphics", family->graphics,
                                                  "timestamp_bits", family->timestamp_bits));
    }
    json_t *shapes = json_new_array(object, "matrix_shapes");
    for (size_t i = 0; i < device->matrix_shape_count; i++) {
        const twq_matrix_shape *shape = &device->matrix_shapes[i];
        json_array_append_new(shapes, json_pack("{s:i, s:i, s:i, s:s, s:s}", "m", shape->m, "n", shape->n,
                                                "k", shape->k, "input_type", twq_type_name(shape->input_type),
                                                "sum_type", twq_type_name(shape->sum_type)));
    }
}

static void describe_device(json_t *object, const twq_device_info *device, const char *twin) {
    const struct {
        const char *key;
        json_t *value;
    } members[] = {
        {"same_gpu_as", twin ? json_string(twin) : json_null()},
        {"vendor_id", json_integer(device->vendor_id)},
        {"compute_capability",
         device->compute_capability ? json_integer(device->compute_capability) : json_null()},
        {"subgroup_size", json_integer(device->subgroup_size)},
        {"min_subgroup_size", json_integer(device->min_subgroup_size)},
        {"max_subgroup_size", json_integer(device->max_subgroup_size)},
        {"sm_count", json_figure(device->sm_count)},
        {"sm_threads", json_figure(device->sm_threads)},
        {"sm_groups", json_figure(device->sm_groups)},
        {"sm_registers", json_figure(device->sm_registers)},
        {"sm_shared_bytes", json_figure(device->sm_shared_bytes)},
        {"l2_bytes", json_figure(device->l2_bytes)},
        {"clock_hz", json_figure(device->clock_hz)},
        {"memory_clock_hz", json_figure(device->memory_clock_hz)},
        {"memory_bus_bits", json_figure(device->memory_bus_bits)},
        {"limits", limits_json(device)},
        {"features", features_json(device->features)},
    };
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        json_object_set_new(object, members[i].key, members[i].value);
    }
    describe_lists(object, device);
}

static void add_heaps(table *t, const twq_device_info *device) {
    for (size_t i = 0; i < device->heap_count; i++) {
        const twq_heap *heap = &device->heaps[i];
        table_cell(t, "heap %zu", i);
        table_remark(t, "%s, %s%s", bytes_text(heap->bytes).text,
                     heap->device_local ? "device-local" : "on the host",
                     heap->device_local && heap->host_visible ? ", host-visible" : "");
    }
}

static void add_queue_families(table *t, const twq_device_info *device) {
    for (size_t i = 0; i < device->queue_family_count; i++) {
        const twq_queue_family *family = &device->queue_families[i];
        const char *with_compute = family->graphics ? "graphics and compute" : "compute only";
        table_cell(t, "queue family %zu", i);
        table_remark(t, "%s, %s%s", count_text(family->queue_count, "queue").text,
                     family->compute ? with_compute : "no compute",
                     family->timestamp_bits ? "" : ", no timestamps");
    }
}

static void add_limits(table *t, const twq_device_info *device) {
    table_cell(t, "buffer limits");
    table_remark(t, "%s each, %s a binding, offsets in multiples of %" PRIu32,
                 bytes_text(device->max_buffer_bytes).text, bytes_text(device->max_binding_bytes).text,
                 device->binding_alignment);
    table_cell(t, "launch limits");
    table_remark(t, "%s groups, %" PRIu32 " bindings, %s of params", size3_text(device->max_groups).text,
                 device->max_bindings, bytes_text(device->max_params_bytes).text);
    table_cell(t, "workgroup limits");
    table_remark(t, "%" PRIu32 " invocations within %s, %s shared", device->max_invocations,
                 size3_text(device->max_workgroup_size).text, bytes_text(device->max_shared_bytes).text);
    table_cell(t, "subgroup size");
    if (device->min_subgroup_size == device->max_subgroup_size) {
        table_remark(t, "%" PRIu32, device->subgroup_size);
    } else {
        table_remark(t, "%" PRIu32 ", or %" PRIu32 " to %" PRIu32 " on request", device->subgroup_size,
                     device->min_subgroup_size, device->max_subgroup_size);
    }
}

static short_text megahertz_text(uint64_t hertz) {
    return format_short("%.0f MHz", (double)hertz / 1e6);
}

static void add_figures(table *t, const twq_device_info *device) {
    const struct {
        const char *label;
        twq_figure figure;
        short_text (*format)(uint64_t value);
    } figures[] = {
        {"SMs", device->sm_count, integer_text},
        {"threads per SM", device->sm_threads, integer_text},
        {"groups per SM", device->sm_groups, integer_text},
        {"registers per SM", device->sm_registers, integer_text},
        {"shared per SM", device->sm_shared_bytes, bytes_text},
        {"L2 cache", device->l2_bytes, bytes_text},
        {"clock", device->clock_hz, megahertz_text},
        {"memory clock", device->memory_clock_hz, megahertz_text},
        {"memory bus bits", device->memory_bus_bits, integer_text},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        if (figures[i].figure.origin != TWQ_ORIGIN_UNAVAILABLE) {
            table_cell(t, "%s", figures[i].label);
            table_remark(t, "%s", figure_text(figures[i].figure, figures[i].format).text);
        }
    }
}

/* Adds one row for each pair of input and sum types, which lists all the shapes of that pair. */
static void add_matrix_shapes(table *t, const twq_device_info *device) {
    const twq_matrix_shape *shapes = device->matrix_shapes;
    const char *label = "matrix shapes";
    for (size_t first = 0; first < device->matrix_shape_count; first++) {
        char *row = NULL;
        for (size_t i = 0; i < device->matrix_shape_count; i++) {
            if (shapes[i].input_type != shapes[first].input_type ||
                shapes[i].sum_type != shapes[first].sum_type) {
                continue;
            }
            if (i < first) {
                break; /* an earlier shape has already made this row */
            }
            append_text(&row, " %s", size3_text(twq_groups(shapes[i].m, shapes[i].n, shapes[i].k)).text);
        }
        if (row) {
            table_cell(t, "%s", label);
            table_remark(t, "%s with %s sums:%s", twq_type_name(shapes[first].input_type),
                         twq_type_name(shapes[first].sum_type), row);
            label = "";
        }
        free(row);
    }
    if (device->matrix_shape_count == 0) {
        table_cell(t, "%s", label);
        table_remark(t, "none");
    }
}

static void print_device(const setup *s, size_t index) {
    const twq_device_info *device = &s->devices[index];
    table t = {0};
    table_cell(&t, "%s", device->id);
    table_remark(&t, "%s", device->name);
    putchar('\n');
    table_print(&t);

    t.indent = 2;
    table_cell(&t, "driver");
    table_remark(&t, "%s", device->driver);
    table_cell(&t, "UUID");
    table_remark(&t, "%s", device->uuid);
    if (device->compute_capability) {
        table_cell(&t, "architecture");
        table_remark(&t, "sm_%" PRIu32, device->compute_capability);
    }
    add_figures(&t, device);
    add_heaps(&t, device);
    add_queue_families(&t, device);
    add_limits(&t, device);
    device_report_images(s, index, &t);
    add_matrix_shapes(&t, device);
    features_add_rows(&t, "features", device->features);
    table_print(&t);
}

static void print_ranking(const setup *s) {
    table t = {.alignment = "lllrl"};
    for (size_t i = 0; i < s->device_count; i++) {
        const twq_device_info *device = &s->devices[i];
        const char *twin = twin_of(s, device);
        table_cell(&t, "%s", device->id);
        table_cell(&t, "%s", device->name);
        table_cell(&t, "%s", twq_device_type_name(device->type));
        table_cell(&t, "%s", bytes_text(device->device_local_bytes).text);
        if (twin) {
            table_remark(&t, "the same GPU as %s", twin);
        } else {
            table_remark(&t, "%s", device->type == TWQ_DEVICE_CPU ? "runs on the CPU, not on a GPU" : "");
        }
    }
    table_print(&t);
}

/* CUDA may list a GPU and then refuse it, as when another process holds it in exclusive mode. Only an attempt
 * to open it shows that. */
static twq_status try_default(const setup *s, const twq_device_desc *desc) {
    if (s->devices[0].backend != TWQ_BACKEND_CUDA) {
        return TWQ_OK;
    }
    twq_device *device = NULL;
    twq_status status = twq_device_create(s->context, desc, &device);
    twq_device_destroy(device);
    return status;
}

/* Reports the device that a program would open with the same selector.
 * Of several selectors, the first is used. */
static void report_default(const setup *s) {
    const char *selector = s->selector_count ? s->selectors[0] : NULL;
    const twq_device_desc *desc = TWQ_DESC(twq_device_desc, .selector = selector);
    twq_device_choice choice = {.struct_size = sizeof choice};
    if (try_default(s, desc) != TWQ_OK || twq_context_choose_device(s->context, desc, &choice) != TWQ_OK) {
        printf("\nNo default: %s\n", twq_last_error());
        return;
    }
    json_object_set_new(s->document, "default",
                        json_pack("{s:s, s:o}", "device", choice.id, "reason", json_text(choice.reason)));
    printf("\nDefault: %s. %s\n", choice.id, blank_controls(choice.reason));
}

/* A backend that the selectors leave out is not opened, because opening one can take a second. */
static bool is_of_interest(const setup *s, twq_backend backend) {
    for (size_t i = 0; i < s->device_count; i++) {
        if (s->devices[i].backend == backend) {
            return true;
        }
    }
    return !setup_names_devices(s);
}

static int report_backend(const setup *s, twq_backend backend, table *t) {
    twq_backend_info info = {.struct_size = sizeof info};
    RETURN_IF_FAILED(check(twq_context_get_backend_info(s->context, backend, &info)));
    json_t *object = json_pack("{s:s, s:o, s:I}", "name", info.name, "version",
                               info.version[0] ? json_text(info.version) : json_null(), "device_count",
                               (json_int_t)info.device_count);
    json_array_append_new(json_object_get(s->document, "backends"), object);
    table_cell(t, "%s %s", info.name, info.version);
    table_remark(t, "%s", info.device_count ? count_text(info.device_count, "device").text : "unusable");

    json_t *faults = json_new_array(object, "diagnosis");
    char *lines = format_text("%s", info.diagnosis);
    char *rest = NULL;
    for (char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        json_array_append_new(faults, json_text(line));
        table_cell(t, "%s", "");
        table_remark(t, "%s", line);
    }
    free(lines);
    return 0;
}

static int report_backends(const setup *s) {
    json_new_array(s->document, "backends");
    table t = {.indent = 2};
    int status = 0;
    for (twq_backend backend = TWQ_BACKEND_CUDA; !status && backend <= TWQ_BACKEND_VULKAN; backend++) {
        if (is_of_interest(s, backend)) {
            status = report_backend(s, backend, &t);
        }
    }
    printf("%sBackends\n", s->device_count ? "\n" : "");
    table_print(&t);
    return status;
}

static int report(setup *s) {
    RETURN_IF_FAILED(setup_open_context(s));
    /* The report goes on even if there is no device at all, because the diagnoses matter most then. */
    size_t count = 1;
    if (!setup_names_devices(s)) {
        RETURN_IF_FAILED(check(
            twq_context_count_devices(s->context, TWQ_DESC(twq_device_desc, .selector = "all"), &count)));
    }
    if (count > 0) {
        RETURN_IF_FAILED(setup_choose_devices(s));
    }
    json_object_set_new(s->document, "default", json_null());
    if (s->device_count > 0) {
        print_ranking(s);
        report_default(s);
    }
    RETURN_IF_FAILED(report_backends(s));
    for (size_t i = 0; i < s->device_count; i++) {
        const twq_device_info *device = &s->devices[i];
        print_device(s, i);
        describe_device(json_array_get(json_object_get(s->document, "devices"), i), device,
                        twin_of(s, device));
    }
    RETURN_IF_FAILED(setup_write_json(s));
    return count > 0 ? 0 : fail("neither CUDA nor Vulkan has a usable device");
}

int devices_main(int argc, char **argv) {
    setup s = {0};
    int status = setup_parse(&s, &(command_line){.help = help}, NULL, argc, argv);

    if (!status) {
        status = report(&s);
    }
    return setup_close(&s, status);
}
