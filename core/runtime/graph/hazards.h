/* Which commands of a graph conflict: they touch the same memory, and one of them writes it. */
#ifndef TWINQ_RUNTIME_GRAPH_HAZARDS_H
#define TWINQ_RUNTIME_GRAPH_HAZARDS_H

#include "runtime/queue/operation.h"

/* Commands are compared within a window, and are its members there. */
enum { WINDOW_COMMANDS = 2048, SET_WORDS = WINDOW_COMMANDS / 64 };

typedef struct member_set {
    uint64_t words[SET_WORDS];
} member_set;

static inline bool set_has(const member_set *set, size_t member) {
    return set->words[member / 64] >> member % 64 & 1;
}

static inline void set_add(member_set *set, size_t member) {
    set->words[member / 64] |= UINT64_C(1) << member % 64;
}

static inline void set_join(member_set *set, const member_set *other) {
    for (size_t i = 0; i < SET_WORDS; i++) {
        set->words[i] |= other->words[i];
    }
}

typedef struct hazards hazards;

/* Compares up to WINDOW_COMMANDS operations. The result lies in `memory`, and is NULL if that has run out. */
const hazards *hazards_find(const operation *const *members, size_t count, arena *memory);

bool hazards_between(const hazards *found, size_t first, size_t second);

/* Whether a launch that lists no reaches may touch memory that the operation uses. */
bool operation_is_reachable(const operation *work);

#endif
