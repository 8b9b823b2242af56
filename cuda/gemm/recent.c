#include "cuda/gemm/recent.h"

#include <string.h>

enum { PLACE_BITS = 6, KEY_WORDS = 20, HASH_BITS = 64 };

typedef struct recent_problem {
    uint64_t key[KEY_WORDS];
    gemm_window window;
    const gemm_cuda_variant *best;
} recent_problem;

static _Thread_local recent_problem recent[1 << PLACE_BITS];

#define MATRIX_WORDS(matrix) \
    (matrix).leading, (matrix).strides[0], (matrix).strides[1], (matrix).type << 1 | (matrix).transposed

/* A problem that is new takes the place of another, and has no best variant yet. */
static recent_problem *find_place(const twq_device *device, const gemm_problem *problem) {
    /* With the window, this must hold all that a plan or its estimate depends on. */
    const uint64_t key[] = {
        problem->m,
        problem->n,
        problem->k,
        problem->batches[0],
        problem->batches[1],
        MATRIX_WORDS(problem->a),
        MATRIX_WORDS(problem->b),
        MATRIX_WORDS(problem->out),
        (uint64_t)gemm_row_alignment(&problem->a) << 32 | gemm_row_alignment(&problem->b),
        (uint64_t)problem->flags << 32 | problem->units,
        device->number,
    };
    _Static_assert(COUNT_OF(key) == KEY_WORDS, "the key is kept whole");
    /* Fibonacci hashing of the shape. */
    uint64_t hash = ((problem->m * 31 + problem->n) * 37 + problem->k) * UINT64_C(0x9e3779b97f4a7c15);
    recent_problem *place = &recent[hash >> (HASH_BITS - PLACE_BITS)];
    if (memcmp(place->key, key, sizeof key) != 0 ||
        memcmp(&place->window, &problem->window, sizeof place->window) != 0) {
        memcpy(place->key, key, sizeof key);
        place->window = problem->window;
        place->best = NULL;
    }
    return place;
}

void gemm_cuda_offer_recent(plan_list *plans, const gemm_problem *problem, gemm_cuda_offerer *offer) {
    const gemm_plan *best = (const gemm_plan *)plan_list_free_choice(plans);
    if (!best) {
        offer(plans, problem, NULL);
        return;
    }
    recent_problem *place = find_place(plans->device, problem);
    offer(plans, problem, place->best);
    place->best = plans->count > 0 ? best->variant : NULL;
}
