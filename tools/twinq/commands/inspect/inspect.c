#include "commands/inspect/inspect.h"

#include "base/os/command/libc.h"
#include "commands/inspect/bindings.h"
#include "common/errors.h"
#include "common/features.h"
#include "common/kernel/sources.h"
#include "common/memory.h"
#include "common/text.h"
#include "measure/pair.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* clang-format off */
static const char help[] =
    "Usage: twinq inspect KERNEL [OPTION]... [KERNEL [OPTION]...]\n"
    "Shows a kernel's interface, resource usage and occupancy on each device. With two kernels and\n"
    "their grids, predicts whether they can share the device.\n"
    "\n"
    "KERNEL is a GLSL or SPIR-V file, or a native CUDA kernel in a .cu, .ptx, .cubin or .fatbin file.\n"
    "\n"
    "Options of the kernel named before them:\n"
    SOURCE_HELP
    LAUNCH_HELP
    "\n"
    "Other options:\n"
    "      --emit cuda         print the shader's translation to CUDA C instead; needs no GPU\n"
    "      --arch N            the compute capability for --emit (default: that of --device, else 80)\n"
    CHECKED_HELP
    SETUP_HELP;
/* clang-format on */

enum { OPTION_EMIT = OPTION_AFTER_KERNEL };

typedef struct inspect_options {
    kernel_specs specs;
    bool emit;
} inspect_options;

static int take_option(void *user, int option, const char *value) {
    inspect_options *options = user;
    if (option != OPTION_EMIT) {
        return specs_take(&options->specs, option, value);
    }
    options->emit = true;
    return strcasecmp(value, "cuda") == 0 ? 0 : usage_error("--emit takes cuda, not \"%s\"", value);
}

static int check_options(inspect_options *options) {
    kernel_specs *specs = &options->specs;
    if (options->emit && (specs->count > 1 || specs->items[0].is_native)) {
        return usage_error("--emit takes one GLSL or SPIR-V shader");
    }
    if (specs->architecture_count > (options->emit ? 1 : 0)) {
        return usage_error("--arch goes with --emit cuda, once");
    }
    RETURN_IF_FAILED(specs_finish(specs, "inspect"));
    if (specs->count > 1 && !(specs->items[0].has_groups && specs->items[1].has_groups)) {
        return usage_error("a prediction for two kernels needs --groups after each of them");
    }
    return 0;
}

static int emit_cuda(setup *s, kernel_specs *specs) {
    RETURN_IF_FAILED(specs_add_device_architectures(specs, s));
    twq_kernel_desc kernel = spec_describe(&specs->items[0], NULL);
    void *source = NULL;
    size_t size = 0;
    RETURN_IF_FAILED(check(twq_compile(s->context, &kernel, TWQ_OUTPUT_CUDA,
                                       TWQ_DESC(twq_compile_desc, .architectures = specs->architectures,
                                                .architecture_count = specs->architecture_count,
                                                .device_flags = specs->device_flags),
                                       &source, &size)));
    fwrite(source, 1, size, stdout);
    json_object_set_new(s->document, "kernels",
                        json_pack("[{s:o, s:o}]", "path", json_text(kernel.path), "cuda", json_text(source)));
    twq_free(source);
    return 0;
}

static int report_params(twq_kernel *kernel, size_t count, table *t, json_t *params) {
    for (size_t i = 0; i < count; i++) {
        twq_param_info info = {.struct_size = sizeof info};
        RETURN_IF_FAILED(check(twq_kernel_get_param(kernel, i, &info)));
        const char *type = twq_type_name(info.type);
        table_cell(t, "param %zu", i);
        table_cell(t, "%s", info.name);
        table_cell(t, "%s%s", type ? type : "",
                   type && info.count > 1 ? format_short("[%" PRIu32 "]", info.count).text : "");
        table_remark(t, "%s at offset %" PRIu32, count_text(info.size, "byte").text, info.offset);
        json_array_append_new(params,
                              json_pack("{s:o, s:i, s:i, s:s?, s:i}", "name", json_text(info.name), "offset",
                                        info.offset, "bytes", info.size, "type", type, "count", info.count));
    }
    return 0;
}

static short_text constant_text(twq_type type, twq_constant constant) {
    if (!type) {
        return format_short("%s", constant.value.integer ? "true" : "false");
    }
    if (constant.kind == TWQ_CONSTANT_REAL) {
        return format_short("%.*g", type == TWQ_TYPE_F64 ? DBL_DIG : FLT_DIG + 1, constant.value.real);
    }
    return constant.kind == TWQ_CONSTANT_BITS ? integer_text(constant.value.bits)
                                              : format_short("%" PRId64, constant.value.integer);
}

/* A value that JSON has no number for, such as an infinity, becomes its text. */
static json_t *constant_json(twq_type type, twq_constant constant) {
    if (!type) {
        return json_boolean(constant.value.integer);
    }
    if (constant.kind == TWQ_CONSTANT_REAL && isfinite(constant.value.real)) {
        return json_real(constant.value.real);
    }
    return constant.kind == TWQ_CONSTANT_INTEGER ? json_integer(constant.value.integer)
                                                 : json_string(constant_text(type, constant).text);
}

static int report_constants(twq_kernel *kernel, size_t count, table *t, json_t *constants) {
    for (size_t i = 0; i < count; i++) {
        twq_constant_info info = {.struct_size = sizeof info};
        RETURN_IF_FAILED(check(twq_kernel_get_constant(kernel, i, &info)));
        const char *type = info.type ? twq_type_name(info.type) : "bool";
        table_cell(t, "constant %" PRIu32, info.id);
        table_cell(t, "%s", info.name);
        table_cell(t, "%s", type);
        if (info.value.value.bits == info.default_value.value.bits) {
            table_remark(t, "%s, the default", constant_text(info.type, info.value).text);
        } else {
            table_remark(t, "%s, default %s", constant_text(info.type, info.value).text,
                         constant_text(info.type, info.default_value).text);
        }
        json_array_append_new(constants, json_pack("{s:o, s:o, s:s, s:o, s:o}", "id", json_unsigned(info.id),
                                                   "name", json_text(info.name), "type", type, "default",
                                                   constant_json(info.type, info.default_value), "value",
                                                   constant_json(info.type, info.value)));
    }
    return 0;
}

static int report_interface(const target *t, const kernel_spec *spec, size_t index, json_t *object) {
    const twq_kernel_info *info = &t->kernel_infos[index];
    table lines = {0};
    table_remark(&lines, "%s: workgroups of %s%s%s", spec->path, size3_text(info->workgroup_size).text,
                 spec->has_groups ? ", a grid of " : "",
                 spec->has_groups ? size3_text(spec->groups).text : "");
    table_print(&lines);

    lines.indent = 2;
    int status =
        report_bindings(t->kernels[index], info->binding_count, &lines, json_new_array(object, "bindings"));
    if (!status) {
        status =
            report_params(t->kernels[index], info->param_count, &lines, json_new_array(object, "params"));
    }
    if (!status) {
        status = report_constants(t->kernels[index], info->constant_count, &lines,
                                  json_new_array(object, "constants"));
    }
    features_add_rows(&lines, "needs", info->features);
    table_print(&lines);
    json_object_set_new(object, "params_bytes", json_unsigned(info->params_size));
    json_object_set_new(object, "uses_addresses", json_boolean(info->uses_addresses));
    json_object_set_new(object, "features", features_json(info->features));
    return status;
}

/* The rows of the table of resources, which has a column for each device. */
enum {
    ROW_SUBGROUP,
    ROW_REGISTERS,
    ROW_SHARED,
    ROW_LOCAL,
    ROW_SPILLS,
    ROW_BINARY,
    ROW_RESIDENT,
    ROW_OCCUPANCY,
    ROW_LIMITER,
    ROW_WAVES,
    ROW_COUNT
};

static const struct {
    const char *label;
    const char *key;
} rows[ROW_COUNT] = {
    [ROW_SUBGROUP] = {"subgroup size", "subgroup_size"},
    [ROW_REGISTERS] = {"registers per invocation", "registers"},
    [ROW_SHARED] = {"shared memory per group", "shared_bytes"},
    [ROW_LOCAL] = {"local memory per invocation", "local_bytes"},
    [ROW_SPILLS] = {"spills", "spills"},
    [ROW_BINARY] = {"machine code", "binary_bytes"},
    [ROW_RESIDENT] = {"resident groups per SM", "resident_groups"},
    [ROW_OCCUPANCY] = {"theoretical occupancy", "occupancy"},
    [ROW_LIMITER] = {"limited by", "limiter"},
    [ROW_WAVES] = {"waves", "waves"},
};

/* One device's figures, for the table and for the document. */
typedef struct column {
    short_text cells[ROW_COUNT];
    json_t *result;
} column;

static void set_cell(column *c, int row, short_text text, json_t *value) {
    c->cells[row] = text;
    json_object_set_new(c->result, rows[row].key, value);
}

static void set_figure(column *c, int row, twq_figure figure, short_text (*format)(uint64_t)) {
    set_cell(c, row, figure_text(figure, format), json_figure(figure));
}

static void set_occupancy(column *c, const twq_occupancy *occupancy, bool has_groups) {
    static const char *const limiters[] = {
        [TWQ_LIMITER_THREADS] = "threads",
        [TWQ_LIMITER_REGISTERS] = "registers",
        [TWQ_LIMITER_SHARED_MEMORY] = "shared-memory",
        [TWQ_LIMITER_GROUP_SLOTS] = "group-slots",
    };
    set_figure(c, ROW_RESIDENT, occupancy->resident_groups, integer_text);
    for (int row = ROW_OCCUPANCY; row < ROW_COUNT; row++) {
        set_cell(c, row, format_short("unavailable"), json_null());
    }
    if (occupancy->limiter == TWQ_LIMITER_NONE || occupancy->limiter >= COUNT_OF(limiters)) {
        return;
    }
    const char *limiter = limiters[occupancy->limiter];
    set_cell(c, ROW_OCCUPANCY, format_short("%.0f%%", 100 * occupancy->occupancy),
             json_finite(occupancy->occupancy));
    set_cell(c, ROW_LIMITER, format_short("%s", limiter), json_string(limiter));
    if (has_groups && isfinite(occupancy->waves)) {
        set_cell(c, ROW_WAVES, number_text(occupancy->waves), json_finite(occupancy->waves));
    }
}

static int fill_column(column *c, const target *t, const kernel_spec *spec, size_t index) {
    const twq_kernel_info *info = &t->kernel_infos[index];
    twq_occupancy occupancy = {.struct_size = sizeof occupancy};
    RETURN_IF_FAILED(check(twq_kernel_get_occupancy(t->kernels[index], spec->groups, &occupancy)));
    set_cell(c, ROW_SUBGROUP, integer_text(info->subgroup_size), json_unsigned(info->subgroup_size));
    set_figure(c, ROW_REGISTERS, info->registers, integer_text);
    set_figure(c, ROW_SHARED, info->shared_bytes, bytes_text);
    set_figure(c, ROW_LOCAL, info->local_bytes, bytes_text);
    set_figure(c, ROW_SPILLS, info->spills, integer_text);
    set_figure(c, ROW_BINARY, info->binary_bytes, bytes_text);
    set_occupancy(c, &occupancy, spec->has_groups);
    return 0;
}

static void print_columns(const target_list *targets, const column *columns, int row_count) {
    table t = {.indent = 2, .alignment = "lr"};
    table_cell(&t, "%s", "");
    for (size_t i = 0; i < targets->count; i++) {
        table_cell(&t, "%s", targets->items[i].info->id);
    }
    for (int row = 0; row < row_count; row++) {
        table_end_row(&t);
        table_cell(&t, "%s", rows[row].label);
        for (size_t i = 0; i < targets->count; i++) {
            table_cell(&t, "%s", columns[i].cells[row].text);
        }
    }
    putchar('\n');
    table_print(&t);
}

static int report_resources(const setup *s, const target_list *targets, const kernel_spec *spec,
                            size_t index) {
    column *columns = allocate(targets->count, sizeof *columns);
    int status = 0;
    for (size_t i = 0; !status && i < targets->count; i++) {
        columns[i].result = target_add_result(&targets->items[i], s, index);
        status = fill_column(&columns[i], &targets->items[i], spec, index);
    }
    if (!status) {
        print_columns(targets, columns, spec->has_groups ? ROW_COUNT : ROW_WAVES);
    }
    free(columns);
    return status;
}

static int report(const setup *s, const target_list *targets, const kernel_specs *specs) {
    for (size_t i = 0; i < specs->count; i++) {
        json_t *object = json_array_get(json_object_get(s->document, "kernels"), i);
        fputs(i > 0 ? "\n" : "", stdout);
        RETURN_IF_FAILED(report_interface(&targets->items[0], &specs->items[i], i, object));
        RETURN_IF_FAILED(report_resources(s, targets, &specs->items[i], i));
    }
    for (size_t i = 0; specs->count > 1 && i < targets->count; i++) {
        RETURN_IF_FAILED(pair_describe(&targets->items[i], s, specs, NULL));
    }
    pairs_print(s);
    return 0;
}

static int inspect_on_devices(setup *s, const kernel_specs *specs) {
    RETURN_IF_FAILED(setup_choose_devices(s));
    target_list targets = {0};
    int status = targets_open(&targets, s, specs);
    if (!status) {
        status = report(s, &targets, specs);
    }
    targets_close(&targets);
    return status;
}

static int parse_and_inspect(setup *s, inspect_options *options, int argc, char **argv) {
    static const struct option long_options[] = {
        SOURCE_LONG_OPTIONS,
        LAUNCH_LONG_OPTIONS,
        {"emit", required_argument, NULL, OPTION_EMIT},
        {"arch", required_argument, NULL, OPTION_ARCH},
        {0},
    };
    static const command_line line = {help, SOURCE_SHORT_OPTIONS, long_options, take_option};
    RETURN_IF_FAILED(setup_parse(s, &line, options, argc, argv));
    RETURN_IF_FAILED(check_options(options));
    RETURN_IF_FAILED(sources_examine(&options->specs, 0));
    RETURN_IF_FAILED(setup_open_context(s));
    if (options->emit) {
        RETURN_IF_FAILED(emit_cuda(s, &options->specs));
    } else {
        RETURN_IF_FAILED(inspect_on_devices(s, &options->specs));
    }
    return setup_write_json(s);
}

int inspect_main(int argc, char **argv) {
    setup s = {0};
    inspect_options options = {0};
    int status = parse_and_inspect(&s, &options, argc, argv);
    specs_release(&options.specs);
    return setup_close(&s, status);
}
