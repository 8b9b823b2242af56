/* A parsed SPIR-V module, and the calls into SPIRV-Tools. */
#ifndef TWINQ_SHADER_SPIRV_SPIRV_H
#define TWINQ_SHADER_SPIRV_SPIRV_H

#include <spirv/unified1/spirv.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"

enum { SPIRV_VERSION_WORD = 1, SPIRV_BOUND_WORD = 3, SPIRV_HEADER_WORDS = 5 };
enum { SPIRV_VERSION_1_5 = 0x10500, SPIRV_VERSION_1_6 = 0x10600 };

#define SPIRV_GLSL_SET "GLSL.std.450"

/* The parser guarantees the operands that the grammar demands, and no more than that. */
typedef struct spirv_instruction {
    const uint32_t *words;
    const uint32_t *uses; /* the ids among its operands, apart from its type and its result */
    const uint32_t *line; /* the words of the OpLine in force, or NULL */
    uint32_t word_count;
    uint32_t use_count;
    SpvOp opcode;
    uint32_t type;
    uint32_t result;
    bool in_function;
} spirv_instruction;

typedef struct spirv_member {
    const char *name;
    uint32_t offset;
    uint32_t matrix_stride;
    bool row_major;
    twq_access forbidden;
} spirv_member;

typedef struct spirv_id {
    const spirv_instruction *definition;
    const char *name;
    spirv_member *members; /* of a struct */
    uint32_t set;
    uint32_t binding;
    uint32_t array_stride;
    uint32_t constant_id;
    twq_access forbidden;
    bool has_constant_id;
    bool is_built_in;
    bool is_block;
    bool is_buffer_block;
    bool has_rounding_mode;
} spirv_id;

typedef struct spirv_module {
    const uint32_t *words; /* borrowed */
    ARRAY(spirv_instruction) instructions;
    spirv_id *ids;
    uint32_t id_count;
    bool in_function; /* these two hold the state of the parse */
    const uint32_t *line;
    arena memory;
} spirv_module;

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_INSTRUCTION(name, module)                             \
    for (const spirv_instruction *name = (module)->instructions.items; \
         name < (module)->instructions.items + (module)->instructions.count; name++)
// NOLINTEND(bugprone-macro-parentheses)

/* In either byte order. */
bool spirv_has_magic(const void *data, size_t size);

/* An aligned copy in the host's byte order, of what at least has a module's header. */
twq_status spirv_copy(const void *data, size_t size, bytes *words);

/* Free the module whatever the outcome. */
twq_status spirv_parse(bytes words, spirv_module *module);
void spirv_free(spirv_module *module);

/* An id that the module does not define gives zeros, and an OpNop. */
const spirv_id *spirv_lookup(const spirv_module *module, uint32_t id);
const spirv_instruction *spirv_definition(const spirv_module *module, uint32_t id);

/* Whether the module declares a capability from `first` to `last`. */
bool spirv_has_capability(const spirv_module *module, SpvCapability first, SpvCapability last);

/* False if the id is not a plain scalar constant. */
bool spirv_constant(const spirv_module *module, uint32_t id, uint64_t *value);

/* The element type of a scalar, vector, matrix or cooperative matrix; else TWQ_TYPE_NONE. */
twq_type spirv_scalar_type(const spirv_module *module, uint32_t type);

/* In bits. */
static inline uint32_t spirv_type_width(twq_type type) {
    return (uint32_t)twq_type_size(type) * 8;
}

static inline bool spirv_type_is_signed(twq_type type) {
    return type == TWQ_TYPE_I8 || type == TWQ_TYPE_I16 || type == TWQ_TYPE_I32 || type == TWQ_TYPE_I64;
}

/* Reads the low bits as a signed integer of the type's width. */
static inline int64_t spirv_sign_extend(uint64_t bits, twq_type type) {
    uint32_t spare_bits = 64 - spirv_type_width(type);
    return (int64_t)(bits << spare_bits) >> spare_bits;
}

/* The string operand that starts at a word. */
const char *spirv_string(const spirv_instruction *instruction, uint32_t word);

bool spirv_imports_glsl(const spirv_instruction *instruction);

/* Puts the instruction's file and line, if it has them, before the message of a failure. */
twq_status spirv_locate(twq_status status, const spirv_module *module, const spirv_instruction *instruction);

/* Appends an instruction. */
void spirv_emit(text *out, SpvOp opcode, const uint32_t *operands, uint32_t operand_count);
void spirv_emit_copy(text *out, const spirv_instruction *instruction);

/* For Vulkan. */
twq_status spirv_validate(bytes words, bool scalar_layout);

/* The block layouts that a module may use beyond Vulkan 1.1's, each of which is a feature of a device. */
typedef struct spirv_layouts {
    bool uniform_standard;
    bool scalar;
    bool shared_scalar;
} spirv_layouts;

twq_status spirv_validate_layouts(bytes words, spirv_layouts allowed);

/* Runs passes that are named by their spirv-opt flags, on a valid module. */
twq_status spirv_optimize(bytes words, const char **passes, size_t pass_count, bytes *optimized);

#endif
