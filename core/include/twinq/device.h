/* Listing, choosing and opening devices.
 *
 * Devices rank by type (discrete, integrated, virtual, CPU), then by their largest device-local heap. Of one
 * GPU seen through both APIs, CUDA comes first if it can compile shaders.
 *
 * A selector, in any letter case, is "all", a backend ("cuda"), an id ("vulkan:1", counted in ranked order),
 * a UUID or part of a name. The last two may follow a backend: "vulkan:h100".
 *
 * An NVIDIA GPU that CUDA_VISIBLE_DEVICES hides is hidden in Vulkan too, from every selector but its UUID. */
#ifndef TWINQ_DEVICE_H
#define TWINQ_DEVICE_H

#include "context.h"

typedef uint32_t twq_device_type;
enum {
    TWQ_DEVICE_OTHER = 0,
    TWQ_DEVICE_DISCRETE = 1,
    TWQ_DEVICE_INTEGRATED = 2,
    TWQ_DEVICE_VIRTUAL = 3,
    TWQ_DEVICE_CPU = 4,
};

/* What a device can do: a set of TWQ_FEATURE_* bits. */
typedef uint64_t twq_features;
/* Kinds of kernel. */
#define TWQ_FEATURE_SHADERS (UINT64_C(1) << 0)      /* compiles GLSL and SPIR-V; CUDA needs NVRTC for it */
#define TWQ_FEATURE_CUDA_KERNELS (UINT64_C(1) << 1) /* loads PTX, cubin and fatbin */
#define TWQ_FEATURE_CUDA_SOURCE (UINT64_C(1) << 2)
/* The runtime. */
#define TWQ_FEATURE_TIMING (UINT64_C(1) << 3)
#define TWQ_FEATURE_QUEUE_PRIORITY (UINT64_C(1) << 4)
#define TWQ_FEATURE_PARTITIONS (UINT64_C(1) << 5)
#define TWQ_FEATURE_HOST_MEMORY (UINT64_C(1) << 6) /* twq_buffer_desc.host_memory */
#define TWQ_FEATURE_SHARING (UINT64_C(1) << 7)     /* buffers and events shared with the GPU's other API */
/* Optional parts of the shader profile. */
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
#define TWQ_FEATURE_COOPERATIVE_MATRIX (UINT64_C(1) << 47) /* the KHR extension, subgroup scope */
#define TWQ_FEATURE_COOPERATIVE_MATRIX2                                                       \
    (UINT64_C(1) << 48)                        /* NVIDIA's, with workgroup scope; Vulkan only \
                                                */
#define TWQ_FEATURE_CLOCK (UINT64_C(1) << 49)  /* a device-wide clock that shaders can read */
#define TWQ_FEATURE_SM_IDS (UINT64_C(1) << 50) /* gl_SMIDNV and its relatives */

enum {
    /* For debugging. Shaders keep their bounds checks despite TWQ_KERNEL_NO_BOUNDS_CHECKS. On CUDA, indices
     * into shared memory, push constants and local arrays are clamped as well. */
    TWQ_DEVICE_CHECKED = 1 << 0,
};

typedef struct twq_device_desc {
    size_t struct_size;
    const char *selector;        /* default: $TWINQ_DEVICE, else "all". A selector never falls back. */
    twq_features features;       /* required */
    uint64_t device_local_bytes; /* the least that is required */
    uint64_t flags;              /* TWQ_DEVICE_CHECKED */
} twq_device_desc;

typedef struct twq_heap {
    uint64_t bytes;
    uint32_t device_local;
    uint32_t host_visible;
} twq_heap;

typedef struct twq_queue_family {
    uint32_t queue_count; /* on CUDA, the driver's hardware connections */
    uint32_t compute;
    uint32_t graphics;
    uint32_t timestamp_bits;
} twq_queue_family;

/* One multiplication that the matrix units offer. */
typedef struct twq_matrix_shape {
    uint32_t m, n, k;
    twq_type input_type, sum_type;
} twq_matrix_shape;

/* Pointers in here live as long as the context. "SM" is NVIDIA's multiprocessor or AMD's compute unit. */
typedef struct twq_device_info {
    size_t struct_size;
    const char *id; /* such as "vulkan:0" */
    const char *name;
    const char *driver;
    const char *uuid; /* 8-4-4-4-12 hex digits; equal for one GPU seen through both APIs */
    twq_backend backend;
    twq_device_type type;
    uint32_t vendor_id;          /* PCI; 0x10de is NVIDIA */
    uint32_t compute_capability; /* 90 for sm_90; 0 on Vulkan */
    twq_features features;
    uint64_t device_local_bytes; /* of the largest device-local heap */

    uint64_t max_buffer_bytes;
    uint64_t max_binding_bytes;
    uint64_t max_uniform_bytes;
    uint32_t binding_alignment;     /* of a range's offset, for a shader's storage block */
    uint32_t uniform_alignment;     /* the same, for a uniform block */
    uint32_t host_memory_alignment; /* of twq_buffer_desc.host_memory and its size; 0 without the feature */
    uint32_t max_bindings;
    uint32_t max_params_bytes;
    uint32_t max_shared_bytes; /* per workgroup */
    twq_size3 max_groups;
    twq_size3 max_workgroup_size;
    uint32_t max_invocations; /* per workgroup */
    uint32_t subgroup_size;
    uint32_t min_subgroup_size; /* the range that twq_kernel_desc.subgroup_size may ask for */
    uint32_t max_subgroup_size;

    const twq_heap *heaps;
    size_t heap_count;
    const twq_queue_family *queue_families;
    size_t queue_family_count;
    const twq_matrix_shape *matrix_shapes;
    size_t matrix_shape_count;

    twq_figure sm_count;
    twq_figure sm_threads; /* resident at once on one SM */
    twq_figure sm_groups;
    twq_figure sm_registers; /* of 32 bits */
    twq_figure sm_shared_bytes;
    twq_figure l2_bytes;
    twq_figure clock_hz;
    twq_figure memory_clock_hz;
    twq_figure memory_bus_bits;
} twq_device_info;

typedef struct twq_device_choice {
    size_t struct_size;
    char id[32];
    char reason[480]; /* one sentence: why this device comes before the next best */
} twq_device_choice;

/* Counts the devices that match desc. Opens only the backends that its selector can match. None is no error.
 */
TWQ_API twq_status twq_context_count_devices(twq_context *context, const twq_device_desc *desc,
                                             size_t *count);

/* Describes the match at `index`, in ranked order, without opening the device. */
TWQ_API twq_status twq_context_get_device_info(twq_context *context, const twq_device_desc *desc,
                                               size_t index, twq_device_info *info);

/* Says which device twq_device_create would open and why, or fails as it would. */
TWQ_API twq_status twq_context_choose_device(twq_context *context, const twq_device_desc *desc,
                                             twq_device_choice *choice);

/* Opens the best match. A name that matches several GPUs is refused, and the message lists them. */
TWQ_API twq_status twq_device_create(twq_context *context, const twq_device_desc *desc, twq_device **device);

TWQ_API void twq_device_destroy(twq_device *device);

TWQ_API twq_status twq_device_get_info(twq_device *device, twq_device_info *info);

/* The device-local bytes that buffers could take now. */
TWQ_API twq_status twq_device_get_free_memory(twq_device *device, twq_figure *free_bytes);

/* The name of one feature bit, such as "float16"; NULL for anything else. */
TWQ_API const char *twq_feature_name(twq_features feature);

/* "discrete", "integrated", "virtual", "cpu" or "other". */
TWQ_API const char *twq_device_type_name(twq_device_type type);

#endif
