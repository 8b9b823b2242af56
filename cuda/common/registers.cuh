/* Arrays that must stay in registers, and moving registers between warpgroups. */
#pragma once

#include "cuda/common/basics.cuh"

template <int Count> DEVICE void copy_registers(uint32_t (&to)[Count], const uint32_t (&from)[Count]) {
#pragma unroll
    for (int i = 0; i < Count; i++) {
        to[i] = from[i];
    }
}

template <int Value> struct Constant { static constexpr int VALUE = Value; };

/* Calls function(Constant<index>()), for a run-time index below Count. The function can then use it to index
 * registers. Each index has a branch of its own, whose comment keeps the compiler from merging them. */
template <int Count, class Function> DEVICE void with_constant(int index, Function function) {
    if (Count == 1 || index == Count - 1) {
        function(Constant<Count - 1>());
        asm volatile("// index %0" ::"n"(Count - 1));
    } else if constexpr (Count > 1) {
        with_constant<Count - 1>(index, function);
    }
}

/* Returns the address, and makes the compiler keep it in registers instead of computing it again. */
DEVICE uint64_t kept(uint64_t address) {
    asm volatile("" : "+l"(address));
    return address;
}

/* Returns the value. What depends on it cannot be computed before a loop, where it would take registers. */
DEVICE int computed_here(int value) {
    asm volatile("" : "+r"(value));
    return value;
}

/* Copies from[index]. A run-time subscript would move the whole array to local memory, so this tests the
 * index against each row instead. */
template <int Rows, int Count>
DEVICE void select_row(uint32_t (&to)[Count], const uint32_t (&from)[Rows][Count], int index) {
#pragma unroll
    for (int row = 0; row < Rows; row++) {
        if (row == 0 || row == index) {
            copy_registers(to, from[row]);
        }
    }
}

/* Lowers the registers of each thread of this warpgroup to Count, so that another warpgroup can claim the
 * rest. The whole warpgroup must call it. Needs sm_90a. */
template <int Count> DEVICE void lower_register_limit() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

/* Raises them to Count, and waits until other warpgroups have given up that many. */
template <int Count> DEVICE void raise_register_limit() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}
