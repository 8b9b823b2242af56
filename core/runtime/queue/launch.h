/* A launch's arguments, for the calls that enqueue one and those that update one in a graph. */
#ifndef TWINQ_RUNTIME_QUEUE_LAUNCH_H
#define TWINQ_RUNTIME_QUEUE_LAUNCH_H

#include "runtime/queue/operation.h"

/* A graph keeps a deep copy of this, from which an update lowers the launch again. */
typedef struct launch_recipe {
    twq_kernel *kernel;
    bool is_indirect;
    twq_size3 groups;   /* all zero if it is indirect */
    twq_range indirect; /* all zero if it is not */
    twq_launch_desc desc;
    /* The bindings that the launch was recorded with, which are the ranges that it declares. Those in `desc`
     * lie within them. NULL stands for the same ones. */
    const twq_range *recorded;
} launch_recipe;

/* Checks a launch, declares its ranges and adds its step. */
twq_status launch_lower(operation *work, launch_recipe recipe);

#endif
