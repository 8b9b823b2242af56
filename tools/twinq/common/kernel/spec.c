#include "common/kernel/spec.h"

#include "base/os/command/file_status.h"
#include "base/os/command/libc.h"
#include "base/os/path.h"
#include "common/errors.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/parse.h"

#include <errno.h>
#include <string.h>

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

static int take_array_length(kernel_spec *spec, const char *text) {
    static const char flag[] = "--array-length";
    char *copy = format_text("%s", text);
    char *count = copy;
    char *binding = strsep(&count, "=");
    const char *set = strchr(binding, ':') ? strsep(&binding, ":") : "0";
    const char *const parts[] = {set, binding, count};
    uint64_t numbers[COUNT_OF(parts)] = {0};
    int status = count ? 0 : usage_error("%s: \"%s\" is not [SET:]BINDING=COUNT, such as 0=4", flag, text);
    for (size_t i = 0; !status && i < COUNT_OF(parts); i++) {
        status = parse_unsigned(flag, parts[i], 0, UINT32_MAX, &numbers[i]);
    }
    free(copy);
    APPEND(spec->array_lengths, spec->array_length_count,
           (twq_array_length){(uint32_t)numbers[0], (uint32_t)numbers[1], (uint32_t)numbers[2]});
    return status;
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
        APPEND(spec->constant_flags, spec->constant_flag_count, value);
        return 0;
    case OPTION_ARRAY_LENGTH:
        return take_array_length(spec, value);
    case OPTION_NO_BOUNDS_CHECKS:
        spec->flags |= TWQ_KERNEL_NO_BOUNDS_CHECKS;
        return 0;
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
    /* This is checked early, because opening a device takes much longer. */
    if (!file_is_readable(spec->path)) {
        return fail("cannot read %s: %s", spec->path, strerror(errno));
    }
    if (spec->is_native && (!spec->entry || spec->block.x == 0)) {
        return usage_error(
            "%s is a native CUDA kernel: give its name with --entry and its workgroup size with --block",
            spec->path);
    }
    if (spec->is_native && (spec->constant_flag_count || spec->subgroup_size || spec->flags)) {
        return usage_error(
            "%s is a native CUDA kernel, but --const, --subgroup-size and --no-bounds-checks are for shaders",
            spec->path);
    }
    if (spec->is_native && spec->array_length_count) {
        return usage_error("%s is a native CUDA kernel, but --array-length is for shaders", spec->path);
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
    for (kernel_spec *spec = specs->items; spec < specs->items + MAX_KERNELS; spec++) {
        free((void *)spec->defines);
        free((void *)spec->include_directories);
        free((void *)spec->constant_flags);
        free(spec->array_lengths);
        for (size_t i = 0; i < spec->include_count; i++) {
            free(spec->includes[i]);
        }
        free((void *)spec->includes);
        declarations_release(&spec->declarations);
        free(spec->constants.items);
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
        .flags = spec->flags,
        .array_lengths = spec->array_lengths,
        .array_length_count = spec->array_length_count,
    };
    if (spec->is_native) {
        *cuda = *TWQ_DESC(twq_cuda_desc, .path = spec->path, .entry = spec->entry,
                          .workgroup_size = spec->block, .shared_bytes = spec->shared_bytes);
        desc.cuda = cuda;
    } else {
        desc.path = spec->copy_path.text[0] ? spec->copy_path.text : spec->path;
        desc.label = spec_name(spec);
        desc.entry = spec->entry;
    }
    return desc;
}

const char *spec_name(const kernel_spec *spec) {
    return path_file_name(spec->path);
}
