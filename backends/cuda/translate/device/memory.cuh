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
