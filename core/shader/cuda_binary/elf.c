#include "shader/cuda_binary/elf.h"

#include <string.h>

static const field file_section_table = {40, 8};
static const field file_section_header_size = {58, 2};
static const field file_section_count = {60, 2};
static const field file_names_section = {62, 2};

static const field section_name = {0, 4};
static const field section_offset = {24, 8};
static const field section_link = {40, 4}; /* of the symbol table: the section with its names */

static const field symbol_name = {0, 4};
static const field symbol_type = {4, 1}; /* in the low four bits */
static const field symbol_flags = {5, 1};
static const field symbol_section = {6, 2};
static const field symbol_size = {16, 8};

enum { SYMBOL_BYTES = 24, TYPE_MASK = 0xf, TYPE_OBJECT = 1, TYPE_FUNCTION = 2, TYPE_RELOCATABLE_OBJECT = 13 };
enum { FLAG_MANAGED = 0x04, FLAG_KERNEL = 0x10 };

static const char *string_at(bytes strings, uint64_t offset) {
    bytes rest = rest_of(strings, offset);
    return rest.data && memchr(rest.data, '\0', rest.size) ? rest.data : "";
}

uint64_t elf_section_count(bytes cubin) {
    return field_read(cubin, file_section_count);
}

bytes elf_section(bytes cubin, uint64_t index) {
    uint64_t size = field_read(cubin, file_section_header_size);
    return part_of(rest_of(cubin, field_read(cubin, file_section_table)), index * size, size);
}

bytes elf_contents(bytes cubin, bytes header) {
    return part_of(cubin, field_read(header, section_offset), field_read(header, elf_section_size));
}

const char *elf_section_name(bytes cubin, bytes header) {
    bytes names = elf_contents(cubin, elf_section(cubin, field_read(cubin, file_names_section)));
    return string_at(names, field_read(header, section_name));
}

bytes elf_find_section(bytes cubin, const char *prefix, const char *symbol) {
    size_t length = strlen(prefix);
    for (uint64_t index = 0; index < elf_section_count(cubin); index++) {
        bytes header = elf_section(cubin, index);
        const char *name = elf_section_name(cubin, header);
        if (strncmp(name, prefix, length) == 0 && strcmp(name + length, symbol) == 0) {
            return header;
        }
    }
    return (bytes){0};
}

elf_symbols elf_find_symbols(bytes cubin) {
    bytes header = elf_find_section(cubin, ".symtab", "");
    bytes table = elf_contents(cubin, header);
    return (elf_symbols){
        .table = table,
        .names = elf_contents(cubin, elf_section(cubin, field_read(header, section_link))),
        .count = table.size / SYMBOL_BYTES,
    };
}

elf_symbol elf_symbol_at(const elf_symbols *symbols, uint64_t index) {
    bytes entry = part_of(symbols->table, index * SYMBOL_BYTES, SYMBOL_BYTES);
    uint64_t type = field_read(entry, symbol_type) & TYPE_MASK;
    uint64_t flags = field_read(entry, symbol_flags);
    return (elf_symbol){
        .name = string_at(symbols->names, field_read(entry, symbol_name)),
        .section = field_read(entry, symbol_section),
        .size = field_read(entry, symbol_size),
        .is_kernel = type == TYPE_FUNCTION && (flags & FLAG_KERNEL),
        .is_managed = flags & FLAG_MANAGED,
        .is_data = type == TYPE_OBJECT || type == TYPE_RELOCATABLE_OBJECT,
    };
}
