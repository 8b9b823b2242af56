/* wgmma, the warpgroup-level tensor-core instruction of sm_90a.
 *
 * Four warps together multiply 64 rows of A by Width columns of B. The instruction reads both inputs from
 * panels in shared memory (panels.cuh), which it finds through descriptors, and runs asynchronously. Warp w
 * of the warpgroup receives rows 16w to 16w + 15, as a slab (slabs.cuh) for every 64 columns. */
#pragma once

#include "cuda/common/slabs.cuh"

constexpr int WGMMA_ROWS = 64;

/* ---- The instruction ---- */

/* The instruction lists all of a thread's accumulators, Width / 2 of them. NAMES_n is the text for n of them,
 * and OPERANDS_n binds that text to the array `d`. */
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_32 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_48 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64 NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_80 NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_96 NAMES_80 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_104 NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define NAMES_112 NAMES_104 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define NAMES_120 NAMES_112 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define NAMES_128 NAMES_120 ", %120, %121, %122, %123, %124, %125, %126, %127"

#define BIND_4(slab, i) "+r"(slab[i]), "+r"(slab[i + 1]), "+r"(slab[i + 2]), "+r"(slab[i + 3])
#define BIND_16(slab, i) BIND_4(slab, i), BIND_4(slab, i + 4), BIND_4(slab, i + 8), BIND_4(slab, i + 12)
#define OPERANDS_32 BIND_16(d[0], 0), BIND_16(d[0], 16)
#define OPERANDS_64 OPERANDS_32, BIND_16(d[1], 0), BIND_16(d[1], 16)
#define OPERANDS_80 OPERANDS_64, BIND_16(d[2], 0)
#define OPERANDS_96 OPERANDS_80, BIND_16(d[2], 16)
#define OPERANDS_112 OPERANDS_96, BIND_16(d[3], 0)
#define OPERANDS_128 OPERANDS_112, BIND_16(d[3], 16)

#define WGMMA_TEXT(form, names, descriptors, flag, options) \
    "{ .reg .pred p; setp.ne.b32 p, " flag ", 0;\n"         \
    "wgmma.mma_async.sync.aligned." form " {" names "}, " descriptors ", p" options "; }"

#define WGMMA_ASM(form, count, descriptors, flag, options)                   \
    asm volatile(WGMMA_TEXT(form, NAMES_##count, descriptors, flag, options) \
                 : OPERANDS_##count                                          \
                 : "l"(a), "l"(b), "r"(int(accumulate)), "n"(int(TransposedA)), "n"(int(TransposedB)))

/* The instruction for one shape and `count` accumulators. The last three arguments are the numbers
 * of the operands that follow the accumulators. The ", 1, 1" are the signs of A and B, which
 * integers do not have. */
#define WGMMA_OF_SHAPE(shape, count, descriptors, flag, transposes)                            \
    if constexpr (Type == TWQ_TYPE_F16) {                                                      \
        WGMMA_ASM(shape "k16.f32.f16.f16", count, descriptors, flag, ", 1, 1, " transposes);   \
    } else if constexpr (Type == TWQ_TYPE_BF16) {                                              \
        WGMMA_ASM(shape "k16.f32.bf16.bf16", count, descriptors, flag, ", 1, 1, " transposes); \
    } else if constexpr (Type == TWQ_TYPE_F32) {                                               \
        WGMMA_ASM(shape "k8.f32.tf32.tf32", count, descriptors, flag, ", 1, 1");               \
    } else if constexpr (Type == TWQ_TYPE_I8) {                                                \
        WGMMA_ASM(shape "k32.s32.s8.s8", count, descriptors, flag, "");                        \
    } else {                                                                                   \
        static_assert(UNSUPPORTED<Type>, "wgmma has no instruction for this type");            \
    }

/* Starts the product of one slice, given the descriptors of A and B. It is added to `d` if `accumulate` is
 * set, and replaces `d` otherwise. f32 inputs are multiplied as TF32. */
template <int Width, twq_type Type, bool TransposedA, bool TransposedB>
DEVICE void wgmma(Slab (&d)[panel_count(Width)], uint64_t a, uint64_t b, bool accumulate) {
    static_assert(CAN_TRANSPOSE<Type> || !(TransposedA || TransposedB), "this type must run along k");
    if constexpr (Width == 64) {
        WGMMA_OF_SHAPE("m64n64", 32, "%32, %33", "%34", "%35, %36")
    } else if constexpr (Width == 128) {
        WGMMA_OF_SHAPE("m64n128", 64, "%64, %65", "%66", "%67, %68")
    } else if constexpr (Width == 160) {
        WGMMA_OF_SHAPE("m64n160", 80, "%80, %81", "%82", "%83, %84")
    } else if constexpr (Width == 192) {
        WGMMA_OF_SHAPE("m64n192", 96, "%96, %97", "%98", "%99, %100")
    } else if constexpr (Width == 224) {
        WGMMA_OF_SHAPE("m64n224", 112, "%112, %113", "%114", "%115, %116")
    } else if constexpr (Width == 256) {
        WGMMA_OF_SHAPE("m64n256", 128, "%128, %129", "%130", "%131, %132")
    } else {
        static_assert(UNSUPPORTED<Width>, "add a branch for this width");
    }
}

/* ---- Descriptors ----
 *
 *     bits 0-13    the address in shared memory
 *     bits 16-29   the "leading byte offset": from one panel to the next, used if they are transposed
 *     bits 32-45   the "stride byte offset": from one group of eight rows to the next
 *     bits 62-63   the swizzle: 1 for 128 bytes
 *
 * The address and the offsets count units of 16 bytes. Only the address varies, so kernels carry the low half
 * alone, and move through shared memory by adding to it. */

constexpr uint32_t DESCRIPTOR_UNIT_BYTES = 16;
constexpr uint32_t PANEL_ROW_GROUP_BYTES = SWIZZLE_ROWS * CUDA_PANEL_ROW_BYTES;

/* Returns the low half of the descriptor of the panels at an address, whichever way their rows run. */
DEVICE uint32_t descriptor_low_half(uint32_t address) {
    constexpr uint32_t ADDRESS_MASK = 0x3ffff;
    constexpr uint32_t LEADING_OFFSET = CUDA_PANEL_BYTES / DESCRIPTOR_UNIT_BYTES;
    return (address & ADDRESS_MASK) / DESCRIPTOR_UNIT_BYTES | LEADING_OFFSET << 16;
}

/* The swizzle depends only on the address in shared memory, for TMA as for wgmma. So rows that run along k
 * may start at any multiple of 128 bytes, and their groups of eight may lie further apart than in a panel. */
DEVICE uint64_t whole_descriptor(uint32_t low_half, uint32_t row_group_bytes = PANEL_ROW_GROUP_BYTES) {
    constexpr uint32_t SWIZZLE_128_BYTES = 1 << 30;
    uint64_t descriptor;
    uint32_t high_half = row_group_bytes / DESCRIPTOR_UNIT_BYTES | SWIZZLE_128_BYTES;
    asm("mov.b64 %0, {%1, %2};" : "=l"(descriptor) : "r"(low_half), "r"(high_half));
    return descriptor;
}

/* ---- Starting and waiting ---- */

/* Must come before the first wgmma that uses registers which other instructions have written. */
DEVICE void wgmma_fence() {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/* Makes one group of the wgmma that were started since the last. */
DEVICE void wgmma_commit() {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/* The properties of the inputs that are encoded in the instruction, and so must be known at compile time. A
 * step may use only its first Slices slices. */
template <twq_type Type, bool TransposedA = false, bool TransposedB = false, int Slices = SLICES>
struct WgmmaFormat {};

/* Call this on accumulators that have no value yet. The first step overwrites them, so they need none. But
 * before CUDA 12.9, ptxas then makes every wgmma wait for the one before it (its message C7515). */
template <int Slabs> DEVICE void wgmma_prepare_accumulators([[maybe_unused]] Slab (&d)[Slabs]) {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ < 9
#pragma unroll
    for (int i = 0; i < Slabs * SLAB_REGISTERS; i++) {
        d[i / SLAB_REGISTERS][i % SLAB_REGISTERS] = 0;
    }
#endif
}

/* Starts the slices of one step as one wgmma group. `a` and `b` are the low halves of descriptors. */
template <int Width, twq_type Type, bool TransposedA, bool TransposedB, int Slices>
DEVICE void wgmma_start_step(WgmmaFormat<Type, TransposedA, TransposedB, Slices>,
                             Slab (&d)[panel_count(Width)], uint32_t a, uint32_t b, bool accumulate,
                             uint32_t a_row_group_bytes = PANEL_ROW_GROUP_BYTES) {
    /* The next slice is 32 bytes further along the rows, or in a transposed panel 16 rows further down. */
    constexpr int ALONG = SLICE_BYTES / DESCRIPTOR_UNIT_BYTES;
    constexpr int DOWN = CUDA_PANEL_BYTES / SLICES / DESCRIPTOR_UNIT_BYTES;
    wgmma_fence();
#pragma unroll
    for (int slice = 0; slice < Slices; slice++) {
        uint64_t a_slice = whole_descriptor(a + slice * (TransposedA ? DOWN : ALONG), a_row_group_bytes);
        uint64_t b_slice = whole_descriptor(b + slice * (TransposedB ? DOWN : ALONG));
        wgmma<Width, Type, TransposedA, TransposedB>(d, a_slice, b_slice, accumulate || slice > 0);
    }
    wgmma_commit();
}

/* Waits until only the newest Pending steps may still be running. */
template <int Pending> DEVICE void wgmma_wait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/* Waits for every step. The empty statements keep the compiler from reading `d` before the wait. */
template <int Width> DEVICE void wgmma_wait_for_results(Slab (&d)[panel_count(Width)]) {
    wgmma_wait<0>();
#pragma unroll
    for (int i = 0; i < Width / 2; i++) {
        asm volatile("" : "+r"(d[i / SLAB_REGISTERS][i % SLAB_REGISTERS])::"memory");
    }
}

/* wgmma reads shared memory through the async proxy. This fence lets it see what threads have written with
 * ordinary stores or with cp.async. What TMA has written needs no fence. */
DEVICE void fence_async_proxy() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
