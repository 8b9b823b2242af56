/* Follows each buffer pointer to its place, which is a binding and an offset, and emits the code that tests
 * whether a place is in range.
 *
 * A shader can learn a binding's size only as the length of a run-time array. So each checked buffer gets a
 * second variable on the same binding, called its measure, whose block is nothing but such an array. */
#ifndef TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_PLACES_H
#define TWINQ_SHADER_SPIRV_BOUNDS_CHECKS_PLACES_H

#include "shader/reflect/reflect.h"
#include "shader/spirv/rewrite/edit.h"

/* A part of a place's offset that only the running shader knows: an index times a stride. */
typedef struct place_term {
    const struct place_term *next;
    uint32_t index;
    uint32_t stride;
} place_term;

typedef struct place {
    uint32_t variable;          /* the buffer or array of buffers; 0 if the pointer cannot be followed */
    uint32_t type;              /* the type of what lies there */
    const spirv_member *member; /* the innermost member entered, which gives a matrix its layout */
    uint32_t element;           /* the id of the index into an array of buffers, or 0 */
    uint64_t offset;            /* the constant part of the offset */
    const place_term *terms;
    uint32_t last_stride; /* the stride of the array that it is an element of, or 0 */
} place;

typedef struct place_finder {
    const spirv_module *module;
    reflection types;
    place *places;            /* by id */
    uint32_t *measures;       /* by buffer variable: the id of its measure, or 0 if it needs none */
    uint32_t measuring_block; /* the type of the measures */
    twq_type unit;            /* their element type: the narrowest that the shader can store */
    bool is_nonuniform;       /* the shader may index an array of buffers differently in each invocation */
    arena memory;
} place_finder;

/* Follows every access chain in the module. The caller frees the finder whatever the outcome. */
twq_status places_find(const spirv_module *module, place_finder *finder);
void places_free(place_finder *finder);

/* The place of a vector's component. */
place place_of_component(const place_finder *finder, place vector, uint32_t component);

/* The bytes from the place to the end of what lies there. */
uint64_t place_extent(const place_finder *finder, place at);

/* Whether the `size` bytes at the place may reach past the part of the block that every launch must bind. */
bool place_may_overrun(const place_finder *finder, place at, uint64_t size);

/* Whether the place's index into an array of buffers may lie outside that array. */
bool place_may_lack_buffer(const place_finder *finder, place at);

/* Notes that the size of the place's binding will be needed. */
void place_ask_for_size(place_finder *finder, place at);

/* Declares the measures that were asked for, and appends their ids to `variables`. */
void places_declare(place_finder *finder, spirv_editor *editor, text *variables);

/* The calls below emit code, and return the id of its result. */

/* Converts an integer to a u32. One that is negative or too large gives a huge value. An id that the rewrite
 * has made must be a u32 already. */
uint32_t place_emit_word(const place_finder *finder, spirv_editor *editor, uint32_t integer);

/* Whether the place's index lies in its array of buffers. */
uint32_t place_emit_has_buffer(const place_finder *finder, spirv_editor *editor, place at);

/* The place's index if it lies in its array of buffers, and otherwise the last one's. */
uint32_t place_emit_safe_element(const place_finder *finder, spirv_editor *editor, place at);

/* Whether the `size` bytes at the place are in range. */
uint32_t place_emit_fits(const place_finder *finder, spirv_editor *editor, place at, uint64_t size);

/* Reads the measure of the place's buffer, to no effect. Without that, Vulkan's synchronization validation
 * reports false hazards on a variable that is never read or written. The place must be known to
 * be in range. */
void place_emit_idle_read(const place_finder *finder, spirv_editor *editor, place at);

/* An access chain into the place's buffer, with the decoration that such a pointer needs. */
uint32_t place_emit_pointer(const place_finder *finder, spirv_editor *editor, place at, uint32_t type,
                            const uint32_t *operands, uint32_t operand_count);

#endif
