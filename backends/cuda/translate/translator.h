/* The translator's state, and what its files offer each other.
 *
 * It reads the module (module.c, decorations.c, types.c, uses.c), finds each function's structure and which
 * parts of it diverge (structure.c, divergence.c), and then writes the functions (functions.c, control.c), an
 * instruction at a time, through a file per opcode family. The code in device/ goes before the result as it
 * is needed. All memory is in one arena, and every failure leaves through translator_fail. */
#ifndef TWINQ_CUDA_TRANSLATE_TRANSLATOR_H
#define TWINQ_CUDA_TRANSLATE_TRANSLATOR_H

#include <setjmp.h>

#include "backends/cuda/translate/translate.h"
#include "backends/cuda/translate/types.h"
#include "base/numbers.h"
#include "base/text.h"

/* The files in device/. Each may use those before it. */
typedef enum helper {
    HELPER_CORE,
    HELPER_MEMORY,
    HELPER_BOUNDS,
    HELPER_HALF,
    HELPER_ROUNDING,
    HELPER_INTEGER,
    HELPER_MATH,
    HELPER_LINEAR,
    HELPER_PACKING,
    HELPER_ATOMIC,
    HELPER_SUBGROUP,
    HELPER_COOPERATIVE,
    HELPER_COUNT,
} helper;

/* Lines of output. */
typedef struct section {
    struct line *first;
    struct line *last;
    struct scope *scope;
} section;

typedef enum access_kind {
    ACCESS_PLAIN,
    ACCESS_COHERENT, /* other invocations may change it at any time */
    ACCESS_CONSTANT, /* nothing changes it during the launch */
} access_kind;

typedef enum range_fact {
    RANGE_NONE,    /* it points into no bound buffer */
    RANGE_INSIDE,  /* it lies in the part of a block that every launch must bind, so it needs no check */
    RANGE_UNKNOWN, /* it may lie outside its buffer's range */
} range_fact;

/* What is known about a pointer without running the shader. */
typedef struct pointer_facts {
    layout layout;
    access_kind access;
    /* The address is `remainder` past a multiple of `alignment`. Scalars are always aligned. */
    uint32_t alignment;
    uint32_t remainder;
    bool is_read_only; /* the variable or a member on the way here is NonWritable */
    bool is_restrict;  /* the variable or a member on the way here is Restrict */
    range_fact range;
    uint32_t first_slot, slot_count; /* of an array of buffers */
    const char *vector, *component;  /* of a local vector's component that is chosen at run time */
} pointer_facts;

typedef struct value {
    type *type;
    /* A name, or an expression that its one user takes in. For a pointer to a local variable, the variable.
     */
    const char *text;
    const char *name;    /* of the C variable, if it has one */
    struct scope *scope; /* where that is declared; NULL if it is visible everywhere */
    bool hoisted;        /* it is declared at the top of its function instead */
    pointer_facts pointer;
} value;

/* Execution modes, each a set of float widths: 16 | 32 | 64. */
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
    const spirv_instruction *current; /* the instruction whose source line messages and comments name */

    spirv_module module;
    spirv_entry_point entry;
    id_state **states; /* by id; NULL until state_of is first asked */
    float_modes float_modes;
    bool has_coherent_memory;
    bool has_shared_blocks; /* then all shared variables are blocks, and have an explicit layout */

    struct function *first_function; /* callees come before their callers */
    int walk_depth;
    struct shared_variable *shared_variables;

    uint32_t helpers;
    section declarations; /* before the kernel */
    section prologue;     /* at its start */
    section body;
    section *section;          /* where lines go */
    struct line *function_top; /* where declarations are hoisted to */
    uint32_t commented_line;
    uint32_t temporary_count;
    size_t text_bytes;
};

/* translator.c */
_Noreturn void translator_fail(translator *t, twq_status status, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void refuse_feature(translator *t, const char *feature);
_Noreturn void refuse_instruction(translator *t, const spirv_instruction *in);
_Noreturn void refuse_malformed(translator *t, const char *what);
void *translator_allocate(translator *t, size_t count, size_t size);
const char *phrase(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
const char *phrase_list(translator *t, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *phrase_join(translator *t, const char *const *parts, size_t count, const char *separator);

#define TRANSLATOR_NEW(t, kind, count) ((kind *)translator_allocate(t, count, sizeof(kind)))

/* modes.c */
void decorations_check(translator *t);
void modes_apply(translator *t);

/* uses.c */
void uses_count(translator *t);

/* The id of the constant that a variable always holds, or 0 if there is none. */
uint32_t uses_constant_contents(translator *t, uint32_t variable_id);

/* output.c */
void need_helper(translator *t, helper which);
void emit_line(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
void emit_line_to(translator *t, section *to, const char *format, ...) PRINTF_LIKE(3, 4);
void emit_definition(translator *t, value *defined, const char *expression);
void emit_hoisted(translator *t, const char *declaration);
void emit_open(translator *t, const char *format, ...) PRINTF_LIKE(2, 3);
void emit_close(translator *t, const char *closing);
void emit_else(translator *t);
bool scope_is_open(const struct scope *scope);
void output_helpers(const translator *t, text *out);
void output_section(const section *lines, int indent, text *out);

/* values.c */
value *value_of(translator *t, uint32_t id);
value *value_declare(translator *t, uint32_t id, type *of, const char *spelling);

/* The value as an operand of any C operator, and as an argument of a call. */
const char *use_value(translator *t, uint32_t id);
const char *use_argument(translator *t, uint32_t id);
const char *use_operand(translator *t, const spirv_instruction *in, uint32_t index);

/* A component of a vector; a scalar stands for each of its components. */
const char *use_component(translator *t, uint32_t id, uint32_t index);

/* Gives the instruction its result in a variable. */
value *define_variable(translator *t, const spirv_instruction *in, const char *expression);

/* The same for an expression without effects, which may instead be written into its user. */
value *define_pure(translator *t, const spirv_instruction *in, const char *expression);

const char *define_temporary(translator *t, const char *c_type, const char *expression);
const char *parenthesize(translator *t, const char *expression);
const char *compose_value(translator *t, type *of, const char *const *parts, size_t count);

/* constants.c */
bool constant_is(translator *t, uint32_t id);
bool constant_scalar(translator *t, uint32_t id, uint64_t *bits);
uint32_t constant_required(translator *t, uint32_t id, const char *what);
const char *constant_text(translator *t, uint32_t id);
uint32_t constant_component(translator *t, uint32_t id, uint32_t index);
const char *constant_zero(translator *t, type *of);

/* variables.c */
void variable_declare(translator *t, const spirv_instruction *in);
void variables_declare_shared(translator *t, section *to);
bool built_in_is_uniform(SpvBuiltIn built_in);
bool variable_is_uniform_block(translator *t, const type *pointer);

/* pointers.c */
bool pointer_is_local(const type *pointer);
pointer_facts pointer_unknown(translator *t, const type *pointer);
const char *pointer_offset(translator *t, const char *pointer, uint64_t offset);

/* Notes that some multiple of the stride was added to the pointer. */
void pointer_step(pointer_facts *facts, uint64_t stride);

/* The index, kept below a count under CHECK_ALL. */
const char *index_text(translator *t, uint32_t index_id, uint32_t count);

/* memory.c */
void memory_store(translator *t, uint32_t pointer_id, const char *stored);

/* Applies the memory operands that start at operand `index` to the facts. Returns the index after them. */
uint32_t memory_operands_read(translator *t, const spirv_instruction *in, uint32_t index, const type *pointer,
                              pointer_facts *facts);
const char *memory_access_argument(access_kind access);

/* subgroup.c */
bool subgroup_needs_lanes(translator *t, const spirv_instruction *in);

/* Whether the result depends on which lane asks. */
bool subgroup_involves_lane(const spirv_instruction *in);

/* The opcode families. Each returns whether the instruction was one of its own. */
bool emit_arithmetic(translator *t, const spirv_instruction *in);
bool emit_atomic(translator *t, const spirv_instruction *in);
bool emit_composite(translator *t, const spirv_instruction *in);
bool emit_cooperative(translator *t, const spirv_instruction *in);
bool emit_extended(translator *t, const spirv_instruction *in);
bool emit_integer_dot(translator *t, const spirv_instruction *in);
bool emit_memory(translator *t, const spirv_instruction *in);
bool emit_pointer(translator *t, const spirv_instruction *in);
bool emit_subgroup(translator *t, const spirv_instruction *in);

/* functions.c */
void emit_instruction(translator *t, const spirv_instruction *in);
void emit_functions(translator *t);

#endif
