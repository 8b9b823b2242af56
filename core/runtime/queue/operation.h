/* An operation is one command of the public API, such as a launch or a GEMM, lowered to the steps that a
 * backend runs in order. The code that implements a command follows this pattern:
 *
 *     operation *work = NULL;
 *     TRY(operation_begin(queue, &my_operation, label, &work));
 *     return operation_end(work, lower(work, arguments));
 *
 * There, `lower` declares each range that the command accesses with operation_use, and adds steps with
 * operation_launch, operation_copy and operation_fill. operation_end enqueues the steps or, if the queue is a
 * graph's recorder, stores them in the graph. From the declared ranges the runtime keeps the buffers alive
 * and finds a graph's dependencies, and it traces the command as a whole. */
#ifndef TWINQ_RUNTIME_QUEUE_OPERATION_H
#define TWINQ_RUNTIME_QUEUE_OPERATION_H

#include "base/text.h"
#include "runtime/kernel/kernel.h"
#include "runtime/memory/buffer.h"

/* A kind of command. The code that implements a command defines one constant of this type, so the runtime
 * needs no list of the kinds. Kinds are compared by address. */
typedef struct operation_kind {
    const char *name;  /* appears in messages and traces, and is the default label */
    bool runs_kernels; /* if the device is lost, the message lists the command among the last kernels */
    bool copies;       /* it only passes on what it reads, so reading what nothing wrote is no fault */
    /* Optional. Turns an operation's `summary` into what a trace shows of it (runtime/trace/details.h). */
    void (*describe)(const void *summary, text *details);
} operation_kind;

extern const operation_kind launch_operation;
extern const operation_kind copy_operation;
extern const operation_kind fill_operation;

typedef struct range_use {
    twq_range range;
    twq_access access;
} range_use;

typedef struct operation operation;

/* A function that adds all the steps of an operation, at least one, once its scratch memory is known.
 * `job` is its own description of the work, which has been checked already. The scratch range is aligned
 * to 256 bytes, its contents are undefined, and nothing else uses it until the operation has run. It
 * needs no operation_use. */
typedef twq_status step_writer(operation *work, const void *job, twq_range scratch);

/* What a graph needs to write an operation's steps later, and again whenever it moves
 * their scratch memory. */
typedef struct deferred_steps {
    step_writer *write;
    const void *job;
    uint64_t scratch_bytes; /* 0 if the operation's steps are not deferred */
} deferred_steps;

struct operation {
    const operation_kind *kind;
    const char *label;
    twq_queue *queue;
    bool recorded; /* the queue is a recorder, so the operation goes into a graph */
    ARRAY(step) steps;
    ARRAY(range_use) uses; /* each holds a reference to its buffer */
    twq_kernel *kernel;    /* a reference to the program's kernel or epilogue, or NULL */
    address_epoch *epoch;  /* a reference if it may access any addressable buffer, and otherwise NULL */
    /* For a launch of a monitored shader, its range for each slot. They lie in `memory`. */
    const twq_range *bindings;
    twq_range indirect;  /* for an indirect launch, where its grid is; otherwise all zero */
    bool is_replayed;    /* it is a copy of a graph's command */
    const void *recipe;  /* see operation_keep_recipe */
    const void *summary; /* for the kind's `describe`, or NULL; it lies in `memory` */
    deferred_steps deferred;
    arena memory; /* for whatever must live as long as the operation, such as the steps' params */
};

/* ---- For the code that implements a command ---- */

/* The device of a queue or of a recorder. */
twq_device *queue_device(const twq_queue *queue);

/* Begins an operation. If this succeeds, operation_end must follow. `label` may be NULL, and need
 * only stay valid until then. */
twq_status operation_begin(twq_queue *queue, const operation_kind *kind, const char *label,
                           operation **begun);

/* Ends an operation, given the status of lowering it. If that is TWQ_OK, the operation is enqueued or
 * recorded. Otherwise it is discarded. Returns the command's final status. */
twq_status operation_end(operation *work, twq_status status);

/* Declares a range that the steps access, which must have passed range_check. A range with no buffer is
 * ignored. It fails if the access would write read-only memory. */
twq_status operation_use(operation *work, twq_range range, twq_access access);

/* Declares the range of each slot that a kernel uses, after kernel_check_arguments. */
twq_status operation_use_bindings(operation *work, const twq_kernel *kernel, const twq_range *bindings);

/* These add a step, unless it would be empty. They check nothing and declare no ranges. A launch takes one
 * binding for each of the kernel's slots, and copies the kernel's params_size bytes from `params`. A fill's
 * pattern is as in `step`. */
twq_status operation_launch(operation *work, const twq_kernel *kernel, twq_size3 groups,
                            const twq_range *bindings, const void *params);
twq_status operation_copy(operation *work, twq_range to, twq_range from);
twq_status operation_fill(operation *work, twq_range range, uint64_t pattern);

/* States how much arithmetic the last step does, which must be a launch that was not empty. */
static inline void operation_state_flops(operation *work, uint64_t flops) {
    work->steps.items[work->steps.count - 1].launch.flops = flops;
}

/* Has `write` add the operation's steps, and gives it this much scratch memory, which may be none. On a
 * queue, `write` is called at once. A graph learns only when it is sealed which commands can share scratch
 * memory, so it keeps a copy of the job and calls `write` then. Any pointers in the job must therefore stay
 * valid as long as the operation, as those into work->memory do. */
twq_status operation_with_scratch(operation *work, uint64_t scratch_bytes, step_writer *write,
                                  const void *job, size_t job_size);

/* Copies host data into upload memory, for the steps to read. The range is aligned to 256 bytes, and
 * needs no operation_use. */
twq_status operation_upload(operation *work, const void *data, uint64_t size, twq_range *uploaded);

/* If the operation goes into a graph, keeps a copy of its recipe: whatever arguments an update needs in order
 * to lower the command again. The recipe must not point to the program's memory. */
twq_status operation_keep_recipe(operation *work, const void *recipe, size_t size);

/* Begins an operation that will replace a command of a sealed graph, and gives the old command's recipe. It
 * fails if that command is of another kind. Lower and end the operation as usual. It must declare the same
 * ranges as the old one, because the graph's dependencies were derived from those. */
twq_status graph_begin_update(twq_graph *graph, size_t command, const operation_kind *kind, operation **begun,
                              const void **recipe);

/* ---- For queues and graphs ---- */

/* Makes sure that *buffer, which may be NULL, has at least `size` bytes, by replacing it if necessary. Work
 * that was enqueued earlier keeps the old buffer alive. */
twq_status scratch_grow(twq_device *device, uint64_t size, twq_buffer **buffer);

/* Calls deferred->write with the first bytes of a scratch buffer that is large enough,
 * and declares their use. */
twq_status operation_write_steps(operation *work, const deferred_steps *deferred, twq_buffer *scratch);

/* Releases the operation's references and empties it, but keeps its allocations for the next command. */
void operation_clear(operation *work);

/* Releases its references and frees its allocations. */
void operation_free(operation *work);

#endif
