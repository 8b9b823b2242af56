/* The rules that give undefined operations a value. docs/shader-profile.md lists the values.
 *
 * rules.c holds the table of rules and applies it, and the other files in this folder hold the rules. A rule
 * emits the code that replaces one instruction, and the last value that it emits becomes that instruction's
 * result. If it emits nothing, the instruction stays. The code may use only the instruction's own types and
 * what every Vulkan 1.2 device has. */
#ifndef TWINQ_SHADER_SPIRV_DEFINED_VALUES_RULES_H
#define TWINQ_SHADER_SPIRV_DEFINED_VALUES_RULES_H

#include <spirv/unified1/GLSL.std.450.h>

#include "shader/spirv/rewrite/edit.h"

/* The instruction that a rule is replacing. */
typedef struct site {
    spirv_editor *editor;
    const spirv_instruction *instruction;
    uint32_t code; /* its opcode, or its number in GLSL.std.450 */
    const uint32_t *operands;
    uint32_t type;      /* the type of its result */
    twq_type scalar;    /* the type of the result's components */
    uint32_t count;     /* the number of those components; 0 for a cooperative matrix */
    bool has_float16;   /* the module may compute with f16, and not only store it */
    bool sets_rounding; /* the module may round toward zero, or flush denormals */
    size_t last_result; /* the offset in the editor's output of the last emitted value's id, or 0 */
} site;

/* Emits one instruction and returns its id. Outside a function, an operation becomes an OpSpecConstantOp. */
uint32_t site_emit(site *at, SpvOp opcode, uint32_t type, const uint32_t *operands, uint32_t operand_count);

/* Shorthands for site_emit. EMIT is for a core instruction, TEST for one whose result is bools, and CALL for
 * one of GLSL.std.450. */
#define EMIT(at, name, type, ...) site_emit(at, SpvOp##name, type, WORDS(__VA_ARGS__))
#define TEST(at, name, ...) EMIT(at, name, site_bool_type(at), __VA_ARGS__)
#define CALL(at, name, type, ...) \
    EMIT(at, ExtInst, type, edit_extended_set((at)->editor), GLSLstd450##name, __VA_ARGS__)

/* These give types and constants that have as many components as the result. */
uint32_t site_bool_type(const site *at);
uint32_t site_type(const site *at, twq_type scalar);
uint32_t site_integer(const site *at, twq_type scalar, uint64_t bits);
uint32_t site_float(const site *at, twq_type scalar, double value);

uint32_t site_operand_type(const site *at, uint32_t operand);
twq_type site_operand_scalar(const site *at, uint32_t operand);

/* The id of the scalar that one component of a value was built from. If that is not known, it is the value's
 * own id. */
uint32_t site_component(const site *at, uint32_t id, uint32_t component);

/* Whether each component of an operand is a constant whose bits pass the test. */
bool site_constant_is(const site *at, uint32_t operand, bool (*test)(uint64_t bits, twq_type scalar));

/* integers.c */
void define_unsigned_division(site *at);
void define_signed_division(site *at);
void define_remainder(site *at);
void define_shift(site *at);
void define_bit_field(site *at);

/* functions.c */
void define_power(site *at);
void define_modulus(site *at);
void define_atan2(site *at);
void define_tanh(site *at);
void define_ldexp(site *at);

/* conversions.c */
void define_to_integer(site *at);
void define_to_float(site *at);
void define_packed_halves(site *at);
void define_dot(site *at);

#endif
