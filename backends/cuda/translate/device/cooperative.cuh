// Cooperative matrices, held as the fragments that mma.sync takes.
//
// A matrix has `Lines` lines of `Depth` elements. The lines are its rows, except for the B operand, whose
// lines are its columns. It is cut into tiles of 8 lines by 4 runs, where a run is `Run` neighbouring
// elements of a line. Each lane holds one run of each tile:
//
//             run 0    run 1    run 2    run 3
//   line 0    lane 0   lane 1   lane 2   lane 3
//   line 1    lane 4   lane 5   lane 6   lane 7
//   ...
//   line 7    lane 28  lane 29  lane 30  lane 31
//
// A lane's fragment lists the tiles down the rows of the matrix first. `Run` depends only on the shape and
// not on the element type, so a conversion between types works within each lane.
enum lines { of_rows, of_columns };

template <typename T, int Lines, lines Kind, int Depth, int Run> struct tiling {
    using element = T;
    using fragment = vec<T, Lines * Depth / 32>;
    static constexpr int run = Run, line_tiles = Lines / 8, depth_tiles = Depth / 4 / Run;
    static constexpr int tiles = line_tiles * depth_tiles;

    static DEVICE u32 first_line(u32 tile) {
        return (Kind == of_rows ? tile % line_tiles : tile / depth_tiles) * 8;
    }
    static DEVICE u32 first_depth(u32 tile) {
        return (Kind == of_rows ? tile / line_tiles : tile % depth_tiles) * 4 * Run;
    }
};

// Whether elements that are neighbours in memory lie along one line, or across the lines.
enum direction { along, across };

// The address of the element at `index` of this lane's fragment. The stride is in bytes.
template <typename Tiling, direction Direction, typename Pointer>
DEVICE Pointer element_at(Pointer base, i64 stride, int index) {
    constexpr int size = sizeof(typename Tiling::element);
    const u32 tile = index / Tiling::run;
    const u32 line = lane_id() / 4, depth = lane_id() % 4 * Tiling::run;
    const u32 more_lines = Tiling::first_line(tile);
    const u32 more_depth = Tiling::first_depth(tile) + index % Tiling::run;
    // The part that depends on the lane is kept apart, so that the rest folds into the instruction's offset.
    return Direction == along
               ? base + (line * stride + depth * size) + (more_lines * stride + more_depth * size)
               : base + (depth * stride + line * size) + (more_depth * stride + more_lines * size);
}

// Whether a run fits in the widest access.
template <typename Tiling> constexpr bool fits = Tiling::run * sizeof(typename Tiling::element) <= 16;

// The number of elements that move in one access. That is a whole run where it is contiguous in memory,
// because Vulkan promises that lines are aligned for it.
template <typename Tiling, direction Direction, access Access>
constexpr int piece_length = (Direction == along) && (Access != coherent) && fits<Tiling> ? Tiling::run : 1;

template <typename Tiling, direction Direction, access Access = plain, typename Pointer>
DEVICE typename Tiling::fragment load_matrix(Pointer base, i64 stride) {
    constexpr int length = piece_length<Tiling, Direction, Access>;
    constexpr int count = Tiling::tiles * Tiling::run / length;
    using piece = vec<typename Tiling::element, length>;
    vec<piece, count> pieces;
    FOR_EACH(i, count) {
        pieces.e[i] = load<piece, Access>(element_at<Tiling, Direction>(base, stride, i * length));
    }
    return bit_cast<typename Tiling::fragment>(pieces);
}

template <typename Tiling, direction Direction, access Access = plain, typename Pointer>
DEVICE void store_matrix(Pointer base, i64 stride, typename Tiling::fragment stored) {
    constexpr int length = piece_length<Tiling, Direction, Access>;
    constexpr int count = Tiling::tiles * Tiling::run / length;
    using piece = vec<typename Tiling::element, length>;
    const auto pieces = bit_cast<vec<piece, count>>(stored);
    // Other lanes may load or store these elements too, and a subgroup's matrix accesses must stay in order.
    __syncwarp();
    FOR_EACH(i, count) {
        store<piece, Access>(element_at<Tiling, Direction>(base, stride, i * length), pieces.e[i]);
    }
    __syncwarp();
}

#define LOAD_TILES(modifier)                                                                        \
    if constexpr (Count == 4) {                                                                     \
        asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                           \
                     : "r"(row)                                                                     \
                     : "memory");                                                                   \
    } else if constexpr (Count == 2) {                                                              \
        asm volatile("ldmatrix.sync.aligned.m8n8.x2" modifier ".shared.b16 {%0, %1}, [%2];"         \
                     : "=r"(to[0]), "=r"(to[1])                                                     \
                     : "r"(row)                                                                     \
                     : "memory");                                                                   \
    } else {                                                                                        \
        asm volatile("ldmatrix.sync.aligned.m8n8.x1" modifier ".shared.b16 {%0}, [%1];"             \
                     : "=r"(to[0])                                                                  \
                     : "r"(row)                                                                     \
                     : "memory");                                                                   \
    }

template <int Count, direction Direction> DEVICE void load_tiles(u32 *to, u32 row) {
    if constexpr (Direction == along) {
        LOAD_TILES("")
    } else {
        LOAD_TILES(".trans")
    }
}

// Loads with ldmatrix if a tile's rows in memory have 16 bytes. Each lane then gives the address of one row
// of one tile.
template <typename Tiling, direction Direction>
DEVICE typename Tiling::fragment load_shared_matrix(near_pointer base, i64 stride) {
    constexpr int size = sizeof(typename Tiling::element);
    if constexpr (size * Tiling::run == 4 && (Direction == along || size == 2) && Tiling::tiles <= 4) {
        const u32 tile = lane_id() / 8 % Tiling::tiles;
        const u32 line = Tiling::first_line(tile), depth = Tiling::first_depth(tile);
        const u32 offset = Direction == along ? (line + lane_id() % 8) * (u32)stride + depth * size
                                              : (depth + lane_id() % 8) * (u32)stride + line * size;
        vec<u32, Tiling::tiles> words;
        load_tiles<Tiling::tiles, Direction>(words.e,
                                             (u32)__cvta_generic_to_shared(base.base) + base.offset + offset);
        return bit_cast<typename Tiling::fragment>(words);
    } else {
        return load_matrix<Tiling, Direction>(base, stride);
    }
}

// Each function below adds a product of 16 rows by 8 columns to `sums`. A shallow product has K = 8. A deep
// one has K = 16 for 16-bit inputs and K = 32 for bytes, and its last argument only selects the input type.
// sm_75 lacks the deep instructions, so there they are made of smaller ones.
#define MMA "mma.sync.aligned."
#define FLOAT_SUMS "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
#define DEEP_FACTORS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1)
#define DEEP_OPERANDS " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"

DEVICE void shallow_product(float *sums, const u32 *a, u32 b) {
    asm volatile(MMA "m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
                 : FLOAT_SUMS
                 : "r"(a[0]), "r"(a[1]), "r"(b));
}

DEVICE void shallow_product(u32 *sums, const u32 *a, u32 b) {
    asm volatile(MMA "m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%0, %1};"
                 : "+r"(sums[0]), "+r"(sums[1])
                 : "r"(a[0]), "r"(a[1]), "r"(b));
}

#if __CUDA_ARCH__ >= 800
DEVICE void deep_product(float *sums, const u32 *a, u32 b0, u32 b1, half) {
    asm volatile(MMA "m16n8k16.row.col.f32.f16.f16.f32" DEEP_OPERANDS:FLOAT_SUMS : DEEP_FACTORS);
}

DEVICE void deep_product(u32 *sums, const u32 *a, u32 b0, u32 b1, half) {
    asm volatile(MMA "m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                 : "+r"(sums[0]), "+r"(sums[1])
                 : DEEP_FACTORS);
}

DEVICE void deep_product(float *sums, const u32 *a, u32 b0, u32 b1, bfloat) {
    asm volatile(MMA "m16n8k16.row.col.f32.bf16.bf16.f32" DEEP_OPERANDS:FLOAT_SUMS : DEEP_FACTORS);
}

#define BYTE_PRODUCT(T, types)                                                    \
    DEVICE void deep_product(u32 *sums, const u32 *a, u32 b0, u32 b1, T) {        \
        asm volatile(MMA "m16n8k32.row.col.s32." types ".s32" DEEP_OPERANDS       \
                     : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) \
                     : DEEP_FACTORS);                                             \
    }
#else
template <typename Sum> DEVICE void deep_product(Sum *sums, const u32 *a, u32 b0, u32 b1, half) {
    shallow_product(sums, a, b0);
    shallow_product(sums, a + 2, b1);
}

#define BYTE_PRODUCT(T, types)                                                                   \
    DEVICE void deep_product(u32 *sums, const u32 *a, u32 b0, u32 b1, T) {                       \
        FOR_EACH(i, 4) {                                                                         \
            asm volatile(MMA "m8n8k16.row.col.s32." types ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};" \
                         : "+r"(sums[i % 2 * 2]), "+r"(sums[i % 2 * 2 + 1])                      \
                         : "r"(a[i]), "r"(i < 2 ? b0 : b1));                                     \
        }                                                                                        \
    }
#endif
BYTE_PRODUCT(u8, "u8.u8")
BYTE_PRODUCT(i8, "s8.s8")

// mma.sync keeps f16 sums two to a register.
template <typename Sum> struct sum_register { using type = Sum; };
template <> struct sum_register<half> { using type = u32; };

// Returns A * B + C for an A of 16 by K and a B of K by N.
template <typename Input, int N, int K, typename A, typename B, typename Sum, int Length>
DEVICE vec<Sum, Length> multiply_add(A a, B b, vec<Sum, Length> c) {
    constexpr int column_tiles = N / 8, tile_registers = sizeof(Sum);
    const auto a_words = bit_cast<vec<u32, sizeof(A) / 4>>(a);
    const auto b_words = bit_cast<vec<u32, sizeof(B) / 4>>(b);
    auto sums = bit_cast<vec<typename sum_register<Sum>::type, column_tiles * tile_registers>>(c);
    FOR_EACH(i, column_tiles) {
        if constexpr (K == 8) {
            shallow_product(sums.e + i * tile_registers, a_words.e, b_words.e[i]);
        } else {
            deep_product(sums.e + i * tile_registers, a_words.e, b_words.e[2 * i], b_words.e[2 * i + 1],
                         Input{});
        }
    }
    return bit_cast<vec<Sum, Length>>(sums);
}

// The product alone cannot overflow; only its addition to C saturates.
template <typename Input, int N, int K, typename A, typename B, int Length>
DEVICE vec<u32, Length> multiply_add_saturated(A a, B b, vec<u32, Length> c) {
    const vec<u32, Length> product = multiply_add<Input, N, K>(a, b, vec<u32, Length>{});
    FOR_EACH(i, Length) {
        c.e[i] = Input(-1) < 0 ? add_saturated<i32>(c.e[i], product.e[i])
                               : add_saturated<u32>(c.e[i], product.e[i]);
    }
    return c;
}
