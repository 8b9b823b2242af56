#include "kernel/spec.h"

#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/parse.h"
#include "common/text.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { LOWEST_ARCHITECTURE = 50, HIGHEST_ARCHITECTURE = 999 };

static bool names_native_kernel(const char *path) {
    static const char *const extensions[] = {".cu", ".ptx", ".cubin", ".fatbin"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(dot, extensions[i]) == 0) {
            return true;
        }
    }
    return false;
}

static int parse_constant_value(const char *what, const char *text, twq_constant *constant) {
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0) {
        constant->value.integer = strcasecmp(text, "true") == 0;
        return 0;
    }
    const char *digits = text + (text[0] == '-');
    if (digits[strspn(digits, "0123456789")] && strncasecmp(digits, "0x", 2) != 0) {
        constant->kind = TWQ_CONSTANT_REAL;
        return parse_real(what, text, &constant->value.real);
    }
    if (text[0] == '-') {
        return parse_signed(what, text, INT64_MIN, INT64_MAX, &constant->value.integer);
    }
    RETURN_IF_FAILED(parse_unsigned(what, text, 0, UINT64_MAX, &constant->value.bits));
    constant->kind = constant->value.bits > INT64_MAX ? TWQ_CONSTANT_BITS : TWQ_CONSTANT_INTEGER;
    return 0;
}

void constants_set(constant_list *list, twq_constant constant) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].id == constant.id) {
            list->items[i] = constant;
            return;
        }
    }
    APPEND(list->items, list->count, constant);
}

static int parse_constant(constant_list *list, const char *what, char *assignment) {
    const char *id_text = strsep(&assignment, "=");
    if (!assignment) {
        return usage_error("%s: \"%s\" is not ID=VALUE, such as 0=256", what, id_text);
    }
    uint64_t id = 0;
    RETURN_IF_FAILED(parse_unsigned(what, id_text, 0, UINT32_MAX, &id));
    twq_constant constant = twq_integer_constant((uint32_t)id, 0);
    RETURN_IF_FAILED(parse_constant_value(what, assignment, &constant));
    constants_set(list, constant);
    return 0;
}

int constants_parse(constant_list *list, const char *what, const char *text) {
    char *copy = format_text("%s", text);
    int status = 0;
    for (char *rest = copy; !status && rest;) {
        status = parse_constant(list, what, strsep(&rest, ","));
    }
    free(copy);
    return status;
}

static void add_architecture(kernel_specs *specs, uint32_t architecture) {
    for (size_t i = 0; i < specs->architecture_count; i++) {
        if (specs->architectures[i] == architecture) {
            return;
        }
    }
    APPEND(specs->architectures, specs->architecture_count, architecture);
}

static int take_architecture(kernel_specs *specs, const char *text) {
    static const char prefix[] = "sm_";
    const char *digits = strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
    uint64_t number = 0;
    RETURN_IF_FAILED(parse_unsigned("--arch", digits, LOWEST_ARCHITECTURE, HIGHEST_ARCHITECTURE, &number));
    add_architecture(specs, (uint32_t)number);
    return 0;
}

static int take_file(kernel_specs *specs, const char *path) {
    if (specs->count == MAX_KERNELS) {
        return usage_error("\"%s\" would be a third kernel; two is the most", path);
    }
    kernel_spec *spec = &specs->items[specs->count++];
    spec->path = path;
    spec->is_native = names_native_kernel(path);
    return output_protect(path);
}

size_t specs_current(const kernel_specs *specs) {
    return specs->count ? specs->count - 1 : 0;
}

int specs_take(kernel_specs *specs, int option, const char *value) {
    kernel_spec *spec = &specs->items[specs_current(specs)];
    uint64_t number = 0;
    switch (option) {
    case 'D':
        APPEND(spec->defines, spec->define_count, value);
        return value[0] && value[0] != '=' ? 0 : usage_error("-D: \"%s\" is not NAME or NAME=VALUE", value);
    case 'I':
        APPEND(spec->include_directories, spec->include_directory_count, value);
        return 0;
    case OPTION_CONST:
        return constants_parse(&spec->constants, "--const", value);
    case OPTION_ENTRY:
        spec->entry = value;
        return 0;
    case OPTION_CHECKED:
        specs->device_flags |= TWQ_DEVICE_CHECKED;
        return 0;
    case OPTION_GROUPS:
        spec->has_groups = true;
        return parse_size3("--groups", value, 0, &spec->groups);
    case OPTION_SUBGROUP_SIZE:
        RETURN_IF_FAILED(parse_unsigned("--subgroup-size", value, 1, UINT32_MAX, &number));
        spec->subgroup_size = (uint32_t)number;
        return 0;
    case OPTION_BLOCK:
        return parse_size3("--block", value, 1, &spec->block);
    case OPTION_SHARED:
        RETURN_IF_FAILED(parse_bytes("--shared", value, UINT32_MAX, &number));
        spec->shared_bytes = (uint32_t)number;
        return 0;
    case OPTION_ARCH:
        return take_architecture(specs, value);
    default:
        return take_file(specs, value);
    }
}

static int check_spec(const kernel_spec *spec) {
    /* Before any device is opened, which takes much longer. */
    if (access(spec->path, R_OK) != 0) {
        return fail("cannot read %s: %s", spec->path, strerror(errno));
    }
    if (spec->is_native && (!spec->entry || spec->block.x == 0)) {
        return usage_error(
            "%s is a native CUDA kernel: give its name with --entry and its workgroup size with --block",
            spec->path);
    }
    if (spec->is_native && (spec->constants.count || spec->subgroup_size)) {
        return usage_error("%s is a native CUDA kernel, but --const and --subgroup-size are for shaders",
                           spec->path);
    }
    if (!spec->is_native && (spec->block.x || spec->shared_bytes)) {
        return usage_error(
            "%s is a shader and states its own sizes; --block and --shared are for .cu, .ptx and .cubin",
            spec->path);
    }
    return 0;
}

int specs_finish(kernel_specs *specs, const char *command) {
    if (specs->count == 0) {
        return usage_error("%s needs a shader file; see twinq %s --help", command, command);
    }
    for (size_t i = 0; i < specs->count; i++) {
        kernel_spec *spec = &specs->items[i];
        if (!spec->has_groups) {
            spec->groups = twq_groups(1, 1, 1);
        }
        RETURN_IF_FAILED(check_spec(spec));
    }
    return 0;
}

int specs_add_device_architectures(kernel_specs *specs, setup *s) {
    if (s->selector_count > 0) {
        RETURN_IF_FAILED(setup_choose_devices(s));
    }
    for (size_t i = 0; i < s->device_count; i++) {
        if (s->devices[i].compute_capability) {
            add_architecture(specs, s->devices[i].compute_capability);
        }
    }
    return 0;
}

void specs_release(kernel_specs *specs) {
    for (size_t i = 0; i < MAX_KERNELS; i++) {
        free((void *)specs->items[i].defines);
        free((void *)specs->items[i].include_directories);
        free(specs->items[i].constants.items);
    }
    free(specs->architectures);
}

twq_kernel_desc spec_describe(const kernel_spec *spec, twq_cuda_desc *cuda) {
    twq_kernel_desc desc = {
        .struct_size = sizeof desc,
        .defines = spec->defines,
        .define_count = spec->define_count,
        .include_directories = spec->include_directories,
        .include_directory_count = spec->include_directory_count,
        .constants = spec->constants.items,
        .constant_count = spec->constants.count,
        .subgroup_size = spec->subgroup_size,
    };
    if (spec->is_native) {
        *cuda = *TWQ_DESC(twq_cuda_desc, .path = spec->path, .entry = spec->entry,
                          .workgroup_size = spec->block, .shared_bytes = spec->shared_bytes);
        desc.cuda = cuda;
    } else {
        desc.path = spec->path;
        desc.entry = spec->entry;
    }
    return desc;
}

const char *spec_name(const kernel_spec *spec) {
    const char *slash = strrchr(spec->path, '/');
    return slash ? slash + 1 : spec->path;
}
