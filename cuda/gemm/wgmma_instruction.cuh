/* The wgmma instruction, for each width of tile and each kind of input. */
#pragma once

#include "cuda/gemm/slabs.cuh"

/* The instruction names every register of its sums, half as many as the tile is wide. */
#define SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define SUMS_32 SUMS_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SUMS_48 SUMS_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define SUMS_64 SUMS_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define SUMS_80 SUMS_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define SUMS_96 SUMS_80 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define SUMS_112 \
    SUMS_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define SUMS_128 \
    SUMS_112     \
    ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

#define BIND_4(slab, i) "+r"(slab[i]), "+r"(slab[i + 1]), "+r"(slab[i + 2]), "+r"(slab[i + 3])
#define BIND_HALF(slab, i) BIND_4(slab, i), BIND_4(slab, i + 4), BIND_4(slab, i + 8), BIND_4(slab, i + 12)
#define BIND_32 BIND_HALF(sums[0], 0), BIND_HALF(sums[0], 16)
#define BIND_48 BIND_32, BIND_HALF(sums[1], 0)
#define BIND_64 BIND_48, BIND_HALF(sums[1], 16)
#define BIND_80 BIND_64, BIND_HALF(sums[2], 0)
#define BIND_96 BIND_80, BIND_HALF(sums[2], 16)
#define BIND_112 BIND_96, BIND_HALF(sums[3], 0)
#define BIND_128 BIND_112, BIND_HALF(sums[3], 16)

#define WGMMA(width, count, kind, inputs, flag, options)                                               \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " flag ", 0;\n"                                       \
                 "wgmma.mma_async.sync.aligned.m64n" #width kind " {" SUMS_##count "}, " inputs        \
                                                                                   ", p" options "; }" \
                 : BIND_##count                                                                        \
                 : "l"(a), "l"(b), "r"(int(adds)), "n"(int(TurnA)), "n"(int(TurnB)))

/* The last three arguments name the operands that follow the sums. */
#define WGMMA_OF_WIDTH(width, count, inputs, flag, turns)                         \
    if constexpr (Width == width && Type == TWQ_TYPE_F16) {                       \
        WGMMA(width, count, "k16.f32.f16.f16", inputs, flag, ", 1, 1, " turns);   \
    } else if constexpr (Width == width && Type == TWQ_TYPE_BF16) {               \
        WGMMA(width, count, "k16.f32.bf16.bf16", inputs, flag, ", 1, 1, " turns); \
    } else if constexpr (Width == width && Type == TWQ_TYPE_F32) {                \
        WGMMA(width, count, "k8.f32.tf32.tf32", inputs, flag, ", 1, 1");          \
    } else if constexpr (Width == width) {                                        \
        WGMMA(width, count, "k32.s32.s8.s8", inputs, flag, "");                   \
    }

/* Starts to multiply 64 rows of A by Width columns of B over 32 bytes of k, from their descriptors. A turned
 * input's rows do not run along k. Unless it `adds`, the product replaces the sums. */
template <int Width, twq_type Type, bool TurnA, bool TurnB>
DEVICE void wgmma(SlabSums (&sums)[panel_count(Width)], uint64_t a, uint64_t b, bool adds) {
    WGMMA_OF_WIDTH(64, 32, "%32, %33", "%34", "%35, %36")
    WGMMA_OF_WIDTH(96, 48, "%48, %49", "%50", "%51, %52")
    WGMMA_OF_WIDTH(128, 64, "%64, %65", "%66", "%67, %68")
    WGMMA_OF_WIDTH(160, 80, "%80, %81", "%82", "%83, %84")
    WGMMA_OF_WIDTH(192, 96, "%96, %97", "%98", "%99, %100")
    WGMMA_OF_WIDTH(224, 112, "%112, %113", "%114", "%115, %116")
    WGMMA_OF_WIDTH(256, 128, "%128, %129", "%130", "%131, %132")
}

constexpr uint32_t DESCRIPTOR_UNIT = 16; /* in bytes */

/* The low half of a descriptor of panels in shared memory, whichever way their rows run. */
DEVICE uint32_t describe_panels(uint32_t address) {
    constexpr uint32_t ADDRESS_BITS = 0x3ffff;
    constexpr uint32_t TO_NEXT_PANEL = CUDA_PANEL_BYTES / DESCRIPTOR_UNIT << 16;
    return (address & ADDRESS_BITS) / DESCRIPTOR_UNIT | TO_NEXT_PANEL;
}

DEVICE uint64_t whole_descriptor(uint32_t low) {
    constexpr uint32_t TO_NEXT_ROWS = SWIZZLE_ROWS * CUDA_PANEL_ROW_BYTES / DESCRIPTOR_UNIT;
    constexpr uint32_t SWIZZLE_128 = 1 << 30;
    uint64_t descriptor;
    asm("mov.b64 %0, {%1, %2};" : "=l"(descriptor) : "r"(low), "n"(TO_NEXT_ROWS | SWIZZLE_128));
    return descriptor;
}

template <twq_type Type, bool TurnA = false, bool TurnB = false> struct Format {
    /* Starts the products of one step as one group. */
    template <int Width>
    DEVICE static void start_step(SlabSums (&sums)[panel_count(Width)], uint32_t a, uint32_t b, bool adds) {
        constexpr int SLICES = 4;
        /* From one slice to the next: 32 bytes of a row, or 16 rows. */
        constexpr int ALONG = CUDA_PANEL_ROW_BYTES / SLICES / DESCRIPTOR_UNIT;
        constexpr int DOWN = CUDA_PANEL_BYTES / SLICES / DESCRIPTOR_UNIT;
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int slice = 0; slice < SLICES; slice++) {
            wgmma<Width, Type, TurnA, TurnB>(sums, whole_descriptor(a + slice * (TurnA ? DOWN : ALONG)),
                                             whole_descriptor(b + slice * (TurnB ? DOWN : ALONG)),
                                             adds || slice > 0);
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }
};

template <twq_type Type, class Function>
DEVICE void with_layout(const cuda_gemm_launch &launch, Function function) {
    if (launch.a_along_k && launch.b_along_k) {
        function(Format<Type, false, false>());
    } else if (launch.a_along_k) {
        function(Format<Type, false, true>());
    } else if (launch.b_along_k) {
        function(Format<Type, true, false>());
    } else {
        function(Format<Type, true, true>());
    }
}

/* Calls a function with the launch's Format. The type and the layout are part of the instruction, and a
 * branch around the short main loop lets one kernel serve them all. */
template <class Function> DEVICE void with_format(const cuda_gemm_launch &launch, Function function) {
    if (launch.input_type == TWQ_TYPE_F16) {
        with_layout<TWQ_TYPE_F16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_BF16) {
        with_layout<TWQ_TYPE_BF16>(launch, function);
    } else if (launch.input_type == TWQ_TYPE_F32) {
        function(Format<TWQ_TYPE_F32>());
    } else {
        function(Format<TWQ_TYPE_I8>());
    }
}

template <int Running> DEVICE void await_steps() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Running) : "memory");
}

/* Waits for every step, and keeps the compiler from reading the sums any earlier. */
template <int Width> DEVICE void await_sums(SlabSums (&sums)[panel_count(Width)]) {
    await_steps<0>();
#pragma unroll
    for (int i = 0; i < Width / 2; i++) {
        asm volatile("" : "+r"(sums[i / SlabPatch::COUNT][i % SlabPatch::COUNT])::"memory");
    }
}
