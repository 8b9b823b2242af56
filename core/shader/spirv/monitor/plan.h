/* The plan of a monitor: which instructions of a shader are sites, and how its shared memory is divided into
 * cells. plan.c makes it, describe.c gives the sites their texts, and the other files carry it out. */
#ifndef TWINQ_SHADER_SPIRV_MONITOR_PLAN_H
#define TWINQ_SHADER_SPIRV_MONITOR_PLAN_H

#include "shader/spirv/monitor/monitor.h"
#include "shader/spirv/monitor/paths.h"

/* A shared variable, or all the shared blocks, which lie in the same memory. It is divided into cells, which
 * are as large as they can be while every access covers whole ones. */
typedef struct shared_area {
    uint32_t bytes;
    uint32_t cell_bytes;
    bool has_cells;
    uint32_t first_cell;
    bool is_unwatched;     /* a pointer into it goes where it cannot be followed */
    bool starts_written;   /* it has an initialiser */
    uint32_t atomic_ahead; /* for mark_atomic_reads */
} shared_area;

/* How a cooperative matrix lies in memory. Its rows may be the matrix's columns. */
typedef struct matrix_rows {
    uint32_t count;
    uint32_t stride_word; /* where the stride stands in the instruction; 0 if it has none */
    uint32_t unit_bytes;  /* what the stride counts */
} matrix_rows;

typedef struct planned_site {
    const spirv_instruction *instruction;
    uint32_t number;
    monitor_site site;

    /* For an access. */
    const path *at;
    uint32_t pointer_word; /* where the pointer stands in the instruction */
    uint32_t size;         /* of the access, or of one row of a matrix */
    matrix_rows rows;
    shared_area *area;
    bool is_unrolled; /* it lies in a loop that is to be unrolled, or in a function that one calls */
    uint32_t line;    /* its number in stamps */
} planned_site;

typedef struct monitor_plan {
    const spirv_module *module;
    const shader_interface *interface;
    monitored_shader *result;
    arena memory;
    path_finder finder;

    ARRAY(planned_site) sites; /* in the order of their instructions */
    uint32_t barrier_count;    /* the barriers and the calls, which take the first numbers */
    uint32_t cell_count;
    bool has_phases; /* subgroups order their own accesses to shared memory */
    bool has_shared_atomics;
    bool has_shared_blocks;
    bool has_matrices;
    bool has_texels;
    bool has_bound_matrices; /* it moves cooperative matrices to or from bound buffers */
    bool *stays_rolled;      /* by the merge block of a loop */
} monitor_plan;

/* Fills in a zeroed plan whose first three fields are set, and whose result says whether it checks. */
twq_status monitor_plan_sites(monitor_plan *plan);

/* Fills in `stays_rolled` and `is_unrolled`, once the plan has its sites. */
twq_status monitor_plan_loops(monitor_plan *plan);

/* Gives the result its sites, with the texts that messages need. */
twq_status monitor_describe_sites(monitor_plan *plan);

/* Whether each workgroup needs a region (device/region.glsl). */
static inline bool monitor_watches_group(const monitor_plan *plan) {
    return plan->barrier_count > 0 || plan->cell_count > 0;
}

/* Whether an instruction is a control barrier with this execution scope. */
bool monitor_is_barrier(const spirv_module *module, const spirv_instruction *instruction, SpvScope scope);

#endif
