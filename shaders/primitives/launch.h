/* Passing a problem to the shaders of reduce, scan and select, by addresses or by bindings.
 *
 * A bare device has only four bindings: for the two inputs, the output and the scratch memory. So a shader
 * with bindings gets copies of the offsets and of `device_count` in the scratch memory, and writes its total
 * there:
 *
 *     | the shader's own | device_count | total | offsets | */
#ifndef TWINQ_SHADERS_PRIMITIVES_LAUNCH_H
#define TWINQ_SHADERS_PRIMITIVES_LAUNCH_H

#include "shaders/primitives/kernels.h"
#include "shaders/primitives/params.h"

enum { PRIMITIVE_VECTOR_BYTES = 16 };

typedef struct primitive_launch {
    twq_kernel *kernel;
    struct primitive_params params;
    twq_range bindings[PRIMITIVE_BINDING_COUNT];
    twq_range total_copy; /* empty unless the total is written to scratch memory */
} primitive_launch;

/* Whether the problem's arrays can be bound. It notes any limit in the way. */
bool primitive_can_bind(plan_list *plans, const primitive_problem *problem);

/* The address that the variant's shader gets for an array, or its offset in its binding. */
uint64_t primitive_array_start(const twq_device *device, const primitive_variant *variant, twq_range array);

/* Completes a plan whose shader needs `own_scratch_bytes`, and offers it if that is within the limits. */
void primitive_offer(plan_list *plans, const primitive_problem *problem, primitive_plan *plan,
                     uint64_t own_scratch_bytes);

/* Builds the kernel, fills in the params that all the shaders have, and adds any steps that copy inputs. */
twq_status primitive_begin(operation *work, const primitive_problem *problem, const primitive_plan *plan,
                           twq_range scratch, primitive_launch *launch);

twq_status primitive_add_launch(operation *work, const primitive_launch *launch, uint64_t workgroups);

#endif
