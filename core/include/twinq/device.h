/* Listing, choosing and opening devices.
 *
 * A GPU that both backends can drive appears as two devices with the same UUID. Devices are ranked by type
 * (discrete, integrated, virtual, CPU, other), and then by the size of their largest device-local heap. Of a
 * GPU's two devices, the CUDA one comes first if it can compile shaders, and the Vulkan one otherwise.
 *
 * A selector is a string that narrows the choice. Its letter case does not matter. If nothing matches it,
 * twinq never falls back to another device.
 *
 * - "all" matches every device.
 * - "cuda" or "vulkan" matches that backend's devices. The other backend is then not opened, which saves its
 *   start-up time.
 * - An id such as "vulkan:1" matches one device. Each backend numbers its devices from 0, in ranked order.
 * - A UUID, or a part of a name such as "h100", matches that GPU in both backends. With a backend in front,
 *   as in "vulkan:h100", it matches in that backend only.
 *
 * A call that takes a twq_device_desc opens each backend that the selector can match, which is slow the first
 * time.
 *
 * A GPU that several installed Vulkan drivers offer is one device, with the driver that has the most
 * features.
 *
 * `CUDA_VISIBLE_DEVICES` applies to NVIDIA GPUs in Vulkan too. A GPU that it hides is not counted and has no
 * number. Its UUID, which `twinq devices` shows, still selects it in Vulkan, where it gets an id such as
 * "vulkan:hidden0". */
#ifndef TWINQ_DEVICE_H
#define TWINQ_DEVICE_H

#include "context.h"

/* The kind of hardware behind a device. */
typedef uint32_t twq_device_type;
enum {
    TWQ_DEVICE_OTHER = 0,      /* The driver names none of the kinds below. */
    TWQ_DEVICE_DISCRETE = 1,   /* A GPU with memory of its own. */
    TWQ_DEVICE_INTEGRATED = 2, /* A GPU that shares the host's memory. */
    TWQ_DEVICE_VIRTUAL = 3,    /* A GPU that a hypervisor presents to a virtual machine. */
    TWQ_DEVICE_CPU = 4,        /* A driver that runs kernels on the host's CPU, such as lavapipe. */
};

/* A set of optional abilities, as bits. The first three say which kinds of kernel a device takes, and the
 * next five concern the runtime. Those from bit 16 on are the optional parts of the shader profile, which
 * docs/shader-profile.md describes. A device lists such a feature only if it has all of it. One that has only
 * a part still runs the shaders that use no more than that part. */
typedef uint64_t twq_features;
/* The device compiles GLSL and SPIR-V. Every Vulkan device does, and a CUDA device does if NVRTC is
 * installed. */
#define TWQ_FEATURE_SHADERS (UINT64_C(1) << 0)
/* The device loads native CUDA kernels from PTX, cubins and fatbins. */
#define TWQ_FEATURE_CUDA_KERNELS (UINT64_C(1) << 1)
/* The device compiles native CUDA kernels from CUDA C++, which needs NVRTC. */
#define TWQ_FEATURE_CUDA_SOURCE (UINT64_C(1) << 2)

/* Events can be timed (TWQ_EVENT_TIMED), and commands appear in traces. */
#define TWQ_FEATURE_TIMING (UINT64_C(1) << 3)
/* A queue can have TWQ_PRIORITY_HIGH. Under Vulkan, NVIDIA's Hopper GPUs can have either this or the faster
 * GEMM of the CUDA kernels. They list the feature, but open with it only if twq_device_desc.features
 * requires it. */
#define TWQ_FEATURE_QUEUE_PRIORITY (UINT64_C(1) << 4)
/* A queue can own a share of the SMs: see twq_queue_desc.sm_count. */
#define TWQ_FEATURE_PARTITIONS (UINT64_C(1) << 5)
/* A buffer can lie over the program's own memory: see twq_buffer_desc.host_memory. */
#define TWQ_FEATURE_HOST_MEMORY (UINT64_C(1) << 6)
/* Buffers and events can be shared with the same GPU's device in the other backend: see twq_buffer_share and
 * twq_queue_wait. */
#define TWQ_FEATURE_SHARING (UINT64_C(1) << 7)

/* Shaders can compute with 16-bit floats. */
#define TWQ_FEATURE_FLOAT16 (UINT64_C(1) << 16)
/* Shaders can convert to and from bf16, and take dot products of it. */
#define TWQ_FEATURE_BFLOAT16 (UINT64_C(1) << 17)
/* Shaders can compute with 64-bit floats. */
#define TWQ_FEATURE_FLOAT64 (UINT64_C(1) << 18)
/* Shaders can compute with 8-bit integers. */
#define TWQ_FEATURE_INT8 (UINT64_C(1) << 19)
/* Shaders can compute with 16-bit integers. */
#define TWQ_FEATURE_INT16 (UINT64_C(1) << 20)
/* Shaders can compute with 64-bit integers. */
#define TWQ_FEATURE_INT64 (UINT64_C(1) << 21)
/* Shaders can load and store 8-bit values in storage buffers. */
#define TWQ_FEATURE_STORAGE8 (UINT64_C(1) << 22)
/* Shaders can load and store 16-bit values in storage buffers. */
#define TWQ_FEATURE_STORAGE16 (UINT64_C(1) << 23)
/* Blocks can have `layout(scalar)`, which aligns each member only to the size of its scalars. */
#define TWQ_FEATURE_SCALAR_LAYOUT (UINT64_C(1) << 24)
/* Kernels can reach memory through the addresses that twq_buffer_get_address gives. */
#define TWQ_FEATURE_ADDRESSES (UINT64_C(1) << 25)
/* Shaders can use the scopes and semantics of the Vulkan memory model. */
#define TWQ_FEATURE_MEMORY_MODEL (UINT64_C(1) << 26)
/* Shaders can use the instructions for integer dot products. */
#define TWQ_FEATURE_INTEGER_DOT (UINT64_C(1) << 27)
/* Atomics work on 64-bit integers. Each of the atomic features covers buffers and shared memory. */
#define TWQ_FEATURE_ATOMIC_INT64 (UINT64_C(1) << 28)
/* Atomic addition works on 32-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT32_ADD (UINT64_C(1) << 29)
/* Atomic minimum and maximum work on 32-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT32_MIN_MAX (UINT64_C(1) << 30)
/* Atomic addition works on 64-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT64_ADD (UINT64_C(1) << 31)
/* Atomic minimum and maximum work on 64-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT64_MIN_MAX (UINT64_C(1) << 32)
/* Atomic addition works on 16-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT16_ADD (UINT64_C(1) << 33)
/* Atomic minimum and maximum work on 16-bit floats. */
#define TWQ_FEATURE_ATOMIC_FLOAT16_MIN_MAX (UINT64_C(1) << 34)
/* Shaders can use `subgroupAll`, `subgroupAny` and `subgroupAllEqual`. */
#define TWQ_FEATURE_SUBGROUP_VOTE (UINT64_C(1) << 35)
/* Shaders can use reductions and scans over a subgroup, such as `subgroupAdd`. */
#define TWQ_FEATURE_SUBGROUP_ARITHMETIC (UINT64_C(1) << 36)
/* Shaders can use `subgroupBallot`, `subgroupBroadcast` and their relatives. */
#define TWQ_FEATURE_SUBGROUP_BALLOT (UINT64_C(1) << 37)
/* Shaders can use `subgroupShuffle` and `subgroupShuffleXor`. */
#define TWQ_FEATURE_SUBGROUP_SHUFFLE (UINT64_C(1) << 38)
/* Shaders can use `subgroupShuffleUp` and `subgroupShuffleDown`. */
#define TWQ_FEATURE_SUBGROUP_SHUFFLE_RELATIVE (UINT64_C(1) << 39)
/* Shaders can use reductions over parts of a subgroup, such as `subgroupClusteredAdd`. */
#define TWQ_FEATURE_SUBGROUP_CLUSTERED (UINT64_C(1) << 40)
/* Shaders can use operations among four invocations, such as `subgroupQuadBroadcast`. */
#define TWQ_FEATURE_SUBGROUP_QUAD (UINT64_C(1) << 41)
/* Shaders can use `subgroupRotate`. */
#define TWQ_FEATURE_SUBGROUP_ROTATE (UINT64_C(1) << 42)
/* Subgroup operations also take 8-, 16- and 64-bit integers and 16-bit floats. */
#define TWQ_FEATURE_SUBGROUP_EXTENDED_TYPES (UINT64_C(1) << 43)
/* Shaders can demand that invocations which have diverged join again as early as possible. */
#define TWQ_FEATURE_MAXIMAL_RECONVERGENCE (UINT64_C(1) << 44)
/* Shared variables can be initialised to zero, as in `shared uint x[8] = {};`. */
#define TWQ_FEATURE_ZEROED_SHARED_MEMORY (UINT64_C(1) << 45)
/* Shaders can declare shared blocks, which have an explicit layout and lie over the same memory. */
#define TWQ_FEATURE_ALIASED_SHARED_MEMORY (UINT64_C(1) << 46)
/* Shaders can use KHR cooperative matrices of subgroup scope, in the shapes of
 * twq_device_info.matrix_shapes. */
#define TWQ_FEATURE_COOPERATIVE_MATRIX (UINT64_C(1) << 47)
/* Shaders can use `VK_NV_cooperative_matrix2` with workgroup scope. No CUDA device has this. */
#define TWQ_FEATURE_COOPERATIVE_MATRIX2 (UINT64_C(1) << 48)
/* Shaders can read the subgroup's clock and a clock that the whole device shares. */
#define TWQ_FEATURE_CLOCK (UINT64_C(1) << 49)
/* Shaders can ask on which SM and warp they run, with `gl_SMIDNV` and its relatives. */
#define TWQ_FEATURE_SM_IDS (UINT64_C(1) << 50)
/* Shaders can use `subgroupPartitionNV`, and reductions and scans over its subsets, such as
 * `subgroupPartitionedAddNV`. Since 0.2. */
#define TWQ_FEATURE_SUBGROUP_PARTITIONED (UINT64_C(1) << 51)
/* Shaders can use `OpFmaKHR`, a multiply-add that rounds once, in each of f16, f32 and f64 that the device
 * has. Since 0.2. */
#define TWQ_FEATURE_FMA (UINT64_C(1) << 52)

/* The bits of twq_device_desc.flags. */
enum {
    /* Opens the device for debugging, as `TWINQ_CHECKED=1` in the environment does for every device. It
     * reports stray indices and addresses, reads of unwritten memory, races on shared memory, barriers that
     * not all invocations reach, and queues that lack an event between them. twq_context_desc says where the
     * reports go. Shaders run several times slower, and TWQ_KERNEL_NO_BOUNDS_CHECKS is ignored. See
     * docs/debugging.md. */
    TWQ_DEVICE_CHECKED = 1 << 0,
};

/* Says which devices are wanted. A device matches if it fits the selector and meets both requirements. */
typedef struct twq_device_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* A selector, as described at the top of this header. The default is the value of the environment
     * variable `TWINQ_DEVICE`, or "all" if that is not set. */
    const char *selector;
    /* The features that the device must have. An open device offers all of its features, not only these,
     * with the one exception that TWQ_FEATURE_QUEUE_PRIORITY describes. */
    twq_features features;
    /* The least size in bytes that the device's largest device-local heap must have. */
    uint64_t device_local_bytes;
    /* Either 0 or TWQ_DEVICE_CHECKED. It has no effect on which devices match. */
    uint64_t flags;
} twq_device_desc;

/* One pool of memory from which a device allocates. */
typedef struct twq_heap {
    uint64_t bytes;        /* The size of the whole heap, whether in use or not. */
    uint32_t device_local; /* 1 if this is the device's own, fastest memory, else 0. */
    uint32_t host_visible; /* 1 if the host can map memory of this heap, else 0. */
} twq_heap;

/* A set of hardware queues with the same abilities, as in Vulkan. A CUDA device has one family. */
typedef struct twq_queue_family {
    uint32_t queue_count;    /* The number of queues. On CUDA, the driver's hardware connections. */
    uint32_t compute;        /* 1 if the queues can run kernels, else 0. */
    uint32_t graphics;       /* 1 if the queues can also draw, else 0. */
    uint32_t timestamp_bits; /* The number of valid bits in a timestamp, or 0 if the queues have none. */
} twq_queue_family;

/* One multiplication that the matrix units (tensor cores) offer to a shader's cooperative matrices. */
typedef struct twq_matrix_shape {
    uint32_t m, n, k;              /* An m x k matrix times a k x n one is added to an m x n one. */
    twq_type input_type, sum_type; /* The type of the two factors, and the type of the sum. */
} twq_matrix_shape;

/* A device's identity, features and limits. Its strings and arrays live as long as the context, or for a
 * device from twq_vulkan_wrap_device as long as that device. "SM" stands for NVIDIA's streaming
 * multiprocessor and for AMD's compute unit. */
typedef struct twq_device_info {
    size_t struct_size; /* The caller sets this. */
    /* The backend and the device's number in it, such as "vulkan:0". It can be used as a selector. */
    const char *id;
    /* The product's name, as the driver gives it. */
    const char *name;
    /* The driver's name and version, for people to read. */
    const char *driver;
    /* The GPU's UUID, as 8-4-4-4-12 hexadecimal digits. It is the same in both backends. */
    const char *uuid;
    /* The backend through which this device drives the GPU. */
    twq_backend backend;
    /* The kind of hardware. */
    twq_device_type type;
    /* The vendor's PCI id, such as 0x10de for NVIDIA. */
    uint32_t vendor_id;
    /* The CUDA compute capability, such as 90 for sm_90. It is 0 on Vulkan. */
    uint32_t compute_capability;
    /* All the optional abilities that the device has. */
    twq_features features;
    /* The size of the largest device-local heap. */
    uint64_t device_local_bytes;

    /* The size of the largest buffer that may be created. */
    uint64_t max_buffer_bytes;
    /* The size of the largest range that may be bound to a storage block. */
    uint64_t max_binding_bytes;
    /* The size of the largest range that may be bound to a uniform block. */
    uint64_t max_uniform_bytes;
    /* The offset of a range that is bound to a shader's storage block must be a multiple of this many bytes.
     * A multiple of 256 suits every device. */
    uint32_t binding_alignment;
    /* The offset of a range that is bound to a uniform block must be a multiple of this many bytes. */
    uint32_t uniform_alignment;
    /* The address and the size of twq_buffer_desc.host_memory must be multiples of this many bytes. It is 0
     * without TWQ_FEATURE_HOST_MEMORY. */
    uint32_t host_memory_alignment;
    /* The most slots that one kernel may use. On CUDA, its unused slots count too. */
    uint32_t max_bindings;
    /* The size of the largest params (push constants) that a kernel may have. */
    uint32_t max_params_bytes;
    /* The most shared memory that one workgroup may use. */
    uint32_t max_shared_bytes;
    /* The most workgroups that a launch may have in each dimension. */
    twq_size3 max_groups;
    /* The most invocations that a workgroup may have in each dimension. */
    twq_size3 max_workgroup_size;
    /* The most invocations that a workgroup may have in all. */
    uint32_t max_invocations;
    /* The number of invocations in a subgroup (a warp), unless a kernel asks for another. */
    uint32_t subgroup_size;
    /* The least that twq_kernel_desc.subgroup_size may ask for. */
    uint32_t min_subgroup_size;
    /* The most that twq_kernel_desc.subgroup_size may ask for. */
    uint32_t max_subgroup_size;

    /* The device's memory heaps. */
    const twq_heap *heaps;
    /* The length of `heaps`. */
    size_t heap_count;
    /* The device's queue families. */
    const twq_queue_family *queue_families;
    /* The length of `queue_families`. */
    size_t queue_family_count;
    /* The shapes and types that a shader's cooperative matrices may have. */
    const twq_matrix_shape *matrix_shapes;
    /* The length of `matrix_shapes`, which is 0 on a device without cooperative matrices. */
    size_t matrix_shape_count;

    twq_figure sm_count;        /* The number of SMs. */
    twq_figure sm_threads;      /* The most invocations that can be resident on one SM at once. */
    twq_figure sm_groups;       /* The most workgroups that can be resident on one SM at once. */
    twq_figure sm_registers;    /* The number of 32-bit registers in one SM. */
    twq_figure sm_shared_bytes; /* The shared memory that the workgroups on one SM divide among them. */
    twq_figure l2_bytes;        /* The size of the L2 cache. */
    twq_figure clock_hz;        /* The nominal clock rate of the SMs, not the rate at this moment. */
    twq_figure memory_clock_hz; /* The peak clock rate of the device's memory. */
    twq_figure memory_bus_bits; /* The width of the bus to the device's memory. */
} twq_device_info;

/* The answer of twq_context_choose_device. */
typedef struct twq_device_choice {
    size_t struct_size; /* The caller sets this. */
    char id[32];        /* The id of the chosen device, such as "cuda:0". */
    char reason[480];   /* One sentence that says why this device ranks above the next best. */
} twq_device_choice;

/* Counts the devices that match `desc`. A count of 0 is not an error.
 *
 * Threads: safe. */
TWQ_API twq_status twq_context_count_devices(twq_context *context, const twq_device_desc *desc,
                                             size_t *count);

/* Describes one of the devices that match `desc`, without opening it. `index` counts the matches from 0 in
 * ranked order, and must be less than the result of twq_context_count_devices.
 *
 * Threads: safe. */
TWQ_API twq_status twq_context_get_device_info(twq_context *context, const twq_device_desc *desc,
                                               size_t index, twq_device_info *info);

/* Says which device twq_device_create would open for `desc`, and why, without opening it. If no device or
 * more than one GPU fits, it fails as that call would. It passes over a device that failed to open when it
 * was last tried.
 *
 * Threads: safe. */
TWQ_API twq_status twq_context_choose_device(twq_context *context, const twq_device_desc *desc,
                                             twq_device_choice *choice);

/* Opens the best-ranked device that matches `desc`. This is slow, so open a device once and keep it. Each
 * call makes a separate device, whose objects cannot be mixed with another's.
 *
 * If that device fails to open and the selector names no backend, the next match is tried.
 * twq_context_choose_device and the backend's diagnosis then say why.
 *
 * Gives TWQ_ERROR_NO_DEVICE if nothing matches, with a message that says why each device was passed over.
 * Gives TWQ_ERROR_INVALID if the selector is a name that fits several GPUs, with a message that lists them.
 *
 * Threads: safe. */
TWQ_API twq_status twq_device_create(twq_context *context, const twq_device_desc *desc, twq_device **device);

/* Destroys a device. It stays open until the last object that was created on it is gone too.
 *
 * Threads: safe. */
TWQ_API void twq_device_destroy(twq_device *device);

/* Describes an open device. This is cheap, and works on a lost device too.
 *
 * Threads: safe. */
TWQ_API twq_status twq_device_get_info(twq_device *device, twq_device_info *info);

/* Gives the number of device-local bytes that new buffers could take at this moment. Not every driver tells,
 * so check the figure's origin.
 *
 * Threads: safe. */
TWQ_API twq_status twq_device_get_free_memory(twq_device *device, twq_figure *free_bytes);

/* Returns the name of one feature, such as "float16", as a static string. It returns NULL unless `feature` is
 * exactly one known bit.
 *
 * Threads: safe. */
TWQ_API const char *twq_feature_name(twq_features feature);

/* Returns "discrete", "integrated", "virtual" or "cpu", and "other" for any other number. The string is
 * static.
 *
 * Threads: safe. */
TWQ_API const char *twq_device_type_name(twq_device_type type);

#endif
