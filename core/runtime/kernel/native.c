#include "runtime/kernel/native.h"

#include <inttypes.h>
#include <string.h>

#include "base/ascii.h"
#include "base/numbers.h"
#include "base/options.h"
#include "base/os/file.h"
#include "base/os/path.h"
#include "shader/limits.h"
#include "shader/source.h"

#define FATBIN_MAGIC UINT32_C(0xba55ed50)
#define CUBIN_MAGIC "\177ELF"

/* The driver reads the headers of a binary in place, so the binary must be aligned. */
enum { BINARY_ALIGNMENT = 8 };

/* A fatbin holds cubins and PTX for several architectures, and begins with this header. */
typedef struct fatbin_header {
    uint32_t magic;
    uint16_t version;
    uint16_t header_size;
    uint64_t body_size;
} fatbin_header;

/* A cubin is a 64-bit ELF file, and this is the header of one. */
typedef struct cubin_header {
    char identification[16];
    uint16_t type;
    uint16_t machine;
    uint32_t version;
    uint64_t entry;
    uint64_t segment_table_offset;
    uint64_t section_table_offset;
    uint32_t flags;
    uint16_t header_size;
    uint16_t segment_entry_size;
    uint16_t segment_count;
    uint16_t section_entry_size;
    uint16_t section_count;
    uint16_t section_names_index;
} cubin_header;

_Static_assert(sizeof(cubin_header) == 64, "the ELF format fixes the size of its header");

static twq_status check_binding_argument(const twq_argument *argument, const shader_interface *shader_side) {
    uint32_t slot = argument->position;
    if (argument->access > TWQ_ACCESS_READ_WRITE) {
        return FAIL(TWQ_ERROR_INVALID, "it has the unknown access %" PRIu32, argument->access);
    }
    if (slot >= SHADER_MAX_SLOTS) {
        return FAIL(TWQ_ERROR_LIMIT, "slot %" PRIu32 " is past the limit of %d slots", slot,
                    SHADER_MAX_SLOTS);
    }
    if (!shader_side) {
        return TWQ_OK;
    }
    twq_access offered = slot < shader_side->slot_count ? shader_side->slots[slot].info.access : 0;
    if (!offered) {
        return FAIL(TWQ_ERROR_INVALID, "it takes slot %" PRIu32 ", which the shader does not use", slot);
    }
    if (argument->access & TWQ_ACCESS_WRITE & ~offered) {
        return FAIL(TWQ_ERROR_INVALID, "it writes slot %" PRIu32 ", which the shader only reads", slot);
    }
    return TWQ_OK;
}

static twq_status check_argument(const twq_argument *argument, const shader_interface *shader_side) {
    if (argument->kind == TWQ_ARGUMENT_BINDING) {
        return check_binding_argument(argument, shader_side);
    }
    if (argument->kind != TWQ_ARGUMENT_PARAM) {
        return FAIL(TWQ_ERROR_INVALID, "it has the unknown kind %" PRIu32, argument->kind);
    }
    uint64_t end = (uint64_t)argument->position + argument->size;
    if (argument->size == 0) {
        return FAIL(TWQ_ERROR_INVALID, "it is a param of 0 bytes");
    }
    if (shader_side && end > shader_side->params_size) {
        return FAIL(TWQ_ERROR_INVALID, "it ends at byte %" PRIu64 " of params, but the shader has %" PRIu32,
                    end, shader_side->params_size);
    }
    if (end > SHADER_MAX_PARAMS_BYTES) {
        return FAIL(TWQ_ERROR_LIMIT, "it ends at byte %" PRIu64 " of params, past the limit of %d", end,
                    SHADER_MAX_PARAMS_BYTES);
    }
    return TWQ_OK;
}

static twq_status check_code(const twq_cuda_desc *desc) {
    int forms = (desc->source != NULL) + (desc->ptx != NULL) + (desc->binary != NULL);
    if (forms > 1 || (forms == 0 && !desc->path)) {
        return FAIL(TWQ_ERROR_INVALID, "a twq_cuda_desc needs one of source, ptx and binary, or else path");
    }
    if (!desc->binary && desc->binary_size > 0) {
        return FAIL(TWQ_ERROR_INVALID, "binary is NULL, but binary_size is %zu", desc->binary_size);
    }
    if (!desc->entry || !desc->entry[0]) {
        return FAIL(TWQ_ERROR_INVALID, "a twq_cuda_desc needs an entry: the name of the kernel");
    }
    return source_check_strings("options", desc->options, desc->option_count);
}

twq_status native_source_open(const twq_kernel_desc *desc, const shader_interface *shader_side,
                              native_source *source) {
    twq_cuda_desc *own = &source->desc;
    TRY(READ_DESC(twq_cuda_desc, desc->cuda, own));
    TRY(check_code(own));
    if (shader_side && interface_uses_images(shader_side)) {
        return FAIL(TWQ_ERROR_UNSUPPORTED,
                    "a shader that uses an image, a sampler or a texel buffer cannot have a native "
                    "kernel beside it, because a native kernel's slots are buffers");
    }
    twq_size3 size = own->workgroup_size;
    if (shader_side && size.x == 0 && size.y == 0 && size.z == 0) {
        size = shader_side->workgroup_size;
    }
    if (size.x == 0) {
        return FAIL(TWQ_ERROR_INVALID, "a twq_cuda_desc needs a workgroup_size, but its x is 0");
    }
    own->workgroup_size = (twq_size3){size.x, size.y ? size.y : 1, size.z ? size.z : 1};
    if (!own->arguments && own->argument_count > 0) {
        return FAIL(TWQ_ERROR_INVALID, "arguments is NULL, but argument_count is %zu", own->argument_count);
    }
    for (size_t i = 0; i < own->argument_count; i++) {
        TRY(error_prefix(check_argument(&own->arguments[i], shader_side), "argument %zu", i));
    }
    return TWQ_OK;
}

/* Reads desc.path as source, as PTX or as a binary, according to its extension. */
static twq_status read_file(native_source *source) {
    twq_cuda_desc *desc = &source->desc;
    const char *extension = path_extension(desc->path);
    bool is_binary = ascii_equal(extension, ".cubin") || ascii_equal(extension, ".fatbin");
    bool is_ptx = ascii_equal(extension, ".ptx");
    if (!is_binary && !is_ptx && !ascii_equal(extension, ".cu")) {
        return FAIL(TWQ_ERROR_INVALID, "%s is not a .cu, .ptx, .cubin or .fatbin file", desc->path);
    }
    TRY(file_read(desc->path, SHADER_MAX_FILE_BYTES, &source->file));
    if (is_binary) {
        desc->binary = source->file.data;
        desc->binary_size = source->file.size;
        return TWQ_OK;
    }
    if (is_ptx) {
        desc->ptx = source->file.data;
    } else {
        desc->source = source->file.data;
    }
    return source_check_text(desc->path, source->file);
}

/* The driver takes a binary without its size, and would read past the end of one that is truncated. So this
 * checks that all that the header refers to is there. */
static twq_status check_binary(const void *binary, size_t size) {
    union {
        fatbin_header fatbin;
        cubin_header cubin;
    } header;
    memset(&header, 0, sizeof header);
    memcpy(&header, binary, min_u64(size, sizeof header));
    const cubin_header *cubin = &header.cubin;
    bool is_whole = size >= sizeof header;
    if (header.fatbin.magic == FATBIN_MAGIC) {
        is_whole &= span_fits(header.fatbin.header_size, header.fatbin.body_size, size);
    } else if (memcmp(cubin->identification, CUBIN_MAGIC, strlen(CUBIN_MAGIC)) == 0) {
        uint64_t section_table_bytes = (uint64_t)cubin->section_count * cubin->section_entry_size;
        uint64_t segment_table_bytes = (uint64_t)cubin->segment_count * cubin->segment_entry_size;
        is_whole &= span_fits(cubin->section_table_offset, section_table_bytes, size) &&
                    span_fits(cubin->segment_table_offset, segment_table_bytes, size);
    } else {
        return FAIL(TWQ_ERROR_COMPILE, "the %zu bytes of the binary are neither a cubin nor a fatbin", size);
    }
    return is_whole ? TWQ_OK : FAIL(TWQ_ERROR_COMPILE, "the binary is cut short: it has %zu bytes", size);
}

/* Puts compiler options for the source's own folder, the include directories and the defines in front
 * of the program's options. */
static twq_status collect_options(const twq_kernel_desc *desc, native_source *source) {
    twq_cuda_desc *own = &source->desc;
    arena *memory = &source->memory;
    const char **options = ARENA_NEW(
        memory, const char *, own->option_count + desc->define_count + desc->include_directory_count + 1);
    if (!options) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    size_t count = 0;
    if (own->path) {
        options[count++] = arena_format(memory, "-I%.*s.", path_folder_length(own->path), own->path);
    }
    for (size_t i = 0; i < desc->include_directory_count; i++) {
        options[count++] = arena_format(memory, "-I%s", desc->include_directories[i]);
    }
    for (size_t i = 0; i < desc->define_count; i++) {
        options[count++] = arena_format(memory, "-D%s", desc->defines[i]);
    }
    for (size_t i = 0; i < own->option_count; i++) {
        options[count++] = own->options[i];
    }
    own->options = options;
    own->option_count = count;
    for (size_t i = 0; i < count; i++) {
        if (!options[i]) {
            return FAIL_HOST_MEMORY();
        }
    }
    return TWQ_OK;
}

twq_status native_source_load(const twq_kernel_desc *desc, native_source *source) {
    twq_cuda_desc *own = &source->desc;
    if (!own->source && !own->ptx && !own->binary) {
        TRY(read_file(source));
    }
    if (own->source) {
        own->source = source_skip_mark(own->source);
        return collect_options(desc, source);
    }
    if (own->ptx) {
        own->ptx = source_skip_mark(own->ptx);
        return TWQ_OK;
    }
    TRY(check_binary(own->binary, own->binary_size));
    if ((uintptr_t)own->binary % BINARY_ALIGNMENT != 0) {
        own->binary = arena_copy(&source->memory, own->binary, own->binary_size);
    }
    return own->binary ? TWQ_OK : TWQ_ERROR_OUT_OF_HOST_MEMORY;
}

void native_source_free(native_source *source) {
    free(source->file.data);
    arena_free(&source->memory);
}

static twq_status check_against_driver(const twq_cuda_desc *desc, const kernel_report *report) {
    if (desc->argument_count != report->argument_count) {
        return FAIL(TWQ_ERROR_INVALID, "%s takes %zu arguments, but %zu are described", desc->entry,
                    report->argument_count, desc->argument_count);
    }
    for (size_t i = 0; i < desc->argument_count; i++) {
        bool is_binding = desc->arguments[i].kind == TWQ_ARGUMENT_BINDING;
        uint32_t size = is_binding ? sizeof(uint64_t) : desc->arguments[i].size;
        if (size != report->arguments[i].size) {
            return FAIL(TWQ_ERROR_INVALID,
                        "argument %zu of %s has %" PRIu32 " bytes, but is described as a %s of %" PRIu32, i,
                        desc->entry, report->arguments[i].size, is_binding ? "pointer" : "param", size);
        }
    }
    return TWQ_OK;
}

/* If the program described no arguments, each one is a param, at the offset that the driver gives it. */
static twq_argument argument_at(const twq_cuda_desc *desc, const kernel_report *report, size_t index) {
    return desc->arguments
               ? desc->arguments[index]
               : twq_param_argument(report->arguments[index].offset, report->arguments[index].size);
}

twq_status native_interface_build(const twq_cuda_desc *desc, const kernel_report *report, arena *memory,
                                  shader_interface *interface) {
    if (desc->arguments) {
        TRY(check_against_driver(desc, report));
    }
    for (size_t i = 0; i < desc->argument_count; i++) {
        if (desc->arguments[i].kind == TWQ_ARGUMENT_BINDING) {
            interface->slot_count = max_u64(interface->slot_count, desc->arguments[i].position + 1);
        }
    }
    interface->slots = ARENA_NEW(memory, shader_slot, interface->slot_count);
    interface->params = ARENA_NEW(memory, twq_param_info, report->argument_count);
    if (!interface->slots || !interface->params) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t slot = 0; slot < interface->slot_count; slot++) {
        interface->slots[slot] = shader_unused_slot(0, slot);
    }
    for (size_t i = 0; i < report->argument_count; i++) {
        twq_argument argument = argument_at(desc, report, i);
        if (argument.kind == TWQ_ARGUMENT_BINDING) {
            interface->slots[argument.position].info.access |=
                argument.access ? argument.access : TWQ_ACCESS_READ_WRITE;
        } else {
            interface->params[interface->param_count++] = (twq_param_info){
                .struct_size = sizeof(twq_param_info),
                .name = "",
                .offset = argument.position,
                .size = argument.size,
                .count = 1,
                .stride = argument.size,
            };
            interface->params_size =
                (uint32_t)max_u64(interface->params_size, argument.position + argument.size);
        }
    }
    return TWQ_OK;
}

twq_status native_interface_check(const twq_cuda_desc *desc, const kernel_report *report,
                                  const shader_interface *shader_side) {
    if (desc->arguments) {
        return check_against_driver(desc, report);
    }
    for (size_t slot = 0; slot < shader_side->slot_count; slot++) {
        if (shader_side->slots[slot].info.access) {
            return FAIL(TWQ_ERROR_INVALID,
                        "the shader uses slot %zu, so the arguments of %s must be described", slot,
                        desc->entry);
        }
    }
    for (size_t i = 0; i < report->argument_count; i++) {
        twq_argument argument = argument_at(desc, report, i);
        TRY(error_prefix(check_argument(&argument, shader_side), "argument %zu", i));
    }
    return TWQ_OK;
}
