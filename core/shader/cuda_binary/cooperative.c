/* A cubin has no mark for a cooperative kernel. But the grid's barrier lies in a workspace, whose address the
 * driver passes as PTX's %envreg1 and %envreg2. Those are two words at a fixed place in constant bank 0, and
 * only a kernel that uses the barrier keeps the instructions that read them. */
#include "shader/cuda_binary/cooperative.h"

#include <inttypes.h>

#include "shader/cuda_binary/elf.h"
#include "shader/cuda_binary/instructions.h"

/* The section ".nv.callgraph" is a list of calls, each with the indices of two symbols. */
static const field call_caller = {0, 4};
static const field call_callee = {4, 4};
enum { CALL_BYTES = 8 };

static uint64_t workspace_offset(uint32_t architecture) {
    if (architecture < 90) {
        return 0x8c;
    }
    return architecture < 100 ? 0x44 : 0x254;
}

static bool reads_constant(bytes code, uint64_t offset) {
    for (constant_read read; next_constant_read(&code, &read);) {
        if (read.bank == 0 && read.offset == offset) {
            return true;
        }
    }
    return false;
}

/* Marks the functions that the marked ones call, directly or not. Only a debug build and relocatable code
 * keep those apart from the kernel. */
static void mark_callees(bytes cubin, bool *marked, uint64_t count) {
    bytes calls = elf_contents(cubin, elf_find_section(cubin, ".nv.callgraph", ""));
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (bytes rest = calls; rest.size > 0; rest = rest_of(rest, CALL_BYTES)) {
            uint64_t caller = field_read(rest, call_caller);
            uint64_t callee = field_read(rest, call_callee);
            if (caller < count && callee < count && marked[caller] && !marked[callee]) {
                marked[callee] = true;
                has_grown = true;
            }
        }
    }
}

twq_status cubin_is_cooperative(bytes cubin, uint32_t architecture, const char *symbol, bool *cooperative) {
    elf_symbols symbols = elf_find_symbols(cubin);
    bool *runs = NEW_ARRAY(bool, symbols.count + 1);
    if (!runs) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    uint64_t kernel = field_read(elf_find_section(cubin, ".text.", symbol), elf_section_symbol);
    runs[min_u64(kernel, symbols.count)] = true;
    mark_callees(cubin, runs, symbols.count);
    uint64_t offset = workspace_offset(architecture);
    *cooperative = false;
    for (uint64_t i = 0; i < symbols.count; i++) {
        if (runs[i]) {
            bytes code = elf_contents(cubin, elf_section(cubin, elf_symbol_at(&symbols, i).section));
            *cooperative |= reads_constant(code, offset) && reads_constant(code, offset + sizeof(uint32_t));
        }
    }
    free(runs);
    return TWQ_OK;
}

twq_status cooperative_check_grid(twq_size3 groups, uint64_t groups_per_sm, uint64_t sm_count) {
    uint64_t most = groups_per_sm * sm_count;
    if (groups.z == 0 || (uint64_t)groups.x * groups.y <= most / groups.z) {
        return TWQ_OK;
    }
    return FAIL(
        TWQ_ERROR_LIMIT,
        "the kernel synchronises its grid, which needs a cooperative launch with all groups resident: "
        "the grid is %u x %u x %u groups, but only %" PRIu64 " fit, %" PRIu64 " on each of %" PRIu64 " SMs",
        groups.x, groups.y, groups.z, most, groups_per_sm, sm_count);
}
