/* Finding the hazards between a graph's commands. Two commands have a hazard if they access the same memory
 * and at least one of them writes it, so they must run in the order of recording. */
#ifndef TWINQ_RUNTIME_GRAPH_HAZARDS_H
#define TWINQ_RUNTIME_GRAPH_HAZARDS_H

#include "runtime/queue/operation.h"

/* Commands are compared only within a window of consecutive ones (see order.c). They are the members of that
 * window, and are numbered from 0. */
enum { WINDOW_COMMANDS = 2048, SET_WORDS = WINDOW_COMMANDS / 64 };

/* A set of a window's members, with one bit for each. */
typedef struct member_set {
    uint64_t words[SET_WORDS];
} member_set;

static inline bool set_has(const member_set *set, size_t member) {
    return set->words[member / 64] >> member % 64 & 1;
}

static inline void set_add(member_set *set, size_t member) {
    set->words[member / 64] |= UINT64_C(1) << member % 64;
}

static inline void set_remove(member_set *set, size_t member) {
    set->words[member / 64] &= ~(UINT64_C(1) << member % 64);
}

/* Adds all members of `other`. */
static inline void set_add_all(member_set *set, const member_set *other) {
    for (size_t i = 0; i < SET_WORDS; i++) {
        set->words[i] |= other->words[i];
    }
}

typedef struct hazards hazards;

/* Finds the hazards among up to WINDOW_COMMANDS operations. The result is allocated in `memory`,
 * and is NULL if that fails. */
const hazards *hazards_find(const operation *const *members, size_t count, arena *memory);

/* Whether two members have a hazard. Their order does not matter. */
bool hazards_between(const hazards *found, size_t first, size_t second);

/* Whether a launch that uses addresses and lists no reaches might access memory that the operation uses. */
bool operation_is_reachable(const operation *work);

#endif
