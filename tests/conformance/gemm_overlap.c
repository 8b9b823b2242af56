/* Tests the overlap check of a grouped GEMM, on products that are blocks of one wide matrix. */
#include <stdlib.h>

#include "support/fixture.h"

enum { ROWS = 24, COLUMNS = 16, CELLS = ROWS * COLUMNS, MOST_PRODUCTS = 4 };

/* What a group does to each cell of the matrix. */
typedef struct cell_uses {
    int writes[CELLS];
    bool read[CELLS];
} cell_uses;

/* Picks a random block, which may run over the end of a row into the next, and adds its cells to `uses`. */
static twq_matrix random_block(twq_buffer *buffer, uint64_t rows, uint64_t columns, bool written,
                               cell_uses *uses, uint64_t *seed) {
    uint64_t span = (rows - 1) * COLUMNS + columns;
    uint64_t first = random_below(seed, CELLS - span + 1);
    for (uint64_t i = 0; i < rows * columns; i++) {
        uint64_t cell = first + i / columns * COLUMNS + i % columns;
        uses->writes[cell] += written;
        uses->read[cell] |= !written;
    }
    return (twq_matrix){twq_part(buffer, first * sizeof(float), span * sizeof(float)), TWQ_TYPE_F32, 0,
                        COLUMNS};
}

static bool any_cell_conflicts(const cell_uses *uses) {
    bool found = false;
    for (size_t cell = 0; cell < CELLS; cell++) {
        found |= uses->writes[cell] + uses->read[cell] > 1;
    }
    return found;
}

DEVICE_TEST(gemm_overlap, a_group_is_refused_exactly_if_a_cell_conflicts) {
    uint64_t seed = 3;
    size_t refusals = 0;
    enum { GROUPS = 3000 };
    twq_buffer *wide = make_buffer(f, NULL, CELLS * sizeof(float));
    twq_matrix b = {twq_whole(make_buffer(f, NULL, CELLS * sizeof(float))), .type = TWQ_TYPE_F32};
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    for (int round = 0; round < GROUPS; round++) {
        cell_uses uses = {0};
        twq_gemm_desc descs[MOST_PRODUCTS];
        twq_gemm_problem group[MOST_PRODUCTS];
        size_t count = 2 + random_below(&seed, MOST_PRODUCTS - 1);
        for (size_t i = 0; i < count; i++) {
            twq_shape shape = {2 + random_below(&seed, 6), 1 + random_below(&seed, 4),
                               1 + random_below(&seed, 4)};
            descs[i] = (twq_gemm_desc){.struct_size = sizeof descs[i], .b = b};
            descs[i].a = random_block(wide, shape.m, shape.k, false, &uses, &seed);
            descs[i].out = random_block(wide, shape.m, shape.n, true, &uses, &seed);
            group[i] = (twq_gemm_problem){shape, 1, (double)random_below(&seed, 2), &descs[i]};
        }
        bool conflicts = any_cell_conflicts(&uses);
        FAILS(twq_gemm_grouped(recorder, group, count), conflicts ? TWQ_ERROR_INVALID : TWQ_OK,
              conflicts ? "overlaps" : NULL);
        refusals += conflicts;
    }
    cr_assert(refusals > GROUPS / 4 && refusals < GROUPS * 3 / 4, "%zu refusals", refusals);
    twq_graph_destroy(graph);
}

DEVICE_TEST(gemm_overlap, one_stray_block_among_thousands_is_found) {
    enum { PRODUCTS = 5000, SIDE = 4, BLOCK_BYTES = SIDE * sizeof(float), PITCH = PRODUCTS * BLOCK_BYTES };
    twq_buffer *wide = make_buffer(f, NULL, (SIDE + 1) * PITCH);
    twq_matrix input = {twq_whole(make_buffer(f, NULL, SIDE * BLOCK_BYTES)), .type = TWQ_TYPE_F32};
    twq_gemm_desc *descs = calloc(PRODUCTS, sizeof *descs);
    twq_gemm_problem *group = calloc(PRODUCTS, sizeof *group);
    for (size_t i = 0; i < PRODUCTS; i++) {
        twq_matrix out = {twq_part(wide, i * BLOCK_BYTES, SIDE * PITCH), TWQ_TYPE_F32, 0, PRODUCTS * SIDE};
        descs[i] = *TWQ_DESC(twq_gemm_desc, .a = input, .b = input, .out = out);
        group[i] = (twq_gemm_problem){{SIDE, SIDE, SIDE}, 1, 0, &descs[i]};
    }
    twq_graph *graph = NULL;
    twq_queue *recorder = NULL;
    OK(twq_graph_create(f->device, NULL, &graph, &recorder));
    OK(twq_gemm_grouped(recorder, group, PRODUCTS));
    descs[4000].b = descs[17].out;
    FAILS(twq_gemm_grouped(recorder, group, PRODUCTS), TWQ_ERROR_INVALID,
          "the output of product 17 overlaps B of product 4000");
    descs[4000].b = input;
    /* With this leading dimension, the output's rows drift into its neighbour's columns. */
    descs[4000].out.leading_dimension--;
    FAILS(twq_gemm_grouped(recorder, group, PRODUCTS), TWQ_ERROR_INVALID,
          "the output of product 4000 overlaps");
    twq_graph_destroy(graph);
    free(descs);
    free(group);
}
