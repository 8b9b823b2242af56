/* A device that runs nothing, and whose driver reports the spills that a test asks for. It records which
 * kernels are compiled and launched. All between the public API and the kernel set is the real library. */
#ifndef TWINQ_TESTS_CHOICE_STAND_IN_H
#define TWINQ_TESTS_CHOICE_STAND_IN_H

#include "support/fixture.h"

enum { STAND_IN_TEXT_BYTES = 1024, STAND_IN_MAX_RULES = 8 };

/* A kernel whose label contains `name` spills this much. */
typedef struct spill_rule {
    const char *name;
    uint64_t spills;
} spill_rule;

typedef struct stand_in_desc {
    const char *name;   /* default: "Stand-in" */
    const char *driver; /* default: "Driver 1.0" */
    bool reports_spills;
    spill_rule rules[STAND_IN_MAX_RULES];
    const char *refused; /* a kernel whose label contains this does not compile */
    bool real_shaders;   /* it is offered the library's shaders instead of the kernels in fixed_set.h */
} stand_in_desc;

typedef struct stand_in {
    twq_device *device;
    twq_queue *queue;
    /* A product of 512 x 512 x 512 in f16, with room for larger ones. */
    twq_gemm_desc desc;
    twq_gemm_problem problem;
} stand_in;

/* Only one may be open at a time. Opening another closes the first. */
stand_in *stand_in_open(const stand_in_desc *desc);
void stand_in_close(void);

/* The labels of the kernels that the open device has compiled, in order, each followed by a space. */
const char *stand_in_compiled(void);

/* The label of the last kernel that this thread launched, by itself or in a graph. */
const char *stand_in_launched(void);

/* Enqueues the problem, and returns the label of the last kernel that it launched. */
const char *stand_in_run(const stand_in *on);

twq_gemm_choice stand_in_choice(const stand_in *on, size_t index);

/* The names of all the problem's choices, in order, each followed by a space. */
const char *stand_in_choices(const stand_in *on);

#endif
