// Atomics on images. One that is out of range returns zero and changes nothing.
//
// PTX has only `sured`, which returns no value, lacks some operations and takes no layers. Every other atomic
// loads and stores its texel while it holds a lock. The locks are a table in device memory, which all of a
// device's kernels share. An invocation that holds one is running and waits for nothing, so every wait ends.

constexpr u32 texel_lock_count = 1 << 20; // TRANSLATED_LOCK_COUNT (image_plan.h)
constexpr u32 first_pause_nanoseconds = 128, longest_pause_nanoseconds = 128 * 1024;

enum class update {
    add,
    min_signed,
    min_unsigned,
    max_signed,
    max_unsigned,
    bit_and,
    bit_or,
    bit_xor,
    exchange
};

template <update U> DEVICE u32 updated(u32 old, u32 x) {
    switch (U) {
    case update::add:
        return old + x;
    case update::min_signed:
        return min((i32)old, (i32)x);
    case update::min_unsigned:
        return min(old, x);
    case update::max_signed:
        return max((i32)old, (i32)x);
    case update::max_unsigned:
        return max(old, x);
    case update::bit_and:
        return old & x;
    case update::bit_or:
        return old | x;
    case update::bit_xor:
        return old ^ x;
    default:
        return x;
    }
}

template <shape S> DEVICE u32 load_texel_word(texel_place place) {
    return load_stored<S, u32>(as_coherent(place.image), place.at).e[0];
}

template <shape S> DEVICE void store_texel_word(texel_place place, u32 value) {
    place.at.e[0] *= sizeof value;
#define STORE_WORD(geometry, where, VECTOR)                                                               \
    asm volatile("sust.b." geometry ".cg.b32.zero " where ", {%0};" ::"r"(value), "n"(0), "n"(0), "n"(0), \
                 "l"(place.image.slot->storage), INPUTS(place.at))
    FOR_SHAPE(S, STORE_WORD)
}

DEVICE u64 texel_number(texel_place place) {
    const u32 *size = place.image.slot->size;
    return ((u64)place.at.e[2] * size[1] + place.at.e[1]) * size[0] + place.at.e[0];
}

// Replaces a texel with change(texel) in each of the `lanes` that `wants` it, and returns the old value. With
// `MayKeep`, a lane first looks whether its change would keep the value, and then needs no lock.
//
// The lanes leave the loop together. Otherwise the compiler could make one that holds a lock wait for one
// that spins.
template <shape S, bool MayKeep, typename Change>
DEVICE u32 change_texel(u32 lanes, bool wants, texel_place place, u32 *locks, Change change) {
    u32 *lock = locks + texel_number(place) % texel_lock_count;
    u32 old = 0;
    for (u32 pause = first_pause_nanoseconds;; pause = min(2 * pause, longest_pause_nanoseconds)) {
        if (MayKeep && wants) {
            old = load_texel_word<S>(place);
            wants = change(old) != old;
        }
        u32 is_taken = 1;
        if (wants) {
            asm volatile("atom.acquire.gpu.exch.b32 %0, [%1], 1;" : "=r"(is_taken) : "l"(lock) : "memory");
        }
        if (!is_taken) {
            old = load_texel_word<S>(place);
            store_texel_word<S>(place, change(old));
            asm volatile("st.release.gpu.b32 [%0], 0;" ::"l"(lock) : "memory");
            wants = false;
        }
        if (!__any_sync(lanes, wants)) {
            return old;
        }
        __nanosleep(pause);
    }
}

// The lanes that update one texel combine their operands, and the last of them takes the lock for all.
template <shape S, update U> DEVICE u32 update_texel(texel_place place, u32 *locks, u32 x) {
    if (!is_inside<S>(place.image, place.at)) {
        return 0;
    }
    const u32 lanes = __activemask();
    const u32 peers =
        __match_any_sync(lanes, texel_number(place)) & __match_any_sync(lanes, place.image.slot->storage);
    const u32 earlier = peers & ~(~0u << lane_id());
    const i32 previous = 31 - __clz(earlier);
    const i32 last = 31 - __clz(peers);
    // Each round doubles the number of peers that `x` covers, up to all those before this lane.
    for (i32 from = previous; __any_sync(lanes, from >= 0);) {
        const u32 before = __shfl_sync(lanes, x, from);
        const i32 further = __shfl_sync(lanes, from, from);
        x = from >= 0 ? updated<U>(before, x) : x;
        from = from >= 0 ? further : from;
    }
    constexpr bool may_keep = U != update::add && U != update::bit_xor && U != update::exchange;
    const u32 found = change_texel<S, may_keep>(lanes, lane_id() == last, place, locks,
                                                [x](u32 old) { return updated<U>(old, x); });
    const u32 old = __shfl_sync(lanes, found, last);
    const u32 before = __shfl_sync(lanes, x, previous);
    return earlier ? updated<U>(old, before) : old;
}

template <shape S> DEVICE u32 compare_exchange_texel(texel_place place, u32 *locks, u32 expected, u32 x) {
    return change_texel<S, true>(__activemask(), is_inside<S>(place.image, place.at), place, locks,
                                 [=](u32 old) { return old == expected ? x : old; });
}

// Whether one of these slots has the same texels as the place.
template <int... Slots> DEVICE bool is_among(const image_slot *slots, texel_place place) {
    return (false | ... | (slots[Slots].storage == place.image.slot->storage));
}

// An update whose result is not used. `sured` ignores the locks, so it cannot serve an image on which another
// atomic takes them.
template <shape S, update U> DEVICE void reduce_texel(texel_place place, u32 *locks, u32 x, bool is_locked) {
    if (is_locked) {
        update_texel<S, U>(place, locks, x);
        return;
    }
    position at = surface_position<S>(place.at);
    at.e[0] = min(at.e[0], 1u << 20) * sizeof x;
#define REDUCE_WITH(operation, geometry, type, where)                                                        \
    asm volatile("sured.b." operation "." geometry "." type ".zero " where ", %0;" ::"r"(x), "n"(0), "n"(0), \
                 "n"(0), "l"(place.image.slot->storage), INPUTS(at))
#define REDUCE(geometry, where, VECTOR)               \
    if constexpr (U == update::add) {                 \
        REDUCE_WITH("add", geometry, "u32", where);   \
    } else if constexpr (U == update::min_signed) {   \
        REDUCE_WITH("min", geometry, "s32", where);   \
    } else if constexpr (U == update::min_unsigned) { \
        REDUCE_WITH("min", geometry, "u32", where);   \
    } else if constexpr (U == update::max_signed) {   \
        REDUCE_WITH("max", geometry, "s32", where);   \
    } else if constexpr (U == update::max_unsigned) { \
        REDUCE_WITH("max", geometry, "u32", where);   \
    } else if constexpr (U == update::bit_and) {      \
        REDUCE_WITH("and", geometry, "b32", where);   \
    } else {                                          \
        REDUCE_WITH("or", geometry, "b32", where);    \
    }
    FOR_SHAPE(S, REDUCE)
}
