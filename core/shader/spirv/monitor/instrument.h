/* The rewrite that carries out a monitor's plan. instrument.c handles the module, accesses.c the accesses
 * to memory, texels.c those to images, and prints.c the calls of printf. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_INSTRUMENT_H
#define TWINQ_SHADER_SPIRV_MONITOR_INSTRUMENT_H

#include "shader/spirv/monitor/link.h"
#include "shader/spirv/monitor/plan.h"

typedef struct instrumenter {
    const monitor_plan *plan;
    linked_library library;
    spirv_editor *editor;
    const planned_site *next_site;
    uint32_t *words; /* a copy of the current instruction, which its sites may change before it is emitted */
    uint32_t entry;  /* the id of the entry point's function, which passes to the new one */
    uint32_t renamed_entry;
} instrumenter;

twq_status monitor_instrument(const monitor_plan *plan, const shader *library, bytes *words);

#define CALL(state, name, ...) library_call(&(state)->library, (state)->editor, name, WORDS(__VA_ARGS__))

static inline uint32_t word_type(instrumenter *state) {
    return edit_number_type(state->editor, TWQ_TYPE_U32);
}

static inline uint32_t words_type(instrumenter *state, uint32_t count) {
    return count == 1 ? word_type(state)
                      : edit_declare(state->editor, SpvOpTypeVector, 0, WORDS(word_type(state), count));
}

static inline uint32_t word(instrumenter *state, uint32_t value) {
    return edit_constant(state->editor, TWQ_TYPE_U32, 0, value);
}

/* accesses.c */

/* Emits the check that stands before an access. */
void emit_access_check(instrumenter *state, const planned_site *access);

/* Clamps the indices of an access chain into memory that is no buffer. */
void clamp_chain(instrumenter *state, const spirv_instruction *chain);

/* texels.c */

void emit_texel_check(instrumenter *state, const planned_site *site);

/* prints.c */

void emit_print(instrumenter *state, const planned_site *print);

/* The most words that emit_bits gives. */
enum { MOST_VALUE_WORDS = 2 * EDIT_MAX_COMPONENTS };

/* Emits the bits of a scalar or a vector as words, with narrow components widened. Returns their number,
 * which is 0 for a value of any other type. */
uint32_t emit_bits(instrumenter *state, uint32_t value, uint32_t *words);

#endif
