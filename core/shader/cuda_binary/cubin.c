/* A cubin's section ".nv.info.SYMBOL" is a list of attributes of one kernel, of which
 * one describes each argument, and one gives the size of them all. The section ".nv.info" has further
 * attributes of all the kernels, each of which names its kernel by its index in the symbol table. */
#include "shader/cuda_binary/cubin.h"

#include <string.h>

#include "shader/cuda_binary/elf.h"

#define CUBIN_MAGIC "\177ELF"

/* An attribute's value is its whole content, unless its format says that it is the size of what follows. */
static const field attribute_format = {0, 1};
static const field attribute_kind = {1, 1};
static const field attribute_value = {2, 2};
enum { ATTRIBUTE_HEADER_BYTES = 4, FORMAT_SIZED = 4 };

/* A kernel with more than 4 KiB of arguments describes them with KIND_WIDE_ARGUMENT. */
enum { KIND_ARGUMENT = 0x17, KIND_ARGUMENTS_SIZE = 0x19, KIND_WIDE_ARGUMENT = 0x45 };

static const field argument_index = {8, 2};
static const field argument_offset = {10, 2};
static const field argument_size = {14, 2}; /* above two bits of flags */
static const field wide_argument_size = {12, 2};

enum { KIND_STACK_SIZE = 0x12, KIND_REGISTERS = 0x2f };

static const field figure_symbol = {4, 4};
static const field figure_value = {8, 4};

bool is_cubin(const void *code, size_t size) {
    return size >= strlen(CUBIN_MAGIC) && memcmp(code, CUBIN_MAGIC, strlen(CUBIN_MAGIC)) == 0;
}

static bytes after_attribute(bytes attributes) {
    bool is_sized = field_read(attributes, attribute_format) == FORMAT_SIZED;
    return rest_of(attributes,
                   ATTRIBUTE_HEADER_BYTES + (is_sized ? field_read(attributes, attribute_value) : 0));
}

/* The attributes may describe the arguments in any order. */
static twq_status add_argument(bytes attribute, uint64_t size, argument_layout *layout) {
    uint64_t index = field_read(attribute, argument_index);
    while (layout->count <= index) {
        TRY(ARRAY_PUSH(layout, (twq_param_info){0}));
    }
    layout->items[index].offset = (uint32_t)field_read(attribute, argument_offset);
    layout->items[index].size = (uint32_t)size;
    return TWQ_OK;
}

/* Whether the arguments follow each other, with none missing, up to exactly the stated size. */
static bool is_complete(const argument_layout *layout, uint64_t total_size) {
    uint64_t end = 0;
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->items[i].size == 0 || layout->items[i].offset < end) {
            return false;
        }
        end = layout->items[i].offset + layout->items[i].size;
    }
    return end == total_size;
}

twq_status cubin_read_layout(bytes cubin, const char *symbol, argument_layout *layout) {
    bytes rest = elf_contents(cubin, elf_find_section(cubin, ".nv.info.", symbol));
    bool is_found = rest.size > 0;
    uint64_t total_size = 0;
    while (rest.size > 0) {
        uint64_t kind = field_read(rest, attribute_kind);
        uint64_t value = field_read(rest, attribute_value);
        if (kind == KIND_ARGUMENT) {
            TRY(add_argument(rest, field_read(rest, argument_size) >> 2, layout));
        } else if (kind == KIND_WIDE_ARGUMENT) {
            TRY(add_argument(rest, field_read(rest, wide_argument_size), layout));
        } else if (kind == KIND_ARGUMENTS_SIZE) {
            total_size = value;
        }
        rest = after_attribute(rest);
    }
    if (!is_found || !is_complete(layout, total_size)) {
        return FAIL(TWQ_ERROR_COMPILE, "the cubin does not describe the arguments of %s", symbol);
    }
    return TWQ_OK;
}

twq_status cubin_read_resources(bytes cubin, const char *symbol, cubin_resources *resources) {
    bytes code = elf_find_section(cubin, ".text.", symbol);
    uint64_t shared_bytes = field_read(elf_find_section(cubin, ".nv.shared.", symbol), elf_section_size);
    *resources = (cubin_resources){
        .shared_bytes = (uint32_t)(shared_bytes - min_u64(shared_bytes, CUBIN_RESERVED_SHARED_BYTES)),
        .code_bytes = (uint32_t)field_read(code, elf_section_size),
    };
    for (bytes rest = elf_contents(cubin, elf_find_section(cubin, ".nv.info", "")); rest.size > 0;
         rest = after_attribute(rest)) {
        uint64_t kind = field_read(rest, attribute_kind);
        if ((kind == KIND_REGISTERS || kind == KIND_STACK_SIZE) &&
            field_read(rest, figure_symbol) == field_read(code, elf_section_symbol)) {
            *(kind == KIND_REGISTERS ? &resources->registers : &resources->local_bytes) =
                (uint32_t)field_read(rest, figure_value);
        }
    }
    if (resources->code_bytes == 0 || resources->registers == 0) {
        return FAIL(TWQ_ERROR_COMPILE, "the cubin does not describe the resources of %s", symbol);
    }
    return TWQ_OK;
}
