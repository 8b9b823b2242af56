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
// Vulkan does not promise that an earlier workgroup is running. A tile that has polled a node `patience` times
// therefore computes it from its children, or a leaf from the input, and publishes it for everyone. That gives
// exactly the bits that its owner will publish.
//
// The tree starts as zeros. A node is stored as words that each hold 16 bits of the value and a mark, so a reader
// knows when it has all of it, with no fences and no 64-bit atomics.

// The shader defines this. It reads a part from memory, and gives every lane the total that its owner passes to
// find_prefix.
Value recompute_part(Part part);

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

void rebuild_leaf(uint tile) {
    Value total = neutral_value();
    [[dont_unroll]] for (uint subgroup = 0; subgroup < SUBGROUPS; subgroup++) {
        total = combine(total, recompute_part(find_part(tile, subgroup)));
    }
    // In place, the owner may have woken up and overwritten what was just read. But it publishes before it does.
    memoryBarrierBuffer();
    Value published;
    if (read_nodes(0, tile, 1, published) < LANES) {
        publish(0, tile, total);
    }
}

// Publishes a missing node or, if it has missing descendants, the first of those that can be computed.
void rebuild(uint level, uint node) {
    [[dont_unroll]] for (; level > 0; level--) {
        Value child;
        uint missing = read_nodes(level - 1, node * LANES, LANES, child);
        if (missing == LANES) {
            Value siblings = combine_lanes(LANE < LANES - 1 ? child : neutral_value(), LANES);
            publish(level, node, combine(siblings, read_lane(child, LANES - 1)));
            return;
        }
        node = node * LANES + missing;
    }
    rebuild_leaf(node);
}

// The total of a node's earlier siblings.
Value await_siblings(uint level, uint node) {
    uint count = node % LANES;
    Value sibling;
    [[dont_unroll]] for (uint polls = 0;; polls++) {
        uint missing = read_nodes(level, node - count, count, sibling);
        if (missing == LANES) {
            break;
        }
        if (polls >= params.patience) {
            rebuild(level, node - count + missing);
            memoryBarrierBuffer();
        }
    }
    return combine_lanes(sibling, LANES);
}

// One subgroup calls this with its tile's total, and gets the total of the tiles before.
Value look_back(uint tile, Value total) {
    bool publishes = tile < last_tile();
    if (publishes) {
        publish(0, tile, total);
    }
    Value prefix = neutral_value();
    [[dont_unroll]] for (uint level = 0, node = tile; node > 0; level++, node /= LANES) {
        Value siblings = await_siblings(level, node);
        prefix = combine(siblings, prefix);
        publishes = publishes && node % LANES == LANES - 1;
        if (publishes) {
            total = combine(siblings, total);
            publish(level + 1, node / LANES, total);
        }
    }
    if (has(PRIMITIVE_IN_PLACE)) {
        memoryBarrierBuffer(); // see rebuild_leaf
    }
    return prefix;
}

shared uvec2 part_totals[SUBGROUPS];
shared uvec2 tile_prefix;

Value combine_parts(uint count) {
    Value total = neutral_value();
    for (uint subgroup = 0; subgroup < SUBGROUPS; subgroup++) {
        total = subgroup < count ? combine(total, trim(Value(part_totals[subgroup], 0, 0))) : total;
    }
    return total;
}

// The whole workgroup calls this. Each subgroup passes its part's total, and gets the total of all before its part.
// The last tile also writes the total of the whole array, if that is wanted.
Value find_prefix(uint tile, Value part_total) {
    if (LANE == 0) {
        part_totals[SUBGROUP] = part_total.xy;
    }
    barrier();
    if (SUBGROUP == 0) {
        Value total = combine_parts(SUBGROUPS);
        Value prefix = look_back(tile, total);
        if (LANE == 0) {
            tile_prefix = prefix.xy;
        }
        if (LANE == 0 && params.total_bytes != 0 && tile == last_tile()) {
            uvec4 bits = uvec4(tiles_end == params.skew ? params.identity : to_result(combine(prefix, total)), 0, 0);
            if (params.total_bytes == 8) {
                store(SCRATCH, to_index(params.total), 8, bits);
            } else {
                store(SCRATCH, to_index(params.total), RESULT_BYTES == 2 ? 2 : 4, bits);
            }
        }
    }
    Value within_tile = combine_parts(SUBGROUP);
    barrier();
    return combine(trim(Value(tile_prefix, 0, 0)), within_tile);
}
