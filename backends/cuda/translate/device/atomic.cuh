// Relaxed atomics. One that is out of range returns zero and changes nothing.

// CUDA's own overload is for __half, whose header is not included.
DEVICE half atomicAdd(half *place, half x) {
    asm volatile("atom.add.noftz.f16 %0, [%1], %2;" : "=h"(x.bits) : "l"(place), "h"(x.bits) : "memory");
    return x;
}

#define ATOMIC(name, call)                                                        \
    template <typename T, typename Pointer> DEVICE T name(Pointer pointer, T x) { \
        T *place = (T *)raw(pointer);                                             \
        return in_range(pointer, sizeof(T)) ? call : T{};                         \
    }

// Replaces a value with update(value) in a compare-and-swap loop. Returns the old value.
template <typename T, typename Update> DEVICE T update_in_place(T *place, Update update) {
    word_for<T> seen = *(volatile word_for<T> *)place;
    for (;;) {
        const word_for<T> expected = seen;
        seen =
            atomicCAS((word_for<T> *)place, expected, bit_cast<word_for<T>>(update(bit_cast<T>(expected))));
        if (seen == expected) {
            return bit_cast<T>(seen);
        }
    }
}

template <typename T> DEVICE T exchange(T *place, T x) {
    if constexpr (sizeof(T) == 2) {
        return update_in_place(place, [x](T) { return x; });
    } else {
        return bit_cast<T>(atomicExch((word_for<T> *)place, bit_cast<word_for<T>>(x)));
    }
}

ATOMIC(atomic_add, atomicAdd(place, x))
ATOMIC(atomic_subtract, atomicAdd(place, 0 - x))
ATOMIC(atomic_min, atomicMin(place, x))
ATOMIC(atomic_max, atomicMax(place, x))
ATOMIC(atomic_and, atomicAnd(place, x))
ATOMIC(atomic_or, atomicOr(place, x))
ATOMIC(atomic_xor, atomicXor(place, x))
ATOMIC(atomic_exchange, exchange(place, x))

// Serves a float operation that the hardware's atomics lack, or whose denormals they would treat wrongly.
template <typename T, typename Pointer, typename Combine>
DEVICE T atomic_combine(Pointer pointer, T x, Combine combine) {
    const auto update = [=](T old) { return combine(old, x); };
    return in_range(pointer, sizeof(T)) ? update_in_place((T *)raw(pointer), update) : T{};
}

template <typename T, typename Pointer> DEVICE T atomic_compare_exchange(Pointer pointer, T expected, T x) {
    return in_range(pointer, sizeof(T)) ? atomicCAS((T *)raw(pointer), expected, x) : T{};
}
