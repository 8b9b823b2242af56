/* twinq.h of release 0.1, as recorded by tests/abi/record. Never edit it. */
#ifndef TWINQ_BASE_H
#define TWINQ_BASE_H
#include <stddef.h>
#include <stdint.h>
#define TWQ_VERSION_MAJOR 0
#define TWQ_VERSION_MINOR 1
#define TWQ_VERSION_PATCH 0
#ifdef __cplusplus
template <typename T> inline const T *twq_address_of(const T &temporary) {
    return &temporary;
}
#define TWQ_DESC(type, ...) twq_address_of(type{.struct_size = sizeof(type), __VA_ARGS__})
#define TWQ_LINKAGE extern "C"
#else
#define TWQ_DESC(type, ...) (&(const type){.struct_size = sizeof(type), __VA_ARGS__})
#define TWQ_LINKAGE extern
#endif
#ifdef __GNUC__
#define TWQ_API TWQ_LINKAGE __attribute__((visibility("default")))
#else
#define TWQ_API TWQ_LINKAGE
#endif
typedef struct twq_context twq_context;
typedef struct twq_device twq_device;
typedef struct twq_buffer twq_buffer;
typedef struct twq_kernel twq_kernel;
typedef struct twq_queue twq_queue;
typedef struct twq_event twq_event;
typedef struct twq_graph twq_graph;
typedef int32_t twq_status;
enum {
    TWQ_OK = 0,
    TWQ_NOT_READY = 1,
    TWQ_ERROR_INVALID = 2,
    TWQ_ERROR_UNSUPPORTED = 3,
    TWQ_ERROR_LIMIT = 4,
    TWQ_ERROR_NO_DEVICE = 5,
    TWQ_ERROR_COMPILE = 6,
    TWQ_ERROR_OUT_OF_HOST_MEMORY = 7,
    TWQ_ERROR_OUT_OF_DEVICE_MEMORY = 8,
    TWQ_ERROR_DEVICE_LOST = 9,
    TWQ_ERROR_FILE = 10,
    TWQ_ERROR_DRIVER = 11,
    TWQ_ERROR_FORKED = 12,
};
typedef uint32_t twq_type;
enum {
    TWQ_TYPE_NONE = 0,
    TWQ_TYPE_U8 = 1,
    TWQ_TYPE_I8 = 2,
    TWQ_TYPE_U16 = 3,
    TWQ_TYPE_I16 = 4,
    TWQ_TYPE_U32 = 5,
    TWQ_TYPE_I32 = 6,
    TWQ_TYPE_U64 = 7,
    TWQ_TYPE_I64 = 8,
    TWQ_TYPE_F16 = 9,
    TWQ_TYPE_BF16 = 10,
    TWQ_TYPE_F32 = 11,
    TWQ_TYPE_F64 = 12,
};
typedef uint32_t twq_access;
enum { TWQ_ACCESS_READ = 1, TWQ_ACCESS_WRITE = 2, TWQ_ACCESS_READ_WRITE = 3 };
typedef uint32_t twq_origin;
enum {
    TWQ_ORIGIN_UNAVAILABLE = 0,
    TWQ_ORIGIN_DRIVER = 1,
    TWQ_ORIGIN_COMPUTED = 2,
    TWQ_ORIGIN_MEASURED = 3,
    TWQ_ORIGIN_REFLECTION = 4,
};
typedef struct twq_figure {
    uint64_t value;
    twq_origin origin;
    uint32_t reserved;
} twq_figure;
typedef struct twq_size3 {
    uint32_t x, y, z;
} twq_size3;
static inline twq_size3 twq_groups(uint32_t x, uint32_t y, uint32_t z) {
    twq_size3 size = {x, y, z};
    return size;
}
TWQ_API const char *twq_version(void);
TWQ_API const char *twq_last_error(void);
TWQ_API const char *twq_status_name(twq_status status);
TWQ_API const char *twq_type_name(twq_type type);
TWQ_API size_t twq_type_size(twq_type type);
#endif
#ifndef TWINQ_CONTEXT_H
#define TWINQ_CONTEXT_H
typedef uint32_t twq_backend;
enum { TWQ_BACKEND_CUDA = 1, TWQ_BACKEND_VULKAN = 2 };
enum {
    TWQ_CONTEXT_NO_CACHE = 1 << 0,
    TWQ_CONTEXT_VALIDATE = 1 << 1,
};
typedef void twq_message_function(void *user, const char *message);
typedef struct twq_context_desc {
    size_t struct_size;
    uint64_t flags;
    const char *cache_directory;
    uint64_t cache_bytes;
    twq_message_function *on_message;
    void *user;
} twq_context_desc;
typedef struct twq_backend_info {
    size_t struct_size;
    const char *name;
    const char *version;
    const char *diagnosis;
    size_t device_count;
} twq_backend_info;
TWQ_API twq_status twq_context_create(const twq_context_desc *desc, twq_context **context);
TWQ_API void twq_context_destroy(twq_context *context);
TWQ_API twq_status twq_context_get_backend_info(twq_context *context, twq_backend which,
                                                twq_backend_info *info);
#endif
#ifndef TWINQ_DEVICE_H
#define TWINQ_DEVICE_H
typedef uint32_t twq_device_type;
enum {
    TWQ_DEVICE_OTHER = 0,
    TWQ_DEVICE_DISCRETE = 1,
    TWQ_DEVICE_INTEGRATED = 2,
    TWQ_DEVICE_VIRTUAL = 3,
    TWQ_DEVICE_CPU = 4,
};
typedef uint64_t twq_features;
#define TWQ_FEATURE_SHADERS (UINT64_C(1) << 0)
#define TWQ_FEATURE_CUDA_KERNELS (UINT64_C(1) << 1)
#define TWQ_FEATURE_CUDA_SOURCE (UINT64_C(1) << 2)
#define TWQ_FEATURE_TIMING (UINT64_C(1) << 3)
#define TWQ_FEATURE_QUEUE_PRIORITY (UINT64_C(1) << 4)
#define TWQ_FEATURE_PARTITIONS (UINT64_C(1) << 5)
#define TWQ_FEATURE_HOST_MEMORY (UINT64_C(1) << 6)
#define TWQ_FEATURE_SHARING (UINT64_C(1) << 7)
#define TWQ_FEATURE_FLOAT16 (UINT64_C(1) << 16)
#define TWQ_FEATURE_BFLOAT16 (UINT64_C(1) << 17)
#define TWQ_FEATURE_FLOAT64 (UINT64_C(1) << 18)
#define TWQ_FEATURE_INT8 (UINT64_C(1) << 19)
#define TWQ_FEATURE_INT16 (UINT64_C(1) << 20)
#define TWQ_FEATURE_INT64 (UINT64_C(1) << 21)
#define TWQ_FEATURE_STORAGE8 (UINT64_C(1) << 22)
#define TWQ_FEATURE_STORAGE16 (UINT64_C(1) << 23)
#define TWQ_FEATURE_SCALAR_LAYOUT (UINT64_C(1) << 24)
#define TWQ_FEATURE_ADDRESSES (UINT64_C(1) << 25)
#define TWQ_FEATURE_MEMORY_MODEL (UINT64_C(1) << 26)
#define TWQ_FEATURE_INTEGER_DOT (UINT64_C(1) << 27)
#define TWQ_FEATURE_ATOMIC_INT64 (UINT64_C(1) << 28)
#define TWQ_FEATURE_ATOMIC_FLOAT32_ADD (UINT64_C(1) << 29)
#define TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX (UINT64_C(1) << 30)
#define TWQ_FEATURE_ATOMIC_FLOAT64_ADD (UINT64_C(1) << 31)
#define TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX (UINT64_C(1) << 32)
#define TWQ_FEATURE_ATOMIC_FLOAT16_ADD (UINT64_C(1) << 33)
#define TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX (UINT64_C(1) << 34)
#define TWQ_FEATURE_SUBGROUP_VOTE (UINT64_C(1) << 35)
#define TWQ_FEATURE_SUBGROUP_ARITHMETIC (UINT64_C(1) << 36)
#define TWQ_FEATURE_SUBGROUP_BALLOT (UINT64_C(1) << 37)
#define TWQ_FEATURE_SUBGROUP_SHUFFLE (UINT64_C(1) << 38)
#define TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE (UINT64_C(1) << 39)
#define TWQ_FEATURE_SUBGROUP_CLUSTERED (UINT64_C(1) << 40)
#define TWQ_FEATURE_SUBGROUP_QUAD (UINT64_C(1) << 41)
#define TWQ_FEATURE_SUBGROUP_ROTATE (UINT64_C(1) << 42)
#define TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES (UINT64_C(1) << 43)
#define TWQ_FEATURE_MAXIMAL_RECONVERGENCE (UINT64_C(1) << 44)
#define TWQ_FEATURE_ZEROED_SHARED_MEMORY (UINT64_C(1) << 45)
#define TWQ_FEATURE_ALIASED_SHARED_MEMORY (UINT64_C(1) << 46)
#define TWQ_FEATURE_COOPERATIVE_MATRIX (UINT64_C(1) << 47)
#define TWQ_FEATURE_COOPERATIVE_MATRIX2 (UINT64_C(1) << 48)
#define TWQ_FEATURE_CLOCK (UINT64_C(1) << 49)
#define TWQ_FEATURE_SM_IDS (UINT64_C(1) << 50)
enum {
    TWQ_DEVICE_CHECKED = 1 << 0,
};
typedef struct twq_device_desc {
    size_t struct_size;
    const char *selector;
    twq_features features;
    uint64_t device_local_bytes;
    uint64_t flags;
} twq_device_desc;
typedef struct twq_heap {
    uint64_t bytes;
    uint32_t device_local;
    uint32_t host_visible;
} twq_heap;
typedef struct twq_queue_family {
    uint32_t queue_count;
    uint32_t compute;
    uint32_t graphics;
    uint32_t timestamp_bits;
} twq_queue_family;
typedef struct twq_matrix_shape {
    uint32_t m, n, k;
    twq_type input_type, sum_type;
} twq_matrix_shape;
typedef struct twq_device_info {
    size_t struct_size;
    const char *id;
    const char *name;
    const char *driver;
    const char *uuid;
    twq_backend backend;
    twq_device_type type;
    uint32_t vendor_id;
    uint32_t compute_capability;
    twq_features features;
    uint64_t device_local_bytes;
    uint64_t max_buffer_bytes;
    uint64_t max_binding_bytes;
    uint64_t max_uniform_bytes;
    uint32_t binding_alignment;
    uint32_t uniform_alignment;
    uint32_t host_memory_alignment;
    uint32_t max_bindings;
    uint32_t max_params_bytes;
    uint32_t max_shared_bytes;
    twq_size3 max_groups;
    twq_size3 max_workgroup_size;
    uint32_t max_invocations;
    uint32_t subgroup_size;
    uint32_t min_subgroup_size;
    uint32_t max_subgroup_size;
    const twq_heap *heaps;
    size_t heap_count;
    const twq_queue_family *queue_families;
    size_t queue_family_count;
    const twq_matrix_shape *matrix_shapes;
    size_t matrix_shape_count;
    twq_figure sm_count;
    twq_figure sm_threads;
    twq_figure sm_groups;
    twq_figure sm_registers;
    twq_figure sm_shared_bytes;
    twq_figure l2_bytes;
    twq_figure clock_hz;
    twq_figure memory_clock_hz;
    twq_figure memory_bus_bits;
} twq_device_info;
typedef struct twq_device_choice {
    size_t struct_size;
    char id[32];
    char reason[480];
} twq_device_choice;
TWQ_API twq_status twq_context_count_devices(twq_context *context, const twq_device_desc *desc,
                                             size_t *count);
TWQ_API twq_status twq_context_get_device_info(twq_context *context, const twq_device_desc *desc,
                                               size_t index, twq_device_info *info);
TWQ_API twq_status twq_context_choose_device(twq_context *context, const twq_device_desc *desc,
                                             twq_device_choice *choice);
TWQ_API twq_status twq_device_create(twq_context *context, const twq_device_desc *desc, twq_device **device);
TWQ_API void twq_device_destroy(twq_device *device);
TWQ_API twq_status twq_device_get_info(twq_device *device, twq_device_info *info);
TWQ_API twq_status twq_device_get_free_memory(twq_device *device, twq_figure *free_bytes);
TWQ_API const char *twq_feature_name(twq_features feature);
TWQ_API const char *twq_device_type_name(twq_device_type type);
#endif
#ifndef TWINQ_BUFFER_H
#define TWINQ_BUFFER_H
typedef uint32_t twq_memory;
enum {
    TWQ_MEMORY_DEVICE = 0,
    TWQ_MEMORY_UPLOAD = 1,
    TWQ_MEMORY_READBACK = 2,
};
enum {
    TWQ_BUFFER_SHAREABLE = 1 << 0,
};
typedef struct twq_buffer_desc {
    size_t struct_size;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    const char *label;
    void *host_memory;
} twq_buffer_desc;
typedef struct twq_buffer_info {
    size_t struct_size;
    uint64_t size;
    twq_memory memory;
    uint32_t flags;
    const char *label;
} twq_buffer_info;
typedef struct twq_range {
    twq_buffer *buffer;
    uint64_t offset;
    uint64_t size;
} twq_range;
TWQ_API twq_status twq_buffer_create(twq_device *device, const twq_buffer_desc *desc, twq_buffer **buffer);
TWQ_API void twq_buffer_destroy(twq_buffer *buffer);
TWQ_API twq_status twq_buffer_get_info(twq_buffer *buffer, twq_buffer_info *info);
TWQ_API twq_status twq_buffer_get_pointer(twq_buffer *buffer, void **pointer);
TWQ_API twq_status twq_buffer_get_address(twq_buffer *buffer, uint64_t *address);
TWQ_API twq_status twq_buffer_share(twq_buffer *buffer, twq_device *device, twq_buffer **shared);
TWQ_API twq_range twq_whole(twq_buffer *buffer);
static inline twq_range twq_part(twq_buffer *buffer, uint64_t offset, uint64_t size) {
    twq_range range = {buffer, offset, size};
    return range;
}
#endif
#ifndef TWINQ_KERNEL_H
#define TWINQ_KERNEL_H
enum {
    TWQ_CONSTANT_INTEGER = 0,
    TWQ_CONSTANT_REAL = 1,
    TWQ_CONSTANT_BITS = 2,
};
typedef struct twq_constant {
    uint32_t id;
    uint32_t kind;
    union {
        int64_t integer;
        double real;
        uint64_t bits;
    } value;
} twq_constant;
static inline twq_constant twq_integer_constant(uint32_t id, int64_t value) {
    twq_constant constant = {id, TWQ_CONSTANT_INTEGER, {value}};
    return constant;
}
static inline twq_constant twq_real_constant(uint32_t id, double value) {
    twq_constant constant = {id, TWQ_CONSTANT_REAL, {0}};
    constant.value.real = value;
    return constant;
}
enum { TWQ_ARGUMENT_BINDING = 1, TWQ_ARGUMENT_PARAM = 2 };
typedef struct twq_argument {
    uint32_t kind;
    uint32_t position;
    uint32_t size;
    twq_access access;
} twq_argument;
static inline twq_argument twq_binding_argument(uint32_t slot, twq_access access) {
    twq_argument argument = {TWQ_ARGUMENT_BINDING, slot, 0, access};
    return argument;
}
static inline twq_argument twq_param_argument(uint32_t offset, uint32_t size) {
    twq_argument argument = {TWQ_ARGUMENT_PARAM, offset, size, 0};
    return argument;
}
typedef struct twq_cuda_desc {
    size_t struct_size;
    const char *source;
    const char *ptx;
    const void *binary;
    size_t binary_size;
    const char *path;
    const char *entry;
    twq_size3 workgroup_size;
    uint32_t shared_bytes;
    const twq_argument *arguments;
    size_t argument_count;
    const char *const *options;
    size_t option_count;
} twq_cuda_desc;
typedef struct twq_kernel_desc {
    size_t struct_size;
    const char *glsl;
    const void *spirv;
    size_t spirv_size;
    const void *package;
    size_t package_size;
    const char *path;
    const char *entry;
    const char *const *defines;
    size_t define_count;
    const char *const *include_directories;
    size_t include_directory_count;
    const twq_constant *constants;
    size_t constant_count;
    const twq_cuda_desc *cuda;
    const char *label;
    uint32_t subgroup_size;
    uint32_t flags;
} twq_kernel_desc;
typedef struct twq_kernel_info {
    size_t struct_size;
    const char *label;
    twq_features features;
    twq_size3 workgroup_size;
    uint32_t subgroup_size;
    size_t binding_count;
    size_t params_size;
    size_t param_count;
    uint32_t uses_addresses;
    uint32_t cached;
    twq_figure registers;
    twq_figure shared_bytes;
    twq_figure local_bytes;
    twq_figure binary_bytes;
} twq_kernel_info;
typedef struct twq_binding_info {
    size_t struct_size;
    const char *name;
    uint32_t set;
    uint32_t binding;
    uint32_t element;
    twq_access access;
    uint32_t uniform;
    twq_type type;
    uint64_t min_size;
} twq_binding_info;
typedef struct twq_param_info {
    size_t struct_size;
    const char *name;
    uint32_t offset;
    uint32_t size;
    twq_type type;
    uint32_t count;
    uint32_t stride;
    uint32_t reserved;
} twq_param_info;
typedef uint32_t twq_limiter;
enum {
    TWQ_LIMITER_NONE = 0,
    TWQ_LIMITER_THREADS = 1,
    TWQ_LIMITER_REGISTERS = 2,
    TWQ_LIMITER_SHARED_MEMORY = 3,
    TWQ_LIMITER_GROUP_SLOTS = 4,
};
typedef struct twq_occupancy {
    size_t struct_size;
    twq_figure resident_groups;
    double occupancy;
    double waves;
    twq_limiter limiter;
    uint32_t group_threads;
    uint32_t group_registers;
    uint32_t group_shared_bytes;
} twq_occupancy;
TWQ_API twq_status twq_kernel_create(twq_device *device, const twq_kernel_desc *desc, twq_kernel **kernel);
TWQ_API void twq_kernel_destroy(twq_kernel *kernel);
TWQ_API twq_status twq_kernel_get_info(twq_kernel *kernel, twq_kernel_info *info);
TWQ_API twq_status twq_kernel_get_binding(twq_kernel *kernel, size_t slot, twq_binding_info *info);
TWQ_API twq_status twq_kernel_get_param(twq_kernel *kernel, size_t index, twq_param_info *info);
TWQ_API twq_status twq_kernel_find_slot(twq_kernel *kernel, uint32_t set, uint32_t binding, size_t *slot);
TWQ_API twq_status twq_kernel_find_named_slot(twq_kernel *kernel, const char *name, size_t *slot);
TWQ_API twq_status twq_kernel_get_occupancy(twq_kernel *kernel, twq_size3 groups, twq_occupancy *occupancy);
#endif
#ifndef TWINQ_COMPILE_H
#define TWINQ_COMPILE_H
typedef uint32_t twq_output;
enum {
    TWQ_OUTPUT_SPIRV = 1,
    TWQ_OUTPUT_CUDA = 2,
    TWQ_OUTPUT_CUBIN = 3,
    TWQ_OUTPUT_PACKAGE = 4,
};
typedef struct twq_constant_set {
    const twq_constant *constants;
    size_t constant_count;
} twq_constant_set;
typedef struct twq_compile_desc {
    size_t struct_size;
    const uint32_t *architectures;
    size_t architecture_count;
    const twq_constant_set *constant_sets;
    size_t constant_set_count;
    uint64_t device_flags;
} twq_compile_desc;
TWQ_API twq_status twq_compile(twq_context *context, const twq_kernel_desc *kernel, twq_output output,
                               const twq_compile_desc *desc, void **data, size_t *size);
TWQ_API void twq_free(void *data);
#endif
#ifndef TWINQ_QUEUE_H
#define TWINQ_QUEUE_H
#define TWQ_FOREVER UINT64_MAX
typedef int32_t twq_priority;
enum { TWQ_PRIORITY_NORMAL = 0, TWQ_PRIORITY_HIGH = 1 };
enum {
    TWQ_QUEUE_GRAPHICS_FAMILY = 1 << 0,
    TWQ_QUEUE_REMAINING_SMS = 1 << 1,
};
typedef struct twq_queue_desc {
    size_t struct_size;
    const char *label;
    twq_priority priority;
    uint32_t sm_count;
    uint64_t flags;
} twq_queue_desc;
typedef struct twq_queue_info {
    size_t struct_size;
    const char *label;
    uint32_t family;
    twq_priority priority;
    twq_figure hardware_queue;
    twq_figure sm_count;
    uint64_t scratch_bytes;
} twq_queue_info;
typedef struct twq_reach {
    twq_range range;
    twq_access access;
    uint32_t reserved;
} twq_reach;
typedef struct twq_launch_desc {
    size_t struct_size;
    const twq_range *bindings;
    size_t binding_count;
    const void *params;
    size_t params_size;
    const twq_reach *reaches;
    size_t reach_count;
    const char *label;
} twq_launch_desc;
enum { TWQ_EVENT_TIMED = 1 << 0 };
typedef struct twq_event_desc {
    size_t struct_size;
    uint64_t flags;
} twq_event_desc;
TWQ_API twq_status twq_queue_create(twq_device *device, const twq_queue_desc *desc, twq_queue **queue);
TWQ_API void twq_queue_destroy(twq_queue *queue);
TWQ_API twq_status twq_queue_get_info(twq_queue *queue, twq_queue_info *info);
TWQ_API twq_status twq_queue_flush(twq_queue *queue);
TWQ_API twq_status twq_queue_finish(twq_queue *queue);
TWQ_API twq_status twq_queue_wait(twq_queue *queue, twq_event *event);
TWQ_API twq_status twq_write(twq_queue *queue, twq_buffer *buffer, uint64_t offset, const void *data,
                             uint64_t size);
TWQ_API twq_status twq_read(twq_queue *queue, void *data, twq_buffer *buffer, uint64_t offset, uint64_t size);
TWQ_API twq_status twq_copy(twq_queue *queue, twq_range to, twq_range from);
TWQ_API twq_status twq_copy_between(twq_queue *to_queue, twq_range to, twq_queue *from_queue, twq_range from);
TWQ_API twq_status twq_fill(twq_queue *queue, twq_range range, const void *pattern, size_t pattern_size);
TWQ_API twq_status twq_launch(twq_queue *queue, twq_kernel *kernel, twq_size3 groups,
                              const twq_launch_desc *desc);
TWQ_API twq_status twq_event_record(twq_queue *queue, const twq_event_desc *desc, twq_event **event);
TWQ_API void twq_event_destroy(twq_event *event);
TWQ_API twq_status twq_event_wait(twq_event *event, uint64_t timeout_ns);
TWQ_API twq_status twq_event_elapsed(twq_event *start, twq_event *end, double *seconds);
#endif
#ifndef TWINQ_GRAPH_H
#define TWINQ_GRAPH_H
typedef struct twq_graph_desc {
    size_t struct_size;
    const char *label;
} twq_graph_desc;
typedef struct twq_graph_info {
    size_t struct_size;
    const char *label;
    size_t command_count;
    size_t dependency_count;
    size_t depth;
    uint64_t scratch_bytes;
} twq_graph_info;
TWQ_API twq_status twq_graph_create(twq_device *device, const twq_graph_desc *desc, twq_graph **graph,
                                    twq_queue **recorder);
TWQ_API void twq_graph_destroy(twq_graph *graph);
TWQ_API twq_status twq_graph_seal(twq_graph *graph);
TWQ_API twq_status twq_graph_get_info(twq_graph *graph, twq_graph_info *info);
TWQ_API twq_status twq_replay(twq_queue *queue, twq_graph *graph);
TWQ_API twq_status twq_graph_update_launch(twq_graph *graph, size_t command, twq_size3 groups,
                                           const void *params, size_t params_size);
#endif
#ifndef TWINQ_GEMM_H
#define TWINQ_GEMM_H
typedef struct twq_shape {
    uint64_t m, n, k;
} twq_shape;
static inline twq_shape twq_mnk(uint64_t m, uint64_t n, uint64_t k) {
    twq_shape shape = {m, n, k};
    return shape;
}
typedef struct twq_matrix {
    twq_range range;
    twq_type type;
    uint32_t transposed;
    uint64_t leading_dimension;
} twq_matrix;
typedef struct twq_batch {
    uint64_t count;
    uint64_t a_stride, b_stride, c_stride, out_stride, bias_stride;
} twq_batch;
typedef uint32_t twq_activation;
enum {
    TWQ_ACTIVATION_NONE = 0,
    TWQ_ACTIVATION_RELU = 1,
    TWQ_ACTIVATION_GELU = 2,
    TWQ_ACTIVATION_SILU = 3,
};
typedef uint32_t twq_units;
enum { TWQ_UNITS_ANY = 0, TWQ_UNITS_MATRIX = 1, TWQ_UNITS_ORDINARY = 2 };
enum {
    TWQ_GEMM_ALLOW_TF32 = 1 << 0,
    TWQ_GEMM_PORTABLE = 1 << 1,
    TWQ_GEMM_NO_SCRATCH = 1 << 2,
};
typedef struct twq_gemm_desc {
    size_t struct_size;
    twq_matrix a;
    twq_matrix b;
    twq_matrix c;
    twq_matrix out;
    const twq_batch *batches;
    size_t batch_levels;
    twq_range bias;
    twq_type bias_type;
    twq_activation activation;
    twq_units units;
    uint32_t flags;
    const char *kernel;
    const char *label;
} twq_gemm_desc;
typedef struct twq_gemm_problem {
    twq_shape shape;
    double alpha, beta;
    const twq_gemm_desc *desc;
} twq_gemm_problem;
typedef struct twq_gemm_choice {
    size_t struct_size;
    char name[64];
    size_t choice_count;
    twq_units units;
    uint32_t launch_count;
    uint64_t scratch_bytes;
    twq_shape tile;
    uint32_t split_k;
    twq_size3 groups;
    twq_size3 workgroup_size;
    uint32_t reserved;
    twq_figure registers;
    twq_figure shared_bytes;
    twq_figure local_bytes;
} twq_gemm_choice;
TWQ_API twq_status twq_gemm(twq_queue *queue, twq_shape shape, double alpha, double beta,
                            const twq_gemm_desc *desc);
TWQ_API twq_status twq_gemm_grouped(twq_queue *queue, const twq_gemm_problem *problems, size_t count);
TWQ_API twq_status twq_gemm_get_choice(twq_device *device, const twq_gemm_problem *problem, size_t index,
                                       twq_gemm_choice *choice, twq_occupancy *occupancy);
TWQ_API twq_status twq_graph_update_gemm(twq_graph *graph, size_t command, twq_shape shape, double alpha,
                                         double beta);
#endif
#ifndef TWINQ_TRACE_H
#define TWINQ_TRACE_H
TWQ_API twq_status twq_trace_begin(twq_context *context);
TWQ_API twq_status twq_trace_end(twq_context *context, const char *path);
#endif
