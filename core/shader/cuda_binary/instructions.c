#include "shader/cuda_binary/instructions.h"

#include "shader/cuda_binary/fields.h"

enum { INSTRUCTION_BYTES = 16 };

/* The low half of an instruction holds the opcode, in bits 0 to 11, and any operand in constant memory. The
 * opcode's top four bits give the form of an arithmetic instruction's operands. */
static const field instruction_low_half = {0, 8};
enum { OPCODE_MASK = 0xfff, OPCODE_LDC = 0xb82, OPCODE_LDCU = 0x7ac };
enum { FORM_SHIFT = 8, FORM_THIRD_IS_CONSTANT = 0x6, FORM_SECOND_IS_CONSTANT = 0xa };

/* Such an operand is a byte offset, with the bank above it. */
enum { OFFSET_SHIFT = 38, LDCU_OFFSET_SHIFT = 37, BANK_SHIFT = 54, BANK_MASK = 0x1f };

bool next_constant_read(bytes *code, constant_read *read) {
    while (code->size > 0) {
        uint64_t instruction = field_read(*code, instruction_low_half);
        uint64_t opcode = instruction & OPCODE_MASK;
        uint64_t form = opcode >> FORM_SHIFT;
        uint64_t below_bank = instruction & ((UINT64_C(1) << BANK_SHIFT) - 1);
        *code = rest_of(*code, INSTRUCTION_BYTES);
        if (opcode == OPCODE_LDC || opcode == OPCODE_LDCU || form == FORM_THIRD_IS_CONSTANT ||
            form == FORM_SECOND_IS_CONSTANT) {
            *read = (constant_read){
                .bank = (uint32_t)(instruction >> BANK_SHIFT) & BANK_MASK,
                .offset =
                    (uint32_t)(below_bank >> (opcode == OPCODE_LDCU ? LDCU_OFFSET_SHIFT : OFFSET_SHIFT)),
                .may_be_wide = opcode == OPCODE_LDCU,
            };
            return true;
        }
    }
    return false;
}
