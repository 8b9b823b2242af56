#include "cuda/gemm/recent.h"

#include <string.h>

enum { PLACE_BITS = 5, KEY_WORDS = 20, HASH_BITS = 64 };

typedef struct recent_problem {
    uint64_t key[KEY_WORDS];
    const gemm_cuda_variant *best;
} recent_problem;

static _Thread_local recent_problem recent[1 << PLACE_BITS];

#define MATRIX_WORDS(matrix) \
    (matrix).leading, (matrix).strides[0], (matrix).strides[1], (matrix).type << 1 | (matrix).transposed

const gemm_cuda_variant **gemm_cuda_recent_best(const gemm_cuda_facts *facts) {
    const gemm_problem *problem = facts->problem;
    /* This must hold all that a plan or its estimate depends on. */
    const uint64_t key[] = {
        problem->m,
        problem->n,
        problem->k,
        problem->batches[0],
        problem->batches[1],
        MATRIX_WORDS(problem->a),
        MATRIX_WORDS(problem->b),
        MATRIX_WORDS(problem->out),
        (uint64_t)facts->a.alignment << 32 | facts->b.alignment,
        (uint64_t)problem->flags << 32 | problem->units,
        facts->device->number,
    };
    _Static_assert(COUNT_OF(key) == KEY_WORDS, "the key is kept whole");
    /* Fibonacci hashing of the shape. */
    uint64_t hash = ((problem->m * 31 + problem->n) * 37 + problem->k) * UINT64_C(0x9e3779b97f4a7c15);
    recent_problem *place = &recent[hash >> (HASH_BITS - PLACE_BITS)];
    if (memcmp(place->key, key, sizeof key) != 0) {
        memcpy(place->key, key, sizeof key);
        place->best = NULL;
    }
    return &place->best;
}
