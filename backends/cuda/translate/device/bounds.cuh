// Loads and stores in bound buffers, with bounds checks. Each scalar is checked by itself: if it is out of
// range, it reads as zero and is not written.

// Whether the aligned group of `bytes` bytes that holds this position lies wholly in range. Only a
// buffer_pointer has a range.
template <typename Pointer> DEVICE bool in_range(Pointer, u64) {
    return true;
}

DEVICE bool in_range(buffer_pointer pointer, u64 bytes) {
    return !checks_buffers || (pointer.scalar == pointer.unchecked ? pointer.offset < (pointer.size & -bytes)
                                                                   : pointer.scalar != pointer.outside);
}

// Points to an element of an array of scalars, whose start must be in range. This is the commonest access,
// and comparing the index takes fewer instructions and registers than comparing the offset.
template <u32 Size, typename Index> DEVICE buffer_pointer element(buffer_pointer array, Index index) {
    const u64 count = (array.size - array.offset) / Size;
    // A 64-bit comparison would widen the loop's counter, and then ptxas would not unroll the loop.
    const bool is_inside = Index(-1) < 0 ? (u32)index < (u32)min(count, 1ull << 31)
                                         : ((u32)index < (u32)count) | ((u32)(count >> 32) != 0);
    buffer_pointer chosen = array + Size * (i64)index;
#ifdef IS_EPILOGUE
    if constexpr (checks_buffers) {
        const u32 last = (u32)min(max(count, 1ull) - 1, 0xffffffffull);
        chosen.offset = (count > 0 ? array.offset : 0) + Size * (u64)min((u32)index, last);
    }
#endif
    chosen.scalar = is_inside ? chosen.inside : chosen.outside;
    return chosen;
}

// scalar_bits<T> is the unsigned type that has the size of one of T's scalars.
template <typename T> struct scalar_of { using type = T; };
template <typename T, int N, bool Packed> struct scalar_of<vec<T, N, Packed>> { using type = T; };
template <typename T> using scalar_bits = word_for<typename scalar_of<T>::type>;

// Whether at least the first scalar of a T at this position is in range.
template <typename T> DEVICE bool starts_in_range(buffer_pointer at) {
    at.size += sizeof(T) - sizeof(scalar_bits<T>);
    return in_range(at, sizeof(T));
}

// Adds the scalars that are in range to a vector that straddles the end, and that was therefore loaded as
// zeros. Their addresses depend only on the range, and no branch keeps the compiler from unrolling a loop.
template <typename T, access Access> DEVICE T with_straddling(buffer_pointer from, T loaded) {
    using scalar = scalar_bits<T>;
    constexpr int count = sizeof(T) / sizeof(scalar);
    const u64 last = from.size & -sizeof(T);
    const int inside = from.offset == last ? (u32)from.size % sizeof(T) / sizeof(scalar) : 0;
    auto scalars = bit_cast<array<scalar, count>>(loaded);
    FOR_EACH(i, count - 1) {
        scalars.e[i] |= i < inside ? load<scalar, Access>(from.base + last + i * sizeof(scalar)) : scalar(0);
    }
    return bit_cast<T>(scalars);
}

template <typename T, access Access = plain> DEVICE T load(buffer_pointer from) {
#ifdef IS_EPILOGUE
    if constexpr (sizeof(T) == sizeof(scalar_bits<T>)) {
        if (from.scalar == from.paired) {
            using pair_type = vec<scalar_bits<T>, 2>;
            const auto pair = bit_cast<pair_type>(
                load<word_for<pair_type>>(from.base + (from.offset & -sizeof(pair_type))));
            return bit_cast<T>(from.offset & sizeof(T) ? pair.e[1] : pair.e[0]);
        }
    }
    // An epilogue is called for many elements in a row. The compiler merges the loads that those calls have
    // in common, but only if no branch guards them. An epilogue's bindings all start with 16 bytes that can
    // be read, so a load that is out of range goes there, unless `element` has already moved it into its
    // array.
    if constexpr (checks_buffers && sizeof(T) == sizeof(scalar_bits<T>)) {
        const bool is_inside = starts_in_range<T>(from);
        const T loaded = load<T>(from.base + (is_inside || from.scalar != from.unchecked ? from.offset : 0));
        return is_inside ? loaded : T{};
    }
#endif
    const T loaded = in_range(from, sizeof(T)) ? load<T, Access>(raw(from)) : T{};
    if constexpr (checks_buffers && sizeof(T) > sizeof(scalar_bits<T>)) {
        if (from.ragged) {
            return with_straddling<T, Access>(from, loaded);
        }
    }
    return loaded;
}

// load_member reads this in place of a group that is out of range.
#ifndef IS_EPILOGUE
alignas(16) __device__ const char spare_group[16] = {};
#endif

// Loads a value that lies `Within` bytes into an aligned group of `Group` bytes, as a struct's member does.
// The compiler joins such neighbouring loads only if they share a pointer. So the pointer depends only on
// whether the group is in range, which it is wholly or not at all unless the range is ragged.
template <typename T, u32 Group, u32 Within, access Access = plain>
DEVICE T load_member(buffer_pointer from) {
#ifndef IS_EPILOGUE
    if (!from.ragged) {
        const u64 start = from.offset - Within;
        const char *group = start < from.size ? from.base + start : spare_group;
        const T loaded = load<T, Access>((char *)__builtin_assume_aligned(group, Group) + Within);
        return from.scalar == from.outside ? T{} : loaded;
    }
#endif
    return load<T, Access>(from);
}

template <typename T, access Access = plain> DEVICE void store(buffer_pointer to, T value) {
    using scalar = scalar_bits<T>;
    constexpr int count = sizeof(T) / sizeof(scalar);
    if (__builtin_expect(in_range(to, sizeof(T)), true)) {
        store<T, Access>(raw(to), value);
    } else if (count > 1 && starts_in_range<T>(to)) {
        const auto scalars = bit_cast<array<scalar, count>>(value);
        const int inside = to.size % sizeof(T) / sizeof(scalar);
        FOR_EACH(i, count - 1) {
            // These stores are volatile. Otherwise the compiler would share them with the wide store above,
            // and so split that one into scalars.
            if (i < inside) {
                store<scalar, coherent>(raw(to) + i * sizeof(scalar), scalars.e[i]);
            }
        }
    }
}
