// Sorts one tile by a digit, in shared memory.
//
// The workgroup is divided into teams of LANES invocations, and each team takes a consecutive part of the tile. It goes
// through its part in rounds of one key for each lane, and counts the digits in a row of counters of its own:
//
//     element = (team * rounds + round) * LANES + lane
//
// The lanes with the same digit in a round are peers. A key's rank is its digit's counter, plus the number of its peers
// in lower lanes. A scan over all the counters, by digit and then by team, turns the ranks into places in the tile.
//
// A team that is a subgroup finds the peers with a ballot for each bit of the digit, which takes the same time for any
// keys. With BOUND there are no ballots. Each lane then sets its bit in the low half of its digit's counter.
//
// The counters and the staged elements take turns in the same memory.

#include "shaders/sort/digit_scan.glsl"

#ifdef BOUND
const uint LANES = SORT_MASK_LANES;
const uint COUNT_SHIFT = SORT_MASK_LANES;
#else
const uint LANES = SUBGROUP;
const uint COUNT_SHIFT = 0;
#endif
const uint TEAMS = THREADS / LANES;

const uint KEY_WORDS = (KEY_BYTES + 3) / 4;
const uint VALUE_WORDS = VALUE_BYTES / 4;
const uint STAGED_WORDS = TILE * (KEY_WORDS > VALUE_WORDS ? KEY_WORDS : VALUE_WORDS);
const uint COUNTER_WORDS = TEAMS * SORT_DIGITS;

shared uint tile_words[STAGED_WORDS > COUNTER_WORDS ? STAGED_WORDS : COUNTER_WORDS];

uint team_index() {
    return thread_index() / LANES;
}

uint lane_index() {
    return thread_index() % LANES;
}

// This invocation's element in round 0. Those of the later rounds follow at steps of LANES.
uint first_element(uint rounds) {
    return team_index() * rounds * LANES + lane_index();
}

uint own_counter(uint digit) {
    return team_index() * SORT_DIGITS + digit;
}

#ifdef BOUND

void team_barrier() {
    barrier();
}

uint rank_in_team(uint digit) {
    uint counter = own_counter(digit);
    uint own_bit = 1u << lane_index();
    atomicAdd(tile_words[counter], own_bit);
    team_barrier();
    uint word = tile_words[counter];
    team_barrier();
    uint peers = word & ((1u << LANES) - 1);
    uint lower = bitCount(peers & (own_bit - 1));
    if (peers < 2 * own_bit) {
        // The last peer clears the bits and counts them. Being an addition, this commutes with the next round's.
        atomicAdd(tile_words[counter], ((lower + 1) << LANES) - peers);
    }
    return (word >> LANES) + lower;
}

#else

void team_barrier() {
    controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);
}

// This is where a sort spends most of its instructions. With params.one in place of a 1, NVIDIA's compilers test a bit
// in one instruction instead of three, and leave the inversion to the multipliers, which have nothing else to do.
uvec4 peers_of(uint digit) {
    uvec4 peers = LANES == 32 ? uvec4(~0u) : subgroupBallot(true);
    [[unroll]] for (uint bit = 0; bit < SORT_DIGIT_BITS; bit++) {
        bool is_set = (digit & params.one << bit) != 0;
        uvec4 agreeing = subgroupBallot(is_set);
        if (!is_set) {
            agreeing = MULTIPLIES_FAST != 0 ? agreeing * -params.one - params.one : ~agreeing;
        }
        peers &= agreeing;
    }
    return peers;
}

uint rank_in_team(uint digit) {
    uvec4 peers = peers_of(digit);
    uint lower = LANES <= 32 ? bitCount(peers.x & gl_SubgroupLtMask.x) : subgroupBallotExclusiveBitCount(peers);
    bool is_last = LANES <= 32 ? (peers.x & gl_SubgroupGtMask.x) == 0 : subgroupBallotFindMSB(peers) == lane_index();
    uint rank = tile_words[own_counter(digit)] + lower;
    team_barrier();
    if (is_last) {
        tile_words[own_counter(digit)] = rank + 1;
    }
    team_barrier();
    return rank;
}

#endif

// Gives each key's rank among those of its team that have the same digit. Nothing else may be using tile_words.
void rank_keys(uvec2 keys[ITEMS], Pass pass, uint rounds, out uint ranks[ITEMS]) {
    FOR_EACH(i, SORT_DIGITS / LANES) {
        tile_words[own_counter(i * LANES + lane_index())] = 0;
    }
    team_barrier();
    FOR_EACH(i, ITEMS) {
        ranks[i] = 0;
        if (i < rounds) {
            ranks[i] = rank_in_team(digit_of(keys[i], pass));
        }
    }
}

uint count_in(uint team, uint digit) {
    return tile_words[team * SORT_DIGITS + digit] >> COUNT_SHIFT;
}

// Replaces each counter by the place of the first key that it has counted. Gives that of each own digit's first key.
void scan_counters(out uint starts[OWN_DIGITS]) {
    barrier();
    uint total = 0;
    if (owns_digits()) {
        FOR_EACH(i, OWN_DIGITS * TEAMS) {
            total += count_in(i % TEAMS, own_digit(i / TEAMS));
        }
    }
    uint place = sum_before_own_digits(total);
    if (owns_digits()) {
        FOR_EACH(i, OWN_DIGITS) {
            starts[i] = place;
            uint counts[TEAMS];
            FOR_EACH(team, TEAMS) {
                counts[team] = count_in(team, own_digit(i));
            }
            FOR_EACH(team, TEAMS) {
                tile_words[team * SORT_DIGITS + own_digit(i)] = place;
                place += counts[team];
            }
        }
    }
}

// Turns the ranks into places in the sorted tile, after scan_counters. Then tile_words is free for staging.
void place_keys(uvec2 keys[ITEMS], Pass pass, uint rounds, inout uint places[ITEMS]) {
    barrier();
    FOR_EACH(i, ITEMS) {
        if (i < rounds) {
            places[i] += tile_words[own_counter(digit_of(keys[i], pass))];
        }
    }
    barrier();
}

// Writes keys or values to their places in shared memory. The high words follow all the low ones.
void stage(uint array, uvec2 elements[ITEMS], uint places[ITEMS], uint rounds) {
    FOR_EACH(i, ITEMS) {
        if (i < rounds) {
            tile_words[places[i]] = elements[i].x;
            if ((array == KEYS ? KEY_WORDS : VALUE_WORDS) == 2) {
                tile_words[TILE + places[i]] = elements[i].y;
            }
        }
    }
}

uvec2 staged(uint array, uint place) {
    bool has_high_word = (array == KEYS ? KEY_WORDS : VALUE_WORDS) == 2;
    return uvec2(tile_words[place], has_high_word ? tile_words[TILE + place] : 0);
}
