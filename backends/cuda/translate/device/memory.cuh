// Memory is reached by byte addresses. Each access is aligned to its own size.
using address = char *;

struct binding {
    address base;
    u64 size;
};

// A place in a bound buffer. The size is used only in checked mode and for an array's length.
struct buffer_pointer {
    address base;
    u64 size;
    u64 offset;

    DEVICE buffer_pointer operator+(u64 bytes) const {
        return {base, size, offset + bytes};
    }
};

// With the alignment known, the compiler joins neighbouring accesses that the shader makes one by one.
DEVICE buffer_pointer bind(const binding &bound) {
    return {(address)__builtin_assume_aligned(bound.base, 16), bound.size, 0};
}

// A generic address: with __cvta_global_to_generic, NVRTC 13.0 never finishes some loops over linked lists.
DEVICE address device_address(u64 bits) {
    return (address)bits;
}

DEVICE address raw(address pointer) {
    return pointer;
}

DEVICE address raw(buffer_pointer pointer) {
    return pointer.base + pointer.offset;
}

DEVICE bool reaches(address, u32) {
    return true;
}

DEVICE bool reaches(buffer_pointer pointer, u32 bytes) {
    return !checked || (pointer.offset < pointer.size && pointer.size - pointer.offset >= bytes);
}

DEVICE u64 array_length(buffer_pointer array, u64 stride) {
    return array.offset < array.size ? (array.size - array.offset) / stride : 0;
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
    if (!reaches(from, sizeof(T))) {
        return T{};
    }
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
    if (!reaches(to, sizeof(T))) {
        return;
    }
    if constexpr (Access == coherent) {
        *(volatile word_for<T> *)raw(to) = bit_cast<word_for<T>>(value);
    } else {
        *(aligned<T> *)raw(to) = {value};
    }
}

// The workgroup zeroes a shared variable together.
template <int Alignment> DEVICE void clear(address variable, u32 bytes) {
    constexpr u32 invocations = size_x * size_y * size_z;
    for (u32 i = local_index(); i < bytes / Alignment; i += invocations) {
        store(variable + i * Alignment, vec<u8, Alignment>{});
    }
    for (u32 i = bytes / Alignment * Alignment + local_index(); i < bytes; i += invocations) {
        variable[i] = 0;
    }
}

DEVICE void fence_workgroup() {
    asm volatile("fence.acq_rel.cta;" ::: "memory");
}

DEVICE void fence_device() {
    asm volatile("fence.acq_rel.gpu;" ::: "memory");
}
