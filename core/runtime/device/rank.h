/* The order of devices, best first. */
#ifndef TWINQ_RUNTIME_DEVICE_RANK_H
#define TWINQ_RUNTIME_DEVICE_RANK_H

#include "backend.h"

typedef struct candidate {
    const adapter *entry;
    uint64_t gpu_bytes; /* set by rank_candidates: the larger of what the GPU's two APIs report */
} candidate;

/* By type, then by the largest device-local heap, then in the backend's own order. Hidden devices come last.
 */
void rank_within_backend(adapter *adapters, size_t count);

/* The same across backends. Ties go to a device that can compile shaders, and then by
 * backend_capabilities.wins_ranking_ties. */
void rank_candidates(candidate *candidates, size_t count);

/* Why the first of the ranked candidates comes before the second. */
void rank_explain(const candidate *candidates, size_t count, char *reason, size_t capacity);

#endif
