/* The one SPIR-V reader, and the calls into SPIRV-Tools.
 *
 * Reflection, the rewrites, the CUDA translator and the Vulkan backend all see a module through this header:
 * as a list of instructions, and a table that gives each id's definition, name and decorations. */
#ifndef TWINQ_SHADER_SPIRV_SPIRV_H
#define TWINQ_SHADER_SPIRV_SPIRV_H

#include <spirv/unified1/spirv.h>
#include <stdbool.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/text.h"

/* Positions in a module's header, and the header's length. */
enum { SPIRV_VERSION_WORD = 1, SPIRV_BOUND_WORD = 3, SPIRV_HEADER_WORDS = 5 };

enum {
    SPIRV_VERSION_1_3 = 0x10300,
    SPIRV_VERSION_1_4 = 0x10400,
    SPIRV_VERSION_1_5 = 0x10500,
    SPIRV_VERSION_1_6 = 0x10600,
};

/* The headers of a build without bfloat16 do not have these. */
#if !TWINQ_WITH_BFLOAT16
#define SpvCapabilityBFloat16TypeKHR 5116
#define SpvCapabilityBFloat16DotProductKHR 5117
#define SpvCapabilityBFloat16CooperativeMatrixKHR 5118
#define SpvFPEncodingBFloat16KHR 0
#endif

/* Only recent headers have these, and no macro tells whether they do. */
#define SpvCapabilityFMAKHR 6030
#define SpvOpFmaKHR 4427

#define SPIRV_GLSL_SET "GLSL.std.450"

/* The reader guarantees that an instruction has the operands that the grammar demands, that its strings end,
 * and that its ids are below the module's bound. Only the validator checks what those ids stand for. */
typedef struct spirv_instruction {
    const uint32_t *words;         /* all of it, numbered as in the specification */
    const uint32_t *operands;      /* the words after its opcode, its type and its result */
    const uint32_t *uses;          /* those of its operands that are ids */
    const uint16_t *use_positions; /* where each of those stands among its words */
    uint32_t word_count;
    uint32_t operand_count;
    uint32_t use_count;
    SpvOp opcode;
    uint32_t type;   /* the id of its result's type, or 0 */
    uint32_t result; /* the id that it defines, or 0 */
    uint32_t file;   /* the id of the OpString that names its source file, or 0 */
    uint32_t line;   /* its line in that file; 0 if it is unknown */
    bool in_function;
} spirv_instruction;

/* The name and the decorations of one member of a struct. */
typedef struct spirv_member {
    const char *name; /* NULL if it has none */
    uint32_t offset;
    uint32_t matrix_stride; /* 0 if it has none */
    twq_access forbidden;   /* the accesses that NonReadable and NonWritable rule out */
    bool has_offset;
    bool row_major;
    bool is_coherent; /* it is Coherent or Volatile */
    bool is_restrict;
} spirv_member;

/* What the module says about one id. A decoration counts whether it is applied directly or through a
 * decoration group. The value of one that is absent is 0. */
typedef struct spirv_id {
    const spirv_instruction *definition;
    const char *name;                   /* from OpName; NULL if it has none */
    spirv_member *members;              /* for a struct type, one for each member */
    struct spirv_group_item *collected; /* for a decoration group, the decorations that it applies */
    uint32_t set;
    uint32_t binding;
    uint32_t array_stride;
    uint32_t scalar_types; /* for a type, a bit at each twq_type that it is or holds, at any depth */
    uint32_t constant_id;  /* the SpecId of a specialization constant */
    SpvBuiltIn built_in;
    SpvFPRoundingMode rounding_mode;
    uint32_t fast_math_mode; /* a mask of SpvFPFastMathMode bits */
    twq_access forbidden;    /* the accesses that NonReadable and NonWritable rule out */
    bool has_constant_id;
    bool is_built_in;
    bool has_rounding_mode;
    bool has_fast_math_mode;
    bool is_block;
    bool is_buffer_block;
    bool is_coherent; /* it is Coherent or Volatile */
    bool is_restrict;
    bool no_contraction;
} spirv_id;

typedef struct spirv_module {
    const uint32_t *words; /* the caller's, which must outlive the module */
    ARRAY(spirv_instruction) instructions;
    spirv_id *ids;
    uint32_t id_count; /* the bound in the header: every id is less */
    /* Each kind of decoration that occurs anywhere in the module, once. */
    ARRAY(SpvDecoration) decorations;
    arena memory;
} spirv_module;

// NOLINTBEGIN(bugprone-macro-parentheses): a declarator
#define FOR_EACH_INSTRUCTION(name, module)                             \
    for (const spirv_instruction *name = (module)->instructions.items; \
         name < (module)->instructions.items + (module)->instructions.count; name++)
// NOLINTEND(bugprone-macro-parentheses)

/* Reading a module: reader.c and decorations.c. */

/* Whether the data starts with SPIR-V's magic number, in either byte order. */
bool spirv_has_magic(const void *data, size_t size);

/* Makes an aligned copy of a module in the host's byte order, which is what spirv_parse takes. */
twq_status spirv_copy(const void *data, size_t size, bytes *words);

/* Reads every instruction. The caller frees the module whatever the outcome. */
twq_status spirv_parse(bytes words, spirv_module *module);

/* Like spirv_parse, but the list leaves out the instructions that do nothing: OpLine, OpNoLine, OpNop and
 * those of the non-semantic sets. The others still carry their source lines. */
twq_status spirv_parse_semantic(bytes words, spirv_module *module);

void spirv_free(spirv_module *module);

/* Asking about ids, types and constants: query.c. */

/* These two take any number. For one that the module does not define, they give zeros and an OpNop. */
const spirv_id *spirv_lookup(const spirv_module *module, uint32_t id);
const spirv_instruction *spirv_definition(const spirv_module *module, uint32_t id);

/* Whether the module declares any capability from `first` to `last`. */
bool spirv_has_capability(const spirv_module *module, SpvCapability first, SpvCapability last);

/* Gives the bits of a constant number or bool, zero-extended from the width of its type. A null constant of
 * any type gives 0. Returns false for any other id, and so for a specialization constant. */
bool spirv_constant(const spirv_module *module, uint32_t id, uint64_t *value);

/* The element type of a scalar, vector, matrix or cooperative matrix. It is TWQ_TYPE_NONE for bools, for
 * numbers that twinq does not know, and for all other types. */
twq_type spirv_scalar_type(const spirv_module *module, uint32_t type);

bool spirv_is_variable_in(const spirv_instruction *instruction, SpvStorageClass storage);

/* The id of the type that a variable holds. The module must be valid. */
uint32_t spirv_variable_type(const spirv_module *module, const spirv_instruction *variable);

/* The string operand that starts at an index of the instruction's words. */
const char *spirv_string(const spirv_instruction *instruction, uint32_t word);

/* Whether the instruction is the import of GLSL.std.450. */
bool spirv_imports_glsl(const spirv_instruction *instruction);

/* Whether the instruction is the import of NonSemantic.DebugPrintf, and whether it is a call of that set's
 * printf. The operands of a call are the set, the number 1, the format's OpString and then the values. */
bool spirv_imports_printf(const spirv_instruction *instruction);
bool spirv_is_printf(const spirv_module *module, const spirv_instruction *instruction);

/* Puts the instruction's source line, if it has one, before the message of a failure. Returns the status. */
twq_status spirv_locate(twq_status status, const spirv_module *module, const spirv_instruction *instruction);

/* Whether the instruction's line is that of a statement. A variable or a constant may only have the line of
 * the nearest function. */
static inline bool spirv_has_own_line(const spirv_instruction *instruction) {
    return instruction->line && instruction->in_function && instruction->opcode != SpvOpVariable;
}

/* Whether the opcode is an atomic load, store or update. */
static inline bool spirv_is_atomic(SpvOp opcode) {
    return (opcode >= SpvOpAtomicLoad && opcode <= SpvOpAtomicXor) || opcode == SpvOpAtomicFAddEXT ||
           opcode == SpvOpAtomicFMinEXT || opcode == SpvOpAtomicFMaxEXT;
}

/* The width of a type in bits. */
static inline uint32_t spirv_type_width(twq_type type) {
    return (uint32_t)twq_type_size(type) * 8;
}

static inline bool spirv_type_is_float(twq_type type) {
    return type == TWQ_TYPE_F16 || type == TWQ_TYPE_BF16 || type == TWQ_TYPE_F32 || type == TWQ_TYPE_F64;
}

static inline bool spirv_type_is_signed(twq_type type) {
    return type == TWQ_TYPE_I8 || type == TWQ_TYPE_I16 || type == TWQ_TYPE_I32 || type == TWQ_TYPE_I64;
}

/* The signed or the unsigned integer type of the same width. Any other type is returned as it is. */
twq_type spirv_type_with_sign(twq_type type, bool is_signed);

/* Reads the low bits as a signed integer of the type's width. */
static inline int64_t spirv_sign_extend(uint64_t bits, twq_type type) {
    uint32_t spare_bits = 64 - spirv_type_width(type);
    return (int64_t)(bits << spare_bits) >> spare_bits;
}

/* What a valid module does with its capabilities: capabilities.c. */

/* Whether an instruction is known to use a capability. This finds each use that the validator would let pass
 * without the capability, and the usual ones of the rest. */
bool spirv_uses_capability(const spirv_module *module, const spirv_instruction *instruction,
                           SpvCapability capability);

/* The first such instruction that has its own line, or else the first of all. NULL if there is none. */
const spirv_instruction *spirv_first_use(const spirv_module *module, SpvCapability capability);

/* The OpTypePointer of the pointer that an instruction makes, or else of its first operand, which is the
 * pointer that a load, a store or an atomic goes through. It is an OpNop if neither is a pointer. */
const spirv_instruction *spirv_pointer_type(const spirv_module *module, const spirv_instruction *instruction);

/* Entry points and execution modes: entry_point.c. */

typedef struct spirv_entry_point {
    const spirv_instruction *declaration; /* the OpEntryPoint */
    uint32_t function;
    const char *name;
} spirv_entry_point;

/* Finds a compute entry point by its name. NULL stands for "main", or for the module's only one. */
twq_status spirv_find_entry_point(const spirv_module *module, const char *name, spirv_entry_point *entry);

/* Whether the instruction is an OpExecutionMode or an OpExecutionModeId. The operands of both are the entry
 * point's function, the mode, and the mode's own operands. */
bool spirv_is_mode(const spirv_instruction *instruction);
bool spirv_is_mode_of(const spirv_instruction *instruction, const spirv_entry_point *entry);

/* Takes the size from the WorkgroupSize built-in, or else from the entry point's LocalSize or LocalSizeId
 * mode. It is zero if there is none of them. Fails if the size is not made of plain constants. */
twq_status spirv_workgroup_size(const spirv_module *module, const spirv_entry_point *entry, twq_size3 *size);

/* The specification's names for values, for messages: names.c. */

const char *spirv_opcode_name(SpvOp opcode); /* without the "Op" */
const char *spirv_built_in_name(SpvBuiltIn built_in);
const char *spirv_capability_name(SpvCapability capability);
const char *spirv_decoration_name(SpvDecoration decoration);
const char *spirv_mode_name(SpvExecutionMode mode);
const char *spirv_storage_class_name(SpvStorageClass storage);

/* The validator and the optimiser of SPIRV-Tools: tools.c. */

/* The block layouts that a module may use beyond Vulkan 1.1's. Each is an optional feature of a device. */
typedef struct spirv_layouts {
    bool uniform_standard; /* uniformBufferStandardLayout */
    bool scalar;           /* scalarBlockLayout */
    bool shared_scalar;    /* workgroupMemoryExplicitLayoutScalarBlockLayout */
    bool any;              /* layouts are not checked at all */
} spirv_layouts;

/* Refuses the invalid modules on which the validator is known to crash. Call it before validating a module
 * that comes from the user. */
twq_status spirv_check_before_validating(const spirv_module *module);

/* Validates a module by Vulkan's rules. */
twq_status spirv_validate_layouts(bytes words, spirv_layouts allowed);

/* The same, with the standard layout allowed for uniform blocks, and both scalar layouts or neither. */
twq_status spirv_validate(bytes words, bool scalar_layout);

/* Whether SPIRV-Tools accepts this assembly, and so knows all the names in it. */
bool spirv_assembles(const char *source);

/* Runs passes, which are named by their spirv-opt flags, on a valid module. The caller frees the result. */
twq_status spirv_optimize(bytes words, const char **passes, size_t pass_count, bytes *optimized);

#endif
