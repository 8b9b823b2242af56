/* Ranking devices, so that the best one is the default and gets index 0. Each of these rules breaks the ties
 * that the ones before it leave:
 *
 * 1. A hidden device comes last.
 * 2. The type decides: discrete, integrated, virtual, CPU, other.
 * 3. More device-local memory comes first.
 * 4. A device that can compile shaders comes first.
 * 5. A device whose backend has the capability wins_ranking_ties comes first.
 * 6. The driver's own order decides. */
#ifndef TWINQ_RUNTIME_DEVICE_RANK_H
#define TWINQ_RUNTIME_DEVICE_RANK_H

#include "backend.h"

typedef struct candidate {
    const adapter *entry;
    /* The memory size that rule 3 compares, which rank_candidates sets. Two APIs report slightly
     * different sizes for one GPU, so both of its devices get the larger size, and the later
     * rules decide between them. */
    uint64_t gpu_bytes;
} candidate;

/* Sorts the adapters of one backend, best first. */
void rank_within_backend(adapter *adapters, size_t count);

/* Sorts devices of any backends, best first. */
void rank_candidates(candidate *candidates, size_t count);

/* Writes a sentence for the user that says why the first of at least one sorted candidates is the best. */
void rank_explain(const candidate *candidates, size_t count, char *reason, size_t capacity);

#endif
