/* The public calls that give the library's version and the names of its constants. */
#include "base/numbers.h"

#define QUOTE(word) #word
#define VERSION_TEXT(major, minor, patch) QUOTE(major) "." QUOTE(minor) "." QUOTE(patch)
#define NAMED(constant) [constant] = #constant

const char *twq_version(void) {
    return VERSION_TEXT(TWQ_VERSION_MAJOR, TWQ_VERSION_MINOR, TWQ_VERSION_PATCH);
}

const char *twq_status_name(twq_status status) {
    static const char *const names[] = {
        NAMED(TWQ_OK),
        NAMED(TWQ_NOT_READY),
        NAMED(TWQ_ERROR_INVALID),
        NAMED(TWQ_ERROR_UNSUPPORTED),
        NAMED(TWQ_ERROR_LIMIT),
        NAMED(TWQ_ERROR_NO_DEVICE),
        NAMED(TWQ_ERROR_COMPILE),
        NAMED(TWQ_ERROR_OUT_OF_HOST_MEMORY),
        NAMED(TWQ_ERROR_OUT_OF_DEVICE_MEMORY),
        NAMED(TWQ_ERROR_DEVICE_LOST),
        NAMED(TWQ_ERROR_FILE),
        NAMED(TWQ_ERROR_DRIVER),
        NAMED(TWQ_ERROR_FORKED),
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *twq_device_type_name(twq_device_type type) {
    /* clang-format off */
    static const char *const names[] = {
        [TWQ_DEVICE_OTHER] = "other",
        [TWQ_DEVICE_DISCRETE] = "discrete",
        [TWQ_DEVICE_INTEGRATED] = "integrated",
        [TWQ_DEVICE_VIRTUAL] = "virtual",
        [TWQ_DEVICE_CPU] = "cpu",
    };
    /* clang-format on */
    return names[type < COUNT_OF(names) ? type : TWQ_DEVICE_OTHER];
}

const char *twq_feature_name(twq_features feature) {
    static const struct {
        twq_features feature;
        const char *name;
    } names[] = {
        {TWQ_FEATURE_SHADERS, "shaders"},
        {TWQ_FEATURE_CUDA_KERNELS, "cuda_kernels"},
        {TWQ_FEATURE_CUDA_SOURCE, "cuda_source"},
        {TWQ_FEATURE_TIMING, "timing"},
        {TWQ_FEATURE_QUEUE_PRIORITY, "queue_priority"},
        {TWQ_FEATURE_PARTITIONS, "partitions"},
        {TWQ_FEATURE_HOST_MEMORY, "host_memory"},
        {TWQ_FEATURE_SHARING, "sharing"},
        {TWQ_FEATURE_FLOAT16, "float16"},
        {TWQ_FEATURE_BFLOAT16, "bfloat16"},
        {TWQ_FEATURE_FLOAT64, "float64"},
        {TWQ_FEATURE_INT8, "int8"},
        {TWQ_FEATURE_INT16, "int16"},
        {TWQ_FEATURE_INT64, "int64"},
        {TWQ_FEATURE_STORAGE8, "storage8"},
        {TWQ_FEATURE_STORAGE16, "storage16"},
        {TWQ_FEATURE_SCALAR_LAYOUT, "scalar_layout"},
        {TWQ_FEATURE_ADDRESSES, "addresses"},
        {TWQ_FEATURE_MEMORY_MODEL, "memory_model"},
        {TWQ_FEATURE_INTEGER_DOT, "integer_dot"},
        {TWQ_FEATURE_ATOMIC_INT64, "atomic_int64"},
        {TWQ_FEATURE_ATOMIC_FLOAT32_ADD, "atomic_float32_add"},
        {TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX, "atomic_float32_min_max"},
        {TWQ_FEATURE_ATOMIC_FLOAT64_ADD, "atomic_float64_add"},
        {TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX, "atomic_float64_min_max"},
        {TWQ_FEATURE_ATOMIC_FLOAT16_ADD, "atomic_float16_add"},
        {TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX, "atomic_float16_min_max"},
        {TWQ_FEATURE_SUBGROUP_VOTE, "subgroup_vote"},
        {TWQ_FEATURE_SUBGROUP_ARITHMETIC, "subgroup_arithmetic"},
        {TWQ_FEATURE_SUBGROUP_BALLOT, "subgroup_ballot"},
        {TWQ_FEATURE_SUBGROUP_SHUFFLE, "subgroup_shuffle"},
        {TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE, "subgroup_shuffle_relative"},
        {TWQ_FEATURE_SUBGROUP_CLUSTERED, "subgroup_clustered"},
        {TWQ_FEATURE_SUBGROUP_QUAD, "subgroup_quad"},
        {TWQ_FEATURE_SUBGROUP_ROTATE, "subgroup_rotate"},
        {TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES, "subgroup_extended_types"},
        {TWQ_FEATURE_MAXIMAL_RECONVERGENCE, "maximal_reconvergence"},
        {TWQ_FEATURE_ZEROED_SHARED_MEMORY, "zeroed_shared_memory"},
        {TWQ_FEATURE_ALIASED_SHARED_MEMORY, "aliased_shared_memory"},
        {TWQ_FEATURE_COOPERATIVE_MATRIX, "cooperative_matrix"},
        {TWQ_FEATURE_COOPERATIVE_MATRIX2, "cooperative_matrix2"},
        {TWQ_FEATURE_CLOCK, "clock"},
        {TWQ_FEATURE_SM_IDS, "sm_ids"},
        {TWQ_FEATURE_SUBGROUP_PARTITIONED, "subgroup_partitioned"},
        {TWQ_FEATURE_FMA, "fma"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (names[i].feature == feature) {
            return names[i].name;
        }
    }
    return NULL;
}
