// Atomics on images. One that is out of range returns zero and changes nothing.
//
// PTX has only `sured`, which returns no value, lacks some operations and takes no layers. Every other atomic
// loads and stores its texel while it holds a lock, from a table that all of a device's kernels share.
//
// Passing a lock on takes microseconds, which would be slow if many invocations wanted one texel. So one that
// had to wait for the lock hosts a batch before it stores the texel:
//
//   host                                          guests
//   puts the texel's value in the batch
//   sets the lock to `admitting`                  count themselves in the lock, as they try to take it
//   shuts the lock, and so learns their number    do their atomics on the batch's value
//   waits until that many have finished           count themselves as finished
//   stores the value, and ends the batch          wait for that end
//
// The whole batch thus takes effect at the store. An invocation waits only for others that are running.

constexpr u32 texel_lock_count = 1 << 19;
constexpr u32 admitting = 1u << 31;
constexpr u32 pause_nanoseconds = 200;

struct texel_batch {
    u64 texel;    // tells apart the texels that share the lock
    u64 progress; // the high half counts the batches that have ended, and the low half this one's finished
                  // guests
    u32 value;
};

struct texel_locks {
    u32 locks[texel_lock_count]; // 0 if free; else it counts the tries since it was taken, opened or shut
    texel_batch batches[texel_lock_count];
};
static_assert(sizeof(texel_locks) == 14 << 20, "the backend allocates TRANSLATED_LOCK_BYTES (image_plan.h)");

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

template <update U> DEVICE u32 update_word(u32 *word, u32 x) {
    switch (U) {
    case update::add:
        return atomicAdd(word, x);
    case update::min_signed:
        return atomicMin((i32 *)word, (i32)x);
    case update::min_unsigned:
        return atomicMin(word, x);
    case update::max_signed:
        return atomicMax((i32 *)word, (i32)x);
    case update::max_unsigned:
        return atomicMax(word, x);
    case update::bit_and:
        return atomicAnd(word, x);
    case update::bit_or:
        return atomicOr(word, x);
    case update::bit_xor:
        return atomicXor(word, x);
    default:
        return atomicExch(word, x);
    }
}

DEVICE u32 try_lock(u32 *lock) {
    u32 found;
    asm volatile("atom.acquire.gpu.add.u32 %0, [%1], 1;" : "=r"(found) : "l"(lock) : "memory");
    return found;
}

DEVICE void set_lock(u32 *lock, u32 state) {
    asm volatile("st.release.gpu.b32 [%0], %1;" ::"l"(lock), "r"(state) : "memory");
}

template <typename T> DEVICE T load_relaxed(const T &word) {
    return *(const volatile T *)&word;
}

// Replaces a texel with change(texel) in each of the `lanes` that `wants` it, and returns the old value.
// change_word does the same to a word of memory, atomically.
//
// The lanes may have different roles at different locks, and may wait for each other. So each takes one step
// in each round, and they leave the loop together.
template <shape S, typename Change, typename ChangeWord>
DEVICE u32 change_texel(u32 lanes, bool wants, texel_place place, texel_locks *table, Change change,
                        ChangeWord change_word) {
    const u64 number = texel_number(place);
    const u64 texel = place.image.slot->storage ^ number / texel_lock_count << 40;
    u32 *lock = &table->locks[number % texel_lock_count];
    texel_batch &batch = table->batches[number % texel_lock_count];
    enum { trying, hosting, collecting, visiting, done } step = wants ? trying : done;
    u32 old = 0;
    u32 awaited = 0; // the number of a host's guests, or that of a guest's batch
    for (bool has_waited = false;; has_waited = true) {
        if (step == trying) {
            const u32 found = try_lock(lock);
            if (found == 0) {
                old = load_texel_word<S>(place);
                if (has_waited) {
                    batch.texel = texel;
                    batch.value = change(old);
                } else {
                    store_texel_word<S>(place, change(old));
                }
                set_lock(lock, has_waited ? admitting : 0);
                step = has_waited ? hosting : done;
            } else if (found & admitting) {
                if (load_relaxed(batch.texel) == texel) {
                    old = change_word(&batch.value);
                    step = visiting;
                }
                fence_device();
                awaited = atomicAdd(&batch.progress, 1) >> 32;
            }
        } else if (step == hosting) {
            awaited = atomicExch(lock, 1) - admitting;
            step = collecting;
        } else if (step != done) {
            const u64 progress = load_relaxed(batch.progress);
            if (step == collecting ? (u32)progress == awaited : progress >> 32 != awaited) {
                fence_device();
                if (step == collecting) {
                    store_texel_word<S>(place, load_relaxed(batch.value));
                    fence_device();
                    *(volatile u64 *)&batch.progress = (progress | 0xffffffff) + 1;
                    set_lock(lock, 0);
                }
                step = done;
            }
        }
        if (__all_sync(lanes, step == done)) {
            return old;
        }
        __nanosleep(pause_nanoseconds);
    }
}

// The lanes that update one texel combine their operands, and the last of them takes the lock for all.
template <shape S, update U> DEVICE u32 update_texel(texel_place place, texel_locks *locks, u32 x) {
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
    // These updates mostly keep the value, and then need no lock.
    constexpr bool may_keep = U != update::add && U != update::bit_xor && U != update::exchange;
    bool wants = lane_id() == last;
    u32 found = 0;
    if (may_keep && wants) {
        found = load_texel_word<S>(place);
        wants = updated<U>(found, x) != found;
    }
    const u32 replaced = change_texel<S>(
        lanes, wants, place, locks, [x](u32 old) { return updated<U>(old, x); },
        [x](u32 *word) { return update_word<U>(word, x); });
    found = wants ? replaced : found;
    const u32 old = __shfl_sync(lanes, found, last);
    const u32 before = __shfl_sync(lanes, x, previous);
    return earlier ? updated<U>(old, before) : old;
}

template <shape S>
DEVICE u32 compare_exchange_texel(texel_place place, texel_locks *locks, u32 expected, u32 x) {
    const u32 found = load_texel_word<S>(place);
    const bool wants = found == expected && is_inside<S>(place.image, place.at);
    const u32 replaced = change_texel<S>(
        __activemask(), wants, place, locks, [=](u32 old) { return old == expected ? x : old; },
        [=](u32 *word) { return atomicCAS(word, expected, x); });
    return wants ? replaced : found;
}

// Whether one of these slots has the same texels as the place.
template <int... Slots> DEVICE bool is_among(const image_slot *slots, texel_place place) {
    return (false | ... | (slots[Slots].storage == place.image.slot->storage));
}

// An update whose result is not used. `sured` ignores the locks, so it cannot serve an image on which another
// atomic takes them.
template <shape S, update U>
DEVICE void reduce_texel(texel_place place, texel_locks *locks, u32 x, bool is_locked) {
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
