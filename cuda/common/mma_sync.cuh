/* The warp-level tensor-core instruction mma.sync, and loading its fragments from panels with ldmatrix.
 *
 * A fragment here is 16 rows of A, or 16 columns of B, by one slice of k (panels.cuh). It consists of four
 * matrices of 8 rows of 16 bytes, and each lane holds one register of each. Counted in bytes, this layout is
 * the same for every element type. The matrices are in the order that mma.sync takes them in:
 *
 *           A         k bytes 0-15   16-31              B           k bytes 0-15   16-31
 *     rows 0-7             0           2          columns 0-7            0           1
 *     rows 8-15            1           3          columns 8-15           2           3
 */
#pragma once

#include "cuda/common/panels.cuh"

constexpr int FRAGMENT_EXTENT = 16; /* rows of A, or columns of B */
constexpr int MMA_COLUMNS = 8;      /* of B that one instruction takes: half a fragment */

using Fragment = uint32_t[4];

#define MMA_SYNC(form, d, a, b)                                                                              \
    asm volatile("mma.sync.aligned." form " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])                                            \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

/* Multiplies a fragment of A by 8 columns of B, which are the two registers at `b`, and adds the product to
 * the four accumulators at `d`. f32 inputs are multiplied as TF32. */
template <twq_type Type> DEVICE void mma_sync(uint32_t *d, const Fragment &a, const uint32_t *b) {
#if __CUDA_ARCH__ >= 800
    if constexpr (Type == TWQ_TYPE_F16) {
        MMA_SYNC("m16n8k16.row.col.f32.f16.f16.f32", d, a, b);
    } else if constexpr (Type == TWQ_TYPE_BF16) {
        MMA_SYNC("m16n8k16.row.col.f32.bf16.bf16.f32", d, a, b);
    } else if constexpr (Type == TWQ_TYPE_F32) {
        MMA_SYNC("m16n8k8.row.col.f32.tf32.tf32.f32", d, a, b);
    } else if constexpr (Type == TWQ_TYPE_I8) {
        MMA_SYNC("m16n8k32.row.col.s32.s8.s8.s32", d, a, b);
    } else {
        static_assert(UNSUPPORTED<Type>, "mma_sync has no instruction for this type");
    }
#else
    /* sm_75 has only smaller shapes, so it takes two or four instructions. */
    if constexpr (Type == TWQ_TYPE_F16) {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
                         " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                         : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
                         : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
        }
    } else if constexpr (Type == TWQ_TYPE_I8) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                         : "+r"(d[i % 2 * 2]), "+r"(d[i % 2 * 2 + 1])
                         : "r"(a[i]), "r"(b[i / 2]));
        }
    } else {
        static_assert(UNSUPPORTED<Type>, "the tensor cores of sm_75 do not take this type");
    }
#endif
}

#define LDMATRIX(option, to, from)                                                            \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" option ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                         \
                 : "r"(from)                                                                  \
                 : "memory")

/* Loads a warp's fragments of one input from its panels. For ldmatrix, lane l supplies the address of row l %
 * 8 of matrix l / 8. */
class FragmentLoader {
  public:
    /* Makes a loader for the fragments from this row of the tile on. */
    DEVICE static FragmentLoader for_a(int first_row, bool transposed) {
        int matrix = threadIdx.x % WARP_THREADS / MATRIX_ROWS;
        return FragmentLoader(first_row, matrix % 2, matrix / 2, transposed);
    }

    DEVICE static FragmentLoader for_b(int first_column, bool transposed) {
        int matrix = threadIdx.x % WARP_THREADS / MATRIX_ROWS;
        return FragmentLoader(first_column, matrix / 2, matrix % 2, transposed);
    }

    /* Loads Count neighbouring fragments of one slice. They must lie in one panel, and start at a multiple of
     * their joint extent. */
    template <int Count>
    DEVICE void load(Fragment (&fragments)[Count], uint32_t panels, int slice, bool transposed) const {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            Fragment &to = fragments[i];
            /* In the swizzled layout, moving along a row is an XOR, and moving down 16 rows is an
             * addition. */
            uint32_t from = ((panels + offset) ^ ((transposed ? i : slice) * SLICE_BYTES)) +
                            (transposed ? slice : i) * FRAGMENT_EXTENT * CUDA_PANEL_ROW_BYTES;
            if (transposed) {
                LDMATRIX(".trans", to, from);
            } else {
                LDMATRIX("", to, from);
            }
        }
    }

  private:
    static constexpr int MATRIX_ROWS = 8;

    uint32_t offset; /* of this lane's row, in the first fragment of slice 0 */

    /* This lane's matrix is in these halves, 0 or 1, of the fragment's extent and of the slice. */
    DEVICE FragmentLoader(int first, int extent_half, int slice_half, bool transposed) {
        uint32_t row = threadIdx.x % MATRIX_ROWS;
        uint32_t mn = first + extent_half * MATRIX_ROWS;
        if (transposed) {
            offset = mn / CUDA_PANEL_ROWS * CUDA_PANEL_BYTES +
                     swizzled(slice_half * MATRIX_ROWS + row, mn % CUDA_PANEL_ROWS * 2);
        } else {
            offset = swizzled(mn + row, slice_half * CHUNK_BYTES);
        }
    }
};
