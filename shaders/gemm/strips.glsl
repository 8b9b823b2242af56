// The epilogue of the kernels on the matrix units, which passes the sums through the strips of fragments.glsl.

void finish_tile() {
    const uint ROW_STEP = FRAGMENT_M / BLOCK_ROWS;
    uint strip = gl_SubgroupID * STRIP_CELLS;
    uvec2 first = corner + part_corner();
    [[dont_unroll]] for (uint current = 0; current < FRAGMENTS_M; current++) {
        // Registers cannot be indexed at run time, so an unrolled loop picks out the row.
        [[unroll]] for (uint row = 0; row < FRAGMENTS_M; row++) {
            if (row == current) {
                [[unroll]] for (uint column = 0; column < FRAGMENTS_N; column++) {
                    coopMatStore(sums[row][column], cells, strip + column * (FRAGMENT_N / 4), STRIP_PITCH,
                                 gl_CooperativeMatrixLayoutRowMajor);
                }
            }
        }
        subgroupBarrier();
        [[dont_unroll]]
        for (uint block = gl_SubgroupInvocationID; block < ROW_STEP * STRIP_QUADS; block += SUBGROUP_SIZE) {
            uvec2 place = uvec2(block / STRIP_QUADS, block % STRIP_QUADS);
            uvec4 values[BLOCK_ROWS];
            FOR_EACH_ROW(index) {
                values[index] = cells[strip + (place.x + index * ROW_STEP) * STRIP_PITCH + place.y];
            }
            finish_block(first.x + current * FRAGMENT_M + place.x, ROW_STEP, first.y + place.y * 4, values);
        }
        subgroupBarrier();
    }
}
