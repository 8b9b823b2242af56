#version 450
// Attention for a few rows, as in decoding, where the time goes into reading K and V.
//
// Tiling: neighbouring lanes of a subgroup form a team, which reads one key's row side by side. Every team holds
// all the tile's rows of Q in registers, and keeps a softmax of its own over every TEAMS-th key. So the loop has no
// barrier and no shared memory. The teams' results are merged at the end: within a subgroup by shuffles, and then
// through shared memory.
//
// Each lane has only a share of each score. So that the lanes do not all repeat the same sums and exponentials, each
// keeps the softmax of one row, its own. It holds row `own ^ slot` in each slot of its arrays. A lane that is `slot`
// away by xor then has in that slot what belongs to this lane's own row, so the shuffles need no selects.
//
// Pipeline: K and V go from memory straight to registers. The next step's K is requested as soon as this one's has
// been used, and so is V. One of them is therefore always on its way.
//
// Limits: DEPTH and TILE_ROWS are powers of two, a team has a lane for each row, and TEAMS divides STEP_KEYS.
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_shader_subgroup_shuffle : require
#include "tile.glsl"

layout(constant_id = ATTENTION_ID_SUBGROUP_SIZE) const uint SUBGROUP_SIZE = 32;

const uint SUBGROUPS = THREADS / SUBGROUP_SIZE;
const uint TEAM_LANES = ROW_CHUNKS < SUBGROUP_SIZE ? ROW_CHUNKS : SUBGROUP_SIZE;
const uint TEAMS = THREADS / TEAM_LANES;
const uint TEAM_KEYS = STEP_KEYS / TEAMS;
const uint LANE_CHUNKS = ROW_CHUNKS / TEAM_LANES;

// The result of each subgroup.
shared vec2 shared_totals[SUBGROUPS * TILE_ROWS]; // the reference and the total
shared Wide shared_sums[SUBGROUPS * TILE_ROWS * ROW_CHUNKS];

uint team, member;
uvec4 fetched[2][TEAM_KEYS][LANE_CHUNKS]; // of K and of V
Wide queries[TILE_ROWS][LANE_CHUNKS];
float reference = FIRST_REFERENCE, total = 0; // of the lane's own row
Wide sums[TILE_ROWS][LANE_CHUNKS];
float scores[TILE_ROWS][TEAM_KEYS];

int team_key(int step_key, uint index) {
    return step_key + int(index * TEAMS + team);
}

uint slot_row(uint slot) {
    return member % TILE_ROWS ^ slot;
}

uint lane_chunk(uint part) {
    return part * TEAM_LANES + member;
}

// It is called twice for each step: ahead of time, and when the step is needed. Only one of the two loads.
void fetch_step(uint operand, int step_key, bool is_ahead) {
    if (is_ahead == LEAN) {
        return;
    }
    FOR_EACH(index, TEAM_KEYS) {
        FOR_EACH(part, LANE_CHUNKS) {
            fetched[operand - K][index][part] = load_key_chunk(operand, team_key(step_key, index), lane_chunk(part));
        }
    }
}

// Gives each lane its own chunks' share of the scores.
void multiply_keys() {
    FOR_EACH(index, TEAM_KEYS) {
        FOR_EACH(part, LANE_CHUNKS) {
            Wide key = widen(fetched[0][index][part]);
            FOR_EACH(slot, TILE_ROWS) {
                scores[slot][index] = add_dot(part == 0 ? 0 : scores[slot][index], queries[slot][part], key);
            }
        }
    }
}

// Leaves the whole scores of the lane's own row in slot 0. Each of the first rounds halves the slots that count.
void add_up_scores() {
    [[unroll]] for (uint distance = 1; distance < TEAM_LANES; distance *= 2) {
        FOR_EACH(slot, TILE_ROWS) {
            if (slot % (2 * distance) == 0) {
                FOR_EACH(index, TEAM_KEYS) {
                    scores[slot][index] += subgroupShuffleXor(scores[(slot + distance) % TILE_ROWS][index], distance);
                }
            }
        }
    }
}

// Given a value of each lane's own row, returns that of the row in this lane's slot.
float for_slot(float own, uint slot) {
    return slot == 0 ? own : subgroupShuffleXor(own, slot);
}

void hide_scores(int step_key) {
    ivec2 visible = visible_keys(first_row + slot_row(0));
    FOR_EACH(index, TEAM_KEYS) {
        int key = team_key(step_key, index);
        if (key < visible.x || key > visible.y) {
            scores[0][index] = HIDDEN_SCORE;
        }
    }
}

void raise_reference() {
    float highest = reference;
    FOR_EACH(index, TEAM_KEYS) {
        highest = max(highest, scores[0][index]);
    }
    float own_factor = weight_of(reference, highest);
    reference = highest;
    total *= own_factor;
    FOR_EACH(slot, TILE_ROWS) {
        float factor = for_slot(own_factor, slot);
        FOR_EACH(part, LANE_CHUNKS) {
            sums[slot][part] = scaled(sums[slot][part], factor);
        }
    }
}

void add_values() {
    FOR_EACH(index, TEAM_KEYS) {
        float own_weight = weight_of(scores[0][index], reference);
        total += own_weight;
        FOR_EACH(slot, TILE_ROWS) {
            float weight = for_slot(own_weight, slot);
            FOR_EACH(part, LANE_CHUNKS) {
                sums[slot][part] = add_scaled(sums[slot][part], widen(fetched[1][index][part]), weight);
            }
        }
    }
}

void sum_keys() {
    fetch_step(K, first_key, true);
    fetch_step(V, first_key, true);
    FOR_EACH(slot, TILE_ROWS) {
        FOR_EACH(part, LANE_CHUNKS) {
            queries[slot][part] = widen(load_query_chunk(key_head, first_row + slot_row(slot), lane_chunk(part)));
        }
    }
    [[dont_unroll]] for (int key = first_key; key <= last_key; key += int(STEP_KEYS)) {
        fetch_step(K, key, false);
        multiply_keys();
        fetch_step(K, key + int(STEP_KEYS), true);
        add_up_scores();
        if (needs_mask(key)) {
            hide_scores(key);
        }
        raise_reference();
        fetch_step(V, key, false);
        add_values();
        fetch_step(V, key + int(STEP_KEYS), true);
    }
}

Result shuffle(Result own, uint distance) {
    return Result(subgroupShuffleXor(own.reference, distance), subgroupShuffleXor(own.total, distance),
                  Wide(subgroupShuffleXor(own.sums.low, distance), subgroupShuffleXor(own.sums.high, distance)));
}

void share_subgroup_results() {
    FOR_EACH(slot, TILE_ROWS) {
        FOR_EACH(part, LANE_CHUNKS) {
            Result result = Result(for_slot(reference, slot), for_slot(total, slot), sums[slot][part]);
            [[unroll]] for (uint distance = TEAM_LANES; distance < SUBGROUP_SIZE; distance *= 2) {
                result = merge(result, shuffle(result, distance));
            }
            uint place = gl_SubgroupID * TILE_ROWS + slot_row(slot);
            if (gl_SubgroupInvocationID < TEAM_LANES) {
                shared_sums[place * ROW_CHUNKS + lane_chunk(part)] = result.sums;
            }
            if (gl_SubgroupInvocationID == 0 && part == 0) {
                shared_totals[place] = vec2(result.reference, result.total);
            }
        }
    }
}

Result subgroup_result(uint subgroup, uint row, uint chunk) {
    uint place = subgroup * TILE_ROWS + row;
    return Result(shared_totals[place].x, shared_totals[place].y, shared_sums[place * ROW_CHUNKS + chunk]);
}

void finish_tile() {
    share_subgroup_results();
    barrier();
    [[dont_unroll]] for (uint index = gl_LocalInvocationID.x; index < TILE_ROWS * ROW_CHUNKS; index += THREADS) {
        uint row = index / ROW_CHUNKS;
        uint chunk = index % ROW_CHUNKS;
        Result result = subgroup_result(0, row, chunk);
        [[unroll]] for (uint subgroup = 1; subgroup < SUBGROUPS; subgroup++) {
            result = merge(result, subgroup_result(subgroup, row, chunk));
        }
        finish_chunk(first_row + row, chunk, result);
    }
}

void main() {
    begin_tile();
    team = (gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID) / TEAM_LANES;
    member = gl_SubgroupInvocationID % TEAM_LANES;
    FOR_EACH(slot, TILE_ROWS) {
        FOR_EACH(part, LANE_CHUNKS) {
            sums[slot][part] = ZEROS;
        }
    }
    if (first_key <= last_key) {
        sum_keys();
    }
    finish_tile();
}
