/* A kernel as the command line gives it: a file and the flags that follow it. The subcommands inspect, run
 * and compile share these flags. */
#ifndef TWINQ_COMMAND_KERNEL_SPEC_H
#define TWINQ_COMMAND_KERNEL_SPEC_H

#include "base/os/command/streams.h"
#include "common/kernel/constants.h"
#include "common/setup.h"
#include "common/text.h"

enum { MAX_KERNELS = 2 };

enum {
    OPTION_CONST = OPTION_FIRST_OWN,
    OPTION_ARRAY_LENGTH,
    OPTION_ENTRY,
    OPTION_CHECKED,
    OPTION_NO_BOUNDS_CHECKS,
    OPTION_GROUPS,
    OPTION_SUBGROUP_SIZE,
    OPTION_BLOCK,
    OPTION_SHARED,
    OPTION_ARCH,
    OPTION_AFTER_KERNEL, /* a subcommand numbers its other long flags from here */
};

/* The SOURCE flags say how a kernel is compiled, and the LAUNCH flags how it is launched. */
#define SOURCE_SHORT_OPTIONS "D:I:"
/* clang-format off */
#define SOURCE_LONG_OPTIONS                                           \
    {"const", required_argument, NULL, OPTION_CONST},                 \
    {"array-length", required_argument, NULL, OPTION_ARRAY_LENGTH},   \
    {"entry", required_argument, NULL, OPTION_ENTRY},                 \
    {"no-bounds-checks", no_argument, NULL, OPTION_NO_BOUNDS_CHECKS}, \
    {"checked", no_argument, NULL, OPTION_CHECKED}
#define LAUNCH_LONG_OPTIONS                                           \
    {"groups", required_argument, NULL, OPTION_GROUPS},               \
    {"subgroup-size", required_argument, NULL, OPTION_SUBGROUP_SIZE}, \
    {"block", required_argument, NULL, OPTION_BLOCK},                 \
    {"shared", required_argument, NULL, OPTION_SHARED}
/* clang-format on */

#define SOURCE_HELP                                                                            \
    "  -D NAME[=VALUE]         define a macro; repeatable\n"                                   \
    "  -I DIR                  look for included files here too; repeatable\n"                 \
    "      --const ID=VALUE    set a specialization constant; repeatable\n"                    \
    "      --array-length [SET:]BINDING=COUNT\n"                                               \
    "                          the length of an array of slots that has no size; repeatable\n" \
    "      --entry NAME        the entry point of a SPIR-V module or of a native kernel\n"     \
    "      --no-bounds-checks  do not check the shader's buffer accesses, which must then be in range\n"
#define LAUNCH_HELP                                                                     \
    "      --groups X[,Y[,Z]]  the grid, in workgroups\n"                               \
    "      --subgroup-size N   require this subgroup size for a shader\n"               \
    "      --block X[,Y[,Z]]   the workgroup size of a native CUDA kernel (required)\n" \
    "      --shared BYTES      the dynamic shared memory of a native CUDA kernel\n"
#define CHECKED_HELP                                                                                     \
    "      --checked           for a checked device, which reports out-of-range indices and addresses, " \
    "reads of\n"                                                                                         \
    "                          unwritten memory, races on shared memory and divergent barriers\n"

typedef struct kernel_spec {
    const char *path;
    bool is_native;
    const char **defines;
    size_t define_count;
    const char **include_directories;
    size_t include_directory_count;
    const char **constant_flags; /* the values of --const */
    size_t constant_flag_count;
    twq_array_length *array_lengths;
    size_t array_length_count;
    uint32_t flags; /* TWQ_KERNEL_* */
    const char *entry;
    bool has_groups;
    twq_size3 groups; /* 1, 1, 1 unless given */
    uint32_t subgroup_size;
    twq_size3 block;
    uint32_t shared_bytes;

    /* Filled by sources_examine. */
    stream_path copy_path; /* the in-memory copy of a shader that came through a pipe; otherwise empty */
    char **includes;
    size_t include_count;
    constant_declarations declarations;
    constant_list constants;
} kernel_spec;

typedef struct kernel_specs {
    kernel_spec items[MAX_KERNELS];
    size_t count;
    bool run_apart; /* the kernels never run together, so a device needs only one of them */
    uint64_t device_flags;
    uint32_t *architectures; /* from --arch */
    size_t architecture_count;
} kernel_specs;

/* Returns the index of the kernel that the next flag belongs to. That is the kernel named last, or the first
 * one while none is named. */
size_t specs_current(const kernel_specs *specs);

/* Handles a kernel's file name or one of the flags above. */
int specs_take(kernel_specs *specs, int option, const char *value);

/* Checks that there is a kernel and that its flags suit its kind. */
int specs_finish(kernel_specs *specs, const char *command);

/* Adds the architecture of each CUDA device that --device names. */
int specs_add_device_architectures(kernel_specs *specs, setup *s);

void specs_release(kernel_specs *specs);

/* Returns the kernel's description for the library. It points into `spec` and, for a native kernel, to
 * `cuda`, which this fills. */
twq_kernel_desc spec_describe(const kernel_spec *spec, twq_cuda_desc *cuda);

/* Returns the file's name without its folder. */
const char *spec_name(const kernel_spec *spec);

#endif
