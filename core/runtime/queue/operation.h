/* An operation is one command of the public API, lowered to the steps that a backend runs in order.
 *
 * Whoever lowers a command begins an operation on a queue, states the ranges that it uses, adds steps and
 * ends it. The queue runs it or, as a graph's recorder, stores it. So launches and GEMMs know nothing of
 * graphs, lifetimes or traces. */
#ifndef TWINQ_RUNTIME_QUEUE_OPERATION_H
#define TWINQ_RUNTIME_QUEUE_OPERATION_H

#include "runtime/kernel/kernel.h"
#include "runtime/memory/buffer.h"

/* What kind of command an operation is. Whoever lowers a command defines one, so the runtime needs no list of
 * them. Kinds are compared by address. */
typedef struct operation_kind {
    const char *name;  /* in messages and traces, and the default label */
    bool runs_kernels; /* it is named among the recent kernels if the device is lost */
} operation_kind;

extern const operation_kind launch_operation;
extern const operation_kind copy_operation;
extern const operation_kind fill_operation;

typedef struct range_use {
    twq_range range;
    twq_access access;
} range_use;

typedef struct operation operation;

/* Adds the steps of a checked and planned job, at least one, once its scratch memory is known. The memory is
 * undefined at first, aligned to 256 bytes, already in use, and the operation's own until it has run. */
typedef twq_status step_writer(operation *work, const void *job, twq_range scratch);

/* Steps that a graph adds later, and again whenever it moves their scratch memory. */
typedef struct deferred_steps {
    step_writer *write;
    const void *job;
    uint64_t scratch_bytes; /* 0 if there are no such steps */
} deferred_steps;

struct operation {
    const operation_kind *kind;
    const char *label;
    twq_queue *queue;
    ARRAY(step) steps;
    ARRAY(range_use) uses; /* each holds a reference to its buffer */
    twq_kernel *kernel;    /* a reference to the program's kernel, for a launch */
    address_epoch *epoch;  /* a reference, if it may touch every addressable buffer */
    bool recorded;         /* it goes into a graph */
    const void *recipe;    /* in a graph: what an update needs to lower the command again */
    deferred_steps deferred;
    arena memory;
};

/* The device of a queue or recorder. */
twq_device *queue_device(const twq_queue *queue);

/* Every operation that was begun must be ended. The label is copied if it has to be kept. */
twq_status operation_begin(twq_queue *queue, const operation_kind *kind, const char *label,
                           operation **begun);

/* With TWQ_OK, enqueues or records the operation; else drops it. Returns the outcome. */
twq_status operation_end(operation *work, twq_status status);

/* States a checked range that the steps touch, and keeps its buffer alive. Graphs order commands by these.
 * Refuses to write read-only memory. */
twq_status operation_use(operation *work, twq_range range, twq_access access);

/* Has `write` add all the operation's steps, with this much scratch memory, which may be none. A graph learns
 * only at sealing which commands can share scratch memory, so it keeps a copy of the job and calls `write`
 * then. The job may therefore point only into the operation's own memory. */
twq_status operation_with_scratch(operation *work, uint64_t scratch_bytes, step_writer *write,
                                  const void *job, size_t job_size);

/* Replaces *buffer by a larger one if it is NULL or has fewer bytes. Earlier work keeps the old one. */
twq_status scratch_grow(twq_device *device, uint64_t size, twq_buffer **buffer);

/* Calls deferred->write with the start of a scratch buffer that is large enough. */
twq_status operation_write_steps(operation *work, const deferred_steps *deferred, twq_buffer *scratch);

/* A copy of `data` in upload memory for the steps to read. Aligned to 256 bytes and already in use. */
twq_status operation_upload(operation *work, const void *data, uint64_t size, twq_range *uploaded);

/* Keeps a copy of `recipe` if the operation goes into a graph. It must not point to the caller's memory. */
twq_status operation_keep_recipe(operation *work, const void *recipe, size_t size);

/* These add a step with no checks, and skip one that is empty. There is a binding for each of the kernel's
 * slots, and `params` holds its params_size. */
twq_status operation_launch(operation *work, const twq_kernel *kernel, twq_size3 groups,
                            const twq_range *bindings, const void *params);
twq_status operation_copy(operation *work, twq_range to, twq_range from);
twq_status operation_fill(operation *work, twq_range range, uint32_t pattern);

/* Drops the operation's references and steps, and keeps its memory for the next one. */
void operation_clear(operation *work);
void operation_free(operation *work);

/* Begins an operation that will replace a sealed graph's command of this kind, and gives the old one's
 * recipe. It is lowered and ended as usual. It must state the same ranges, which gave the dependencies. */
twq_status graph_begin_update(twq_graph *graph, size_t command, const operation_kind *kind, operation **begun,
                              const void **recipe);

#endif
