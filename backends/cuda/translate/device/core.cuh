// The basic types and the built-in variables, which every translated shader gets. All integers are held as
// unsigned, so that they wrap.
//
// The translator defines size_x, size_y, size_z, checks_buffers and FTZ before this file, and for
// an epilogue IS_EPILOGUE.
// These warnings are about unused variables and code that never runs, of which generated code has plenty.
#pragma nv_diag_suppress 39, 111, 128, 177, 179, 186, 549, 550, 940
#define INLINED __attribute__((always_inline))
#define DEVICE __device__ __forceinline__
#define FOR_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;

template <typename T, int N> struct array { T e[N]; };

// A matrix is a vector of its columns.
template <typename T, int N, bool Packed = (sizeof(T) == 2 && N % 2 == 0) || (sizeof(T) == 1 && N % 8 == 0)>
struct vec {
    T e[N];
};

// For 8-bit and 16-bit elements, the union makes the compiler keep several in each register.
template <typename T, int N> struct vec<T, N, true> {
    union {
        T e[N];
        u32 words[sizeof(T) * N / 4];
    };
};

// How an operation rounds. With `fused`, the compiler may contract a product and a sum into one FMA.
enum rounding { fused, nearest, toward_zero };

template <typename To, typename From> DEVICE To bit_cast(const From &from) {
    static_assert(sizeof(To) == sizeof(From), "a cast keeps the size");
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// These two index a vector at run time, by comparing with each index. Indexing the C array would move the
// vector from registers to local memory.
template <typename T, int N> DEVICE T component(const vec<T, N> &v, u32 index) {
    T chosen = v.e[0];
    FOR_EACH(i, N) {
        const T candidate = v.e[i];
        chosen = index == i ? T(candidate) : T(chosen);
    }
    return chosen;
}

template <typename T, int N> DEVICE void set_component(vec<T, N> &v, u32 index, T value) {
    FOR_EACH(i, N) {
        const T old = v.e[i];
        v.e[i] = index == i ? T(value) : T(old);
    }
}

template <int N> DEVICE bool any_of(vec<bool, N> v) {
    bool any = false;
    FOR_EACH(i, N) any |= v.e[i];
    return any;
}

template <int N> DEVICE bool all_of(vec<bool, N> v) {
    bool all = true;
    FOR_EACH(i, N) all &= v.e[i];
    return all;
}

// These two convert a float to an integer. They saturate, where C's casts would be undefined.
template <typename T, typename F> DEVICE auto to_signed(F x) {
    if constexpr (sizeof(T) == 8) {
        return sizeof(F) == 8 ? __double2ll_rz(x) : __float2ll_rz(x);
    } else {
        return sizeof(F) == 8 ? __double2int_rz(x) : __float2int_rz(x);
    }
}

template <typename T, typename F> DEVICE auto to_unsigned(F x) {
    if constexpr (sizeof(T) == 8) {
        return sizeof(F) == 8 ? __double2ull_rz(x) : __float2ull_rz(x);
    } else {
        return sizeof(F) == 8 ? __double2uint_rz(x) : __float2uint_rz(x);
    }
}

DEVICE vec<u32, 3> local_id() {
    return {{size_x > 1 ? threadIdx.x : 0, size_y > 1 ? threadIdx.y : 0, size_z > 1 ? threadIdx.z : 0}};
}

DEVICE u32 local_index() {
    const vec<u32, 3> id = local_id();
    __builtin_assume(id.e[0] < size_x);
    return id.e[0] + size_x * (id.e[1] + size_y * id.e[2]);
}

DEVICE vec<u32, 3> workgroup_id() {
    return {{blockIdx.x, blockIdx.y, blockIdx.z}};
}

DEVICE vec<u32, 3> workgroup_count() {
    return {{gridDim.x, gridDim.y, gridDim.z}};
}

DEVICE vec<u32, 3> global_id() {
    const vec<u32, 3> id = local_id();
    return {{blockIdx.x * size_x + id.e[0], blockIdx.y * size_y + id.e[1], blockIdx.z * size_z + id.e[2]}};
}

DEVICE u32 lane_id() {
    return local_index() % 32;
}

// A ballot in SPIR-V has 128 bits, of which a warp uses the first 32.
DEVICE vec<u32, 4> as_ballot(u32 lanes) {
    return {{lanes, 0, 0, 0}};
}

#define SPECIAL_REGISTER(name)                                  \
    DEVICE u32 special_##name() {                               \
        u32 value;                                              \
        asm volatile("mov.u32 %0, %%" #name ";" : "=r"(value)); \
        return value;                                           \
    }
SPECIAL_REGISTER(smid)
SPECIAL_REGISTER(nsmid)
SPECIAL_REGISTER(warpid)
SPECIAL_REGISTER(nwarpid)

DEVICE u64 device_clock() {
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}
