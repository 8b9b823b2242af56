/* Kernels: creating them from shaders or native CUDA code, and what they need and cost. */
#ifndef TWINQ_KERNEL_H
#define TWINQ_KERNEL_H

#include "device.h"

enum {
    TWQ_CONSTANT_INTEGER = 0, /* converted to the constant's type; refused if it does not fit */
    TWQ_CONSTANT_REAL = 1,    /* rounded to the constant's floating-point type */
    TWQ_CONSTANT_BITS = 2,    /* taken as they are */
};

/* The value of a specialization constant. An id that the shader does not declare is ignored, as in Vulkan. */
typedef struct twq_constant {
    uint32_t id;
    uint32_t kind; /* TWQ_CONSTANT_* */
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

/* Where one argument of a native CUDA kernel comes from. */
typedef struct twq_argument {
    uint32_t kind;     /* TWQ_ARGUMENT_* */
    uint32_t position; /* the binding's slot, or the byte offset in params */
    uint32_t size;     /* of a param, in bytes */
    twq_access access; /* of a binding */
} twq_argument;

static inline twq_argument twq_binding_argument(uint32_t slot, twq_access access) {
    twq_argument argument = {TWQ_ARGUMENT_BINDING, slot, 0, access};
    return argument;
}

static inline twq_argument twq_param_argument(uint32_t offset, uint32_t size) {
    twq_argument argument = {TWQ_ARGUMENT_PARAM, offset, size, 0};
    return argument;
}

/* An existing CUDA kernel, unchanged. Set one of source, ptx and binary, or else path. */
typedef struct twq_cuda_desc {
    size_t struct_size;
    const char *source; /* CUDA C++, compiled with NVRTC */
    const char *ptx;
    const void *binary; /* a cubin or a fatbin */
    size_t binary_size;
    const char *path;         /* a .cu, .ptx, .cubin or .fatbin file; beside source, its name in messages */
    const char *entry;        /* for source a C++ name such as "saxpy" or "sum<float>", else the symbol */
    twq_size3 workgroup_size; /* y and z default to 1 */
    uint32_t shared_bytes;    /* dynamic shared memory; may exceed 48 KiB */
    /* One per argument of the kernel, checked against the driver's sizes. With NULL, params holds all the
     * arguments as a C struct would, and pointers in it are values of twq_buffer_get_address. */
    const twq_argument *arguments;
    size_t argument_count;
    const char *const *options; /* for NVRTC, such as "--use_fast_math" */
    size_t option_count;
} twq_cuda_desc;

enum {
    /* The shader never reads or writes outside its bindings, so the checks that make such an access harmless
     * may be left out. A device opened with TWQ_DEVICE_CHECKED keeps them. */
    TWQ_KERNEL_NO_BOUNDS_CHECKS = 1 << 0,
    /* The native CUDA kernel touches only its bindings: it is never handed a value of twq_buffer_get_address,
     * in params or in a buffer. Without this flag it counts as using addresses if it has any argument. */
    TWQ_KERNEL_NO_ADDRESSES = 1 << 1,
};

/* Give a shader (one of glsl, spirv and package, or else path), a native CUDA kernel, or both. With both, a
 * CUDA device runs the native kernel behind the shader's interface. */
typedef struct twq_kernel_desc {
    size_t struct_size;
    const char *glsl;
    const void *spirv;
    size_t spirv_size;   /* in bytes */
    const void *package; /* from twq_compile; must hold the set of constants given here */
    size_t package_size;
    const char *path;  /* a GLSL, SPIR-V or package file; beside glsl, its name and the base of #include */
    const char *entry; /* of a SPIR-V module; default: its only compute entry point, else "main" */
    const char *const *defines; /* "NAME" or "NAME=VALUE", for GLSL and CUDA source */
    size_t define_count;
    const char *const *include_directories;
    size_t include_directory_count;
    const twq_constant *constants;
    size_t constant_count;
    const twq_cuda_desc *cuda;
    const char *label;      /* in messages and traces; default: the file's or the entry's name */
    uint32_t subgroup_size; /* required of the device; default: the device's subgroup_size */
    uint32_t flags;         /* TWQ_KERNEL_* */
} twq_kernel_desc;

typedef struct twq_kernel_info {
    size_t struct_size;
    const char *label;
    twq_features features; /* that the kernel needs */
    twq_size3 workgroup_size;
    uint32_t subgroup_size;
    size_t binding_count;    /* the slots that a launch fills */
    size_t params_size;      /* to the end of the last param; a launch may round it up to a multiple of 16 */
    size_t param_count;      /* for twq_kernel_get_param */
    uint32_t uses_addresses; /* it may reach memory through addresses */
    uint32_t cached;         /* nothing had to be compiled */
    twq_figure registers;    /* per invocation */
    twq_figure shared_bytes; /* per workgroup, static and dynamic */
    twq_figure local_bytes;  /* per invocation: stack and spills */
    twq_figure binary_bytes;
} twq_kernel_info;

/* One slot of twq_launch_desc.bindings. Slot i is set 0, binding i, and later sets follow in the same way. An
 * array of buffers takes a slot per element, which moves the bindings after it up. */
typedef struct twq_binding_info {
    size_t struct_size;
    const char *name; /* of the variable, else of its block; "" if there is none */
    uint32_t set;
    uint32_t binding;
    uint32_t element;
    twq_access access; /* 0: the kernel does not use the slot, and a launch may leave it zero */
    uint32_t uniform;  /* a uniform block, not a storage block */
    twq_type type;     /* of the block's scalars if all agree, else TWQ_TYPE_NONE */
    uint64_t min_size; /* of a range bound here: the block up to its run-time array */
} twq_binding_info;

/* One scalar, vector or array in params: a member of the push-constant block, or a native kernel's argument.
 */
typedef struct twq_param_info {
    size_t struct_size;
    const char *name; /* a nested member reads "outer.inner"; "" if there is none */
    uint32_t offset;
    uint32_t size;
    twq_type type; /* of its scalars; TWQ_TYPE_NONE for a native kernel */
    uint32_t count;
    uint32_t stride; /* in bytes, from one scalar to the next */
    uint32_t reserved;
} twq_param_info;

typedef uint32_t twq_limiter;
enum {
    TWQ_LIMITER_NONE = 0, /* occupancy is unavailable */
    TWQ_LIMITER_THREADS = 1,
    TWQ_LIMITER_REGISTERS = 2,
    TWQ_LIMITER_SHARED_MEMORY = 3,
    TWQ_LIMITER_GROUP_SLOTS = 4,
};

/* If resident_groups is unavailable, so is all the rest. */
typedef struct twq_occupancy {
    size_t struct_size;
    twq_figure resident_groups; /* per SM */
    double occupancy;           /* resident threads over the SM's most, 0 to 1 */
    double waves;               /* the grid over what the whole device holds at once */
    twq_limiter limiter;
    uint32_t group_threads; /* what one workgroup takes of an SM, rounded up as the hardware does */
    uint32_t group_registers;
    uint32_t group_shared_bytes;
} twq_occupancy;

/* Compiles the kernel, or takes it from the cache. Kernels are immutable. */
TWQ_API twq_status twq_kernel_create(twq_device *device, const twq_kernel_desc *desc, twq_kernel **kernel);

TWQ_API void twq_kernel_destroy(twq_kernel *kernel);

/* Strings in this and the next two calls' results live as long as the kernel. */
TWQ_API twq_status twq_kernel_get_info(twq_kernel *kernel, twq_kernel_info *info);

TWQ_API twq_status twq_kernel_get_binding(twq_kernel *kernel, size_t slot, twq_binding_info *info);

TWQ_API twq_status twq_kernel_get_param(twq_kernel *kernel, size_t index, twq_param_info *info);

/* The (first) slot of a set and binding. */
TWQ_API twq_status twq_kernel_find_slot(twq_kernel *kernel, uint32_t set, uint32_t binding, size_t *slot);

/* The (first) slot of a variable or block with this name. */
TWQ_API twq_status twq_kernel_find_named_slot(twq_kernel *kernel, const char *name, size_t *slot);

/* Theoretical occupancy for a grid. A device that cannot tell gives TWQ_OK and unavailable figures. */
TWQ_API twq_status twq_kernel_get_occupancy(twq_kernel *kernel, twq_size3 groups, twq_occupancy *occupancy);

#endif
