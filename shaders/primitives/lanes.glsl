// Exchanging and combining values among the lanes of a subgroup. All its lanes must call these together.

// Extends one of common.glsl's functions that read another lane's word to the words of a value.
#define FOR_VALUES(read)                                     \
    Value read(Value value, uint which) {                    \
        value.x = read(value.x, which);                      \
        value.y = IS_WIDE ? read(value.y, which) : 0;        \
        value.z = HAS_INDEX ? read(value.z, which) : 0;      \
        value.w = HAS_WIDE_INDEX ? read(value.w, which) : 0; \
        return value;                                        \
    }
FOR_VALUES(read_lane)
FOR_VALUES(read_earlier_lane)
FOR_VALUES(read_partner_lane)

Value read_last_lane(Value value) {
    return trim(Value(read_last_lane(value.x), IS_WIDE ? read_last_lane(value.y) : 0, 0, 0));
}

// Combines the values of each `width` neighbouring lanes, and gives all of them the result. `width` is a power of
// two.
Value combine_lanes(Value value, uint width) {
    EXCHANGE_LOOP for (uint distance = 1; distance < LANES; distance *= 2) {
        if (distance < width) {
            value = combine(value, read_partner_lane(value, distance));
        }
    }
    return value;
}

// NVIDIA's Vulkan driver runs its own reductions and scans much faster than the same steps written with shuffles. They
// serve all values but indices and emulated f64.
#ifndef BOUND

#ifdef EMULATED_F64
const bool IS_EMULATED = IS_FLOAT_SUM && IS_WIDE;
#define ADD_F64(add, bits) bits
#else
const bool IS_EMULATED = false;
#define ADD_F64(add, bits) unpackDouble2x32(add(TO_F64(bits)))
#endif

const bool NEEDS_SHUFFLES = HAS_INDEX || IS_EMULATED;

#define DEFINE_BUILT_IN(name, add, least)                                                         \
    uvec2 name(uvec2 bits) {                                                                      \
        if (IS_FLOAT_SUM && IS_WIDE) {                                                            \
            return ADD_F64(add, bits);                                                            \
        }                                                                                         \
        if (IS_FLOAT_SUM) {                                                                       \
            return uvec2(floatBitsToUint(add(uintBitsToFloat(bits.x))), 0);                       \
        }                                                                                         \
        if (IS_WIDE) {                                                                            \
            return to_words(HAS_KEY ? least(to_index(bits)) : add(to_index(bits)));               \
        }                                                                                         \
        return uvec2(HAS_KEY ? least(bits.x) : add(bits.x), 0);                                   \
    }
DEFINE_BUILT_IN(built_in_reduction, subgroupAdd, subgroupMin)
DEFINE_BUILT_IN(built_in_scan, subgroupInclusiveAdd, subgroupInclusiveMin)

#endif

// Combines the values of all the lanes, and gives each the result.
Value combine_subgroup(Value value) {
#ifndef BOUND
    if (!NEEDS_SHUFFLES) {
        return Value(built_in_reduction(value.xy), 0, 0);
    }
#endif
    return combine_lanes(value, LANES);
}

// Combines the values of this lane and those before it.
Value scan_subgroup(Value value) {
#ifndef BOUND
    if (!NEEDS_SHUFFLES) {
        return Value(built_in_scan(value.xy), 0, 0);
    }
#endif
    EXCHANGE_LOOP for (uint distance = 1; distance < LANES; distance *= 2) {
        value = choose(LANE >= distance, combine(read_earlier_lane(value, distance), value), value);
    }
    return value;
}
