/* The form of wgmma that takes A from registers, for a product whose A is an earlier product's result. */
#pragma once

#include "cuda/common/wgmma.cuh"

#define WGMMA_FROM_REGISTERS(form, count, inputs)                                                     \
    asm volatile("wgmma.mma_async.sync.aligned." form " {" NAMES_##count "}, " inputs ", 1, 1, 1, 1;" \
                 : OPERANDS_##count                                                                   \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))

#define WGMMA_FROM_REGISTERS_OF_SHAPE(shape, count, inputs)                          \
    if constexpr (Type == TWQ_TYPE_F16) {                                            \
        WGMMA_FROM_REGISTERS(shape "k16.f32.f16.f16", count, inputs);                \
    } else if constexpr (Type == TWQ_TYPE_BF16) {                                    \
        WGMMA_FROM_REGISTERS(shape "k16.f32.bf16.bf16", count, inputs);              \
    } else {                                                                         \
        static_assert(UNSUPPORTED<Type>, "only 16-bit types can have B transposed"); \
    }

/* Starts the product of one slice, and adds it to `d`. Each warp gives its 16 rows of A as a fragment
 * (mma_sync.cuh), which must not change until the product has finished. `b` describes transposed panels. */
template <twq_type Type, int Slabs>
DEVICE void wgmma_from_registers(Slab (&d)[Slabs], const uint32_t (&a)[4], uint64_t b) {
    if constexpr (Slabs == 1) {
        WGMMA_FROM_REGISTERS_OF_SHAPE("m64n64", 32, "{%32, %33, %34, %35}, %36")
    } else if constexpr (Slabs == 2) {
        WGMMA_FROM_REGISTERS_OF_SHAPE("m64n128", 64, "{%64, %65, %66, %67}, %68")
    } else if constexpr (Slabs == 3) {
        WGMMA_FROM_REGISTERS_OF_SHAPE("m64n192", 96, "{%96, %97, %98, %99}, %100")
    } else if constexpr (Slabs == 4) {
        WGMMA_FROM_REGISTERS_OF_SHAPE("m64n256", 128, "{%128, %129, %130, %131}, %132")
    } else {
        static_assert(UNSUPPORTED<Slabs>, "add a branch for this width");
    }
}

/* Keeps the compiler from moving any access to these registers across a fence or a wait. */
template <int Rows, int Count> DEVICE void pin_registers(uint32_t (&registers)[Rows][Count]) {
#pragma unroll
    for (int i = 0; i < Rows * Count; i++) {
        asm volatile("" : "+r"(registers[i / Count][i % Count])::"memory");
    }
}
