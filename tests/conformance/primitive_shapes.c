/* Reduce, scan and select on seeded random problems. Compiling kernels takes most of the time, so a CPU runs
 * only the start of each list of forms, and the tests named "shapes", which run at every subgroup size, run
 * fewer still. */
#include "conformance/primitive_trial.h"

#define U8 TWQ_TYPE_U8
#define U32 TWQ_TYPE_U32
#define U64 TWQ_TYPE_U64
#define F16 TWQ_TYPE_F16
#define F32 TWQ_TYPE_F32
#define F64 TWQ_TYPE_F64

typedef struct form_row {
    twq_reduction reduction;
    twq_type type, out_type, flag_type;
} form_row;

/* Each stands for all the types and reductions that share its kernel. */
static const form_row reductions[] = {
    {TWQ_REDUCE_SUM, F32, F32, 0}, {TWQ_REDUCE_ARGMIN, U32, U32, 0}, {TWQ_REDUCE_DOT, F16, F32, 0},
    {TWQ_REDUCE_MIN, F16, F16, 0}, {TWQ_REDUCE_DOT, U32, U64, 0},    {TWQ_REDUCE_ARGMIN, U64, U64, 0},
    {TWQ_REDUCE_DOT, F64, F64, 0}, {TWQ_REDUCE_MIN, U32, U32, 0},    {TWQ_REDUCE_SUM, U64, U64, 0},
    {TWQ_REDUCE_DOT, F32, F32, 0}, {TWQ_REDUCE_ARGMIN, F16, U32, 0}, {TWQ_REDUCE_MIN, U64, U64, 0},
};

static const form_row offset_reductions[] = {
    {TWQ_REDUCE_ARGMIN, U32, U32, 0},
    {TWQ_REDUCE_SUM, F32, F32, 0},
    {TWQ_REDUCE_MIN, F16, F16, 0},
    {TWQ_REDUCE_DOT, F64, F64, 0},
};

static const form_row scans[] = {
    {TWQ_REDUCE_SUM, F32, F32, 0}, {TWQ_REDUCE_SUM, U32, U64, 0}, {TWQ_REDUCE_MIN, U32, U32, 0},
    {TWQ_REDUCE_SUM, F16, F32, 0}, {TWQ_REDUCE_SUM, U32, U32, 0}, {TWQ_REDUCE_SUM, F64, F64, 0},
    {TWQ_REDUCE_MIN, F16, F16, 0}, {TWQ_REDUCE_MIN, U64, U64, 0},
};

static const form_row selections[] = {
    {TWQ_REDUCE_SUM, U32, U32, U8},
    {TWQ_REDUCE_SUM, F16, F16, U32},
    {TWQ_REDUCE_SUM, U64, U64, U8},
};

typedef struct form_list {
    primitive_call call;
    bool has_offsets;
    const form_row *rows;
    size_t in_shapes, on_cpu, count; /* how far into the rows the tests go */
} form_list;

static const form_list lists[] = {
    {CALL_REDUCE, false, reductions, 2, 6, COUNT(reductions)},
    {CALL_REDUCE, true, offset_reductions, 1, 2, COUNT(offset_reductions)},
    {CALL_SCAN, false, scans, 2, 4, COUNT(scans)},
    {CALL_SELECT, false, selections, 1, 2, COUNT(selections)},
};

#define ADDRESS_FEATURES                                                                      \
    (TWQ_FEATURE_SHADERS | TWQ_FEATURE_ADDRESSES | TWQ_FEATURE_INT64 | TWQ_FEATURE_STORAGE8 | \
     TWQ_FEATURE_STORAGE16 | TWQ_FEATURE_MEMORY_MODEL)

/* These sizes give a look-back at least two levels. */
enum { CPU_ELEMENTS = 30000, GPU_ELEMENTS = 600000 };

static primitive_form form_of(const form_list *list, size_t index) {
    const form_row *row = &list->rows[index];
    return (primitive_form){list->call,    row->reduction, row->type,
                            row->out_type, row->flag_type, list->has_offsets};
}

static void run_form(fixture *f, primitive_form form, unsigned trials) {
    bool has_addresses = (f->info.features & ADDRESS_FEATURES) == ADDRESS_FEATURES;
    bool is_large = has_addresses && f->info.type != TWQ_DEVICE_CPU;
    primitive_trials_run(f, form, has_addresses ? "" : "bound_", trials,
                         is_large ? GPU_ELEMENTS : CPU_ELEMENTS);
}

DEVICE_TEST(primitives, random_shapes) {
    enum { TRIALS = 30 };
    NEED(f, TWQ_FEATURE_SHADERS);
    for (const form_list *list = lists; list < lists + COUNT(lists); list++) {
        for (size_t index = 0; index < list->in_shapes; index++) {
            run_form(f, form_of(list, index), TRIALS);
        }
    }
}

DEVICE_TEST(primitives, take_every_type) {
    enum { TRIALS = 10 };
    NEED(f, TWQ_FEATURE_SHADERS);
    bool is_cpu = f->info.type == TWQ_DEVICE_CPU;
    for (const form_list *list = lists; list < lists + COUNT(lists); list++) {
        for (size_t index = list->in_shapes; index < (is_cpu ? list->on_cpu : list->count); index++) {
            run_form(f, form_of(list, index), TRIALS);
        }
    }
}

DEVICE_TEST(primitives, run_with_bindings) {
    enum { TRIALS = 16, ELEMENTS = 200000 };
    NEED(f, TWQ_FEATURE_SHADERS);
    SKIP_UNLESS(f, f->info.type != TWQ_DEVICE_CPU, "on a CPU, the tests of the bare device run these plans");
    for (const form_list *list = lists; list < lists + COUNT(lists); list++) {
        primitive_trials_run(f, form_of(list, 0), "bound_", TRIALS, ELEMENTS);
    }
}
