// Pointers, and loads and stores with no bounds check. A pointer is a byte address, and each access is
// aligned to its own size.
//
// There are three kinds of pointer: buffer_pointer, near_pointer, and a plain u64 for a buffer address. raw()
// turns each into a C pointer.

// One bound range, as the kernel's argument holds it.
struct binding {
    char *base;
    u64 size;
};

// Whether a range may end inside a group of bytes that is loaded at once. A kernel with such loads hides this
// with a parameter of the same name (ragged.c).
constexpr bool ragged = true;

// A position in a bound buffer, which may lie outside the bound range.
struct buffer_pointer {
    char *base;
    u64 size;
    u64 offset;
    bool ragged; // the compiler knows its value
    // What `element` in bounds.cuh found out about the scalar at this position.
    // One that is `paired` lies in a run (runs.cuh), and so does the other half of its aligned pair.
    enum { unchecked, inside, outside, paired } scalar;

    DEVICE buffer_pointer operator+(u64 bytes) const {
        return {base, size, offset + bytes, ragged};
    }
};

// A position in shared memory or in the params. The offset has 32 bits, so that constant offsets fold into
// the load and store instructions.
struct near_pointer {
    char *base;
    u32 offset;

    DEVICE near_pointer operator+(u32 bytes) const {
        return {base, offset + bytes};
    }
};

// With the alignment known, the compiler can join neighbouring accesses that the shader makes one by one.
DEVICE buffer_pointer bind(const binding &bound, bool ragged) {
    return {(char *)__builtin_assume_aligned(bound.base, 16), bound.size, 0, ragged};
}

// Picks one of an array of buffers. An index past the array gives an empty range.
DEVICE buffer_pointer bind(const binding *first, u64 index, u32 count, bool ragged) {
    const bool exists = !checks_buffers || index < count;
    const buffer_pointer chosen = bind(first[exists ? index : 0], ragged);
    return {chosen.base, exists ? chosen.size : 0, 0, ragged};
}

DEVICE char *raw(buffer_pointer pointer) {
    return pointer.base + pointer.offset;
}

DEVICE char *raw(near_pointer pointer) {
    return pointer.base + (i32)pointer.offset;
}

// A buffer address stays an integer until it is used, because NVRTC 13.0 never finishes compiling a loop that
// carries it as a pointer.
DEVICE char *raw(u64 address) {
    return (char *)__cvta_global_to_generic(address);
}

// A pointer that the translator knows to be in range is already raw.
DEVICE char *raw(char *place) {
    return place;
}

// The number of elements from this position to the end of the range. It saturates if T is too narrow.
template <typename T> DEVICE T array_length(buffer_pointer array, u64 stride) {
    return array.offset < array.size ? min((array.size - array.offset) / stride, (u64)(T)-1) : 0;
}

// Other invocations may change `coherent` memory at any time. Nothing changes `unchanging` memory during the
// launch, so it is loaded through the read-only cache. That does not hold for a kernel that may start while
// the previous launch is still writing, as that of an epilogue does.
#if defined(IS_EPILOGUE) || defined(OVERLAPS_LAUNCH)
constexpr bool uses_read_only_cache = false;
#else
constexpr bool uses_read_only_cache = true;
#endif
enum access { plain, coherent, unchanging };

// word_for<T> is the unsigned type that has T's size.
template <int Bytes> struct word;
template <> struct word<1> { using type = u8; };
template <> struct word<2> { using type = u16; };
template <> struct word<4> { using type = u32; };
template <> struct word<8> { using type = u64; };
template <> struct word<16> { using type = uint4; };
template <typename T> using word_for = typename word<sizeof(T)>::type;

// This tells the compiler that a T is aligned to its size, so that it moves in one instruction.
template <typename T> struct __align__(sizeof(T)) aligned {
    T value;
};

// A T as it lies in memory: `*place<T>(pointer)` is loaded with `unpacked`, and assigned what `packed` gives.
template <typename T, access Access = plain, typename Pointer> DEVICE auto *place(Pointer at) {
    if constexpr (Access == coherent) {
        return (volatile word_for<T> *)raw(at);
    } else {
        return (aligned<T> *)raw(at);
    }
}

template <typename T, access Access = plain> DEVICE auto packed(T value) {
    if constexpr (Access == coherent) {
        return bit_cast<word_for<T>>(value);
    } else {
        return aligned<T>{value};
    }
}

template <typename T> DEVICE T unpacked(aligned<T> loaded) {
    return loaded.value;
}

template <typename T> DEVICE T unpacked(word_for<T> loaded) {
    return bit_cast<T>(loaded);
}

template <typename T, access Access = plain, typename Pointer> DEVICE T load(Pointer from) {
    if constexpr (Access == unchanging && uses_read_only_cache) {
        return bit_cast<T>(__ldg((const word_for<T> *)raw(from)));
    } else {
        return unpacked<T>(*place<T, Access>(from));
    }
}

template <typename T, access Access = plain, typename Pointer> DEVICE void store(Pointer to, T value) {
    *place<T, Access>(to) = packed<T, Access>(value);
}

// Zeroes a shared variable. All the invocations of the workgroup take part.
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

// Waits until the previous launch has ended and its writes are visible, and then lets the next one start
// (programmatic dependent launch). Such a kernel must call this before it touches a buffer.
DEVICE void follow_previous_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}
