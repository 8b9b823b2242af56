/* Kernels: creating them from shaders or from native CUDA code, and asking what they need and cost.
 *
 * A launch gives a kernel two kinds of input. Its "bindings" are ranges of buffers, one for each of the
 * kernel's numbered "slots", and images and samplers for the slots that take those. Its "params" are a small
 * block of plain bytes, which a shader sees as push constants. */
#ifndef TWINQ_KERNEL_H
#define TWINQ_KERNEL_H

#include "device.h"
#include "format.h"

/* The values of twq_constant.kind, which say how the value becomes the type that the shader declares. */
enum {
    /* The value is `value.integer`. An integer constant refuses a value that does not fit, a bool takes 0 or
     * 1, and a float rounds it to nearest. */
    TWQ_CONSTANT_INTEGER = 0,
    /* The value is `value.real`. A float constant rounds it to nearest, and an integer or a bool refuses
     * it. */
    TWQ_CONSTANT_REAL = 1,
    /* The value is `value.bits`, which is taken as the constant's bit pattern with no conversion. */
    TWQ_CONSTANT_BITS = 2,
};

/* The value of one specialization constant. twq_integer_constant and twq_real_constant make one. */
typedef struct twq_constant {
    uint32_t id;   /* The `constant_id` in the shader. */
    uint32_t kind; /* One of TWQ_CONSTANT_*, which says which member of `value` is set. */
    union {
        int64_t integer; /* The value for TWQ_CONSTANT_INTEGER. */
        double real;     /* The value for TWQ_CONSTANT_REAL. */
        uint64_t bits;   /* The value for TWQ_CONSTANT_BITS. */
    } value;
} twq_constant;

/* Makes a specialization constant of the kind TWQ_CONSTANT_INTEGER. */
static inline twq_constant twq_integer_constant(uint32_t id, int64_t value) {
    twq_constant constant = {id, TWQ_CONSTANT_INTEGER, {value}};
    return constant;
}

/* Makes a specialization constant of the kind TWQ_CONSTANT_REAL. */
static inline twq_constant twq_real_constant(uint32_t id, double value) {
    twq_constant constant = {id, TWQ_CONSTANT_REAL, {0}};
    constant.value.real = value;
    return constant;
}

/* How many buffers, images or samplers a program binds to an array that the shader declares with no size.
 * Since 0.2. */
typedef struct twq_array_length {
    uint32_t set;     /* The array's descriptor set in the shader. */
    uint32_t binding; /* Its binding number within that set. */
    uint32_t length;  /* The number of elements, each of which takes a slot. */
} twq_array_length;

/* The values of twq_argument.kind. */
enum {
    TWQ_ARGUMENT_BINDING = 1, /* The argument is a pointer to the start of a bound range. */
    TWQ_ARGUMENT_PARAM = 2,   /* The argument is copied out of the launch's params. */
};

/* Where one argument of a native CUDA kernel comes from. twq_binding_argument and twq_param_argument make
 * one. */
typedef struct twq_argument {
    uint32_t kind;     /* One of TWQ_ARGUMENT_*. */
    uint32_t position; /* For a binding, its slot. For a param, its offset in the params, in bytes. */
    uint32_t size;     /* For a param, its size in bytes. A binding ignores this. */
    twq_access access; /* For a binding, how the kernel uses it. The default is to read and write. */
} twq_argument;

/* Describes a pointer argument that receives the range bound to `slot`. twinq cannot check `access`, and a
 * graph relies on it. */
static inline twq_argument twq_binding_argument(uint32_t slot, twq_access access) {
    twq_argument argument = {TWQ_ARGUMENT_BINDING, slot, 0, access};
    return argument;
}

/* Describes an argument that receives the `size` bytes at `offset` in the launch's params. */
static inline twq_argument twq_param_argument(uint32_t offset, uint32_t size) {
    twq_argument argument = {TWQ_ARGUMENT_PARAM, offset, size, 0};
    return argument;
}

/* An existing CUDA kernel, which runs unchanged and without bounds checks. Give its code in one of `source`,
 * `ptx` and `binary`, or else in the file at `path`. */
typedef struct twq_cuda_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* CUDA C++ text, which NVRTC compiles without its host code (docs/cuda-kernels.md). It needs
     * TWQ_FEATURE_CUDA_SOURCE. */
    const char *source;
    /* PTX text, which the driver compiles. */
    const char *ptx;
    /* A cubin or a fatbin, at any alignment. */
    const void *binary;
    /* The size of `binary` in bytes. */
    size_t binary_size;
    /* A file whose name ends in .cu, .ptx, .cubin or .fatbin. If `source` is set, the file is not read: the
     * path names the source in messages, and `#include` searches its folder. */
    const char *path;
    /* The kernel's name, which is required. It is spelled as in the source, such as `saxpy`, `sum<float>` or,
     * for an overload, `scale(float*, int)`. Its mangled name works too. */
    const char *entry;
    /* The number of threads in a block. `x` is required, and `y` and `z` default to 1. If the twq_kernel_desc
     * has a shader too, the default is the shader's workgroup size. */
    twq_size3 workgroup_size;
    /* The dynamic shared memory of a block. Together with the static shared memory it may reach
     * twq_device_info.max_shared_bytes, with no need to opt in. */
    uint32_t shared_bytes;
    /* Where each of the kernel's arguments comes from, in their order. The count and the sizes are checked
     * against what the driver reports. With NULL, the kernel has no bindings: the params hold all the
     * arguments as a C struct would, and each pointer among them is a value of twq_buffer_get_address. */
    const twq_argument *arguments;
    /* The length of `arguments`. */
    size_t argument_count;
    /* Options for NVRTC, such as `--use_fast_math`. They apply only to CUDA C++. */
    const char *const *options;
    /* The length of `options`. */
    size_t option_count;
} twq_cuda_desc;

/* The bits of twq_kernel_desc.flags. */
enum {
    /* Promises that the shader never reads or writes outside its bound ranges and images, so that twinq may
     * leave out the checks which make such an access harmless. A stray access can then corrupt other buffers
     * or lose the device. A device that was opened with TWQ_DEVICE_CHECKED keeps the checks. */
    TWQ_KERNEL_NO_BOUNDS_CHECKS = 1 << 0,
    /* Promises that the native CUDA kernel touches only its bindings: it is never handed a value of
     * twq_buffer_get_address, whether in its params or in a buffer. twinq cannot see what such a kernel does,
     * so without this flag any kernel that has an argument counts as using addresses. See
     * twq_launch_desc.reaches for what that costs. */
    TWQ_KERNEL_NO_ADDRESSES = 1 << 1,
};

/* The code of a kernel, and how to compile it. Give a shader, a native CUDA kernel, or both. A shader goes in
 * one of `glsl`, `spirv` and `package`, or else in the file at `path`.
 *
 * With both, a Vulkan device runs the shader and a CUDA device runs the native kernel, with the same
 * bindings, params and grid. The shader defines that interface. Each argument of the native kernel must be a
 * slot that the shader uses, or lie within the shader's params. A binding argument has the access of its
 * slot, and may not claim to write a slot that the shader only reads. */
typedef struct twq_kernel_desc {
    size_t struct_size; /* TWQ_DESC sets this. */
    /* The text of a GLSL compute shader. It is compiled to SPIR-V 1.5, or to 1.6 if an extension needs that.
     */
    const char *glsl;
    /* A module of SPIR-V 1.0 to 1.6, at any alignment and in either byte order. */
    const void *spirv;
    /* The size of `spirv` in bytes. */
    size_t spirv_size;
    /* A package that twq_compile made. `constants` must equal one of the sets that it holds, and the message
     * of a refusal lists them. */
    const void *package;
    /* The size of `package` in bytes. */
    size_t package_size;
    /* A file of GLSL, SPIR-V or a package, told apart by its contents. HLSL and Slang must be compiled to
     * SPIR-V first: see docs/kernels.md. If `glsl` is set, the file is not read: the path names the text in
     * messages, and `#include` searches its folder. */
    const char *path;
    /* The entry point of a SPIR-V module. The default is the only compute entry point, or "main" if there are
     * several. */
    const char *entry;
    /* Macros for GLSL and CUDA C++, each as "NAME=VALUE", "NAME(x)=BODY", or "NAME" for the value 1. */
    const char *const *defines;
    /* The length of `defines`. */
    size_t define_count;
    /* The folders that `#include` searches, in order, for GLSL and CUDA C++. */
    const char *const *include_directories;
    /* The length of `include_directories`. */
    size_t include_directory_count;
    /* Values for the shader's specialization constants, in any order. The other constants keep the shader's
     * own values. An id that the shader does not declare is ignored, as in Vulkan, and an id that is given
     * twice is refused. */
    const twq_constant *constants;
    /* The length of `constants`. */
    size_t constant_count;
    /* A native CUDA kernel. Without a shader beside it, it needs TWQ_FEATURE_CUDA_KERNELS. */
    const twq_cuda_desc *cuda;
    /* The kernel's name in messages and traces. The default is the file name in `path`, or else the name of
     * the entry point. */
    const char *label;
    /* The subgroup size that the kernel must run with: a power of two from the device's `min_subgroup_size`
     * to its `max_subgroup_size`. The default is twq_device_info.subgroup_size. */
    uint32_t subgroup_size;
    /* Any of the TWQ_KERNEL_* bits. */
    uint32_t flags;
    /* The lengths of the shader's arrays of buffers, images or samplers that have no size, in any order. An
     * array that is not listed has as many elements as its constant indices need, and at least one. A length
     * below that is refused, as is one for a binding that has no array. An array with a size can be made
     * longer, unless the shader is a package, whose lengths are those that it was compiled with. Since 0.2.
     */
    const twq_array_length *array_lengths;
    /* The length of `array_lengths`. Since 0.2. */
    size_t array_length_count;
} twq_kernel_desc;

/* A kernel's interface, and the resources that it uses. */
typedef struct twq_kernel_info {
    size_t struct_size; /* The caller sets this. */
    /* The kernel's name, which lives as long as the kernel. */
    const char *label;
    /* The features that the kernel needs of a device. A device that has just the parts which the kernel uses
     * need not list them. */
    twq_features features;
    /* The number of invocations in a workgroup, in each dimension. */
    twq_size3 workgroup_size;
    /* The number of invocations in each of the kernel's subgroups. */
    uint32_t subgroup_size;
    /* The number of slots, unused ones included. A launch gives exactly this many bindings. */
    size_t binding_count;
    /* The size of the params in bytes, up to the end of the last one. */
    size_t params_size;
    /* The number of params that twq_kernel_get_param describes. */
    size_t param_count;
    /* 1 if the kernel may reach memory through addresses, else 0. See twq_launch_desc.reaches. */
    uint32_t uses_addresses;
    /* 1 if nothing had to be compiled to create the kernel, else 0. */
    uint32_t cached;
    /* The registers that one invocation uses. */
    twq_figure registers;
    /* The shared memory that one workgroup uses, static and dynamic together. */
    twq_figure shared_bytes;
    /* The local memory that one invocation uses for its stack and for spilled registers. */
    twq_figure local_bytes;
    /* The size of the compiled code. */
    twq_figure binary_bytes;
    /* How much the compiler moved from registers to memory because the registers ran out, or 0 if it moved
     * nothing. The unit is the driver's: registers on AMD, and store instructions on the others. NVIDIA's own
     * drivers do not report it. Since 0.2. */
    twq_figure spills;
    /* The number of specialization constants that twq_kernel_get_constant describes. Since 0.2. */
    size_t constant_count;
} twq_kernel_info;

/* What a slot takes. A buffer goes in twq_launch_desc.bindings, and an image or a sampler in
 * twq_launch_desc.images. Since 0.2. */
typedef uint32_t twq_slot_kind;
enum {
    TWQ_SLOT_BUFFER = 0,         /* A storage block or a uniform block, or a native kernel's pointer. */
    TWQ_SLOT_STORAGE_IMAGE = 1,  /* An image that the shader loads and stores, such as an `image2D`. */
    TWQ_SLOT_COMBINED_IMAGE = 2, /* An image together with its sampler, such as a `sampler2D`. */
    TWQ_SLOT_SAMPLED_IMAGE = 3,  /* An image whose sampler is in another slot, such as a `texture2D`. */
    TWQ_SLOT_SAMPLER = 4,        /* A `sampler` alone. */
    TWQ_SLOT_STORAGE_TEXELS = 5, /* A buffer of texels that the shader loads and stores: an `imageBuffer`. */
    TWQ_SLOT_UNIFORM_TEXELS = 6, /* A buffer of texels that it only fetches, such as a `samplerBuffer`. */
};

/* One slot of a kernel, which is one element of twq_launch_desc.bindings.
 *
 * In a simple shader, slot i is binding i of set 0. In general the slots follow the sets and their bindings
 * in rising order. A binding number that the shader skips takes an unused slot, an array takes one
 * slot for each element, and several variables on one binding share its slot. An image and a sampler on one
 * binding make a TWQ_SLOT_COMBINED_IMAGE. */
typedef struct twq_binding_info {
    size_t struct_size; /* The caller sets this. */
    /* The name of the variable, or else of its block, or else "". It lives as long as the kernel. */
    const char *name;
    /* The descriptor set in the shader. */
    uint32_t set;
    /* The binding number within that set. */
    uint32_t binding;
    /* The index within an array of buffers, images or samplers, or 0 if the binding is not an array. */
    uint32_t element;
    /* How the kernel uses the slot, or 0 if it never does. For a shader, this comes from what the code does,
     * whether or not the block is declared `readonly`. Code that a specialization constant switches off still
     * counts, as in Vulkan. A sampler, and an image that is only asked for its size, count as read. */
    twq_access access;
    /* 1 for a uniform block, and 0 for a storage block. */
    uint32_t uniform;
    /* The type of the block's scalars if they all have the same, else TWQ_TYPE_NONE. For an image or a texel
     * buffer, the type that the shader reads and writes. */
    twq_type type;
    /* The least size in bytes of a range that is bound here: the block without its run-time array. */
    uint64_t min_size;
    /* 1 if the slot is part of an array that has no size in the shader, else 0. See
     * twq_kernel_desc.array_lengths. Since 0.2. */
    uint64_t unsized;
    /* What the slot takes. Since 0.2. */
    twq_slot_kind kind;
    /* For an image, its number of dimensions without the layers: 1, 2 or 3. Otherwise 0. Since 0.2. */
    uint32_t dimensions;
    /* 1 if the slot takes an image with layers, such as an `image2DArray`, else 0. Since 0.2. */
    uint32_t layered;
    /* The format that the shader declares for the texels, or TWQ_FORMAT_NONE. Since 0.2. */
    twq_format format;
} twq_binding_info;

/* One value in a kernel's params: an argument of a native CUDA kernel, or a member of a shader's
 * push-constant block. A scalar, a vector, a matrix or an array is one param if its scalars are evenly
 * spaced. A struct, and any other member, is listed by its parts. */
typedef struct twq_param_info {
    size_t struct_size; /* The caller sets this. */
    /* A name such as `weights`, `light.color` or `points[1]`, or "" if none is known. It lives as long as the
     * kernel. */
    const char *name;
    /* The distance from the start of the params, in bytes. */
    uint32_t offset;
    /* The size in bytes, from the start of the first scalar to the end of the last. */
    uint32_t size;
    /* The type of the scalars. It is TWQ_TYPE_NONE for an argument of a native kernel. */
    twq_type type;
    /* The number of scalars. An argument of a native kernel counts as one. */
    uint32_t count;
    /* The distance from one scalar to the next, in bytes. */
    uint32_t stride;
    /* Always 0. */
    uint32_t reserved;
} twq_param_info;

/* One specialization constant that a shader declares. Since 0.2. */
typedef struct twq_constant_info {
    size_t struct_size; /* The caller sets this. */
    /* Its name, or "" if the shader gives none. One that only sets a side of the workgroup has a name such as
     * "local_size_x". It lives as long as the kernel. */
    const char *name;
    /* Its `constant_id`. Several constants may share one. */
    uint32_t id;
    /* Its type, or TWQ_TYPE_NONE for a bool. */
    twq_type type;
    /* The shader's own value. A float has the kind TWQ_CONSTANT_REAL, a u64 above INT64_MAX has
     * TWQ_CONSTANT_BITS, and any other value has TWQ_CONSTANT_INTEGER. */
    twq_constant default_value;
    /* The value that the kernel was compiled with, after conversion to its type, in the same form. */
    twq_constant value;
} twq_constant_info;

/* The resource that runs out first as an SM takes on more workgroups of a kernel. */
typedef uint32_t twq_limiter;
enum {
    TWQ_LIMITER_NONE = 0,          /* The occupancy is not known. */
    TWQ_LIMITER_THREADS = 1,       /* The limit is twq_device_info.sm_threads. */
    TWQ_LIMITER_REGISTERS = 2,     /* The limit is twq_device_info.sm_registers. */
    TWQ_LIMITER_SHARED_MEMORY = 3, /* The limit is twq_device_info.sm_shared_bytes. */
    TWQ_LIMITER_GROUP_SLOTS = 4,   /* The limit is twq_device_info.sm_groups. */
};

/* How well a kernel can fill the device, in theory. If `resident_groups` is unavailable, the other fields are
 * 0 and mean nothing. */
typedef struct twq_occupancy {
    size_t struct_size; /* The caller sets this. */
    /* The number of the kernel's workgroups that one SM holds at once. */
    twq_figure resident_groups;
    /* The share of an SM's thread slots that those workgroups fill, from 0 to 1. */
    double occupancy;
    /* The size of the grid, divided by the number of workgroups that the whole device holds at once. Below 1,
     * the launch leaves a part of the device idle. It is NaN if twq_device_info.sm_count is unavailable. */
    double waves;
    /* The resource that limits `resident_groups`. */
    twq_limiter limiter;
    /* The thread slots that one workgroup takes, rounded up to whole subgroups. Where a subgroup of any size
     * takes a slot of the largest size, as on AMD, each counts as that large. */
    uint32_t group_threads;
    /* The registers that one workgroup takes, rounded up as the hardware allocates them. */
    uint32_t group_registers;
    /* The shared memory that one workgroup takes, with the driver's share, rounded up in the same way. */
    uint32_t group_shared_bytes;
} twq_occupancy;

/* Creates a kernel. Compiling takes tens of milliseconds or more, so create kernels ahead of the work that
 * needs them. The result is kept in the kernel cache, from where a later call or a later run takes it in
 * about a millisecond.
 *
 * Compiling does not depend on the state of the calling thread: it runs on a 64 MiB stack that twinq
 * provides, with the default floating-point mode and the C locale. A compiler that runs out of memory gives
 * TWQ_ERROR_OUT_OF_HOST_MEMORY. NVRTC and some drivers would abort instead, so they are started only if the
 * process's limits leave at least 128 MiB free, and more for a large source.
 *
 * Gives TWQ_ERROR_COMPILE for faulty code, and TWQ_ERROR_FILE if `path` cannot be read. Gives
 * TWQ_ERROR_UNSUPPORTED or TWQ_ERROR_LIMIT if the kernel needs a feature that the device lacks or is past a
 * limit, with a message that names the feature or the limit.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_create(twq_device *device, const twq_kernel_desc *desc, twq_kernel **kernel);

/* Destroys a kernel without waiting. Pending launches and graphs keep it alive as long as they need it.
 *
 * Threads: safe. */
TWQ_API void twq_kernel_destroy(twq_kernel *kernel);

/* Describes a kernel's interface and its use of resources.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_get_info(twq_kernel *kernel, twq_kernel_info *info);

/* Describes one slot. `slot` must be less than twq_kernel_info.binding_count.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_get_binding(twq_kernel *kernel, size_t slot, twq_binding_info *info);

/* Describes one param. `index` must be less than twq_kernel_info.param_count.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_get_param(twq_kernel *kernel, size_t index, twq_param_info *info);

/* Describes one specialization constant. They are in the order of their ids, and `index` must be less than
 * twq_kernel_info.constant_count. A package that twinq 0.1 made lists none. Since 0.2.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_get_constant(twq_kernel *kernel, size_t index, twq_constant_info *info);

/* Finds the slot of a descriptor set and a binding number. For an array, it finds the slot of the
 * first element. Gives TWQ_ERROR_INVALID if the kernel has no such slot.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_find_slot(twq_kernel *kernel, uint32_t set, uint32_t binding, size_t *slot);

/* Finds the slot of the variable with this name, or else of the block with this name. For an array,
 * it finds the slot of the first element. Gives TWQ_ERROR_INVALID if the kernel has neither.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_find_named_slot(twq_kernel *kernel, const char *name, size_t *slot);

/* Computes the theoretical occupancy of a launch with the grid `groups`, without running anything. The grid
 * affects only twq_occupancy.waves. If the driver does not report enough for this, the call still succeeds,
 * and the result says that it is unavailable.
 *
 * Threads: safe. */
TWQ_API twq_status twq_kernel_get_occupancy(twq_kernel *kernel, twq_size3 groups, twq_occupancy *occupancy);

#endif
