/* The editor copies a SPIR-V module while a rewrite replaces some of its instructions.
 *
 * No edit_ call fails. A failed allocation is remembered, and spirv_edit reports it at the end. */
#ifndef TWINQ_SHADER_SPIRV_REWRITE_EDIT_H
#define TWINQ_SHADER_SPIRV_REWRITE_EDIT_H

#include "shader/spirv/spirv.h"

/* The most components that a vector can have in the shader profile. */
enum { EDIT_MAX_COMPONENTS = 4 };

/* The places where a rewrite can add instructions, in the order that SPIR-V demands. */
typedef enum edit_section {
    EDIT_CAPABILITIES,
    EDIT_EXTENSIONS,
    EDIT_IMPORTS,
    EDIT_SOURCES,
    EDIT_DECORATIONS,
    EDIT_DECLARATIONS, /* after the module's own types, constants and global variables */
    EDIT_FUNCTIONS,
    EDIT_SECTION_COUNT
} edit_section;

typedef struct spirv_editor {
    const spirv_module *module;
    /* The copy so far. What a rewrite appends to it stands before the current instruction. */
    text out;
    /* What a rewrite appends to one of these goes at the end of that section. */
    text added[EDIT_SECTION_COUNT];
    const spirv_instruction *current;
    edit_section section;  /* the section of the current instruction */
    bool *moved;           /* by id: its declaration was needed early, and has been copied already */
    uint32_t id_count;     /* the bound of the new module */
    uint32_t extended_set; /* the id of the import of GLSL.std.450, or 0 */
    struct edit_declaration *declarations; /* a hash table of the module's types and constants */
    size_t declaration_count;
    size_t declaration_capacity;
    arena memory;
} spirv_editor;

/* A rewrite is called for each instruction in order. What it emits goes before the instruction. It returns
 * true to drop the instruction, and false to keep it. */
typedef bool spirv_rewrite(spirv_editor *editor, const spirv_instruction *instruction, void *user);

/* Runs a rewrite over a module. If the rewrite changes nothing, the new words equal the module's. */
twq_status spirv_edit(const spirv_module *module, spirv_rewrite *rewrite, void *user, bytes *words);

/* These append an instruction to any run of words: a new one, and a copy of one that has been read. */
void spirv_emit(text *out, SpvOp opcode, const uint32_t *operands, uint32_t operand_count);
void spirv_emit_copy(text *out, const spirv_instruction *instruction);

/* Appends a copy of an instruction with each id replaced by its entry in `ids`. Returns the copy's words, or
 * NULL if memory ran out. */
uint32_t *spirv_emit_renumbered(text *out, const spirv_instruction *instruction, const uint32_t *ids);

/* Expands to two arguments: an array of the given words, and its length. */
#define WORDS(...) \
    (const uint32_t[]){__VA_ARGS__}, (uint32_t)(sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))

/* Changes a word of the instruction that was emitted at byte `start` of the copy. */
void edit_patch_word(spirv_editor *editor, size_t start, uint32_t word, uint32_t value);

uint32_t edit_new_id(spirv_editor *editor);

/* Emits an instruction that has a type and a result, and returns the result. Pass the result of the
 * instruction that is being replaced to define it, or 0 for a new id. */
uint32_t edit_emit(spirv_editor *editor, SpvOp opcode, uint32_t type, uint32_t result,
                   const uint32_t *operands, uint32_t operand_count);

/* Calls edit_emit for a new id, with the operands listed in the call. */
#define EDIT_VALUE(editor, opcode, type, ...) edit_emit(editor, opcode, type, 0, WORDS(__VA_ARGS__))

/* Finds or adds a type or a constant. `type` is the constant's type, or 0 to declare a type. If the current
 * instruction is itself a declaration, this one is written or moved before it, so its operands must be
 * declared by then. */
uint32_t edit_declare(spirv_editor *editor, SpvOp opcode, uint32_t type, const uint32_t *operands,
                      uint32_t operand_count);

uint32_t edit_bool_type(spirv_editor *editor);

/* The caller adds the capability that the type needs. */
uint32_t edit_number_type(spirv_editor *editor, twq_type type);

/* If `shape` is a vector type, gives the vector of `element` that has as many components. Otherwise gives
 * `element` itself. */
uint32_t edit_shaped_type(spirv_editor *editor, uint32_t element, uint32_t shape);

/* Finds or adds a constant number, from its bits. If `shape` is a vector type, the constant is a vector with
 * that many copies of the number. */
uint32_t edit_constant(spirv_editor *editor, twq_type type, uint32_t shape, uint64_t bits);

/* Finds or adds the import of GLSL.std.450. */
uint32_t edit_extended_set(spirv_editor *editor);

/* Adds a capability unless the module has it. */
void edit_require_capability(spirv_editor *editor, SpvCapability capability);

/* Adds a global variable, and appends its id to a list for the entry point. */
uint32_t edit_declare_variable(spirv_editor *editor, SpvStorageClass storage, uint32_t type, text *list);

typedef struct edit_built_in {
    uint32_t variable;
    uint32_t type; /* of its value */
} edit_built_in;

/* An entry point may list each built-in variable only once. This finds the one that it lists, whose type may
 * differ from `type` in its sign, or else declares one and appends its id to `inputs`. */
edit_built_in edit_find_built_in(spirv_editor *editor, const spirv_instruction *entry, SpvBuiltIn which,
                                 uint32_t type, text *inputs);

/* Emits an OpEntryPoint with new input variables and other new global variables added. Frees both lists. */
void edit_emit_entry_point(spirv_editor *editor, const spirv_instruction *entry, text *inputs, text *others);

#endif
