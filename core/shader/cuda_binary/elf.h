/* The sections and the symbols of a cubin, which is a 64-bit ELF file. The file may be damaged: whatever lies
 * outside it comes back empty. */
#ifndef TWINQ_SHADER_CUDA_BINARY_ELF_H
#define TWINQ_SHADER_CUDA_BINARY_ELF_H

#include "shader/cuda_binary/fields.h"

/* Fields of a section's header. A section of code gives the index of its function's symbol. */
static const field elf_section_size = {32, 8};
static const field elf_section_symbol = {44, 3};

uint64_t elf_section_count(bytes cubin);

/* These return the header of a section: by its index, or by a name that is a prefix and a symbol. */
bytes elf_section(bytes cubin, uint64_t index);
bytes elf_find_section(bytes cubin, const char *prefix, const char *symbol);

const char *elf_section_name(bytes cubin, bytes header);
bytes elf_contents(bytes cubin, bytes header);

typedef struct elf_symbols {
    bytes table;
    bytes names;
    uint64_t count;
} elf_symbols;

typedef struct elf_symbol {
    const char *name;
    uint64_t section; /* the index of the section that defines it, or 0 */
    uint64_t size;
    bool is_kernel;
    bool is_managed;
    bool is_data;
} elf_symbol;

elf_symbols elf_find_symbols(bytes cubin);
elf_symbol elf_symbol_at(const elf_symbols *symbols, uint64_t index);

#endif
