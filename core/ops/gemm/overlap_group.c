/* The overlap check between the products of a group, in O(n log n) time however their matrices interleave.
 *
 * Two matrices overlap if their extents in memory do, unless they lie side by side: they have the same pitch
 * from one row to the next, and their rows cover different columns, which are addresses modulo that pitch. So
 * each matrix is a rectangle, with its extent as one side and its columns as the other, and the check is a
 * sweep that looks for intersecting rectangles. It visits the matrices in the order of their start addresses,
 * and records for every column how far the visited matrices that cover it reach.
 *
 * Most groups skip the sweep, because no output's extent touches any other extent. */
#include "ops/gemm/overlap.h"

/* One matrix of one product. */
typedef struct block {
    memory_extent memory;
    const gemm_matrix *matrix;
    size_t product;
    gemm_operand operand;
} block;

/* A place where some matrix's columns begin or end. In sorted order, those of one pitch lie together. */
typedef struct boundary {
    uint64_t pitch;
    uint64_t column; /* in bytes */
} boundary;

/* The sorted boundaries from `first` up to but excluding `end`. */
typedef struct interval {
    size_t first;
    size_t end;
} interval;

/* Stores intervals with a value each, and finds the greatest value among those that intersect a given
 * interval. Two intervals intersect if either contains the other's first boundary. Each of those two cases
 * has its own segment tree, stored as an array with the leaves from index `size` on. */
typedef struct interval_maxima {
    size_t size;
    size_t *starting; /* for each node, the greatest value of an interval that starts under it */
    size_t *covering; /* for each node, the greatest value of an interval that covers it */
} interval_maxima;

typedef struct sweep {
    const block *blocks; /* sorted */
    size_t block_count;
    boundary *boundaries; /* sorted */
    size_t boundary_count;
    /* The columns of the blocks visited so far. A block's value is the index of the first block that starts
     * past its end, so a value above the current index means that the two extents overlap. */
    interval_maxima outputs;
    interval_maxima inputs;
} sweep;

static void raise_to(size_t *value, size_t other) {
    *value = max_u64(*value, other);
}

static void maxima_add(interval_maxima *maxima, interval where, size_t value) {
    for (size_t node = where.first + maxima->size; node > 0 && where.first < where.end; node /= 2) {
        raise_to(&maxima->starting[node], value);
    }
    for (size_t low = where.first + maxima->size, high = where.end + maxima->size; low < high;
         low = (low + 1) / 2, high /= 2) {
        raise_to(&maxima->covering[low], low % 2 ? value : 0);
        raise_to(&maxima->covering[high - 1], high % 2 ? value : 0);
    }
}

static size_t maxima_find(const interval_maxima *maxima, interval where) {
    size_t found = 0;
    for (size_t node = where.first + maxima->size; node > 0 && where.first < where.end; node /= 2) {
        raise_to(&found, maxima->covering[node]);
    }
    for (size_t low = where.first + maxima->size, high = where.end + maxima->size; low < high;
         low = (low + 1) / 2, high /= 2) {
        raise_to(&found, low % 2 ? maxima->starting[low] : 0);
        raise_to(&found, high % 2 ? maxima->starting[high - 1] : 0);
    }
    return found;
}

static int compare_blocks(const void *first, const void *second) {
    return extents_compare_starts(&((const block *)first)->memory, &((const block *)second)->memory);
}

static int compare_boundaries(const void *first, const void *second) {
    const boundary *a = first;
    const boundary *b = second;
    return a->pitch != b->pitch ? compare_u64(a->pitch, b->pitch) : compare_u64(a->column, b->column);
}

/* Counts the sorted items that come before the key, by binary search. */
static size_t count_before(const void *key, const void *items, size_t count, size_t size,
                           int (*compare)(const void *, const void *)) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare((const char *)items + middle * size, key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t blocks_before_end(const block *blocks, size_t count, memory_extent memory) {
    block key = {.memory = memory};
    key.memory.start = memory.end;
    return count_before(&key, blocks, count, sizeof key, compare_blocks);
}

static size_t boundaries_before(const sweep *state, boundary key) {
    return count_before(&key, state->boundaries, state->boundary_count, sizeof key, compare_boundaries);
}

/* A row that crosses a multiple of the pitch wraps around, so its columns are two intervals. The second one
 * is usually empty. */
enum { PIECES = 2, BOUNDARIES_PER_BLOCK = 2 * PIECES };

static void find_boundaries(const block *of, boundary found[BOUNDARIES_PER_BLOCK]) {
    uint64_t pitch = of->matrix->leading * of->matrix->element_bytes;
    uint64_t first = of->memory.start % pitch;
    uint64_t end = first + of->matrix->columns * of->matrix->element_bytes;
    found[0] = (boundary){pitch, first};
    found[1] = (boundary){pitch, min_u64(end, pitch)};
    found[2] = (boundary){pitch, 0};
    found[3] = (boundary){pitch, end - min_u64(end, pitch)};
}

/* Adds a block to the sweep. Returns true if it overlaps an earlier block and one of the two is an output. */
static bool visit(sweep *state, size_t index) {
    const block *next = &state->blocks[index];
    bool is_output = next->operand == GEMM_OPERAND_OUT;
    boundary edges[BOUNDARIES_PER_BLOCK];
    find_boundaries(next, edges);
    const interval hazards[] = {
        {boundaries_before(state, edges[0]), boundaries_before(state, edges[1])},
        {boundaries_before(state, edges[2]), boundaries_before(state, edges[3])},
        /* Matrices with another pitch cannot lie side by side with this one, so all their columns count. */
        {0, boundaries_before(state, (boundary){edges[0].pitch, 0})},
        {boundaries_before(state, (boundary){edges[0].pitch + 1, 0}), state->boundary_count},
    };
    for (size_t i = 0; i < COUNT_OF(hazards); i++) {
        if (maxima_find(&state->outputs, hazards[i]) > index ||
            (is_output && maxima_find(&state->inputs, hazards[i]) > index)) {
            return true;
        }
    }
    size_t lasts_until = blocks_before_end(state->blocks, state->block_count, next->memory);
    for (size_t i = 0; i < PIECES; i++) {
        maxima_add(is_output ? &state->outputs : &state->inputs, hazards[i], lasts_until);
    }
    return false;
}

/* Finds the earlier block that `later` overlaps, and fails with a message that names both. */
static twq_status refuse(const block *blocks, const block *later) {
    const block *earlier = blocks;
    while ((earlier->operand != GEMM_OPERAND_OUT && later->operand != GEMM_OPERAND_OUT) ||
           !gemm_matrices_overlap(earlier->matrix, later->matrix)) {
        earlier++;
    }
    bool later_writes = later->operand == GEMM_OPERAND_OUT &&
                        (earlier->operand != GEMM_OPERAND_OUT || later->product > earlier->product);
    const block *writer = later_writes ? later : earlier;
    const block *other = later_writes ? earlier : later;
    return FAIL(TWQ_ERROR_INVALID, "the output of product %zu overlaps %s of product %zu", writer->product,
                gemm_operand_name(other->operand), other->product);
}

static twq_status check_rectangles(block *blocks, size_t count, arena *memory) {
    size_t size = count * BOUNDARIES_PER_BLOCK;
    size_t nodes = 2 * size;
    boundary *boundaries = ARENA_NEW(memory, boundary, size);
    size_t *trees = ARENA_NEW(memory, size_t, 4 * nodes);
    if (!boundaries || !trees) {
        return TWQ_ERROR_OUT_OF_HOST_MEMORY;
    }
    qsort(blocks, count, sizeof *blocks, compare_blocks);
    for (size_t i = 0; i < count; i++) {
        find_boundaries(&blocks[i], &boundaries[i * BOUNDARIES_PER_BLOCK]);
    }
    qsort(boundaries, size, sizeof *boundaries, compare_boundaries);
    sweep state = {
        .blocks = blocks,
        .block_count = count,
        .boundaries = boundaries,
        .boundary_count = size,
        .outputs = {size, trees, trees + nodes},
        .inputs = {size, trees + 2 * nodes, trees + 3 * nodes},
    };
    for (size_t i = 0; i < count; i++) {
        if (visit(&state, i)) {
            return refuse(blocks, &blocks[i]);
        }
    }
    return TWQ_OK;
}

static int compare_extents(const void *first, const void *second) {
    return extents_compare(first, second);
}

/* Writes the extents of sorted blocks to `joined`, merging those that overlap. Returns how many it wrote. */
static size_t join_extents(const block *blocks, size_t count, memory_extent *joined) {
    size_t joined_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (joined_count > 0 && extents_overlap(joined[joined_count - 1], blocks[i].memory)) {
            joined[joined_count - 1].end = max_u64(joined[joined_count - 1].end, blocks[i].memory.end);
        } else {
            joined[joined_count++] = blocks[i].memory;
        }
    }
    return joined_count;
}

static block block_of(const gemm_problem *problems, size_t product, gemm_operand operand) {
    const gemm_matrix *matrix = gemm_operand_matrix(&problems[product], operand);
    return (block){range_extent(matrix->range), matrix, product, operand};
}

typedef ARRAY(block) block_list;

/* Lists the outputs, and the inputs whose extent overlaps an output's. Sets *any_touch if any two of those
 * extents overlap. `written` is working memory, with room for an extent per product. */
static twq_status list_blocks(const gemm_problem *problems, size_t count, memory_extent *written,
                              block_list *blocks, bool *any_touch) {
    TRY(ARRAY_RESERVE(blocks, count));
    for (size_t product = 0; product < count; product++) {
        if (!gemm_is_empty(&problems[product])) {
            blocks->items[blocks->count++] = block_of(problems, product, GEMM_OPERAND_OUT);
        }
    }
    qsort(blocks->items, blocks->count, sizeof(block), compare_blocks);
    size_t written_count = join_extents(blocks->items, blocks->count, written);
    for (size_t product = 0; product < count; product++) {
        for (gemm_operand operand = 0; operand < GEMM_OPERAND_OUT; operand++) {
            block input = block_of(problems, product, operand);
            if (gemm_is_used(input.matrix) &&
                !(operand == GEMM_OPERAND_C && gemm_adds_in_place(&problems[product])) &&
                bsearch(&input.memory, written, written_count, sizeof *written, compare_extents)) {
                TRY(ARRAY_PUSH(blocks, input));
            }
        }
    }
    *any_touch = blocks->count > written_count;
    return TWQ_OK;
}

twq_status gemm_check_group_overlap(const gemm_problem *problems, size_t count) {
    if (count < 2) {
        return TWQ_OK;
    }
    arena memory = {0};
    block_list blocks = {0};
    bool any_touch = false;
    memory_extent *written = ARENA_NEW(&memory, memory_extent, count);
    twq_status status =
        written ? list_blocks(problems, count, written, &blocks, &any_touch) : TWQ_ERROR_OUT_OF_HOST_MEMORY;
    if (status == TWQ_OK && any_touch) {
        status = check_rectangles(blocks.items, blocks.count, &memory);
    }
    free(blocks.items);
    arena_free(&memory);
    return status;
}
