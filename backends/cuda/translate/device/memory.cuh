// Memory is reached by byte addresses. Each access is aligned to its own size.
struct binding {
    char *base;
    u64 size;
};

// A place in a bound buffer, or outside it.
struct buffer_pointer {
    char *base;
    u64 size;
    u64 offset;
    enum { unchecked, inside, outside } scalar; // what `element` found out about the scalar at this place

    DEVICE buffer_pointer operator+(u64 bytes) const {
        return {base, size, offset + bytes};
    }
};

// A place in shared memory or in the params. In 32 bits, constant steps fold into the instructions.
struct near_pointer {
    char *base;
    u32 offset;

    DEVICE near_pointer operator+(u32 bytes) const {
        return {base, offset + bytes};
    }
};

// With the alignment known, the compiler can join neighbouring accesses that the shader makes one by one.
DEVICE buffer_pointer bind(const binding &bound) {
    return {(char *)__builtin_assume_aligned(bound.base, 16), bound.size, 0};
}

// An index past an array of buffers gives an empty range.
DEVICE buffer_pointer bind(const binding *first, u64 index, u32 count) {
    const bool exists = !checks_buffers || index < count;
    const buffer_pointer chosen = bind(first[exists ? index : 0]);
    return {chosen.base, exists ? chosen.size : 0, 0};
}

DEVICE char *raw(buffer_pointer pointer) {
    return pointer.base + pointer.offset;
}

DEVICE char *raw(near_pointer pointer) {
    return pointer.base + (i32)pointer.offset;
}

// A buffer address is an integer until it is used: NVRTC 13.0 never finishes a loop that carries the pointer.
DEVICE char *raw(u64 address) {
    return (char *)__cvta_global_to_generic(address);
}

// A place that the translator knows to be in range.
DEVICE char *raw(char *place) {
    return place;
}

// Whether the aligned group of `bytes` bytes that holds this place lies wholly in range.
template <typename Pointer> DEVICE bool in_range(Pointer, u64) {
    return true;
}

DEVICE bool in_range(buffer_pointer pointer, u64 bytes) {
    return !checks_buffers || (pointer.scalar == pointer.unchecked ? pointer.offset < (pointer.size & -bytes)
                                                                   : pointer.scalar == pointer.inside);
}

// An element of an array of scalars that starts in range. For this commonest access, one 32-bit comparison of
// the index takes the place of 64-bit arithmetic on the offset.
template <u32 Size, typename Index> DEVICE buffer_pointer element(buffer_pointer array, Index index) {
    constexpr u64 largest_index = Index(-1) < 0 ? 0x7fffffff : 0xffffffff;
    const u64 count = (array.size - array.offset) / Size;
    buffer_pointer chosen = array + Size * (i64)index;
    chosen.scalar =
        count > 0 && (u32)index <= (u32)min(count - 1, largest_index) ? chosen.inside : chosen.outside;
    return chosen;
}

// A length that is too large for its type saturates.
template <typename T> DEVICE T array_length(buffer_pointer array, u64 stride) {
    return array.offset < array.size ? min((array.size - array.offset) / stride, (u64)(T)-1) : 0;
}

enum access { plain, coherent, unchanging };

template <int Bytes> struct word;
template <> struct word<1> { using type = u8; };
template <> struct word<2> { using type = u16; };
template <> struct word<4> { using type = u32; };
template <> struct word<8> { using type = u64; };
template <> struct word<16> { using type = uint4; };
template <typename T> using word_for = typename word<sizeof(T)>::type;

template <typename T> struct __align__(sizeof(T)) aligned {
    T value;
};

template <typename T, access Access = plain, typename Pointer> DEVICE T load(Pointer from) {
    if constexpr (Access == coherent) {
        return bit_cast<T>(word_for<T>(*(volatile word_for<T> *)raw(from)));
    } else if constexpr (Access == unchanging) {
        return bit_cast<T>(__ldg((const word_for<T> *)raw(from)));
    } else {
        const aligned<T> loaded = *(aligned<T> *)raw(from);
        return loaded.value;
    }
}

template <typename T, access Access = plain, typename Pointer> DEVICE void store(Pointer to, T value) {
    if constexpr (Access == coherent) {
        *(volatile word_for<T> *)raw(to) = bit_cast<word_for<T>>(value);
    } else {
        *(aligned<T> *)raw(to) = {value};
    }
}

// Bounds checks. Each scalar counts by itself: out of range, it reads as zero and is not written.
template <typename T> struct scalar_of { using type = T; };
template <typename T, int N, bool Packed> struct scalar_of<vec<T, N, Packed>> { using type = T; };
template <typename T> using scalar_bits = word_for<typename scalar_of<T>::type>;

// Whether at least the first scalar is in range.
template <typename T> DEVICE bool starts_in_range(buffer_pointer at) {
    at.size += sizeof(T) - sizeof(scalar_bits<T>);
    return in_range(at, sizeof(T));
}

// Zeroes all but the first `bytes` bytes, a word at a time.
template <typename T> DEVICE T keep_first(T value, int bytes) {
    constexpr int scalar_size = sizeof(scalar_bits<T>);
    using piece = typename word<(sizeof(T) < 4 ? sizeof(T) : 4)>::type;
    auto pieces = bit_cast<array<piece, sizeof(T) / sizeof(piece)>>(value);
    FOR_EACH(i, sizeof(T) / sizeof(piece)) {
        if constexpr (scalar_size < 4) {
            pieces.e[i] &= __funnelshift_lc(~0u, 0, 8 * max(bytes - 4 * i, 0));
        } else if (4 * i >= scalar_size) {
            pieces.e[i] = 4 * i < bytes ? pieces.e[i] : 0;
        }
    }
    return bit_cast<T>(pieces);
}

// A vector that straddles the end of the range is loaded whole and then masked. Since it is aligned to its
// size, it cannot reach into another page.
template <typename T> DEVICE T mask_straddling(buffer_pointer from, T loaded) {
    constexpr u32 scalar_size = sizeof(scalar_bits<T>);
    if constexpr (checks_buffers && sizeof(T) > scalar_size) {
        u32 bytes = in_range(from, sizeof(T)) ? sizeof(T) : (u32)from.size & (sizeof(T) - scalar_size);
        asm("" : "+r"(bytes)); // or the compiler keeps a register for each scalar's mask through the kernel
        return keep_first(loaded, bytes);
    } else {
        return loaded;
    }
}

alignas(16) __device__ const char zero_bytes[16] = {};

// Out of range, a load reads zero_bytes instead. With no branch around it, the compiler can still unroll a
// loop to keep many loads in flight, and drop a load that repeats another.
template <typename T, access Access = plain> DEVICE T load(buffer_pointer from) {
    return mask_straddling(from, load<T, Access>(starts_in_range<T>(from) ? raw(from) : (char *)zero_bytes));
}

// A load at Within bytes into an aligned group of Group bytes, as that of a struct's member is. The compiler
// joins such neighbours only if they share a pointer. So the group is checked first, and the member after.
template <typename T, u32 Group, u32 Within, access Access = plain>
DEVICE T load_member(buffer_pointer from) {
    const u64 start = from.offset - Within;
    const char *group = start < from.size ? from.base + start : zero_bytes;
    const T loaded = load<T, Access>((char *)__builtin_assume_aligned(group, Group) + Within);
    return mask_straddling(from, starts_in_range<T>(from) ? loaded : T{});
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
            // Volatile, or the compiler would share these stores with the wide one, and so split that.
            if (i < inside) {
                store<scalar, coherent>(raw(to) + i * sizeof(scalar), scalars.e[i]);
            }
        }
    }
}

// The workgroup zeroes a shared variable together.
template <int Alignment> DEVICE void clear(near_pointer variable, u32 bytes) {
    constexpr u32 invocations = size_x * size_y * size_z;
    for (u32 i = local_index(); i < bytes / Alignment; i += invocations) {
        store(variable + i * Alignment, vec<u8, Alignment>{});
    }
    for (u32 i = bytes / Alignment * Alignment + local_index(); i < bytes; i += invocations) {
        store(variable + i, u8(0));
    }
}

DEVICE void fence_workgroup() {
    asm volatile("fence.acq_rel.cta;" ::: "memory");
}

DEVICE void fence_device() {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}
