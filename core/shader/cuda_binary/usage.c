/* Code gets a variable's address from a relocation. Most of those fill a table in constant bank 4, which has
 * a slot for every variable, so there it counts only if an instruction reads the slot. */
#include "shader/cuda_binary/usage.h"

#include <string.h>

#include "shader/cuda_binary/elf.h"
#include "shader/cuda_binary/instructions.h"

enum { TABLE_BANK = 4, SLOT_BYTES = 8, BANK_BYTES = 65536, SLOT_COUNT = BANK_BYTES / SLOT_BYTES };

static const field section_entry_size = {56, 8};
static const field relocation_offset = {0, 8};
static const field relocation_symbol = {12, 4};

static void mark_read_slots(bytes code, bool *is_read) {
    for (constant_read read; next_constant_read(&code, &read);) {
        if (read.bank == TABLE_BANK && read.offset < BANK_BYTES) {
            is_read[read.offset / SLOT_BYTES] = true;
            is_read[read.offset / SLOT_BYTES + 1] |= read.may_be_wide;
        }
    }
}

/* `is_read` is NULL for any section but the table's. */
static void mark_relocated(bytes cubin, bytes header, const bool *is_read, bool *used, size_t symbol_count) {
    uint64_t step = max_u64(field_read(header, section_entry_size), 1);
    for (bytes rest = elf_contents(cubin, header); rest.size > 0; rest = rest_of(rest, step)) {
        uint64_t symbol = field_read(rest, relocation_symbol);
        uint64_t slot = field_read(rest, relocation_offset) / SLOT_BYTES;
        if (symbol < symbol_count) {
            used[symbol] |= !is_read || slot >= SLOT_COUNT || is_read[slot];
        }
    }
}

twq_status cubin_find_used_symbols(bytes cubin, size_t symbol_count, arena *memory, const bool **used) {
    bool is_read[SLOT_COUNT + 1] = {false};
    bool *marks = ARENA_NEW(memory, bool, symbol_count);
    if (!marks) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint64_t i = 0; i < elf_section_count(cubin); i++) {
        bytes header = elf_section(cubin, i);
        if (strncmp(elf_section_name(cubin, header), ".text.", strlen(".text.")) == 0) {
            mark_read_slots(elf_contents(cubin, header), is_read);
        }
    }
    for (uint64_t i = 0; i < elf_section_count(cubin); i++) {
        bytes header = elf_section(cubin, i);
        const char *name = elf_section_name(cubin, header);
        if (strncmp(name, ".rel", strlen(".rel")) == 0) {
            mark_relocated(cubin, header, strstr(name, ".nv.constant4") ? is_read : NULL, marks,
                           symbol_count);
        }
    }
    *used = marks;
    return TWQ_OK;
}
