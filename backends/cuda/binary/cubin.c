/* A cubin is a 64-bit ELF file. Its section ".nv.info.SYMBOL" is a list of attributes of one kernel, of which
 * one describes each argument, and one gives the size of them all. */
#include "backends/cuda/binary/cubin.h"

#include <string.h>

#include "backends/cuda/binary/fields.h"

#define CUBIN_MAGIC "\177ELF"
#define ATTRIBUTES_PREFIX ".nv.info."

static const field elf_section_table = {40, 8};
static const field elf_section_header_size = {58, 2};
static const field elf_section_count = {60, 2};
static const field elf_names_section = {62, 2};

static const field section_name = {0, 4};
static const field section_offset = {24, 8};
static const field section_size = {32, 8};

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

bool is_cubin(const void *code, size_t size) {
    return size >= strlen(CUBIN_MAGIC) && memcmp(code, CUBIN_MAGIC, strlen(CUBIN_MAGIC)) == 0;
}

static bytes section_header(bytes cubin, uint64_t index) {
    uint64_t size = field_read(cubin, elf_section_header_size);
    return part_of(rest_of(cubin, field_read(cubin, elf_section_table)), index * size, size);
}

static bytes section_contents(bytes cubin, bytes header) {
    return part_of(cubin, field_read(header, section_offset), field_read(header, section_size));
}

static bool holds_at(bytes name, size_t offset, const char *wanted, size_t size) {
    bytes part = part_of(name, offset, size);
    return part.data && memcmp(part.data, wanted, size) == 0;
}

/* Returns the kernel's attributes, which are empty if the cubin has no such kernel. */
static bytes find_attributes(bytes cubin, const char *symbol) {
    bytes names = section_contents(cubin, section_header(cubin, field_read(cubin, elf_names_section)));
    for (uint64_t index = 0; index < field_read(cubin, elf_section_count); index++) {
        bytes header = section_header(cubin, index);
        bytes name = rest_of(names, field_read(header, section_name));
        if (holds_at(name, 0, ATTRIBUTES_PREFIX, strlen(ATTRIBUTES_PREFIX)) &&
            holds_at(name, strlen(ATTRIBUTES_PREFIX), symbol, strlen(symbol) + 1)) {
            return section_contents(cubin, header);
        }
    }
    return (bytes){0};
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
    bytes rest = find_attributes(cubin, symbol);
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
        bool is_sized = field_read(rest, attribute_format) == FORMAT_SIZED;
        rest = rest_of(rest, ATTRIBUTE_HEADER_BYTES + (is_sized ? value : 0));
    }
    if (!is_found || !is_complete(layout, total_size)) {
        return FAIL(TWQ_ERROR_COMPILE, "the cubin does not describe the arguments of %s", symbol);
    }
    return TWQ_OK;
}
