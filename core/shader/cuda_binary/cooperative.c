/* A cubin has no mark for a cooperative kernel. But the grid's barrier lies in a workspace, whose address the
 * driver passes as PTX's %envreg1 and %envreg2. Those are two words at a fixed place in constant bank 0, and
 * only a kernel that uses the barrier keeps the instructions that read them. */
#include "shader/cuda_binary/cooperative.h"

#include <inttypes.h>

#include "shader/cuda_binary/elf.h"

enum { INSTRUCTION_BYTES = 16 };

/* The low half of an instruction holds the opcode, in bits 0 to 11, and any operand in constant memory. The
 * opcode's top four bits give the form of an arithmetic instruction's operands. */
static const field instruction_low_half = {0, 8};
enum { OPCODE_MASK = 0xfff, OPCODE_LDC = 0xb82, OPCODE_LDCU = 0x7ac };
enum { FORM_SHIFT = 8, FORM_THIRD_IS_CONSTANT = 0x6, FORM_SECOND_IS_CONSTANT = 0xa };

/* Such an operand is a byte offset, with the bank above it. */
enum { OPERAND_SHIFT = 38, LDCU_OPERAND_SHIFT = 37, OPERAND_END = 59 };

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

/* Returns UINT64_MAX if the instruction has no operand in constant memory. */
static uint64_t constant_operand(uint64_t instruction) {
    uint64_t opcode = instruction & OPCODE_MASK;
    uint64_t form = opcode >> FORM_SHIFT;
    uint64_t operands = instruction & ((UINT64_C(1) << OPERAND_END) - 1);
    if (opcode == OPCODE_LDCU) {
        return operands >> LDCU_OPERAND_SHIFT;
    }
    bool has_one = opcode == OPCODE_LDC || form == FORM_THIRD_IS_CONSTANT || form == FORM_SECOND_IS_CONSTANT;
    return has_one ? operands >> OPERAND_SHIFT : UINT64_MAX;
}

static bool reads_constant(bytes code, uint64_t offset) {
    for (bytes rest = code; rest.size > 0; rest = rest_of(rest, INSTRUCTION_BYTES)) {
        if (constant_operand(field_read(rest, instruction_low_half)) == offset) {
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
