/* The translator's state, and the functions that its files share. docs/translator.md describes the passes.
 *
 * All memory comes from one arena, and every failure leaves through translator_fail, which does not return.
 * So no caller checks a result or frees anything. */
#ifndef TWINQ_CUDA_TRANSLATE_TRANSLATOR_H
#define TWINQ_CUDA_TRANSLATE_TRANSLATOR_H

#include <setjmp.h>

#include "backends/cuda/translate/image_plan.h"
#include "backends/cuda/translate/translate.h"
#include "backends/cuda/translate/types.h"
#include "base/numbers.h"
#include "base/text.h"

/* The files in device/, which are pasted before the shader's own code as it needs them. Each may use the ones
 * before it. */
typedef enum helper {
    HELPER_CORE,
    HELPER_MEMORY,
    HELPER_BOUNDS,
    HELPER_RUNS,
    HELPER_HALF,
    HELPER_ROUNDING,
    HELPER_INTEGER,
    HELPER_MATH,
    HELPER_LINEAR,
    HELPER_PACKING,
    HELPER_ATOMIC,
    HELPER_SUBGROUP,
    HELPER_COOPERATIVE,
    HELPER_TEXEL,
    HELPER_IMAGE,
    HELPER_IMAGE_ATOMIC,
    HELPER_COUNT,
} helper;

/* A list of lines of output, with the C scope that is open at its end. */
typedef struct section {
    struct line *first;
    struct line *last;
    struct scope *scope;
} section;

/* How a load or a store may treat the memory. */
typedef enum access_kind {
    ACCESS_PLAIN,
    ACCESS_COHERENT, /* other invocations may change the memory at any time */
    ACCESS_CONSTANT, /* nothing changes the memory during the launch */
} access_kind;

/* Whether an access through a pointer needs a bounds check. */
typedef enum range_fact {
    RANGE_NONE,    /* the pointer does not point into a bound buffer */
    RANGE_INSIDE,  /* it lies in the part of a block that every launch must bind */
    RANGE_UNKNOWN, /* it may lie outside its buffer's range, so it needs a check */
} range_fact;

/* What is known about a pointer without running the shader. */
typedef struct pointer_facts {
    layout layout;
    access_kind access;
    /* The address is `remainder` bytes past a multiple of `alignment`. Even where nothing more is known, a
     * scalar is aligned to its own size. */
    uint32_t alignment;
    uint32_t remainder;
    bool is_read_only; /* the variable or a member on the way here is NonWritable */
    bool is_restrict;  /* the variable or a member on the way here is Restrict */
    bool in_params;
    range_fact range;
    /* The slots of the binding that it points into. The count is 0 if that is not known. */
    uint32_t first_slot;
    uint32_t binding_slots;
    bool is_buffer_array; /* it points to a whole array of buffers */
    /* For a pointer to a local vector's component that is chosen at run time, the C expressions for the
     * vector and for the index. Otherwise `vector` is NULL. */
    const char *vector;
    const char *component;
} pointer_facts;

/* How the generated code refers to the result of an instruction. */
typedef struct value {
    type *type;
    /* The name of a C variable, or an expression that is written into the value's only user. For a pointer to
     * local memory, it is the lvalue that the pointer points to. */
    const char *text;
    const char *name;    /* the C variable that holds it, or NULL */
    struct scope *scope; /* where that variable is declared; NULL if it is visible everywhere */
    bool hoisted;        /* the declaration has moved to the top of the function */
    pointer_facts pointer;
} value;

/* The execution modes that concern floats. Each is the set of the widths that it applies to, as a mask of the
 * numbers 16, 32 and 64. */
typedef struct float_modes {
    uint32_t preserve_denormals;
    uint32_t flush_denormals;
    uint32_t toward_zero;
    uint32_t no_contraction;
} float_modes;

struct translator {
    const shader *shader;
    const translate_options *options;
    arena memory;
    jmp_buf failure; /* where translator_fail jumps to */
    twq_status status;
    const spirv_instruction *current; /* the instruction whose source line messages and #line name */

    spirv_module module;
    spirv_entry_point entry;
    id_state **states; /* by id; NULL until state_of is first asked */
    float_modes float_modes;
    bool has_coherent_memory; /* something in the module is Coherent or Volatile */
    bool has_shared_blocks;   /* all shared variables are blocks, with an explicit layout */
    bool is_short_epilogue;   /* it has few instructions, and no loop or switch */
    uint32_t *widest_loads;   /* by slot, in bytes; NULL if the kernel needs only one copy (ragged.c) */
    uint32_t run_count;       /* of those that the code has used */
    image_plan images;
    const char *locked_slots; /* NULL until image_atomics.c has listed them */

    struct function *first_function; /* callees come before their callers, so the entry point is last */
    int walk_depth;                  /* how deep structure.c has recursed */
    struct shared_variable *shared_variables;

    uint32_t helpers;     /* a bit for each helper file that the code needs */
    section declarations; /* these stand before the kernel */
    section prologue;     /* these stand at the start of the kernel */
    section body;
    section *section;          /* the section that is being written */
    struct line *function_top; /* hoisted declarations go after this line */
    uint32_t temporary_count;  /* numbers the temporaries and the constructs */
    size_t text_bytes;         /* all the text made so far, which is limited */
};

/* translator.c */

/* These end the translation. The message starts with the source line of the current instruction. */
_Noreturn void translator_fail(translator *t, twq_status status, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void refuse_feature(translator *t, const char *feature);
_Noreturn void refuse_instruction(translator *t, const spirv_instruction *in);
_Noreturn void refuse_malformed(translator *t, const char *what);

/* Returns zeroed memory from the arena. */
void *translator_allocate(translator *t, size_t count, size_t size);

/* The same for `count` items of a type. */
#define TRANSLATOR_NEW(t, kind, count) ((kind *)translator_allocate(t, count, sizeof(kind)))

/* These format or join strings into the arena. */
const char *phrase(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
const char *phrase_list(translator *t, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *phrase_join(translator *t, const char *const *parts, size_t count, const char *separator);

/* modes.c */

/* Refuses a decoration that the translator does not know. */
void decorations_check(translator *t);

/* Fills in float_modes, and refuses an execution mode that the translator does not know. */
void modes_apply(translator *t);

/* uses.c */

void uses_count(translator *t);

/* The id of the constant that a variable always holds, or 0 if there is none. */
uint32_t uses_constant_contents(translator *t, uint32_t variable_id);

/* runs.c */

/* Sets an epilogue's is_short_epilogue, and the is_run of its ids. */
void runs_find(translator *t);

/* ragged.c */

/* Notes that the code loads an aligned group of `size` bytes, and more than one scalar, through a pointer.
 */
void ragged_note_load(translator *t, const pointer_facts *facts, uint32_t size);

/* If widest_loads is set, makes a function of the code between two sections, and calls the copy that suits.
 */
void ragged_emit_choice(translator *t, section *start, section *end);

/* output.c */

void need_helper(translator *t, helper which);

/* These append a line to the current section, or to the one that is given. */
void emit_line(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
void emit_line_to(translator *t, section *to, const char *format, ...) PRINTF_LIKE(3, 4);

/* Appends the line that sets a value's variable. It also declares the variable, unless that is hoisted. */
void emit_definition(translator *t, value *defined, const char *expression);

/* Puts a declaration at the top of the current function. */
void emit_hoisted(translator *t, const char *declaration);

/* These write a line that opens a C scope, closes one, or does both. */
void emit_open(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
void emit_close(translator *t, const char *closing);
void emit_else(translator *t);
bool scope_is_open(const struct scope *scope);

/* These two turn what has been collected into text, at the end of the translation. */
void output_helpers(const translator *t, text *out);
void output_section(const translator *t, const section *lines, int indent, text *out);

/* values.c */

/* Finds an id's value. A constant or a global variable is declared when it is first asked for. */
value *value_of(translator *t, uint32_t id);

/* Records how an id is spelled in C, without writing any code. */
value *value_declare(translator *t, uint32_t id, type *of, const char *spelling);

/* These give the C expression for a value. use_value puts it in parentheses where an operator would need
 * them. The other two do not, which suits the argument of a call. */
const char *use_value(translator *t, uint32_t id);
const char *use_argument(translator *t, uint32_t id);
const char *use_operand(translator *t, const spirv_instruction *in, uint32_t index);

/* The C expression for a component of a vector. A scalar stands for each of its components. */
const char *use_component(translator *t, uint32_t id, uint32_t index);

/* Defines the instruction's result as a new C variable. */
value *define_variable(translator *t, const spirv_instruction *in, const char *expression);

/* Defines the result as an expression without side effects. That may be written into its user, in
 * place of a variable. */
value *define_pure(translator *t, const spirv_instruction *in, const char *expression);

/* Declares a C variable that belongs to no id, and returns its name. */
const char *define_temporary(translator *t, const char *c_type, const char *expression);

/* Adds parentheses unless the expression is safe beside any operator. */
const char *parenthesize(translator *t, const char *expression);

/* The initializer of a vector, matrix, array or struct, from the expressions for its parts. */
const char *compose_value(translator *t, type *of, const char *const *parts, size_t count);

/* constants.c */

/* Whether the id's value is known now. An OpUndef counts as the constant zero. */
bool constant_is(translator *t, uint32_t id);

/* Gives the bits of a constant number or bool. For any other id it returns false and leaves `bits` alone. */
bool constant_scalar(translator *t, uint32_t id, uint64_t *bits);

/* The value of an operand that must be a constant. `what` names the operand in the refusal. */
uint32_t constant_required(translator *t, uint32_t id, const char *what);

/* The id of one part of a composite constant, or 0 if the whole is null or undefined. */
uint32_t constant_component(translator *t, uint32_t id, uint32_t index);

/* These give the C expression for a constant, and for the zero of a type. */
const char *constant_text(translator *t, uint32_t id);
const char *constant_zero(translator *t, type *of);

/* variables.c */

void variable_declare(translator *t, const spirv_instruction *in);

/* Lays out and declares the shared variables that the code has used. */
void variables_declare_shared(translator *t, section *to);

/* Whether a built-in variable has the same value in all the lanes of a subgroup. */
bool built_in_is_uniform(SpvBuiltIn built_in);

/* Whether a variable of this pointer type is a uniform block, or an array of them. */
bool variable_is_uniform_block(translator *t, const type *pointer);

/* pointers.c */

/* Whether the type points to an invocation's own memory, which the generated code holds in C variables. */
bool pointer_is_local(const type *pointer);

/* The facts for a pointer about which only the type is known. */
pointer_facts pointer_unknown(translator *t, const type *pointer);

/* The C expression for a pointer plus a constant number of bytes. */
const char *pointer_offset(translator *t, const char *pointer, uint64_t offset);

/* Lowers the known alignment, after an unknown multiple of the stride has been added to the pointer. */
void pointer_add_stride(pointer_facts *facts, uint64_t stride);

/* memory.c */
void memory_store(translator *t, uint32_t pointer_id, const char *stored);

/* Applies the memory operands that start at operand `index` to the facts. Returns the index after them. */
uint32_t memory_operands_read(translator *t, const spirv_instruction *in, uint32_t index, const type *pointer,
                              pointer_facts *facts);

/* The template argument, with its leading comma, that tells a load or store helper the kind of access. */
const char *memory_access_argument(access_kind access);

/* images.c */

/* Declares a variable that is an image, a sampler or a texel buffer, or an array of them, over these slots.
 */
void image_declare(translator *t, const spirv_instruction *in, const char *name, const pointer_facts *slots);

/* The name of an image's `shape` in device/image.cuh. */
const char *image_shape(translator *t, uint32_t image_id);

/* image_atomics.c */

/* The call for an atomic on a storage image, or NULL for any other instruction. */
const char *image_atomic_call(translator *t, const spirv_instruction *in);

/* subgroup.c */

/* Whether the code for the instruction reads the variable `lanes`. */
bool subgroup_needs_lanes(translator *t, const spirv_instruction *in);

/* Whether the instruction is a subgroup operation, whose result may depend on the lane. */
bool subgroup_is_operation(const spirv_instruction *in);

/* The opcode families, each in a file of its own. Each writes the code for an instruction and returns true,
 * or returns false if the instruction is not in its family. */
bool emit_arithmetic(translator *t, const spirv_instruction *in);
bool emit_atomic(translator *t, const spirv_instruction *in);
bool emit_composite(translator *t, const spirv_instruction *in);
bool emit_cooperative(translator *t, const spirv_instruction *in);
bool emit_extended(translator *t, const spirv_instruction *in);
bool emit_image(translator *t, const spirv_instruction *in);
bool emit_integer_dot(translator *t, const spirv_instruction *in);
bool emit_memory(translator *t, const spirv_instruction *in);
bool emit_pointer(translator *t, const spirv_instruction *in);
bool emit_subgroup(translator *t, const spirv_instruction *in);

/* functions.c */
void emit_instruction(translator *t, const spirv_instruction *in);

/* Writes every function that the entry point reaches. */
void emit_functions(translator *t);

#endif
