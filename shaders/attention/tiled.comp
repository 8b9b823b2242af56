#version 450
// Attention on the ordinary cores, with no subgroup operations and no 16-bit arithmetic.
//
// Tiling: the invocations form teams, and a team has four rows of the tile. It has one member for each chunk of a
// row. A member computes the scores of every ROW_CHUNKS-th key of a step, and the sums of its own chunk.
//
// Pipeline: Q stays in shared memory, and K and V take turns in one stage beside it. Each is on its way from memory
// while the other is used. The members of a team exchange their highest scores, and then their weights, through
// shared memory.
//
//     | Q, TILE_ROWS rows | the stage, STEP_KEYS rows |    each row ends with a spare cell, against bank conflicts
//
// Limits: THREADS is ROW_CHUNKS times TILE_ROWS / 4. ROW_CHUNKS is at least 4, and 4 divides STEP_KEYS.
#extension GL_GOOGLE_include_directive : require
#include "tile.glsl"

const uint TEAM_ROWS = 4;
const uint TEAMS = TILE_ROWS / TEAM_ROWS;
const uint MEMBER_KEYS = (STEP_KEYS + ROW_CHUNKS - 1) / ROW_CHUNKS;
const uint PITCH = ROW_CHUNKS + 1;
const uint STAGE = TILE_ROWS * PITCH;

shared uvec4 cells[STAGE + STEP_KEYS * PITCH];

// Compilers would otherwise keep these in registers.
shared ivec2 visible_by_row[TILE_ROWS];

// In these and in the variables below, a vector has one component for each row of the team.
shared vec4 weights[STEP_KEYS * TEAMS];
shared vec4 exchanged[THREADS];

#include "fetch.glsl"

uint team, member;
vec4 references = vec4(FIRST_REFERENCE);
vec4 totals = vec4(0); // of this member's keys
vec4 scores[MEMBER_KEYS];
Wide sums[TEAM_ROWS];

// The key within the step. It is past the step for members that have nothing to do.
uint member_key(uint index) {
    return member + index * ROW_CHUNKS;
}

uint team_row(uint index) {
    return team * TEAM_ROWS + index;
}

void compute_scores() {
    FOR_EACH(index, MEMBER_KEYS) {
        scores[index] = vec4(0);
    }
    [[dont_unroll]] for (uint chunk = 0; chunk < divide_up(depth(), CHUNK_ELEMENTS); chunk++) {
        Wide keys[MEMBER_KEYS];
        FOR_EACH(index, MEMBER_KEYS) {
            keys[index] = widen(cells[STAGE + min(member_key(index), STEP_KEYS - 1) * PITCH + chunk]);
        }
        FOR_EACH(row, TEAM_ROWS) {
            Wide query = widen(cells[team_row(row) * PITCH + chunk]);
            FOR_EACH(index, MEMBER_KEYS) {
                scores[index][row] = add_dot(scores[index][row], query, keys[index]);
            }
        }
    }
}

void hide_scores(int step_key) {
    FOR_EACH(row, TEAM_ROWS) {
        ivec2 visible = visible_by_row[team_row(row)];
        FOR_EACH(index, MEMBER_KEYS) {
            int key = step_key + int(min(member_key(index), STEP_KEYS - 1));
            if (key < visible.x || key > visible.y) {
                scores[index][row] = HIDDEN_SCORE;
            }
        }
    }
}

void share_highest_scores() {
    vec4 highest = references;
    FOR_EACH(index, MEMBER_KEYS) {
        highest = max(highest, scores[index]);
    }
    exchanged[gl_LocalInvocationID.x] = highest;
}

vec4 weights_of(vec4 score, vec4 reference) {
    return vec4(weight_of(score.x, reference.x), weight_of(score.y, reference.y), weight_of(score.z, reference.z),
                weight_of(score.w, reference.w));
}

void raise_references() {
    vec4 highest = references;
    [[dont_unroll]] for (uint other = 0; other < ROW_CHUNKS; other++) {
        highest = max(highest, exchanged[team * ROW_CHUNKS + other]);
    }
    vec4 factors = weights_of(references, highest);
    references = highest;
    totals *= factors;
    FOR_EACH(row, TEAM_ROWS) {
        sums[row] = scaled(sums[row], factors[row]);
    }
}

void share_weights() {
    FOR_EACH(index, MEMBER_KEYS) {
        if (member_key(index) < STEP_KEYS) {
            vec4 weight = weights_of(scores[index], references);
            totals += weight;
            weights[team * STEP_KEYS + member_key(index)] = weight;
        }
    }
}

void add_values() {
    const uint UNROLLED = LEAN ? 1 : 4;
    [[dont_unroll]] for (uint first = 0; first < STEP_KEYS; first += UNROLLED) {
        FOR_EACH(index, UNROLLED) {
            Wide value = widen(cells[STAGE + (first + index) * PITCH + member]);
            vec4 weight = weights[team * STEP_KEYS + first + index];
            FOR_EACH(row, TEAM_ROWS) {
                sums[row] = add_scaled(sums[row], value, weight[row]);
            }
        }
    }
}

void sum_keys() {
    fetch_step(K, first_key);
    [[dont_unroll]] for (int key = first_key; key <= last_key; key += int(STEP_KEYS)) {
        share_step(K, key, STAGE);
        fetch_step(V, key);
        barrier();
        compute_scores();
        if (needs_mask(key)) {
            hide_scores(key);
        }
        share_highest_scores();
        barrier();
        share_step(V, key, STAGE);
        fetch_step(K, key + int(STEP_KEYS));
        raise_references();
        share_weights();
        barrier();
        add_values();
        barrier();
    }
}

void finish_tile() {
    exchanged[gl_LocalInvocationID.x] = totals;
    barrier();
    totals = vec4(0);
    [[dont_unroll]] for (uint other = 0; other < ROW_CHUNKS; other++) {
        totals += exchanged[team * ROW_CHUNKS + other];
    }
    // The rows move up by one each time, so that the long code which stores a row is there only once.
    [[dont_unroll]] for (uint row = 0; row < TEAM_ROWS; row++) {
        finish_chunk(first_row + team_row(row), member, Result(references.x, totals.x, sums[0]));
        references = references.yzwx;
        totals = totals.yzwx;
        sums = Wide[](sums[1], sums[2], sums[3], sums[0]);
    }
}

void main() {
    begin_tile();
    team = gl_LocalInvocationID.x / ROW_CHUNKS;
    member = gl_LocalInvocationID.x % ROW_CHUNKS;
    [[dont_unroll]] for (uint row = 0; row < TEAM_ROWS; row++) {
        cells[team_row(row) * PITCH + member] = load_query_chunk(key_head, first_row + team_row(row), member);
    }
    FOR_EACH(row, TEAM_ROWS) {
        sums[row] = ZEROS;
    }
    if (member < TEAM_ROWS) {
        visible_by_row[team_row(member)] = visible_keys(first_row + team_row(member));
    }
    if (first_key <= last_key) {
        sum_keys();
    }
    finish_tile();
}
