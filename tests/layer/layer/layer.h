/* A Vulkan layer between the validation layer and lavapipe. A test links it, writes `script` before it opens
 * a context, and reads `seen`. It serves one thread.
 *
 * With TWINQ_BARE_DEVICE set, the script starts as that of a bare device, so any program can be run on one.
 */
#ifndef TWINQ_TESTS_LAYER_H
#define TWINQ_TESTS_LAYER_H

#include <stdbool.h>
#include <vulkan/vulkan_core.h>

typedef struct pretended_statistic {
    const char *name;
    uint64_t value;
} pretended_statistic;

/* What is zero stays as lavapipe has it. Lists without a count end in a zeroed entry. */
typedef struct layer_script {
    bool bare; /* Vulkan 1.2 with its least limits, and no optional feature or extension */
    /* Sees each struct of properties, features and memory properties. Devices count as they are listed. */
    void (*edit)(uint32_t device, void *structure, VkStructureType type);
    const char *const *extensions;           /* beside lavapipe's */
    const VkQueueFamilyProperties *families; /* all their queues are lavapipe's one */
    const VkCooperativeMatrixPropertiesKHR *shapes;
    const pretended_statistic *statistics;
    const VkShaderStatisticsInfoAMD *amd_statistics;
    const uint64_t *ticks; /* the next timestamps to be read */
    bool skips_shaders;    /* the layers above check each pipeline, but lavapipe gets an empty one */
    bool exports;          /* memory and semaphores, to descriptors that nothing can import */
    bool hides_progress;   /* a semaphore shows its value only straight after a wait */
    uint64_t largest_allocation;
    size_t failing_call; /* counted from 1 among the calls that can fail; a run of polls counts once */
    VkResult failure;    /* after VK_ERROR_DEVICE_LOST, submissions and waits keep failing */
} layer_script;

typedef enum command_kind {
    COMMAND_BARRIER = '|',
    COMMAND_DISPATCH = 'D',
    COMMAND_COPY = 'C',
    COMMAND_FILL = 'F',
    COMMAND_END = '.',     /* of a command buffer */
    COMMAND_ACQUIRE = '<', /* one for each range that comes from VK_QUEUE_FAMILY_EXTERNAL */
    COMMAND_RELEASE = '>',
    COMMAND_WAIT = 'w', /* these two are a submission's semaphores */
    COMMAND_SIGNAL = 's',
} command_kind;

typedef struct seen_barrier {
    VkPipelineStageFlags before, after;
    VkAccessFlags written, accessed;
} seen_barrier;

enum { MAX_SEEN_HANDOVERS = 16, MAX_SUBMITTED_COMMANDS = 255 };

enum { MAX_SEEN_COMMANDS = 8192 };

typedef struct layer_record {
    bool is_lowest; /* no layer is between this one and lavapipe */
    size_t fallible_calls;
    const char *last_call; /* of those */
    const char *failed_call;
    long objects; /* alive */
    long allocations;
    long imported_allocations; /* those of them that are the program's own memory */
    uint32_t opened_device;
    uint32_t last_memory_type;
    uint32_t mapped_types;           /* a bit each */
    uint32_t recorded_families;      /* a bit for each that has had a command pool */
    uint32_t required_subgroup_size; /* of the last pipeline, or 0 */
    bool full_subgroups;
    size_t most_submitted_buffers; /* in one vkQueueSubmit */
    uint64_t submitted_workgroups;
    uint64_t most_submitted_workgroups; /* in one vkQueueSubmit */
    size_t command_count;
    char commands[MAX_SEEN_COMMANDS + 1];       /* a command_kind for each that was recorded */
    seen_barrier barriers[MAX_SEEN_COMMANDS];   /* at the same places */
    char submitted[MAX_SUBMITTED_COMMANDS + 1]; /* the first commands to run, without barriers and ends */
    size_t handover_count;
    VkBufferMemoryBarrier handovers[MAX_SEEN_HANDOVERS]; /* the acquires and releases that were recorded */
} layer_record;

extern layer_script script;
extern layer_record seen;

/* The calls that `failing_call` counts. */
extern const char *const layer_fallible_calls[];

#endif
