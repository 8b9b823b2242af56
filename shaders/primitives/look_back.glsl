// How a tile learns the total of all the tiles before it, in the same launch that computes those.
//
// The totals form a tree in scratch memory. A leaf is a tile's total, and a node above has LANES children. A tile
// publishes its leaf, and then any nodes of which it holds the last leaf. What precedes a tile is the sum, over the
// levels, of the earlier siblings of its ancestor. With four lanes, tile 6 reads the nodes marked *:
//
//     level 1     [ 0 to 3 ]*         [ 4 to 7 ]
//     level 0     0   1   2   3       4*  5*  6   7
//
// So no tile waits for another's prefix, and no chain of waits is longer than the tree is high. Every sum has a fixed
// order, which is why floats give the same bits on every run.
//
// Vulkan does not promise that an earlier workgroup is running. A workgroup that has polled a node `patience` times
// therefore stands in for the tile that should publish it: it does all that tile's work but the stores, with the same
// instructions and so with the same bits. It then starts its own tile again. A shader has this shape:
//
//     begin_tile
//     do { load `tile`; publish_total; } while (!look_back);
//     store
//
// The tree starts as zeros. A node is stored as words that each hold 16 bits of the value and a mark, so a reader
// knows when it has all of it, with no fences and no 64-bit atomics.

const uint NODE_WORDS = IS_WIDE ? 4 : 2;
const uint PUBLISHED = 0x10000;

// Each level has half the room of the one below, which is enough for any number of lanes.
Address locate_node(uint level, uint node) {
    Index room = 2 * Index(params.groups);
    return locate(params.scratch_start, room - (room >> level) + node, NODE_WORDS * 4) + PRIMITIVE_TICKET_BYTES;
}

// Two copies of the same sum may give different NaNs, since a compiler may swap the operands in one of them.
Value unify_nan(Value value) {
    if (IS_FLOAT_SUM && IS_WIDE) {
        return f64_is_nan(value.xy) ? Value(F64_NAN, 0, 0) : value;
    }
    return IS_FLOAT_SUM && (value.x & ~SIGN) > 0x7f800000 ? Value(0x7fc00000, 0, 0, 0) : value;
}

// All the lanes pass the same value, and the first few store a word each.
void publish(uint level, uint node, Value value) {
    value = unify_nan(value);
    if (LANE < NODE_WORDS) {
        uint word = (LANE < 2 ? value.x : value.y) >> LANE % 2 * 16 & 0xffff | PUBLISHED;
        atomicStore(SCRATCH_WORD(locate_node(level, node) + LANE * 4), word, gl_ScopeDevice, 0, 0);
    }
}

// Reads `count` nodes from `first` on, one in each lane. Returns how many are there before the first that is missing,
// or LANES if none is.
uint read_nodes(uint level, uint first, uint count, out Value value) {
    value = neutral_value();
    bool is_missing = false;
    if (LANE < count) {
        Address address = locate_node(level, first + LANE);
        uvec4 words = uvec4(PUBLISHED);
        [[unroll]] for (uint word = 0; word < NODE_WORDS; word++) {
            words[word] = atomicLoad(SCRATCH_WORD(address + word * 4), gl_ScopeDevice, 0, 0);
        }
        is_missing = (words.x & words.y & words.z & words.w & PUBLISHED) == 0;
        value = trim(Value(words.xz & 0xffff | words.yw << 16, 0, 0));
    }
    return least_of_lanes(is_missing ? LANE : LANES);
}

// Zeroes the ticket counter and the tree, with a store of 16 bytes in each invocation.
void clear_tree() {
    Address address = locate(params.scratch_start, Index(workgroup_index()) * INVOCATIONS + invocation_index(), 16);
    if (address < locate_node(0, 0) + Index(params.groups) * (2 * NODE_WORDS * 4)) {
        store(SCRATCH, address, 16, uvec4(0));
    }
}

uint own_tile;
uint patience;
Value tile_total; // only in the first subgroup

// Gives the workgroup its tile, and returns false if it has none.
bool begin_tile(out uint tile) {
    if (has(PRIMITIVE_CLEARS)) {
        clear_tree();
        return false;
    }
    own_tile = tile = take_tile();
    patience = params.patience;
    return tile <= last_tile;
}

shared uvec2 part_totals[SUBGROUPS];

Value combine_parts(uint count) {
    Value total = neutral_value();
    for (uint subgroup = 0; subgroup < SUBGROUPS; subgroup++) {
        total = combine(total, choose(subgroup < count, trim(Value(part_totals[subgroup], 0, 0)), neutral_value()));
    }
    return total;
}

// The whole workgroup calls this, and each subgroup passes the total of its parts.
void publish_total(uint tile, Value part_total) {
    if (LANE == 0) {
        part_totals[SUBGROUP] = part_total.xy;
    }
    barrier();
    if (SUBGROUP != 0) {
        return;
    }
    tile_total = combine_parts(SUBGROUPS);
    if (tile != own_tile && has(PRIMITIVE_IN_PLACE)) {
        // The tile's owner may have woken up and overwritten what was just read. But it publishes before it does.
        memoryBarrierBuffer();
        Value published;
        bool is_published = read_nodes(0, tile, 1, published) == LANES;
        published = read_lane(published, 0);
        tile_total = is_published ? published : tile_total;
    }
    if (tile < last_tile) {
        publish(0, tile, tile_total);
    }
}

// The first few subgroups poll a level each, so that the levels' latencies overlap.
const uint POLLERS = SUBGROUPS < 4 ? SUBGROUPS : 4;
const uint NO_TILE = ~0u;

// Adds up the earlier siblings on this subgroup's levels. Returns NO_TILE, or a tile whose node has not come.
uint poll_levels(uint tile, out Value share) {
    share = neutral_value();
    bool publishes = SUBGROUP == 0 && tile < last_tile;
    [[dont_unroll]] for (uint level = 0, node = tile; node > 0; level++, node /= LANES) {
        uint count = node % LANES;
        bool is_own_level = level % POLLERS == SUBGROUP;
        publishes = publishes && count == LANES - 1;
        if (is_own_level || publishes) {
            Value siblings;
            uint present;
            uint polls = 0;
            [[dont_unroll]] do {
                present = AS_UNIFORM(read_nodes(level, node - count, count, siblings));
            } while (present < LANES && polls++ < patience);
            if (present < LANES) {
                return (node - count + present + 1 << level * findMSB(LANES)) - 1;
            }
            siblings = combine_subgroup(siblings);
            share = is_own_level ? combine(siblings, share) : share;
            if (publishes) {
                tile_total = combine(siblings, tile_total);
                publish(level + 1, node / LANES, tile_total);
            }
        }
    }
    return NO_TILE;
}

// What each poller has found: its share of the prefix, and the tile that it misses.
shared uvec4 findings[POLLERS];

// The total of all that precedes this subgroup's parts, once look_back has returned true.
Value prefix;

// The whole workgroup calls this after publish_total. If it returns true, `tile` is the workgroup's own. Otherwise
// `tile` has become the one to load next.
bool look_back(inout uint tile) {
    if (SUBGROUP < POLLERS) {
        Value share;
        uint missing = poll_levels(tile, share);
        if (LANE == 0) {
            findings[SUBGROUP] = uvec4(share.xy, missing, 0);
        }
        if (SUBGROUP == 0 && has(PRIMITIVE_IN_PLACE)) {
            memoryBarrierBuffer(); // see publish_total
        }
    }
    prefix = combine_parts(SUBGROUP);
    barrier();

    uint first_missing = NO_TILE;
    for (uint poller = 0; poller < POLLERS; poller++) {
        prefix = combine(prefix, trim(Value(findings[poller].xy, 0, 0)));
        first_missing = min(first_missing, findings[poller].z);
    }
    uint missing = AS_UNIFORM(first_missing);
    if (missing == NO_TILE && tile == own_tile) {
        return true;
    }
    tile = missing == NO_TILE ? own_tile : missing;
    patience = 0;
    return false;
}

// Writes the total of the whole array, if that is wanted and this is the last part of the last tile.
void store_total(Value part_total) {
    if (params.total_bytes == 0 || own_tile != last_tile || invocation_index() != INVOCATIONS - 1) {
        return;
    }
    uvec4 bits = uvec4(tiles_end == params.skew ? params.identity : to_result(combine(prefix, part_total)), 0, 0);
    if (params.total_bytes == 8) {
        store(SCRATCH, to_index(params.total), 8, bits);
    } else {
        store(SCRATCH, to_index(params.total), RESULT_BYTES == 2 ? 2 : 4, bits);
    }
}
