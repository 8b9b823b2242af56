// Subgroup operations. A subgroup is a warp, and `lanes` has a bit for each lane that takes part.
constexpr u32 all_lanes = 0xffffffff;

// The lanes of this warp that exist. The last warp of a workgroup may be partial.
DEVICE u32 launched_lanes() {
    constexpr u32 invocations = size_x * size_y * size_z;
    return local_index() < invocations / 32 * 32 || invocations % 32 == 0 ? all_lanes
                                                                          : (1u << invocations % 32) - 1;
}

// The lanes that take the same side of a branch as this one.
DEVICE u32 lanes_that_agree(u32 lanes, bool condition) {
    const u32 ballot = __ballot_sync(lanes, condition);
    return condition ? ballot : lanes & ~ballot;
}

DEVICE u32 first_lane(u32 lanes) {
    return __ffs(lanes) - 1;
}

DEVICE u32 last_lane(u32 lanes) {
    return 31 - __clz(lanes);
}

DEVICE bool ballot_bit(vec<u32, 4> ballot, u32 lane) {
    return ballot.e[0] >> lane % 32 & 1;
}

DEVICE bool quad_any(u32 lanes, bool condition) {
    return __ballot_sync(lanes, condition) >> (lane_id() & ~3u) & 15;
}

#define SHUFFLE(name, intrinsic)                                                                           \
    template <typename T> DEVICE T name(u32 lanes, T x, u32 source, u32 cluster = 32) {                    \
        return bit_cast<T>(word_for<T>(intrinsic(lanes, bit_cast<word_for<T>>(x) + 0u, source, cluster))); \
    }
SHUFFLE(shuffle, __shfl_sync)
SHUFFLE(shuffle_xor, __shfl_xor_sync)
SHUFFLE(shuffle_up, __shfl_up_sync)
SHUFFLE(shuffle_down, __shfl_down_sync)

template <typename T> DEVICE bool all_equal(u32 lanes, T x) {
    return __all_sync(lanes, x == shuffle(lanes, x, first_lane(lanes)));
}

template <typename T, int N> DEVICE bool all_equal(u32 lanes, vec<T, N> v) {
    bool equal = true;
    FOR_EACH(i, N) equal &= all_equal(lanes, v.e[i]);
    return equal;
}

// The lanes whose value equals this one's. The two zeros are equal, and a NaN is alone.
template <typename T> DEVICE u32 lanes_with_equal(u32 lanes, T x) {
    const u32 equal = __match_any_sync(lanes, bit_cast<word_for<T>>(x == T(0) ? T(0) : x) + 0u);
    return x == x ? equal : 1u << lane_id();
}

template <typename T, int N> DEVICE u32 lanes_with_equal(u32 lanes, vec<T, N> v) {
    u32 equal = lanes;
    FOR_EACH(i, N) equal &= lanes_with_equal(lanes, v.e[i]);
    return equal;
}

DEVICE float infinity() {
    return __uint_as_float(0x7f800000);
}

// Defines an operation for reductions and scans. `apply` combines two values. `at_once` reduces 32-bit
// integers over a warp, which from sm_80 on is one instruction for all but the product.
#define OPERATION(name, expression, at_once_expression)                 \
    struct name {                                                       \
        template <typename T> static DEVICE T apply(T a, T b) {         \
            return expression;                                          \
        }                                                               \
        template <typename T> static DEVICE T at_once(u32 lanes, T x) { \
            return at_once_expression;                                  \
        }                                                               \
    }
template <typename Operation, int Cluster, typename T> DEVICE T reduce_by_shuffles(u32 lanes, T x);
OPERATION(sum_of, a + b, __reduce_add_sync(lanes, x));
OPERATION(product_of, (a * b), (reduce_by_shuffles<product_of, 32>(lanes, x)));
OPERATION(least_of, min(a, b), __reduce_min_sync(lanes, x));
OPERATION(greatest_of, max(a, b), __reduce_max_sync(lanes, x));
OPERATION(and_of, (a & b), __reduce_and_sync(lanes, x));
OPERATION(or_of, a | b, __reduce_or_sync(lanes, x));
OPERATION(xor_of, a ^ b, __reduce_xor_sync(lanes, x));

// An inclusive scan over the lanes of `group`, which may have gaps. It works by pointer jumping: each lane
// starts with a link to the lane before it, and each round doubles the reach of the links.
template <typename Operation, int Cluster, typename T> DEVICE T scan_by_links(u32 lanes, u32 group, T x) {
    int previous = last_lane(group & ~(all_lanes << lane_id()));
#pragma unroll
    for (int reach = 1; reach < Cluster; reach *= 2) {
        const T earlier = shuffle(lanes, x, previous);
        const int further = shuffle(lanes, previous, previous);
        x = previous >= 0 ? Operation::apply(earlier, x) : x;
        previous = previous >= 0 ? further : previous;
    }
    return x;
}

// A full warp uses a butterfly of shuffles. A partial one scans each cluster, and takes
// the last lane's result.
template <typename Operation, int Cluster, typename T> DEVICE T reduce_by_shuffles(u32 lanes, T x) {
    if (lanes == all_lanes) {
#pragma unroll
        for (int distance = Cluster / 2; distance > 0; distance /= 2) {
            x = Operation::apply(x, shuffle_xor(all_lanes, x, distance));
        }
        return x;
    }
    const u32 group = lanes & all_lanes >> (32 - Cluster) << lane_id() / Cluster * Cluster;
    return shuffle(lanes, scan_by_links<Operation, Cluster>(lanes, group, x), last_lane(group));
}

template <typename Operation, int Cluster = 32, typename T> DEVICE T reduce(u32 lanes, T x) {
    // T(0.5) is 0 only for an integer type.
    if constexpr (__CUDA_ARCH__ >= 800 && Cluster == 32 && sizeof(T) == 4 && T(0.5) == 0) {
        return Operation::at_once(lanes, x);
    } else {
        return reduce_by_shuffles<Operation, Cluster>(lanes, x);
    }
}

template <typename Operation, typename T> DEVICE T inclusive_scan(u32 lanes, T x) {
    if (lanes != all_lanes) {
        return scan_by_links<Operation, 32>(lanes, lanes, x);
    }
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const T earlier = shuffle_up(all_lanes, x, distance);
        x = lane_id() >= distance ? Operation::apply(earlier, x) : x;
    }
    return x;
}

template <typename Operation, typename T, typename Identity>
DEVICE T exclusive_scan(u32 lanes, T x, Identity identity) {
    const int previous = lanes == all_lanes ? lane_id() - 1 : last_lane(lanes & ~(all_lanes << lane_id()));
    const T earlier = shuffle(lanes, inclusive_scan<Operation>(lanes, x), previous);
    return previous >= 0 ? earlier : (T)identity;
}

// These two serve all the subsets of a partition at once. `subset` is the one that this lane is in.
template <typename Operation, typename T> DEVICE T reduce_subset(u32 lanes, u32 subset, T x) {
    return shuffle(lanes, scan_by_links<Operation, 32>(lanes, subset, x), last_lane(subset));
}

template <typename Operation, typename T, typename Identity>
DEVICE T exclusive_scan_subset(u32 lanes, u32 subset, T x, Identity identity) {
    const int previous = last_lane(subset & ~(all_lanes << lane_id()));
    const T earlier = shuffle(lanes, scan_by_links<Operation, 32>(lanes, subset, x), previous);
    return previous >= 0 ? earlier : (T)identity;
}
