/* A Vulkan layer between the validation layer and lavapipe, which makes lavapipe pose as other devices, fails
 * calls on demand, and records what the backend does. A test links it, writes `script` before it opens a
 * context, and reads `seen`. It is not thread-safe.
 *
 * With TWINQ_BARE_DEVICE set, the script starts as that of a bare device, so that any program can be run on
 * one. */
#ifndef TWINQ_TESTS_LAYER_H
#define TWINQ_TESTS_LAYER_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

typedef struct pretended_statistic {
    const char *name;
    uint64_t value;
} pretended_statistic;

/* What the layer pretends. A field that is zero leaves that part as lavapipe has it. Lists end in a zeroed
 * entry. */
typedef struct layer_script {
    /* The device has Vulkan 1.2 with its least limits, and no optional feature or extension. */
    bool bare;
    /* Called to change each struct of properties, features and memory properties that is queried. `device` is
     * the device's index in Vulkan's list. */
    void (*edit)(uint32_t device, void *structure, VkStructureType type);
    const char *const *extensions;           /* listed in addition to lavapipe's */
    const char *hidden_extension;            /* one of lavapipe's that is not listed */
    const VkQueueFamilyProperties *families; /* all their queues are lavapipe's single one */
    const VkCooperativeMatrixPropertiesKHR *shapes;
    const pretended_statistic *statistics;
    const VkShaderStatisticsInfoAMD *amd_statistics;
    const uint64_t *ticks; /* the next timestamps to be read; this list needs no end */
    /* The layers above still check each pipeline, but lavapipe gets an empty shader and no dispatch. */
    bool skips_shaders;
    /* Memory and semaphores can be exported, to file descriptors that nothing can import. */
    bool exports;
    /* The device keeps VK_EXT_external_memory_host, but says that no buffer can be imported with it. */
    bool imports_nothing;
    /* A list of queue families fills all the room that it is given, and the count is left as it was. */
    bool overfills_families;
    /* A semaphore reads as 0, except straight after a wait. */
    bool hides_progress;
    uint64_t largest_allocation; /* a larger one fails as out of device memory */
    /* The call that fails, counted from 1 among layer_fallible_calls. A run of polls counts as one call. */
    size_t failing_call;
    /* What that call returns. After VK_ERROR_DEVICE_LOST, submissions and waits keep failing. */
    VkResult failure;
} layer_script;

/* The characters that stand for commands in layer_record's strings. */
typedef enum command_kind {
    COMMAND_BARRIER = '|',
    COMMAND_DISPATCH = 'D',
    COMMAND_INDIRECT = 'I', /* an indirect dispatch, whose workgroups are not counted */
    COMMAND_COPY = 'C',
    COMMAND_FILL = 'F',
    COMMAND_END = '.',     /* of a command buffer */
    COMMAND_ACQUIRE = '<', /* one for each range that comes from VK_QUEUE_FAMILY_EXTERNAL */
    COMMAND_RELEASE = '>',
    COMMAND_WAIT = 'w',   /* a submission waits for semaphores */
    COMMAND_SIGNAL = 's', /* a submission signals semaphores */
} command_kind;

typedef struct seen_barrier {
    VkPipelineStageFlags before, after;
    VkAccessFlags written, accessed;
} seen_barrier;

enum {
    MAX_SEEN_HANDOVERS = 16,
    MAX_SUBMITTED_COMMANDS = 255,
    MAX_SEEN_COMMANDS = 8192,
    MAX_SEEN_LABEL_BYTES = 512
};

/* What the layer has seen. A test may reset any field. */
typedef struct layer_record {
    bool is_lowest; /* no layer is between this one and lavapipe */

    size_t fallible_calls;   /* how many of layer_fallible_calls have been made */
    const char *last_call;   /* the name of the latest of them */
    const char *failed_call; /* the name of the one that the script failed, or NULL */

    long objects;              /* Vulkan objects that exist */
    long allocations;          /* VkDeviceMemory objects that exist */
    long imported_allocations; /* those of them that are the program's own memory */

    uint32_t opened_device;          /* the index of the physical device that was opened last */
    uint32_t last_memory_type;       /* the type of the latest allocation */
    uint32_t mapped_types;           /* a bit for each memory type that has been mapped */
    uint32_t recorded_families;      /* a bit for each queue family that has had a command pool */
    uint32_t required_subgroup_size; /* what the latest pipeline required, or 0 */
    bool full_subgroups;             /* whether the latest pipeline required full subgroups */

    size_t waiting_timestamps; /* the recorded timestamps that wait for earlier work */

    size_t most_submitted_buffers;      /* the most command buffers in one vkQueueSubmit */
    uint64_t submitted_workgroups;      /* the total of all submissions */
    uint64_t most_submitted_workgroups; /* the most in one vkQueueSubmit */

    /* A command_kind for each command that was recorded. A barrier's masks are at its index in `barriers`. */
    size_t command_count;
    char commands[MAX_SEEN_COMMANDS + 1];
    seen_barrier barriers[MAX_SEEN_COMMANDS];
    /* The first commands that were submitted, in order, without barriers and ends. */
    char submitted[MAX_SUBMITTED_COMMANDS + 1];
    /* The acquires and releases that were recorded. */
    size_t handover_count;
    VkBufferMemoryBarrier handovers[MAX_SEEN_HANDOVERS];

    /* The first commands that were recorded, with their regions as "(label:...)". A region around a
     * submission is "[label]". */
    char labelled[MAX_SEEN_LABEL_BYTES];
    char names[MAX_SEEN_LABEL_BYTES]; /* the first objects that were named, such as "buffer x;" */
} layer_record;

extern layer_script script;
extern layer_record seen;

/* The calls that `failing_call` counts, apart from those that create views and samplers. */
extern const char *const layer_fallible_calls[];

#endif
