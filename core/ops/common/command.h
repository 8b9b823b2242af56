/* Running an operation as one command: on a queue, into a graph, or as an update of a sealed graph.
 *
 * An operation writes one function that checks its arguments, states its ranges and adds its steps. These
 * calls do the rest, so the operation needs no code of its own for graphs, lifetimes or traces.
 *
 * To be updatable, a command keeps a recipe: a copy of the arguments that an update leaves unchanged. An
 * update lowers the command again from that recipe and the changed arguments, and must state the same ranges,
 * because the graph's dependencies were derived from them. */
#ifndef TWINQ_OPS_COMMON_COMMAND_H
#define TWINQ_OPS_COMMON_COMMAND_H

#include "runtime/queue/operation.h"

/* Lowers a command into `work`. `recipe` holds the arguments that are fixed when the command is recorded,
 * and `arguments` holds those that an update may change. */
typedef twq_status command_lowerer(operation *work, const void *recipe, const void *arguments);

/* Lowers a command and enqueues it, or records it if `queue` is a graph's recorder. `label` may be NULL. */
twq_status command_enqueue(twq_queue *queue, const operation_kind *kind, const char *label,
                           command_lowerer *lower, const void *recipe, const void *arguments);

/* Replaces a sealed graph's command, which must be of this kind, by lowering its kept recipe again. */
twq_status command_update(twq_graph *graph, size_t command, const operation_kind *kind,
                          command_lowerer *lower, const void *arguments);

/* A recipe must not point to the caller's memory. These copy what `*pointer` refers to into the operation's
 * own memory, and make it refer to the copy. They leave a NULL pointer alone. */
twq_status command_own_data(operation *work, const void **pointer, size_t size);
twq_status command_own_string(operation *work, const char **pointer);

/* States that the command accesses these ranges. Empty ones are skipped. */
twq_status command_use_ranges(operation *work, const twq_range *ranges, size_t count, twq_access access);

/* If `status` is a failure, starts the error message with the name of the call and the label, which may be
 * NULL. Returns the status. */
twq_status command_name_error(twq_status status, const char *call, const char *label);

#endif
